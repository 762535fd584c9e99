//! A TCP relay between one replica and PostgreSQL, which can stop a commit on its way.

use std::{
    io,
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::{oneshot, watch},
};
use tokio_util::task::AbortOnDropHandle;

use crate::soon;

/// With its terminator, so that "READ COMMITTED" does not match.
const COMMIT: &[u8] = b"COMMIT\0";

type Catcher = Arc<Mutex<Option<Wanted>>>;

struct Wanted {
    text: String,
    test: oneshot::Sender<Commit>,
}

pub struct PostgresRelay {
    pub address: SocketAddr,
    catcher: Catcher,
    reachable: watch::Sender<bool>,
    _listener: AbortOnDropHandle<()>,
}

/// A COMMIT that the server has not seen yet. Dropping it cuts the connection, which rolls back.
pub struct Commit(oneshot::Sender<Fate>);

enum Fate {
    Pass,
    LoseAcknowledgement,
}

impl Commit {
    pub fn pass(self) {
        let _ = self.0.send(Fate::Pass);
    }

    /// The server commits, and the connection breaks before the replica hears of it.
    pub fn lose_acknowledgement(self) {
        let _ = self.0.send(Fate::LoseAcknowledgement);
    }
}

impl PostgresRelay {
    pub async fn start(server: Vec<SocketAddr>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (reachable, is_reachable) = watch::channel(true);
        let catcher = Catcher::default();
        Self {
            address: listener.local_addr().unwrap(),
            catcher: catcher.clone(),
            reachable,
            _listener: AbortOnDropHandle::new(tokio::spawn(async move {
                while let Ok((replica, _)) = listener.accept().await {
                    let carrying = carry(replica, server.clone(), catcher.clone());
                    let mut is_reachable = is_reachable.clone();
                    tokio::spawn(async move {
                        tokio::select! {
                            biased;
                            _ = is_reachable.wait_for(|reachable| !reachable) => {}
                            _ = carrying => {}
                        }
                    });
                }
            })),
        }
    }

    /// While the server is unreachable, every connection is cut, old or new.
    pub fn set_reachable(&self, reachable: bool) {
        self.reachable.send_replace(reachable);
    }

    /// Holds the first COMMIT on a connection that sends `text` from now on. A request's id tells
    /// its commit from those of the workers.
    pub fn catch_commit(&self, text: &str) -> impl Future<Output = Commit> + use<> {
        let (text, (test, caught)) = (text.into(), oneshot::channel());
        *self.catcher.lock().unwrap() = Some(Wanted { text, test });
        async { soon("a commit", caught).await.unwrap() }
    }
}

async fn carry(
    mut replica: TcpStream,
    server: Vec<SocketAddr>,
    catcher: Catcher,
) -> io::Result<()> {
    let mut server = TcpStream::connect(&*server).await?;
    replica.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut sent, mut answered) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let mut is_wanted = false;
    loop {
        tokio::select! {
            length = server.read(&mut answered) => match length? {
                0 => return Ok(()),
                length => replica.write_all(&answered[..length]).await?,
            },
            length = replica.read(&mut sent) => {
                let sent = &sent[..length?];
                if sent.is_empty() {
                    return Ok(());
                }
                let Some(fate) = decide(&catcher, sent, &mut is_wanted).await else {
                    return Ok(());
                };
                server.write_all(sent).await?;
                if let Fate::LoseAcknowledgement = fate {
                    return server.read(&mut answered).await.map(drop);
                }
            }
        }
    }
}

async fn decide(catcher: &Catcher, sent: &[u8], is_wanted: &mut bool) -> Option<Fate> {
    let contains = |text: &[u8]| sent.windows(text.len()).any(|bytes| bytes == text);
    let caught = catcher.lock().unwrap().take_if(|wanted| {
        *is_wanted |= contains(wanted.text.as_bytes());
        *is_wanted && contains(COMMIT)
    });
    *is_wanted &= caught.is_none();
    let (commit, fate) = oneshot::channel();
    match caught.map(|wanted| wanted.test.send(Commit(commit))) {
        Some(Ok(())) => fate.await.ok(),
        _ => Some(Fate::Pass),
    }
}
