//! Expires orders that were not paid in time. The stock update that this sets does the rest.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use tandem_shared::{Failure, Timestamp, batcher::Lane, tasks::Progress};

use super::Saga;
use crate::store::{
    Command,
    sweeps::{self, Unpaid},
};

/// An order that is still being placed may already be past its deadline.
const MARGIN: Duration = Duration::from_secs(60);

impl Saga {
    /// PostgreSQL's index keeps a paid order's deadline until the next vacuum, which on a large table
    /// may be millions of orders away. So only this step, which is rare, reads it from the start.
    pub(super) async fn find_first_deadline(self: Arc<Self>) -> Result<Progress, Failure> {
        for (first,) in self
            .database
            .fetch::<(Timestamp,)>(sweeps::first_deadline_due())
            .await?
        {
            self.deadlines_from.send_replace(first.before(MARGIN));
        }
        Ok(Progress::Idle)
    }

    pub(super) async fn expire(self: Arc<Self>) -> Result<Progress, Failure> {
        let from = *self.deadlines_from.borrow();
        let due = self
            .database
            .fetch_chunk::<Unpaid>(sweeps::unpaid_past_deadline(from))
            .await;
        if due.is_err() {
            // A database that was away may come back restored, with old orders unpaid again.
            self.deadlines_from.send_replace(Timestamp::default());
        }
        let decided = join_all(due?.into_iter().map(
            async |Unpaid {
                       order_id,
                       version,
                       traceparent,
                   }| {
                let call = self.resume("expire", &order_id, &traceparent);
                let expire = Command::Expire {
                    order_id,
                    seen_version: version,
                };
                self.writer
                    .submit(Lane::Background, &call, expire)
                    .await
                    .is_ok()
            },
        ))
        .await;
        Ok(super::progress(&decided))
    }
}
