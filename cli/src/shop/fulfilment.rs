//! `tandem order ship`, `return` and `review`

use tandem_client::{
    Orders,
    order::{
        LineQuantity, Order, ReviewReturnRequest, ShipOrderRequest, SubmitReturnRequest, Verdict,
    },
};

use super::{
    arguments::{Actor, Reason, RequestId, line_quantity, repeatable},
    order_change::Change,
};
use crate::error::Result;

#[derive(clap::Args)]
pub struct Ship {
    /// Only these units; lines count from 0 [default: all that is left]
    #[arg(long = "line", value_name = "LINE:QUANTITY", value_parser = line_quantity)]
    lines: Vec<LineQuantity>,
    /// The carrier's tracking reference
    #[arg(long, value_name = "REFERENCE")]
    tracking: Option<String>,
    #[command(flatten)]
    change: Change,
}

impl Ship {
    pub async fn send(self, orders: &Orders) -> Result<Order> {
        let request = ShipOrderRequest {
            request_id: self.change.request_id.or_new(),
            order_id: self.change.order_id(orders).await?,
            expected_version: self.change.expected_version,
            lines: self.lines,
            tracking_reference: self.tracking.unwrap_or_default(),
            actor: self.change.actor.name(),
        };
        orders.ship_order(request).await.map_err(repeatable)
    }
}

#[derive(clap::Args)]
pub struct Return {
    /// The units to return; lines count from 0
    #[arg(long = "line", value_name = "LINE:QUANTITY", value_parser = line_quantity)]
    #[arg(required = true)]
    lines: Vec<LineQuantity>,
    #[command(flatten)]
    reason: Reason,
    #[command(flatten)]
    change: Change,
}

impl Return {
    pub async fn send(self, orders: &Orders) -> Result<Order> {
        let change = &self.change;
        let actor = change.actor.required()?;
        let submit = async |order_id, expected_version| {
            let request = SubmitReturnRequest {
                request_id: change.request_id.or_new(),
                order_id,
                expected_version,
                lines: self.lines,
                reason: self.reason.text(),
                actor,
            };
            orders.submit_return(request).await
        };
        change.at_version(orders, submit).await
    }
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("verdict").required(true))]
pub struct Review {
    /// The order's id
    order: String,
    /// The return's id
    #[arg(value_name = "RETURN")]
    return_id: String,
    // Never fetched: a verdict must rest on what the reviewer has read.
    /// The order's version when you looked at it
    #[arg(long, value_name = "N")]
    expected_version: i64,
    /// Accept the return, and make its price due for refund
    #[arg(long, group = "verdict")]
    approve: bool,
    /// Turn it down
    #[arg(long, group = "verdict")]
    reject: bool,
    /// Returned units that are fit to sell again [default: none]
    #[arg(long, value_name = "LINE:QUANTITY", value_parser = line_quantity)]
    #[arg(conflicts_with = "reject")]
    restock: Vec<LineQuantity>,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    #[command(flatten)]
    actor: Actor,
    #[command(flatten)]
    request_id: RequestId,
}

impl Review {
    pub async fn send(self, orders: &Orders) -> Result<Order> {
        let verdict = if self.approve {
            Verdict::Approved
        } else {
            Verdict::Rejected
        };
        let request = ReviewReturnRequest {
            request_id: self.request_id.or_new(),
            order_id: self.order,
            return_id: self.return_id,
            expected_version: self.expected_version,
            verdict: verdict.into(),
            restock: self.restock,
            comment: self.comment.unwrap_or_default(),
            actor: self.actor.required()?,
        };
        orders.review_return(request).await.map_err(repeatable)
    }
}
