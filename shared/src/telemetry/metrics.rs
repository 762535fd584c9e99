//! The Prometheus recorder. Until it is installed, every metric is a no-op.

use metrics::{describe_counter, describe_gauge, describe_histogram};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};

const SECONDS: &[f64] = &[
    0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0,
];
const SIZES: &[f64] = &[
    1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 512.0, 1000.0,
];

pub fn install_metrics() -> anyhow::Result<PrometheusHandle> {
    let handle = PrometheusBuilder::new()
        .set_buckets(SECONDS)?
        .set_buckets_for_metric(Matcher::Suffix("_size".into()), SIZES)?
        .install_recorder()?;
    describe_counter!(
        "tandem_calls_total",
        "Calls answered, by method and error reason."
    );
    describe_histogram!(
        "tandem_call_duration_seconds",
        "Time from a call's headers to its answer."
    );
    describe_histogram!("tandem_batch_size", "Entries taken from a queue at once.");
    describe_gauge!("tandem_queue_depth", "Entries waiting in a queue.");
    describe_histogram!(
        "tandem_commit_duration_seconds",
        "Time of a batch, from its start to its commit."
    );
    describe_counter!(
        "tandem_commit_failures_total",
        "Batches that failed, other than by losing a race that a rerun made up for."
    );
    describe_counter!(
        "tandem_conflicts_total",
        "Writes refused for a stale version."
    );
    describe_counter!(
        "tandem_retries_total",
        "Commits and calls to inventory that were tried again."
    );
    describe_counter!(
        "tandem_overload_refusals_total",
        "Calls refused with OVERLOADED."
    );
    describe_gauge!(
        "tandem_ready",
        "1 while the database answers and the service is not stopping."
    );
    // A counter that first appears at 1 shows no increase, so its alert would miss that event.
    metrics::counter!("tandem_commit_failures_total").increment(0);
    Ok(handle)
}
