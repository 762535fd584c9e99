//! One service's channel, and what every call on it goes through.

use std::time::Duration;

use opentelemetry::propagation::{Injector, TextMapPropagator};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tandem_proto::resend_if_unsent;
use tokio::time::{Instant, sleep, timeout};
use tonic::{
    Request, Status,
    metadata::{AsciiMetadataKey, AsciiMetadataValue, MetadataMap},
    transport::Channel,
};

use crate::{Error, Options, SetupError, retry::Backoff};

#[derive(Debug)]
pub(crate) struct Connection {
    url: String,
    channel: Channel,
    authorization: Option<AsciiMetadataValue>,
    attempt_timeout: Duration,
    retry_for: Duration,
}

impl Connection {
    pub fn new(url: &str, options: &Options) -> Result<Self, SetupError> {
        Ok(Self {
            url: url.to_owned(),
            authorization: options.authorization()?,
            channel: options.endpoint(url)?.connect_lazy(),
            attempt_timeout: options.attempt_timeout,
            retry_for: options.retry_for,
        })
    }

    pub fn retries(&self) -> bool {
        !self.retry_for.is_zero()
    }

    pub fn error(&self, status: Status) -> Error {
        Error::new(status, &self.url)
    }

    /// Sends `message` until it gets a verdict or its time is up. The contract makes every call
    /// safe to repeat, as long as the message stays the same.
    pub async fn call<M: Clone, R, F>(
        &self,
        message: &M,
        send: impl Fn(Channel, Request<M>) -> F,
    ) -> Result<R, Error>
    where
        F: Future<Output = Result<R, Status>>,
    {
        let started = Instant::now();
        let mut backoff = None;
        loop {
            let error = match self.attempt(message, &send).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let time_left = self.retry_for.saturating_sub(started.elapsed());
            match backoff.get_or_insert_with(Backoff::new).delay_after(&error) {
                Some(delay) if delay < time_left => {
                    tracing::debug!(error = ?error.to_string(), ?delay, "repeating a call");
                    sleep(delay).await;
                }
                _ => return Err(error),
            }
        }
    }

    pub async fn attempt<M: Clone, R, F>(
        &self,
        message: &M,
        send: impl Fn(Channel, Request<M>) -> F,
    ) -> Result<R, Error>
    where
        F: Future<Output = Result<R, Status>>,
    {
        let reply = resend_if_unsent(|| send(self.channel.clone(), self.request(message.clone())));
        // tonic's own timer does not cover the wait for a connection.
        let limit = self.attempt_timeout;
        timeout(limit, reply)
            .await
            .unwrap_or_else(|_| Err(Status::deadline_exceeded(format!("waited {limit:?}"))))
            .map_err(|status| self.error(status))
    }

    fn request<M>(&self, message: M) -> Request<M> {
        let mut request = Request::new(message);
        let headers = request.metadata_mut();
        if let Some(authorization) = &self.authorization {
            headers.insert("authorization", authorization.clone());
        }
        TraceContextPropagator::new().inject(&mut Headers(headers));
        request
    }
}

struct Headers<'a>(&'a mut MetadataMap);

impl Injector for Headers<'_> {
    fn set(&mut self, key: &str, value: String) {
        if !value.is_empty()
            && let (Ok(key), Ok(value)) = (key.parse::<AsciiMetadataKey>(), value.try_into())
        {
            self.0.insert(key, value);
        }
    }
}
