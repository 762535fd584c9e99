//! Spares a sold-out item's buyers two commits. What is remembered here only decides whether to ask:
//! a refusal always rests on a current read of inventory.

use std::time::Duration;

use tandem_shared::{Demand, Failure, Item};
use tokio::time::timeout;

use crate::{domain::Line, inventory::Inventory, store::Outlook};

const READ_TIME_LIMIT: Duration = Duration::from_millis(500);

pub struct SoldOut(moka::sync::Cache<Item, (), foldhash::fast::RandomState>);

impl Default for SoldOut {
    fn default() -> Self {
        let items = moka::sync::Cache::builder()
            .max_capacity(10_000)
            .time_to_live(Duration::from_secs(10));
        Self(items.build_with_hasher(Default::default()))
    }
}

impl SoldOut {
    pub fn learn(&self, refusal: &Failure) {
        let empty = refusal
            .shortages
            .iter()
            .filter(|shortage| shortage.available <= 0);
        empty.for_each(|shortage| self.0.insert(shortage.item.clone(), ()));
    }

    pub async fn outlook(&self, inventory: &Inventory, lines: &[Line]) -> Outlook {
        // A version conflict outranks a shortage, and is inventory's to report.
        if !lines.iter().any(|line| self.0.contains_key(&line.item))
            || lines
                .iter()
                .any(|line| line.expected_stock_version.is_some())
        {
            return Outlook::WorthReserving;
        }
        match timeout(READ_TIME_LIMIT, self.refusal(inventory, lines)).await {
            Ok(Some(refusal)) => Outlook::SoldOut(refusal),
            _ => Outlook::WorthReserving,
        }
    }

    async fn refusal(&self, inventory: &Inventory, lines: &[Line]) -> Option<Failure> {
        let demands = Demand::sum(lines.iter().map(Line::demand)).ok()?;
        let reads: Vec<_> = demands
            .iter()
            .map(|demand| inventory.available(demand.item.clone()))
            .collect();
        let mut shortages = Vec::new();
        for (demand, read) in demands.iter().zip(reads) {
            let available = read.await.ok()??;
            if available > 0 && self.0.contains_key(&demand.item) {
                self.0.invalidate(&demand.item);
            }
            shortages.extend(demand.shortage(available));
        }
        Failure::unless_enough(shortages).err()
    }
}
