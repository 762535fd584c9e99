//! A write transaction. Commits take turns at the service's counter row, across all replicas: none comes
//! between another's load and its write, and feed positions are in commit order.

use sqlx::Executor;
use tokio::sync::MutexGuard;

use super::{
    Backend, Connection, Database, DbError, DbErrorKind, Fetched, FromRow, Query, Row, Wanted,
    Writes, bounded, load::Pass,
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
        fetched.rows.pop().ok_or_else(Self::missing)
    }

    fn missing() -> DbError {
        DbError::rejected("the counter row is missing")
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

/// How much a transaction makes sure of before it writes, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Care {
    /// Loads without the turn, and takes it in the one statement that writes and commits, unless another
    /// replica has had it since. That halves the round trips. On SQLite it is the same as `InTurn`.
    Optimistic,
    /// Waits for the turn before it loads.
    InTurn,
    /// Also reads and locks every row, even one that its command brought along, to learn which ones an
    /// outsider holds or has changed.
    Thorough,
}

/// Dropping it closes its connection, which rolls it back unless its commit has been sent.
pub struct Transaction<'d> {
    backend: &'d Backend,
    home: MutexGuard<'d, Option<Connection>>,
    connection: Connection,
    pub care: Care,
    /// A thorough load found a row that an outsider holds.
    pub met_locks: bool,
    /// The counter as it was found. An optimistic transaction reads it with its first load.
    last: Option<Turn>,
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
        let care = match (care, backend) {
            (Care::Optimistic, Backend::Sqlite(_)) => Care::InTurn,
            _ => care,
        };
        let last = match care {
            Care::Optimistic => None,
            Care::InTurn | Care::Thorough => {
                let taken = run!(backend, &mut connection, |dialect, link| dialect
                    .begin(link));
                Some(taken.map_err(|error| match error.kind {
                    DbErrorKind::Disconnected => error,
                    // Whatever keeps the turn from us has nothing to do with any one command.
                    _ => error.unavailable(),
                })?)
            }
        };
        Ok(Transaction {
            backend,
            home,
            connection,
            care,
            met_locks: false,
            last,
        })
    }
}

impl Transaction<'_> {
    pub async fn load<const N: usize>(&mut self, parts: [Wanted<'_>; N]) -> Result<(), DbError> {
        let mut parts = Vec::from(parts);
        parts.retain(|part| !part.keys.is_empty());
        if self.care != Care::Thorough {
            return self.fetch(&mut parts, Pass::Read).await;
        }
        self.fetch(&mut parts, Pass::Survey).await?;
        parts.retain(|part| part.table.is_updated());
        self.fetch(&mut parts, Pass::Lock).await?;
        self.met_locks |= parts.iter().any(|part| part.sink.met_locks());
        Ok(())
    }

    /// The turn that this transaction will commit, before it has given out any position.
    pub async fn turn(&mut self) -> Result<Turn, DbError> {
        let last = self.last_turn().await?;
        let version = last.now.0.max(last.version + 1);
        Ok(Turn { version, ..last })
    }

    /// Writes the rows and commits. After an error of kind `Unavailable`, nobody knows whether it did.
    pub async fn commit(mut self, turn: Turn, writes: Writes<'_>) -> Result<(), DbError> {
        // On PostgreSQL, even a batch of refusals takes its turn. An earlier attempt at a refused call
        // may still be on its way to the server, and must find that it has been overtaken.
        if writes.is_empty() && matches!(self.backend, Backend::Sqlite(_)) {
            // What it read was committed already, so its answers stand even if this fails.
            let _ = self.end("ROLLBACK").await;
            return Ok(());
        }
        match self.write(turn, &writes).await {
            Ok(()) => self.end("COMMIT").await.map_err(DbError::unavailable),
            Err(error) => Err(self.abandon(error).await),
        }
    }

    /// Runs each query and commits, in a transaction that has the turn. Returns the number of rows that
    /// the last one changed.
    pub async fn execute(mut self, queries: &[Query<'_>]) -> Result<u64, DbError> {
        let (mut changed, mut any) = (0, false);
        let run_all = async {
            for query in queries {
                changed = run!(self.backend, &mut self.connection, |dialect, link| dialect
                    .execute(link, query))?;
                any |= changed > 0;
            }
            if !any {
                return Ok(());
            }
            // Another replica may be optimistic about these rows.
            let turn = self.turn().await?;
            self.write(turn, &Writes::default()).await
        };
        match run_all.await {
            Ok(()) => self.end("COMMIT").await.map(|()| changed),
            Err(error) => Err(self.abandon(error).await),
        }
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

    async fn fetch(&mut self, parts: &mut [Wanted<'_>], pass: Pass) -> Result<(), DbError> {
        let with_turn = self.last.is_none();
        if with_turn || !parts.is_empty() {
            let found = run!(self.backend, &mut self.connection, |dialect, link| dialect
                .load(link, with_turn, parts, pass))?;
            self.last = Some(self.last.or(found).ok_or_else(Turn::missing)?);
        }
        Ok(())
    }

    async fn last_turn(&mut self) -> Result<Turn, DbError> {
        self.fetch(&mut [], Pass::Read).await?;
        self.last.ok_or_else(Turn::missing)
    }

    async fn write(&mut self, turn: Turn, writes: &Writes<'_>) -> Result<(), DbError> {
        let previous = self.last_turn().await?.version;
        let written = run!(self.backend, &mut self.connection, |dialect, link| dialect
            .write(link, &turn, previous, writes));
        written.map_err(|error| match (error.kind, self.care) {
            // That statement was the commit.
            (DbErrorKind::Disconnected, Care::Optimistic) => error.unavailable(),
            _ => error,
        })
    }

    async fn end(mut self, sql: &'static str) -> Result<(), DbError> {
        if self.care != Care::Optimistic {
            run!(self.backend, &mut self.connection, |_, link| async {
                link.execute(sql).await.map(drop)
            })?;
        }
        *self.home = Some(self.connection);
        Ok(())
    }
}
