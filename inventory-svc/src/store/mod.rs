//! Inventory's tables: how a batch is loaded, decided and written, and how they are read.

mod batch;
mod command;
pub mod listings;
#[cfg(test)]
mod plan_tests;
mod tables;

use tandem_shared::{
    Timestamp,
    db::{Query, Schema},
    prune,
};

pub use batch::Inventory;
pub use command::{Command, CountOutcome, Counts, Operation, Reply};
pub use tables::Posted;

pub const SCHEMA: Schema = Schema {
    name: "tandem_inventory",
    postgres: || sqlx::migrate!("migrations/postgres"),
    sqlite: || sqlx::migrate!("migrations/sqlite"),
};

/// Those that never held anything.
pub fn prune_reservations(before: Timestamp) -> Vec<Query<'static>> {
    let old = Query::new(
        "SELECT reservation_id FROM @reservations WHERE first_position IS NULL AND create_time < ? ORDER BY create_time",
    );
    vec![prune::delete(
        "DELETE FROM @reservations WHERE reservation_id",
        old.bind(before).limit(prune::CHUNK),
    )]
}
