//! The record of one change to an order.

use opentelemetry::TraceId;
use serde::{Deserialize, Serialize};
use tandem_shared::{Cause, Id, Timestamp, is_zero};

use super::{Order, PaymentOutcome, State, Units, Verdict};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum EventKind {
    Requested,
    Placed,
    Failed,
    Updated,
    Cancelled,
    Expired,
    PaymentStarted,
    PaymentRecorded,
    RefundRecorded,
    Shipped,
    ReturnSubmitted,
    ReturnReviewed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub order_id: Id,
    pub version: i64,
    pub kind: EventKind,
    pub state: State,
    pub refund_due: i64,
    pub time: Timestamp,
    pub customer_id: Id,
    pub currency: Id,
    pub caller: Id,
    pub trace_id: TraceId,
    pub reference: Option<Id>,
    pub details: Details,
}

/// What only some kinds of event have.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    #[serde(skip_serializing_if = "is_zero")]
    pub amount: i64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<Units>,
    #[serde(skip_serializing_if = "Id::is_empty")]
    pub reason: Id,
    #[serde(skip_serializing_if = "Id::is_empty")]
    pub actor: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payment_outcome: Option<PaymentOutcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
}

/// An order just after a change, and the event for its new version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub order: Order,
    pub event: Event,
}

impl Details {
    pub(super) fn by(actor: &Id, reason: &Id) -> Self {
        Self {
            actor: actor.clone(),
            reason: reason.clone(),
            ..Self::default()
        }
    }
}

impl Order {
    /// The only way that a version rises: by one, with its event.
    pub(super) fn step(
        mut self,
        kind: EventKind,
        reference: Option<Id>,
        details: Details,
        cause: &Cause,
    ) -> Step {
        self.version += 1;
        self.last_actor = cause.actor_or_caller(&details.actor);
        self.last_event = kind;
        self.update_time = cause.now;
        let event = Event {
            order_id: self.id.clone(),
            version: self.version,
            kind,
            state: self.state,
            refund_due: self.refund_due(),
            time: cause.now,
            customer_id: self.customer_id.clone(),
            currency: self.currency.clone(),
            caller: cause.caller.clone(),
            trace_id: cause.trace_id,
            reference,
            details,
        };
        Step { order: self, event }
    }

    /// The first event says nothing that the order does not, so it has no row of its own.
    pub fn requested(&self) -> Event {
        Event {
            order_id: self.id.clone(),
            version: 1,
            kind: EventKind::Requested,
            state: State::Creating,
            refund_due: 0,
            time: self.create_time,
            customer_id: self.customer_id.clone(),
            currency: self.currency.clone(),
            caller: self.caller.clone(),
            trace_id: self.trace_id(),
            reference: None,
            details: Details::default(),
        }
    }

    pub fn trace_id(&self) -> TraceId {
        let digits = self.traceparent.split('-').nth(1);
        digits
            .and_then(|digits| TraceId::from_hex(digits).ok())
            .unwrap_or(TraceId::INVALID)
    }
}
