//! Commands for running Tandem, rather than for running a shop.

mod bench;
mod lookup;

use crate::{
    Context,
    error::{Error, Result},
};

/// The most entries that a service puts on a page.
const LARGEST_PAGE: i32 = 1000;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Measure running services, on items of its own
    Bench(bench::Args),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Bench(args) => bench::run(args, context).await,
        }
    }
}

async fn stop_requested() -> Result<()> {
    tokio::signal::ctrl_c().await.map_err(Error::failed)
}
