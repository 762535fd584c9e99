//! A write transaction. It starts by locking the service's counter row, so commits take turns across
//! all replicas: what one loads cannot change before it commits, and feed positions are in commit order.

use sqlx::Executor;
use tokio::sync::MutexGuard;

use super::{
    Backend, Connection, Database, DbError, DbErrorKind, Fetched, FromRow, Keyed, Query, Record,
    Row, Table, Value, Writes, bounded, key_values, record::Action,
};
use crate::Timestamp;

/// The counter row, and the database's clock.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    /// Rises with every commit. It keeps up with the clock's microseconds, so that a database restored
    /// from a backup does not use one twice.
    pub version: i64,
    /// The last feed position given out.
    pub position: i64,
    pub now: Timestamp,
}

impl Turn {
    pub(super) fn only(mut fetched: Fetched<Self>) -> Result<Self, DbError> {
        fetched
            .rows
            .pop()
            .ok_or_else(|| DbError::rejected("the counter row is missing"))
    }

    pub fn next_position(&mut self) -> i64 {
        self.position += 1;
        self.position
    }
}

impl FromRow for Turn {
    fn read(row: &mut Row) -> Result<Self, DbError> {
        Ok(Self {
            version: row.get()?,
            position: row.get()?,
            now: row.get()?,
        })
    }
}

impl Record for Turn {
    const TABLE: &'static Table = &Table {
        name: "counter",
        key: &["id"],
        changing: &["version", "position"],
        fixed: &[],
    };

    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        row.extend([1.into(), self.version.into(), self.position.into()]);
    }
}

/// How much a transaction checks before it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Care {
    /// Takes no row locks, and leaves a row that its command brought along to the version check.
    Usual,
    /// Reads and locks every row, to learn which ones an outsider holds or has changed.
    Thorough,
}

/// Dropping it closes its connection, which rolls it back.
pub struct Transaction<'d> {
    backend: &'d Backend,
    home: MutexGuard<'d, Option<Connection>>,
    connection: Connection,
    pub care: Care,
    /// A thorough load found a row that an outsider holds.
    pub met_locks: bool,
    /// As this transaction will leave it.
    pub turn: Turn,
    previous_version: i64,
}

/// Runs `$work` on the connection, in whichever dialect it speaks.
macro_rules! run {
    ($backend:expr, $connection:expr, |$dialect:pat_param, $link:ident| $work:expr) => {
        match ($backend, $connection) {
            (Backend::Postgres($dialect), Connection::Postgres($link)) => bounded($work).await,
            (Backend::Sqlite($dialect), Connection::Sqlite($link)) => bounded($work).await,
            _ => Err(DbError::rejected(
                "a connection belongs to another database",
            )),
        }
    };
}

impl Database {
    pub async fn begin(&self, care: Care) -> Result<Transaction<'_>, DbError> {
        self.await_migration().await?;
        let backend = &self.0.backend;
        let mut home = self.0.writer.lock().await;
        let mut connection = match (home.take(), backend) {
            (Some(connection), _) => connection,
            (None, Backend::Postgres(backend)) => {
                Connection::Postgres(bounded(backend.connect()).await?)
            }
            (None, Backend::Sqlite(backend)) => {
                Connection::Sqlite(bounded(backend.connect()).await?)
            }
        };
        let last = run!(backend, &mut connection, |dialect, link| dialect
            .begin(link))
        .map_err(|error| {
            match error.kind {
                DbErrorKind::Disconnected => error,
                // Whatever keeps the turn from us has nothing to do with any one command.
                _ => error.unavailable(),
            }
        })?;
        let turn = Turn {
            version: last.now.0.max(last.version + 1),
            ..last
        };
        Ok(Transaction {
            backend,
            home,
            connection,
            care,
            met_locks: false,
            turn,
            previous_version: last.version,
        })
    }
}

impl Transaction<'_> {
    /// As [`Database::load`]. With `skip_locked`, it locks the rows, and leaves out any that it cannot.
    pub(super) async fn load<'k, R: Keyed>(
        &mut self,
        keys: impl IntoIterator<Item = &'k R::Key>,
        skip_locked: bool,
    ) -> Result<Vec<R>, DbError> {
        let keys = key_values(keys);
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        run!(self.backend, &mut self.connection, |dialect, link| dialect
            .load(link, R::TABLE, &keys, skip_locked))
    }

    /// Writes the rows and commits. After an error of kind `Unavailable`, nobody knows whether it did.
    pub async fn commit(mut self, writes: Writes<'_>) -> Result<(), DbError> {
        if writes.is_empty() {
            // What it read was committed already, so its answers stand even if this fails.
            let _ = self.end("ROLLBACK").await;
            return Ok(());
        }
        match self.write(writes).await {
            Ok(()) => self.end("COMMIT").await.map_err(DbError::unavailable),
            Err(error) => Err(self.abandon(error).await),
        }
    }

    /// Runs each query and commits. Returns the number of rows that the last one changed.
    pub async fn execute(mut self, queries: &[Query<'_>]) -> Result<u64, DbError> {
        let mut changed = 0;
        for query in queries {
            match run!(self.backend, &mut self.connection, |dialect, link| dialect
                .execute(link, query))
            {
                Ok(rows) => changed = rows,
                Err(error) => return Err(self.abandon(error).await),
            }
        }
        self.end("COMMIT").await.map(|()| changed)
    }

    /// Rolls back after `error`, and keeps the connection only if it is still sound. No failed statement
    /// may be followed by a commit, which PostgreSQL would turn into a rollback without saying so.
    pub async fn abandon(self, error: DbError) -> DbError {
        if !matches!(
            error.kind,
            DbErrorKind::Disconnected | DbErrorKind::Unavailable
        ) {
            let _ = self.end("ROLLBACK").await;
        }
        error
    }

    /// Writes the rows and the counter, and checks that every update found the version that it loaded.
    async fn write(&mut self, writes: Writes<'_>) -> Result<(), DbError> {
        let turn = self.turn;
        let mut writes = writes;
        writes.update([(&turn, self.previous_version)]);
        let updates = writes
            .0
            .iter()
            .filter(|write| write.action == Action::Update);
        let expected = updates.map(|write| write.rows as u64).sum::<u64>();
        let updated = run!(self.backend, &mut self.connection, |dialect, link| dialect
            .write(link, &writes))?;
        if updated != expected {
            let message = format!("only {updated} of {expected} rows still had the version loaded");
            return Err(DbError::new(DbErrorKind::Raced, message));
        }
        Ok(())
    }

    async fn end(mut self, sql: &'static str) -> Result<(), DbError> {
        run!(self.backend, &mut self.connection, |_, link| async {
            link.execute(sql).await.map(drop)
        })?;
        *self.home = Some(self.connection);
        Ok(())
    }
}
