//! A span that travels with a command through queues and batches.
//!
//! A `tracing` span builds its fields before the sampler has spoken, which every order would pay for.
//! So a command's spans go straight to OpenTelemetry, and cost nothing when they are not sampled.

use std::{
    borrow::Cow,
    sync::{Arc, Mutex, PoisonError},
};

use opentelemetry::{
    Context, KeyValue, SpanId, TraceFlags, TraceId,
    propagation::{Extractor, TextMapPropagator},
    trace::{Span as _, SpanBuilder, SpanContext, SpanKind, Status, TraceContextExt, TraceState},
};
use opentelemetry_sdk::{
    propagation::TraceContextPropagator,
    trace::{IdGenerator, RandomIdGenerator, SdkTracer, Span},
};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::{Telemetry, hex};
use crate::{Failure, Reason};

/// W3C asks that this much be passed on. More would let a caller inflate every batch.
const MAX_TRACESTATE_BYTES: usize = 512;

/// The span ends when its last clone is dropped.
#[derive(Clone)]
pub struct Trace {
    context: SpanContext,
    recording: Option<Arc<Recording>>,
}

struct Recording {
    span: Mutex<Span>,
    tracer: SdkTracer,
}

impl Telemetry {
    /// Starts a span under a W3C context, or a new trace if that is empty or malformed.
    pub fn span(
        &self,
        name: impl Into<Cow<'static, str>>,
        kind: SpanKind,
        traceparent: &str,
        tracestate: &str,
    ) -> Trace {
        let parent = extract(traceparent, tracestate);
        match &self.tracer {
            Some(tracer) => start(tracer, name.into(), kind, parent),
            None => Trace {
                context: parent.unwrap_or_else(unsampled_root),
                recording: None,
            },
        }
    }
}

impl Trace {
    pub fn child(&self, name: &'static str, kind: SpanKind) -> Self {
        match &self.recording {
            Some(recording) => start(
                &recording.tracer,
                name.into(),
                kind,
                Some(self.context.clone()),
            ),
            None => self.clone(),
        }
    }

    pub fn is_recording(&self) -> bool {
        self.recording.is_some()
    }

    pub fn trace_id(&self) -> TraceId {
        self.context.trace_id()
    }

    pub fn traceparent(&self) -> String {
        let flags = if self.context.is_sampled() {
            "01"
        } else {
            "00"
        };
        let (trace_id, span_id) = (
            self.context.trace_id().to_bytes(),
            self.context.span_id().to_bytes(),
        );
        ["00", &hex(&trace_id), &hex(&span_id), flags].join("-")
    }

    pub fn tracestate(&self) -> String {
        self.context.trace_state().header()
    }

    /// `attributes` is called only if the span is recorded.
    pub fn set<A: IntoIterator<Item = KeyValue>>(&self, attributes: impl FnOnce() -> A) {
        self.with_span(|span| span.set_attributes(attributes()));
    }

    pub fn set_versions(&self, before: i64, after: i64) {
        self.set(|| {
            [
                KeyValue::new("tandem.version.before", before),
                KeyValue::new("tandem.version.after", after),
            ]
        });
    }

    /// Points to the trace of a stored `traceparent`, if that is another, and sampled.
    pub fn link(&self, traceparent: &str) {
        self.with_span(|span| {
            let other = extract(traceparent, "");
            if let Some(other) =
                other.filter(|other| other.is_sampled() && other.trace_id() != self.trace_id())
            {
                span.add_link(other, Vec::new());
            }
        });
    }

    /// A refusal is an answer. Only the service's own trouble marks the span as an error.
    pub fn record_failure(&self, failure: &Failure) {
        self.with_span(|span| {
            span.set_attribute(KeyValue::new("tandem.reason", failure.reason.as_str()));
            for (key, attribute) in [
                ("expected_version", "tandem.version.expected"),
                ("current_version", "tandem.version.current"),
            ] {
                let version = failure
                    .get(key)
                    .and_then(|version| version.parse::<i64>().ok());
                span.set_attributes(version.map(|version| KeyValue::new(attribute, version)));
            }
            if matches!(
                failure.reason,
                Reason::Internal
                    | Reason::DatabaseUnavailable
                    | Reason::InventoryUnavailable
                    | Reason::CreationAborted
            ) {
                span.set_attribute(KeyValue::new("error.type", failure.reason.as_str()));
                span.set_status(Status::error(failure.message.clone()));
            }
        });
    }

    fn with_span(&self, change: impl FnOnce(&mut Span)) {
        if let Some(recording) = &self.recording {
            change(
                &mut recording
                    .span
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner),
            );
        }
    }
}

/// A span in a trace of its own, linked to the sampled commands that a batch carries.
pub fn batch_span<'a>(size: i64, commands: impl Iterator<Item = &'a Trace>) -> tracing::Span {
    let mut commands = commands.peekable();
    if commands.peek().is_none() {
        return tracing::Span::none();
    }
    let span = tracing::info_span!(parent: None, "batch", db.operation.batch.size = size);
    commands.for_each(|command| span.add_link(command.context.clone()));
    span
}

fn start(
    tracer: &SdkTracer,
    name: Cow<'static, str>,
    kind: SpanKind,
    parent: Option<SpanContext>,
) -> Trace {
    let parent = parent.map_or_else(Context::new, |parent| {
        Context::new().with_remote_span_context(parent)
    });
    let span = SpanBuilder::from_name(name)
        .with_kind(kind)
        .start_with_context(tracer, &parent);
    let context = span.span_context().clone();
    let recording = span.is_recording().then(|| {
        Arc::new(Recording {
            span: Mutex::new(span),
            tracer: tracer.clone(),
        })
    });
    Trace { context, recording }
}

fn unsampled_root() -> SpanContext {
    let ids = RandomIdGenerator::default();
    let span_id: SpanId = ids.new_span_id();
    SpanContext::new(
        ids.new_trace_id(),
        span_id,
        TraceFlags::NOT_SAMPLED,
        false,
        TraceState::NONE,
    )
}

fn extract(traceparent: &str, tracestate: &str) -> Option<SpanContext> {
    struct Carrier<'a>(&'a str, Option<&'a str>);

    impl Extractor for Carrier<'_> {
        fn get(&self, key: &str) -> Option<&str> {
            if key == "traceparent" {
                Some(self.0)
            } else {
                self.1
            }
        }

        fn keys(&self) -> Vec<&str> {
            vec!["traceparent", "tracestate"]
        }
    }

    if traceparent.is_empty() {
        return None;
    }
    let tracestate =
        Some(tracestate).filter(|state| (1..=MAX_TRACESTATE_BYTES).contains(&state.len()));
    let context = TraceContextPropagator::new()
        .extract_with_context(&Context::new(), &Carrier(traceparent, tracestate));
    Some(context.span().span_context().clone()).filter(SpanContext::is_valid)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_no_exporter_a_callers_context_passes_through_and_a_bad_one_is_replaced() {
        let given = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
        let trace = Telemetry::off().span("call", SpanKind::Server, given, "shop=1");
        assert_eq!(
            (trace.traceparent(), trace.tracestate()),
            (given.into(), "shop=1".into())
        );

        let fresh = Telemetry::off()
            .span("call", SpanKind::Server, "nonsense", "")
            .traceparent();
        assert!(
            extract(&fresh, "").is_some_and(|context| !context.is_sampled()),
            "{fresh}"
        );
    }
}
