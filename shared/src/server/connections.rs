//! Accepts connections, and ends each one gently: when it is old, unused, or the service stops.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use hyper::{server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    coalesced::Coalesced,
    stack::{Api, Stack},
};
use crate::{reload::Reloading, tasks::Tasks};

const MAX_CONNECTIONS: usize = 4096;

/// Above what admission allows, so that overload is refused here, and not queued in the client.
const MAX_STREAMS: u32 = 8192;

/// How long a new connection may take over its handshake, and then over its first call.
const GRACE: Duration = Duration::from_secs(10);

pub struct Connections<S> {
    pub stack: Arc<Stack<S>>,
    pub tls: Option<Reloading<rustls::ServerConfig>>,
    pub max_age: Duration,
    pub closing: CancellationToken,
    pub open: TaskTracker,
    pub tasks: Tasks,
}

impl<S: Api> Connections<S> {
    pub async fn accept(self: Arc<Self>, listener: TcpListener) {
        while let Some(accepted) = self.closing.run_until_cancelled(listener.accept()).await {
            match accepted {
                Ok((socket, _)) if self.open.len() < MAX_CONNECTIONS => {
                    self.tasks
                        .spawn(self.open.track_future(Arc::clone(&self).secure(socket)));
                }
                Ok(_) => {}
                Err(error) => {
                    tracing::warn!(error = error.to_string(), "cannot accept a connection");
                    sleep(Duration::from_millis(200)).await;
                }
            }
        }
    }

    async fn secure(self: Arc<Self>, socket: TcpStream) {
        let _ = socket.set_nodelay(true);
        let Some(tls) = &self.tls else {
            return self.serve(socket).await;
        };
        let acceptor = TlsAcceptor::from(Arc::clone(&tls.borrow()));
        match timeout(GRACE, acceptor.accept(socket)).await {
            Ok(Ok(stream)) => self.serve(stream).await,
            Ok(Err(error)) => tracing::debug!(error = error.to_string(), "a TLS handshake failed"),
            Err(_) => {}
        }
    }

    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let used = AtomicBool::new(false);
        let service = service_fn(|request| {
            used.store(true, Ordering::Relaxed);
            Arc::clone(&self.stack).call(request)
        });
        let mut connection = pin!(
            http2::Builder::new(TokioExecutor::new())
                .timer(TokioTimer::new())
                .auto_date_header(false)
                .max_concurrent_streams(MAX_STREAMS)
                // A client's burst of cancellations must not close the connection under its other calls.
                .max_pending_accept_reset_streams(MAX_STREAMS as usize)
                .max_send_buf_size(64 << 10)
                .keep_alive_interval(Duration::from_secs(30))
                .serve_connection(TokioIo::new(Coalesced::new(stream)), service)
        );
        let retire = async {
            // Clients that came together should not all leave together.
            let age = self.max_age.mul_f64(rand::random_range(0.9..1.1));
            sleep(age.min(GRACE)).await;
            if used.load(Ordering::Relaxed) {
                sleep(age.saturating_sub(GRACE)).await;
            }
        };
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            _ = self.closing.run_until_cancelled(retire) => connection.as_mut().graceful_shutdown(),
        }
        // Calls in flight finish. A peer that never made one is not waited for.
        if timeout(Duration::from_secs(2), connection.as_mut())
            .await
            .is_err()
            && used.load(Ordering::Relaxed)
        {
            let _ = connection.await;
        }
    }
}
