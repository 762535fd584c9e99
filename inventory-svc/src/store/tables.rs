//! Each record's columns.

use tandem_shared::{
    Id, Item, Timestamp,
    db::{DbError, FromRow, Json, Key, Keyed, Named, Record, Row, Table, Value},
    feed::{Cursor, FeedEntry},
    lookup::Cacheable,
};

use crate::domain::{Movement, Note, Reservation, Stock};

impl Record for Stock {
    const TABLE: &'static Table = &Table {
        name: "stock",
        key: &["sku", "location"],
        changing: &[
            "version",
            "on_hand",
            "reserved",
            "update_time",
            "last_actor",
        ],
        fixed: &[],
        derived: &[],
        view: None,
    };

    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        write_levels(self, row);
        row.push((&self.last_actor).into());
    }
}

impl FromRow for Stock {
    fn read(row: &mut Row) -> Result<Self, DbError> {
        let levels = read_levels(row)?;
        Ok(Self {
            last_actor: row.get()?,
            ..levels
        })
    }
}

/// The columns that a movement shares with its item.
fn write_levels<'a>(stock: &'a Stock, row: &mut Vec<Value<'a>>) {
    stock.item.write(row);
    row.extend([
        stock.version.into(),
        stock.on_hand.into(),
        stock.reserved.into(),
        stock.update_time.into(),
    ]);
}

fn read_levels(row: &mut Row) -> Result<Stock, DbError> {
    Ok(Stock {
        item: Item::read(row)?,
        version: row.get()?,
        on_hand: row.get()?,
        reserved: row.get()?,
        update_time: row.get()?,
        last_actor: Id::default(),
    })
}

impl Keyed for Stock {
    type Key = Item;

    fn key(&self) -> &Item {
        &self.item
    }

    fn version(&self) -> i64 {
        self.version
    }

    fn update_time(&self) -> Option<Timestamp> {
        Some(self.update_time)
    }
}

impl Cacheable for Stock {
    fn size(&self) -> usize {
        size_of::<Self>() + 2 * (self.item.sku.len() + self.item.location.len())
    }
}

impl Record for Reservation {
    const TABLE: &'static Table = &Table {
        name: "reservations",
        key: &["reservation_id"],
        changing: &[
            "version",
            "lines",
            "owner_version",
            "last_actor",
            "update_time",
        ],
        fixed: &["owner", "refusal", "first_position", "create_time"],
        derived: &["state"],
        view: None,
    };

    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        row.extend([
            (&self.id).into(),
            self.version.into(),
            Value::json(Some(&self.lines)),
            self.owner_version.into(),
            (&self.last_actor).into(),
            self.update_time.into(),
        ]);
    }

    fn write_fixed<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        row.extend([
            (&self.owner).into(),
            Value::json(self.refusal.as_ref()),
            self.first_position.into(),
            self.create_time.into(),
        ]);
    }

    fn write_derived<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        row.push(<&str>::from(self.state()).into());
    }
}

impl FromRow for Reservation {
    fn read(row: &mut Row) -> Result<Self, DbError> {
        Ok(Self {
            id: row.get()?,
            version: row.get()?,
            lines: row.get::<Json<_>>()?.0,
            owner_version: row.get()?,
            last_actor: row.get()?,
            update_time: row.get()?,
            owner: row.get()?,
            refusal: row.json()?,
            first_position: row.optional()?,
            create_time: row.get()?,
        })
    }
}

impl Keyed for Reservation {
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

impl Cacheable for Reservation {}

/// A movement, and its place in the feed.
pub struct Posted {
    pub position: i64,
    pub movement: Movement,
}

impl Record for Posted {
    const TABLE: &'static Table = &Table {
        name: "movements",
        key: &["position"],
        changing: &[],
        fixed: &[
            "sku",
            "location",
            "version",
            "on_hand",
            "reserved",
            "time",
            "kind",
            "on_hand_delta",
            "reserved_delta",
            "reservation_id",
            "reverses_version",
            "reason",
            "actor",
            "caller",
            "trace_id",
        ],
        derived: &[],
        view: None,
    };

    fn write<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        row.push(self.position.into());
    }

    fn write_fixed<'a>(&'a self, row: &mut Vec<Value<'a>>) {
        let movement = &self.movement;
        write_levels(&movement.stock, row);
        row.extend([
            <&str>::from(movement.kind).into(),
            movement.on_hand_delta.into(),
            movement.reserved_delta.into(),
            movement.reservation_id.as_ref().into(),
            movement.reverses_version.into(),
            (&movement.note.reason).into(),
            (&movement.note.actor).into(),
            (&movement.caller).into(),
            movement.trace_id.into(),
        ]);
    }
}

impl FromRow for Posted {
    fn read(row: &mut Row) -> Result<Self, DbError> {
        let position = row.get()?;
        let movement = Movement {
            stock: read_levels(row)?,
            kind: row.get::<Named<_>>()?.0,
            on_hand_delta: row.get()?,
            reserved_delta: row.get()?,
            reservation_id: row.optional()?,
            reverses_version: row.optional()?,
            note: Note {
                reason: row.get()?,
                actor: row.get()?,
            },
            caller: row.get()?,
            trace_id: row.get()?,
        };
        Ok(Self { position, movement })
    }
}

impl FeedEntry for Posted {
    fn cursor(&self) -> Cursor {
        Cursor(self.position, Some(self.movement.stock.update_time))
    }
}
