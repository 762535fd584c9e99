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

/// Starts the statement that writes a batch. Outside a transaction, it is the commit too.
const WRITE: &[u8] = b"WITH turn AS";
/// ReadyForQuery, but for its last byte.
const READY: &[u8] = b"Z\0\0\0\x05";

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

/// A commit that the server has not seen yet. Dropping it cuts the connection, which rolls back.
pub struct Commit {
    fate: oneshot::Sender<Fate>,
    /// Its transaction has the counter row locked.
    pub holds_turn: bool,
}

enum Fate {
    Pass,
    LoseAcknowledgement,
}

impl Commit {
    pub fn pass(self) {
        let _ = self.fate.send(Fate::Pass);
    }

    /// The server commits, and the connection breaks before the replica hears of it.
    pub fn lose_acknowledgement(self) {
        let _ = self.fate.send(Fate::LoseAcknowledgement);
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

    /// Holds the first commit on a connection that sends `text` from now on. A request's id tells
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
    let mut session = Session::default();
    loop {
        tokio::select! {
            length = server.read(&mut answered) => match length? {
                0 => return Ok(()),
                length => {
                    session.hear(&answered[..length]);
                    replica.write_all(&answered[..length]).await?;
                }
            },
            length = replica.read(&mut sent) => {
                let sent = &sent[..length?];
                if sent.is_empty() {
                    return Ok(());
                }
                let Some(fate) = session.decide(&catcher, sent).await else {
                    return Ok(());
                };
                server.write_all(sent).await?;
                if let Fate::LoseAcknowledgement = fate {
                    session.is_ready = false;
                    while !session.is_ready && let length @ 1.. = server.read(&mut answered).await? {
                        session.hear(&answered[..length]);
                    }
                    return Ok(());
                }
            }
        }
    }
}

/// What the relay has learnt of one connection.
#[derive(Default)]
struct Session {
    is_wanted: bool,
    is_ready: bool,
    in_transaction: bool,
    /// The names of its prepared statements that write, each with its terminator.
    writes: Vec<Vec<u8>>,
}

impl Session {
    fn hear(&mut self, answered: &[u8]) {
        if let Some((status, rest)) = answered.split_last()
            && rest.ends_with(READY)
        {
            (self.is_ready, self.in_transaction) = (true, *status != b'I');
        }
    }

    fn commits(&mut self, sent: &[u8]) -> bool {
        match sent {
            [b'P', _, _, _, _, rest @ ..] if contains(rest, WRITE) => {
                let name = rest.split_inclusive(|byte| *byte == 0).next().unwrap();
                self.writes.push(name.to_vec());
                false
            }
            [b'B', _, _, _, _, 0, rest @ ..] => {
                !self.in_transaction && self.writes.iter().any(|name| rest.starts_with(name))
            }
            _ => contains(sent, COMMIT),
        }
    }

    async fn decide(&mut self, catcher: &Catcher, sent: &[u8]) -> Option<Fate> {
        let commits = self.commits(sent);
        let caught = catcher.lock().unwrap().take_if(|wanted| {
            self.is_wanted |= contains(sent, wanted.text.as_bytes());
            self.is_wanted && commits
        });
        self.is_wanted &= caught.is_none();
        let (fate, decided) = oneshot::channel();
        let commit = Commit {
            fate,
            holds_turn: self.in_transaction,
        };
        match caught.map(|wanted| wanted.test.send(commit)) {
            Some(Ok(())) => decided.await.ok(),
            _ => Some(Fate::Pass),
        }
    }
}

fn contains(bytes: &[u8], text: &[u8]) -> bool {
    bytes.windows(text.len()).any(|bytes| bytes == text)
}
