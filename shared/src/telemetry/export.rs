//! Where spans go, by the standard `OTEL_*` variables.

use std::{env, time::Duration};

use anyhow::Context as _;
use opentelemetry::{
    Context, KeyValue, TraceId,
    trace::{Link, SpanKind, TracerProvider},
};
use opentelemetry_sdk::{
    Resource,
    resource::EnvResourceDetector,
    trace::{
        BatchConfigBuilder, BatchSpanProcessor, Config, Sampler, SamplingResult, SdkTracer,
        SdkTracerProvider, ShouldSample, SpanExporter,
    },
};

/// The library's 2,048 would drop spans in any burst of orders.
const SPAN_QUEUE: usize = 16_384;

#[derive(Clone, Default)]
pub struct Telemetry {
    provider: Option<SdkTracerProvider>,
    pub(super) tracer: Option<SdkTracer>,
}

impl Telemetry {
    /// Records no spans. Trace ids are still taken in, passed on and stored.
    pub fn off() -> Self {
        Self::default()
    }

    /// Exports over OTLP if an endpoint is named. Call it inside the runtime.
    pub fn from_env(service: &'static str) -> anyhow::Result<Self> {
        let wanted = match variable("OTEL_TRACES_EXPORTER").as_deref() {
            Some("none") => false,
            Some("otlp") => true,
            Some(_) => anyhow::bail!("OTEL_TRACES_EXPORTER must be otlp or none"),
            None => variable("OTEL_EXPORTER_OTLP_ENDPOINT")
                .or(variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"))
                .is_some(),
        };
        if !wanted
            || variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"))
        {
            return Ok(Self::off());
        }
        // The HTTP exporter's client has no cryptography of its own.
        let _ = crate::server::crypto_provider().install_default();
        let exporter = opentelemetry_otlp::SpanExporter::builder().build();
        let exporter = exporter.context("cannot export traces as the OTEL_* variables ask")?;
        Ok(Self::new(
            service,
            exporter,
            KeepBatches(Config::default().sampler),
        ))
    }

    /// Records every span.
    pub fn with_exporter(service: &'static str, exporter: impl SpanExporter + 'static) -> Self {
        Self::new(service, exporter, Sampler::AlwaysOn)
    }

    fn new(
        service: &'static str,
        exporter: impl SpanExporter + 'static,
        sampler: impl ShouldSample + 'static,
    ) -> Self {
        let mut batches = BatchConfigBuilder::default();
        if variable("OTEL_BSP_MAX_QUEUE_SIZE").is_none() {
            batches = batches.with_max_queue_size(SPAN_QUEUE);
        }
        // Later settings win, and the environment's belong above the defaults.
        let mut resource = Resource::builder()
            .with_service_name(service)
            .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
            .with_detector(Box::new(EnvResourceDetector::new()));
        if let Some(name) = variable("OTEL_SERVICE_NAME") {
            resource = resource.with_service_name(name);
        }
        let provider = SdkTracerProvider::builder()
            .with_span_processor(
                BatchSpanProcessor::builder(exporter)
                    .with_batch_config(batches.build())
                    .build(),
            )
            .with_sampler(sampler)
            .with_resource(resource.build())
            .build();
        Self {
            tracer: Some(provider.tracer("tandem")),
            provider: Some(provider),
        }
    }

    /// Sends the spans that are left.
    pub async fn shutdown(self) {
        let Some(provider) = self.provider else {
            return;
        };
        // It blocks, and the exporter needs this runtime meanwhile.
        let flush = tokio::task::spawn_blocking(move || {
            provider.shutdown_with_timeout(Duration::from_secs(3))
        });
        if let Ok(Err(error)) = flush.await {
            tracing::warn!(error = error.to_string(), "some spans were not exported");
        }
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// A batch's span is made only when it carries a sampled command, so it is always kept.
#[derive(Clone, Debug)]
struct KeepBatches(Box<dyn ShouldSample>);

impl ShouldSample for KeepBatches {
    fn should_sample(
        &self,
        parent: Option<&Context>,
        trace_id: TraceId,
        name: &str,
        kind: &SpanKind,
        attributes: &[KeyValue],
        links: &[Link],
    ) -> SamplingResult {
        let sampler = if links.is_empty() {
            &*self.0
        } else {
            &Sampler::AlwaysOn
        };
        sampler.should_sample(parent, trace_id, name, kind, attributes, links)
    }
}
