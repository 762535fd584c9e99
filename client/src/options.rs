//! How a client connects, and how long it keeps trying.

use std::{fmt, time::Duration};

use tonic::{
    metadata::AsciiMetadataValue,
    transport::{Certificate, ClientTlsConfig, Endpoint, Identity, Uri},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(15);
const KEEPALIVE_TIMEOUT: Duration = Duration::from_secs(10);

/// Settings for [`Orders`](crate::Orders) and [`Inventory`](crate::Inventory).
///
/// ```no_run
/// use std::{fs, time::Duration};
///
/// # async fn connect() -> Result<(), Box<dyn std::error::Error>> {
/// let options = tandem_client::Options::new()
///     .token(fs::read_to_string("token")?)
///     .tls_ca(fs::read("ca.pem")?)
///     .retry_for(Duration::from_secs(5));
/// let orders = tandem_client::Orders::new("https://orders.example.com", &options)?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Options {
    token: Option<String>,
    ca: Option<Certificate>,
    identity: Option<Identity>,
    pub(crate) attempt_timeout: Duration,
    pub(crate) retry_for: Duration,
}

/// A URL or an option that no call could work with.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The URL is not `http://HOST:PORT` or `https://HOST:PORT`.
    #[error("{0:?} is not a URL such as http://127.0.0.1:50051 or https://orders.example.com")]
    Url(String),
    /// The token cannot be sent in a header.
    #[error("a token is one word of printable ASCII, and this one is not")]
    Token,
    /// Certificates were given for a connection that would not be encrypted.
    #[error("TLS certificates were given, but {0} is not an https:// URL")]
    NotHttps(String),
    /// A certificate or a key is unusable.
    #[error("cannot set up TLS")]
    Tls(#[source] tonic::transport::Error),
}

impl Options {
    /// No token, the system's root certificates, 10 s for an attempt, and retries for 30 s.
    pub fn new() -> Self {
        Self {
            token: None,
            ca: None,
            identity: None,
            // Above the 5 s after which CreateOrder gives its own verdict.
            attempt_timeout: Duration::from_secs(10),
            retry_for: Duration::from_secs(30),
        }
    }

    /// Sends this bearer token. Space around it, such as a file's last newline, is dropped.
    pub fn token(mut self, token: impl AsRef<str>) -> Self {
        self.token = Some(token.as_ref().trim().to_owned());
        self
    }

    /// Trusts these PEM certificates instead of the system's.
    pub fn tls_ca(mut self, pem: impl AsRef<[u8]>) -> Self {
        self.ca = Some(Certificate::from_pem(pem));
        self
    }

    /// Presents this PEM certificate and key, for mutual TLS.
    pub fn tls_identity(mut self, certificate: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Self {
        self.identity = Some(Identity::from_pem(certificate, key));
        self
    }

    /// Gives up on one attempt after this long, or after an hour if that is shorter.
    pub fn attempt_timeout(mut self, timeout: Duration) -> Self {
        self.attempt_timeout = timeout.min(Duration::from_secs(3600));
        self
    }

    /// Starts no new attempt once a call is this old. A feed that has begun resumes for ever.
    pub fn retry_for(mut self, duration: Duration) -> Self {
        self.retry_for = duration;
        self
    }

    /// Repeats no call that may have reached the service, and ends a feed at its first break.
    pub fn without_retries(self) -> Self {
        self.retry_for(Duration::ZERO)
    }

    pub(crate) fn authorization(&self) -> Result<Option<AsciiMetadataValue>, SetupError> {
        let Some(token) = &self.token else {
            return Ok(None);
        };
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(SetupError::Token);
        }
        let mut header = AsciiMetadataValue::try_from(format!("Bearer {token}"))
            .map_err(|_| SetupError::Token)?;
        header.set_sensitive(true);
        Ok(Some(header))
    }

    pub(crate) fn endpoint(&self, url: &str) -> Result<Endpoint, SetupError> {
        let bad_url = || SetupError::Url(url.to_owned());
        let uri: Uri = url.parse().map_err(|_| bad_url())?;
        let endpoint = Endpoint::from(uri)
            .connect_timeout(CONNECT_TIMEOUT)
            // Without pings, a quiet feed would wait for ever on a host that has vanished.
            .http2_keep_alive_interval(KEEPALIVE_INTERVAL)
            .keep_alive_timeout(KEEPALIVE_TIMEOUT);
        match endpoint.uri().scheme_str() {
            Some("https") => endpoint.tls_config(self.tls()).map_err(SetupError::Tls),
            Some("http") if self.ca.is_none() && self.identity.is_none() => Ok(endpoint),
            Some("http") => Err(SetupError::NotHttps(url.to_owned())),
            _ => Err(bad_url()),
        }
    }

    fn tls(&self) -> ClientTlsConfig {
        let tls = match &self.ca {
            Some(ca) => ClientTlsConfig::new().ca_certificate(ca.clone()),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        match &self.identity {
            Some(identity) => tls.identity(identity.clone()),
            None => tls,
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

/// Leaves out the token and the key.
impl fmt::Debug for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Options")
            .field("attempt_timeout", &self.attempt_timeout)
            .field("retry_for", &self.retry_for)
            .finish_non_exhaustive()
    }
}
