//! Tandem's inventory service: stock levels, the reservations that hold them, and their ledger.

mod domain;
mod rpc;
mod store;

use std::net::SocketAddr;

use tandem_proto::inventory::v1::inventory_service_server::InventoryServiceServer;
use tandem_shared::{
    commit_loop::Writer,
    feed::Feed,
    lookup::Lookup,
    prune,
    server::{Host, Running, ServerConfig},
    telemetry::Telemetry,
};

/// Serves stock levels, reservations and their ledger over gRPC.
#[derive(Clone, clap::Parser)]
#[command(name = "inventory-svc", version)]
#[command(mut_arg("listen", |flag| flag.default_value("127.0.0.1:50052")))]
#[command(mut_arg("database_url", |flag| flag.default_value("sqlite://inventory.db")))]
pub struct Config {
    #[command(flatten)]
    pub server: ServerConfig,
}

impl Config {
    /// The defaults, whatever the environment says.
    pub fn local(listen: SocketAddr, database_url: &str) -> Self {
        Self {
            server: ServerConfig::local(listen, database_url),
        }
    }
}

pub async fn start(config: Config, telemetry: Telemetry) -> anyhow::Result<Running> {
    let host = Host::open(config.server, telemetry, store::SCHEMA).await?;
    let Host {
        database, tasks, ..
    } = &host;
    let stocks = Lookup::start(database.clone(), tasks);
    let feed = Feed::start(database.clone(), tasks, host.closing.clone());
    let store = store::Inventory {
        stocks: stocks.clone(),
        feed: feed.clone(),
    };
    let api = rpc::InventoryApi {
        writer: Writer::start(store, database.clone(), tasks),
        reservations: Lookup::start(database.clone(), tasks),
        database: database.clone(),
        telemetry: host.telemetry.clone(),
        stocks,
        feed,
    };
    prune::start(&host, store::prune_reservations);
    host.serve(Ok(InventoryServiceServer::new(api))).await
}

/// The whole program: reads the command line, and serves until a signal.
pub fn run() -> std::process::ExitCode {
    let config: Config = clap::Parser::parse();
    tandem_shared::process::run("inventory-svc", config.server.threads, async |telemetry| {
        start(config, telemetry).await
    })
}
