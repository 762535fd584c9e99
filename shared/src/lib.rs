//! What both of Tandem's services are built from. Programs that call Tandem want `tandem-client`.

pub mod access;
pub mod batcher;
pub mod commit_loop;
pub mod db;
pub mod feed;
pub mod input;
pub mod lookup;
pub mod page;
pub mod process;
pub mod prune;
pub mod reload;
pub mod requests;
pub mod server;
pub mod tasks;
pub mod telemetry;

mod cause;
mod failure;
mod item;
mod status;
mod time;

pub use cause::Cause;
pub use failure::{Failure, Shortage};
pub use item::{Demand, Item};
pub use tandem_proto::Reason;
pub use time::Timestamp;

/// An id, a SKU or a name. Up to 24 bytes, which fits an order's id, need no allocation.
pub type Id = compact_str::CompactString;

/// For serde, so that stored JSON leaves out the totals that have not started.
pub fn is_zero(number: &i64) -> bool {
    *number == 0
}
