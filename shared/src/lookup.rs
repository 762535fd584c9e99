//! Reads by key. Concurrent ones share a query, and those that allow it are served from a cache.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use foldhash::{HashMap, HashSet};
use futures::future::Either;
use moka::ops::compute::Op;

use crate::{
    Failure,
    batcher::{Batcher, Entry, Lane},
    db::{Database, Keyed},
    input,
    tasks::Tasks,
};

const MAX_STALENESS: Duration = Duration::from_secs(10);
const CACHE_BYTES: u64 = 24 << 20;

pub trait Cacheable: Keyed {
    /// Roughly the memory that it holds.
    fn size(&self) -> usize {
        size_of::<Self>()
    }
}

/// How old an answer may be.
#[derive(Clone, Copy, Debug, Default)]
pub struct Freshness {
    max_staleness: Duration,
    min_version: i64,
    warms_cache: bool,
}

impl Freshness {
    /// Read from the database after the call arrived.
    pub fn current() -> Self {
        Self::default()
    }

    pub fn parse(
        max_staleness: Option<prost_types::Duration>,
        min_version: i64,
    ) -> Result<Self, Failure> {
        let range = Duration::ZERO..=MAX_STALENESS;
        let max_staleness =
            input::duration("max_staleness", max_staleness.unwrap_or_default(), range)?;
        let min_version = input::number("min_version", min_version, 0..=i64::MAX)?;
        Ok(Self {
            max_staleness,
            min_version,
            warms_cache: !max_staleness.is_zero(),
        })
    }

    pub fn warming_cache(self) -> Self {
        Self {
            warms_cache: true,
            ..self
        }
    }
}

struct Cached<R> {
    row: Arc<R>,
    /// The row was current at this time or later.
    as_of: Instant,
}

impl<R> Clone for Cached<R> {
    fn clone(&self) -> Self {
        Self {
            row: Arc::clone(&self.row),
            as_of: self.as_of,
        }
    }
}

type Ask<R> = Entry<(<R as Keyed>::Key, Freshness), Option<Arc<R>>>;

pub struct Lookup<R: Cacheable> {
    database: Database,
    queue: Batcher<(R::Key, Freshness), Option<Arc<R>>>,
    cache: moka::sync::Cache<R::Key, Cached<R>, foldhash::fast::RandomState>,
}

impl<R: Cacheable> Lookup<R> {
    pub fn start(database: Database, tasks: &Tasks) -> Arc<Self> {
        let cache = moka::sync::Cache::builder()
            // The cache's own records take about as much again as a small row.
            .weigher(|_, cached: &Cached<R>| {
                (cached.row.size() + 300).try_into().unwrap_or(u32::MAX)
            })
            .max_capacity(CACHE_BYTES)
            .time_to_live(MAX_STALENESS)
            .build_with_hasher(Default::default());
        let lookup = Arc::new(Self {
            database,
            queue: Batcher::new("read"),
            cache,
        });
        let reader = Arc::clone(&lookup);
        tasks.spawn(async move {
            loop {
                reader.answer(reader.queue.take().await).await;
            }
        });
        lookup
    }

    /// Queues the read now, so that many can be asked for before any is awaited.
    pub fn get(
        &self,
        key: R::Key,
        freshness: Freshness,
    ) -> impl Future<Output = Result<Option<Arc<R>>, Failure>> + use<R> {
        match self.cached(&key, freshness) {
            Some(row) => Either::Left(std::future::ready(Ok(Some(row)))),
            None => Either::Right(self.queue.submit(Lane::Callers, (key, freshness), 0)),
        }
    }

    /// This replica has committed `rows`.
    pub fn refresh<'a>(&self, rows: impl Iterator<Item = &'a Arc<R>>, as_of: Instant) {
        rows.filter(|row| self.cache.contains_key(row.key()))
            .for_each(|row| self.keep(row, as_of));
    }

    fn cached(&self, key: &R::Key, freshness: Freshness) -> Option<Arc<R>> {
        if freshness.max_staleness.is_zero() {
            return None;
        }
        let Cached { row, as_of } = self.cache.get(key)?;
        (as_of.elapsed() <= freshness.max_staleness && row.version() >= freshness.min_version)
            .then_some(row)
    }

    /// A slow read must not replace what a later commit put there.
    fn keep(&self, row: &Arc<R>, as_of: Instant) {
        self.cache.entry_by_ref(row.key()).and_compute_with(|kept| {
            match kept.map(|kept| kept.into_value()) {
                Some(kept) if (kept.row.version(), kept.as_of) > (row.version(), as_of) => Op::Nop,
                _ => Op::Put(Cached {
                    row: Arc::clone(row),
                    as_of,
                }),
            }
        });
    }

    async fn answer(&self, asks: Vec<Ask<R>>) {
        let mut misses = Vec::with_capacity(asks.len());
        for ask in asks {
            // The query before this one may have loaded it.
            match self.cached(&ask.request.0, ask.request.1) {
                Some(row) => ask.answer(Ok(Some(row))),
                None => misses.push(ask),
            }
        }
        let as_of = Instant::now();
        let keys: HashSet<_> = misses.iter().map(|ask| &ask.request.0).collect();
        let mut found: HashMap<_, _> =
            match self.database.load::<R>(keys).await.map_err(Failure::from) {
                Ok(rows) => rows
                    .into_iter()
                    .map(|row| (row.key().clone(), (Arc::new(row), false)))
                    .collect(),
                Err(failure) => return Entry::fail_all(misses, &failure),
            };
        for ask in misses {
            let (key, freshness) = &ask.request;
            let row = found.get_mut(key).map(|(row, kept)| {
                if freshness.warms_cache && !std::mem::replace(kept, true) {
                    self.keep(row, as_of);
                }
                Arc::clone(row)
            });
            ask.answer(Ok(row));
        }
    }
}
