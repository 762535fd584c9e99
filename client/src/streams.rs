//! Listings that turn their own pages, and feeds that resume.

use std::sync::Arc;

use async_stream::try_stream;
use futures::stream::BoxStream;
use tonic::{Request, Response, Status, Streaming, transport::Channel};

use crate::{Error, connection::Connection, retry::Backoff};

/// A listing or a feed. It ends after its first error.
pub type Stream<T> = BoxStream<'static, Result<T, Error>>;

/// `fetch` takes a page token, and gives that page's entries and the next token.
pub(crate) fn listing<T, F>(
    mut page_token: String,
    fetch: impl Fn(String) -> F + Send + 'static,
) -> Stream<T>
where
    T: Send + 'static,
    F: Future<Output = Result<(Vec<T>, String), Error>> + Send,
{
    Box::pin(try_stream! {
        loop {
            let entries;
            (entries, page_token) = fetch(page_token).await?;
            for entry in entries {
                yield entry;
            }
            // A page before the last may be empty: only the token says that there is no more.
            if page_token.is_empty() {
                break;
            }
        }
    })
}

/// `advance` points the request just past a response, which is where a broken feed resumes.
pub(crate) fn feed<M, R, F>(
    connection: Arc<Connection>,
    mut request: M,
    send: impl Fn(Channel, Request<M>) -> F + Send + Sync + 'static,
    advance: fn(&mut M, &R),
) -> Stream<R>
where
    M: Clone + Send + Sync + 'static,
    R: Send + 'static,
    F: Future<Output = Result<Response<Streaming<R>>, Status>> + Send,
{
    // A feed is open once its first response, which is always sent at once, has come.
    let open = move |channel, request| {
        let opening = send(channel, request);
        async move {
            let mut responses = opening.await?.into_inner();
            Ok((next(&mut responses).await?, responses))
        }
    };
    Box::pin(try_stream! {
        let (mut response, mut responses) = connection.call(&request, &open).await?;
        loop {
            advance(&mut request, &response);
            yield response;
            response = match next(&mut responses).await {
                Ok(response) => response,
                Err(status) => {
                    let first;
                    (first, responses) = resume(&connection, &request, &open, status).await?;
                    first
                }
            };
        }
    })
}

async fn next<R>(responses: &mut Streaming<R>) -> Result<R, Status> {
    let response = responses.message().await?;
    response.ok_or_else(|| Status::unavailable("the feed ended"))
}

async fn resume<M: Clone, R, F>(
    connection: &Connection,
    request: &M,
    open: impl Fn(Channel, Request<M>) -> F,
    broken_by: Status,
) -> Result<R, Error>
where
    F: Future<Output = Result<R, Status>>,
{
    let mut error = connection.error(broken_by);
    let mut backoff = Backoff::new();
    while connection.retries()
        && let Some(delay) = backoff.delay_after(&error)
    {
        tracing::warn!(error = ?error.to_string(), "resuming a feed");
        tokio::time::sleep(delay).await;
        match connection.attempt(request, &open).await {
            Ok(opened) => return Ok(opened),
            Err(again) => error = again,
        }
    }
    Err(error)
}
