//! Checks which indexes serve a service's queries, on the SQL and the settings that it really uses.

use std::{env, fs};

use anyhow::{Context, ensure};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, Row};

use super::{Backend, Care, Database, Query, Schema};
use crate::tasks::Tasks;

pub struct Expected<'a> {
    pub query: Query<'a>,
    /// Words that the plan must contain: an index's name, in each database.
    pub postgres: &'static str,
    pub sqlite: &'static str,
}

impl<'a> Expected<'a> {
    pub fn index(query: Query<'a>, name: &'static str) -> Self {
        Self {
            query,
            postgres: name,
            sqlite: name,
        }
    }

    pub fn key(query: Query<'a>, postgres: &'static str) -> Self {
        Self {
            query,
            postgres,
            sqlite: "PRIMARY KEY",
        }
    }
}

pub struct PlanCheck<'a> {
    pub schema: Schema,
    /// Statements that fill the tables with a shop's history.
    pub history: Vec<Query<'static>>,
    pub expected: Vec<Expected<'a>>,
}

impl PlanCheck<'_> {
    pub async fn on_sqlite(&self) -> anyhow::Result<()> {
        let folder = env::temp_dir().join(scratch_name());
        fs::create_dir(&folder)?;
        let outcome = self
            .run(&format!("sqlite://{}/plans.db", folder.display()))
            .await;
        fs::remove_dir_all(folder)?;
        outcome
    }

    pub async fn on_postgres(&self) -> anyhow::Result<()> {
        let server = env::var("TANDEM_TEST_POSTGRES_URL").context("TANDEM_TEST_POSTGRES_URL")?;
        let (mut admin, name) = (PgConnection::connect(&server).await?, scratch_name());
        admin
            .execute(AssertSqlSafe(format!("CREATE DATABASE {name}")))
            .await?;
        let separator = if server.contains('?') { '&' } else { '?' };
        let outcome = self.run(&format!("{server}{separator}dbname={name}")).await;
        admin
            .execute(AssertSqlSafe(format!("DROP DATABASE {name} WITH (FORCE)")))
            .await?;
        outcome
    }

    /// A plan is kept as a table grows, so the one made while it is empty must be right too.
    async fn run(&self, url: &str) -> anyhow::Result<()> {
        let database = Database::open(url, self.schema, &Tasks::default()).await?;
        database.migrated().await;
        let mut faults = self.faults(&database, "empty").await?;
        let mut history = self.history.clone();
        history.extend(
            matches!(database.0.backend, Backend::Postgres(_)).then(|| Query::new("ANALYZE")),
        );
        database
            .begin(Care::InTurn)
            .await?
            .execute(&history)
            .await?;
        faults.extend(self.faults(&database, "full").await?);
        database.close().await;
        ensure!(faults.is_empty(), "{}", faults.join("\n\n"));
        Ok(())
    }

    async fn faults(&self, database: &Database, tables: &str) -> anyhow::Result<Vec<String>> {
        let mut faults = Vec::new();
        for expected in &self.expected {
            let (index, sql, plan) = plan(database, expected).await?;
            if !plan.contains(index) || plan.contains("Seq Scan") {
                faults.push(format!(
                    "with {tables} tables, {index} should serve\n{sql}\n{plan}"
                ));
            }
        }
        Ok(faults)
    }
}

async fn plan(
    database: &Database,
    expected: &Expected<'_>,
) -> anyhow::Result<(&'static str, String, String)> {
    Ok(match &database.0.backend {
        Backend::Postgres(backend) => {
            let sql = backend.render(&expected.query);
            // The plan is a generic one, which never sees the values.
            let arguments = vec!["NULL"; expected.query.values.len()].join(", ");
            let arguments = if arguments.is_empty() {
                arguments
            } else {
                format!("({arguments})")
            };
            let explain = format!(
                "PREPARE checked AS {sql}; EXPLAIN (COSTS OFF) EXECUTE checked{arguments}; DEALLOCATE checked"
            );
            let rows = backend.readers.fetch_all(AssertSqlSafe(explain)).await?;
            (
                expected.postgres,
                sql,
                rows.iter()
                    .map(|row| row.get(0))
                    .collect::<Vec<&str>>()
                    .join("\n"),
            )
        }
        Backend::Sqlite(backend) => {
            let sql = backend.render(&expected.query);
            let rows = backend
                .readers
                .fetch_all(AssertSqlSafe(format!("EXPLAIN QUERY PLAN {sql}")))
                .await?;
            (
                expected.sqlite,
                sql,
                rows.iter()
                    .map(|row| row.get(3))
                    .collect::<Vec<&str>>()
                    .join("\n"),
            )
        }
    })
}

fn scratch_name() -> String {
    format!("tandem_plans_{:x}", rand::random::<u64>())
}
