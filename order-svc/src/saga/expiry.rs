//! Expires orders that were not paid in time. The stock update that this sets does the rest.

use std::sync::Arc;

use futures::future::join_all;
use tandem_shared::{Failure, batcher::Lane, tasks::Progress};

use super::Saga;
use crate::store::{
    Command,
    sweeps::{self, Unpaid},
};

impl Saga {
    pub(super) async fn expire(self: Arc<Self>) -> Result<Progress, Failure> {
        let due = self
            .database
            .fetch_chunk::<Unpaid>(sweeps::unpaid_past_deadline())
            .await?;
        let decided = join_all(due.into_iter().map(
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
