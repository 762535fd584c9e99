//! The mark that a change to stock sets in its own commit, and that only inventory's word clears.

use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tandem_shared::{Id, Item, Timestamp};

use super::{EventKind, Order, State, Step};

/// The worker leaves a new mark alone for this long, while the call that set it has its own try.
const HANDLERS_TURN: Duration = Duration::from_millis(1200);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pending {
    pub since: Timestamp,
    /// The order's version that last set the mark.
    pub version: i64,
    pub attempts: u32,
    pub last_error: Id,
    pub retry_at: Timestamp,
}

/// What inventory must be told.
#[derive(Debug, PartialEq, Eq)]
pub enum StockUpdate<'a> {
    Release,
    Settle(Vec<(&'a Item, ItemTotals)>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ItemTotals {
    pub shipped: i64,
    pub released: i64,
    pub restocked: i64,
}

impl Step {
    pub(super) fn changing_stock(mut self) -> Self {
        let (now, version) = (self.event.time, self.order.version);
        let retry_at = if self.event.kind == EventKind::Expired {
            now
        } else {
            now + HANDLERS_TURN
        };
        let fresh = Pending {
            since: now,
            version,
            attempts: 0,
            last_error: Id::default(),
            retry_at,
        };
        let earlier = self.order.pending.take();
        self.order.pending = Some(earlier.map_or(fresh, |earlier| Pending {
            version,
            retry_at,
            ..earlier
        }));
        self
    }
}

impl Order {
    /// Running totals, so that a lost, late or repeated update does no harm.
    pub fn stock_update(&self) -> StockUpdate<'_> {
        if self.state == State::Failed {
            return StockUpdate::Release;
        }
        let mut items: IndexMap<_, ItemTotals, foldhash::fast::RandomState> = IndexMap::default();
        for line in self
            .lines
            .iter()
            .filter(|line| line.left_to_ship() < line.quantity)
        {
            let totals = items.entry(&line.item).or_default();
            totals.shipped += line.shipped;
            totals.released += line.cancelled;
            totals.restocked += line.restocked;
        }
        StockUpdate::Settle(items.into_iter().collect())
    }

    /// Inventory has applied the order as it was at `version`. That says nothing of a later change.
    pub fn stock_confirmed(&self, version: i64) -> Option<Self> {
        self.pending
            .as_ref()
            .filter(|pending| pending.version <= version)?;
        Some(Self {
            pending: None,
            ..self.clone()
        })
    }

    pub fn stock_update_failed(&self, error: &str, retry_at: Timestamp) -> Option<Self> {
        let pending = self.pending.as_ref()?;
        let attempts = pending.attempts.saturating_add(1);
        let pending = Some(Pending {
            attempts,
            last_error: error.into(),
            retry_at,
            ..pending.clone()
        });
        Some(Self {
            pending,
            ..self.clone()
        })
    }
}
