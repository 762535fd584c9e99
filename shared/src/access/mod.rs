//! Who is calling, and what they may call.

mod methods;
mod tokens;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

pub use methods::{Method, Priority};
pub use tokens::NewToken;
pub(crate) use tokens::Tokens;

use crate::{Failure, Id, Reason, telemetry, telemetry::Trace};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    /// Every read, listing and feed
    Read,
    /// Place, change and cancel orders, start payments, and submit returns
    Checkout,
    /// Record payments and refunds
    Payments,
    /// Count and adjust stock, and ship orders
    Warehouse,
    /// Change and cancel orders, record refunds, and submit returns
    Support,
    /// Give returns their verdict
    Review,
    /// Reserve, release and settle stock directly
    Reserve,
    /// What order-svc needs of inventory
    OrderService,
    /// Everything
    Admin,
}

#[derive(Debug)]
pub struct Caller {
    pub name: Id,
    roles: Vec<Role>,
    /// Cancelled when the tokens are reloaded, so that a feed does not outlive its token.
    pub(crate) revoked: CancellationToken,
}

impl Caller {
    /// An administrator that no token stands behind: anyone on an open loopback port, or a worker.
    pub fn trusted(name: &'static str) -> Arc<Self> {
        Arc::new(Self {
            name: Id::const_new(name),
            roles: vec![Role::Admin],
            revoked: CancellationToken::new(),
        })
    }

    pub fn has(&self, role: Role) -> bool {
        self.roles
            .iter()
            .any(|held| [role, Role::Admin].contains(held))
    }

    pub(crate) fn authorize(&self, method: &Method) -> Result<(), Failure> {
        let roles = || method.roles.iter().chain([&Role::Admin]);
        if roles().any(|role| self.has(*role)) {
            return Ok(());
        }
        let needed = roles().map(Role::to_string).collect::<Vec<_>>().join(", ");
        let message = format!(
            "{} may not call {}, which takes one of the roles {needed}",
            self.name,
            method.name()
        );
        Err(Failure::new(Reason::Forbidden, message))
    }
}

/// The caller and the trace that a piece of work belongs to.
#[derive(Clone)]
pub struct Call {
    pub caller: Arc<Caller>,
    pub trace: Trace,
}

impl Call {
    /// Splits a request that has come through the server's stack.
    pub fn open<T>(request: tonic::Request<T>) -> Result<(Self, T), Failure> {
        let (_, mut extensions, message) = request.into_parts();
        Ok((extensions.remove().ok_or_else(Failure::internal)?, message))
    }

    pub fn under(&self, trace: Trace) -> Self {
        Self {
            caller: Arc::clone(&self.caller),
            trace,
        }
    }

    /// Traces, logs and counts a failure, and returns it as its caller should see it.
    pub fn observe(&self, failure: Failure) -> Failure {
        self.trace.record_failure(&failure);
        match failure.reason {
            Reason::VersionConflict => telemetry::log_conflict(self, &failure),
            Reason::Internal => return failure.with("trace_id", self.trace.trace_id()),
            _ => {}
        }
        failure
    }

    /// The same, for one entry of a batch.
    pub fn entry_failure(&self, failure: Failure) -> tandem_proto::inventory::v1::Failure {
        (&self.observe(failure)).into()
    }
}
