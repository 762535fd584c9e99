//! A queue that is taken from in batches. It never waits for more: load makes the batches.
//!
//! It needs no bound of its own, since every entry belongs to an admitted call or to a worker's chunk.

use std::{
    collections::VecDeque,
    sync::{Mutex, MutexGuard, PoisonError},
};

use metrics::{Gauge, Histogram};
use tokio::sync::{Notify, oneshot};

use crate::{Failure, input::MAX_ENTRIES};

/// As many as one `BatchApply` can carry.
pub const MAX_BATCH: usize = MAX_ENTRIES;
const MAX_BATCH_BYTES: usize = 1 << 20;

/// Background work takes at most half of a batch from callers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Callers,
    Background,
}

pub struct Entry<Q, A> {
    pub request: Q,
    bytes: usize,
    reply: oneshot::Sender<Result<A, Failure>>,
}

impl<Q, A> Entry<Q, A> {
    pub fn answer(self, answer: Result<A, Failure>) {
        // The request's spans end with it, and must do so before their parent.
        drop(self.request);
        // Nobody may be waiting any more, which changes nothing about the work.
        let _ = self.reply.send(answer);
    }

    pub fn fail_all(entries: Vec<Self>, failure: &Failure) {
        entries
            .into_iter()
            .for_each(|entry| entry.answer(Err(failure.clone())));
    }
}

pub struct Batcher<Q, A> {
    lanes: Mutex<Lanes<Q, A>>,
    arrived: Notify,
    depth: Gauge,
    batch_size: Histogram,
}

struct Lanes<Q, A> {
    callers: VecDeque<Entry<Q, A>>,
    background: VecDeque<Entry<Q, A>>,
    closed: bool,
}

impl<Q, A> Batcher<Q, A> {
    pub fn new(name: &'static str) -> Self {
        let lanes = Lanes {
            callers: VecDeque::new(),
            background: VecDeque::new(),
            closed: false,
        };
        Self {
            lanes: Mutex::new(lanes),
            arrived: Notify::new(),
            depth: metrics::gauge!("tandem_queue_depth", "queue" => name),
            batch_size: metrics::histogram!("tandem_batch_size", "queue" => name),
        }
    }

    /// Queues `request` now. The work goes ahead even if the returned future is dropped.
    pub fn submit(
        &self,
        lane: Lane,
        request: Q,
        bytes: usize,
    ) -> impl Future<Output = Result<A, Failure>> + use<Q, A> {
        let (reply, answer) = oneshot::channel();
        let entry = Entry {
            request,
            bytes,
            reply,
        };
        let mut lanes = self.lanes();
        let was_empty = lanes.len() == 0;
        match lane {
            _ if lanes.closed => drop(entry),
            Lane::Callers => lanes.callers.push_back(entry),
            Lane::Background => lanes.background.push_back(entry),
        }
        self.depth.set(lanes.len() as f64);
        drop(lanes);
        if was_empty {
            self.arrived.notify_one();
        }
        async { answer.await.unwrap_or_else(|_| Err(Failure::stopping())) }
    }

    /// Waits for at least one entry. For one taker at a time.
    pub async fn take(&self) -> Vec<Entry<Q, A>> {
        loop {
            let batch = self.take_now();
            if !batch.is_empty() {
                return batch;
            }
            self.arrived.notified().await;
        }
    }

    pub fn take_now(&self) -> Vec<Entry<Q, A>> {
        let mut lanes = self.lanes();
        let mut batch = Batch {
            entries: Vec::with_capacity(lanes.len().min(MAX_BATCH)),
            bytes: 0,
        };
        batch.fill(&mut lanes.background, MAX_BATCH / 2, MAX_BATCH_BYTES / 2);
        batch.fill(&mut lanes.callers, MAX_BATCH, MAX_BATCH_BYTES);
        batch.fill(&mut lanes.background, MAX_BATCH, MAX_BATCH_BYTES);
        if !batch.entries.is_empty() {
            self.depth.set(lanes.len() as f64);
            self.batch_size.record(batch.entries.len() as f64);
        }
        batch.entries
    }

    /// Refuses what comes from now on. What is queued can still be taken.
    pub fn close(&self) {
        self.lanes().closed = true;
    }

    fn lanes(&self) -> MutexGuard<'_, Lanes<Q, A>> {
        self.lanes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<Q, A> Lanes<Q, A> {
    fn len(&self) -> usize {
        self.callers.len() + self.background.len()
    }
}

struct Batch<Q, A> {
    entries: Vec<Entry<Q, A>>,
    bytes: usize,
}

impl<Q, A> Batch<Q, A> {
    /// May pass `bytes` by one entry, so that none is too large ever to be taken.
    fn fill(&mut self, lane: &mut VecDeque<Entry<Q, A>>, count: usize, bytes: usize) {
        while self.entries.len() < count
            && self.bytes < bytes
            && let Some(entry) = lane.pop_front()
        {
            self.bytes += entry.bytes;
            self.entries.push(entry);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queued(entries: &[(Lane, usize, usize)]) -> Batcher<Lane, ()> {
        let batcher = Batcher::new("test");
        for &(lane, count, bytes) in entries {
            (0..count).for_each(|_| drop(batcher.submit(lane, lane, bytes)));
        }
        batcher
    }

    fn shares(batcher: &Batcher<Lane, ()>) -> [usize; 2] {
        let batch = batcher.take_now();
        [Lane::Callers, Lane::Background]
            .map(|lane| batch.iter().filter(|e| e.request == lane).count())
    }

    #[test]
    fn a_backlog_takes_half_of_a_batch_and_whatever_callers_leave() {
        let batcher = queued(&[(Lane::Background, 2000, 1), (Lane::Callers, 600, 1)]);
        assert_eq!(shares(&batcher), [500, 500]);
        assert_eq!(shares(&batcher), [100, 900]);
    }

    #[test]
    fn a_batch_is_capped_by_bytes_but_always_takes_one_entry() {
        let batcher = queued(&[(Lane::Callers, 1, 4 << 20), (Lane::Callers, 5, 1 << 18)]);
        assert_eq!(
            [shares(&batcher), shares(&batcher), shares(&batcher)],
            [[1, 0], [4, 0], [1, 0]]
        );
    }

    #[tokio::test]
    async fn a_closed_queue_keeps_what_it_had_and_refuses_the_rest() {
        let batcher = queued(&[(Lane::Callers, 1, 1)]);
        batcher.close();
        assert_eq!(
            batcher.submit(Lane::Callers, Lane::Callers, 1).await,
            Err(Failure::stopping())
        );
        assert_eq!(shares(&batcher), [1, 0]);
    }
}
