//! Waiting for a condition. The limit only turns a hang into a failure: nothing is timed by it.

use std::time::{Duration, SystemTime};

use prost_types::Timestamp;
use tokio::time::{sleep, timeout};

use crate::{Answer, Reason};

const PATIENCE: Duration = Duration::from_secs(90);
const ATTEMPT_LIMIT: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

pub async fn soon<T>(what: &str, future: impl Future<Output = T>) -> T {
    let outcome = timeout(PATIENCE, future).await;
    outcome.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

pub async fn eventually<T, F>(what: &str, mut probe: impl FnMut() -> F) -> T
where
    F: Future<Output = Option<T>>,
{
    let polling = async {
        loop {
            if let Some(found) = probe().await {
                return found;
            }
            sleep(POLL_INTERVAL).await;
        }
    };
    soon(what, polling).await
}

pub async fn until<F: Future<Output = bool>>(what: &str, mut holds: impl FnMut() -> F) {
    let probe = || {
        let holds = holds();
        async { holds.await.then_some(()) }
    };
    eventually(what, probe).await;
}

/// Repeats a call, as a careful client does, until it gets an answer that is final.
pub async fn insist<T, F: Future<Output = Answer<T>>>(mut call: impl FnMut() -> F) -> Answer<T> {
    let attempt = || {
        let answer = timeout(ATTEMPT_LIMIT, call());
        async {
            answer.await.ok().filter(|answer| match answer {
                Ok(_) => true,
                Err(failure) => !failure.known_reason().is_none_or(Reason::is_transient),
            })
        }
    };
    eventually("a final answer", attempt).await
}

/// Waits until the clock shows `delay` after a time that a service gave.
pub async fn pass_time(time: Option<Timestamp>, delay: Duration) {
    let moment = SystemTime::try_from(time.unwrap()).unwrap() + delay;
    sleep(moment.duration_since(SystemTime::now()).unwrap_or_default()).await;
}
