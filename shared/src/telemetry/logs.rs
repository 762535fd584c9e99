//! Logs on standard error. Callers' text is only ever logged as a string field, which both formats escape.

use std::{
    io::{self, IsTerminal},
    num::NonZeroU32,
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering},
    },
};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tracing_subscriber::{EnvFilter, Layer, filter::filter_fn, fmt, prelude::*};

use super::Telemetry;
use crate::{Failure, access::Call};

/// Readable on a terminal, and JSON otherwise. `RUST_LOG` replaces `default_filter`.
pub fn init_logs(default_filter: &str, telemetry: &Telemetry) {
    let lines = fmt::layer().with_writer(io::stderr);
    let lines = if io::stderr().is_terminal() {
        lines.with_target(false).boxed()
    } else {
        lines.json().flatten_event(true).boxed()
    };
    let filter =
        EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(default_filter));
    let spans = telemetry.tracer.clone().map(|tracer| {
        let ours = filter_fn(|site| site.is_span() && site.target().starts_with("tandem"));
        tracing_opentelemetry::layer()
            .with_tracer(tracer)
            .with_location(false)
            .with_threads(false)
            .with_tracked_inactivity(false)
            .with_filter(ours)
    });
    // Two services in one process share the first one's.
    let _ = tracing_subscriber::registry()
        .with(lines.with_filter(filter))
        .with(spans)
        .try_init();
}

/// Lets a burst of one kind of line through, and then a few a second.
pub struct Throttle {
    limiter: DefaultDirectRateLimiter,
    suppressed: AtomicU64,
}

impl Default for Throttle {
    fn default() -> Self {
        let [rate, burst] = [10, 50].map(|lines| NonZeroU32::new(lines).unwrap_or(NonZeroU32::MIN));
        Self {
            limiter: RateLimiter::direct(Quota::per_second(rate).allow_burst(burst)),
            suppressed: AtomicU64::new(0),
        }
    }
}

impl Throttle {
    /// If this line may be logged, how many were not since the last.
    pub fn admit(&self) -> Option<u64> {
        if self.limiter.check().is_err() {
            self.suppressed.fetch_add(1, Ordering::Relaxed);
            return None;
        }
        Some(self.suppressed.swap(0, Ordering::Relaxed))
    }
}

pub fn log_conflict(call: &Call, conflict: &Failure) {
    static THROTTLE: LazyLock<Throttle> = LazyLock::new(Throttle::default);
    let resource = conflict.get("resource").unwrap_or_default();
    metrics::counter!("tandem_conflicts_total", "resource" => resource.to_owned()).increment(1);
    if let Some(suppressed) = THROTTLE.admit() {
        let number = |key| {
            conflict
                .get(key)
                .and_then(|value| value.parse::<i64>().ok())
        };
        tracing::info!(
            resource,
            id = conflict.get("id"),
            sku = conflict.get("sku"),
            location = conflict.get("location"),
            expected_version = number("expected_version"),
            expected_on_hand = number("expected_on_hand"),
            current_version = number("current_version"),
            state = conflict.get("current_state"),
            last_actor = conflict.get("last_actor"),
            caller = call.caller.name.as_str(),
            trace_id = call.trace.trace_id().to_string(),
            suppressed,
            "version conflict"
        );
    }
}
