use std::process::ExitCode;

use clap::Parser;
use tandem_order_svc::{Config, start};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let config = Config::parse();
    tandem_shared::process::run("order-svc", config.server.threads, async |telemetry| {
        start(config, telemetry).await
    })
}
