//! Counts and latencies, kept in constant space as a run goes.

use std::{collections::BTreeMap, time::Duration};

use hdrhistogram::Histogram;
use tandem_client::Error as CallError;
use tokio::time::Instant;

use super::sales::Sales;
use crate::error::{Error, Result};

const SLOWEST_MICROS: u64 = 3_600_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub enum Call {
    CreateOrder,
    RecordPayment,
    CancelOrder,
    ShipOrder,
    GetOrder,
    GetStock,
}

pub struct Tally {
    started: Instant,
    pub elapsed: Duration,
    /// Until the last turn began, which leaves out the wait for those in flight.
    pub offered_for: Duration,
    pub turns: u64,
    /// Microseconds for each turn that succeeded, from when it was due.
    pub completed: Histogram<u64>,
    pub completed_each_second: Vec<u64>,
    /// Microseconds from sending to the answer, by call and by reason, which is "OK" on success.
    pub answers: BTreeMap<(Call, &'static str), Histogram<u64>>,
    pub first_error: Option<CallError>,
    pub sales: Sales,
    pub order_ids: Vec<String>,
}

pub const OK: &str = "OK";

impl Tally {
    pub fn new(items: usize) -> Result<Self> {
        Ok(Self {
            started: Instant::now(),
            elapsed: Duration::ZERO,
            offered_for: Duration::ZERO,
            turns: 0,
            completed: Histogram::new_with_max(SLOWEST_MICROS, 3).map_err(Error::failed)?,
            completed_each_second: Vec::new(),
            answers: BTreeMap::new(),
            first_error: None,
            sales: Sales::new(items),
            order_ids: Vec::new(),
        })
    }

    pub fn start_now(&mut self) -> Instant {
        self.started = Instant::now();
        self.started
    }

    pub fn end_now(&mut self) {
        self.elapsed = self.started.elapsed();
        // A part of a second at the end would read as a drop in the rate.
        let whole_seconds = self.elapsed.as_secs() as usize;
        self.completed_each_second.resize(whole_seconds, 0);
    }

    pub fn begin_turn(&mut self) {
        self.turns += 1;
        self.offered_for = self.started.elapsed();
    }

    pub fn end_turn(&mut self, due: Instant, succeeded: bool) {
        if succeeded {
            let now = Instant::now();
            self.completed.saturating_record(micros(now - due));
            let second = (now - self.started).as_secs() as usize;
            if self.completed_each_second.len() <= second {
                self.completed_each_second.resize(second + 1, 0);
            }
            self.completed_each_second[second] += 1;
        }
    }

    pub fn call(&mut self, call: Call, sent: Instant, error: Option<&CallError>) {
        let reason = error.map_or(OK, |error| {
            self.first_error.get_or_insert_with(|| error.clone());
            error.reason().map_or("NO_ANSWER", |reason| reason.as_str())
        });
        let answers = self.answers.entry((call, reason));
        let latencies = answers.or_insert_with(|| Histogram::new_from(&self.completed));
        latencies.saturating_record(micros(sent.elapsed()));
    }
}

fn micros(duration: Duration) -> u64 {
    duration.as_micros().try_into().unwrap_or(u64::MAX)
}
