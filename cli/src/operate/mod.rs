//! Commands for running Tandem, rather than for running a shop.

mod audit;
mod bench;
mod demo;
mod dev;
mod embedded;
mod explain;
mod lookup;
mod moment;
mod token;
mod wording;

use crate::{
    Context,
    error::{Error, Result},
};

/// The most entries that a service puts on a page.
const LARGEST_PAGE: i32 = 1000;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run both services on this machine, on SQLite files that persist
    Dev(dev::Args),
    /// Watch a flash sale, a conflict and a compensation, on services of its own
    #[command(after_help = "Example:\n  tandem demo")]
    Demo,
    /// Tell what happened to an order, and where its stock is
    Explain(explain::Args),
    /// Check that orders, reservations, stock and the ledger agree
    Audit(audit::Args),
    /// Measure running services, on items of its own
    Bench(bench::Args),
    /// Make tokens for the services' --tokens-file
    #[command(subcommand, after_help = token::EXAMPLE)]
    Token(token::Command),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Dev(args) => dev::run(args, context.output).await,
            Self::Demo => demo::run(context.output).await,
            Self::Explain(args) => explain::run(args, context).await,
            Self::Audit(args) => audit::run(args, context).await,
            Self::Bench(args) => bench::run(args, context).await,
            Self::Token(command) => command.run(context.output),
        }
    }
}

/// Catches Ctrl-C and SIGTERM from now on, and completes at the first.
fn stop_signal() -> Result<impl Future> {
    tandem_shared::process::stop_signal().map_err(Error::failed)
}
