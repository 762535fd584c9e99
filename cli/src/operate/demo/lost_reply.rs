//! Inventory deducts, and its reply never arrives: the order fails, and only its units go back.

use std::time::Duration;

use futures::TryStreamExt;
use tandem_client::{
    Reason,
    inventory::{
        Item, Movement, ReserveRequest, SettleRequest, list_movements_request::Subject,
        reserve_request, settle_request,
    },
    order::{ListOrderEventsRequest, Order, OrderState},
};
use tokio::time::{Instant, sleep};

use super::{Shop, new_order, relay::Relay, script::Script};
use crate::{
    error::{Error, Result},
    operate::lookup::{self, OrderKey},
    output::{Table, enum_name},
    shop::views::{level, text},
};

const SKU: &str = "MUG";
const REQUEST_ID: &str = "cart-981";
const OTHER_SALE: &str = "till-7";
const PATIENCE: Duration = Duration::from_secs(20);

/// Gives the id of the order's trace.
pub async fn play(shop: &Shop, relay: &Relay, script: &mut Script) -> Result<String> {
    script.scene("Inventory's reply is lost after it has deducted")?;
    script.say(
        "  An order takes 2 of 100. The relay cuts off that reply, and the reply to each retry.\n  \
         Meanwhile a till sells 3, so writing back the old figure would erase that sale.\n",
    )?;
    shop.create_item(SKU, 100).await?;

    let mut request = new_order(1, SKU, 2);
    request.request_id = REQUEST_ID.into();
    let mut placing = std::pin::pin!(shop.orders.create_order(request));
    let mut held_replies = relay.lose_replies_to_reserve();
    let answer = tokio::select! {
        answer = &mut placing => answer,
        first_reply = held_replies.recv() => {
            sell_at_the_till(shop).await?;
            drop((first_reply, held_replies));
            placing.await
        }
    };
    let order = compensated(shop).await?;
    let ledger = print_ledger(shop, script).await?;

    let told = answer.map_or_else(
        |error| error.reason().map_or("nothing", Reason::as_str),
        |_| "OK",
    );
    let state = |state: OrderState| enum_name(state.as_str_name());
    let own = ledger
        .iter()
        .filter(|it| it.reservation_id == order.order_id);
    let reversed = own.map(|movement| movement.reverses_version).max();
    script.check("The buyer is told", told, Reason::CreationAborted.as_str())?;
    script.check(
        "The order is",
        state(order.state()),
        state(OrderState::Failed),
    )?;
    script.check("Its release reverses version", reversed.unwrap_or(0), 2)?;
    script.check_stock(&shop.stock(SKU).await?, [97, 0, 5])?;

    let mut events = shop.orders.list_order_events(ListOrderEventsRequest {
        order_id: order.order_id,
        ..Default::default()
    });
    Ok(events.try_next().await?.unwrap_or_default().trace_id)
}

async fn sell_at_the_till(shop: &Shop) -> Result<()> {
    let reserve = ReserveRequest {
        reservation_id: OTHER_SALE.into(),
        lines: vec![reserve_request::Line {
            sku: SKU.into(),
            quantity: 3,
            ..Default::default()
        }],
    };
    let hand_over = SettleRequest {
        reservation_id: OTHER_SALE.into(),
        owner_version: 1,
        lines: vec![settle_request::Line {
            sku: SKU.into(),
            shipped: 3,
            ..Default::default()
        }],
        reason: String::new(),
    };
    shop.inventory.reserve(reserve).await?;
    shop.inventory.settle(hand_over).await?;
    Ok(())
}

/// The order, once inventory has confirmed its release.
async fn compensated(shop: &Shop) -> Result<Order> {
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        let order = lookup::order(&shop.orders, OrderKey::RequestId(REQUEST_ID.into())).await?;
        if let Some(order) = order.filter(|order| order.pending_stock_update.is_none()) {
            return Ok(order);
        }
        sleep(Duration::from_millis(20)).await;
    }
    Err(Error::failed("the order's units were not released"))
}

async fn print_ledger(shop: &Shop, script: &Script) -> Result<Vec<Movement>> {
    let item = Subject::Item(Item {
        sku: SKU.into(),
        ..Default::default()
    });
    let ledger: Vec<_> = lookup::movements(&shop.inventory, item)
        .try_collect()
        .await?;
    if script.output.is_json() {
        return Ok(ledger);
    }
    let titles = [
        ">  VERSION",
        "KIND",
        ">ON HAND",
        ">RESERVED",
        ">REVERSES",
        "RESERVATION",
    ];
    let mut table = Table::new(script.output, &titles);
    for movement in &ledger {
        let stock = movement.stock.clone().unwrap_or_default();
        let reverses = Some(movement.reverses_version).filter(|&version| version > 0);
        table.row([
            stock.version.to_string(),
            enum_name(movement.kind().as_str_name()).into(),
            level(stock.on_hand, movement.on_hand_delta),
            level(stock.reserved, movement.reserved_delta),
            reverses.map(|it| it.to_string()).unwrap_or_default(),
            text(&movement.reservation_id),
        ])?;
    }
    table.flush()?;
    script.say("")?;
    Ok(ledger)
}
