//! What can be sent through inventory's commit loop, and what comes back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tandem_shared::{Failure, Id, requests::RequestId};

use crate::domain::{Adjustment, Count, Note, Release, Reservation, Reserve, Settle, Stock};

pub enum Command {
    Count(RequestId, Count, Note),
    Counts(RequestId, Counts),
    Adjust(RequestId, Adjustment, Note),
    Reservation(Id, Operation),
}

pub struct Counts {
    /// An invalid entry fails alone.
    pub entries: Vec<Result<Count, Failure>>,
    pub note: Note,
    pub validate_only: bool,
}

pub enum Operation {
    Reserve(Reserve),
    Release(Release),
    Settle(Settle),
}

pub enum Reply {
    Stock(Arc<Stock>),
    Counts(Vec<Result<(CountOutcome, Arc<Stock>), Failure>>),
    Reservation(Arc<Reservation>),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CountOutcome {
    Created,
    Changed,
    Unchanged,
}

impl Command {
    pub(super) fn request_id(&self) -> Option<&Id> {
        match self {
            Self::Count(request, ..) | Self::Counts(request, _) | Self::Adjust(request, ..) => {
                Some(&request.id)
            }
            Self::Reservation(..) => None,
        }
    }

    /// Roughly the bytes that it writes, and more than it took in a request.
    pub(super) fn size(&self) -> usize {
        const ROW: usize = 256;
        let (rows, reason) = match self {
            Self::Count(_, _, note) | Self::Adjust(_, _, note) => (1, note.reason.len()),
            Self::Counts(_, counts) => (counts.entries.len(), counts.note.reason.len()),
            Self::Reservation(_, Operation::Reserve(reserve)) => (reserve.demands.len(), 0),
            Self::Reservation(_, Operation::Release(release)) => (1, release.reason.len()),
            Self::Reservation(_, Operation::Settle(settle)) => {
                (settle.totals.len(), settle.reason.len())
            }
        };
        ROW + rows * (ROW + reason)
    }
}
