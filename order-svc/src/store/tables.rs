//! Each record's columns.

use tandem_shared::{
    Id, Timestamp,
    db::{DbError, FromRow, Json, Key, Keyed, Named, Record, Row, Table, Value, View},
    feed::{Cursor, FeedEntry},
    lookup::Cacheable,
};

use crate::domain::{Details, Event, Line, Order, Reference, Return, State, Transfer, Units};

/// The indexed form of a state. Placing an order does not change it, so that commit touches no index.
pub fn stage(state: State) -> &'static str {
    match state {
        State::Creating | State::AwaitingPayment => "OPEN",
        other => other.into(),
    }
}

impl Record for Order {
    const TABLE: &'static Table = &Table {
        name: "orders",
        key: &["order_id"],
        changing: &[
            "version",
            "state",
            "lines",
            "paid",
            "refunded",
            "payment_id",
            "pay_by",
            "note",
            "returns",
            "failure",
            "last_actor",
            "last_event",
            "update_time",
        ],
        fixed: &[
            "request_id",
            "customer_id",
            "currency",
            "fees",
            "total",
            "caller",
            "traceparent",
            "create_time",
        ],
        derived: &["stage", "refund_due", "open_return_id", "marked"],
        view: Some(View {
            name: "whole_orders",
            adds: &["pending"],
        }),
    };

    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        row.extend([
            (&self.id).into(),
            self.version.into(),
            <&str>::from(self.state).into(),
            Value::json(Some(&self.lines)),
            self.paid.into(),
            self.refunded.into(),
            self.payment_id.as_ref().into(),
            self.pay_by.into(),
            (&self.note).into(),
            Value::json(Some(&self.returns).filter(|returns| !returns.is_empty())),
            Value::json(self.failure.as_ref()),
            (&self.last_actor).into(),
            <&str>::from(self.last_event).into(),
            self.update_time.into(),
        ]);
    }

    fn write_fixed<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        row.extend([
            (&self.request_id).into(),
            (&self.customer_id).into(),
            (&self.currency).into(),
            self.fees.into(),
            self.total.into(),
            (&self.caller).into(),
            (&self.traceparent).into(),
            self.create_time.into(),
        ]);
    }

    fn write_derived<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        row.extend([
            stage(self.state).into(),
            self.refund_due().into(),
            self.open_return().map(|open| &open.return_id).into(),
            // Only a new version sets a mark, so a row that was written without one has none.
            self.pending.as_ref().map(|_| 1).into(),
        ]);
    }
}

impl FromRow for Order {
    fn read(row: &mut Row) -> Result<Self, DbError> {
        Ok(Self {
            id: row.get()?,
            version: row.get()?,
            state: row.get::<Named<_>>()?.0,
            lines: row.get::<Json<_>>()?.0,
            paid: row.get()?,
            refunded: row.get()?,
            payment_id: row.optional()?,
            pay_by: row.get()?,
            note: row.get()?,
            returns: row.json()?.unwrap_or_default(),
            failure: row.json()?,
            last_actor: row.get()?,
            last_event: row.get::<Named<_>>()?.0,
            update_time: row.get()?,
            request_id: row.get()?,
            customer_id: row.get()?,
            currency: row.get()?,
            fees: row.get()?,
            total: row.get()?,
            caller: row.get()?,
            traceparent: row.get()?,
            create_time: row.get()?,
            pending: row.json()?,
        })
    }
}

impl Keyed for Order {
    type Key = Id;

    fn key(&self) -> &Id {
        &self.id
    }

    fn version(&self) -> i64 {
        self.version
    }

    fn update_time(&self) -> Option<Timestamp> {
        Some(self.update_time)
    }
}

impl Cacheable for Order {
    fn size(&self) -> usize {
        let line = |line: &Line| size_of::<Line>() + line.item.sku.len() + line.item.location.len();
        let one_return = |found: &Return| {
            let comment = found
                .review
                .as_ref()
                .map_or(0, |review| review.comment.len());
            size_of::<Return>()
                + found.reason.len()
                + comment
                + 2 * found.lines.len() * size_of::<Units>()
        };
        size_of::<Self>()
            + 256
            + self.note.len()
            + self
                .lines
                .iter()
                .map(line)
                .chain(self.returns.iter().map(one_return))
                .sum::<usize>()
    }
}

/// An event, and its place in the feed if it has one.
pub struct Posted {
    pub position: Option<i64>,
    pub event: Event,
}

impl Record for Posted {
    const TABLE: &'static Table = &Table {
        name: "events",
        key: &["order_id", "version"],
        changing: &[],
        fixed: &[
            "kind",
            "state",
            "refund_due",
            "time",
            "customer_id",
            "currency",
            "caller",
            "trace_id",
            "reference",
            "details",
            "position",
        ],
        derived: &[],
        view: None,
    };

    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        row.extend([(&self.event.order_id).into(), self.event.version.into()]);
    }

    fn write_fixed<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        let event = &self.event;
        row.extend([
            <&str>::from(event.kind).into(),
            <&str>::from(event.state).into(),
            event.refund_due.into(),
            event.time.into(),
            (&event.customer_id).into(),
            (&event.currency).into(),
            (&event.caller).into(),
            event.trace_id.into(),
            event.reference.as_ref().into(),
            Value::json(Some(&event.details).filter(|details| **details != Details::default())),
            self.position.into(),
        ]);
    }
}

impl FromRow for Posted {
    fn read(row: &mut Row) -> Result<Self, DbError> {
        let event = Event {
            order_id: row.get()?,
            version: row.get()?,
            kind: row.get::<Named<_>>()?.0,
            state: row.get::<Named<_>>()?.0,
            refund_due: row.get()?,
            time: row.get()?,
            customer_id: row.get()?,
            currency: row.get()?,
            caller: row.get()?,
            trace_id: row.get()?,
            reference: row.optional()?,
            details: row.json()?.unwrap_or_default(),
        };
        Ok(Self {
            event,
            position: row.optional()?,
        })
    }
}

impl FeedEntry for Posted {
    fn cursor(&self) -> Cursor {
        Cursor(self.position.unwrap_or(0), Some(self.event.time))
    }
}

impl Key for Reference {
    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        row.extend([(&self.id).into(), <&str>::from(self.kind).into()]);
    }
}

/// It is stored as its event, and only read as this.
impl Record for Transfer {
    const TABLE: &'static Table = &Table {
        name: "transfers",
        key: &["reference", "kind"],
        changing: &[],
        fixed: &["order_id", "details"],
        derived: &[],
        view: None,
    };

    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        self.reference.write(row);
    }
}

impl FromRow for Transfer {
    fn read(row: &mut Row) -> Result<Self, DbError> {
        let reference = Reference {
            id: row.get()?,
            kind: row.get::<Named<_>>()?.0,
        };
        Ok(Self::of(reference, row.get()?, &row.get::<Json<_>>()?.0))
    }
}

impl Keyed for Transfer {
    type Key = Reference;

    fn key(&self) -> &Reference {
        &self.reference
    }
}
