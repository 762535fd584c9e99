use std::{ops::Add, time::Duration};

use serde::{Deserialize, Serialize};

const MICROS_A_SECOND: i64 = 1_000_000;

/// Microseconds since 1970.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Timestamp(pub i64);

impl Timestamp {
    /// Zero if `earlier` is not.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    pub fn before(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(micros(span)))
    }

    /// `None` if the nanoseconds are out of range, or the time is not representable.
    pub fn from_proto(time: prost_types::Timestamp) -> Option<Self> {
        let nanos = Some(time.nanos).filter(|nanos| (0..1_000_000_000).contains(nanos))?;
        let whole = time.seconds.checked_mul(MICROS_A_SECOND)?;
        whole.checked_add(i64::from(nanos / 1000)).map(Self)
    }
}

fn micros(span: Duration) -> i64 {
    span.as_micros().try_into().unwrap_or(i64::MAX)
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(micros(span)))
    }
}

impl From<Timestamp> for prost_types::Timestamp {
    fn from(Timestamp(micros): Timestamp) -> Self {
        Self {
            seconds: micros.div_euclid(MICROS_A_SECOND),
            nanos: micros.rem_euclid(MICROS_A_SECOND) as i32 * 1000,
        }
    }
}
