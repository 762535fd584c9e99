//! Keeps inventory in step with orders. Every step is stored before it is taken, so any replica can
//! finish what another began.

mod expiry;
mod placing;
mod recovery;
mod sold_out;
mod stock_updates;

use std::{sync::Arc, time::Duration};

use opentelemetry::{KeyValue, trace::SpanKind};
use tandem_shared::{
    Failure, Id, Timestamp,
    access::{Call, Caller},
    batcher::Lane,
    commit_loop::Writer,
    db::Database,
    server::Host,
    tasks::Progress,
    telemetry::{Telemetry, Trace},
};
use tokio::sync::watch;
use tower::retry::budget::TpsBudget;

use self::sold_out::SoldOut;
use crate::{
    inventory::{Inventory, Operation},
    store::Orders,
};

pub struct Saga {
    pub writer: Writer<Orders>,
    inventory: Arc<Inventory>,
    database: Database,
    telemetry: Telemetry,
    /// Who the workers' events name as their caller.
    worker: Arc<Caller>,
    retry_budget: TpsBudget,
    sold_out: SoldOut,
    /// No order with a lower id is still CREATING.
    creating_from: watch::Sender<Id>,
    /// No unpaid order has an earlier deadline.
    deadlines_from: watch::Sender<Timestamp>,
}

impl Saga {
    pub fn start(host: &Host, writer: Writer<Orders>, inventory: Arc<Inventory>) -> Arc<Self> {
        let saga = Arc::new(Self {
            writer,
            inventory,
            database: host.database.clone(),
            telemetry: host.telemetry.clone(),
            worker: Caller::trusted("order-svc"),
            // Enough for whole batches lost with one replica. Past that, retries add a fifth to the load.
            retry_budget: TpsBudget::new(Duration::from_secs(10), 400, 0.2),
            sold_out: SoldOut::default(),
            creating_from: watch::Sender::default(),
            deadlines_from: watch::Sender::default(),
        });
        describe_metrics();
        saga.every(host, Duration::from_millis(500), Self::recover);
        saga.every(
            host,
            Duration::from_secs(300),
            Self::forget_recovery_progress,
        );
        saga.every(host, Duration::from_millis(500), Self::expire);
        saga.every(host, Duration::from_secs(30), Self::find_first_deadline);
        saga.every(host, Duration::from_millis(250), Self::retry_stock_updates);
        if host.config.admin_listen.is_some() {
            saga.every(host, Duration::from_secs(2), Self::measure_backlog);
        }
        saga
    }

    pub fn creating_from(&self) -> Id {
        self.creating_from.borrow().clone()
    }

    fn every<F>(self: &Arc<Self>, host: &Host, pause: Duration, step: fn(Arc<Self>) -> F)
    where
        F: Future<Output = Result<Progress, Failure>> + Send + 'static,
    {
        let saga = Arc::clone(self);
        host.spawn_worker(pause, move || step(Arc::clone(&saga)));
    }

    /// Work on an order that no caller asked for, as a span in that order's own trace.
    fn resume(&self, name: &'static str, order_id: &str, traceparent: &str) -> Call {
        let trace = self
            .telemetry
            .span(name, SpanKind::Internal, traceparent, "");
        name_order(&trace, order_id);
        Call {
            caller: Arc::clone(&self.worker),
            trace,
        }
    }

    /// One attempt at one operation, in a span of its own.
    async fn tell_inventory(
        &self,
        lane: Lane,
        parent: &Trace,
        order_id: &str,
        attempt: u32,
        operation: Operation,
    ) -> Result<(), Failure> {
        let (name, label) = match operation {
            Operation::Reserve(_) => ("inventory reserve", "reserve"),
            Operation::Release(_) => ("inventory release", "release"),
            Operation::Settle(_) => ("inventory settle", "settle"),
        };
        if attempt > 1 {
            metrics::counter!("tandem_retries_total", "operation" => label).increment(1);
        }
        let span = parent.child(name, SpanKind::Client);
        name_order(&span, order_id);
        span.set(|| {
            [
                KeyValue::new("rpc.system", "grpc"),
                KeyValue::new("rpc.service", "tandem.inventory.v1.InventoryService"),
                KeyValue::new("rpc.method", "BatchApply"),
                KeyValue::new("tandem.attempt", i64::from(attempt)),
            ]
        });
        self.inventory
            .apply(lane, &span, operation)
            .await
            .inspect_err(|failure| span.record_failure(failure))
    }
}

pub fn name_order(trace: &Trace, order_id: &str) {
    trace.set(|| [KeyValue::new("tandem.order.id", order_id.to_owned())]);
}

fn describe_metrics() {
    for (name, meaning) in [
        (
            "tandem_compensations_total",
            "Orders aborted for want of inventory's answer, whose stock is then released.",
        ),
        (
            "tandem_foreign_currency_payments_total",
            "Payments not recorded, because their currency was not the order's.",
        ),
    ] {
        metrics::describe_counter!(name, meaning);
        metrics::counter!(name).increment(0);
    }
    metrics::describe_gauge!(
        "tandem_pending_stock_updates",
        "Orders with a change that inventory has yet to confirm."
    );
    metrics::describe_gauge!(
        "tandem_pending_stock_update_oldest_age_seconds",
        "How long the oldest of them has waited."
    );
    metrics::describe_gauge!(
        "tandem_inventory_replicas_reachable",
        "Replicas of inventory that answer this one's probes."
    );
}

/// A worker goes straight on only while it has a backlog and gets somewhere with it.
fn progress(succeeded: &[bool]) -> Progress {
    Progress::more_if(succeeded.len() > 1 && succeeded.contains(&true))
}
