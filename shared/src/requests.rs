//! Request ids, which let any call be repeated.

use prost::{Message, Name};
use sha2::{Digest, Sha256};

use crate::{
    Failure, Id, Timestamp,
    access::Call,
    db::{DbError, FromRow, Keyed, Record, Row, Rows, Table, Value},
    input,
    lookup::Cacheable,
};

/// A request's id, and what binds it to its caller, call and content.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestId {
    pub id: Id,
    pub fingerprint: i64,
}

impl RequestId {
    /// `request` must be normalized first, so that two spellings of one request are the same content.
    pub fn new<M: Message + Name>(id: Id, call: &Call, request: &M) -> Self {
        let parts = [
            call.caller.name.as_bytes(),
            M::NAME.as_bytes(),
            &request.encode_to_vec(),
        ];
        Self {
            id,
            fingerprint: i64::from_be_bytes(digest(&parts)),
        }
    }

    pub fn parse(id: &str) -> Result<Id, Failure> {
        input::id("request_id", id)
    }

    /// Refuses a request whose id was first used with another fingerprint.
    fn check(&self, first: i64) -> Result<(), Failure> {
        if self.fingerprint != first {
            return Err(Failure::reused("request_id", &self.id));
        }
        Ok(())
    }
}

/// Stored, so it must stay the same in every release.
pub(crate) fn digest(parts: &[&[u8]]) -> [u8; 8] {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_be_bytes());
        hash.update(part);
    }
    hash.finalize().first_chunk().copied().unwrap_or_default()
}

/// A request that has been carried out.
pub struct Request {
    id: RequestId,
    /// What a repeat cannot learn from the resource that it names.
    pub outcome: Option<Id>,
    create_time: Option<Timestamp>,
}

/// How long a request is remembered.
pub enum Kept {
    /// For the retention period.
    From(Timestamp),
    /// Until whoever deletes what it made deletes it too.
    WithItsOutcome,
}

impl Rows<Request> {
    /// The earlier request that this one repeats, if any.
    pub fn repeated(&self, id: &RequestId) -> Result<Option<&Request>, Failure> {
        let earlier = self.get(&id.id)?;
        earlier
            .map(|earlier| id.check(earlier.id.fingerprint).map(|()| &**earlier))
            .transpose()
    }

    pub fn remember(&mut self, id: &RequestId, outcome: Option<Id>, kept: Kept) {
        self.put(Request {
            id: id.clone(),
            outcome,
            create_time: match kept {
                Kept::From(now) => Some(now),
                Kept::WithItsOutcome => None,
            },
        });
    }
}

impl Record for Request {
    const TABLE: &'static Table = &Table {
        name: "requests",
        key: &["request_id"],
        changing: &[],
        fixed: &["fingerprint", "outcome", "create_time"],
        derived: &[],
        view: None,
    };

    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        row.push((&self.id.id).into());
    }

    fn write_fixed<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        row.extend([
            self.id.fingerprint.into(),
            self.outcome.as_ref().into(),
            self.create_time.into(),
        ]);
    }
}

impl FromRow for Request {
    fn read(row: &mut Row) -> Result<Self, DbError> {
        Ok(Self {
            id: RequestId {
                id: row.get()?,
                fingerprint: row.get()?,
            },
            outcome: row.optional()?,
            create_time: row.optional()?,
        })
    }
}

impl Keyed for Request {
    type Key = Id;

    fn key(&self) -> &Id {
        &self.id.id
    }
}

impl Cacheable for Request {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fingerprint_is_the_same_in_every_release() {
        assert_eq!(hex::encode(digest(&[b"a", b"bc"])), "3fafa1cf2f19a7c1");
    }
}
