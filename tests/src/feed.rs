//! Both feeds behind one interface, and a consumer that resumes whatever breaks.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::{refusal::failure_of, *};

const RECONNECT_DELAY: Duration = Duration::from_millis(50);

/// An open feed, and the cursor just after the last response read.
pub struct Feed<T> {
    responses: BoxStream<'static, Answer<(Vec<T>, String)>>,
    pub cursor: String,
}

impl Api {
    pub async fn event_feed(self, cursor: String, from_now: bool) -> Answer<Feed<OrderEvent>> {
        let request = WatchOrderEventsRequest { cursor, from_now };
        let responses = self.watch_order_events(request).await?;
        let responses = responses.map_ok(|response| (response.events, response.cursor));
        Ok(Feed::new(responses.map_err(failure_of).boxed()))
    }

    pub async fn movement_feed(self, cursor: String, from_now: bool) -> Answer<Feed<Movement>> {
        let request = WatchMovementsRequest { cursor, from_now };
        let responses = self.watch_movements(request).await?;
        let responses = responses.map_ok(|response| (response.movements, response.cursor));
        Ok(Feed::new(responses.map_err(failure_of).boxed()))
    }
}

impl<T> Feed<T> {
    fn new(responses: BoxStream<'static, Answer<(Vec<T>, String)>>) -> Self {
        let cursor = String::new();
        Self { responses, cursor }
    }

    pub async fn next(&mut self) -> Answer<Vec<T>> {
        let response = soon("a feed's response", self.responses.next()).await;
        let (entries, cursor) = response.expect("a feed ends only with an error")?;
        self.cursor = cursor;
        Ok(entries)
    }

    /// Reads whole responses until they hold at least `count` entries.
    pub async fn take(&mut self, count: usize) -> Vec<T> {
        let mut entries = Vec::new();
        while entries.len() < count {
            entries.extend(self.next().await.unwrap());
        }
        entries
    }
}

/// Keeps all that a feed delivers, from its beginning.
pub struct Follower<T> {
    seen: Arc<Mutex<Vec<T>>>,
    _task: AbortOnDropHandle<()>,
}

impl<T: Clone + Send + 'static> Follower<T> {
    pub fn start<F>(api: &Api, open: fn(Api, String, bool) -> F) -> Self
    where
        F: Future<Output = Answer<Feed<T>>> + Send + 'static,
    {
        let (api, seen) = (api.clone(), Arc::<Mutex<Vec<T>>>::default());
        Self {
            seen: seen.clone(),
            _task: AbortOnDropHandle::new(tokio::spawn(async move {
                let mut cursor = String::new();
                loop {
                    if let Ok(mut feed) = open(api.clone(), cursor.clone(), false).await {
                        while let Some(Ok((entries, next))) = feed.responses.next().await {
                            seen.lock().unwrap().extend(entries);
                            cursor = next;
                        }
                    }
                    sleep(RECONNECT_DELAY).await;
                }
            })),
        }
    }

    /// Waits until it has seen at least `count` entries.
    pub async fn seen(&self, count: usize) -> Vec<T> {
        let caught_up = || async { self.seen.lock().unwrap().len() >= count };
        until("a feed's consumer to catch up", caught_up).await;
        self.seen.lock().unwrap().clone()
    }
}
