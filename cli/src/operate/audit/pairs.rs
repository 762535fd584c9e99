//! Orders beside their reservations, by a merge of listings that all run from the highest id down.

use async_stream::try_stream;
use futures::{Stream, TryStreamExt};
use tandem_client::{
    Inventory, Orders,
    inventory::{ListReservationsRequest, Reservation},
    order::{ListOrdersRequest, Order, OrderState},
};

use crate::{error::Result, operate::LARGEST_PAGE};

pub struct Pair {
    pub id: String,
    pub order: Option<Order>,
    pub reservation: Option<Reservation>,
}

/// A failed order is given only while it has something pending. Otherwise the rules treat it as
/// they do a missing one, and a sold-out sale leaves a great many.
pub fn all(orders: &Orders, inventory: &Inventory) -> impl Stream<Item = Result<Pair>> + use<> {
    let listing = ListOrdersRequest {
        page_size: LARGEST_PAGE,
        ..Default::default()
    };
    let mut aborting = orders.list_orders(ListOrdersRequest {
        state: OrderState::Failed.into(),
        stock_update_pending: true,
        ..listing.clone()
    });
    let mut orders = orders.list_orders(listing);
    let mut reservations = inventory.list_reservations(ListReservationsRequest {
        page_size: LARGEST_PAGE,
        descending: true,
        ..Default::default()
    });
    try_stream! {
        let mut next_order = orders.try_next().await?;
        let mut next_aborting = aborting.try_next().await?;
        let mut next_reservation = reservations.try_next().await?;
        while let Some(id) = highest([&next_order, &next_aborting], &next_reservation) {
            let mut order = None;
            for (next, listing) in [(&mut next_order, &mut orders), (&mut next_aborting, &mut aborting)] {
                if let Some(taken) = next.take_if(|it| it.order_id == id) {
                    order = Some(taken);
                    *next = listing.try_next().await?;
                }
            }
            let reservation = next_reservation.take_if(|it| it.reservation_id == id);
            if reservation.is_some() {
                next_reservation = reservations.try_next().await?;
            }
            yield Pair { id, order, reservation };
        }
    }
}

fn highest(orders: [&Option<Order>; 2], reservation: &Option<Reservation>) -> Option<String> {
    let order_ids = orders.into_iter().flatten().map(|it| &it.order_id);
    let reservation_id = reservation.iter().map(|it| &it.reservation_id);
    order_ids.chain(reservation_id).max().cloned()
}
