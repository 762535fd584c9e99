//! Carries out remedies, each decided afresh from what the services say at that moment.

use tandem_client::{
    Error as CallError, Inventory, Orders,
    inventory::{BatchGetStockRequest, ReserveRequest},
};
use tonic::Code;

use super::{
    books::{Books, item},
    case::Case,
    remedy::Remedy,
};
use crate::{
    error::Result,
    operate::wording::{item_name, some_of},
};

/// Reserving and then settling takes two. The rest are for an order that changes meanwhile.
const MOST_STEPS: usize = 4;

#[derive(Default)]
pub struct Outcome {
    /// Each with what was done.
    pub repaired: Vec<(Case, &'static str)>,
    /// What still disagrees, with the step to take.
    pub left: Option<(Case, String)>,
}

pub async fn repair(
    orders: &Orders,
    inventory: &Inventory,
    books: &Books,
    id: String,
) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    while let Some(case) = Case::read(orders, inventory, id.clone()).await? {
        let remedy = match outcome.repaired.len() {
            MOST_STEPS => Remedy::Person("it changed during the repair: audit again"),
            _ => Remedy::for_case(&case, books),
        };
        match apply(inventory, remedy).await? {
            Step::Done(done) => outcome.repaired.push((case, done)),
            Step::Left(step) => {
                outcome.left = Some((case, step));
                break;
            }
        }
    }
    Ok(outcome)
}

enum Step {
    Done(&'static str),
    Left(String),
}

async fn apply(inventory: &Inventory, remedy: Remedy) -> Result<Step> {
    let (reply, done) = match remedy {
        Remedy::Person(step) => return Ok(Step::Left(step.into())),
        Remedy::Release(request) => (inventory.release(request).await, "released the units"),
        Remedy::Settle(request) => (inventory.settle(request).await, "settled the reservation"),
        Remedy::Reserve(request) => {
            // Inventory remembers a refusal, so asking in vain would rule out any later repair.
            if let Some(short) = shortages(inventory, &request).await? {
                return Ok(Step::Left(format!(
                    "reserving it needs {short}: add the stock, or cancel this order or another, \
                     then repair again"
                )));
            }
            (inventory.reserve(request).await, "reserved the units again")
        }
    };
    match reply {
        Ok(_) => Ok(Step::Done(done)),
        Err(error) if concerns_one_order(&error) => Ok(Step::Left(format!(
            "inventory refused the repair ({error}): audit again"
        ))),
        Err(error) => Err(error.into()),
    }
}

fn concerns_one_order(error: &CallError) -> bool {
    matches!(
        error.status().code(),
        Code::NotFound | Code::AlreadyExists | Code::Aborted | Code::FailedPrecondition
    )
}

async fn shortages(inventory: &Inventory, request: &ReserveRequest) -> Result<Option<String>> {
    let items = request.lines.iter().map(|it| item(&it.sku, &it.location));
    let read = inventory.batch_get_stock(BatchGetStockRequest {
        items: items.collect(),
        max_staleness: None,
    });
    let stocks = read.await?.stocks;
    let short = some_of(request.lines.iter().filter_map(|line| {
        let mut stocks = stocks.iter();
        let stock = stocks.find(|it| (&it.sku, &it.location) == (&line.sku, &line.location));
        let lacking = line.quantity - stock.map_or(0, |stock| stock.available);
        let item = item_name(&line.sku, &line.location);
        (lacking > 0).then(|| format!("{lacking} more of {item}"))
    }));
    Ok(Some(short).filter(|short| !short.is_empty()))
}
