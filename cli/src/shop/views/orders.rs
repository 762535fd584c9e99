//! Orders, their returns and their events.

use tandem_client::order::{
    LineQuantity, Order, OrderEvent, OrderState, PendingStockUpdate, Return, Verdict,
};

use super::{Row, fields, section, state, text, who};
use crate::{
    error::Result,
    money,
    output::{Output, enum_name, time, to_json},
};

impl Row for Order {
    const TITLES: &[&str] = &[
        "ORDER",
        "STATE",
        ">VERSION",
        "CUSTOMER",
        ">TOTAL",
        ">REFUND DUE",
        "CREATED",
    ];

    fn cells(&self) -> Vec<String> {
        vec![
            text(&self.order_id),
            state(self.state().as_str_name()),
            self.version.to_string(),
            text(&self.customer_id),
            money::show(self.total, &self.currency),
            unless_zero(self.refund_due, &self.currency),
            time(self.create_time),
        ]
    }
}

impl Row for OrderEvent {
    const TITLES: &[&str] = &[
        "TIME", "ORDER", ">VERSION", "EVENT", "STATE", "BY", "DETAILS",
    ];

    fn cells(&self) -> Vec<String> {
        vec![
            time(self.event_time),
            text(&self.order_id),
            self.version.to_string(),
            enum_name(self.kind().as_str_name()).to_owned(),
            state(self.state().as_str_name()),
            who(&self.caller, &self.actor),
            event_details(self),
        ]
    }
}

pub fn event_details(event: &OrderEvent) -> String {
    let mut details = vec![
        match event.verdict() {
            Verdict::Unspecified => String::new(),
            verdict => state(verdict.as_str_name()),
        },
        unless_zero(event.amount, &event.currency),
        units(&event.lines),
        text(&event.reference),
        text(&event.reason),
    ];
    details.retain(|detail| !detail.is_empty());
    details.join(", ")
}

pub fn order(output: Output, order: &Order) -> Result<()> {
    if output.is_json() {
        return output.json(&to_json(order));
    }
    let amount = |amount| unless_zero(amount, &order.currency);
    let awaits_payment = order.state() == OrderState::AwaitingPayment;
    let pending = order.pending_stock_update.as_ref().map(pending);
    fields(
        output,
        &[
            ("Order", text(&order.order_id)),
            ("State", state(order.state().as_str_name())),
            ("Because", text(&order.failure_reason)),
            ("Version", order.version.to_string()),
            ("Customer", text(&order.customer_id)),
            ("Fees", amount(order.fees)),
            ("Total", money::show(order.total, &order.currency)),
            ("Paid", amount(order.paid)),
            ("Refunded", amount(order.refunded)),
            ("Refund due", amount(order.refund_due)),
            ("Pay by", time(order.pay_by.filter(|_| awaits_payment))),
            ("Payment id", text(&order.payment_id)),
            ("Note", text(&order.note)),
            ("Stock update", pending.unwrap_or_default()),
        ],
    )?;
    let titles = [
        ">LINE",
        "SKU",
        "LOCATION",
        ">QUANTITY",
        ">PRICE",
        ">SHIPPED",
        ">CANCELLED",
        ">RETURNED",
    ];
    let lines = order.lines.iter().enumerate().map(|(position, line)| {
        vec![
            position.to_string(),
            text(&line.sku),
            text(&line.location),
            line.quantity.to_string(),
            money::show(line.unit_price, &order.currency),
            line.shipped.to_string(),
            line.cancelled.to_string(),
            line.returned.to_string(),
        ]
    });
    section(output, &titles, lines)?;
    order
        .returns
        .iter()
        .try_for_each(|one| a_return(output, one))
}

fn a_return(output: Output, submitted: &Return) -> Result<()> {
    let review = submitted.review.clone().unwrap_or_default();
    let verdict = match review.verdict() {
        Verdict::Unspecified => "UNDER_REVIEW",
        verdict => verdict.as_str_name(),
    };
    output.line("")?;
    fields(
        output,
        &[
            ("Return", text(&submitted.return_id)),
            ("State", state(verdict)),
            ("Units", units(&submitted.lines)),
            ("Submitter", text(&submitted.submitter)),
            ("Reason", text(&submitted.reason)),
            ("Reviewer", text(&review.reviewer)),
            ("Comment", text(&review.comment)),
            ("Restocked", units(&review.restock)),
        ],
    )
}

fn pending(update: &PendingStockUpdate) -> String {
    let since = format!("pending since {}", time(update.since));
    match update.last_error.as_str() {
        "" => since,
        error => format!("{since}: {}", text(error)),
    }
}

fn units(lines: &[LineQuantity]) -> String {
    let each = lines.iter();
    let each = each.map(|line| format!("{} of line {}", line.quantity, line.line));
    each.collect::<Vec<_>>().join(", ")
}

fn unless_zero(amount: i64, currency: &str) -> String {
    match amount {
        0 => String::new(),
        _ => money::show(amount, currency),
    }
}
