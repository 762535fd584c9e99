//! What PostgreSQL does its own way: sessions, migration, and a turn that can be taken at the last moment.

use std::{str::FromStr, time::Duration};

use futures::TryStreamExt;
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, Executor, PgConnection, PgPool,
    migrate::Migrator,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use super::{
    DbError, DbErrorKind, FromRow, Query, READERS, Turn, Wanted, Writes,
    load::Pass,
    postgres_statements::{Bound, SHORT_WAIT, Sorter, Statement},
    query::{Fetched, collect},
};

/// A frozen or vanished replica loses its turn after these. They are set in every transaction that
/// holds it between statements, so that they apply behind a pooler too.
const TIME_LIMITS: &str = "SET LOCAL idle_in_transaction_session_timeout = '3s'; \
    SET LOCAL statement_timeout = '8s'; SET LOCAL lock_timeout = '5s'";

/// A plan made while a table is empty would scan it whole, and be kept as it grows. Forbidding the
/// scan inflates costs, which would in turn set off JIT compilation.
const SESSION: &str = "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; \
    SET plan_cache_mode = force_generic_plan; SET statement_timeout = '8s'; \
    SET lock_timeout = '5s'; SET tcp_user_timeout = '5s'; \
    SET tcp_keepalives_idle = 3; SET tcp_keepalives_interval = 1; \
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
            // A batch's statements differ by the tables that it touches.
            .statement_cache_capacity(256)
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
             SET LOCAL lock_timeout = '{SHORT_WAIT}'"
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

    fn statement(&self, query: &Query) -> sqlx::Result<Bound> {
        Statement::new(self.schema).with_values(self.render(query), &query.values)
    }

    /// Loads every part in one round trip and one snapshot, and with `turn`, the counter too.
    pub async fn load(
        &self,
        connection: &mut PgConnection,
        turn: bool,
        parts: &mut [Wanted<'_>],
        pass: Pass,
    ) -> Result<Option<Turn>, DbError> {
        let statement = Statement::new(self.schema).load(turn, parts, pass)?;
        let mut rows = statement.fetch(connection);
        let mut sorter = Sorter::new(turn, parts, pass);
        while let Some(row) = rows.try_next().await? {
            sorter.take(&row)?;
        }
        Ok(sorter.turn)
    }

    /// Writes every table in one round trip. Outside a transaction, that commits it too.
    pub async fn write(
        &self,
        connection: &mut PgConnection,
        turn: &Turn,
        previous: i64,
        writes: &Writes<'_>,
    ) -> Result<(), DbError> {
        let statement = Statement::new(self.schema).write(turn, previous, writes)?;
        // Its row is sent ahead of the commit. Only the end of the reply says that it is on disk.
        match statement.fetch_all(connection).await?.len() {
            0 => Err(DbError::overtaken()),
            _ => Ok(()),
        }
    }
}

async fn prepare_session(connection: &mut PgConnection) -> sqlx::Result<()> {
    connection.execute(SESSION).await.map(drop)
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
