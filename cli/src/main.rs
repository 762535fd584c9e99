//! The `tandem` command.

mod error;
mod money;
mod operate;
mod output;
mod services;
mod shop;

use std::{env, path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};

use crate::{error::Result, output::Output, services::Services};

/// Orders and stock that stay in step.
#[derive(Parser)]
#[command(name = "tandem", version, max_term_width = 100)]
#[command(after_help = "Examples:
  tandem dev
  tandem stock set MUG 10
  tandem order create MUG:2@12.50 --currency EUR --customer customer-42

Exit codes: 0 done, 1 refused or findings, 2 bad usage or input, 3 service unreachable")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

/// The options that every command takes.
#[derive(clap::Args)]
pub struct Context {
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub services: Services,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Shop(shop::Command),
    #[command(flatten)]
    Operate(operate::Command),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(tandem completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `dev` needs both services in this program anyway, so the image holds it once, under three names.
fn main() -> ExitCode {
    let program = PathBuf::from(env::args_os().next().unwrap_or_default());
    match program.file_name().and_then(|name| name.to_str()) {
        Some("order-svc") => tandem_order_svc::run(),
        Some("inventory-svc") => tandem_inventory_svc::run(),
        _ => tandem(),
    }
}

// One thread leaves the other cores to the services that `bench` measures.
#[tokio::main(flavor = "current_thread")]
async fn tandem() -> ExitCode {
    let Cli { command, context } = Cli::parse();
    match run(command, &context).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => error.report(context.output),
    }
}

async fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::Shop(command) => command.run(context).await,
        Command::Operate(command) => command.run(context).await,
        Command::Completions { shell } => {
            // Through a buffer, because the generator panics on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tandem", &mut script);
            context.output.bytes(&script)
        }
    }
}
