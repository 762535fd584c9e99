//! One batch of rows sent to inventory, and what became of each.

use foldhash::HashMap;
use tandem_client::{
    Inventory, Reason,
    inventory::{
        BatchGetStockRequest, BatchSetStockRequest, Count, CountResult, Item, count::Precondition,
        count_result,
    },
};

use crate::{
    error::{Error, Result},
    shop::stock_file::Row,
};

pub struct Sender<'a> {
    pub inventory: &'a Inventory,
    /// Each batch's request id derives from this, so a resumed import repeats no batch.
    pub import_id: String,
    pub force: bool,
    pub dry_run: bool,
    pub reason: String,
    pub actor: String,
}

pub struct Outcome {
    pub verdict: Verdict,
    /// What the item has on hand instead of the row's count, where that is worth showing.
    pub current_on_hand: Option<i64>,
}

#[derive(PartialEq)]
pub enum Verdict {
    Created,
    Changed,
    Unchanged,
    /// The shelf is no longer as the row expects.
    Conflict,
    /// The item exists, and the row says nothing of what it expects.
    Exists,
    Refused(String),
}

impl Sender<'_> {
    pub async fn send(&self, number: usize, rows: &[&Row]) -> Result<Vec<Outcome>> {
        let request = BatchSetStockRequest {
            request_id: format!("{}/{number}", self.import_id),
            counts: rows.iter().map(|row| self.count(row)).collect(),
            reason: self.reason.clone(),
            actor: self.actor.clone(),
            validate_only: self.dry_run,
        };
        let results = self.inventory.batch_set_stock(request).await?.results;
        if results.len() != rows.len() {
            return Err(Error::failed("inventory did not answer for every row"));
        }
        let outcomes = results.into_iter().map(|result| Outcome {
            verdict: verdict(result),
            current_on_hand: None,
        });
        let mut outcomes: Vec<_> = outcomes.collect();
        self.look_up_current(rows, &mut outcomes).await?;
        Ok(outcomes)
    }

    fn count(&self, row: &Row) -> Count {
        // --force never overrides an expectation: that is what keeps a stale file harmless.
        let expected = row.expected_on_hand.map(Precondition::ExpectedOnHand);
        Count {
            sku: row.sku.to_string(),
            location: row.location.to_string(),
            on_hand: Some(row.on_hand),
            precondition: expected.or(self.force.then_some(Precondition::Force(true))),
        }
    }

    async fn look_up_current(&self, rows: &[&Row], outcomes: &mut [Outcome]) -> Result<()> {
        let mut wanted: HashMap<_, _> = (rows.iter().zip(outcomes))
            .filter(|(_, outcome)| match outcome.verdict {
                Verdict::Conflict | Verdict::Exists => true,
                Verdict::Changed => self.dry_run,
                _ => false,
            })
            .map(|(row, outcome)| {
                let item = Item {
                    sku: row.sku.to_string(),
                    location: row.location.to_string(),
                };
                (item, (row.on_hand, outcome))
            })
            .collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let request = BatchGetStockRequest {
            items: wanted.keys().cloned().collect(),
            max_staleness: None,
        };
        for stock in self.inventory.batch_get_stock(request).await?.stocks {
            let item = Item {
                sku: stock.sku,
                location: stock.location,
            };
            let Some((counted, outcome)) = wanted.remove(&item) else {
                continue;
            };
            if stock.on_hand == counted {
                // As after an earlier run of the same file.
                outcome.verdict = Verdict::Unchanged;
            } else {
                outcome.current_on_hand = Some(stock.on_hand);
            }
        }
        Ok(())
    }
}

fn verdict(result: CountResult) -> Verdict {
    match result.result {
        Some(count_result::Result::Created(_)) => Verdict::Created,
        Some(count_result::Result::Changed(_)) => Verdict::Changed,
        Some(count_result::Result::Unchanged(_)) => Verdict::Unchanged,
        Some(count_result::Result::Failure(failure)) => match failure.known_reason() {
            Some(Reason::VersionConflict) => Verdict::Conflict,
            Some(Reason::StockExists) => Verdict::Exists,
            _ => Verdict::Refused(failure.message),
        },
        None => Verdict::Refused("inventory's answer is of an unknown kind".to_owned()),
    }
}
