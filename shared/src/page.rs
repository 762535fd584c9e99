//! Pages that follow keys, and the opaque tokens that resume them.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Failure,
    db::{Database, FromRow, Query},
    input,
    requests::digest,
};

const DEFAULT_SIZE: usize = 100;
const MAX_SIZE: usize = 1000;

/// Well below the largest message, which leaves room for one row that is larger still.
pub const MAX_BYTES: usize = 1 << 20;

/// A request for the rows that follow the key `after`.
pub struct Page<K> {
    pub size: usize,
    pub after: Option<K>,
    scope: Vec<u8>,
}

pub struct Listed<R> {
    pub rows: Vec<R>,
    /// Empty on the last page.
    pub next_page_token: String,
}

impl<R> Listed<R> {
    /// The rows as messages, and the token.
    pub fn convert<M: for<'r> From<&'r R>>(self) -> (Vec<M>, String) {
        (
            self.rows.iter().map(M::from).collect(),
            self.next_page_token,
        )
    }
}

impl<K: Serialize + DeserializeOwned> Page<K> {
    /// `scope` names the listing and its filters: a token works only where it came from.
    pub fn parse(size: i32, token: &str, scope: impl Serialize) -> Result<Self, Failure> {
        let size = match input::number("page_size", size.into(), 0..=i64::MAX)? {
            0 => DEFAULT_SIZE,
            size => (size as usize).min(MAX_SIZE),
        };
        let scope = serde_json::to_vec(&scope).map_err(|_| Failure::internal())?;
        let foreign = || {
            Failure::invalid(
                "page_token",
                "did not come from this listing with these filters",
            )
        };
        let after = (!token.is_empty())
            .then(|| decode(&scope, token).ok_or_else(foreign))
            .transpose()?;
        Ok(Self { size, after, scope })
    }

    pub fn token(&self, after: &K) -> String {
        encode(&self.scope, after)
    }

    /// One more than fits tells whether another page follows.
    pub fn limit(&self) -> usize {
        self.size + 1
    }

    /// `query` is sorted by `key`, starts after [`Page::after`] and ends at [`Page::limit`].
    pub async fn fetch<R: FromRow>(
        &self,
        database: &Database,
        query: Query<'_>,
        key: impl Fn(&R) -> K,
    ) -> Result<Listed<R>, Failure> {
        let mut fetched = database.fetch_within(query, MAX_BYTES).await?;
        let more = fetched.cut_short || fetched.rows.len() > self.size;
        fetched.rows.truncate(self.size);
        let last = fetched.rows.last().filter(|_| more);
        let next_page_token = last.map(|row| self.token(&key(row))).unwrap_or_default();
        Ok(Listed {
            rows: fetched.rows,
            next_page_token,
        })
    }
}

/// The checksum catches a token that was cut or mixed up. It keeps no secret.
pub(crate) fn encode(scope: &[u8], place: &impl Serialize) -> String {
    let place = serde_json::to_vec(place).unwrap_or_default();
    BASE64_URL_SAFE_NO_PAD.encode([&digest(&[scope, &place])[..], &place].concat())
}

pub(crate) fn decode<K: DeserializeOwned>(scope: &[u8], token: &str) -> Option<K> {
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(token).ok()?;
    let (checksum, place) = bytes.split_first_chunk()?;
    (*checksum == digest(&[scope, place])).then(|| serde_json::from_slice(place).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(token: &str, scope: &str) -> Result<Option<i64>, Failure> {
        Page::parse(0, token, scope).map(|page| page.after)
    }

    #[test]
    fn a_token_resumes_only_the_listing_that_made_it() {
        let token = Page::parse(0, "", "stock").unwrap().token(&7);
        assert_eq!(after(&token, "stock"), Ok(Some(7)));
        for (token, scope) in [(&*token, "orders"), (&token[1..], "stock"), ("!", "stock")] {
            assert_eq!(
                after(token, scope).unwrap_err().get("field"),
                Some("page_token")
            );
        }
    }

    #[test]
    fn a_page_size_has_a_default_and_a_ceiling() {
        let size = |asked| Page::<i64>::parse(asked, "", ()).map(|page| page.size).ok();
        assert_eq!(
            [0, 1, 5000, -1].map(size),
            [Some(100), Some(1), Some(1000), None]
        );
    }
}
