//! Assertions on errors. Every error that any test receives is also checked for its form.

use std::fmt::Debug;

use tandem_proto::retry_delay;
use tonic::Status;
use tonic_types::StatusExt;

use crate::{Answer, Failure, Reason};

const MAX_STATUS_BYTES: usize = 4096;

/// A status that Tandem did not make, such as a broken connection's, has an empty reason.
pub fn failure_of(status: Status) -> Failure {
    let Some(failure) = Failure::from_status(&status) else {
        return Failure {
            code: status.code().into(),
            message: status.message().into(),
            ..Failure::default()
        };
    };
    let reason = failure.known_reason().expect("an unknown reason");
    assert_eq!(status.code(), reason.code(), "{failure:?}");
    assert!(!failure.message.is_empty(), "{failure:?}");
    assert!(status.details().len() < MAX_STATUS_BYTES, "{failure:?}");
    assert_eq!(retry_delay(&status).is_some(), reason.is_transient());
    if reason == Reason::InvalidArgument {
        let violations = status.get_details_bad_request().unwrap().field_violations;
        assert_eq!(violations[0].field, failure.metadata["field"]);
    }
    failure
}

pub trait Refused: Sized {
    /// Asserts that the call failed for this reason.
    #[track_caller]
    fn refused(self, reason: Reason) -> Failure;

    /// Asserts that the call was refused over this field, wherever in the request it is nested.
    #[track_caller]
    fn invalid(self, field: &str) {
        let named = &self.refused(Reason::InvalidArgument).metadata["field"];
        let mut path = named.split(['.', '[']);
        assert!(path.any(|part| part == field), "{named} is not {field}");
    }
}

impl<T: Debug> Refused for Answer<T> {
    fn refused(self, reason: Reason) -> Failure {
        match self {
            Err(failure) if failure.known_reason() == Some(reason) => failure,
            other => panic!("expected {reason}, got {other:?}"),
        }
    }
}

pub trait Carries {
    /// Asserts one entry of the error's metadata.
    #[track_caller]
    fn carries(self, key: &str, value: impl ToString) -> Self;
}

impl Carries for Failure {
    fn carries(self, key: &str, value: impl ToString) -> Self {
        let expected = value.to_string();
        assert_eq!(self.metadata.get(key), Some(&expected), "{key} of {self:?}");
        self
    }
}
