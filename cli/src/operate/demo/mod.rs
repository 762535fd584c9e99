//! `tandem demo`: three hard cases, played out on real services over gRPC.

mod flash_sale;
mod lost_reply;
mod relay;
mod script;
mod spans;
mod stale_write;
mod waterfall;

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::Path,
};

use tandem_client::{
    Inventory, Options, Orders,
    inventory::{Count, GetStockRequest, SetStockRequest, Stock},
    order::{CreateOrderRequest, create_order_request::Line},
};
use tandem_shared::telemetry::{Telemetry, init_logs};

use self::{relay::Relay, script::Script, spans::Recorder};
use super::embedded::{self, url};
use crate::{
    error::{Error, Result},
    output::Output,
};

const ANY_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

/// The running services, as a shop's other systems see them.
struct Shop {
    orders: Orders,
    inventory: Inventory,
}

pub async fn run(output: Output) -> Result<()> {
    let stop = super::stop_signal()?;
    let data = tempfile::Builder::new().prefix("tandem-demo-").tempdir();
    let data = data.map_err(|cause| Error::failed(format!("no temporary directory: {cause}")))?;
    tokio::select! {
        played = play(data.path(), Script::new(output)) => played,
        _ = stop => Err(Error::failed("stopped")),
    }
}

async fn play(data: &Path, mut script: Script) -> Result<()> {
    let recorder = Recorder::default();
    let traced = |service| Telemetry::with_exporter(service, recorder.exporter(service));
    let (order_telemetry, inventory_telemetry) = (traced("order-svc"), traced("inventory-svc"));
    init_logs("off", &order_telemetry);
    let inventory = embedded::inventory(data, ANY_PORT, inventory_telemetry.clone()).await?;
    let relay = Relay::start(ANY_PORT, inventory.address())?;
    let orders = embedded::orders(data, ANY_PORT, relay.address(), order_telemetry.clone()).await?;
    let shop = Shop {
        orders: Orders::new(&url(orders.address()), &Options::new())?,
        inventory: Inventory::new(&url(inventory.address()), &Options::new())?,
    };

    script
        .say("Both services are running on temporary SQLite files, with a relay between them.")?;
    script.say("Every figure below is read back from them over gRPC.")?;
    flash_sale::play(&shop, &mut script).await?;
    stale_write::play(&shop, &mut script).await?;
    let trace_id = lost_reply::play(&shop, &relay, &mut script).await?;

    drop(shop);
    orders.stop().await;
    drop(relay);
    inventory.stop().await;
    tokio::join!(order_telemetry.shutdown(), inventory_telemetry.shutdown());
    waterfall::play(&trace_id, &recorder.trace(&trace_id), &mut script)?;
    script.conclude()
}

impl Shop {
    async fn create_item(&self, sku: &str, on_hand: i64) -> Result<Stock> {
        let request = SetStockRequest {
            count: Some(count(sku, on_hand)),
            ..Default::default()
        };
        Ok(self.inventory.set_stock(request).await?)
    }

    async fn stock(&self, sku: &str) -> Result<Stock> {
        let request = GetStockRequest {
            sku: sku.into(),
            ..Default::default()
        };
        Ok(self.inventory.get_stock(request).await?)
    }
}

fn count(sku: &str, on_hand: i64) -> Count {
    Count {
        sku: sku.into(),
        on_hand: Some(on_hand),
        ..Default::default()
    }
}

fn new_order(customer: u32, sku: &str, quantity: i64) -> CreateOrderRequest {
    CreateOrderRequest {
        customer_id: format!("customer-{customer}"),
        currency: "EUR".into(),
        lines: vec![Line {
            sku: sku.into(),
            quantity,
            unit_price: 2500,
            ..Default::default()
        }],
        ..Default::default()
    }
}
