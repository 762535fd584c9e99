//! Rows asked for by key, from any number of tables at once.

use super::{DbError, FromRow, Key, Keyed, Row, Table, Value};

/// The keys to look up in one table, and who takes the rows that exist. No key is listed twice.
pub struct Wanted<'a> {
    pub(super) table: &'static Table,
    pub(super) keys: Vec<Value<'a>>,
    pub(super) sink: &'a mut dyn Sink,
}

impl<'a> Wanted<'a> {
    pub(super) fn new<'k: 'a, R: Keyed>(
        keys: impl IntoIterator<Item = &'k R::Key>,
        sink: &'a mut dyn Sink,
    ) -> Self {
        let mut values = Vec::new();
        keys.into_iter().for_each(|key| key.write(&mut values));
        Self {
            table: R::TABLE,
            keys: values,
            sink,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    Read,
    /// Learns which rows exist, ahead of a `Lock` pass.
    Survey,
    /// Locks the rows, and leaves out any that someone else holds.
    Lock,
}

/// Where PostgreSQL keeps a row (its `ctid`), which spares an update the way through the index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place(pub(super) [u8; 6]);

pub(super) trait Sink: Send {
    fn take(&mut self, row: &mut Row, place: Option<Place>, pass: Pass) -> Result<(), DbError>;

    /// A `Lock` pass left out a row that exists.
    fn met_locks(&self) -> bool {
        false
    }
}

impl<R: FromRow> Sink for Vec<R> {
    fn take(&mut self, row: &mut Row, _: Option<Place>, _: Pass) -> Result<(), DbError> {
        R::read(row).map(|record| self.push(record))
    }
}
