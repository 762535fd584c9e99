use std::{env, thread};

use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection, query_scalar};
use tempfile::TempDir;
use url::Url;

use crate::{PostgresRelay, Service};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Sqlite,
    Postgres,
}

/// One test's storage for both services, removed when it is dropped.
pub enum Database {
    Sqlite(TempDir),
    Postgres { server: Url, name: String },
}

/// An outsider's connection, which keeps its locks until it is dropped.
pub enum Session {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

impl Database {
    pub async fn create(backend: Backend) -> Self {
        match backend {
            Backend::Sqlite => Self::Sqlite(TempDir::new().unwrap()),
            Backend::Postgres => {
                let server = env::var("TANDEM_TEST_POSTGRES_URL");
                Self::create_on(&server.expect("no PostgreSQL is named: use tests/run")).await
            }
        }
    }

    pub async fn create_on(server: &str) -> Self {
        let name = format!("tandem_test_{:016x}", rand::random::<u64>());
        let created = on_postgres(server, format!("CREATE DATABASE {name}")).await;
        created.unwrap();
        let server = server.parse().unwrap();
        Self::Postgres { server, name }
    }

    pub fn backend(&self) -> Backend {
        match self {
            Self::Sqlite(_) => Backend::Sqlite,
            Self::Postgres { .. } => Backend::Postgres,
        }
    }

    pub fn url(&self, service: Service) -> String {
        match self {
            Self::Sqlite(directory) => {
                let directory = directory.path().display();
                format!("sqlite://{directory}/{}.db", service.program())
            }
            Self::Postgres { server, name } => server.join(name).unwrap().into(),
        }
    }

    /// The URL for one replica, which reaches PostgreSQL through a relay of its own.
    pub(crate) async fn relayed_url(&self, service: Service) -> (String, Option<PostgresRelay>) {
        let Self::Postgres { server, .. } = self else {
            return (self.url(service), None);
        };
        let relay = PostgresRelay::start(server.socket_addrs(|| Some(5432)).unwrap()).await;
        let mut url: Url = self.url(service).parse().unwrap();
        url.set_ip_host(relay.address.ip()).unwrap();
        url.set_port(Some(relay.address.port())).unwrap();
        // The relay has to recognise a COMMIT.
        url.set_query(Some("sslmode=disable"));
        (url.into(), Some(relay))
    }

    /// Runs SQL on a service's tables, behind its back.
    pub async fn execute(&self, service: Service, sql: &str) {
        self.session(service, sql).await;
    }

    pub async fn rows(&self, service: Service, table: &str) -> usize {
        let sql = AssertSqlSafe(format!("SELECT count(*) FROM {table}"));
        let count: sqlx::Result<i64> = match self.session(service, "SELECT 1").await {
            Session::Sqlite(mut session) => query_scalar(sql).fetch_one(&mut session).await,
            Session::Postgres(mut session) => query_scalar(sql).fetch_one(&mut session).await,
        };
        count.unwrap().try_into().unwrap()
    }

    /// Locks what a write to the rows of `table` that match `condition` needs.
    pub async fn lock(&self, service: Service, table: &str, condition: &str) -> Session {
        let sql = match self {
            Self::Sqlite(_) => "BEGIN IMMEDIATE".into(),
            Self::Postgres { .. } => {
                format!("BEGIN; SELECT FROM {table} WHERE {condition} FOR UPDATE")
            }
        };
        self.session(service, &sql).await
    }

    async fn session(&self, service: Service, sql: &str) -> Session {
        let url = self.url(service);
        match self {
            Self::Sqlite(_) => {
                let mut connection = SqliteConnection::connect(&url).await.unwrap();
                let sql = AssertSqlSafe(format!("PRAGMA busy_timeout = 60000; {sql}"));
                sqlx::raw_sql(sql).execute(&mut connection).await.unwrap();
                Session::Sqlite(connection)
            }
            Self::Postgres { .. } => {
                let sql = format!("SET search_path = {}; {sql}", service.schema());
                Session::Postgres(on_postgres(&url, sql).await.unwrap())
            }
        }
    }
}

async fn on_postgres(url: &str, sql: String) -> sqlx::Result<PgConnection> {
    let mut connection = PgConnection::connect(url).await?;
    let statement = sqlx::raw_sql(AssertSqlSafe(sql));
    statement.execute(&mut connection).await?;
    Ok(connection)
}

impl Drop for Database {
    fn drop(&mut self) {
        let Self::Postgres { server, name } = self else {
            return;
        };
        let removal = on_postgres(server.as_str(), format!("DROP DATABASE {name} (FORCE)"));
        // A runtime cannot block on a future from one of its own threads.
        thread::scope(|scope| {
            scope.spawn(|| {
                let mut runtime = tokio::runtime::Builder::new_current_thread();
                let _ = runtime.enable_all().build().unwrap().block_on(removal);
            });
        });
    }
}
