//! Reserve, Release and Settle, which take the same path alone or in a batch.

use std::sync::Arc;

use opentelemetry::{KeyValue, trace::SpanKind};
use tandem_proto::{
    ORDER_ID_PREFIX,
    inventory::v1::{
        self as proto,
        batch_apply_request::operation::Operation,
        batch_apply_response::{self, result},
    },
};
use tandem_shared::{Failure, access::Call, batcher::Lane, input};
use tonic::Request;

use super::{Answer, InventoryApi, convert, parse, respond};
use crate::{
    domain::Reservation,
    store::{Command, Reply},
};

impl InventoryApi {
    pub(super) async fn apply_one<R>(
        &self,
        request: Request<R>,
        wrap: fn(R) -> Operation,
    ) -> Answer<proto::Reservation> {
        let (call, request) = Call::open(request)?;
        let operation = wrap(request);
        let call = call.under(call.trace.child(name(&operation), SpanKind::Internal));
        let outcome = self.submit(&call, Some(&operation)).await;
        respond(
            outcome
                .inspect_err(|failure| call.trace.record_failure(failure))?
                .as_ref()
                .into(),
        )
    }

    pub(super) async fn apply_batch(
        &self,
        call: &Call,
        request: proto::BatchApplyRequest,
    ) -> Result<Vec<batch_apply_response::Result>, Failure> {
        input::entry_count("operations", request.operations.len())?;
        let mut submitted = Vec::with_capacity(request.operations.len());
        for entry in request.operations {
            let name = entry.operation.as_ref().map_or("operation", name);
            let call = call.under(match entry.traceparent.as_str() {
                "" => call.trace.child(name, SpanKind::Internal),
                own => self
                    .telemetry
                    .span(name, SpanKind::Server, own, &entry.tracestate),
            });
            submitted.push((self.submit(&call, entry.operation.as_ref()), call));
        }
        let mut results = Vec::with_capacity(submitted.len());
        for (outcome, call) in submitted {
            let result = match outcome.await {
                Ok(reservation) => {
                    result::Result::Reservation(convert::without_lines(&reservation))
                }
                Err(failure) => result::Result::Failure(call.entry_failure(failure)),
            };
            results.push(batch_apply_response::Result {
                result: Some(result),
            });
        }
        Ok(results)
    }

    /// Queues the operation now, so that a batch's operations keep their order and share a commit.
    fn submit(
        &self,
        call: &Call,
        operation: Option<&Operation>,
    ) -> impl Future<Output = Result<Arc<Reservation>, Failure>> + use<> {
        let parsed = operation
            .ok_or_else(|| Failure::invalid("operation", "is required"))
            .and_then(parse::operation);
        let submitted = parsed.map(|(id, operation)| {
            call.trace.set(|| {
                let order = id.starts_with(ORDER_ID_PREFIX).then_some("tandem.order.id");
                ["tandem.reservation.id"]
                    .into_iter()
                    .chain(order)
                    .map(|key| KeyValue::new(key, id.to_string()))
            });
            self.writer
                .submit(Lane::Callers, call, Command::Reservation(id, operation))
        });
        async {
            match submitted?.await? {
                Reply::Reservation(reservation) => Ok(reservation),
                _ => Err(Failure::internal()),
            }
        }
    }
}

fn name(operation: &Operation) -> &'static str {
    match operation {
        Operation::Reserve(_) => "reserve",
        Operation::Release(_) => "release",
        Operation::Settle(_) => "settle",
    }
}
