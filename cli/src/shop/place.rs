//! `tandem order create`

use std::time::Duration;

use iso_currency::Currency;
use tandem_client::{
    Orders,
    order::{CreateOrderRequest, Order, create_order_request::Line},
};

use super::arguments::{Location, RequestId, repeatable};
use crate::{
    error::{Error, Result},
    money,
};

pub const EXAMPLES: &str = "Examples:
  tandem order create MUG:2@12.50 --currency EUR --customer customer-42
  tandem order create MUG:1@1800 TEA:3@600/osaka --fees 500 --currency JPY --customer customer-7";

#[derive(clap::Args)]
pub struct Create {
    /// SKU:QUANTITY@PRICE, or SKU:QUANTITY@PRICE/LOCATION. The price is for one unit, and has all
    /// of the currency's decimals
    #[arg(required = true, value_name = "LINE")]
    lines: Vec<String>,
    /// Who orders
    #[arg(long, value_name = "ID")]
    customer: String,
    /// An ISO 4217 code
    #[arg(long, value_name = "CODE", env = "TANDEM_CURRENCY", value_parser = money::currency)]
    currency: Currency,
    /// Delivery and the like
    #[arg(long, value_name = "AMOUNT", default_value = "0")]
    fees: String,
    #[command(flatten)]
    location: Location,
    /// How long the order may stay unpaid [default: 30m]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    payment_window: Option<Duration>,
    /// Any text to keep with the order
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    #[command(flatten)]
    request_id: RequestId,
}

impl Create {
    pub async fn send(self, orders: &Orders) -> Result<Order> {
        let lines = self.lines.iter();
        let lines = lines.map(|line| parse_line(line, self.currency, &self.location.location));
        let window = self.payment_window.map(TryInto::try_into).transpose();
        let request = CreateOrderRequest {
            request_id: self.request_id.or_new(),
            lines: lines.collect::<Result<_>>()?,
            customer_id: self.customer,
            currency: self.currency.code().to_owned(),
            payment_window: window.map_err(|_| Error::usage("--payment-window is too long"))?,
            note: self.note.unwrap_or_default(),
            fees: money::parse(&self.fees, self.currency)?,
        };
        orders.create_order(request).await.map_err(repeatable)
    }
}

fn parse_line(text: &str, currency: Currency, default_location: &str) -> Result<Line> {
    // From the right, because a SKU may itself hold `:`, `@` or `/`.
    let split = || {
        let (item, terms) = text.rsplit_once('@')?;
        let (sku, quantity) = item.rsplit_once(':')?;
        Some((sku, quantity.parse().ok()?, terms))
    };
    let (sku, quantity, terms) = split().ok_or_else(|| {
        Error::usage(format!("{text:?} is not an order line"))
            .hint("write SKU:QUANTITY@PRICE, such as MUG:2@12.50")
    })?;
    let (price, location) = terms.split_once('/').unwrap_or((terms, default_location));
    Ok(Line {
        sku: sku.to_owned(),
        location: location.to_owned(),
        quantity,
        unit_price: money::parse(price, currency)?,
        expected_stock_version: None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sku_may_hold_the_marks_that_separate_a_line() {
        assert_eq!(
            parse_line("a:b@c/d:2@12.50/eu/berlin", Currency::EUR, "default").unwrap(),
            Line {
                sku: "a:b@c/d".into(),
                location: "eu/berlin".into(),
                quantity: 2,
                unit_price: 1250,
                expected_stock_version: None,
            }
        );
    }
}
