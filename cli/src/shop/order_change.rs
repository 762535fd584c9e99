//! What every change to an order names, and `tandem order update` and `cancel`.

use std::time::SystemTime;

use tandem_client::{
    Orders,
    order::{CancelOrderRequest, LineQuantity, Order, UpdateOrderRequest, get_order_request::Key},
};

use super::{
    arguments::{Actor, Reason, RequestId, line_quantity, repeatable_with},
    order::{fetch, find},
};
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Change {
    /// The order's id
    #[arg(required_unless_present = "placed_by")]
    order: Option<String>,
    /// Name the order by the id of the request that created it instead
    #[arg(long, value_name = "REQUEST_ID", conflicts_with = "order")]
    placed_by: Option<String>,
    /// Only if the order is still at this version [default: whichever it is at]
    #[arg(long, value_name = "N")]
    pub expected_version: Option<i64>,
    #[command(flatten)]
    pub actor: Actor,
    #[command(flatten)]
    pub request_id: RequestId,
}

impl Change {
    pub async fn order_id(&self, orders: &Orders) -> Result<String> {
        match &self.order {
            Some(order_id) => Ok(order_id.clone()),
            None => Ok(find(orders, self.placed_by.clone().map(Key::RequestId))
                .await?
                .order_id),
        }
    }

    /// Makes a call that needs a version, with the one given or else the order's current one.
    pub async fn at_version(
        &self,
        orders: &Orders,
        call: impl AsyncFnOnce(String, i64) -> std::result::Result<Order, tandem_client::Error>,
    ) -> Result<Order> {
        let order_id = self.order_id(orders).await?;
        let version = match self.expected_version {
            Some(version) => version,
            // By the time of a repeat the version has moved, and would make it another request.
            None if self.request_id.is_given() => {
                return Err(
                    Error::usage("--request-id needs --expected-version here").hint(
                        "`tandem order get` shows the version; give the same one in every attempt",
                    ),
                );
            }
            None => fetch(orders, &order_id).await?.version,
        };
        let changed = call(order_id, version).await;
        changed.map_err(|error| repeatable_with(error, &format!(" --expected-version {version}")))
    }
}

#[derive(clap::Args)]
pub struct Update {
    /// Replace the note
    #[arg(long, value_name = "TEXT", required_unless_present = "pay_by")]
    note: Option<String>,
    /// A later deadline for payment, in UTC
    #[arg(long, value_name = "TIME", value_parser = utc_time)]
    pay_by: Option<SystemTime>,
    #[command(flatten)]
    change: Change,
}

impl Update {
    pub async fn send(self, orders: &Orders) -> Result<Order> {
        let change = &self.change;
        let update = async |order_id, expected_version| {
            let request = UpdateOrderRequest {
                request_id: change.request_id.or_new(),
                order_id,
                expected_version,
                note: self.note,
                pay_by: self.pay_by.map(Into::into),
                actor: change.actor.name(),
            };
            orders.update_order(request).await
        };
        change.at_version(orders, update).await
    }
}

fn utc_time(text: &str) -> std::result::Result<SystemTime, &'static str> {
    humantime::parse_rfc3339(text).map_err(|_| "write a time in UTC, such as 2030-01-31T18:00:00Z")
}

#[derive(clap::Args)]
pub struct Cancel {
    /// Only these units, of a paid order; lines count from 0 [default: all that is left]
    #[arg(long = "line", value_name = "LINE:QUANTITY", value_parser = line_quantity)]
    lines: Vec<LineQuantity>,
    #[command(flatten)]
    reason: Reason,
    #[command(flatten)]
    change: Change,
}

impl Cancel {
    pub async fn send(self, orders: &Orders) -> Result<Order> {
        let change = &self.change;
        let cancel = async |order_id, expected_version| {
            let request = CancelOrderRequest {
                request_id: change.request_id.or_new(),
                order_id,
                expected_version,
                reason: self.reason.text(),
                actor: change.actor.name(),
                lines: self.lines,
            };
            orders.cancel_order(request).await
        };
        change.at_version(orders, cancel).await
    }
}
