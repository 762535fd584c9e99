//! A gRPC server that answers as it is told to, for failures that a real one has only by chance.

use std::{
    collections::VecDeque,
    convert::Infallible,
    sync::{Arc, Mutex},
};

use futures::{StreamExt, stream};
use prost::Message;
use tandem_client::{Options, Orders, Reason, inventory::Failure};
use tandem_proto::codec::Codec;
use tonic::{
    Request, Response, Status,
    body::Body,
    metadata::MetadataMap,
    server::Grpc,
    transport::{Server, server::TcpIncoming},
};
use tower::service_fn;

/// The messages and the status that answer one call. With none, the call hangs.
pub type Answer<R> = Vec<Result<R, Status>>;

pub struct Script<M> {
    pub url: String,
    received: Arc<Mutex<Vec<Request<M>>>>,
}

impl<M: Message + Default + Clone + 'static> Script<M> {
    /// Gives each call, whatever its method, the next of `answers`.
    pub fn serve<R: Message + 'static>(answers: impl IntoIterator<Item = Answer<R>>) -> Self {
        let answers = Arc::new(Mutex::new(VecDeque::from_iter(answers)));
        let received = Arc::new(Mutex::new(Vec::new()));
        let log = received.clone();
        let method = service_fn(move |request: Request<M>| {
            log.lock().unwrap().push(request);
            let answer = answers.lock().unwrap().pop_front();
            let replies = match answer {
                None => stream::iter([Err(Status::unimplemented("one call too many"))]).boxed(),
                Some(answer) if answer.is_empty() => stream::pending().boxed(),
                Some(answer) => stream::iter(answer).boxed(),
            };
            async { Ok::<_, Status>(Response::new(replies)) }
        });
        let service = service_fn(move |request: http::Request<Body>| {
            let method = method.clone();
            async move {
                let mut grpc = Grpc::new(Codec::<R, M>::default());
                Ok::<_, Infallible>(grpc.server_streaming(method, request).await)
            }
        });
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let url = format!("http://{}", incoming.local_addr().unwrap());
        tokio::spawn(Server::builder().serve_with_incoming(service, incoming));
        Self { url, received }
    }

    pub fn orders(&self) -> Orders {
        self.orders_with(Options::new())
    }

    pub fn orders_with(&self, options: Options) -> Orders {
        Orders::new(&self.url, &options).unwrap()
    }

    pub fn requests(&self) -> Vec<M> {
        let received = self.received.lock().unwrap();
        received.iter().map(Request::get_ref).cloned().collect()
    }

    pub fn first_headers(&self) -> MetadataMap {
        self.received.lock().unwrap()[0].metadata().clone()
    }
}

pub fn refusal<R>(reason: Reason) -> Result<R, Status> {
    Err(Status::from(Failure {
        code: reason.code().into(),
        reason: reason.to_string(),
        ..Default::default()
    }))
}
