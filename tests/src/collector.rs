//! An OTLP receiver that keeps every span.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use opentelemetry_proto::tonic::{
    collector::trace::v1::{
        ExportTraceServiceRequest, ExportTraceServiceResponse,
        trace_service_server::{TraceService, TraceServiceServer},
    },
    common::v1::{KeyValue, any_value::Value},
    trace::v1::status::StatusCode,
};
use tokio_util::task::AbortOnDropHandle;
use tonic::{
    Request, Response, Status,
    transport::{Server, server::TcpIncoming},
};

pub struct Collector {
    pub url: String,
    received: Received,
    _server: AbortOnDropHandle<Result<(), tonic::transport::Error>>,
}

/// Ids are in hex.
#[derive(Clone, Debug)]
pub struct Span {
    pub service: String,
    pub name: String,
    pub trace_id: String,
    pub id: String,
    pub parent_id: String,
    pub attributes: BTreeMap<String, String>,
    pub linked_ids: Vec<String>,
    pub is_error: bool,
}

#[derive(Debug)]
pub struct Trace(pub Vec<Span>);

#[derive(Clone, Default)]
struct Received(Arc<Mutex<Vec<Span>>>);

impl Collector {
    pub fn start() -> Self {
        let incoming = TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let received = Received::default();
        let service = TraceServiceServer::new(received.clone());
        Self {
            url: format!("http://{}", incoming.local_addr().unwrap()),
            received,
            _server: AbortOnDropHandle::new(tokio::spawn(
                Server::builder().serve_with_incoming(service, incoming),
            )),
        }
    }

    pub fn spans(&self) -> Vec<Span> {
        self.received.0.lock().unwrap().clone()
    }

    pub fn trace(&self, trace_id: &str) -> Trace {
        let spans = self.received.0.lock().unwrap();
        let spans = spans.iter().filter(|span| span.trace_id == trace_id);
        Trace(spans.cloned().collect())
    }
}

impl Trace {
    /// Each span's name under those of its ancestors, as in `a > b > c`, sorted.
    pub fn paths(&self) -> Vec<String> {
        let mut paths: Vec<_> = self.0.iter().map(|span| self.path(span)).collect();
        paths.sort();
        paths
    }

    pub fn path(&self, span: &Span) -> String {
        let name = span.name.rsplit('/').next().unwrap();
        match self.0.iter().find(|parent| parent.id == span.parent_id) {
            Some(parent) => format!("{} > {name}", self.path(parent)),
            None => name.into(),
        }
    }

    /// The first span whose path ends so.
    #[track_caller]
    pub fn span(&self, path: &str) -> &Span {
        let found = self.0.iter().find(|span| self.path(span).ends_with(path));
        found.unwrap_or_else(|| panic!("no {path} in {:#?}", self.paths()))
    }
}

#[tonic::async_trait]
impl TraceService for Received {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        for export in request.into_inner().resource_spans {
            let resource = texts(export.resource.unwrap().attributes);
            let spans = export.scope_spans.into_iter().flat_map(|scope| scope.spans);
            self.0.lock().unwrap().extend(spans.map(|span| Span {
                service: resource["service.name"].clone(),
                name: span.name,
                trace_id: hex::encode(span.trace_id),
                id: hex::encode(span.span_id),
                parent_id: hex::encode(span.parent_span_id),
                attributes: texts(span.attributes),
                linked_ids: Vec::from_iter(span.links.iter().map(|to| hex::encode(&to.span_id))),
                is_error: span.status.unwrap_or_default().code() == StatusCode::Error,
            }));
        }
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

fn texts(attributes: Vec<KeyValue>) -> BTreeMap<String, String> {
    let text = |attribute: KeyValue| {
        let value = match attribute.value?.value? {
            Value::StringValue(text) => text,
            Value::IntValue(number) => number.to_string(),
            other => format!("{other:?}"),
        };
        Some((attribute.key, value))
    };
    attributes.into_iter().filter_map(text).collect()
}
