//! The rules of an order's life, as pure functions. Each takes an order and returns the next one, with
//! the event that records the change.

mod event;
mod fulfilment;
pub mod ids;
mod money;
mod order;
mod placing;
mod returns;
mod stock_update;
#[cfg(test)]
mod tests;

pub use event::{Details, Event, EventKind, Step};
pub use fulfilment::{Cancel, Ship, Update};
pub use money::{Payment, PaymentOutcome, Reference, Refund, Transfer};
pub use order::{Line, Order, State, Units, unknown_order};
pub use placing::{CREATION_DEADLINE, InventoryAnswer, NewOrder};
pub use returns::{Return, Review, ReviewReturn, SubmitReturn, Verdict};
pub use stock_update::{Pending, StockUpdate};
