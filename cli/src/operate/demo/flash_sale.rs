//! More buyers than units: nothing is oversold, and nothing is left unsold.

use futures::{TryStreamExt, future};
use tandem_client::{
    Reason,
    order::{ListOrdersRequest, Order, OrderState},
};

use super::{Shop, new_order, script::Script};
use crate::error::Result;

const SKU: &str = "TICKET";
const BUYERS: u32 = 1000;
const UNITS: i64 = 100;

pub async fn play(shop: &Shop, script: &mut Script) -> Result<()> {
    script.scene("1,000 buyers race for 100 units")?;
    shop.create_item(SKU, UNITS).await?;

    let buyers = (1..=BUYERS).map(|buyer| shop.orders.create_order(new_order(buyer, SKU, 1)));
    let answers = future::join_all(buyers).await;

    let told_yes = answers.iter().flatten().count();
    let placed = stored(shop, OrderState::AwaitingPayment).await?.len();
    let mut refused = stored(shop, OrderState::Failed).await?;
    refused.retain(|order| order.failure_reason == Reason::OutOfStock.as_str());
    script.check("Buyers told yes", told_yes, 100)?;
    script.check("Orders placed", placed, 100)?;
    script.check("Refused as OUT_OF_STOCK", refused.len(), 900)?;
    script.check_stock(&shop.stock(SKU).await?, [UNITS, UNITS, 1 + UNITS])
}

async fn stored(shop: &Shop, state: OrderState) -> Result<Vec<Order>> {
    let orders = shop.orders.list_orders(ListOrdersRequest {
        state: state.into(),
        ..Default::default()
    });
    Ok(orders.try_collect().await?)
}
