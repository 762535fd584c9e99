//! What SQLite does its own way: one writer, and key sets and bulk writes as `VALUES` lists.

use std::{fs::File, iter, str::FromStr, time::Duration};

use anyhow::Context;
use futures::TryStreamExt;
use sqlx::{
    Arguments, AssertSqlSafe, ConnectOptions, Connection, Executor, Row as _, Sqlite,
    SqliteConnection, SqlitePool,
    migrate::Migrator,
    sqlite::{
        SqliteArguments, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteRow,
        SqliteSynchronous,
    },
};

use super::{
    DbError, DbErrorKind, FromRow, Query, READERS, Row, Table, Turn, Value, Wanted, Writes,
    load::Pass,
    query::{Fetched, collect, pairs},
    record::{Action, Write},
    value::Source,
};
use crate::Timestamp;

const NOW: &str = "CAST(unixepoch('subsec') * 1000000 AS INTEGER)";
const MAX_ROWS_A_STATEMENT: usize = 64;

pub(super) struct Backend {
    options: SqliteConnectOptions,
    pub readers: SqlitePool,
    /// Locked for as long as this service has the database.
    sole_owner: File,
}

impl Backend {
    pub async fn open(url: &str, migrator: Migrator) -> anyhow::Result<Self> {
        anyhow::ensure!(
            !url.contains(":memory:") && !url.contains("mode=memory"),
            "--database-url names a database in memory, but an answer must be on disk; name a file"
        );
        let options = SqliteConnectOptions::from_str(url)?
            .busy_timeout(Duration::from_secs(3))
            .disable_statement_logging();
        let path = options.get_filename().to_owned();
        let cannot_open = || format!("cannot open {}", path.display());
        let sole_owner =
            File::create(path.with_added_extension("lock")).with_context(cannot_open)?;
        sole_owner.try_lock().with_context(|| {
            format!(
                "another process is using {}, and SQLite means one replica",
                path.display()
            )
        })?;

        let readers = SqlitePoolOptions::new()
            .max_connections(READERS / 2)
            .acquire_timeout(Duration::from_secs(3))
            .test_before_acquire(false)
            .connect_lazy_with(options.clone().read_only(true));
        let options = options
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            // With the customary NORMAL, a power cut can undo commits.
            .synchronous(SqliteSynchronous::Full)
            .pragma("cache_size", "-32000")
            .pragma("temp_store", "MEMORY")
            .pragma("wal_autocheckpoint", "8000")
            .pragma("journal_size_limit", "67108864");
        let mut connection = options.connect().await.with_context(cannot_open)?;
        migrator
            .run_direct(None, &mut connection, false)
            .await
            .with_context(cannot_open)?;
        connection.close().await?;
        Ok(Self {
            options,
            readers,
            sole_owner,
        })
    }

    pub async fn connect(&self) -> sqlx::Result<SqliteConnection> {
        self.options.connect().await
    }

    /// Only a connection that can write folds the WAL into the file as it closes, so one goes last.
    pub async fn release(&self) {
        if let Ok(connection) = self.connect().await {
            let _ = connection.close().await;
        }
        let _ = self.sole_owner.unlock();
    }

    /// A deferred transaction could not start to write after another's commit.
    pub async fn begin(&self, connection: &mut SqliteConnection) -> Result<Turn, DbError> {
        let sql = format!("BEGIN IMMEDIATE; SELECT version, position, {NOW} FROM counter");
        let rows = sqlx::query(AssertSqlSafe(sql)).fetch(connection);
        Turn::only(collect(rows, usize::MAX).await?)
    }

    pub fn render(&self, query: &Query) -> String {
        query.render("main", NOW)
    }

    pub async fn fetch<R: FromRow>(
        &self,
        connection: &mut SqliteConnection,
        query: &Query<'_>,
        max_bytes: usize,
    ) -> Result<Fetched<R>, DbError> {
        collect(
            statement(self.render(query), &query.values)?.fetch(connection),
            max_bytes,
        )
        .await
    }

    pub async fn execute(
        &self,
        connection: &mut SqliteConnection,
        query: &Query<'_>,
    ) -> Result<u64, DbError> {
        Ok(connection
            .execute(statement(self.render(query), &query.values)?)
            .await?
            .rows_affected())
    }

    /// The turn is never asked for, since every transaction begins by taking it. No row can be
    /// locked against the one writer.
    pub async fn load(
        &self,
        connection: &mut SqliteConnection,
        _turn: bool,
        parts: &mut [Wanted<'_>],
        pass: Pass,
    ) -> Result<Option<Turn>, DbError> {
        for Wanted { table, keys, sink } in parts {
            let (columns, name) = (table.columns().join(", "), table.source());
            let (width, same_key) = (table.key.len(), same_key(table));
            for (rows, keys) in runs(keys, width) {
                let list = list(rows, width);
                let sql =
                    format!("SELECT {columns} FROM ({list}) v CROSS JOIN {name} ON {same_key}");
                let mut rows = statement(sql, keys)?.fetch(&mut *connection);
                while let Some(row) = rows.try_next().await? {
                    sink.take(&mut Row::new(&row), None, pass)?;
                }
            }
        }
        Ok(None)
    }

    pub async fn write(
        &self,
        connection: &mut SqliteConnection,
        turn: &Turn,
        _previous: i64,
        writes: &Writes<'_>,
    ) -> Result<(), DbError> {
        let counter = sqlx::query("UPDATE counter SET version = ?, position = ?");
        connection
            .execute(counter.bind(turn.version).bind(turn.position))
            .await?;
        let mut found = 0;
        for write in &writes.0 {
            let width = write.width();
            for (rows, values) in runs(&write.values, width) {
                let sql = write_sql(write, &list(rows, width));
                let result = connection.execute(statement(sql, values)?).await?;
                if write.is_guarded() {
                    found += result.rows_affected() as usize;
                }
            }
        }
        if found != writes.guarded_rows() {
            let message = "a row no longer had the version loaded";
            return Err(DbError::new(DbErrorKind::Raced, message));
        }
        Ok(())
    }
}

/// `OR FAIL` spares each statement a journal of its own: any error rolls the whole batch back.
fn write_sql(write: &Write, list: &str) -> String {
    let table = write.table;
    match write.action {
        Action::Insert => format!(
            "INSERT OR FAIL INTO {} ({}) {list}",
            table.name,
            write.column_list()
        ),
        Action::Update => format!(
            "UPDATE OR FAIL {} SET {} FROM ({list}) v WHERE {} \
             AND version = v.column{} AND update_time = v.column{}",
            table.name,
            pairs(&write.columns, ", ", |index, column| {
                format!("{column} = v.column{}", table.key.len() + index + 1)
            }),
            same_key(table),
            write.width() - 1,
            write.width(),
        ),
        Action::Delete => format!(
            "DELETE FROM {} WHERE ({}, version, update_time) IN (SELECT {}, column{}, column{} FROM ({list}))",
            table.name,
            table.key.join(", "),
            pairs(table.key, ", ", |index, _| format!("column{}", index + 1)),
            write.width() - 1,
            write.width(),
        ),
    }
}

fn same_key(table: &Table) -> String {
    pairs(table.key, " AND ", |index, column| {
        format!("{column} = v.column{}", index + 1)
    })
}

/// Splits rows into runs whose lengths are powers of four, so that few statements need preparing.
fn runs<'a, 'v>(
    mut values: &'a [Value<'v>],
    width: usize,
) -> impl Iterator<Item = (usize, &'a [Value<'v>])> {
    iter::from_fn(move || {
        let rows = 4_usize.pow(
            (values.len() / width)
                .min(MAX_ROWS_A_STATEMENT)
                .checked_ilog(4)?,
        );
        Some((rows, values.split_off(..rows * width)?))
    })
}

fn list(rows: usize, width: usize) -> String {
    let row = format!("({}?)", "?,".repeat(width - 1));
    format!("VALUES {}{row}", format!("{row},").repeat(rows - 1))
}

fn statement(
    sql: String,
    values: &[Value],
) -> sqlx::Result<sqlx::query::Query<'static, Sqlite, SqliteArguments>> {
    let mut arguments = SqliteArguments::default();
    arguments.reserve(values.len(), 0);
    for value in values {
        match value {
            Value::Int(number) => arguments.add(number),
            Value::Time(time) => arguments.add(time.map(|time| time.0)),
            Value::Text(text) => arguments.add(text.as_deref()),
            Value::Place(_) => arguments.add(None::<i64>),
        }
        .map_err(sqlx::Error::Encode)?;
    }
    Ok(sqlx::query_with(AssertSqlSafe(sql), arguments))
}

pub(super) fn classify(extended_code: &str) -> DbErrorKind {
    use libsqlite3_sys::{
        SQLITE_BUSY, SQLITE_CANTOPEN, SQLITE_CONSTRAINT_PRIMARYKEY, SQLITE_CONSTRAINT_UNIQUE,
        SQLITE_FULL, SQLITE_IOERR, SQLITE_LOCKED, SQLITE_NOMEM, SQLITE_PROTOCOL, SQLITE_READONLY,
    };
    let code = extended_code.parse::<i32>();
    if let Ok(SQLITE_CONSTRAINT_PRIMARYKEY | SQLITE_CONSTRAINT_UNIQUE) = code {
        return DbErrorKind::Raced;
    }
    match code.map(|code| code & 0xff) {
        Ok(
            SQLITE_BUSY | SQLITE_CANTOPEN | SQLITE_FULL | SQLITE_IOERR | SQLITE_LOCKED
            | SQLITE_NOMEM | SQLITE_PROTOCOL | SQLITE_READONLY,
        ) => DbErrorKind::Unavailable,
        _ => DbErrorKind::Rejected,
    }
}

impl Source for SqliteRow {
    fn int(&self, column: usize) -> sqlx::Result<Option<i64>> {
        self.try_get_unchecked(column)
    }

    fn time(&self, column: usize) -> sqlx::Result<Option<Timestamp>> {
        Ok(self.int(column)?.map(Timestamp))
    }

    fn text(&self, column: usize) -> sqlx::Result<Option<&str>> {
        self.try_get_unchecked(column)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_writer_is_durable_and_free_of_the_wal_reset_race() {
        let folder = tempfile::tempdir().unwrap();
        let url = format!("sqlite://{}/test.db", folder.path().display());
        let backend = Backend::open(&url, Migrator::DEFAULT).await.unwrap();

        let (version, journal, synchronous): (String, String, i64) = sqlx::query_as(
            "SELECT sqlite_version(), * FROM pragma_journal_mode, pragma_synchronous",
        )
        .fetch_one(&mut backend.connect().await.unwrap())
        .await
        .unwrap();

        let version: Vec<u32> = version
            .split('.')
            .map(|part| part.parse().unwrap())
            .collect();
        assert!(version >= vec![3, 51, 3], "{version:?}");
        assert_eq!((journal.as_str(), synchronous), ("wal", 2));
    }

    #[test]
    fn runs_cover_every_row_once() {
        let values = vec![Value::Int(None); 2 * 150];
        let rows: Vec<_> = runs(&values, 2)
            .map(|(rows, values)| (rows, values.len()))
            .collect();
        assert_eq!(
            rows,
            [(64, 128), (64, 128), (16, 32), (4, 8), (1, 2), (1, 2)]
        );
    }
}
