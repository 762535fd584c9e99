//! A [`Failure`] on the wire.

use std::{error::Error, sync::Arc};

use tandem_proto::inventory::v1 as proto;
use tonic::Status;

use crate::{Failure, Item, Shortage, failure::Facts};

impl From<&Failure> for proto::Failure {
    fn from(failure: &Failure) -> Self {
        let shortage = |shortage: &Shortage| proto::Shortage {
            sku: shortage.item.sku.to_string(),
            location: shortage.item.location.to_string(),
            requested: shortage.requested,
            available: shortage.available,
        };
        Self {
            code: failure.reason.code().into(),
            reason: failure.reason.as_str().to_owned(),
            message: failure.message.clone(),
            metadata: failure.metadata.clone().into_iter().collect(),
            shortages: failure.shortages.iter().map(shortage).collect(),
        }
    }
}

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        let mut status = Self::from(proto::Failure::from(&failure));
        status.set_source(Arc::new(failure));
        status
    }
}

impl Failure {
    /// `None` for a reason that this version does not know.
    pub fn from_proto(failure: proto::Failure) -> Option<Self> {
        let shortage = |shortage: proto::Shortage| Shortage {
            item: Item {
                sku: shortage.sku.into(),
                location: shortage.location.into(),
            },
            requested: shortage.requested,
            available: shortage.available,
        };
        Some(Self::from(Facts {
            reason: failure.known_reason()?,
            message: failure.message,
            metadata: failure.metadata.into_iter().collect(),
            shortages: failure.shortages.into_iter().map(shortage).collect(),
        }))
    }

    /// The failure that a handler in this process made `status` from.
    pub(crate) fn behind(status: &Status) -> Option<&Self> {
        status.source()?.downcast_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::{MAX_ID_BYTES, MAX_QUANTITY};

    #[test]
    fn the_largest_refusal_fits_in_four_kibibytes() {
        let name = "é".repeat(MAX_ID_BYTES / 2);
        let shortage = Shortage {
            item: Item::parse(&name, &name).unwrap(),
            requested: MAX_QUANTITY,
            available: i64::MIN,
        };
        let failure = Failure::unless_enough(vec![shortage; 1000]).unwrap_err();

        let status = Status::from(failure.with("order_id", "o".repeat(24)));

        assert!(status.details().len() + status.message().len() < 4096);
        let failure = Failure::behind(&status).unwrap();
        assert_eq!(
            (failure.shortages.len(), failure.get("short_items")),
            (10, Some("1000"))
        );
    }
}
