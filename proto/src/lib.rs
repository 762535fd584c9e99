//! Tandem's gRPC contract: the generated messages, clients and servers, and how errors travel.

#[doc(hidden)]
pub mod codec;
mod reason;
mod resend;
mod status;

pub use reason::Reason;
pub use resend::resend_if_unsent;
pub use status::{ERROR_DOMAIN, retry_delay};

/// The encoded `FileDescriptorSet` of both services and their imports.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The largest message that either service takes or sends.
pub const MAX_MESSAGE_BYTES: usize = 4 << 20;

/// The location of an item that names none.
pub const DEFAULT_LOCATION: &str = "default";

/// Starts every order's id, and so the id of its reservation.
pub const ORDER_ID_PREFIX: &str = "ord_";

pub mod inventory {
    #[allow(clippy::large_enum_variant)]
    pub mod v1 {
        tonic::include_proto!("tandem.inventory.v1");
    }
}

pub mod order {
    pub mod v1 {
        tonic::include_proto!("tandem.order.v1");
    }
}
