//! What a reservation holds, and what has become of it.

use serde::{Deserialize, Serialize};
use tandem_shared::{Cause, Failure, Id, Item, Reason, Timestamp};

use super::{Movement, MovementKind, Note, Stock, unknown_stock};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reservation {
    pub id: Id,
    pub version: i64,
    /// Empty if it was released before its Reserve arrived.
    pub lines: Vec<Line>,
    pub owner_version: i64,
    /// The caller that made it.
    pub owner: Id,
    pub last_actor: Id,
    pub refusal: Option<Failure>,
    /// Where its RESERVE movements start in the ledger, which the store knows.
    pub first_position: Option<i64>,
    pub create_time: Timestamp,
    pub update_time: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub item: Item,
    pub quantity: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_version: Option<i64>,
    /// The version that the deduction produced, and that a release reverses.
    pub stock_version: i64,
    #[serde(default, skip_serializing_if = "Totals::are_zero")]
    pub totals: Totals,
}

/// What has become of a line's units since it was reserved. None of these ever falls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    #[serde(skip_serializing_if = "tandem_shared::is_zero")]
    pub shipped: i64,
    #[serde(skip_serializing_if = "tandem_shared::is_zero")]
    pub released: i64,
    #[serde(skip_serializing_if = "tandem_shared::is_zero")]
    pub restocked: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
pub enum ReservationState {
    Held,
    Shipped,
    Released,
    Refused,
}

/// What an operation changes. With no reservation, nothing.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub reservation: Option<Reservation>,
    pub movements: Vec<Movement>,
}

/// Finds an item's current levels. It fails if they cannot be had just now.
pub trait Shelf<'s>: Fn(&Item) -> Result<Option<&'s Stock>, Failure> {}

impl<'s, F: Fn(&Item) -> Result<Option<&'s Stock>, Failure>> Shelf<'s> for F {}

impl Totals {
    fn are_zero(&self) -> bool {
        *self == Self::default()
    }
}

impl Line {
    pub fn held(&self) -> i64 {
        self.quantity - self.totals.shipped - self.totals.released
    }
}

impl Reservation {
    pub fn state(&self) -> ReservationState {
        if self.refusal.is_some() {
            ReservationState::Refused
        } else if self.lines.iter().any(|line| line.held() > 0) {
            ReservationState::Held
        } else if self.lines.iter().any(|line| line.totals.shipped > 0) {
            ReservationState::Shipped
        } else {
            ReservationState::Released
        }
    }

    pub(super) fn new(id: &Id, lines: Vec<Line>, refusal: Option<Failure>, cause: &Cause) -> Self {
        Self {
            id: id.clone(),
            version: 1,
            lines,
            owner_version: 0,
            owner: cause.caller.clone(),
            last_actor: cause.caller.clone(),
            refusal,
            first_position: None,
            create_time: cause.now,
            update_time: cause.now,
        }
    }

    /// Brings each line up to the totals that `target` gives for it.
    pub(super) fn advance<'s>(
        &self,
        target: impl Fn(&Line) -> Totals,
        reason: &Id,
        shelf: impl Shelf<'s>,
        cause: &Cause,
    ) -> Result<(Self, Vec<Movement>), Failure> {
        let note = Note {
            reason: reason.clone(),
            actor: Id::default(),
        };
        let mut next = Self {
            version: self.version + 1,
            last_actor: cause.caller.clone(),
            update_time: cause.now,
            ..self.clone()
        };
        let mut movements = Vec::new();
        for line in &mut next.lines {
            let (before, after) = (line.totals, target(line));
            if before == after {
                continue;
            }
            line.totals = after;
            let mut stock = shelf(&line.item)?
                .ok_or_else(|| unknown_stock(&line.item))?
                .clone();
            let shipped = after.shipped - before.shipped;
            // Each is a delta on today's levels. Writing back an old figure would erase the sales since.
            for (kind, on_hand, reserved) in [
                (MovementKind::Ship, -shipped, -shipped),
                (MovementKind::Release, 0, before.released - after.released),
                (MovementKind::Restock, after.restocked - before.restocked, 0),
            ] {
                if (on_hand, reserved) != (0, 0) {
                    let movement = Movement {
                        reservation_id: Some(self.id.clone()),
                        reverses_version: (kind == MovementKind::Release)
                            .then_some(line.stock_version),
                        ..stock.moved(kind, on_hand, reserved, &note, cause)
                    };
                    stock = movement.stock.clone();
                    movements.push(movement);
                }
            }
        }
        Ok((next, movements))
    }
}

pub fn unknown_reservation(id: &str) -> Failure {
    Failure::new(
        Reason::UnknownReservation,
        format!("there is no reservation {id}"),
    )
    .with("reservation_id", id)
}

/// Who is asking to change a reservation.
pub struct Holder<'a> {
    pub name: &'a str,
    pub acts_for_orders: bool,
}

impl Holder<'_> {
    pub fn may_change(&self, id: &str, stored: Option<&Reservation>) -> Result<(), Failure> {
        let problem = match id.starts_with(tandem_proto::ORDER_ID_PREFIX) {
            true if !self.acts_for_orders => "belongs to an order; change the order instead",
            false if stored.is_some_and(|stored| stored.owner != self.name) => {
                "belongs to another caller"
            }
            _ => return Ok(()),
        };
        Err(Failure::new(
            Reason::Forbidden,
            format!("reservation {id} {problem}"),
        ))
    }
}
