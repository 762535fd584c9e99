//! A ledger as a stream with no gaps. Consumers read the table, so a slow one costs one page and
//! delays no writer, and those that have caught up share each read.

use std::{sync::Arc, time::Duration};

use futures::Stream;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, Semaphore, watch};
use tokio_util::sync::CancellationToken;

use crate::{
    Failure, Reason, Timestamp,
    access::Call,
    db::{Database, Query, Record},
    page,
    tasks::Tasks,
};

const MAX_CONSUMERS: usize = 1000;
const PAGE_ROWS: usize = 1000;
const PAGE_BYTES: usize = 256 << 10;
const CACHE_BYTES: u64 = 4 << 20;

/// How soon another replica's commit is noticed.
const POLL: Duration = Duration::from_millis(150);

/// Commits are announced at most this often, so that consumers meet at the same cursors.
const TICK: Duration = Duration::from_millis(10);

/// A record with a `position` column, which the counter row gave out.
pub trait FeedEntry: Record {
    fn cursor(&self) -> Cursor;
}

/// A place in a feed. The time tells the entry from another that took its position after a restore.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cursor(pub i64, pub Option<Timestamp>);

pub struct FeedPage<R> {
    pub entries: Vec<R>,
    /// Resumes just after them.
    pub cursor: String,
    end: Cursor,
    bytes: usize,
}

pub struct Feed<R> {
    database: Database,
    /// The last position committed, as far as this replica has noticed.
    head: watch::Sender<i64>,
    wake: Notify,
    pages: moka::future::Cache<Cursor, Arc<FeedPage<R>>>,
    consumers: Arc<Semaphore>,
    closing: CancellationToken,
}

impl<R: FeedEntry> Feed<R> {
    pub fn start(database: Database, tasks: &Tasks, closing: CancellationToken) -> Arc<Self> {
        let pages = moka::future::Cache::builder()
            .weigher(|_, page: &Arc<FeedPage<R>>| page.bytes.try_into().unwrap_or(u32::MAX))
            .max_capacity(CACHE_BYTES)
            .eviction_policy(moka::policy::EvictionPolicy::lru())
            .time_to_live(Duration::from_secs(1))
            .build();
        let consumers = Arc::new(Semaphore::new(MAX_CONSUMERS));
        let feed = Arc::new(Self {
            database,
            head: watch::Sender::new(0),
            wake: Notify::new(),
            pages,
            consumers,
            closing,
        });
        tasks.spawn(Arc::clone(&feed).follow_head());
        feed
    }

    /// This replica has committed.
    pub fn wake(&self) {
        if self.head.receiver_count() > 0 {
            self.wake.notify_one();
        }
    }

    async fn follow_head(self: Arc<Self>) {
        loop {
            if self.head.receiver_count() == 0 {
                self.wake.notified().await;
            }
            if let Ok(turn) = self.database.last_turn().await {
                self.head.send_if_modified(|head| {
                    std::mem::replace(head, turn.position) != turn.position
                });
            }
            tokio::time::sleep(TICK).await;
            let _ = tokio::time::timeout(POLL, self.wake.notified()).await;
        }
    }

    /// The first page comes at once, even if empty.
    pub async fn watch(
        self: Arc<Self>,
        call: &Call,
        cursor: &str,
        from_now: bool,
    ) -> Result<impl Stream<Item = Result<Arc<FeedPage<R>>, Failure>> + use<R>, Failure> {
        let foreign = || Failure::invalid("cursor", "did not come from this feed");
        let given = (!cursor.is_empty())
            .then(|| page::decode(Self::scope(), cursor).ok_or_else(foreign))
            .transpose()?;
        let seat = Arc::clone(&self.consumers)
            .try_acquire_owned()
            .map_err(|_| Failure::overloaded())?;
        let mut heads = self.head.subscribe();
        self.wake();
        let mut head = self.database.last_turn().await?.position;
        let start = given.unwrap_or(Cursor(if from_now { head } else { 0 }, None));
        let mut page = self.read(start, head).await?;
        let revoked = call.caller.revoked.clone();

        Ok(async_stream::try_stream! {
            let _seat = seat;
            loop {
                let end = page.end;
                yield page;
                let next = async {
                    while head <= end.0 {
                        heads.changed().await.map_err(|_| Failure::stopping())?;
                        head = *heads.borrow_and_update();
                        // An announcement may just be older than this consumer, so ask again.
                        if head < end.0 && self.database.last_turn().await?.position < end.0 {
                            return Err(cursor_ahead());
                        }
                    }
                    let shared = self.pages.try_get_with(end, self.read(end, head)).await;
                    shared.map_err(Arc::unwrap_or_clone)
                };
                page = tokio::select! {
                    biased;
                    () = self.closing.cancelled() => Err(ended("this replica is stopping")),
                    () = revoked.cancelled() => Err(ended("the tokens have changed")),
                    page = next => page,
                }?;
            }
        })
    }

    /// The entries after `start`, up to `head` or until the page is full.
    async fn read(&self, start: Cursor, head: i64) -> Result<Arc<FeedPage<R>>, Failure> {
        if start.0 > head {
            return Err(cursor_ahead());
        }
        let fetched = self
            .database
            .fetch_within::<R>(Self::query(start.0, head), PAGE_BYTES)
            .await?;
        let mut entries = fetched.rows;
        let is_full = fetched.cut_short || entries.len() == PAGE_ROWS;
        let end = match entries.last().map(R::cursor) {
            Some(last) if is_full || last.0 == head => last,
            // The rest was pruned.
            _ => Cursor(head, None),
        };
        if let Some(seen) = entries
            .first()
            .map(R::cursor)
            .filter(|first| first.0 == start.0)
        {
            if start.1.is_some() && seen != start {
                return Err(cursor_ahead());
            }
            entries.remove(0);
        }
        let cursor = page::encode(Self::scope(), &end);
        Ok(Arc::new(FeedPage {
            entries,
            cursor,
            end,
            bytes: fetched.bytes + 256,
        }))
    }

    /// It includes the entry at `start`, to check it against the cursor.
    pub fn query(start: i64, head: i64) -> Query<'static> {
        let range = Query::select::<R>().sql("WHERE position BETWEEN ? AND ? ORDER BY position");
        range.bind(start).bind(head).limit(PAGE_ROWS)
    }

    fn scope() -> &'static [u8] {
        R::TABLE.name.as_bytes()
    }
}

fn cursor_ahead() -> Failure {
    let message = "the database was restored to before this cursor; \
        reconcile what you read since the backup, and start again without one";
    Failure::new(Reason::CursorAhead, message)
}

fn ended(why: &str) -> Failure {
    Failure::new(
        Reason::DatabaseUnavailable,
        format!("{why}; resume from your last cursor"),
    )
}
