//! From a request to an order that is placed, or never will be.

use std::time::Duration;

use tandem_shared::{Cause, Demand, Failure, Id, Reason, input::MAX_AMOUNT, requests::RequestId};

use super::{Details, EventKind, Line, Order, State, Step};

/// An order that is still CREATING after this has lost its handler.
pub const CREATION_DEADLINE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct NewOrder {
    pub request: RequestId,
    pub customer_id: Id,
    pub lines: Vec<Line>,
    pub currency: Id,
    pub fees: i64,
    pub total: i64,
    pub payment_window: Duration,
    pub note: Id,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InventoryAnswer {
    Held,
    /// For good: inventory holds nothing for this order, and never will.
    Refused(Failure),
    /// An attempt may have landed, or may yet.
    None,
}

impl InventoryAnswer {
    /// Only what inventory remembers is a refusal. After any other error, an earlier attempt may yet land.
    pub fn from_reserve(outcome: Result<(), Failure>) -> Self {
        match outcome {
            Ok(()) => Self::Held,
            Err(failure) => match failure.reason {
                Reason::UnknownStock | Reason::VersionConflict | Reason::OutOfStock => {
                    Self::Refused(failure)
                }
                _ => Self::None,
            },
        }
    }
}

impl NewOrder {
    /// Within its limit, no later sum of prices can overflow.
    pub fn total(lines: &[Line], fees: i64) -> Result<i64, Failure> {
        let add = |total: i64, line: &Line| {
            total.saturating_add(line.quantity.saturating_mul(line.unit_price))
        };
        match lines.iter().fold(fees, add) {
            total @ ..=MAX_AMOUNT => Ok(total),
            _ => Err(Failure::invalid(
                "lines",
                format!("and fees come to a total above {MAX_AMOUNT}"),
            )),
        }
    }

    /// The intent, which is stored before stock is touched.
    pub fn create(&self, id: Id, traceparent: Id, cause: &Cause) -> Order {
        let Self {
            request,
            customer_id,
            lines,
            currency,
            fees,
            total,
            payment_window,
            note,
        } = self.clone();
        Order {
            id,
            version: 1,
            state: State::Creating,
            lines,
            paid: 0,
            refunded: 0,
            payment_id: None,
            pay_by: cause.now + payment_window,
            note,
            returns: Vec::new(),
            failure: None,
            pending: None,
            last_actor: cause.caller.clone(),
            last_event: EventKind::Requested,
            update_time: cause.now,
            request_id: request.id,
            customer_id,
            currency,
            fees,
            total,
            caller: cause.caller.clone(),
            traceparent,
            create_time: cause.now,
        }
    }
}

impl Line {
    pub fn demand(&self) -> Demand {
        Demand {
            item: self.item.clone(),
            quantity: self.quantity,
            expected_version: self.expected_stock_version,
        }
    }
}

impl Order {
    /// Nothing if someone else has concluded first: the state decides a race between handlers and recovery.
    pub fn conclude(&self, answer: &InventoryAnswer, cause: &Cause) -> Option<Step> {
        if self.state != State::Creating {
            return None;
        }
        let mut next = self.clone();
        let failure = match answer {
            InventoryAnswer::Held => {
                next.state = if next.is_covered() {
                    State::Paid
                } else {
                    State::AwaitingPayment
                };
                return Some(next.step(EventKind::Placed, None, Details::default(), cause));
            }
            InventoryAnswer::Refused(refusal) => refusal.clone(),
            InventoryAnswer::None => Failure::new(
                Reason::CreationAborted,
                "inventory did not answer in time, so the order was not placed, and never will be; \
                 order again with a new request_id",
            ),
        };
        let details = Details {
            reason: failure.reason.as_str().into(),
            ..Details::default()
        };
        (next.state, next.failure) = (State::Failed, Some(failure));
        let step = next.step(EventKind::Failed, None, details, cause);
        Some(if *answer == InventoryAnswer::None {
            step.changing_stock()
        } else {
            step
        })
    }

    /// What CreateOrder answers, the first time and every time after.
    pub fn creation_outcome(&self) -> Result<(), Failure> {
        match &self.failure {
            Some(failure) => Err(failure.clone().with("order_id", &self.id)),
            None => Ok(()),
        }
    }
}
