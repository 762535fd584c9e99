//! Tandem's order service: orders, their money and returns, and the saga that keeps inventory in step.

mod domain;
mod inventory;
mod rpc;
mod saga;
mod store;

use std::{net::SocketAddr, sync::Arc};

use tandem_proto::order::v1::order_service_server::OrderServiceServer;
use tandem_shared::{
    commit_loop::Writer,
    feed::Feed,
    lookup::Lookup,
    prune,
    server::{Host, Running, ServerConfig},
    telemetry::Telemetry,
};

pub use inventory::InventoryConfig;

/// Serves orders, their payments and returns over gRPC, and keeps inventory in step with them.
#[derive(Clone, clap::Parser)]
#[command(name = "order-svc", version)]
#[command(mut_arg("listen", |flag| flag.default_value("127.0.0.1:50051")))]
#[command(mut_arg("database_url", |flag| flag.default_value("sqlite://orders.db")))]
pub struct Config {
    #[command(flatten)]
    pub server: ServerConfig,
    #[command(flatten)]
    pub inventory: InventoryConfig,
}

impl Config {
    /// The defaults, whatever the environment says.
    pub fn local(listen: SocketAddr, database_url: &str, inventory_url: http::Uri) -> Self {
        Self {
            server: ServerConfig::local(listen, database_url),
            inventory: InventoryConfig::local(inventory_url),
        }
    }
}

pub async fn start(config: Config, telemetry: Telemetry) -> anyhow::Result<Running> {
    let host = Host::open(config.server, telemetry, store::SCHEMA).await?;
    let api = wire(&host, config.inventory).await;
    host.serve(api.map(OrderServiceServer::new)).await
}

async fn wire(host: &Host, inventory: InventoryConfig) -> anyhow::Result<rpc::OrderApi> {
    let Host {
        database, tasks, ..
    } = host;
    let inventory = inventory::Inventory::start(inventory, host.config.plaintext, tasks).await?;
    let orders = Lookup::start(database.clone(), tasks);
    let feed = Feed::start(database.clone(), tasks, host.closing.clone());
    let store = store::Orders {
        orders: Arc::clone(&orders),
        feed: Arc::clone(&feed),
    };
    let writer = Writer::start(store, database.clone(), tasks);
    prune::start(host, store::sweeps::prune_failed);
    Ok(rpc::OrderApi {
        saga: saga::Saga::start(host, writer, inventory),
        requests: Lookup::start(database.clone(), tasks),
        database: database.clone(),
        orders,
        feed,
    })
}

/// The whole program: reads the command line, and serves until a signal.
pub fn run() -> std::process::ExitCode {
    let config: Config = clap::Parser::parse();
    tandem_shared::process::run("order-svc", config.server.threads, async |telemetry| {
        start(config, telemetry).await
    })
}
