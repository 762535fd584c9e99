//! A gRPC relay that hands chosen calls to the test, which then plays the network.
//!
//! To delay a [`Call`] or a [`Reply`], keep it. To cut it, drop it: its sender's stream is reset.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering},
};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
};
use tokio_util::task::AbortOnDropHandle;
use tonic::{Status, body::Body, transport::Channel};
use tower::{BoxError, ServiceExt};

use crate::{
    BatchApplyRequest, BatchApplyResponse, Failure, Reason,
    batch_apply_request::operation::Operation, batch_apply_response, soon,
};

/// A message follows its compression flag and its length.
const FRAME_HEADER_BYTES: usize = 5;

/// What the order service asks of inventory, inside a BatchApply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Reserve,
    Release,
    Settle,
}

pub struct GrpcRelay {
    pub url: String,
    routes: Arc<Routes>,
    _listener: AbortOnDropHandle<()>,
}

type Filter = Box<dyn Fn(&Call) -> bool + Send>;

struct Routes {
    replicas: Vec<Channel>,
    turn: AtomicUsize,
    traps: Mutex<Vec<(Filter, mpsc::UnboundedSender<Call>)>>,
}

/// Catches the calls that match, until it is dropped. Those still inside are then cut.
pub struct Trap(mpsc::UnboundedReceiver<Call>);

/// A request that its service has not seen yet.
pub struct Call {
    request: Request<Bytes>,
    routes: Arc<Routes>,
    caller: oneshot::Sender<Response<Body>>,
}

/// A service's answer that its caller has not seen yet.
pub struct Reply {
    response: Option<Response<Body>>,
    caller: oneshot::Sender<Response<Body>>,
}

impl GrpcRelay {
    /// Gives calls to the replicas in turn, passing over any that fails to answer.
    pub async fn start(replicas: Vec<Channel>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let routes = Arc::new(Routes {
            replicas,
            turn: AtomicUsize::new(0),
            traps: Mutex::default(),
        });
        Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            routes: routes.clone(),
            _listener: AbortOnDropHandle::new(tokio::spawn(async move {
                while let Ok((stream, _)) = listener.accept().await {
                    let _ = stream.set_nodelay(true);
                    let routes = routes.clone();
                    let service = service_fn(move |request| routes.clone().relay(request));
                    let mut server = http2::Builder::new(TokioExecutor::new());
                    server.max_concurrent_streams(None);
                    tokio::spawn(server.serve_connection(TokioIo::new(stream), service));
                }
            })),
        }
    }

    pub fn trap(&self, step: Step) -> Trap {
        self.trap_where(move |call| call.steps().iter().any(|(carried, _)| *carried == step))
    }

    pub fn trap_where(&self, filter: impl Fn(&Call) -> bool + Send + 'static) -> Trap {
        let (sender, calls) = mpsc::unbounded_channel();
        let mut traps = self.routes.traps.lock().unwrap();
        traps.retain(|(_, trap)| !trap.is_closed());
        traps.push((Box::new(filter), sender));
        Trap(calls)
    }
}

impl Routes {
    async fn relay(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, BoxError> {
        let (head, body) = request.into_parts();
        let (caller, response) = oneshot::channel();
        let call = Call {
            request: Request::from_parts(head, body.collect().await?.to_bytes()),
            routes: self.clone(),
            caller,
        };
        if let Some(call) = self.offer_to_traps(call) {
            call.pass().await;
        }
        Ok(response.await?)
    }

    fn offer_to_traps(&self, call: Call) -> Option<Call> {
        let traps = self.traps.lock().unwrap();
        let mut open = traps.iter().filter(|(_, trap)| !trap.is_closed());
        match open.find(|(matches, _)| matches(&call)) {
            Some((_, trap)) => trap.send(call).err().map(|unsent| unsent.0),
            None => Some(call),
        }
    }

    async fn forward(&self, request: &Request<Bytes>) -> Option<Response<Body>> {
        let first = self.turn.fetch_add(1, Ordering::Relaxed);
        for turn in first..first + self.replicas.len() {
            let replica = self.replicas[turn % self.replicas.len()].clone();
            let request = request.clone().map(|body| Body::new(Full::new(body)));
            if let Ok(response) = replica.oneshot(request).await {
                return Some(response);
            }
        }
        None
    }
}

impl Trap {
    pub async fn next(&mut self) -> Call {
        soon("a call to reach the relay", self.0.recv())
            .await
            .unwrap()
    }

    /// Treats every call alike, until the handle is dropped.
    pub fn for_each<F>(
        mut self,
        mut treat: impl FnMut(Call) -> F + Send + 'static,
    ) -> AbortOnDropHandle<()>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        AbortOnDropHandle::new(tokio::spawn(async move {
            while let Some(call) = self.0.recv().await {
                tokio::spawn(treat(call));
            }
        }))
    }
}

impl Call {
    pub fn method(&self) -> &str {
        self.request.uri().path().rsplit('/').next().unwrap()
    }

    /// Each operation of a BatchApply, with its reservation's id.
    pub fn steps(&self) -> Vec<(Step, String)> {
        let operations = self.batch().operations.into_iter();
        let steps = operations.map(|operation| match operation.operation.unwrap() {
            Operation::Reserve(request) => (Step::Reserve, request.reservation_id),
            Operation::Release(request) => (Step::Release, request.reservation_id),
            Operation::Settle(request) => (Step::Settle, request.reservation_id),
        });
        steps.collect()
    }

    /// The order on whose behalf a BatchApply of one operation was sent.
    pub fn order_id(&self) -> String {
        let [(_, order_id)] = self.steps().try_into().unwrap();
        order_id
    }

    pub async fn pass(self) {
        self.deliver().await.pass();
    }

    /// Returns once the service has answered, even if the caller has long given up.
    pub async fn deliver(self) -> Reply {
        Reply {
            response: self.routes.forward(&self.request).await,
            caller: self.caller,
        }
    }

    /// Tells the caller that the call broke, although it may still be delivered.
    pub fn cut_caller(&mut self) {
        self.caller = oneshot::channel().0;
    }

    /// Answers in the service's place.
    pub fn refuse(self, reason: Reason) {
        let _ = self.caller.send(Status::from(failure(reason)).into_http());
    }

    /// Fails a BatchApply's operations on one reservation, and lets the others through.
    pub async fn fail_only(mut self, reservation_id: String, reason: Reason) {
        let steps = self.steps();
        let fails = || steps.iter().map(|(_, id)| *id == reservation_id);
        let (mut batch, mut failing) = (self.batch(), fails());
        batch.operations.retain(|_| failing.next() == Some(false));
        *self.request.body_mut() = frame(&batch);

        let reply = self.deliver().await;
        let (head, body) = reply.response.unwrap().into_parts();
        let body = body.collect().await.unwrap();
        let trailers = body.trailers().cloned().map(Ok);
        let mut answer: BatchApplyResponse = unframe(&body.to_bytes());
        for (position, _) in fails().enumerate().filter(|(_, fails)| *fails) {
            let result = Some(batch_apply_response::result::Result::Failure(failure(
                reason,
            )));
            let result = batch_apply_response::Result { result };
            answer.results.insert(position, result);
        }
        let body = Full::new(frame(&answer)).with_trailers(async { trailers });
        let response = Response::from_parts(head, Body::new(body));
        let _ = reply.caller.send(response);
    }

    fn batch(&self) -> BatchApplyRequest {
        match self.method() {
            "BatchApply" => unframe(self.request.body()),
            _ => BatchApplyRequest::default(),
        }
    }
}

impl Reply {
    pub fn pass(self) {
        if let Some(response) = self.response {
            let _ = self.caller.send(response);
        }
    }
}

fn failure(reason: Reason) -> Failure {
    Failure {
        code: reason.code().into(),
        reason: reason.to_string(),
        message: "refused by the relay".into(),
        ..Failure::default()
    }
}

fn frame(message: &impl Message) -> Bytes {
    let length = u32::try_from(message.encoded_len()).unwrap().to_be_bytes();
    [&[0][..], &length, &message.encode_to_vec()]
        .concat()
        .into()
}

fn unframe<M: Message + Default>(frame: &[u8]) -> M {
    M::decode(&frame[FRAME_HEADER_BYTES..]).unwrap()
}
