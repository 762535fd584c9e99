//! How long to wait before the next attempt.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

use crate::Error;

/// Jitter adds up to as much again.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(Duration::from_secs(1))
    .without_max_times()
    .with_jitter();

pub(crate) struct Backoff(ExponentialBackoff);

impl Backoff {
    pub fn new() -> Self {
        Self(BACKOFF.build())
    }

    /// `None` if `error` is a verdict, which another attempt would only hear again.
    pub fn delay_after(&mut self, error: &Error) -> Option<Duration> {
        if !error.is_transient() {
            return None;
        }
        // Added to the server's delay, so that callers refused together do not return together.
        let asked = error.retry_delay().unwrap_or_default();
        Some(asked.saturating_add(self.0.next()?))
    }
}
