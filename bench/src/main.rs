//! Times each call and both feeds against running services, one call at a time, and prints JSON.

mod feeds;
mod inventory;
mod orders;
mod stopwatch;

use clap::Parser;
use tandem_proto::{
    inventory::v1::inventory_service_client::InventoryServiceClient,
    order::v1::order_service_client::OrderServiceClient,
};
use tonic::transport::Channel;

use crate::stopwatch::Stopwatch;

#[derive(Parser)]
struct Args {
    #[arg(long, env = "TANDEM_ORDERS_URL")]
    orders_url: String,
    #[arg(long, env = "TANDEM_INVENTORY_URL")]
    inventory_url: String,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// The median milliseconds of each call, with this many lines in an order or entries in a batch
    Calls { lines: usize, rounds: usize },
    /// Entries a second when each feed is read from its start
    Replay,
    /// Follows the order feed with this many consumers, and reports how far behind they were
    Follow { consumers: usize, seconds: u64 },
}

pub struct Shop {
    orders: OrderServiceClient<Channel>,
    inventory: InventoryServiceClient<Channel>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let mut shop = Shop {
        orders: OrderServiceClient::connect(args.orders_url).await?,
        inventory: InventoryServiceClient::connect(args.inventory_url).await?,
    };
    let figures = match args.command {
        Command::Calls { lines, rounds } => {
            let mut watch = Stopwatch::default();
            for _ in 0..rounds {
                let skus = inventory::round(&mut shop, &mut watch, lines).await?;
                orders::round(&mut shop, &mut watch, &skus).await?;
            }
            watch.medians()
        }
        Command::Replay => feeds::replay(&mut shop).await?,
        Command::Follow { consumers, seconds } => feeds::follow(&shop, consumers, seconds).await?,
    };
    println!("{}", serde_json::to_string(&figures)?);
    Ok(())
}

/// Random, so that it lands anywhere in an index.
fn new_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}
