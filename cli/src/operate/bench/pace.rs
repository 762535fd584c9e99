//! The one loop that drives every load, closed or open.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use tokio::{
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::workload::Workload;

/// Without it, callers would spin on a service that is down.
const PAUSE_WHEN_UNAVAILABLE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Pace {
    pub callers: u32,
    /// Turns a second. Without it, a caller starts its next turn when its last one ends.
    pub rate: Option<u32>,
    pub turns: Option<u64>,
}

impl Pace {
    /// Takes turns until they run out or `stop` is cancelled, then waits for those in flight.
    pub async fn drive(self, workload: &Arc<Workload>, stop: &CancellationToken) {
        let start = workload.tally().start_now();
        let turns_taken = Arc::new(AtomicU64::new(0));
        let mut callers = JoinSet::new();
        for caller in 0..self.callers as usize {
            let (workload, turns_taken) = (workload.clone(), turns_taken.clone());
            let stop = stop.child_token();
            callers.spawn(async move {
                while !stop.is_cancelled() {
                    let turn = turns_taken.fetch_add(1, Ordering::Relaxed);
                    let Some(due) = self.wait_for(turn, start, &stop).await else {
                        break;
                    };
                    let outcome = workload.take_turn(caller, turn, due).await;
                    if self.rate.is_none() && outcome.is_err_and(|error| error.is_transient()) {
                        let pause = sleep(PAUSE_WHEN_UNAVAILABLE);
                        stop.run_until_cancelled(pause).await;
                    }
                }
            });
        }
        callers.join_all().await;
        workload.tally().end_now();
    }

    /// When the turn was due. Latency counts from then, so that a stall which holds up every
    /// caller shows in the turns that it delayed, and not only in those that it caught in flight.
    async fn wait_for(
        self,
        turn: u64,
        start: Instant,
        stop: &CancellationToken,
    ) -> Option<Instant> {
        if self.turns.is_some_and(|turns| turn >= turns) {
            return None;
        }
        let Some(rate) = self.rate else {
            return Some(Instant::now());
        };
        let due = start + Duration::from_secs(turn) / rate;
        stop.run_until_cancelled(sleep_until(due)).await?;
        Some(due)
    }
}
