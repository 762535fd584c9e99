//! The rows of one table that a batch has loaded, and what it has done to them.

use std::sync::Arc;

use foldhash::{HashSet, fast::RandomState};
use indexmap::IndexMap;

use super::{Care, DbError, Keyed, Transaction, Writes};
use crate::{Failure, Reason};

pub struct Rows<R: Keyed> {
    slots: IndexMap<R::Key, Slot<R>, RandomState>,
    /// Held by a transaction outside Tandem.
    locked: HashSet<R::Key>,
}

struct Slot<R> {
    row: Arc<R>,
    /// `None` for a row that this batch made.
    loaded_version: Option<i64>,
    changed: bool,
}

impl<R: Keyed> Default for Rows<R> {
    fn default() -> Self {
        Self {
            slots: IndexMap::default(),
            locked: HashSet::default(),
        }
    }
}

impl<R: Keyed> Rows<R> {
    /// Loads those of `keys` that are not here yet, with one statement.
    pub async fn load(
        &mut self,
        transaction: &mut Transaction<'_>,
        keys: Vec<&R::Key>,
    ) -> Result<(), DbError> {
        let wanted = keys
            .into_iter()
            .filter(|key| !self.slots.contains_key(*key));
        // In key order, one look-up finds the pages of the last still in the processor's cache.
        let mut keys: Vec<_> = wanted.collect();
        keys.sort_unstable();
        keys.dedup();
        let mut rows: Vec<R> = transaction.load(keys, false).await?;
        if transaction.care == Care::Thorough && !R::TABLE.changing.is_empty() {
            let existing: Vec<_> = rows.iter().map(|row| row.key().clone()).collect();
            rows = transaction.load(&existing, true).await?;
            self.locked.extend(existing);
            for row in &rows {
                self.locked.remove(row.key());
            }
            transaction.met_locks |= !self.locked.is_empty();
        }
        self.slots.reserve(rows.len());
        rows.into_iter().for_each(|row| self.assume(Arc::new(row)));
        Ok(())
    }

    /// Takes `row` as stored, unless it was loaded. Only for a row that will be changed, since the
    /// version check on that write is all that proves it current.
    pub fn assume(&mut self, row: Arc<R>) {
        let loaded_version = Some(row.version());
        let key = row.key().clone();
        self.slots.entry(key).or_insert(Slot {
            row,
            loaded_version,
            changed: false,
        });
    }

    pub fn get(&self, key: &R::Key) -> Result<Option<&Arc<R>>, Failure> {
        if self.locked.contains(key) {
            let message = format!(
                "another transaction keeps this row of {} locked; repeat the call with the same id",
                R::TABLE.name
            );
            return Err(Failure::new(Reason::DatabaseUnavailable, message));
        }
        Ok(self.slots.get(key).map(|slot| &slot.row))
    }

    pub fn put(&mut self, row: R) -> Arc<R> {
        let row = Arc::new(row);
        match self.slots.get_mut(row.key()) {
            Some(slot) => (slot.row, slot.changed) = (Arc::clone(&row), true),
            None => {
                let slot = Slot {
                    row: Arc::clone(&row),
                    loaded_version: None,
                    changed: true,
                };
                self.slots.insert(row.key().clone(), slot);
            }
        }
        row
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<R>> {
        self.slots.values().map(|slot| &slot.row)
    }

    pub fn changed(&self) -> impl Iterator<Item = &Arc<R>> {
        self.changed_slots().map(|slot| &slot.row)
    }

    /// Each changed row once, however many commands changed it.
    pub fn write<'a>(&'a self, writes: &mut Writes<'a>) {
        writes.update(
            self.changed_slots()
                .filter_map(|slot| Some((&*slot.row, slot.loaded_version?))),
        );
        let new = self
            .changed_slots()
            .filter(|slot| slot.loaded_version.is_none());
        writes.insert(new.map(|slot| &*slot.row));
    }

    fn changed_slots(&self) -> impl Iterator<Item = &Slot<R>> {
        self.slots.values().filter(|slot| slot.changed)
    }
}
