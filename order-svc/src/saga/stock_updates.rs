//! Tells inventory of an abort, a shipment, a cancellation, an expiry or a restock, until it confirms.

use std::{sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::future::join_all;
use tandem_proto::inventory::v1::{ReleaseRequest, SettleRequest, settle_request};
use tandem_shared::{Failure, access::Call, batcher::Lane, tasks::Progress};
use tokio::time::timeout;

use super::Saga;
use crate::{
    domain::{Order, State, StockUpdate},
    inventory::{Operation, unavailable},
    store::{
        Command,
        sweeps::{self, Backlog},
    },
};

const HANDLERS_TIME_LIMIT: Duration = Duration::from_secs(1);

impl Saga {
    /// A handler's one try before it replies. If that fails, the order keeps its mark for the worker.
    pub async fn try_stock_update(&self, call: &Call, order: Arc<Order>) -> Arc<Order> {
        if order.pending.is_none() {
            return order;
        }
        // Boxed, so that the calls that never come here do not carry its state.
        Box::pin(async {
            // Compensation belongs in the failed order's own trace, even when a repeat drives it.
            let elsewhere =
                order.state == State::Failed && order.trace_id() != call.trace.trace_id();
            let resumed =
                elsewhere.then(|| self.resume("update stock", &order.id, &order.traceparent));
            let updated = self
                .update_stock(
                    Lane::Callers,
                    resumed.as_ref().unwrap_or(call),
                    &order,
                    HANDLERS_TIME_LIMIT,
                )
                .await;
            updated.unwrap_or(order)
        })
        .await
    }

    pub(super) async fn retry_stock_updates(self: Arc<Self>) -> Result<Progress, Failure> {
        if self.inventory.is_down() {
            return Ok(Progress::Idle);
        }
        let due = self
            .database
            .fetch_chunk::<Order>(sweeps::stock_updates_due())
            .await?;
        let recorded = join_all(due.into_iter().map(Arc::new).map(async |order| {
            let call = self.resume("update stock", &order.id, &order.traceparent);
            self.update_stock(Lane::Background, &call, &order, Duration::MAX)
                .await
                .is_ok()
        }))
        .await;
        Ok(super::progress(&recorded))
    }

    /// One attempt, and the commit that records how it went.
    async fn update_stock(
        &self,
        lane: Lane,
        call: &Call,
        order: &Arc<Order>,
        time_limit: Duration,
    ) -> Result<Arc<Order>, Failure> {
        let attempts = order.pending.as_ref().map_or(0, |pending| pending.attempts);
        let outcome = if self.inventory.is_down() {
            Err(unavailable("no replica can be reached"))
        } else {
            let attempt = self.tell_inventory(
                lane,
                &call.trace,
                &order.id,
                attempts.saturating_add(1),
                operation(order),
            );
            timeout(time_limit, attempt)
                .await
                .unwrap_or_else(|_| Err(unavailable("it is slow to answer")))
        };
        let record = match outcome {
            Ok(()) => Command::StockConfirmed(Arc::clone(order)),
            Err(failure) => Command::StockUpdateFailed {
                order_id: order.id.clone(),
                error: failure.to_string(),
                backoff: backoff(attempts),
            },
        };
        Ok(self.writer.submit(lane, call, record).await?.order)
    }

    pub(super) async fn measure_backlog(self: Arc<Self>) -> Result<Progress, Failure> {
        for Backlog { count, oldest, now } in self.database.fetch(sweeps::backlog()).await? {
            metrics::gauge!("tandem_pending_stock_updates").set(count as f64);
            metrics::gauge!("tandem_pending_stock_update_oldest_age_seconds")
                .set(now.since(oldest.unwrap_or(now)));
        }
        Ok(Progress::Idle)
    }
}

/// Jitter adds up to as much again, so the longest wait is 5 s.
fn backoff(attempts: u32) -> Duration {
    let (shortest, longest) = (Duration::from_millis(100), Duration::from_millis(2500));
    let delays = ExponentialBuilder::new()
        .with_min_delay(shortest)
        .with_max_delay(longest)
        .with_jitter()
        .without_max_times();
    delays
        .build()
        .nth(attempts.min(8) as usize)
        .unwrap_or(longest)
}

fn operation(order: &Order) -> Operation {
    let reservation_id = order.id.to_string();
    match order.stock_update() {
        StockUpdate::Release => Operation::Release(ReleaseRequest {
            reservation_id,
            expected_version: None,
            reason: "order aborted".to_owned(),
        }),
        StockUpdate::Settle(items) => {
            let lines = items
                .into_iter()
                .map(|(item, totals)| settle_request::Line {
                    sku: item.sku.to_string(),
                    location: item.location.to_string(),
                    shipped: totals.shipped,
                    released: totals.released,
                    restocked: totals.restocked,
                });
            let reason = format!("order is {}", order.state);
            Operation::Settle(SettleRequest {
                reservation_id,
                owner_version: order.version,
                lines: lines.collect(),
                reason,
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_backoff_grows_to_five_seconds_and_no_further() {
        for _ in 0..100 {
            assert!((100..=200).contains(&backoff(0).as_millis()));
            assert!((2500..=5000).contains(&backoff(u32::MAX).as_millis()));
        }
    }
}
