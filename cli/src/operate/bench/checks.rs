//! After a run: does the stock match what callers were told, and is every order still there?

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use tandem_client::{Reason, order::OrderState};
use tokio::time::{Instant, sleep_until};

use super::{Bench, report::Report, workload::Workload};
use crate::{
    error::{Error, Result},
    operate::lookup::{self, OrderKey},
    output::progress,
};

/// The most that checking the stock is expected to take.
const TIME_TO_CHECK: Duration = Duration::from_secs(60);
const READS_AT_ONCE: usize = 64;

impl Bench {
    pub(super) async fn wait_for_expiry(&self, moment: Instant, workload: &Workload) -> Result<()> {
        let bar = progress("Waiting for unpaid orders to expire:", None);
        bar.set_position(workload.tally().completed.len());
        let waiting = self.interrupted.run_until_cancelled(sleep_until(moment));
        waiting.await.ok_or_else(interrupted)?;
        workload.tally().sales.expire();
        Ok(())
    }

    pub(super) async fn check(
        &self,
        workload: &Workload,
        window: Duration,
        report: &mut Report,
    ) -> Result<()> {
        let ended = Instant::now();
        let (elapsed, first_error, order_ids) = {
            let mut tally = workload.tally();
            let nothing_worked = tally.completed.is_empty() && self.args.stock.is_none();
            let first_error = tally.first_error.take().filter(|_| nothing_worked);
            let order_ids = std::mem::take(&mut tally.order_ids);
            (tally.elapsed, first_error, order_ids)
        };
        if let Some(error) = first_error {
            return Err(error.into());
        }
        // Stock can be checked before the first order expires or after the last, but not between.
        if window < elapsed + TIME_TO_CHECK {
            self.wait_for_expiry(ended + window, workload).await?;
        }
        report.faults.extend(settle(workload).await?);
        if !self.args.retry {
            return Ok(());
        }
        let expected = self.args.stock.map(|_| Reason::OutOfStock.as_str());
        let errors = report.errors.iter();
        let errors = errors.filter(|&(&reason, _)| Some(reason) != expected);
        let failures = errors.map(|(reason, count)| format!("{count} calls failed with {reason}"));
        report.faults.extend(failures);
        let lost = self.lost(order_ids).await?;
        report.lost_orders = Some(lost.len() as u64);
        if let Some(first) = lost.first() {
            let count = lost.len();
            let fault = format!("{count} acknowledged orders are lost, such as {first}");
            report.faults.push(fault);
        }
        Ok(())
    }

    async fn lost(&self, order_ids: Vec<String>) -> Result<Vec<String>> {
        let bar = progress("Reading the orders back", Some(order_ids.len() as u64));
        let orders = self.checks.orders.iter().cycle();
        let reads = stream::iter(order_ids.into_iter().zip(orders)).map(async |(id, orders)| {
            let order = lookup::order(orders, OrderKey::OrderId(id.clone())).await?;
            let state = order.map(|order| order.state());
            bar.inc(1);
            Ok(matches!(
                state,
                None | Some(OrderState::Creating | OrderState::Failed)
            )
            .then_some(id))
        });
        let reads = reads.buffer_unordered(READS_AT_ONCE);
        reads
            .try_filter_map(futures::future::ok)
            .try_collect()
            .await
    }
}

/// Waits for the stock to match the sales, and says what is wrong if it never does.
pub async fn settle(workload: &Workload) -> Result<Option<String>> {
    let (items, sales) = (&workload.items, workload.tally().sales.clone());
    let fault = |pick, stock: &_| sales.fault(pick, items.units, stock);
    items.settle(fault).await
}

pub fn interrupted() -> Error {
    Error::failed("stopped before the unpaid orders were released")
}
