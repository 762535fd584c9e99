//! `tandem order start-payment`, `pay` and `refund`

use iso_currency::Currency;
use tandem_client::{
    Orders,
    order::{
        Order, PaymentOutcome, RecordPaymentRequest, RecordRefundRequest, StartPaymentRequest,
        record_payment_request, record_refund_request,
    },
};

use super::{
    arguments::{Actor, Reason},
    order::fetch,
    views,
};
use crate::{
    error::{Error, Exit, Result},
    money,
    output::{Output, to_json},
};

#[derive(clap::Args)]
pub struct StartPayment {
    /// The order's id
    order: String,
    /// Only if the order is still at this version
    #[arg(long, value_name = "N")]
    expected_version: Option<i64>,
}

impl StartPayment {
    pub async fn send(self, orders: &Orders) -> Result<Order> {
        let request = StartPaymentRequest {
            order_id: self.order,
            expected_version: self.expected_version,
        };
        Ok(orders.start_payment(request).await?)
    }
}

#[derive(clap::Args)]
struct Transfer {
    /// The order's id
    order: String,
    /// In the order's currency, with all of its decimals: 25.00, not 25
    amount: String,
    /// The provider's or the bank's id for this transfer, which counts only once
    #[arg(long, value_name = "ID")]
    reference: String,
}

impl Transfer {
    async fn amount(&self, orders: &Orders) -> Result<(i64, Currency)> {
        let code = fetch(orders, &self.order).await?.currency;
        let currency = money::currency(&code)
            .map_err(|cause| Error::failed(format!("the order's currency, {code}, is {cause}")))?;
        Ok((money::parse(&self.amount, currency)?, currency))
    }
}

#[derive(clap::Args)]
pub struct Pay {
    #[command(flatten)]
    transfer: Transfer,
}

impl Pay {
    pub async fn run(self, output: Output, orders: &Orders) -> Result<()> {
        let (amount, currency) = self.transfer.amount(orders).await?;
        let request = RecordPaymentRequest {
            key: Some(record_payment_request::Key::OrderId(self.transfer.order)),
            provider_reference: self.transfer.reference,
            amount,
            currency: currency.code().to_owned(),
        };
        let reply = orders.record_payment(request).await.map_err(repeatable)?;
        if output.is_json() {
            return output.json(&to_json(&reply));
        }
        let effect = match reply.outcome() {
            PaymentOutcome::Partial => ", which is only part of the total",
            PaymentOutcome::NotPayable => ", although the order was not awaiting payment",
            PaymentOutcome::Applied | PaymentOutcome::Unspecified => "",
        };
        let what = format!(
            "payment of {}{effect}",
            money::show(amount, currency.code())
        );
        show_recorded(output, &what, reply.duplicate, reply.order)
    }
}

#[derive(clap::Args)]
pub struct Refund {
    #[command(flatten)]
    transfer: Transfer,
    #[command(flatten)]
    reason: Reason,
    #[command(flatten)]
    actor: Actor,
}

impl Refund {
    pub async fn run(self, output: Output, orders: &Orders) -> Result<()> {
        let (amount, currency) = self.transfer.amount(orders).await?;
        let request = RecordRefundRequest {
            key: Some(record_refund_request::Key::OrderId(self.transfer.order)),
            provider_reference: self.transfer.reference,
            amount,
            reason: self.reason.text(),
            actor: self.actor.name(),
        };
        let show = |amount| money::show(amount, currency.code());
        let reply = orders.record_refund(request).await.map_err(|error| {
            // The service counts in the smallest unit, which the command line never does.
            match error
                .metadata("remaining")
                .and_then(|left| left.parse().ok())
            {
                Some(left) => Error::from(error).reworded(format!(
                    "the order has {} left to refund, not {} ({})",
                    show(left),
                    show(amount),
                    tandem_client::Reason::ExceedsRemaining.as_str(),
                )),
                None => repeatable(error),
            }
        })?;
        if output.is_json() {
            return output.json(&to_json(&reply));
        }
        let what = format!("refund of {}", show(amount));
        show_recorded(output, &what, reply.duplicate, reply.order)
    }
}

fn repeatable(error: tandem_client::Error) -> Error {
    let error = Error::from(error);
    match error.exit() {
        Exit::Unreachable => error.then("with the same --reference, a repeat counts only once"),
        _ => error,
    }
}

fn show_recorded(output: Output, what: &str, duplicate: bool, order: Option<Order>) -> Result<()> {
    if duplicate {
        output.line(format!(
            "Already recorded: the {what}. Nothing was added.\n"
        ))?;
    } else {
        output.line(format!("Recorded a {what}.\n"))?;
    }
    views::order(output, &order.unwrap_or_default())
}
