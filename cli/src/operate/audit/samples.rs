//! For the unit tests: an order for five units of A, and its reservation.

use tandem_proto::{
    inventory::v1::{Reservation, ReservationLine, ReservationState},
    order::v1::{Order, OrderLine, OrderState},
};

pub fn order(state: OrderState, shipped: i64, cancelled: i64) -> Order {
    Order {
        order_id: "ord_1".into(),
        version: 4,
        state: state.into(),
        lines: vec![OrderLine {
            sku: "A".into(),
            location: "default".into(),
            quantity: 5,
            shipped,
            cancelled,
            ..Default::default()
        }],
        ..Default::default()
    }
}

pub fn reservation(shipped: i64, released: i64) -> Reservation {
    let state = match (shipped, released) {
        (0, 5) => ReservationState::Released,
        _ if shipped + released == 5 => ReservationState::Shipped,
        _ => ReservationState::Held,
    };
    Reservation {
        reservation_id: "ord_1".into(),
        state: state.into(),
        version: 1,
        lines: vec![ReservationLine {
            sku: "A".into(),
            location: "default".into(),
            quantity: 5,
            stock_version: 2,
            shipped,
            released,
            restocked: 0,
        }],
        ..Default::default()
    }
}
