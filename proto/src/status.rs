//! A [`Failure`] as a gRPC status with `google.rpc` details, and back.

use std::time::Duration;

use prost::{Message, Name};
use prost_types::Any;
use tonic::{Code, Status};
use tonic_types::{BadRequest, ErrorInfo, RetryInfo, StatusExt, pb};

use crate::{
    Reason,
    inventory::v1::{Failure, Shortage},
};

/// The `domain` of every `google.rpc.ErrorInfo` that Tandem sends.
pub const ERROR_DOMAIN: &str = "tandem";

const RETRY_DELAY: Duration = Duration::from_millis(200);

/// How long the server asked its caller to wait before repeating the call.
pub fn retry_delay(status: &Status) -> Option<Duration> {
    status.get_details_retry_info()?.retry_delay
}

impl Failure {
    /// `None` for a reason that this version does not know.
    pub fn known_reason(&self) -> Option<Reason> {
        self.reason.parse().ok()
    }

    /// `None` for a status that Tandem did not make, such as a broken connection's.
    pub fn from_status(status: &Status) -> Option<Self> {
        let details = pb::Status::decode(status.details()).ok()?.details;
        let info = details
            .iter()
            .filter(|detail| detail.type_url == ErrorInfo::TYPE_URL)
            .filter_map(|detail| pb::ErrorInfo::decode(detail.value.as_slice()).ok())
            .find(|info| info.domain == ERROR_DOMAIN)?;
        Some(Self {
            code: status.code().into(),
            reason: info.reason,
            message: status.message().to_owned(),
            metadata: info.metadata,
            shortages: details.iter().filter_map(|any| any.to_msg().ok()).collect(),
        })
    }
}

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        let mut extras = Vec::new();
        if let Some(field) = failure.metadata.get("field") {
            let violation = BadRequest::with_violation(field, &failure.message);
            extras.push(any(BadRequest::TYPE_URL, &pb::BadRequest::from(violation)));
        }
        if failure.known_reason().is_some_and(Reason::is_transient) {
            let retry = pb::RetryInfo::from(RetryInfo::new(Some(RETRY_DELAY)));
            extras.push(any(RetryInfo::TYPE_URL, &retry));
        }
        let shortages = failure.shortages.iter();
        extras.extend(shortages.map(|shortage| any(Shortage::type_url(), shortage)));

        let info = pb::ErrorInfo {
            reason: failure.reason,
            domain: ERROR_DOMAIN.to_owned(),
            metadata: failure.metadata,
        };
        let mut status = pb::Status {
            code: failure.code,
            message: failure.message,
            details: vec![any(ErrorInfo::TYPE_URL, &info)],
        };
        status.details.extend(extras);
        let details = status.encode_to_vec().into();
        Self::with_details(Code::from(status.code), status.message, details)
    }
}

fn any(type_url: impl Into<String>, message: &impl Message) -> Any {
    Any {
        type_url: type_url.into(),
        value: message.encode_to_vec(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(reason: Reason, metadata: &[(&str, &str)]) -> Failure {
        Failure {
            code: reason.code().into(),
            reason: reason.to_string(),
            message: "why".into(),
            metadata: metadata
                .iter()
                .map(|&(k, v)| (k.into(), v.into()))
                .collect(),
            shortages: vec![],
        }
    }

    #[test]
    fn a_failure_survives_the_trip_through_a_status() {
        let mut sent = failure(Reason::OutOfStock, &[("short_items", "1")]);
        sent.shortages.push(Shortage {
            sku: "A".into(),
            location: "default".into(),
            requested: 6,
            available: 5,
        });

        let status = Status::from(sent.clone());

        assert_eq!(status.code(), Code::FailedPrecondition);
        assert_eq!(retry_delay(&status), None);
        assert_eq!(Failure::from_status(&status), Some(sent));
    }

    #[test]
    fn a_bad_argument_names_its_field_and_an_overload_says_when_to_retry() {
        let invalid = Status::from(failure(Reason::InvalidArgument, &[("field", "sku")]));
        let violations = invalid.get_details_bad_request().unwrap().field_violations;
        assert_eq!(violations[0].field, "sku");

        let overloaded = Status::from(failure(Reason::Overloaded, &[]));
        assert_eq!(retry_delay(&overloaded), Some(RETRY_DELAY));
    }

    #[test]
    fn a_transport_error_is_not_a_failure() {
        assert_eq!(Failure::from_status(&Status::unavailable("reset")), None);
    }
}
