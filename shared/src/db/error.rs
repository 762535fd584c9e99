use std::{fmt, sync::LazyLock};

use crate::{Failure, telemetry::Throttle};

#[derive(Debug)]
pub struct DbError {
    pub kind: DbErrorKind,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DbErrorKind {
    /// The connection is gone or refused. A new one may work.
    Disconnected,
    /// The database is too slow or has no room, or a commit's outcome is unknown.
    Unavailable,
    /// Another replica committed between an optimistic transaction's load and its write.
    Overtaken,
    /// Someone outside Tandem holds a row's lock, or another replica is slow in its turn.
    Locked,
    /// A row changed under the transaction, or it lost an insert or a deadlock.
    Raced,
    /// The database refuses the data itself.
    Rejected,
}

impl DbError {
    pub(super) fn new(kind: DbErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    pub fn rejected(message: impl Into<String>) -> Self {
        Self::new(DbErrorKind::Rejected, message)
    }

    pub(super) fn overtaken() -> Self {
        Self::new(DbErrorKind::Overtaken, "another replica committed first")
    }

    pub(super) fn unavailable(self) -> Self {
        Self {
            kind: DbErrorKind::Unavailable,
            ..self
        }
    }

    /// What the caller is told. It is never a version conflict, and never the cause.
    pub fn failure(&self) -> Failure {
        match self.kind {
            DbErrorKind::Rejected => Failure::internal(),
            _ => Failure::database_unavailable(),
        }
    }
}

impl From<sqlx::Error> for DbError {
    fn from(error: sqlx::Error) -> Self {
        let kind = match &error {
            sqlx::Error::Database(error) => {
                let code = error.code().unwrap_or_default();
                match error.try_downcast_ref::<sqlx::sqlite::SqliteError>() {
                    Some(_) => super::sqlite::classify(&code),
                    None => super::postgres::classify(&code),
                }
            }
            sqlx::Error::ColumnDecode { .. }
            | sqlx::Error::ColumnIndexOutOfBounds { .. }
            | sqlx::Error::Decode(_)
            | sqlx::Error::Encode(_) => DbErrorKind::Rejected,
            _ => DbErrorKind::Disconnected,
        };
        Self::new(kind, error.to_string())
    }
}

/// Logs the cause, since the failure will not carry it.
impl From<DbError> for Failure {
    fn from(error: DbError) -> Self {
        static THROTTLE: LazyLock<Throttle> = LazyLock::new(Throttle::default);
        if let Some(suppressed) = THROTTLE.admit() {
            tracing::warn!(error = error.message, suppressed, "a query failed");
        }
        error.failure()
    }
}

impl fmt::Display for DbError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for DbError {}
