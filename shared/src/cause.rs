use opentelemetry::TraceId;

use crate::{Id, Timestamp};

/// When a change is made, for whom and in which trace: what every ledger entry records.
#[derive(Clone, Debug)]
pub struct Cause {
    /// By the database's clock.
    pub now: Timestamp,
    pub caller: Id,
    pub trace_id: TraceId,
}

impl Cause {
    /// Who a later conflict names as the winner.
    pub fn actor_or_caller(&self, actor: &str) -> Id {
        match actor {
            "" => self.caller.clone(),
            actor => actor.into(),
        }
    }
}
