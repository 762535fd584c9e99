//! The rows of one table that a batch has loaded, and what it has done to them.

use std::sync::Arc;

use foldhash::{HashSet, fast::RandomState};
use indexmap::IndexMap;

use super::{
    DbError, Keyed, Row, Wanted, Writes,
    load::{Pass, Place, Sink},
    record::Loaded,
};
use crate::{Failure, Reason};

pub struct Rows<R: Keyed> {
    slots: IndexMap<R::Key, Slot<R>, RandomState>,
    /// Held by a transaction outside Tandem.
    locked: HashSet<R::Key>,
}

struct Slot<R> {
    /// `None` once this batch has removed it.
    row: Option<Arc<R>>,
    /// `None` for a row that this batch made.
    loaded: Option<Loaded<R>>,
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

impl<R: Keyed> Sink for Rows<R> {
    fn take(&mut self, row: &mut Row, place: Option<Place>, pass: Pass) -> Result<(), DbError> {
        let record = R::read(row)?;
        if pass == Pass::Survey && R::TABLE.is_updated() {
            self.locked.insert(record.key().clone());
            return Ok(());
        }
        if pass == Pass::Lock {
            self.locked.remove(record.key());
        }
        self.keep(Arc::new(record), place);
        Ok(())
    }

    fn met_locks(&self) -> bool {
        !self.locked.is_empty()
    }
}

impl<R: Keyed> Rows<R> {
    /// Asks for those of `keys` that are not here yet.
    pub fn want<'a>(&'a mut self, mut keys: Vec<&'a R::Key>) -> Wanted<'a> {
        keys.retain(|key| !self.slots.contains_key(*key));
        // In key order, one look-up finds the pages of the last still in the processor's cache.
        keys.sort_unstable();
        keys.dedup();
        Wanted::new::<R>(keys, self)
    }

    /// Takes `row` as stored, unless it was loaded. Only for a row that will be changed, since the
    /// version check on that write is all that proves it current.
    pub fn assume(&mut self, row: Arc<R>) {
        self.keep(row, None);
    }

    fn keep(&mut self, row: Arc<R>, place: Option<Place>) {
        let key = row.key().clone();
        self.slots.entry(key).or_insert(Slot {
            row: Some(Arc::clone(&row)),
            loaded: Some(Loaded { row, place }),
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
        Ok(self.slots.get(key).and_then(|slot| slot.row.as_ref()))
    }

    pub fn put(&mut self, row: R) -> Arc<R> {
        let row = Arc::new(row);
        match self.slots.get_mut(row.key()) {
            Some(slot) => (slot.row, slot.changed) = (Some(Arc::clone(&row)), true),
            None => {
                let slot = Slot {
                    row: Some(Arc::clone(&row)),
                    loaded: None,
                    changed: true,
                };
                self.slots.insert(row.key().clone(), slot);
            }
        }
        row
    }

    pub fn remove(&mut self, key: &R::Key) {
        if let Some(slot) = self.slots.get_mut(key) {
            (slot.row, slot.changed) = (None, true);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<R>> {
        self.slots.values().flat_map(|slot| &slot.row)
    }

    pub fn changed(&self) -> impl Iterator<Item = &Arc<R>> {
        self.changed_slots().flat_map(|slot| &slot.row)
    }

    /// Each changed row once, however many commands changed it.
    pub fn write<'a>(&'a self, writes: &mut Writes<'a>) {
        self.write_unless(writes, |_, _| false);
    }

    /// Leaves out the rows that are `the_same` in this table as when they were loaded.
    pub fn write_unless<'a>(&'a self, writes: &mut Writes<'a>, the_same: fn(&R, &R) -> bool) {
        let changes = || {
            self.changed_slots()
                .map(|slot| (slot.row.as_deref(), slot.loaded.as_ref()))
        };
        let kept = changes().filter_map(|(row, loaded)| row.zip(loaded));
        writes.update(kept.filter(|(row, loaded)| !the_same(row, &loaded.row)));
        writes.insert(changes().filter_map(|(row, loaded)| row.filter(|_| loaded.is_none())));
        writes.delete(changes().filter_map(|(row, loaded)| loaded.filter(|_| row.is_none())));
    }

    fn changed_slots(&self) -> impl Iterator<Item = &Slot<R>> {
        self.slots.values().filter(|slot| slot.changed)
    }
}
