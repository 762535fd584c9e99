//! Reads for which "there is none" is an answer, not an error.

pub use tandem_client::order::get_order_request::Key as OrderKey;
use tandem_client::{
    Error, Inventory, Orders, Reason, Stream,
    inventory::{
        GetReservationRequest, ListMovementsRequest, Movement, Reservation,
        list_movements_request::Subject,
    },
    order::{GetOrderRequest, Order},
};

use crate::error::Result;

pub async fn order(orders: &Orders, key: OrderKey) -> Result<Option<Order>> {
    let request = GetOrderRequest {
        key: Some(key),
        ..Default::default()
    };
    unless(Reason::UnknownOrder, orders.get_order(request).await)
}

pub async fn reservation(inventory: &Inventory, id: &str) -> Result<Option<Reservation>> {
    let reservation_id = id.to_owned();
    let found = inventory.get_reservation(GetReservationRequest { reservation_id });
    unless(Reason::UnknownReservation, found.await)
}

/// Oldest first.
pub fn movements(inventory: &Inventory, subject: Subject) -> Stream<Movement> {
    inventory.list_movements(ListMovementsRequest {
        page_size: super::LARGEST_PAGE,
        page_token: String::new(),
        subject: Some(subject),
    })
}

fn unless<T>(unknown: Reason, reply: std::result::Result<T, Error>) -> Result<Option<T>> {
    match reply {
        Ok(found) => Ok(Some(found)),
        Err(error) if error.reason() == Some(unknown) => Ok(None),
        Err(error) => Err(error.into()),
    }
}
