//! Why a call failed, with the facts that the service sent.

use std::{error::Error as StdError, fmt, iter, time::Duration};

use tandem_proto::{
    Reason,
    inventory::v1::{Failure, Shortage},
    order::v1::{OrderEventKind, OrderState},
};
use tonic::{Code, Status};

/// A call that failed, after any retries. Match on [`kind`](Self::kind).
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    status: Status,
    failure: Option<Failure>,
    url: String,
    request_id: Option<String>,
}

/// What went wrong, in the terms that a caller acts on.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ErrorKind<'a> {
    /// Not enough is available, and nothing was taken.
    OutOfStock {
        /// The first ten items that are short.
        shortages: &'a [Shortage],
        /// How many items are short in all.
        short_items: usize,
    },
    /// Someone else changed the resource first. Look at it again before deciding again.
    VersionConflict {
        /// The version that it has now.
        current_version: Option<i64>,
        /// Who made that version.
        last_actor: Option<&'a str>,
        /// For an order, its state now.
        current_state: Option<OrderState>,
        /// For an order, what last happened to it.
        last_event: Option<OrderEventKind>,
    },
    /// The request is malformed.
    InvalidArgument {
        /// The field at fault.
        field: &'a str,
    },
    /// Any other refusal. Repeating the same call gets the same answer.
    Refused(Reason),
    /// No verdict came, so the call may or may not have taken effect.
    /// Repeat it with the same [`request_id`](Error::request_id) to find out.
    Unavailable,
    /// A fault in the service, or an answer that this client does not know.
    Other,
}

impl Error {
    pub(crate) fn new(status: Status, url: &str) -> Self {
        Self(Box::new(Details {
            failure: Failure::from_status(&status),
            status,
            url: url.to_owned(),
            request_id: None,
        }))
    }

    pub(crate) fn with_request_id(mut self, request_id: String) -> Self {
        self.0.request_id = Some(request_id);
        self
    }

    /// What went wrong, with its facts.
    pub fn kind(&self) -> ErrorKind<'_> {
        if self.is_transient() {
            return ErrorKind::Unavailable;
        }
        let (Some(failure), Some(reason)) = (self.failure(), self.reason()) else {
            return ErrorKind::Other;
        };
        match reason {
            Reason::OutOfStock => ErrorKind::OutOfStock {
                shortages: &failure.shortages,
                short_items: self
                    .metadata("short_items")
                    .and_then(|count| count.parse().ok())
                    .unwrap_or(failure.shortages.len()),
            },
            Reason::VersionConflict => ErrorKind::VersionConflict {
                current_version: self
                    .metadata("current_version")
                    .and_then(|version| version.parse().ok()),
                last_actor: self.metadata("last_actor"),
                current_state: self
                    .metadata("current_state")
                    .and_then(|name| OrderState::from_str_name(&format!("ORDER_STATE_{name}"))),
                last_event: self.metadata("last_event").and_then(|name| {
                    OrderEventKind::from_str_name(&format!("ORDER_EVENT_KIND_{name}"))
                }),
            },
            Reason::InvalidArgument => ErrorKind::InvalidArgument {
                field: self.metadata("field").unwrap_or_default(),
            },
            Reason::Internal => ErrorKind::Other,
            reason => ErrorKind::Refused(reason),
        }
    }

    /// The service's reason. `None` if the service did not answer.
    pub fn reason(&self) -> Option<Reason> {
        self.failure()?.known_reason()
    }

    /// One of the facts that came with the reason, such as `order_id` or `trace_id`.
    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.failure()?.metadata.get(key).map(String::as_str)
    }

    /// All that the service said. `None` if it did not answer.
    pub fn failure(&self) -> Option<&Failure> {
        self.0.failure.as_ref()
    }

    /// The gRPC status of the last attempt.
    pub fn status(&self) -> &Status {
        &self.0.status
    }

    /// The id that the call was sent with, if it takes one.
    pub fn request_id(&self) -> Option<&str> {
        self.0.request_id.as_deref()
    }

    /// Whether the same call, with the same id, may succeed later.
    pub fn is_transient(&self) -> bool {
        match self.failure() {
            Some(failure) => failure.known_reason().is_some_and(Reason::is_transient),
            // A broken connection or a timeout can surface as any of these.
            None => matches!(
                self.0.status.code(),
                Code::Unavailable
                    | Code::Unknown
                    | Code::Cancelled
                    | Code::DeadlineExceeded
                    | Code::Internal
                    | Code::ResourceExhausted
            ),
        }
    }

    pub(crate) fn retry_delay(&self) -> Option<Duration> {
        tandem_proto::retry_delay(&self.0.status)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { status, url, .. } = &*self.0;
        if self.failure().is_some() {
            return formatter.write_str(status.message());
        }
        // tonic's own message is often just "transport error".
        let cause = match iter::successors(status.source(), |&error| error.source()).last() {
            Some(cause) => cause.to_string(),
            None if status.message().is_empty() => status.code().to_string(),
            None => status.message().to_owned(),
        };
        if self.is_transient() {
            write!(formatter, "no answer from {url}: {cause}")
        } else {
            write!(formatter, "unexpected answer from {url}: {cause}")
        }
    }
}

impl StdError for Error {}
