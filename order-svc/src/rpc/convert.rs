//! The order service's records as the contract's messages.

use tandem_proto::order::v1 as proto;
use tandem_shared::Id;

use crate::{
    domain::{
        EventKind, Line, Order, PaymentOutcome, Pending, Return, Review, State, Units, Verdict,
    },
    store::Posted,
};

/// Each variant becomes the contract's of the same name.
macro_rules! same_variants {
    ($($ours:ident => $theirs:ident { $($variant:ident),* })*) => {$(
        impl From<$ours> for proto::$theirs {
            fn from(value: $ours) -> Self {
                match value {
                    $($ours::$variant => Self::$variant,)*
                }
            }
        }
    )*};
}

same_variants! {
    State => OrderState { Creating, AwaitingPayment, Paid, PartlyShipped, Shipped, Cancelled, Expired, Failed }
    PaymentOutcome => PaymentOutcome { Applied, Partial, NotPayable }
    Verdict => Verdict { Approved, Rejected }
    EventKind => OrderEventKind {
        Requested, Placed, Failed, Updated, Cancelled, Expired, PaymentStarted, PaymentRecorded,
        RefundRecorded, Shipped, ReturnSubmitted, ReturnReviewed
    }
}

impl From<&Order> for proto::Order {
    fn from(order: &Order) -> Self {
        Self {
            order_id: order.id.to_string(),
            version: order.version,
            state: proto::OrderState::from(order.state).into(),
            request_id: order.request_id.to_string(),
            customer_id: order.customer_id.to_string(),
            lines: order.lines.iter().map(line).collect(),
            currency: order.currency.to_string(),
            fees: order.fees,
            total: order.total,
            paid: order.paid,
            refunded: order.refunded,
            refund_due: order.refund_due(),
            payment_id: or_empty(&order.payment_id),
            pay_by: Some(order.pay_by.into()),
            note: order.note.to_string(),
            returns: order.returns.iter().map(one_return).collect(),
            failure_reason: order
                .failure
                .as_ref()
                .map(|failure| failure.reason.to_string())
                .unwrap_or_default(),
            pending_stock_update: order.pending.as_ref().map(pending),
            create_time: Some(order.create_time.into()),
            update_time: Some(order.update_time.into()),
        }
    }
}

fn line(line: &Line) -> proto::OrderLine {
    proto::OrderLine {
        sku: line.item.sku.to_string(),
        location: line.item.location.to_string(),
        quantity: line.quantity,
        unit_price: line.unit_price,
        shipped: line.shipped,
        cancelled: line.cancelled,
        returned: line.returned,
    }
}

fn pending(pending: &Pending) -> proto::PendingStockUpdate {
    proto::PendingStockUpdate {
        since: Some(pending.since.into()),
        attempts: pending.attempts.try_into().unwrap_or(i32::MAX),
        last_error: pending.last_error.to_string(),
    }
}

fn one_return(found: &Return) -> proto::Return {
    let review = |review: &Review| proto::Review {
        verdict: proto::Verdict::from(review.verdict).into(),
        reviewer: review.reviewer.to_string(),
        comment: review.comment.to_string(),
        restock: units(&review.restock),
        review_time: Some(review.review_time.into()),
    };
    proto::Return {
        return_id: found.return_id.to_string(),
        lines: units(&found.lines),
        reason: found.reason.to_string(),
        submitter: found.submitter.to_string(),
        submit_time: Some(found.submit_time.into()),
        review: found.review.as_ref().map(review),
    }
}

fn units(units: &[Units]) -> Vec<proto::LineQuantity> {
    units
        .iter()
        .map(|units| proto::LineQuantity {
            line: units.line as i32,
            quantity: units.quantity,
        })
        .collect()
}

fn or_empty(id: &Option<Id>) -> String {
    id.as_deref().unwrap_or_default().to_owned()
}

pub fn payment_outcome(outcome: Option<PaymentOutcome>) -> i32 {
    outcome
        .map(proto::PaymentOutcome::from)
        .unwrap_or_default()
        .into()
}

impl From<&Posted> for proto::OrderEvent {
    fn from(Posted { event, .. }: &Posted) -> Self {
        let details = &event.details;
        Self {
            order_id: event.order_id.to_string(),
            version: event.version,
            kind: proto::OrderEventKind::from(event.kind).into(),
            state: proto::OrderState::from(event.state).into(),
            refund_due: event.refund_due,
            amount: details.amount,
            reference: or_empty(&event.reference),
            lines: units(&details.lines),
            reason: details.reason.to_string(),
            caller: event.caller.to_string(),
            actor: details.actor.to_string(),
            trace_id: event.trace_id.to_string(),
            event_time: Some(event.time.into()),
            customer_id: event.customer_id.to_string(),
            currency: event.currency.to_string(),
            payment_outcome: payment_outcome(details.payment_outcome),
            verdict: details
                .verdict
                .map(proto::Verdict::from)
                .unwrap_or_default()
                .into(),
        }
    }
}
