//! What a service's `main` does: set up, start, wait for a signal, and stop.

use std::{io, num::NonZeroUsize, process::ExitCode};

use tokio::{
    runtime::Builder,
    signal::unix::{SignalKind, signal},
};

use crate::{
    server::Running,
    telemetry::{self, Telemetry},
};

/// Listens from now on, so that a signal during start-up is not lost.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

pub fn run(
    service: &'static str,
    threads: Option<NonZeroUsize>,
    start: impl AsyncFnOnce(Telemetry) -> anyhow::Result<Running>,
) -> ExitCode {
    let serve = async {
        let stop = stop_signal()?;
        let telemetry = Telemetry::from_env(service)?;
        telemetry::init_logs("warn,tandem=info", &telemetry);
        let running = start(telemetry.clone()).await?;
        stop.await;
        running.stop().await;
        telemetry.shutdown().await;
        anyhow::Ok(())
    };
    let outcome = runtime(threads).map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(serve);
        // A name look-up that hangs must not keep the process alive.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{service}: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Handing work between threads costs more than it gains until there are cores to spare.
fn runtime(threads: Option<NonZeroUsize>) -> io::Result<tokio::runtime::Runtime> {
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    match threads.map_or((cores / 2).clamp(1, 4), NonZeroUsize::get) {
        1 => Builder::new_current_thread().enable_all().build(),
        threads => Builder::new_multi_thread()
            .worker_threads(threads)
            .enable_all()
            .build(),
    }
}
