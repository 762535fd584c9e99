use std::sync::Arc;

use anyhow::Context;
use rustls::{
    RootCertStore, ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};

/// ring is what sqlx and tonic are built with, and it needs no more than a C compiler.
#[allow(
    deprecated,
    reason = "deprecated only for its lack of post-quantum key exchange"
)]
pub fn crypto_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub fn server_config([chain, key, client_ca]: [Option<&[u8]>; 3]) -> anyhow::Result<ServerConfig> {
    let provider = Arc::new(crypto_provider());
    let verifier = match client_ca {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(authorities) => {
            let mut roots = RootCertStore::empty();
            for authority in certificates(authorities).context("--tls-client-ca")? {
                roots.add(authority)?;
            }
            WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(&provider))
                .build()?
        }
    };
    let chain = certificates(chain.unwrap_or_default()).context("--tls-cert")?;
    // The parser's own error could quote the key.
    let key = PrivateKeyDer::from_pem_slice(key.unwrap_or_default())
        .ok()
        .context("--tls-key holds no private key in PEM")?;
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(verifier)
        .with_single_cert(chain, key)?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    Ok(config)
}

fn certificates(pem: &[u8]) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_slice_iter(pem)
        .collect::<Result<Vec<_>, _>>()
        .ok();
    found
        .filter(|found| !found.is_empty())
        .context("it holds no certificate in PEM")
}
