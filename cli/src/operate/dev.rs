//! `tandem dev`: both services in one process, for a laptop.

use std::{fs, net::SocketAddr, path::PathBuf};

use console::style;
use serde_json::json;
use tandem_shared::telemetry::{Telemetry, init_logs};

use super::embedded::{self, url};
use crate::{
    error::{Error, Result},
    output::{Output, escape},
};

const ORDERS_LISTEN: &str = "127.0.0.1:50051";
const INVENTORY_LISTEN: &str = "127.0.0.1:50052";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tandem dev
  tandem dev --data /tmp/shop --orders-listen 127.0.0.1:6001 --inventory-listen 127.0.0.1:6002")]
pub struct Args {
    /// The directory for the two databases
    #[arg(long, value_name = "DIRECTORY", default_value = "tandem-data")]
    data: PathBuf,
    /// The order service's address, on loopback
    #[arg(long, value_name = "ADDRESS", default_value = ORDERS_LISTEN, value_parser = loopback)]
    orders_listen: SocketAddr,
    /// The inventory service's address, on loopback
    #[arg(long, value_name = "ADDRESS", default_value = INVENTORY_LISTEN, value_parser = loopback)]
    inventory_listen: SocketAddr,
}

fn loopback(text: &str) -> std::result::Result<SocketAddr, &'static str> {
    match text.parse::<SocketAddr>() {
        Ok(address) if address.ip().is_loopback() => Ok(address),
        Ok(_) => {
            Err("`tandem dev` lets anyone in: beyond loopback, run order-svc and inventory-svc")
        }
        Err(_) => Err("expected an address such as 127.0.0.1:50051"),
    }
}

pub async fn run(args: Args, output: Output) -> Result<()> {
    let stop = super::stop_signal()?;
    let data = &args.data;
    fs::create_dir_all(data)
        .map_err(|cause| Error::usage(format!("cannot create {}: {cause}", data.display())))?;
    let inventory_telemetry = Telemetry::from_env("inventory-svc")?;
    let order_telemetry = Telemetry::from_env("order-svc")?;
    init_logs("warn", &order_telemetry);

    let started = async {
        let telemetry = inventory_telemetry.clone();
        let inventory = embedded::inventory(data, args.inventory_listen, telemetry).await?;
        let telemetry = order_telemetry.clone();
        let orders = embedded::orders(data, args.orders_listen, inventory.address(), telemetry);
        anyhow::Ok((orders.await?, inventory))
    };
    let (orders, inventory) = started.await.map_err(|error| {
        Error::from(error).hint(
            "if another `tandem dev` is running, stop it, or give this one its own --data, \
             --orders-listen and --inventory-listen",
        )
    })?;
    announce(&args, orders.address(), inventory.address(), output)?;

    stop.await;
    // Orders first: the calls that it is finishing still need inventory.
    orders.stop().await;
    inventory.stop().await;
    tokio::join!(order_telemetry.shutdown(), inventory_telemetry.shutdown());
    Ok(())
}

fn announce(args: &Args, orders: SocketAddr, inventory: SocketAddr, output: Output) -> Result<()> {
    let (orders_url, inventory_url) = (url(orders), url(inventory));
    let data = args.data.to_string_lossy();
    if output.is_json() {
        let urls =
            json!({ "orders_url": orders_url, "inventory_url": inventory_url, "data": data });
        return output.json(&urls);
    }
    let mut export = String::new();
    if orders.to_string() != ORDERS_LISTEN || inventory.to_string() != INVENTORY_LISTEN {
        export = format!(
            "  export TANDEM_ORDERS_URL={orders_url} TANDEM_INVENTORY_URL={inventory_url}\n"
        );
    }
    output.line(format_args!(
        "{} Ctrl-C stops it.

  Orders     {orders_url}
  Inventory  {inventory_url}
  Data       {}

Try this in another terminal:

{export}  tandem stock set MUG 10
  tandem order create MUG:2@12.50 --currency EUR --customer customer-42",
        style("Tandem is running.").green().bold(),
        escape(&data),
    ))
}
