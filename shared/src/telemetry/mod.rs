//! Traces, metrics and logs, set up once for both services.

mod export;
mod logs;
mod metrics;
mod trace;

pub use export::Telemetry;
pub use logs::{Throttle, init_logs, log_conflict};
pub(crate) use metrics::install_metrics;
pub use trace::{Trace, batch_span};

pub(crate) fn hex(bytes: &[u8]) -> String {
    let mut digits = vec![0; bytes.len() * 2];
    let _ = hex::encode_to_slice(bytes, &mut digits);
    String::from_utf8(digits).unwrap_or_default()
}
