//! `tandem explain`: one order's events and stock movements, in one timeline.

mod standing;

use std::time::SystemTime;

use console::style;
use futures::TryStreamExt;
use serde_json::{Value, json};
use tandem_client::{
    Inventory, Orders,
    inventory::{Movement, Reservation, list_movements_request::Subject},
    order::{ListOrderEventsRequest, Order, OrderEvent},
};

use super::{
    LARGEST_PAGE,
    lookup::{self, OrderKey},
    moment::moment,
    wording::item_name,
};
use crate::{
    Context,
    error::{Error, Result},
    output::{Output, Table, enum_name, to_json},
    shop::views::{event_details, level, state, text, who},
};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tandem explain $ORDER\n  tandem explain cart-981")]
pub struct Args {
    /// An order id, the request id that placed it, or its payment id
    order: String,
}

pub async fn run(args: Args, context: &Context) -> Result<()> {
    let (orders, inventory) = (context.services.orders()?, context.services.inventory()?);
    let order = find(&orders, &args.order).await?;
    let events = orders.list_order_events(ListOrderEventsRequest {
        order_id: order.order_id.clone(),
        page_size: LARGEST_PAGE,
        page_token: String::new(),
    });
    // An event after the order was read would contradict the sentence that sums it up.
    let mut events: Vec<_> = events.try_collect().await?;
    events.retain(|event| event.version <= order.version);

    let mut timeline: Vec<_> = events.into_iter().map(Entry::Event).collect();
    let mut summary = standing::of_order(&order);
    // When inventory is down, the order's half of the story is needed most.
    let (reservation, inventory_read) = match stock_of(&inventory, &order).await {
        Ok((reservation, movements)) => {
            timeline.extend(movements.into_iter().map(Entry::Movement));
            summary = format!("{summary} {}", standing::of_stock(reservation.as_ref()));
            (reservation, Ok(()))
        }
        Err(error) => (None, Err(error)),
    };
    timeline.sort_by_key(Entry::time);

    if context.output.is_json() {
        context.output.json(&json!({
            "summary": summary,
            "order": to_json(&order),
            "reservation": reservation.as_ref().map(to_json),
            "timeline": timeline.iter().map(Entry::json).collect::<Vec<_>>(),
        }))?;
    } else {
        print(&timeline, &summary, context.output)?;
    }
    inventory_read
}

async fn find(orders: &Orders, id: &str) -> Result<Order> {
    for key in [OrderKey::OrderId, OrderKey::PaymentId, OrderKey::RequestId] {
        if let Some(order) = lookup::order(orders, key(id.to_owned())).await? {
            return Ok(order);
        }
    }
    let message = format!("no order has {id:?} as its id, its request id or its payment id");
    Err(Error::failed(message).hint("`tandem order list --customer ID` shows a customer's orders"))
}

async fn stock_of(
    inventory: &Inventory,
    order: &Order,
) -> Result<(Option<Reservation>, Vec<Movement>)> {
    let Some(reservation) = lookup::reservation(inventory, &order.order_id).await? else {
        return Ok((None, Vec::new()));
    };
    let movements = lookup::movements(inventory, Subject::ReservationId(order.order_id.clone()));
    Ok((Some(reservation), movements.try_collect().await?))
}

fn print(timeline: &[Entry], summary: &str, output: Output) -> Result<()> {
    let titles = ["TIME", "OF", ">VERSION", "KIND", "DETAILS", "BY", "TRACE"];
    let mut table = Table::new(output, &titles);
    for entry in timeline {
        table.row(entry.cells())?;
    }
    table.flush()?;
    output.line(format_args!("\n{}", style(text(summary)).bold()))
}

enum Entry {
    Event(OrderEvent),
    Movement(Movement),
}

impl Entry {
    fn time(&self) -> SystemTime {
        moment(match self {
            Self::Event(event) => event.event_time,
            Self::Movement(movement) => movement.stock.as_ref().and_then(|it| it.update_time),
        })
    }

    fn json(&self) -> Value {
        match self {
            Self::Event(event) => json!({ "event": to_json(event) }),
            Self::Movement(movement) => json!({ "movement": to_json(movement) }),
        }
    }

    fn cells(&self) -> [String; 7] {
        let time = humantime::format_rfc3339_millis(self.time()).to_string();
        match self {
            Self::Event(event) => {
                let state = state(event.state().as_str_name());
                [
                    time,
                    "order".into(),
                    event.version.to_string(),
                    enum_name(event.kind().as_str_name()).into(),
                    match event_details(event).as_str() {
                        "" => state,
                        details => format!("{state}: {details}"),
                    },
                    who(&event.caller, &event.actor),
                    text(&event.trace_id),
                ]
            }
            Self::Movement(movement) => {
                let stock = movement.stock.clone().unwrap_or_default();
                let on_hand = level(stock.on_hand, movement.on_hand_delta);
                let reserved = level(stock.reserved, movement.reserved_delta);
                let reverses = match movement.reverses_version {
                    0 => String::new(),
                    version => format!(", reverses version {version}"),
                };
                [
                    time,
                    text(&item_name(&stock.sku, &stock.location)),
                    stock.version.to_string(),
                    enum_name(movement.kind().as_str_name()).into(),
                    format!("on hand {on_hand}, reserved {reserved}{reverses}"),
                    who(&movement.caller, &movement.actor),
                    text(&movement.trace_id),
                ]
            }
        }
    }
}
