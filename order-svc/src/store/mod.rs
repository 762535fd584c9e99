//! The order service's tables: how a batch is loaded, decided and written, and how they are read.

mod batch;
mod command;
pub mod listings;
mod marked_orders;
#[cfg(test)]
mod plan_tests;
pub mod sweeps;
mod tables;

use tandem_shared::db::Schema;

pub use batch::Orders;
pub use command::{Change, Command, Money, OrderKey, Outlook, Reply};
pub use tables::Posted;

pub const SCHEMA: Schema = Schema {
    name: "tandem_orders",
    postgres: || sqlx::migrate!("migrations/postgres"),
    sqlite: || sqlx::migrate!("migrations/sqlite"),
};
