//! Finds inventory's replicas, and knows which of them answer.
//!
//! tonic's own balancer keeps choosing an address that refuses connections, and waits for ever when it
//! has none. The saga needs to know at once.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use tandem_proto::inventory::v1::inventory_service_client::InventoryServiceClient;
use tandem_shared::{reload::Reloading, tasks::Tasks};
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic::{Code, Request, metadata::AsciiMetadataValue, transport::Channel};
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use super::config::{Credentials, Target};

const PROBE_TIME_LIMIT: Duration = Duration::from_millis(1500);

/// Between probes, and between look-ups of the host's addresses.
const PAUSE: Duration = Duration::from_secs(1);
const PAUSE_WHILE_DOWN: Duration = Duration::from_millis(200);

/// The best sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Health {
    Up,
    /// New, or a call to it has just failed. A probe is under way.
    InDoubt,
    Down,
}

pub struct Replica {
    address: SocketAddr,
    channel: Channel,
    authorization: Option<AsciiMetadataValue>,
    health: watch::Sender<Health>,
    probe_now: Notify,
    answers: AtomicUsize,
}

impl Replica {
    pub fn client(&self) -> InventoryServiceClient<Channel> {
        InventoryServiceClient::new(self.channel.clone())
    }

    pub fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        if let Some(authorization) = &self.authorization {
            request
                .metadata_mut()
                .insert("authorization", authorization.clone());
        }
        request
    }

    pub fn answered(&self) {
        self.answers.fetch_add(1, Ordering::Relaxed);
    }

    /// One lost call proves little, so it is a probe that decides.
    pub fn failed(&self) {
        self.health
            .send_modify(|health| *health = Health::InDoubt.max(*health));
        self.probe_now.notify_one();
    }

    fn health(&self) -> Health {
        *self.health.borrow()
    }

    async fn probe(&self) {
        let answers = self.answers.load(Ordering::Relaxed);
        let check = || async {
            HealthClient::new(self.channel.clone())
                .check(HealthCheckRequest::default())
                .await
        };
        let problem = match timeout(PROBE_TIME_LIMIT, tandem_proto::resend_if_unsent(check)).await {
            Ok(Ok(reply)) => (reply.get_ref().status() != ServingStatus::Serving)
                .then(|| "it is not ready".to_owned()),
            // A proxy in between need not pass health checks on.
            Ok(Err(status)) => {
                (status.code() != Code::Unimplemented).then(|| super::describe(&status))
            }
            Err(_) => (answers == self.answers.load(Ordering::Relaxed))
                .then(|| "it does not answer".to_owned()),
        };
        let before = self.health.send_replace(if problem.is_some() {
            Health::Down
        } else {
            Health::Up
        });
        let address = self.address.to_string();
        match (before, problem) {
            (Health::Down, None) => tracing::info!(address, "an inventory replica is up"),
            (Health::Up | Health::InDoubt, Some(error)) => {
                tracing::warn!(address, error, "an inventory replica is down")
            }
            _ => {}
        }
    }
}

pub struct Replicas {
    current: watch::Sender<Vec<Arc<Replica>>>,
    next: AtomicUsize,
}

impl Replicas {
    pub async fn start(
        target: Target,
        credentials: Reloading<Credentials>,
        tasks: &Tasks,
    ) -> Arc<Self> {
        let replicas = Arc::new(Self {
            current: watch::Sender::default(),
            next: AtomicUsize::new(0),
        });
        let mut finder = Finder {
            replicas: Arc::clone(&replicas),
            target,
            credentials,
            tasks: tasks.clone(),
            known: BTreeMap::new(),
        };
        // So that the first order is not refused for want of an address.
        let _ = timeout(PAUSE / 2, finder.refresh()).await;
        tasks.spawn(async move {
            loop {
                sleep(finder.replicas.pause()).await;
                finder.refresh().await;
            }
        });
        replicas
    }

    pub fn are_all_down(&self) -> bool {
        self.current
            .borrow()
            .iter()
            .all(|replica| replica.health() == Health::Down)
    }

    /// The healthiest take turns.
    pub fn pick(&self) -> Option<Arc<Replica>> {
        let current = self.current.borrow();
        let best = current.iter().map(|replica| replica.health()).min()?;
        let equals: Vec<_> = current
            .iter()
            .filter(|replica| replica.health() <= best)
            .collect();
        let turn = self
            .next
            .fetch_add(1, Ordering::Relaxed)
            .checked_rem(equals.len());
        turn.and_then(|turn| equals.get(turn).copied())
            .or(current.first())
            .cloned()
    }

    fn report(&self) {
        let up = self
            .current
            .borrow()
            .iter()
            .filter(|replica| replica.health() == Health::Up)
            .count();
        metrics::gauge!("tandem_inventory_replicas_reachable").set(up as f64);
    }

    fn pause(&self) -> Duration {
        if self.are_all_down() {
            PAUSE_WHILE_DOWN
        } else {
            PAUSE
        }
    }
}

struct Finder {
    replicas: Arc<Replicas>,
    target: Target,
    credentials: Reloading<Credentials>,
    tasks: Tasks,
    /// Dropping the guard ends the replica's probes.
    known: BTreeMap<SocketAddr, (Arc<Replica>, DropGuard)>,
}

impl Finder {
    async fn refresh(&mut self) {
        // While DNS fails, the last addresses are the best guess.
        let addresses: BTreeSet<_> =
            match tokio::net::lookup_host((self.target.host.as_str(), self.target.port)).await {
                Ok(found) => found.collect(),
                Err(_) => self.known.keys().copied().collect(),
            };
        let renew = self.credentials.has_changed().unwrap_or(false);
        let credentials = Arc::clone(&self.credentials.borrow_and_update());
        self.known
            .retain(|address, _| !renew && addresses.contains(address));
        for address in addresses {
            if !self.known.contains_key(&address) {
                self.add(address, &credentials);
            }
        }
        self.replicas.current.send_replace(
            self.known
                .values()
                .map(|(replica, _)| Arc::clone(replica))
                .collect(),
        );
        self.replicas.report();
    }

    fn add(&mut self, address: SocketAddr, credentials: &Credentials) {
        let channel = match self.target.channel(address, credentials) {
            Ok(channel) => channel,
            Err(error) => {
                return tracing::error!(
                    error = format!("{error:#}"),
                    "cannot use an address of inventory"
                );
            }
        };
        let replica = Arc::new(Replica {
            address,
            channel,
            authorization: credentials.authorization.clone(),
            health: watch::Sender::new(Health::InDoubt),
            probe_now: Notify::new(),
            answers: AtomicUsize::new(0),
        });
        let gone = CancellationToken::new();
        self.known
            .insert(address, (Arc::clone(&replica), gone.clone().drop_guard()));
        let replicas = Arc::clone(&self.replicas);
        self.tasks.spawn(async move {
            while gone.run_until_cancelled(replica.probe()).await.is_some() {
                replicas.report();
                let _ = timeout(replicas.pause(), replica.probe_now.notified()).await;
            }
        });
    }
}
