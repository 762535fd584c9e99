//! Where the services are, and how to call them.

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use tandem_client::{Inventory, Options, Orders};

use crate::error::{Error, Result};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Services {
    /// The order service
    #[arg(long, global = true, value_name = "URL", env = "TANDEM_ORDERS_URL")]
    #[arg(hide_env_values = true, default_value = "http://127.0.0.1:50051")]
    pub orders_url: String,
    /// The inventory service
    #[arg(long, global = true, value_name = "URL", env = "TANDEM_INVENTORY_URL")]
    #[arg(hide_env_values = true, default_value = "http://127.0.0.1:50052")]
    pub inventory_url: String,
    /// A file that holds your token; without it, $TANDEM_TOKEN is used
    #[arg(long, global = true, value_name = "FILE", env = "TANDEM_TOKEN_FILE")]
    #[arg(hide_env_values = true)]
    token_file: Option<PathBuf>,
    /// Certificates to trust instead of the system's (PEM)
    #[arg(long, global = true, value_name = "FILE", env = "TANDEM_TLS_CA")]
    #[arg(hide_env_values = true)]
    tls_ca: Option<PathBuf>,
    /// Your certificate, for mutual TLS (PEM)
    #[arg(long, global = true, value_name = "FILE", env = "TANDEM_TLS_CERT")]
    #[arg(hide_env_values = true)]
    tls_cert: Option<PathBuf>,
    /// That certificate's key (PEM)
    #[arg(long, global = true, value_name = "FILE", env = "TANDEM_TLS_KEY")]
    #[arg(hide_env_values = true)]
    tls_key: Option<PathBuf>,
    /// How long to repeat a call that gets no answer
    #[arg(long, global = true, value_name = "DURATION", env = "TANDEM_RETRY_FOR")]
    #[arg(hide_env_values = true, default_value = "2s", value_parser = humantime::parse_duration)]
    retry_for: Duration,
}

impl Services {
    pub fn orders(&self) -> Result<Orders> {
        Ok(Orders::new(&self.orders_url, &self.options()?)?)
    }

    pub fn inventory(&self) -> Result<Inventory> {
        Ok(Inventory::new(&self.inventory_url, &self.options()?)?)
    }

    pub fn options(&self) -> Result<Options> {
        let mut options = Options::new().retry_for(self.retry_for);
        // A token has no flag of its own: other users can read a command line.
        if let Some(path) = &self.token_file {
            options = options.token(read(path)?);
        } else if let Some(token) = env::var_os("TANDEM_TOKEN").filter(|token| !token.is_empty()) {
            options = options.token(token.to_string_lossy());
        }
        if let Some(path) = &self.tls_ca {
            options = options.tls_ca(read(path)?);
        }
        match (&self.tls_cert, &self.tls_key) {
            (Some(cert), Some(key)) => Ok(options.tls_identity(read(cert)?, read(key)?)),
            (None, None) => Ok(options),
            _ => Err(Error::usage("--tls-cert and --tls-key go together")),
        }
    }
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|cause| Error::unreadable(path, &cause))
}
