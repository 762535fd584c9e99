//! The flags that both services take.

use std::{net::SocketAddr, num::NonZeroUsize, path::PathBuf, time::Duration};

use anyhow::ensure;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const RETENTION: Duration = DAY.saturating_mul(30);
const MAX_IN_FLIGHT: u32 = 4096;
const MAX_CONNECTION_AGE: Duration = Duration::from_secs(300);

// No `Debug`: the database's URL may hold a password.
#[derive(Clone, clap::Args)]
pub struct ServerConfig {
    /// Address to serve gRPC on
    #[arg(long, env = "TANDEM_LISTEN", value_name = "ADDRESS", required = false)]
    pub listen: SocketAddr,

    /// sqlite://FILE, or postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(
        long,
        env = "TANDEM_DATABASE_URL",
        hide_env_values = true,
        value_name = "URL",
        required = false
    )]
    pub database_url: String,

    /// Address to serve /metrics, /healthz and /readyz on, over plain HTTP
    #[arg(long, env = "TANDEM_ADMIN_LISTEN", value_name = "ADDRESS")]
    pub admin_listen: Option<SocketAddr>,

    /// Hashes of the tokens that may call, with their roles. Required off loopback
    #[arg(long, env = "TANDEM_TOKENS_FILE", value_name = "FILE")]
    pub tokens_file: Option<PathBuf>,

    /// Certificate chain to serve TLS with, in PEM
    #[arg(
        long,
        env = "TANDEM_TLS_CERT",
        value_name = "FILE",
        requires = "tls_key"
    )]
    pub tls_cert: Option<PathBuf>,

    /// Private key of --tls-cert, in PEM
    #[arg(
        long,
        env = "TANDEM_TLS_KEY",
        value_name = "FILE",
        requires = "tls_cert"
    )]
    pub tls_key: Option<PathBuf>,

    /// Accept only clients with a certificate from these authorities, in PEM
    #[arg(
        long,
        env = "TANDEM_TLS_CLIENT_CA",
        value_name = "FILE",
        requires = "tls_cert"
    )]
    pub tls_client_ca: Option<PathBuf>,

    /// Allow connections without TLS off loopback, because a mesh encrypts them
    #[arg(long, env = "TANDEM_PLAINTEXT", value_parser = clap::builder::BoolishValueParser::new())]
    pub plaintext: bool,

    /// How long request ids, failed orders and refused reservations are kept; at least 1d
    #[arg(long, env = "TANDEM_RETENTION", value_name = "DURATION", default_value_t = RETENTION.into())]
    pub retention: humantime::Duration,

    /// Calls served at once. Listings are refused at half of it, and new orders at three quarters
    #[arg(long, env = "TANDEM_MAX_IN_FLIGHT", value_name = "CALLS", default_value_t = MAX_IN_FLIGHT,
          value_parser = clap::value_parser!(u32).range(4..))]
    pub max_in_flight: u32,

    /// Ask clients to reconnect after about this long, so that they spread over new replicas
    #[arg(long, env = "TANDEM_MAX_CONNECTION_AGE", value_name = "DURATION", default_value_t = MAX_CONNECTION_AGE.into())]
    pub max_connection_age: humantime::Duration,

    /// Threads that serve calls [default: half of the cores, from 1 to 4]
    #[arg(long, env = "TANDEM_THREADS", value_name = "COUNT")]
    pub threads: Option<NonZeroUsize>,
}

impl ServerConfig {
    /// The defaults, whatever the environment says.
    pub fn local(listen: SocketAddr, database_url: &str) -> Self {
        Self {
            listen,
            database_url: database_url.to_owned(),
            admin_listen: None,
            tokens_file: None,
            tls_cert: None,
            tls_key: None,
            tls_client_ca: None,
            plaintext: false,
            retention: RETENTION.into(),
            max_in_flight: MAX_IN_FLIGHT,
            max_connection_age: MAX_CONNECTION_AGE.into(),
            threads: None,
        }
    }

    pub(super) fn check(&self) -> anyhow::Result<()> {
        ensure!(
            *self.retention >= DAY,
            "--retention must be at least 1d, so that a late repeat is still recognised"
        );
        let ages = Duration::from_secs(1)..=DAY * 365;
        ensure!(
            ages.contains(&self.max_connection_age),
            "--max-connection-age must be from 1s to 365d"
        );
        let listen = self.listen;
        if !listen.ip().to_canonical().is_loopback() {
            ensure!(
                self.tokens_file.is_some(),
                "anyone who can reach {listen} could call this service: make a token with \
                 `tandem token new` and pass --tokens-file, or listen on 127.0.0.1"
            );
            ensure!(
                self.tls_cert.is_some() || self.plaintext,
                "tokens would reach {listen} unencrypted: pass --tls-cert and --tls-key, \
                 or --plaintext if a mesh encrypts for this service"
            );
        }
        Ok(())
    }
}
