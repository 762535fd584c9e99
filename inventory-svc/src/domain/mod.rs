//! Inventory's rules, as pure functions. Each returns what it changes, and the ledger entries for it.

mod operations;
mod reservation;
mod stock;
#[cfg(test)]
mod tests;

pub use operations::{Release, Reserve, Settle};
pub use reservation::{
    Holder, Line, Outcome, Reservation, ReservationState, Totals, unknown_reservation,
};
pub use stock::{
    Adjustment, Count, Movement, MovementKind, Note, Precondition, Stock, unknown_stock,
};
