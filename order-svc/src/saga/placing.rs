//! CreateOrder: store the intent, reserve, and store the outcome.

use std::{sync::Arc, time::Duration};

use tandem_proto::inventory::v1::{ReserveRequest, reserve_request};
use tandem_shared::{Failure, access::Call, batcher::Lane};
use tokio::time::{sleep, timeout};
use tower::retry::budget::Budget;

use super::{Saga, name_order};
use crate::{
    domain::{InventoryAnswer, NewOrder, Order, State},
    inventory::{CALL_TIME_LIMIT, Operation},
    store::{Command, Outlook},
};

const RETRY_DELAYS: [Duration; 3] = [
    Duration::from_millis(100),
    Duration::from_millis(200),
    Duration::from_millis(500),
];

impl Saga {
    /// A repeat finds its order, and drives it forward if it is still CREATING.
    pub async fn place(&self, call: &Call, new: NewOrder) -> Result<Arc<Order>, Failure> {
        let outlook = match self.inventory.is_down() {
            true => Outlook::Unreachable,
            false => self.sold_out.outlook(&self.inventory, &new.lines).await,
        };
        let mut order = self
            .writer
            .submit(Lane::Callers, call, Command::Create(new, outlook))
            .await?
            .order;
        name_order(&call.trace, &order.id);
        if order.state == State::Creating {
            let answer = timeout(CALL_TIME_LIMIT, self.reserve(call, &order))
                .await
                .unwrap_or(InventoryAnswer::None);
            if let InventoryAnswer::Refused(refusal) = &answer {
                self.sold_out.learn(refusal);
            }
            order = self
                .writer
                .submit(Lane::Callers, call, Command::Conclude(order, answer))
                .await?
                .order;
        }
        let order = self.try_stock_update(call, order).await;
        order.creation_outcome().map(|()| order)
    }

    async fn reserve(&self, call: &Call, order: &Order) -> InventoryAnswer {
        self.retry_budget.deposit();
        let mut delays = RETRY_DELAYS.into_iter();
        for attempt in 1.. {
            let outcome = self
                .tell_inventory(
                    Lane::Callers,
                    &call.trace,
                    &order.id,
                    attempt,
                    reserve(order),
                )
                .await;
            let answer = InventoryAnswer::from_reserve(outcome);
            if answer != InventoryAnswer::None {
                return answer;
            }
            let Some(delay) = delays.next().filter(|_| self.retry_budget.withdraw()) else {
                break;
            };
            sleep(delay.mul_f64(rand::random_range(0.8..1.2))).await;
        }
        InventoryAnswer::None
    }
}

fn reserve(order: &Order) -> Operation {
    let lines = order.lines.iter().map(|line| reserve_request::Line {
        sku: line.item.sku.to_string(),
        location: line.item.location.to_string(),
        quantity: line.quantity,
        expected_version: line.expected_stock_version,
    });
    Operation::Reserve(ReserveRequest {
        reservation_id: order.id.to_string(),
        lines: lines.collect(),
    })
}
