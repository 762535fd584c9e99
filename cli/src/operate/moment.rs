//! The contract's timestamps, in a form that can be compared.

use std::time::{SystemTime, UNIX_EPOCH};

use prost_types::Timestamp;

/// A time that is unset or out of range sorts before every other.
pub fn moment(time: Option<Timestamp>) -> SystemTime {
    time.and_then(|time| time.try_into().ok())
        .unwrap_or(UNIX_EPOCH)
}
