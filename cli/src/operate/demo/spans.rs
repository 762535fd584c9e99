//! Keeps the spans that the services export, in place of a collector.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::SystemTime,
};

use opentelemetry::{SpanId, TraceId, trace::Status};
use opentelemetry_sdk::{
    error::OTelSdkResult,
    trace::{SpanData, SpanExporter},
};

#[derive(Clone, Debug)]
pub struct Span {
    pub id: SpanId,
    pub parent: SpanId,
    pub service: &'static str,
    pub name: String,
    pub start: SystemTime,
    pub end: SystemTime,
    pub failed: bool,
    /// The versions that it moved between, or why it was refused.
    pub outcome: String,
}

#[derive(Clone, Debug, Default)]
pub struct Recorder(Arc<Mutex<Vec<(TraceId, Span)>>>);

impl Recorder {
    pub fn exporter(&self, service: &'static str) -> impl SpanExporter + use<> {
        let recorder = self.clone();
        Exporter { service, recorder }
    }

    pub fn trace(&self, trace_id: &str) -> Vec<Span> {
        let wanted = TraceId::from_hex(trace_id).ok();
        let spans = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let spans = spans.iter().filter(|&&(trace, _)| Some(trace) == wanted);
        spans.map(|(_, span)| span.clone()).collect()
    }
}

#[derive(Debug)]
struct Exporter {
    service: &'static str,
    recorder: Recorder,
}

impl SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let mut spans = self
            .recorder
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        spans.extend(batch.iter().map(|data| {
            let span = Span {
                id: data.span_context.span_id(),
                parent: data.parent_span_id,
                service: self.service,
                name: data.name.rsplit('/').next().unwrap_or_default().into(),
                start: data.start_time,
                end: data.end_time,
                failed: matches!(data.status, Status::Error { .. }),
                outcome: outcome(data),
            };
            (data.span_context.trace_id(), span)
        }));
        Ok(())
    }
}

fn outcome(span: &SpanData) -> String {
    let attribute = |key: &str| {
        let found = span.attributes.iter().find(|it| it.key.as_str() == key);
        found.map(|it| it.value.to_string())
    };
    let versions = attribute("tandem.version.before").zip(attribute("tandem.version.after"));
    let versions = versions.map(|(before, after)| match before.as_str() {
        "0" => format!("v{after}"),
        _ if before == after => String::new(),
        _ => format!("v{before} → v{after}"),
    });
    attribute("tandem.reason").or(versions).unwrap_or_default()
}
