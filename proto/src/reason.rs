use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoStaticStr};
use tonic::Code;

/// Why a call failed: the `reason` of its `google.rpc.ErrorInfo`.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Display,
    EnumIter,
    EnumString,
    IntoStaticStr,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Reason {
    InvalidArgument,
    UnknownStock,
    UnknownOrder,
    UnknownReservation,
    UnknownReturn,
    RequestIdReused,
    StockExists,
    VersionConflict,
    CreationAborted,
    OutOfStock,
    InvalidState,
    ExceedsRemaining,
    ReservationReleased,
    SelfReview,
    Forbidden,
    Unauthenticated,
    CursorAhead,
    Overloaded,
    DatabaseUnavailable,
    InventoryUnavailable,
    Internal,
}

impl Reason {
    pub fn code(self) -> Code {
        match self {
            Self::InvalidArgument => Code::InvalidArgument,
            Self::UnknownStock
            | Self::UnknownOrder
            | Self::UnknownReservation
            | Self::UnknownReturn => Code::NotFound,
            Self::RequestIdReused | Self::StockExists => Code::AlreadyExists,
            Self::VersionConflict | Self::CreationAborted => Code::Aborted,
            Self::OutOfStock
            | Self::InvalidState
            | Self::ExceedsRemaining
            | Self::ReservationReleased => Code::FailedPrecondition,
            Self::SelfReview | Self::Forbidden => Code::PermissionDenied,
            Self::Unauthenticated => Code::Unauthenticated,
            Self::CursorAhead => Code::OutOfRange,
            Self::Overloaded => Code::ResourceExhausted,
            Self::DatabaseUnavailable | Self::InventoryUnavailable => Code::Unavailable,
            Self::Internal => Code::Internal,
        }
    }

    /// Whether the same call, with the same id, may succeed later.
    pub fn is_transient(self) -> bool {
        matches!(
            self,
            Self::Overloaded | Self::DatabaseUnavailable | Self::InventoryUnavailable
        )
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
