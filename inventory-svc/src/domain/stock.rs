//! An item's levels, and the movements that change them.

use opentelemetry::TraceId;
use tandem_shared::{Cause, Failure, Id, Item, Reason, Shortage, Timestamp};

/// Deliveries stop here, which leaves every later sum far from overflow.
const MAX_ON_HAND: i64 = 1_000_000_000_000_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stock {
    pub item: Item,
    pub version: i64,
    pub on_hand: i64,
    pub reserved: i64,
    pub update_time: Timestamp,
    pub last_actor: Id,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
pub enum MovementKind {
    Set,
    Adjust,
    Reserve,
    Release,
    Ship,
    Restock,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Movement {
    /// The item just after the change.
    pub stock: Stock,
    pub kind: MovementKind,
    pub on_hand_delta: i64,
    pub reserved_delta: i64,
    pub reservation_id: Option<Id>,
    pub reverses_version: Option<i64>,
    pub note: Note,
    pub caller: Id,
    pub trace_id: TraceId,
}

/// Why a change was made, and for whom. Either may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Note {
    pub reason: Id,
    pub actor: Id,
}

impl Stock {
    pub fn available(&self) -> i64 {
        self.on_hand - self.reserved
    }

    /// The only way that an item changes: by one version, with the movement that records it.
    pub(super) fn moved(
        &self,
        kind: MovementKind,
        on_hand_delta: i64,
        reserved_delta: i64,
        note: &Note,
        cause: &Cause,
    ) -> Movement {
        let stock = Self {
            item: self.item.clone(),
            version: self.version + 1,
            on_hand: self.on_hand + on_hand_delta,
            reserved: self.reserved + reserved_delta,
            update_time: cause.now,
            last_actor: cause.actor_or_caller(&note.actor),
        };
        Movement {
            stock,
            kind,
            on_hand_delta,
            reserved_delta,
            reservation_id: None,
            reverses_version: None,
            note: note.clone(),
            caller: cause.caller.clone(),
            trace_id: cause.trace_id,
        }
    }

    pub(super) fn check_version(&self, expected: Option<i64>) -> Result<(), Failure> {
        match expected {
            Some(expected) if expected != self.version => Err(Failure::conflict(
                "stock",
                &self.item,
                expected,
                self.version,
                &self.last_actor,
            )
            .with_item(&self.item)),
            _ => Ok(()),
        }
    }

    fn check_on_hand(&self, expected: i64) -> Result<(), Failure> {
        if expected == self.on_hand {
            return Ok(());
        }
        let Self {
            item,
            on_hand,
            last_actor,
            ..
        } = self;
        let message = format!(
            "stock {item} has {on_hand} on hand, not {expected}, last changed by {last_actor}; count it again"
        );
        Err(Failure::new(Reason::VersionConflict, message)
            .with("resource", "stock")
            .with_item(item)
            .with("expected_on_hand", expected)
            .with("current_on_hand", on_hand)
            .with("current_version", self.version)
            .with("last_actor", last_actor))
    }
}

pub fn unknown_stock(item: &Item) -> Failure {
    Failure::new(
        Reason::UnknownStock,
        format!("there is no stock record for {item}; set its count first"),
    )
    .with_item(item)
}

#[derive(Clone, Debug)]
pub struct Count {
    pub item: Item,
    pub on_hand: i64,
    pub precondition: Precondition,
}

#[derive(Clone, Copy, Debug)]
pub enum Precondition {
    Absent,
    Version(i64),
    OnHand(i64),
    None,
}

impl Count {
    /// No movement if the shelf already agrees. A count may leave less than is reserved: the shelf is a fact.
    pub fn decide(
        &self,
        stored: Option<&Stock>,
        note: &Note,
        cause: &Cause,
    ) -> Result<Option<Movement>, Failure> {
        let item = &self.item;
        let Some(stock) = stored else {
            if let Precondition::Version(_) | Precondition::OnHand(_) = self.precondition {
                return Err(unknown_stock(item));
            }
            let nothing = Stock {
                item: item.clone(),
                version: 0,
                on_hand: 0,
                reserved: 0,
                update_time: cause.now,
                last_actor: Id::default(),
            };
            return Ok(Some(nothing.moved(
                MovementKind::Set,
                self.on_hand,
                0,
                note,
                cause,
            )));
        };
        match self.precondition {
            Precondition::Absent => {
                let message = format!(
                    "{item} exists already; to count it again, give expected_version, expected_on_hand or force"
                );
                return Err(Failure::new(Reason::StockExists, message).with_item(item));
            }
            Precondition::Version(expected) => stock.check_version(Some(expected))?,
            Precondition::OnHand(expected) => stock.check_on_hand(expected)?,
            Precondition::None => {}
        }
        let delta = self.on_hand - stock.on_hand;
        Ok((delta != 0).then(|| stock.moved(MovementKind::Set, delta, 0, note, cause)))
    }
}

#[derive(Clone, Debug)]
pub struct Adjustment {
    pub item: Item,
    pub delta: i64,
    pub expected_version: Option<i64>,
}

impl Adjustment {
    /// A loss may take units that are promised, but not more than the building holds.
    pub fn decide(
        &self,
        stored: Option<&Stock>,
        note: &Note,
        cause: &Cause,
    ) -> Result<Movement, Failure> {
        let stock = stored.ok_or_else(|| unknown_stock(&self.item))?;
        stock.check_version(self.expected_version)?;
        let after = stock.on_hand + self.delta;
        if self.delta < 0 && after < 0 {
            let shortage = Shortage {
                item: self.item.clone(),
                requested: -self.delta,
                available: stock.on_hand,
            };
            Failure::unless_enough(vec![shortage])?;
        }
        if self.delta > 0 && after > MAX_ON_HAND {
            return Err(Failure::invalid(
                "delta",
                format!("would take on_hand above {MAX_ON_HAND}"),
            ));
        }
        Ok(stock.moved(MovementKind::Adjust, self.delta, 0, note, cause))
    }
}
