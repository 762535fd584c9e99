//! What every call passes through on its way to a handler.

use std::{
    convert::Infallible,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Instant,
};

use futures::future::BoxFuture;
use http::{HeaderMap, Request, Response, header::AUTHORIZATION};
use http_body_util::Full;
use hyper::body::Incoming;
use opentelemetry::{KeyValue, trace::SpanKind};
use tonic::{Code, Status, body::Body, service::Routes};
use tower::{Service, ServiceExt};

use super::{
    admission::{Admission, Budget},
    message,
};
use crate::{
    Failure,
    access::{Call, Caller, Method, Tokens},
    reload::Reloading,
    telemetry::{Telemetry, Trace},
};

/// What a handler returns.
pub type Answer<T> = Result<tonic::Response<T>, Status>;

pub fn respond<T>(message: T) -> Answer<T> {
    Ok(tonic::Response::new(message))
}

/// A generated tonic server.
pub trait Api:
    Service<Request<Body>, Response = Response<Body>, Error = Infallible, Future: Send>
    + Clone
    + Send
    + Sync
    + 'static
{
}

impl<S> Api for S where
    S: Service<Request<Body>, Response = Response<Body>, Error = Infallible, Future: Send>
        + Clone
        + Send
        + Sync
        + 'static
{
}

pub struct Stack<S> {
    pub api: S,
    /// Health and reflection.
    pub standard: Routes,
    pub telemetry: Telemetry,
    /// With none, every call is `anonymous`.
    pub tokens: Option<Reloading<Tokens>>,
    pub anonymous: Arc<Caller>,
    pub admission: Admission,
    pub arriving: Budget,
}

impl<S: Api> Stack<S> {
    pub fn call(self: Arc<Self>, request: Request<Incoming>) -> Unstoppable {
        Unstoppable(Some(match Method::find(request.uri().path()) {
            Some(method) => Box::pin(async move { self.observe(method, request).await }),
            None => Box::pin(async move { self.serve_standard(request).await }),
        }))
    }

    /// Outermost, so that refusals are traced and counted too.
    async fn observe(&self, method: &'static Method, request: Request<Incoming>) -> Response<Body> {
        let started = Instant::now();
        let header = |name| {
            request
                .headers()
                .get(name)
                .and_then(|value| value.to_str().ok())
                .unwrap_or_default()
        };
        let trace = self.telemetry.span(
            method.full_name(),
            SpanKind::Server,
            header("traceparent"),
            header("tracestate"),
        );
        let caller = self.authenticate(request.headers());
        let call = Call {
            caller: Arc::clone(caller.as_ref().unwrap_or(&self.anonymous)),
            trace,
        };

        let outcome = match caller {
            Ok(_) => self.serve(method, &call, request).await,
            Err(failure) => Err(failure),
        };

        let failure = outcome.as_ref().err();
        describe(
            &call.trace,
            method,
            failure.map_or(Code::Ok, |failure| failure.reason.code()),
        );
        let (name, reason) = (
            method.name(),
            failure.map_or("OK", |failure| failure.reason.as_str()),
        );
        metrics::counter!("tandem_calls_total", "method" => name, "reason" => reason).increment(1);
        metrics::histogram!("tandem_call_duration_seconds", "method" => name)
            .record(started.elapsed());
        outcome.unwrap_or_else(|failure| Status::from(call.observe(failure)).into_http())
    }

    async fn serve(
        &self,
        method: &Method,
        call: &Call,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, Failure> {
        call.caller.authorize(method)?;
        // Admission comes after the message, so that a slow sender keeps nobody else out.
        let (mut head, body) = request.into_parts();
        let message = message::receive(body, &self.arriving, method.priority).await?;
        let _place = self.admission.admit(method.priority, message.len())?;

        head.extensions.insert(call.clone());
        let request = Request::from_parts(head, Body::new(Full::new(message)));
        let Ok(response) = self.api.clone().oneshot(request).await;
        match response.extensions().get::<Status>() {
            None => Ok(response),
            Some(status) => match Failure::behind(status) {
                Some(failure) => Err(failure.clone()),
                None if status.code() == Code::Unimplemented => Ok(response),
                // Only tonic's decoder fails without a `Failure`.
                None => Err(Failure::invalid(
                    "message",
                    format!("is not valid for {}", method.name()),
                )),
            },
        }
    }

    async fn serve_standard(&self, request: Request<Incoming>) -> Response<Body> {
        // Probes carry no token.
        if !request.uri().path().starts_with("/grpc.health.v1.Health/")
            && let Err(failure) = self.authenticate(request.headers())
        {
            return Status::from(failure).into_http();
        }
        let Ok(response) = self.standard.clone().oneshot(request).await;
        response
    }

    fn authenticate(&self, headers: &HeaderMap) -> Result<Arc<Caller>, Failure> {
        match &self.tokens {
            Some(tokens) => tokens
                .borrow()
                .authenticate(headers.get(AUTHORIZATION).map(|value| value.as_bytes())),
            None => Ok(Arc::clone(&self.anonymous)),
        }
    }
}

fn describe(trace: &Trace, method: &Method, code: Code) {
    trace.set(|| {
        [
            KeyValue::new("rpc.system", "grpc"),
            KeyValue::new("rpc.service", method.service()),
            KeyValue::new("rpc.method", method.name()),
            KeyValue::new("rpc.grpc.status_code", i64::from(i32::from(code))),
        ]
    });
}

/// A call that runs to its end even if its caller hangs up, which makes hyper drop it.
pub struct Unstoppable(Option<BoxFuture<'static, Response<Body>>>);

impl Future for Unstoppable {
    type Output = Result<Response<Body>, Infallible>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        // Taken out while it runs, so that a panic does not hand it to `drop`.
        let Some(mut call) = self.0.take() else {
            return Poll::Pending;
        };
        let polled = call.as_mut().poll(context);
        if polled.is_pending() {
            self.0 = Some(call);
        }
        polled.map(Ok)
    }
}

impl Drop for Unstoppable {
    fn drop(&mut self) {
        if let Some(call) = self.0.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(call);
        }
    }
}
