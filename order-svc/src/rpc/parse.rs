//! Requests into commands. Nothing that fails here reaches the commit loop.

use std::time::Duration;

use indexmap::IndexMap;
use prost::{Message, Name};
use tandem_proto::order::v1::{self as proto, record_payment_request, record_refund_request};
use tandem_shared::{
    Demand, Failure, Id, Item, Timestamp,
    access::Call,
    input::{self, MAX_AMOUNT, MAX_ENTRIES},
    requests::RequestId,
};

use crate::{
    domain::{
        Cancel, EventKind, Line, NewOrder, Payment, Reference, Refund, ReviewReturn, Ship, State,
        SubmitReturn, Units, Update, Verdict,
    },
    store::{Change, Command, Money, OrderKey, listings::OrderFilter},
};

const DEFAULT_PAYMENT_WINDOW: Duration = Duration::from_secs(30 * 60);

pub fn create_order(
    call: &Call,
    mut request: proto::CreateOrderRequest,
) -> Result<NewOrder, Failure> {
    let id = RequestId::parse(&request.request_id)?;
    let customer_id = input::id("customer_id", &request.customer_id)?;
    input::not_empty("lines", &request.lines)?;
    let lines = input::each("lines", &mut request.lines, |line| {
        Ok(Line::new(
            Item::normalize(&line.sku, &mut line.location)?,
            input::quantity(line.quantity)?,
            input::number("unit_price", line.unit_price, 0..=MAX_AMOUNT)?,
            input::optional_version("expected_stock_version", line.expected_stock_version)?,
        ))
    })?;
    if lines.len() > 1 {
        // Inventory would reject these sums, but only after the order was stored.
        Demand::sum(lines.iter().map(Line::demand))?;
    }
    let currency = currency(&mut request.currency)?;
    let windows = Duration::from_secs(1)..=Update::MAX_PAYMENT_WINDOW;
    let payment_window = request
        .payment_window
        .map(|window| input::duration("payment_window", window, windows))
        .transpose()?;
    let payment_window = payment_window.unwrap_or(DEFAULT_PAYMENT_WINDOW);
    request.payment_window = payment_window.try_into().ok();
    let note = input::text("note", &request.note)?;
    let fees = input::number("fees", request.fees, 0..=MAX_AMOUNT)?;
    let total = NewOrder::total(&lines, fees)?;
    Ok(NewOrder {
        request: RequestId::new(id, call, &request),
        customer_id,
        lines,
        currency,
        fees,
        total,
        payment_window,
        note,
    })
}

fn currency(code: &mut str) -> Result<Id, Failure> {
    code.make_ascii_uppercase();
    match iso_currency::Currency::from_code(code) {
        Some(_) => Ok(Id::from(&*code)),
        None => Err(Failure::invalid(
            "currency",
            "must be an ISO 4217 code, such as CNY or EUR",
        )),
    }
}

pub fn order_id(id: &str) -> Result<Id, Failure> {
    input::id("order_id", id)
}

pub fn payment_key(id: &str) -> Result<OrderKey, Failure> {
    input::id("payment_id", id).map(OrderKey::payment)
}

fn change<M: Message + Name>(
    call: &Call,
    request: &M,
    [request_id, order]: [&str; 2],
    parse: impl FnOnce() -> Result<Change, Failure>,
) -> Result<Command, Failure> {
    let (id, order_id, change) = (RequestId::parse(request_id)?, order_id(order)?, parse()?);
    Ok(Command::Change(
        RequestId::new(id, call, request),
        order_id,
        change,
    ))
}

pub fn update_order(call: &Call, request: proto::UpdateOrderRequest) -> Result<Command, Failure> {
    change(
        call,
        &request,
        [&request.request_id, &request.order_id],
        || {
            let time = |time| {
                Timestamp::from_proto(time)
                    .ok_or_else(|| Failure::invalid("pay_by", "is not a valid time"))
            };
            let update = Update {
                expected_version: input::version("expected_version", request.expected_version)?,
                note: request
                    .note
                    .as_deref()
                    .map(|note| input::text("note", note))
                    .transpose()?,
                pay_by: request.pay_by.map(time).transpose()?,
                actor: input::optional_id("actor", &request.actor)?,
            };
            if update.note.is_none() && update.pay_by.is_none() {
                return Err(Failure::invalid("note", "or pay_by is required"));
            }
            Ok(Change::Update(update))
        },
    )
}

pub fn cancel_order(call: &Call, request: proto::CancelOrderRequest) -> Result<Command, Failure> {
    change(
        call,
        &request,
        [&request.request_id, &request.order_id],
        || {
            Ok(Change::Cancel(Cancel {
                expected_version: input::version("expected_version", request.expected_version)?,
                reason: input::text("reason", &request.reason)?,
                actor: input::optional_id("actor", &request.actor)?,
                lines: units("lines", &request.lines)?,
            }))
        },
    )
}

pub fn ship_order(call: &Call, request: proto::ShipOrderRequest) -> Result<Command, Failure> {
    change(
        call,
        &request,
        [&request.request_id, &request.order_id],
        || {
            Ok(Change::Ship(Ship {
                expected_version: input::optional_version(
                    "expected_version",
                    request.expected_version,
                )?,
                lines: units("lines", &request.lines)?,
                tracking_reference: given(input::optional_id(
                    "tracking_reference",
                    &request.tracking_reference,
                )?),
                actor: input::optional_id("actor", &request.actor)?,
            }))
        },
    )
}

pub fn submit_return(call: &Call, request: proto::SubmitReturnRequest) -> Result<Command, Failure> {
    change(
        call,
        &request,
        [&request.request_id, &request.order_id],
        || {
            Ok(Change::SubmitReturn(SubmitReturn {
                expected_version: input::version("expected_version", request.expected_version)?,
                lines: input::not_empty("lines", &request.lines)
                    .and_then(|()| units("lines", &request.lines))?,
                reason: input::text("reason", &request.reason)?,
                actor: input::id("actor", &request.actor)?,
            }))
        },
    )
}

pub fn review_return(call: &Call, request: proto::ReviewReturnRequest) -> Result<Command, Failure> {
    change(
        call,
        &request,
        [&request.request_id, &request.order_id],
        || {
            Ok(Change::ReviewReturn(ReviewReturn {
                return_id: input::id("return_id", &request.return_id)?,
                expected_version: input::version("expected_version", request.expected_version)?,
                verdict: match input::enumeration("verdict", request.verdict)? {
                    Some(proto::Verdict::Approved) => Verdict::Approved,
                    Some(proto::Verdict::Rejected) if request.restock.is_empty() => {
                        Verdict::Rejected
                    }
                    Some(proto::Verdict::Rejected) => {
                        return Err(Failure::invalid("restock", "goes only with an approval"));
                    }
                    None | Some(proto::Verdict::Unspecified) => {
                        return Err(Failure::invalid("verdict", "is required"));
                    }
                },
                restock: units("restock", &request.restock)?,
                comment: input::text("comment", &request.comment)?,
                actor: input::id("actor", &request.actor)?,
            }))
        },
    )
}

/// A line that is named twice is summed.
fn units(field: &str, entries: &[proto::LineQuantity]) -> Result<Vec<Units>, Failure> {
    let mut sums = IndexMap::<usize, i64, foldhash::fast::RandomState>::default();
    input::each(field, entries, |entry| {
        let line = input::number("line", entry.line.into(), 0..=MAX_ENTRIES as i64 - 1)?;
        let sum = sums.entry(line as usize).or_default();
        *sum = input::quantity(*sum + input::quantity(entry.quantity)?)?;
        Ok(())
    })?;
    Ok(sums
        .into_iter()
        .map(|(line, quantity)| Units { line, quantity })
        .collect())
}

pub fn start_payment(_: &Call, request: proto::StartPaymentRequest) -> Result<Command, Failure> {
    Ok(Command::StartPayment {
        order_id: order_id(&request.order_id)?,
        expected_version: input::optional_version("expected_version", request.expected_version)?,
    })
}

pub fn record_payment(request: &mut proto::RecordPaymentRequest) -> Result<Command, Failure> {
    let key = match request.key.as_ref().ok_or_else(missing_key)? {
        record_payment_request::Key::OrderId(id) => OrderKey::order(order_id(id)?),
        record_payment_request::Key::PaymentId(id) => payment_key(id)?,
    };
    let (reference, amount) = transfer(
        EventKind::PaymentRecorded,
        &request.provider_reference,
        request.amount,
    )?;
    Ok(Command::Transfer(
        key,
        Money::Payment(Payment {
            reference,
            amount,
            currency: currency(&mut request.currency)?,
        }),
    ))
}

pub fn record_refund(request: &proto::RecordRefundRequest) -> Result<Command, Failure> {
    let key = match request.key.as_ref().ok_or_else(missing_key)? {
        record_refund_request::Key::OrderId(id) => OrderKey::order(order_id(id)?),
        record_refund_request::Key::PaymentId(id) => payment_key(id)?,
    };
    let (reference, amount) = transfer(
        EventKind::RefundRecorded,
        &request.provider_reference,
        request.amount,
    )?;
    let (reason, actor) = (
        input::text("reason", &request.reason)?,
        input::optional_id("actor", &request.actor)?,
    );
    Ok(Command::Transfer(
        key,
        Money::Refund(Refund {
            reference,
            amount,
            reason,
            actor,
        }),
    ))
}

fn transfer(kind: EventKind, reference: &str, amount: i64) -> Result<(Reference, i64), Failure> {
    Ok((
        Reference {
            kind,
            id: input::id("provider_reference", reference)?,
        },
        input::number("amount", amount, 1..=MAX_AMOUNT)?,
    ))
}

pub fn missing_key() -> Failure {
    Failure::invalid(
        "key",
        "is required: give one of the order's ids, such as its order_id",
    )
}

pub fn order_filter(request: &proto::ListOrdersRequest) -> Result<OrderFilter, Failure> {
    Ok(OrderFilter {
        customer_id: given(input::optional_id("customer_id", &request.customer_id)?),
        state: input::enumeration::<proto::OrderState>("state", request.state)?.and_then(state),
        refund_due: request.refund_due,
        return_under_review: request.return_under_review,
        stock_update_pending: request.stock_update_pending,
    })
}

fn state(state: proto::OrderState) -> Option<State> {
    state
        .as_str_name()
        .strip_prefix("ORDER_STATE_")?
        .parse()
        .ok()
}

fn given(id: Id) -> Option<Id> {
    Some(id).filter(|id| !id.is_empty())
}
