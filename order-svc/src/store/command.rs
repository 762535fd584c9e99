//! What can be sent through the order service's commit loop, and what comes back.

use std::{sync::Arc, time::Duration};

use tandem_shared::{Cause, Failure, Id, requests::RequestId};

use crate::domain::{
    Cancel, InventoryAnswer, NewOrder, Order, Payment, PaymentOutcome, Reference, Refund,
    ReviewReturn, Ship, Step, SubmitReturn, Update, ids, unknown_order,
};

pub enum Command {
    Create(NewOrder, Outlook),
    /// It brings the CREATING order along, which spares loading it again.
    Conclude(Arc<Order>, InventoryAnswer),
    Change(RequestId, Id, Change),
    StartPayment {
        order_id: Id,
        expected_version: Option<i64>,
    },
    Transfer(OrderKey, Money),
    Expire {
        order_id: Id,
        seen_version: i64,
    },
    /// Inventory has applied this order, which comes along as it was then.
    StockConfirmed(Arc<Order>),
    StockUpdateFailed {
        order_id: Id,
        error: String,
        backoff: Duration,
    },
}

/// What is known of inventory before a new order is stored. A repeat is answered whatever this says.
pub enum Outlook {
    WorthReserving,
    /// By a current read.
    SoldOut(Failure),
    Unreachable,
}

pub enum Change {
    Update(Update),
    Cancel(Cancel),
    Ship(Ship),
    SubmitReturn(SubmitReturn),
    ReviewReturn(ReviewReturn),
}

impl Change {
    pub(super) fn decide(&self, order: &Order, cause: &Cause) -> Result<Step, Failure> {
        match self {
            Self::Update(update) => update.decide(order, cause),
            Self::Cancel(cancel) => cancel.decide(order, cause),
            Self::Ship(ship) => ship.decide(order, cause),
            Self::SubmitReturn(submit) => submit.decide(order, cause),
            Self::ReviewReturn(review) => review.decide(order, cause),
        }
    }
}

pub enum Money {
    Payment(Payment),
    Refund(Refund),
}

impl Money {
    pub(super) fn reference_and_amount(&self) -> (&Reference, i64) {
        match self {
            Self::Payment(Payment {
                reference, amount, ..
            })
            | Self::Refund(Refund {
                reference, amount, ..
            }) => (reference, *amount),
        }
    }
}

/// An order, by its own id or by its payment's.
pub struct OrderKey {
    pub order_id: Id,
    payment_id: Option<Id>,
}

impl OrderKey {
    pub fn order(order_id: Id) -> Self {
        Self {
            order_id,
            payment_id: None,
        }
    }

    pub fn payment(payment_id: Id) -> Self {
        Self {
            order_id: ids::order_of_payment(&payment_id),
            payment_id: Some(payment_id),
        }
    }

    /// `stored` is the order with `order_id`, if there is one.
    pub fn resolve(&self, stored: Option<Arc<Order>>) -> Result<Arc<Order>, Failure> {
        match &self.payment_id {
            None => stored.ok_or_else(|| unknown_order("order_id", &self.order_id)),
            Some(id) => stored
                .filter(|order| order.payment_id == self.payment_id)
                .ok_or_else(|| unknown_order("payment_id", id)),
        }
    }
}

pub struct Reply {
    /// As it is now.
    pub order: Arc<Order>,
    /// The transfer had been recorded before.
    pub duplicate: bool,
    pub payment_outcome: Option<PaymentOutcome>,
}

impl From<Arc<Order>> for Reply {
    fn from(order: Arc<Order>) -> Self {
        Self {
            order,
            duplicate: false,
            payment_outcome: None,
        }
    }
}
