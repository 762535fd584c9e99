//! Commands for running a shop: stock, orders and reservations.

mod arguments;
mod export;
mod fulfilment;
mod import;
mod order;
mod order_change;
mod payment;
mod place;
mod reservation;
mod stock;
mod stock_file;
pub mod views;
mod watch;

use crate::{Context, error::Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read, count, import and export stock
    #[command(subcommand)]
    #[command(after_help = "Examples:\n  tandem stock set MUG 10\n  tandem stock list")]
    Stock(stock::Command),
    /// Place orders, and take them through payment, shipping and returns
    #[command(subcommand, after_help = place::EXAMPLES)]
    Order(order::Command),
    /// See what holds stock, and give it back
    #[command(subcommand)]
    #[command(after_help = "Example:\n  tandem reservation list --sku MUG --state held")]
    Reservation(reservation::Command),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Stock(command) => command.run(context).await,
            Self::Order(command) => command.run(context).await,
            Self::Reservation(command) => command.run(context).await,
        }
    }
}
