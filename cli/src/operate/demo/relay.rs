//! A gRPC hop between the services that can lose replies. The services know nothing of it.

use std::{
    net::SocketAddr,
    sync::{Arc, OnceLock},
};

use anyhow::{Result, bail};
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use prost::Message;
use tandem_client::inventory::{BatchApplyRequest, batch_apply_request::operation::Operation};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;
use tonic::{
    body::Body,
    transport::{Channel, Server, server::TcpIncoming},
};
use tower::{ServiceExt, service_fn};

use crate::operate::embedded::url;

/// A compression flag and a length come before each gRPC message.
const FRAME_HEADER_BYTES: usize = 5;

/// A reply that inventory has sent. The relay keeps its caller waiting until this is dropped.
pub type HeldReply = oneshot::Sender<()>;

type Fault = Arc<OnceLock<mpsc::Sender<HeldReply>>>;

/// Stops when dropped.
pub struct Relay {
    address: SocketAddr,
    fault: Fault,
    _server: AbortOnDropHandle<Result<(), tonic::transport::Error>>,
}

impl Relay {
    pub fn start(listen: SocketAddr, inventory: SocketAddr) -> Result<Self> {
        let incoming = TcpIncoming::bind(listen)?.with_nodelay(Some(true));
        let address = incoming.local_addr()?;
        let inventory = Channel::from_shared(url(inventory))?.connect_lazy();
        let fault = Fault::default();
        let service = service_fn({
            let fault = fault.clone();
            move |request| forward(request, inventory.clone(), fault.clone())
        });
        let server = tokio::spawn(Server::builder().serve_with_incoming(service, incoming));
        Ok(Self {
            address,
            fault,
            _server: AbortOnDropHandle::new(server),
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// From now on, each Reserve still reaches inventory, but its stream is reset in place of the
    /// reply. For as long as the receiver lives, it is handed each reply to hold first.
    pub fn lose_replies_to_reserve(&self) -> mpsc::Receiver<HeldReply> {
        let (sender, receiver) = mpsc::channel(1);
        self.fault.get_or_init(|| sender);
        receiver
    }
}

async fn forward(
    request: Request<Body>,
    inventory: Channel,
    fault: Fault,
) -> Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let fault = fault.get().filter(|_| reserves(head.uri.path(), &body));
    let request = Request::from_parts(head, Body::new(Full::new(body)));
    let reply = inventory.oneshot(request).await?;
    let Some(holder) = fault else {
        return Ok(reply);
    };
    reply.into_body().collect().await?;
    let (held, let_go) = oneshot::channel();
    if holder.send(held).await.is_ok() {
        let_go.await.ok();
    }
    bail!("the reply is lost")
}

fn reserves(path: &str, body: &[u8]) -> bool {
    let message = body.get(FRAME_HEADER_BYTES..).unwrap_or_default();
    path.ends_with("/BatchApply")
        && BatchApplyRequest::decode(message).is_ok_and(|batch| {
            let mut operations = batch.operations.iter();
            operations.any(|it| matches!(it.operation, Some(Operation::Reserve(_))))
        })
}
