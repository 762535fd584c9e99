//! The Rust client for Tandem's order and inventory services.
//!
//! [`Orders`] and [`Inventory`] have one method for each call in the contract. On top of the
//! generated code, they:
//!
//! - fill in an empty `request_id`, and keep one that you chose;
//! - repeat a call that got no verdict, with the same id, and never one that was refused;
//! - return an [`Error`] whose [`kind`](Error::kind) carries the facts;
//! - give listings as streams, and feeds that resume after a broken connection;
//! - send a token, and the current OpenTelemetry context as W3C trace context.
//!
//! ```no_run
//! use tandem_client::{ErrorKind, Options, Orders, order};
//!
//! # async fn checkout() -> Result<(), Box<dyn std::error::Error>> {
//! let orders = Orders::new("http://127.0.0.1:50051", &Options::new())?;
//! let request = order::CreateOrderRequest {
//!     customer_id: "customer-42".into(),
//!     currency: "EUR".into(),
//!     lines: vec![order::create_order_request::Line {
//!         sku: "MUG".into(),
//!         quantity: 2,
//!         unit_price: 1250,
//!         ..Default::default()
//!     }],
//!     ..Default::default()
//! };
//! match orders.create_order(request).await {
//!     Ok(order) => println!("placed {}", order.order_id),
//!     Err(error) => match error.kind() {
//!         ErrorKind::OutOfStock { shortages, .. } => println!("short of {shortages:?}"),
//!         _ => return Err(error.into()),
//!     },
//! }
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod connection;
mod error;
mod inventory_client;
mod methods;
mod options;
mod orders_client;
mod retry;
mod streams;

pub use error::{Error, ErrorKind};
pub use inventory_client::Inventory;
pub use options::{Options, SetupError};
pub use orders_client::Orders;
pub use streams::Stream;
pub use tandem_proto::{Reason, inventory::v1 as inventory, order::v1 as order};

/// A fresh request id, for a caller that stores it before it makes the call.
pub fn new_request_id() -> String {
    let mut buffer = uuid::Uuid::encode_buffer();
    let id = uuid::Uuid::now_v7().simple();
    id.encode_lower(&mut buffer).to_owned()
}
