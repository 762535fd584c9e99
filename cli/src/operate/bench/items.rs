//! The items that a run creates for itself, so that it never sells a shop's own.

use std::time::Duration;

use tandem_client::{
    Inventory,
    inventory::{
        BatchGetStockRequest, BatchSetStockRequest, Count, Item, Stock, count_result::Result::*,
    },
};
use tokio::time::{Instant, sleep};

use super::args::Args;
use crate::{
    error::{Error, Result},
    output::progress,
};

/// More units than any run can sell.
const PLENTY: i64 = 1_000_000_000_000;
const BATCH: usize = 1000;
/// Longer than the order service takes to recover an order, or waits between two attempts.
const PATIENCE: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(50);

pub struct Items {
    pub skus: Vec<String>,
    /// What each had at the start.
    pub units: i64,
    inventory: Inventory,
}

pub fn padded(mut id: String, bytes: Option<u8>) -> String {
    let missing = usize::from(bytes.unwrap_or(0)).saturating_sub(id.len());
    id.extend(std::iter::repeat_n('x', missing));
    id
}

impl Items {
    pub async fn create(inventory: &Inventory, args: &Args) -> Result<Self> {
        let run: u32 = rand::random();
        let skus = (0..args.skus).map(|n| padded(format!("bench-{run:08x}-{n}"), args.id_bytes));
        let items = Self {
            skus: skus.collect(),
            units: args.stock.unwrap_or(PLENTY),
            inventory: inventory.clone(),
        };
        let bar = progress("Creating items", Some(args.skus.into()));
        for skus in items.skus.chunks(BATCH) {
            let counts = skus.iter().map(|sku| Count {
                sku: sku.clone(),
                on_hand: Some(items.units),
                ..Default::default()
            });
            let request = BatchSetStockRequest {
                counts: counts.collect(),
                reason: "tandem bench".into(),
                ..Default::default()
            };
            for count in inventory.batch_set_stock(request).await?.results {
                if let Some(Failure(failure)) = count.result {
                    let cause = failure.message;
                    return Err(Error::failed(format!("cannot create an item: {cause}")));
                }
            }
            bar.inc(skus.len() as u64);
        }
        Ok(items)
    }

    /// Waits until `fault` finds nothing wrong with any item, given its position and its stock.
    /// Gives the fault that is left once the stock has stopped moving.
    pub async fn settle(
        &self,
        fault: impl Fn(usize, &Stock) -> Option<String>,
    ) -> Result<Option<String>> {
        for (chunk, skus) in self.skus.chunks(BATCH).enumerate() {
            let (mut seen, mut moved_at) = (Vec::new(), Instant::now());
            loop {
                let stocks = self.read(skus).await?;
                let mut faults = skus.iter().enumerate().filter_map(|(n, sku)| {
                    match stocks.binary_search_by(|stock| stock.sku.cmp(sku)) {
                        Ok(found) => fault(chunk * BATCH + n, &stocks[found]),
                        Err(_) => Some(format!("the item {sku} is gone")),
                    }
                });
                let Some(first) = faults.next() else { break };
                if stocks != seen {
                    (seen, moved_at) = (stocks, Instant::now());
                } else if moved_at.elapsed() > PATIENCE {
                    return Ok(Some(first));
                }
                sleep(POLL).await;
            }
        }
        Ok(None)
    }

    /// Sorted by SKU.
    async fn read(&self, skus: &[String]) -> Result<Vec<Stock>> {
        let items = skus.iter().map(|sku| Item {
            sku: sku.clone(),
            ..Default::default()
        });
        let request = BatchGetStockRequest {
            items: items.collect(),
            max_staleness: None,
        };
        let mut stocks = self.inventory.batch_get_stock(request).await?.stocks;
        stocks.sort_unstable_by(|a, b| a.sku.cmp(&b.sku));
        Ok(stocks)
    }
}
