//! Payments and refunds.

use serde::{Deserialize, Serialize};
use tandem_shared::{Cause, Failure, Id};

use super::{Details, EventKind, Order, State, Step, ids};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum PaymentOutcome {
    Applied,
    Partial,
    NotPayable,
}

/// A provider's id for a transfer. A refund may share its payment's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    pub id: Id,
    /// Of the event that records it.
    pub kind: EventKind,
}

/// Money that has been recorded, kept for ever so that it counts once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub reference: Reference,
    pub order_id: Id,
    pub amount: i64,
    pub outcome: Option<PaymentOutcome>,
}

impl Transfer {
    pub fn of(reference: Reference, order_id: Id, details: &Details) -> Self {
        Self {
            reference,
            order_id,
            amount: details.amount,
            outcome: details.payment_outcome,
        }
    }

    pub fn check_repeat(&self, order_id: &str, amount: i64) -> Result<(), Failure> {
        if (self.order_id.as_str(), self.amount) != (order_id, amount) {
            return Err(Failure::reused("provider_reference", &self.reference.id));
        }
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub struct Payment {
    pub reference: Reference,
    pub amount: i64,
    pub currency: Id,
}

impl Payment {
    pub fn check_currency(&self, order: &Order) -> Result<(), Failure> {
        if self.currency == order.currency {
            return Ok(());
        }
        let problem = format!(
            "is {}, but order {} is in {}; the payment was not recorded",
            self.currency, order.id, order.currency
        );
        Err(Failure::invalid("currency", problem)
            .with("order_id", &order.id)
            .with("order_currency", &order.currency))
    }

    /// Money that has arrived is recorded in any state, but only an order that awaits it is paid by it.
    pub fn decide(&self, order: &Order, cause: &Cause) -> Result<Step, Failure> {
        let mut next = order.clone();
        next.paid = order.paid.checked_add(self.amount).ok_or_else(|| {
            order.exceeds(
                format!("order {} cannot count any more money", order.id),
                i64::MAX - order.paid,
            )
        })?;
        let outcome = match order.state {
            State::AwaitingPayment if next.is_covered() => {
                next.state = State::Paid;
                PaymentOutcome::Applied
            }
            State::AwaitingPayment => PaymentOutcome::Partial,
            _ => PaymentOutcome::NotPayable,
        };
        let details = Details {
            amount: self.amount,
            payment_outcome: Some(outcome),
            ..Details::default()
        };
        Ok(next.step(
            EventKind::PaymentRecorded,
            Some(self.reference.id.clone()),
            details,
            cause,
        ))
    }
}

#[derive(Clone, Debug)]
pub struct Refund {
    pub reference: Reference,
    pub amount: i64,
    pub reason: Id,
    pub actor: Id,
}

impl Refund {
    pub fn decide(&self, order: &Order, cause: &Cause) -> Result<Step, Failure> {
        order.check_state(
            order.state != State::Creating,
            "be refunded until it is placed",
        )?;
        let left = order.paid - order.refunded;
        if self.amount > left {
            return Err(order.exceeds(
                format!(
                    "order {} has {left} left to refund, not {}",
                    order.id, self.amount
                ),
                left,
            ));
        }
        let next = Order {
            refunded: order.refunded + self.amount,
            ..order.clone()
        };
        let details = Details {
            amount: self.amount,
            ..Details::by(&self.actor, &self.reason)
        };
        Ok(next.step(
            EventKind::RefundRecorded,
            Some(self.reference.id.clone()),
            details,
            cause,
        ))
    }
}

impl Order {
    pub(super) fn is_covered(&self) -> bool {
        self.paid - self.refunded >= self.total
    }

    /// Nothing for a repeat.
    pub fn start_payment(
        &self,
        expected_version: Option<i64>,
        cause: &Cause,
    ) -> Result<Option<Step>, Failure> {
        let awaits_payment = self.state == State::AwaitingPayment;
        if awaits_payment && self.payment_id.is_some() {
            return Ok(None);
        }
        self.check_version(expected_version)?;
        self.check_state(awaits_payment, "start a payment")?;
        let payment_id = Some(ids::payment_id(&self.id));
        let next = Self {
            payment_id: payment_id.clone(),
            ..self.clone()
        };
        Ok(Some(next.step(
            EventKind::PaymentStarted,
            payment_id,
            Details::default(),
            cause,
        )))
    }
}
