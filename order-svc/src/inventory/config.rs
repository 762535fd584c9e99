//! How to reach inventory, and with which credentials.

use std::{
    net::{IpAddr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use http::Uri;
use tonic::{
    metadata::AsciiMetadataValue,
    transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity},
};

#[derive(Clone, clap::Args)]
pub struct InventoryConfig {
    /// Where inventory-svc listens. Calls are spread over every address that its host resolves to
    #[arg(
        long,
        env = "TANDEM_INVENTORY_URL",
        value_name = "URL",
        default_value = "http://127.0.0.1:50052",
        hide_env_values = true
    )]
    pub inventory_url: Uri,

    /// File with the token to call inventory-svc with, which needs the order-service role
    #[arg(long, env = "TANDEM_INVENTORY_TOKEN_FILE", value_name = "FILE")]
    pub inventory_token_file: Option<PathBuf>,

    /// Authorities to trust for inventory-svc's certificate, in PEM [default: the system's]
    #[arg(long, env = "TANDEM_INVENTORY_TLS_CA", value_name = "FILE")]
    pub inventory_tls_ca: Option<PathBuf>,

    /// Certificate chain to show inventory-svc, in PEM
    #[arg(
        long,
        env = "TANDEM_INVENTORY_TLS_CERT",
        value_name = "FILE",
        requires = "inventory_tls_key"
    )]
    pub inventory_tls_cert: Option<PathBuf>,

    /// Private key of --inventory-tls-cert, in PEM
    #[arg(
        long,
        env = "TANDEM_INVENTORY_TLS_KEY",
        value_name = "FILE",
        requires = "inventory_tls_cert"
    )]
    pub inventory_tls_key: Option<PathBuf>,
}

impl InventoryConfig {
    pub fn local(inventory_url: Uri) -> Self {
        Self {
            inventory_url,
            inventory_token_file: None,
            inventory_tls_ca: None,
            inventory_tls_cert: None,
            inventory_tls_key: None,
        }
    }

    pub(super) fn target(&self, plaintext: bool) -> anyhow::Result<Target> {
        let url = &self.inventory_url;
        let (secure, default_port) = match url.scheme_str() {
            Some("https") => (true, 443),
            Some("http") => (false, 80),
            _ => bail!("--inventory-url must start with http:// or https://"),
        };
        let host = url
            .host()
            .context("--inventory-url names no host")?
            .trim_matches(['[', ']']);
        if !secure {
            let has_tls_files =
                self.inventory_tls_ca.is_some() || self.inventory_tls_cert.is_some();
            ensure!(
                !has_tls_files,
                "--inventory-url must start with https:// for the TLS files to be used"
            );
            let is_loopback = host == "localhost"
                || host
                    .parse::<IpAddr>()
                    .is_ok_and(|address| address.is_loopback());
            ensure!(
                is_loopback || plaintext || self.inventory_token_file.is_none(),
                "the token would reach {host} unencrypted: use https:// in --inventory-url, \
                 or pass --plaintext if a mesh encrypts for this service"
            );
        }
        Ok(Target {
            origin: url.clone(),
            host: host.to_owned(),
            port: url.port_u16().unwrap_or(default_port),
            secure,
        })
    }

    /// In the order that [`Target::credentials`] takes them.
    pub(super) fn files(self) -> [Option<PathBuf>; 4] {
        [
            self.inventory_token_file,
            self.inventory_tls_ca,
            self.inventory_tls_cert,
            self.inventory_tls_key,
        ]
    }
}

#[derive(Clone)]
pub struct Target {
    origin: Uri,
    pub host: String,
    pub port: u16,
    secure: bool,
}

pub struct Credentials {
    pub authorization: Option<AsciiMetadataValue>,
    tls: Option<ClientTlsConfig>,
}

impl Target {
    pub fn credentials(
        &self,
        [token, ca, cert, key]: [Option<&[u8]>; 4],
    ) -> anyhow::Result<Credentials> {
        let authorization = token.map(bearer).transpose()?;
        let tls = self.secure.then(|| {
            let tls = ClientTlsConfig::new().domain_name(&self.host);
            let tls = match ca {
                Some(ca) => tls.ca_certificate(Certificate::from_pem(ca)),
                None => tls.with_native_roots(),
            };
            cert.zip(key).into_iter().fold(tls, |tls, (cert, key)| {
                tls.identity(Identity::from_pem(cert, key))
            })
        });
        let credentials = Credentials { authorization, tls };
        self.endpoint(self.origin.clone(), &credentials)?;
        Ok(credentials)
    }

    /// One connection to one replica, made when it is first needed and again whenever it breaks.
    pub fn channel(
        &self,
        address: SocketAddr,
        credentials: &Credentials,
    ) -> anyhow::Result<Channel> {
        let scheme = if self.secure { "https" } else { "http" };
        Ok(self
            .endpoint(format!("{scheme}://{address}").parse()?, credentials)?
            .connect_lazy())
    }

    fn endpoint(&self, url: Uri, credentials: &Credentials) -> anyhow::Result<Endpoint> {
        let endpoint = Endpoint::from(url)
            .origin(self.origin.clone())
            .connect_timeout(Duration::from_secs(1))
            .http2_keep_alive_interval(Duration::from_secs(5))
            .keep_alive_timeout(Duration::from_secs(5));
        Ok(match &credentials.tls {
            Some(tls) => endpoint.tls_config(tls.clone())?,
            None => endpoint,
        })
    }
}

fn bearer(token: &[u8]) -> anyhow::Result<AsciiMetadataValue> {
    let token = token.trim_ascii();
    ensure!(
        !token.is_empty() && token.iter().all(u8::is_ascii_graphic),
        "the token file must hold one token and nothing else"
    );
    let mut value = AsciiMetadataValue::try_from([b"Bearer ", token].concat())?;
    value.set_sensitive(true);
    Ok(value)
}
