//! Lets the replies of one batch leave in a few writes.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll},
};

use tokio::io::{AsyncRead, AsyncWrite, BufWriter, ReadBuf};

/// Fits a frame of HTTP/2's default size, with the small ones ahead of it.
const BUFFER: usize = 32 << 10;

/// On a stream that offers vectored writes, h2 makes a system call for each message of 256 bytes or more,
/// which is most orders. On this one, which offers none, it gathers those below 1 KiB.
pub struct Coalesced<S>(BufWriter<S>);

impl<S: AsyncWrite> Coalesced<S> {
    pub fn new(stream: S) -> Self {
        // A larger message comes as a header and a body, which the buffer puts back together.
        Self(BufWriter::with_capacity(BUFFER, stream))
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncRead for Coalesced<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Coalesced<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    };

    use bytes::Bytes;
    use http::{Request, Response};
    use tokio_util::io::InspectWriter;

    use super::*;

    #[tokio::test]
    async fn fifty_replies_of_an_orders_size_leave_in_a_few_writes() {
        let (near, far) = tokio::io::duplex(1 << 20);
        let writes = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&writes);
        let counted = InspectWriter::new(far, move |_| {
            counter.fetch_add(1, Ordering::Relaxed);
        });
        tokio::spawn(async {
            let mut server = h2::server::handshake(Coalesced::new(counted)).await?;
            let mut waiting = Vec::new();
            while let Some((_, reply)) = server.accept().await.transpose()? {
                waiting.push(reply);
                if waiting.len() == 50 {
                    for reply in &mut waiting {
                        let mut body = reply.send_response(Response::new(()), false)?;
                        body.send_data(Bytes::from(vec![7; 400]), true)?;
                    }
                }
            }
            Ok::<_, h2::Error>(())
        });
        let (mut client, connection) = h2::client::handshake(near).await.unwrap();
        tokio::spawn(connection);

        let mut replies = Vec::new();
        for _ in 0..50 {
            client = client.ready().await.unwrap();
            let request = Request::get("http://tandem/").body(()).unwrap();
            replies.push(client.send_request(request, true).unwrap().0);
        }
        for reply in replies {
            let body = reply.await.unwrap().body_mut().data().await;
            assert_eq!(body.unwrap().unwrap(), vec![7; 400]);
        }

        let writes = writes.load(Ordering::Relaxed);
        assert!(writes < 10, "{writes} writes");
    }
}
