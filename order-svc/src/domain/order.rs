//! An order, what follows from it, and the checks that every change shares.

use serde::{Deserialize, Serialize};
use tandem_shared::{Failure, Id, Item, Reason, Timestamp, is_zero};

use super::{EventKind, Pending, Return};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum State {
    Creating,
    AwaitingPayment,
    Paid,
    PartlyShipped,
    Shipped,
    Cancelled,
    Expired,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    pub id: Id,
    pub version: i64,
    pub state: State,
    pub lines: Vec<Line>,
    pub paid: i64,
    pub refunded: i64,
    pub payment_id: Option<Id>,
    pub pay_by: Timestamp,
    pub note: Id,
    pub returns: Vec<Return>,
    /// What CreateOrder answered, if the order was never placed.
    pub failure: Option<Failure>,
    pub pending: Option<Pending>,
    pub last_actor: Id,
    pub last_event: EventKind,
    pub update_time: Timestamp,
    pub request_id: Id,
    pub customer_id: Id,
    pub currency: Id,
    pub fees: i64,
    pub total: i64,
    /// The caller that made it, and the trace in which it did.
    pub caller: Id,
    pub traceparent: Id,
    pub create_time: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub item: Item,
    pub quantity: i64,
    pub unit_price: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_stock_version: Option<i64>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub shipped: i64,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cancelled: i64,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub returned: i64,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub restocked: i64,
}

/// Some units of one line. A list of them names each line once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Units {
    pub line: usize,
    pub quantity: i64,
}

impl Line {
    pub fn new(
        item: Item,
        quantity: i64,
        unit_price: i64,
        expected_stock_version: Option<i64>,
    ) -> Self {
        Self {
            item,
            quantity,
            unit_price,
            expected_stock_version,
            shipped: 0,
            cancelled: 0,
            returned: 0,
            restocked: 0,
        }
    }

    pub fn left_to_ship(&self) -> i64 {
        self.quantity - self.shipped - self.cancelled
    }
}

impl Order {
    pub fn refund_due(&self) -> i64 {
        let kept = match self.state {
            State::Cancelled | State::Expired | State::Failed => 0,
            _ => {
                let sold = |line: &Line| {
                    (line.quantity - line.cancelled - line.returned) * line.unit_price
                };
                self.fees + self.lines.iter().map(sold).sum::<i64>()
            }
        };
        (self.paid - self.refunded - kept).max(0)
    }

    pub(super) fn check_version(&self, expected: Option<i64>) -> Result<(), Failure> {
        match expected {
            Some(expected) if expected != self.version => {
                Err(
                    Failure::conflict("order", &self.id, expected, self.version, &self.last_actor)
                        .with("id", &self.id)
                        .with("current_state", self.state)
                        .with("last_event", self.last_event),
                )
            }
            _ => Ok(()),
        }
    }

    /// `action` continues "cannot ...".
    pub(super) fn check_state(&self, allowed: bool, action: &str) -> Result<(), Failure> {
        if allowed {
            return Ok(());
        }
        let Self { id, state, .. } = self;
        let message = format!("order {id} is {state}, and cannot {action}");
        Err(Failure::new(Reason::InvalidState, message)
            .with("order_id", id)
            .with("current_state", state))
    }

    pub(super) fn check_positions(&self, field: &str, units: &[Units]) -> Result<(), Failure> {
        let count = self.lines.len();
        match units.iter().find(|units| units.line >= count) {
            Some(Units { line, .. }) => Err(Failure::invalid(
                field,
                format!(
                    "names line {line}, but the order's lines are 0 to {}",
                    count - 1
                ),
            )),
            None => Ok(()),
        }
    }

    /// `left` gives how many units of a line there are to `verb`.
    pub(super) fn check_left(
        &self,
        units: &[Units],
        verb: &str,
        left: impl Fn(usize, &Line) -> i64,
    ) -> Result<(), Failure> {
        for &Units { line, quantity } in units {
            let left = self.lines.get(line).map_or(0, |found| left(line, found));
            if quantity > left {
                let message = format!(
                    "line {line} of order {} has {left} left to {verb}, not {quantity}",
                    self.id
                );
                return Err(self.exceeds(message, left).with("line", line));
            }
        }
        Ok(())
    }

    pub(super) fn exceeds(&self, message: String, remaining: i64) -> Failure {
        Failure::new(Reason::ExceedsRemaining, message)
            .with("order_id", &self.id)
            .with("remaining", remaining)
    }

    pub(super) fn add(&mut self, units: &[Units], total: fn(&mut Line) -> &mut i64) {
        for units in units {
            if let Some(line) = self.lines.get_mut(units.line) {
                *total(line) += units.quantity;
            }
        }
    }
}

/// `key` is the field by which the order was asked for.
pub fn unknown_order(key: &str, value: &str) -> Failure {
    Failure::new(
        Reason::UnknownOrder,
        format!("there is no order with {key} {value}"),
    )
    .with(key, value)
}
