//! What PostgreSQL does its own way: the turn, key sets as arrays, and a batch as one statement.

use std::{str::FromStr, time::Duration};

use futures::TryStreamExt;
use sqlx::{
    Arguments, AssertSqlSafe, ConnectOptions, Connection, Executor, PgConnection, PgPool, Postgres,
    Row as _,
    migrate::Migrator,
    postgres::{PgArguments, PgConnectOptions, PgPoolOptions},
};

use super::{
    DbError, DbErrorKind, FromRow, Query, READERS, Table, Turn, Value, Writes,
    postgres_values::Column,
    query::{Fetched, collect, pairs},
    record::{Action, Write},
};

/// A frozen or vanished replica loses its turn after these. They are set in every transaction, so
/// that they hold behind a pooler too.
const TIME_LIMITS: &str = "SET LOCAL idle_in_transaction_session_timeout = '3s'; \
    SET LOCAL statement_timeout = '8s'; SET LOCAL lock_timeout = '5s'";

/// A plan made while a table is empty would scan it whole, and be kept as it grows. Forbidding the
/// scan inflates costs, which would in turn set off JIT compilation.
const SESSION: &str = "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; \
    SET plan_cache_mode = force_generic_plan; SET statement_timeout = '8s'; \
    SET lock_timeout = '5s'; SET tcp_user_timeout = '5s'; \
    SELECT set_config('synchronous_commit', 'on', false) \
    WHERE current_setting('synchronous_commit') = 'off'";

pub(super) struct Backend {
    options: PgConnectOptions,
    schema: &'static str,
    pub readers: PgPool,
    begin: String,
}

impl Backend {
    pub fn new(url: &str, schema: &'static str) -> sqlx::Result<Self> {
        let mut options = PgConnectOptions::from_str(url)?
            .extra_float_digits(None)
            .disable_statement_logging();
        if options.get_application_name().is_none() {
            options = options.application_name(schema);
        }
        let readers = PgPoolOptions::new()
            .max_connections(READERS)
            .acquire_timeout(Duration::from_secs(3))
            .after_connect(|connection, _| Box::pin(prepare_session(connection)))
            // A connection in steady use needs no ping before each query.
            .test_before_acquire(false)
            .before_acquire(|connection, state| {
                Box::pin(async move {
                    if state.idle_for > Duration::from_millis(200) {
                        connection.ping().await?;
                    }
                    Ok(true)
                })
            })
            .connect_lazy_with(options.clone());
        // Once the turn is taken, no replica holds a row, so a lock is an outsider's: do not wait long.
        // Several statements in one round trip answer in text, so the time is spelled as it is in binary.
        let begin = format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; {TIME_LIMITS}; \
             SELECT version, position, (extract(epoch FROM clock_timestamp() - '2000-01-01Z') * 1000000)::int8 \
             FROM {schema}.counter WHERE id = 1 FOR NO KEY UPDATE; \
             SET LOCAL lock_timeout = '250ms'"
        );
        Ok(Self {
            options,
            schema,
            readers,
            begin,
        })
    }

    pub async fn connect(&self) -> sqlx::Result<PgConnection> {
        let mut connection = self.options.connect().await?;
        prepare_session(&mut connection).await?;
        Ok(connection)
    }

    /// One transaction under one lock, so that replicas can start together, even behind a pooler.
    pub async fn migrate(&self, mut migrator: Migrator) -> anyhow::Result<()> {
        let schema = self.schema;
        let mut connection = super::bounded(self.options.connect()).await?;
        let mut transaction = connection.begin().await?;
        let prepare = format!(
            "SET LOCAL idle_in_transaction_session_timeout = '10s'; \
             SELECT pg_advisory_xact_lock(hashtext('{schema}')); \
             DO $$ BEGIN IF to_regnamespace('{schema}') IS NULL THEN CREATE SCHEMA {schema}; END IF; END $$; \
             SET LOCAL search_path = {schema}"
        );
        transaction.execute(AssertSqlSafe(prepare)).await?;
        migrator.dangerous_set_table_name(format!("{schema}._sqlx_migrations"));
        migrator.set_locking(false);
        migrator.run_direct(None, &mut *transaction, false).await?;
        transaction.commit().await?;
        Ok(connection.close().await?)
    }

    pub async fn begin(&self, connection: &mut PgConnection) -> Result<Turn, DbError> {
        let rows = connection.fetch(AssertSqlSafe(self.begin.as_str()));
        Turn::only(collect(rows, usize::MAX).await?)
    }

    pub fn render(&self, query: &Query) -> String {
        query.render(self.schema, "statement_timestamp()")
    }

    pub async fn fetch<R: FromRow>(
        &self,
        connection: &mut PgConnection,
        query: &Query<'_>,
        max_bytes: usize,
    ) -> Result<Fetched<R>, DbError> {
        collect(self.statement(query)?.fetch(connection), max_bytes).await
    }

    pub async fn execute(
        &self,
        connection: &mut PgConnection,
        query: &Query<'_>,
    ) -> Result<u64, DbError> {
        Ok(self
            .statement(query)?
            .execute(connection)
            .await?
            .rows_affected())
    }

    fn statement(
        &self,
        query: &Query,
    ) -> sqlx::Result<sqlx::query::Query<'static, Postgres, PgArguments>> {
        let mut arguments = PgArguments::default();
        for value in &query.values {
            arguments.add(value).map_err(sqlx::Error::Encode)?;
        }
        Ok(sqlx::query_with(
            AssertSqlSafe(self.render(query)),
            arguments,
        ))
    }

    /// `LIMIT 1` keeps the planner from turning the look-ups into a join that scans the table.
    pub async fn load<R: FromRow>(
        &self,
        connection: &mut PgConnection,
        table: &Table,
        keys: &[Value<'_>],
        skip_locked: bool,
    ) -> Result<Vec<R>, DbError> {
        let mut arguments = PgArguments::default();
        let wanted = unnest(&mut arguments, keys, table.key.len(), table.key.len())?;
        let sql = format!(
            "SELECT t.* FROM ({wanted}) v, LATERAL (SELECT {} FROM {}.{} WHERE {} LIMIT 1{}) t",
            table.columns().join(", "),
            self.schema,
            table.name,
            same_key(table),
            if skip_locked {
                " FOR NO KEY UPDATE SKIP LOCKED"
            } else {
                ""
            },
        );
        let rows = sqlx::query_with(AssertSqlSafe(sql), arguments).fetch(connection);
        Ok(collect(rows, usize::MAX).await?.rows)
    }

    /// Writes every table in one round trip, and returns the number of rows updated.
    pub async fn write(
        &self,
        connection: &mut PgConnection,
        writes: &Writes<'_>,
    ) -> Result<u64, DbError> {
        let mut arguments = PgArguments::default();
        let (mut steps, mut counts) = (Vec::new(), Vec::new());
        for (step, write) in writes.0.iter().enumerate() {
            let rows = unnest(
                &mut arguments,
                &write.values,
                write.width(),
                write.table.key.len(),
            )?;
            steps.push(format!("w{step} AS ({})", self.write_sql(write, &rows)));
            if write.action == Action::Update {
                counts.push(format!("(SELECT count(*) FROM w{step})"));
            }
        }
        let sql = format!("WITH {} SELECT {}", steps.join(", "), counts.join(" + "));
        let mut rows = sqlx::query_with(AssertSqlSafe(sql), arguments).fetch(connection);
        let mut updated = 0;
        while let Some(row) = rows.try_next().await? {
            updated = row.try_get::<i64, _>(0)?.unsigned_abs();
        }
        Ok(updated)
    }

    fn write_sql(&self, write: &Write, rows: &str) -> String {
        let table = write.table;
        let name = format!("{}.{}", self.schema, table.name);
        match write.action {
            Action::Insert => format!("INSERT INTO {name} ({}) {rows}", table.columns().join(", ")),
            // Going by `ctid` leaves the planner one index look-up a row as its only choice.
            Action::Update => format!(
                "UPDATE {name} t SET {} FROM ({rows}) v \
                 WHERE t.ctid = (SELECT ctid FROM {name} WHERE {}) AND t.version = v.c{} RETURNING 1",
                pairs(table.changing, ", ", |index, column| format!(
                    "{column} = v.c{}",
                    table.key.len() + index
                )),
                same_key(table),
                write.width() - 1,
            ),
        }
    }
}

async fn prepare_session(connection: &mut PgConnection) -> sqlx::Result<()> {
    connection.execute(SESSION).await.map(drop)
}

fn same_key(table: &Table) -> String {
    pairs(table.key, " AND ", |index, column| {
        format!("{column} = v.c{index}")
    })
}

/// Binds one array a column. In a select list they are read in step, and a short one is padded with NULL.
///
/// Most columns hold one value throughout a batch: its time, a state, a zero. Those go once, beside an
/// empty array, which spares the server most of its decoding and keeps the statement's text the same.
fn unnest(
    arguments: &mut PgArguments,
    values: &[Value],
    width: usize,
    keys: usize,
) -> sqlx::Result<String> {
    let (mut arrays, mut columns) = (Vec::new(), Vec::new());
    for index in 0..width {
        let column = Column::new(values, index, width, index >= keys);
        let shared = column.shared();
        arguments.add(column).map_err(sqlx::Error::Encode)?;
        arrays.push(format!("unnest(${}) a{index}", arguments.len()));
        columns.push(if index < keys {
            format!("a{index} c{index}")
        } else {
            arguments.add(&*shared).map_err(sqlx::Error::Encode)?;
            format!("coalesce(a{index}, ${}) c{index}", arguments.len())
        });
    }
    Ok(format!(
        "SELECT {} FROM (SELECT {}) a",
        columns.join(", "),
        arrays.join(", ")
    ))
}

pub(super) fn classify(sqlstate: &str) -> DbErrorKind {
    match (sqlstate, sqlstate.get(..2)) {
        ("55P03", _) => DbErrorKind::Locked,
        ("40001" | "40P01" | "23505", _) => DbErrorKind::Raced,
        ("57014", _) | (_, Some("53" | "55" | "58")) => DbErrorKind::Unavailable,
        // 25006 is a primary that has become a standby, and 25P03 an idle transaction that was ended.
        ("25006" | "25P03" | "3D000", _) | (_, Some("08" | "28" | "57")) => {
            DbErrorKind::Disconnected
        }
        _ => DbErrorKind::Rejected,
    }
}
