//! A batch's orders, kept in two tables: an order's pending mark has a row of its own.

use std::sync::Arc;

use tandem_shared::{
    Failure, Id, Timestamp,
    db::{DbError, FromRow, Json, Keyed, Record, Row, Rows, Table, Value, Writes},
};

use crate::domain::{Order, Pending};

#[derive(Default)]
pub struct MarkedOrders {
    pub orders: Rows<Order>,
    /// An order is read with its mark, so these are loaded only to be locked, or in their order's stead.
    pub marks: Rows<Mark>,
}

impl MarkedOrders {
    pub fn get(&self, id: &Id) -> Result<Option<&Arc<Order>>, Failure> {
        // Either row may be one that an outsider holds.
        self.marks.get(id)?;
        self.orders.get(id)
    }

    pub fn put(&mut self, order: Order) -> Arc<Order> {
        let before = self.orders.get(&order.id).unwrap_or_default();
        if let Some(mark) = before.and_then(|before| Mark::of(before)) {
            self.marks.assume(Arc::new(mark));
        }
        match Mark::of(&order) {
            Some(mark) => drop(self.marks.put(mark)),
            None => self.marks.remove(&order.id),
        }
        self.orders.put(order)
    }

    pub fn write<'a>(&'a self, writes: &mut Writes<'a>) {
        // Only the mark can change without a new version.
        self.orders
            .write_unless(writes, |now, before| now.version == before.version);
        self.marks.write(writes);
    }
}

/// It follows its order's version and update time, so it can show that a copy of the order is current.
pub struct Mark {
    order_id: Id,
    version: i64,
    update_time: Timestamp,
    pending: Pending,
}

impl Mark {
    pub fn vouches_for(marks: &Rows<Self>, order: &Order) -> bool {
        let mark = marks.get(&order.id).unwrap_or_default();
        mark.is_some_and(|mark| {
            (mark.version, mark.update_time) == (order.version, order.update_time)
        })
    }

    fn of(order: &Order) -> Option<Self> {
        order.pending.clone().map(|pending| Self {
            order_id: order.id.clone(),
            version: order.version,
            update_time: order.update_time,
            pending,
        })
    }
}

impl Record for Mark {
    const TABLE: &'static Table = &Table {
        name: "stock_updates",
        key: &["order_id"],
        changing: &["version", "update_time", "pending"],
        fixed: &[],
        derived: &["since", "retry_at"],
        view: None,
    };

    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        row.extend([
            (&self.order_id).into(),
            self.version.into(),
            self.update_time.into(),
            Value::json(Some(&self.pending)),
        ]);
    }

    fn write_derived<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        row.extend([self.pending.since.into(), self.pending.retry_at.into()]);
    }
}

impl FromRow for Mark {
    fn read(row: &mut Row) -> Result<Self, DbError> {
        Ok(Self {
            order_id: row.get()?,
            version: row.get()?,
            update_time: row.get()?,
            pending: row.get::<Json<_>>()?.0,
        })
    }
}

impl Keyed for Mark {
    type Key = Id;

    fn key(&self) -> &Id {
        &self.order_id
    }

    fn version(&self) -> i64 {
        self.version
    }

    fn update_time(&self) -> Option<Timestamp> {
        Some(self.update_time)
    }
}
