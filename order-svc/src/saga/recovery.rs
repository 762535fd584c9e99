//! Aborts orders whose handler is gone. The stock update that an abort sets does the rest.

use std::sync::Arc;

use futures::future::join_all;
use tandem_shared::{Failure, Id, batcher::Lane, tasks::Progress};

use super::Saga;
use crate::{
    domain::{CREATION_DEADLINE, InventoryAnswer, Order},
    store::{
        Command,
        sweeps::{self, Survey},
    },
};

impl Saga {
    pub(super) async fn recover(self: Arc<Self>) -> Result<Progress, Failure> {
        let start = self.creating_from();
        let swept = self.sweep_from(start.clone()).await;
        // A database that was away may come back restored, with old orders CREATING again.
        let next = swept.clone().unwrap_or_default();
        self.creating_from.send_modify(|from| {
            if *from == start {
                *from = next;
            }
        });
        swept.map(|_| Progress::Idle)
    }

    /// For a failover that was too quick to be noticed.
    pub(super) async fn forget_recovery_progress(self: Arc<Self>) -> Result<Progress, Failure> {
        self.creating_from.send_replace(Id::default());
        Ok(Progress::Idle)
    }

    /// Returns where the next sweep must start.
    async fn sweep_from(&self, mut from: Id) -> Result<Id, Failure> {
        while let Some(survey) = self
            .database
            .fetch::<Survey>(sweeps::survey(&from))
            .await?
            .pop()
        {
            if let Some(first) = survey.first_creating {
                return self.abort_overdue(first.clone()).await.map(|()| first);
            }
            from = survey.last.unwrap_or(from);
            if survey.is_last_stretch {
                break;
            }
        }
        Ok(from)
    }

    async fn abort_overdue(&self, mut from: Id) -> Result<(), Failure> {
        let created_by = self
            .database
            .last_turn()
            .await?
            .now
            .before(CREATION_DEADLINE);
        loop {
            let overdue = self
                .database
                .fetch_chunk::<Order>(sweeps::overdue_creations(&from, created_by))
                .await?;
            let Some(last) = overdue.last() else {
                return Ok(());
            };
            from = just_after(&last.id);
            // One that cannot be aborted now is still CREATING for the next sweep.
            join_all(overdue.into_iter().map(async |order| {
                let call = self.resume("recover", &order.id, &order.traceparent);
                let abort = Command::Conclude(Arc::new(order), InventoryAnswer::None);
                self.writer
                    .submit(Lane::Background, &call, abort)
                    .await
                    .is_ok()
            }))
            .await;
        }
    }
}

fn just_after(order_id: &str) -> Id {
    [order_id, "."].into_iter().collect()
}
