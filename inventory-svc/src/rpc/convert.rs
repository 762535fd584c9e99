//! Inventory's records as the contract's messages.

use tandem_proto::inventory::v1 as proto;

use crate::{
    domain::{Line, MovementKind, Reservation, ReservationState, Stock},
    store::Posted,
};

impl From<&Stock> for proto::Stock {
    fn from(stock: &Stock) -> Self {
        Self {
            sku: stock.item.sku.to_string(),
            location: stock.item.location.to_string(),
            on_hand: stock.on_hand,
            reserved: stock.reserved,
            available: stock.available(),
            version: stock.version,
            update_time: Some(stock.update_time.into()),
        }
    }
}

pub fn without_lines(reservation: &Reservation) -> proto::Reservation {
    let state = match reservation.state() {
        ReservationState::Held => proto::ReservationState::Held,
        ReservationState::Shipped => proto::ReservationState::Shipped,
        ReservationState::Released => proto::ReservationState::Released,
        ReservationState::Refused => proto::ReservationState::Refused,
    };
    proto::Reservation {
        reservation_id: reservation.id.to_string(),
        state: state.into(),
        version: reservation.version,
        lines: Vec::new(),
        owner_version: reservation.owner_version,
        create_time: Some(reservation.create_time.into()),
        update_time: Some(reservation.update_time.into()),
    }
}

impl From<&Reservation> for proto::Reservation {
    fn from(reservation: &Reservation) -> Self {
        let line = |line: &Line| proto::ReservationLine {
            sku: line.item.sku.to_string(),
            location: line.item.location.to_string(),
            quantity: line.quantity,
            stock_version: line.stock_version,
            shipped: line.totals.shipped,
            released: line.totals.released,
            restocked: line.totals.restocked,
        };
        Self {
            lines: reservation.lines.iter().map(line).collect(),
            ..without_lines(reservation)
        }
    }
}

impl From<&Posted> for proto::Movement {
    fn from(Posted { movement, .. }: &Posted) -> Self {
        let kind = match movement.kind {
            MovementKind::Set => proto::MovementKind::Set,
            MovementKind::Adjust => proto::MovementKind::Adjust,
            MovementKind::Reserve => proto::MovementKind::Reserve,
            MovementKind::Release => proto::MovementKind::Release,
            MovementKind::Ship => proto::MovementKind::Ship,
            MovementKind::Restock => proto::MovementKind::Restock,
        };
        Self {
            stock: Some((&movement.stock).into()),
            kind: kind.into(),
            on_hand_delta: movement.on_hand_delta,
            reserved_delta: movement.reserved_delta,
            reservation_id: movement
                .reservation_id
                .as_deref()
                .unwrap_or_default()
                .to_owned(),
            reverses_version: movement.reverses_version.unwrap_or(0),
            reason: movement.note.reason.to_string(),
            caller: movement.caller.to_string(),
            actor: movement.note.actor.to_string(),
            trace_id: movement.trace_id.to_string(),
        }
    }
}
