//! How a type maps to a table. Both dialects' SQL is generated from this.

use std::{
    fmt::{self, Debug, Display},
    hash::Hash,
    sync::Arc,
};

use super::{DbError, Field, Row, Value, load::Place};
use crate::{Id, Item, Timestamp};

/// Columns are listed, written and read in the order of these fields.
pub struct Table {
    pub name: &'static str,
    pub key: &'static [&'static str],
    /// What an update writes. It must include `version` and `update_time`, unless the table is only ever inserted into.
    pub changing: &'static [&'static str],
    pub fixed: &'static [&'static str],
    /// Follow from the rest, and are stored for their indexes. They are never loaded, and written only
    /// when they change, since SQLite would rewrite their index entries regardless.
    pub derived: &'static [&'static str],
    /// Where the rows are read, if another table holds a part of them.
    pub view: Option<View>,
}

#[derive(Clone, Copy)]
pub struct View {
    pub name: &'static str,
    pub adds: &'static [&'static str],
}

impl Table {
    /// Those that are loaded.
    pub fn columns(&self) -> Vec<&'static str> {
        let added = self.view.map_or(&[][..], |view| view.adds);
        [self.key, self.changing, self.fixed, added].concat()
    }

    pub(super) fn source(&self) -> &'static str {
        self.view.map_or(self.name, |view| view.name)
    }

    pub(super) fn is_updated(&self) -> bool {
        !self.changing.is_empty()
    }
}

/// What a query's row can be read as.
pub trait FromRow: Sized + Send {
    fn read(row: &mut Row) -> Result<Self, DbError>;
}

pub trait Record: FromRow + Sync + 'static {
    const TABLE: &'static Table;

    /// Appends the `key` and `changing` columns.
    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>);

    fn write_fixed<'a>(&'a self, _row: &mut Vec<Value<'a>>) {}

    fn write_derived<'a>(&'a self, _row: &mut Vec<Value<'a>>) {}
}

/// A record that is loaded by its key.
pub trait Keyed: Record {
    type Key: Key;

    fn key(&self) -> &Self::Key;

    /// A record that is never updated keeps this one.
    fn version(&self) -> i64 {
        1
    }

    /// Tells a version from another that took its number after the database lost commits.
    fn update_time(&self) -> Option<Timestamp> {
        None
    }
}

pub trait Key: Clone + Debug + Ord + Hash + Send + Sync + 'static {
    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>);
}

impl Key for Id {
    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        row.push(self.into());
    }
}

impl Key for Item {
    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        row.extend([(&self.sku).into(), (&self.location).into()]);
    }
}

impl FromRow for Item {
    fn read(row: &mut Row) -> Result<Self, DbError> {
        Ok(Self {
            sku: row.get()?,
            location: row.get()?,
        })
    }
}

impl<A: Field + Send> FromRow for (A,) {
    fn read(row: &mut Row) -> Result<Self, DbError> {
        Ok((row.get()?,))
    }
}

/// A row as it was found.
pub(super) struct Loaded<R> {
    pub row: Arc<R>,
    pub place: Option<Place>,
}

impl<R: Keyed> Loaded<R> {
    fn write_guard(&self, row: &mut Vec<Value>) {
        row.extend([
            Value::Place(self.place),
            self.row.version().into(),
            self.row.update_time().into(),
        ]);
    }
}

/// Everything that one commit writes.
#[derive(Default)]
pub struct Writes<'a>(pub(super) Vec<Write<'a>>);

pub(super) struct Write<'a> {
    pub table: &'static Table,
    pub action: Action,
    /// Those that follow the key.
    pub columns: Vec<&'static str>,
    pub rows: usize,
    /// Row after row.
    pub values: Vec<Value<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Insert,
    /// Each row ends with its place, and the version and update time that it must still have.
    Update,
    /// Each row is a key, and the same three.
    Delete,
}

impl<'a> Writes<'a> {
    pub fn insert<R: Record>(&mut self, records: impl IntoIterator<Item = &'a R>) {
        let Table {
            changing,
            fixed,
            derived,
            ..
        } = *R::TABLE;
        let columns = [changing, fixed, derived];
        self.add(
            R::TABLE,
            Action::Insert,
            &columns,
            records,
            |record, row| {
                record.write(row);
                record.write_fixed(row);
                record.write_derived(row);
            },
        );
    }

    pub(super) fn update<R: Keyed>(
        &mut self,
        records: impl Iterator<Item = (&'a R, &'a Loaded<R>)>,
    ) {
        let (mut now, mut before) = (Vec::new(), Vec::new());
        let (reindexed, rest): (Vec<_>, Vec<_>) = records.partition(|(record, loaded)| {
            now.clear();
            before.clear();
            record.write_derived(&mut now);
            loaded.row.write_derived(&mut before);
            now != before
        });
        for (records, derived) in [(rest, &[][..]), (reindexed, R::TABLE.derived)] {
            let columns = [R::TABLE.changing, derived];
            self.add(
                R::TABLE,
                Action::Update,
                &columns,
                records,
                |(record, loaded), row| {
                    record.write(row);
                    if !derived.is_empty() {
                        record.write_derived(row);
                    }
                    loaded.write_guard(row);
                },
            );
        }
    }

    pub(super) fn delete<R: Keyed>(&mut self, records: impl Iterator<Item = &'a Loaded<R>>) {
        self.add(R::TABLE, Action::Delete, &[], records, |loaded, row| {
            loaded.row.key().write(row);
            loaded.write_guard(row);
        });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn guarded_rows(&self) -> usize {
        let guarded = self.0.iter().filter(|write| write.is_guarded());
        guarded.map(|write| write.rows).sum()
    }

    fn add<T>(
        &mut self,
        table: &'static Table,
        action: Action,
        columns: &[&[&'static str]],
        records: impl IntoIterator<Item = T>,
        write: impl Fn(T, &mut Vec<Value<'a>>),
    ) {
        let mut values = Vec::new();
        let rows = records
            .into_iter()
            .map(|record| write(record, &mut values))
            .count();
        if rows > 0 {
            self.0.push(Write {
                table,
                action,
                columns: columns.concat(),
                rows,
                values,
            });
        }
    }
}

/// The keys of the first few rows of each table, with the version that each is expected to have.
impl Display for Writes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for write in &self.0 {
            write!(f, "{} ({} rows):", write.table.name, write.rows)?;
            for row in write.values.chunks(write.width()).take(10) {
                row.iter()
                    .take(write.table.key.len())
                    .try_for_each(|key| write!(f, " {key}"))?;
                if let (true, [.., version, _]) = (write.is_guarded(), row) {
                    write!(f, " at version {version}")?;
                }
                f.write_str(",")?;
            }
            f.write_str(" ")?;
        }
        Ok(())
    }
}

impl Write<'_> {
    pub fn width(&self) -> usize {
        self.values.len() / self.rows
    }

    /// It must find every one of its rows as it was loaded.
    pub fn is_guarded(&self) -> bool {
        self.action != Action::Insert
    }

    /// Everything that an insert names.
    pub fn column_list(&self) -> String {
        [self.table.key, &self.columns].concat().join(", ")
    }
}
