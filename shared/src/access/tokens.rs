//! Bearer tokens. The file holds only their hashes.

use std::sync::Arc;

use anyhow::{anyhow, ensure};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Caller, Role};
use crate::{Failure, Reason, input};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    token: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    caller: String,
    roles: Vec<Role>,
    sha256: String,
}

pub struct NewToken {
    /// For the caller, and nobody else.
    pub secret: String,
    /// To append to the tokens file.
    pub entry: String,
}

impl NewToken {
    pub fn generate(caller: &str, roles: &[Role]) -> Result<Self, Failure> {
        let caller = input::id("caller", caller)?.into();
        input::not_empty("roles", roles)?;
        let secret = format!(
            "tandem_{}",
            BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
        );
        let entry = Entry {
            caller,
            roles: roles.to_vec(),
            sha256: hex::encode(Sha256::digest(&secret)),
        };
        let entry =
            toml::to_string(&File { token: vec![entry] }).map_err(|_| Failure::internal())?;
        Ok(Self { secret, entry })
    }
}

pub struct Tokens {
    known: Vec<(Hash, Arc<Caller>)>,
    _revoke_on_drop: DropGuard,
}

/// As words, which take an eighth of the comparisons that bytes would.
type Hash = [u64; 4];

fn words(bytes: [u8; 32]) -> Hash {
    let (chunks, _) = bytes.as_chunks();
    std::array::from_fn(|index| u64::from_ne_bytes(chunks[index]))
}

impl Tokens {
    /// No error quotes the file, since someone may have pasted a secret into it.
    pub fn parse(text: &[u8]) -> anyhow::Result<Self> {
        let file: File = toml::from_slice(text).map_err(|error| {
            let before = error
                .span()
                .and_then(|span| text.get(..span.start))
                .unwrap_or_default();
            let line = before.split(|byte| *byte == b'\n').count();
            anyhow!(
                "line {line} is wrong: each [[token]] takes a caller, known roles and a sha256, \
                 as `tandem token new` writes them"
            )
        })?;
        let revoked = CancellationToken::new();
        let mut known = Vec::new();
        for (number, entry) in (1..).zip(file.token) {
            let name = input::id("caller", &entry.caller)
                .map_err(|bad| anyhow!("token {number}: {}", bad.message))?;
            let mut hash = [0; 32];
            let is_hash = hex::decode_to_slice(&entry.sha256, &mut hash).is_ok();
            ensure!(
                is_hash,
                "token {number}: sha256 must be 64 hexadecimal digits"
            );
            let hash = words(hash);
            ensure!(
                known.iter().all(|(other, _)| *other != hash),
                "token {number} is listed twice"
            );
            known.push((
                hash,
                Arc::new(Caller {
                    name,
                    roles: entry.roles,
                    revoked: revoked.clone(),
                }),
            ));
        }
        Ok(Self {
            known,
            _revoke_on_drop: revoked.drop_guard(),
        })
    }

    pub fn authenticate(&self, authorization: Option<&[u8]>) -> Result<Arc<Caller>, Failure> {
        let refuse = |why| Failure::new(Reason::Unauthenticated, why);
        let secret = authorization
            .and_then(|header| header.split_at_checked("Bearer ".len()))
            .filter(|(scheme, secret)| {
                scheme.eq_ignore_ascii_case(b"Bearer ") && !secret.trim_ascii().is_empty()
            })
            .ok_or_else(|| {
                refuse("this service needs a token, sent as `authorization: Bearer TOKEN`")
            })?
            .1;
        let hash = words(Sha256::digest(secret.trim_ascii()).into());
        // Every entry is compared, so the time taken says nothing of which one matched.
        let matches = self
            .known
            .iter()
            .filter(|(known, _)| known.ct_eq(&hash).into());
        let caller = matches.fold(None, |_, (_, caller)| Some(caller));
        caller
            .cloned()
            .ok_or_else(|| refuse("the token is not one that this service knows"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_token_names_its_caller_until_the_file_is_replaced() {
        let token = NewToken::generate("shop \"one\"", &[Role::Checkout]).unwrap();
        assert!(!token.entry.contains(&token.secret));
        let tokens = Tokens::parse(token.entry.as_bytes()).unwrap();
        let try_header = |header: &str| tokens.authenticate(Some(header.as_bytes()));

        let caller = try_header(&format!("bearer {}", token.secret)).unwrap();
        assert_eq!(
            (
                caller.name.as_str(),
                caller.has(Role::Checkout),
                caller.has(Role::Read)
            ),
            ("shop \"one\"", true, false)
        );
        for wrong in ["", "Bearer ", "Bearer tandem_x", &token.secret] {
            assert_eq!(
                try_header(wrong).unwrap_err().reason,
                Reason::Unauthenticated
            );
        }

        drop(tokens);
        assert!(caller.revoked.is_cancelled());
    }

    #[test]
    fn a_wrong_file_is_refused_without_being_quoted() {
        let error = Tokens::parse(b"# tokens\ntoken = \"tandem_secret\"")
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.starts_with("line 2 is wrong") && !error.contains("tandem_secret"),
            "{error}"
        );
    }
}
