//! The link to inventory. Operations and reads wait in queues, and travel in batches.

mod config;
mod replicas;

use std::{error::Error, sync::Arc, time::Duration};

use foldhash::{HashMap, HashSet};
use prost::Message;
use tandem_proto::inventory::v1::{
    self as proto, batch_apply_request, batch_apply_response::result,
};
use tandem_shared::{
    Failure, Item, Reason,
    batcher::{Batcher, Entry, Lane},
    reload,
    tasks::Tasks,
    telemetry::{Throttle, Trace},
};
use tokio::{sync::Semaphore, time::timeout};
use tonic::{Response, Status};

pub use batch_apply_request::operation::Operation;
pub use config::InventoryConfig;

use self::replicas::{Replica, Replicas};

/// A slow call is awaited, not sent again.
pub const CALL_TIME_LIMIT: Duration = Duration::from_secs(5);

/// The next batch normally gathers while one is out. It goes anyway after this, so that one slow call
/// holds up no other, and a busy inventory has its next batch waiting.
const OVERTAKE_AFTER: Duration = Duration::from_millis(4);
const MAX_CALLS_OUT: usize = 256;

pub struct Inventory {
    replicas: Arc<Replicas>,
    operations: Batcher<batch_apply_request::Operation, ()>,
    reads: Batcher<Item, Option<i64>>,
    throttle: Throttle,
}

impl Inventory {
    pub async fn start(
        config: InventoryConfig,
        plaintext: bool,
        tasks: &Tasks,
    ) -> anyhow::Result<Arc<Self>> {
        let target = config.target(plaintext)?;
        let parser = target.clone();
        let credentials = reload::follow(tasks, config.files(), move |files| {
            parser.credentials(files)
        })?;
        let inventory = Arc::new(Self {
            replicas: Replicas::start(target, credentials, tasks).await,
            operations: Batcher::new("inventory"),
            reads: Batcher::new("inventory_read"),
            throttle: Throttle::default(),
        });
        tasks.spawn(Arc::clone(&inventory).pump(|link| &link.operations, Self::send_operations));
        tasks.spawn(Arc::clone(&inventory).pump(|link| &link.reads, Self::send_reads));
        Ok(inventory)
    }

    /// From when no replica can be reached until a probe succeeds.
    pub fn is_down(&self) -> bool {
        self.replicas.are_all_down()
    }

    /// Any trouble with the call as a whole is `INVENTORY_UNAVAILABLE`, so that it cannot pass for a refusal.
    pub fn apply(
        &self,
        lane: Lane,
        trace: &Trace,
        operation: Operation,
    ) -> impl Future<Output = Result<(), Failure>> + use<> {
        let entry = batch_apply_request::Operation {
            operation: Some(operation),
            traceparent: trace.traceparent(),
            tracestate: trace.tracestate(),
        };
        let bytes = entry.encoded_len();
        self.operations.submit(lane, entry, bytes)
    }

    /// A current read. `None` for an unknown item.
    pub fn available(
        &self,
        item: Item,
    ) -> impl Future<Output = Result<Option<i64>, Failure>> + use<> {
        self.reads.submit(Lane::Callers, item, 0)
    }

    async fn pump<Q, A, F>(
        self: Arc<Self>,
        queue: fn(&Self) -> &Batcher<Q, A>,
        send: fn(Arc<Self>, Vec<Entry<Q, A>>) -> F,
    ) where
        F: Future<Output = ()> + Send + 'static,
    {
        let room = Arc::new(Semaphore::new(MAX_CALLS_OUT));
        while let Ok(place) = Arc::clone(&room).acquire_owned().await {
            let sending = send(Arc::clone(&self), queue(&self).take().await);
            let call = tokio::spawn(async move {
                sending.await;
                drop(place);
            });
            let _ = timeout(OVERTAKE_AFTER, call).await;
        }
    }

    async fn send_operations(
        self: Arc<Self>,
        mut batch: Vec<Entry<batch_apply_request::Operation, ()>>,
    ) {
        let operations = batch
            .iter_mut()
            .map(|entry| std::mem::take(&mut entry.request))
            .collect();
        let request = proto::BatchApplyRequest { operations };
        let reply =
            self.call(|replica| async move {
                replica.client().batch_apply(replica.request(request)).await
            })
            .await;
        let results = match reply.map(|reply| reply.results) {
            Ok(results) if results.len() == batch.len() => results,
            Ok(_) => {
                return Entry::fail_all(
                    batch,
                    &unavailable("its reply does not match the request"),
                );
            }
            Err(failure) => return Entry::fail_all(batch, &failure),
        };
        for (entry, result) in batch.into_iter().zip(results) {
            let unknown = || unavailable("its answer is not one that this version knows");
            entry.answer(match result.result {
                Some(result::Result::Reservation(_)) => Ok(()),
                Some(result::Result::Failure(failure)) => {
                    Err(Failure::from_proto(failure).unwrap_or_else(unknown))
                }
                None => Err(unknown()),
            });
        }
    }

    async fn send_reads(self: Arc<Self>, batch: Vec<Entry<Item, Option<i64>>>) {
        let items: HashSet<_> = batch.iter().map(|entry| &entry.request).collect();
        let request = proto::BatchGetStockRequest {
            items: items.into_iter().map(Into::into).collect(),
            max_staleness: None,
        };
        let reply = self
            .call(|replica| async move {
                replica
                    .client()
                    .batch_get_stock(replica.request(request))
                    .await
            })
            .await;
        let stocks = match reply {
            Ok(reply) => reply.stocks,
            Err(failure) => return Entry::fail_all(batch, &failure),
        };
        let available: HashMap<_, _> = stocks
            .iter()
            .map(|stock| ((&*stock.sku, &*stock.location), stock.available))
            .collect();
        for entry in batch {
            let found = available
                .get(&(&*entry.request.sku, &*entry.request.location))
                .copied();
            entry.answer(Ok(found));
        }
    }

    async fn call<T, F>(&self, send: impl FnOnce(Arc<Replica>) -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let replica = self
            .replicas
            .pick()
            .ok_or_else(|| unavailable("its host has no address"))?;
        let error = match timeout(CALL_TIME_LIMIT, send(Arc::clone(&replica))).await {
            Ok(Ok(reply)) => {
                replica.answered();
                return Ok(reply.into_inner());
            }
            Ok(Err(status)) => describe(&status),
            Err(_) => "it did not answer in time".to_owned(),
        };
        replica.failed();
        if let Some(suppressed) = self.throttle.admit() {
            tracing::warn!(error, suppressed, "a call to inventory failed");
        }
        Err(unavailable(&error))
    }
}

pub fn unavailable(why: &str) -> Failure {
    Failure::new(
        Reason::InventoryUnavailable,
        format!("the call to inventory failed: {why}"),
    )
}

/// Short and on one line, since it is stored as an order's `last_error`.
fn describe(status: &Status) -> String {
    let root = std::iter::successors(status.source(), |&error| error.source()).last();
    let text = match proto::Failure::from_status(status) {
        Some(failure) => format!("{}: {}", failure.reason, failure.message),
        None => root.map_or_else(
            || format!("{:?}: {}", status.code(), status.message()),
            ToString::to_string,
        ),
    };
    text.chars()
        .filter(|character| !character.is_control())
        .take(300)
        .collect()
}
