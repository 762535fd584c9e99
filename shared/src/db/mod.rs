//! One interface to SQLite and PostgreSQL. Only `sqlite` and the `postgres` modules know a dialect.

mod error;
mod load;
#[cfg(feature = "plan-checks")]
pub mod plan_checks;
mod postgres;
mod postgres_statements;
mod postgres_values;
mod query;
mod record;
mod rows;
mod sqlite;
mod transaction;
mod value;

use std::{sync::Arc, time::Duration};

use anyhow::{anyhow, bail};
use backon::{ExponentialBuilder, Retryable};
use sqlx::{Connection as _, migrate::Migrator};
use tokio::sync::{Mutex, SetOnce};

pub use error::{DbError, DbErrorKind};
pub use load::Wanted;
pub use query::{Fetched, Query};
pub use record::{FromRow, Key, Keyed, Record, Table, View, Writes};
pub use rows::Rows;
pub use transaction::{Care, Transaction, Turn};
pub use value::{Field, Json, Named, Row, Value};

use self::load::Pass;
use crate::tasks::Tasks;

const READERS: u32 = 8;

/// Longer than the server's own limits, so it fires only when the server or the network is gone.
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// A service's tables.
#[derive(Clone, Copy)]
pub struct Schema {
    /// The PostgreSQL schema that holds them.
    pub name: &'static str,
    pub postgres: fn() -> Migrator,
    pub sqlite: fn() -> Migrator,
}

#[derive(Clone)]
pub struct Database(Arc<Inner>);

struct Inner {
    backend: Backend,
    /// Empty while a transaction has it, and after one broke it.
    writer: Mutex<Option<Connection>>,
    migrated: SetOnce<()>,
}

enum Backend {
    Postgres(Box<postgres::Backend>),
    Sqlite(Box<sqlite::Backend>),
}

enum Connection {
    Postgres(sqlx::PgConnection),
    Sqlite(sqlx::SqliteConnection),
}

/// Runs `$work` on a pooled reading connection of whichever database this is.
macro_rules! read {
    ($database:expr, |$backend:ident, $connection:ident| $work:expr) => {{
        $database.await_migration().await?;
        match &$database.0.backend {
            Backend::Postgres($backend) => read!(@on $backend, $connection, $work),
            Backend::Sqlite($backend) => read!(@on $backend, $connection, $work),
        }
    }};
    (@on $backend:ident, $connection:ident, $work:expr) => {{
        let mut pooled = $backend.readers.acquire().await?;
        let $connection = &mut *pooled;
        let result = bounded($work).await;
        // The pool would wait for ever for a vanished server to answer its ping.
        if result.as_ref().is_err_and(|error| error.kind != DbErrorKind::Rejected) {
            drop(pooled.detach());
        }
        result
    }};
}

impl Database {
    /// SQLite is ready on return. PostgreSQL need not be up yet: it is migrated once it is.
    pub async fn open(url: &str, schema: Schema, tasks: &Tasks) -> anyhow::Result<Self> {
        // The URL may hold a password, so no error repeats it.
        let backend = match url.split_once(':') {
            Some(("sqlite", _)) => Backend::Sqlite(
                sqlite::Backend::open(url, tolerant(schema.sqlite))
                    .await?
                    .into(),
            ),
            Some(("postgres" | "postgresql", _)) => Backend::Postgres(
                postgres::Backend::new(url, schema.name)
                    .map_err(|error| anyhow!("--database-url is not valid: {error}"))?
                    .into(),
            ),
            _ => bail!("--database-url must start with sqlite:// or postgres://"),
        };
        let database = Self(Arc::new(Inner {
            backend,
            writer: Mutex::new(None),
            migrated: SetOnce::new(),
        }));
        tasks.spawn(database.clone().migrate(schema));
        Ok(database)
    }

    async fn migrate(self, schema: Schema) {
        if let Backend::Postgres(backend) = &self.0.backend {
            let backoff = ExponentialBuilder::new()
                .with_min_delay(Duration::from_millis(50))
                .with_max_delay(Duration::from_secs(1))
                .without_max_times();
            let _ = (|| backend.migrate(tolerant(schema.postgres)))
                .retry(backoff)
                .notify(|error, _| {
                    tracing::warn!(error = error.to_string(), "waiting for the database")
                })
                .await;
        }
        let _ = self.0.migrated.set(());
    }

    pub async fn migrated(&self) {
        self.0.migrated.wait().await;
    }

    /// A call that comes in the first moments waits, where it would otherwise be refused.
    async fn await_migration(&self) -> Result<(), DbError> {
        if self.0.migrated.initialized() {
            return Ok(());
        }
        let waited = tokio::time::timeout(Duration::from_secs(1), self.migrated()).await;
        waited
            .map_err(|_| DbError::new(DbErrorKind::Unavailable, "the tables are not migrated yet"))
    }

    /// As OpenTelemetry's `db.system.name`.
    pub fn system(&self) -> &'static str {
        match self.0.backend {
            Backend::Postgres(_) => "postgresql",
            Backend::Sqlite(_) => "sqlite",
        }
    }

    pub async fn fetch<R: FromRow>(&self, query: Query<'_>) -> Result<Vec<R>, DbError> {
        Ok(self.fetch_within(query, usize::MAX).await?.rows)
    }

    /// As many of the rows as a worker should hold at once.
    pub async fn fetch_chunk<R: FromRow>(&self, query: Query<'_>) -> Result<Vec<R>, DbError> {
        Ok(self.fetch_within(query, 1 << 20).await?.rows)
    }

    pub async fn fetch_within<R: FromRow>(
        &self,
        query: Query<'_>,
        max_bytes: usize,
    ) -> Result<Fetched<R>, DbError> {
        read!(self, |backend, connection| backend
            .fetch(connection, &query, max_bytes))
    }

    /// The records that exist, in no particular order. No key may be given twice.
    pub async fn load<'k, R: Keyed>(
        &self,
        keys: impl IntoIterator<Item = &'k R::Key>,
    ) -> Result<Vec<R>, DbError> {
        let mut records = Vec::new();
        let parts = &mut [Wanted::new::<R>(keys, &mut records)];
        if !parts[0].keys.is_empty() {
            read!(self, |backend, connection| backend.load(
                connection,
                false,
                parts,
                Pass::Read
            ))?;
        }
        Ok(records)
    }

    /// The last commit that is visible, and the time.
    pub async fn last_turn(&self) -> Result<Turn, DbError> {
        let query = Query::new("SELECT version, position, NOW FROM @counter WHERE id = 1");
        Turn::only(self.fetch_within(query, usize::MAX).await?)
    }

    /// Leaves a SQLite database as one whole file, free for the next process.
    pub async fn close(&self) {
        match &self.0.backend {
            Backend::Postgres(backend) => backend.readers.close().await,
            Backend::Sqlite(backend) => backend.readers.close().await,
        }
        let _ = match self.0.writer.lock().await.take() {
            Some(Connection::Postgres(connection)) => connection.close().await,
            Some(Connection::Sqlite(connection)) => connection.close().await,
            None => Ok(()),
        };
        if let Backend::Sqlite(backend) = &self.0.backend {
            backend.release().await;
        }
    }
}

/// A release must start on tables that a later one has added to, or no rollout could be undone.
fn tolerant(migrator: fn() -> Migrator) -> Migrator {
    let mut migrator = migrator();
    migrator.set_ignore_missing(true);
    migrator
}

async fn bounded<T, E: Into<DbError>>(
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, DbError> {
    match tokio::time::timeout(TIME_LIMIT, work).await {
        Ok(result) => result.map_err(Into::into),
        Err(_) => Err(DbError::new(
            DbErrorKind::Unavailable,
            "the database did not answer in time",
        )),
    }
}
