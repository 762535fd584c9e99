//! A service retires each connection in time, and a call that was queued for it then is never seen.
//! Other gRPC libraries send such a call again by themselves, but tonic does not.

use std::{error::Error, iter};

use tonic::Status;

/// Makes a call, and makes it once more if its connection closed before taking it.
pub async fn resend_if_unsent<R, F>(send: impl Fn() -> F) -> Result<R, Status>
where
    F: Future<Output = Result<R, Status>>,
{
    match send().await {
        Err(status) if was_unsent(&status) => send().await,
        outcome => outcome,
    }
}

fn was_unsent(status: &Status) -> bool {
    let turned_away =
        |error: &h2::Error| error.is_go_away() && error.reason() == Some(h2::Reason::NO_ERROR);
    iter::successors(status.source(), |&error| error.source()).any(|error| {
        error.downcast_ref().is_some_and(hyper::Error::is_canceled)
            || error.downcast_ref().is_some_and(turned_away)
    })
}
