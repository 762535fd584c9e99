//! The two services inside this process, on SQLite files.

use std::{net::SocketAddr, path::Path};

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tandem_shared::{server::Running, telemetry::Telemetry};

pub async fn inventory(data: &Path, listen: SocketAddr, telemetry: Telemetry) -> Result<Running> {
    let config = tandem_inventory_svc::Config::local(listen, &sqlite_url(data, "inventory.db")?);
    let started = tandem_inventory_svc::start(config, telemetry).await;
    let running = started.context("cannot start the inventory service")?;
    running.ready().await;
    Ok(running)
}

pub async fn orders(
    data: &Path,
    listen: SocketAddr,
    inventory: SocketAddr,
    telemetry: Telemetry,
) -> Result<Running> {
    let database = sqlite_url(data, "orders.db")?;
    let config = tandem_order_svc::Config::local(listen, &database, url(inventory).parse()?);
    let started = tandem_order_svc::start(config, telemetry).await;
    let running = started.context("cannot start the order service")?;
    running.ready().await;
    Ok(running)
}

pub fn url(address: SocketAddr) -> String {
    format!("http://{address}")
}

fn sqlite_url(directory: &Path, file: &str) -> Result<String> {
    let path = directory.join(file);
    let path = path.to_str().context("the directory's name is not UTF-8")?;
    let path = utf8_percent_encode(path, NON_ALPHANUMERIC);
    Ok(format!("sqlite://{path}"))
}
