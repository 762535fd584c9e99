//! What can go wrong. Here a sleep is how long a fault lasts, not a wait for anything.

use std::time::Duration;

use rand::prelude::*;
use tandem_tests::*;
use tokio::time::sleep;

use super::shopper::PLENTIFUL;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// `kill -9`. On PostgreSQL, in the middle of a commit.
    Kill(Service),
    /// SIGSTOP. On PostgreSQL, in the middle of a commit.
    Freeze(Service),
    Terminate(Service),
    /// Requests and replies between callers and a service are cut, dropped and delayed.
    BadNetwork(Service),
    /// The same, between the two services.
    BadLink,
    /// A Reserve arrives after its order has been aborted and released.
    LateReserve,
    /// An outside transaction keeps one row locked or, on SQLite, the file.
    Lock(Service),
    CutCommit(Service),
    LostAcknowledgement(Service),
    PostgresCrash,
    FullDisk(Service),
}

impl Fault {
    pub fn all(on: Backend) -> Vec<Self> {
        let mut faults = vec![Self::BadLink, Self::BadLink, Self::LateReserve];
        let mut of_a_service: Vec<fn(Service) -> Self> = vec![
            Self::Kill,
            Self::Freeze,
            Self::Terminate,
            Self::BadNetwork,
            Self::Lock,
        ];
        if on == Backend::Postgres {
            faults.push(Self::PostgresCrash);
            of_a_service.push(Self::CutCommit);
            of_a_service.push(Self::LostAcknowledgement);
        } else if cfg!(target_os = "linux") {
            of_a_service.push(Self::FullDisk);
        }
        faults.extend(
            of_a_service
                .into_iter()
                .flat_map(|fault| Service::BOTH.map(fault)),
        );
        faults
    }
}

pub struct Stage {
    pub shop: Shop,
    /// Reaches every replica, as through a load balancer.
    pub api: Api,
    balancers: [GrpcRelay; 2],
    postgres: Option<Cluster>,
}

impl Stage {
    pub async fn set(on: Backend) -> Self {
        let postgres = (on == Backend::Postgres).then(Cluster::prepare);
        let database = match &postgres {
            Some(cluster) => {
                cluster.start(&[]);
                cluster.database().await
            }
            None => Database::create(on).await,
        };
        let shop = Shop::prepare_replicated(database).await.started().await;
        let (api, balancers) = shop.behind_relays().await;
        Self {
            shop,
            api,
            balancers,
            postgres,
        }
    }

    pub async fn inflict(&self, fault: Fault, mut rng: StdRng) {
        // A few outlast the services' own time limits.
        let longest = if rng.random_ratio(1, 10) { 6000 } else { 1200 };
        let duration = Duration::from_millis(rng.random_range(100..longest));
        let in_turn = rng.random();
        let mut any = |service| self.shop.replicas(service).choose(&mut rng).unwrap();
        match fault {
            Fault::Kill(service) => {
                let replica = any(service);
                let commit = self.catch_commit(replica, in_turn).await;
                replica.kill();
                drop(commit);
                sleep(duration).await;
                replica.start().await;
            }
            Fault::Freeze(service) => {
                let replica = any(service);
                let commit = self.catch_commit(replica, in_turn).await;
                replica.signal(Signal::STOP);
                sleep(duration).await;
                replica.signal(Signal::CONT);
                commit.into_iter().for_each(Commit::pass);
            }
            Fault::Terminate(service) => {
                let replica = any(service);
                replica.stop().await;
                replica.start().await;
            }
            Fault::BadNetwork(Service::Orders) => mangle(&self.balancers[0], duration, rng).await,
            Fault::BadNetwork(Service::Inventory) => {
                mangle(&self.balancers[1], duration, rng).await
            }
            Fault::BadLink => mangle(&self.shop.link, duration, rng).await,
            Fault::LateReserve => self.deliver_a_reserve_late().await,
            Fault::Lock(service) => {
                let (table, row) = match service {
                    Service::Inventory => ("stock", format!("sku = '{}'", PLENTIFUL[0])),
                    Service::Orders => ("orders", "true ORDER BY order_id DESC LIMIT 1".into()),
                };
                let _lock = self.shop.database.lock(service, table, &row).await;
                sleep(duration).await;
            }
            Fault::CutCommit(service) => drop(self.catch_commit(any(service), in_turn).await),
            Fault::LostAcknowledgement(service) => {
                let commit = self.catch_commit(any(service), in_turn).await;
                commit.unwrap().lose_acknowledgement();
            }
            Fault::PostgresCrash => {
                let postgres = self.postgres.as_ref().unwrap();
                postgres.crash();
                sleep(duration).await;
                postgres.start(&[]);
            }
            Fault::FullDisk(service) => {
                let replica = any(service);
                replica.set_disk_full(true);
                sleep(duration).await;
                replica.set_disk_full(false);
            }
        }
    }

    /// A commit that writes about an order. SQLite's cannot be caught from outside.
    async fn catch_commit(&self, replica: &Replica, in_turn: bool) -> Option<Commit> {
        self.postgres.as_ref()?;
        let next = || replica.postgres_relay().catch_commit("ord_");
        let mut commit = next().await;
        // A commit that is held up gets overtaken, and its replica then locks the counter.
        for _ in 0..20 {
            if commit.holds_turn || !in_turn {
                break;
            }
            sleep(Duration::from_millis(50)).await;
            let rerun = next();
            commit.pass();
            commit = rerun.await;
        }
        Some(commit)
    }

    async fn deliver_a_reserve_late(&self) {
        let mut reserves = self.shop.link.trap(Step::Reserve);
        let mut late = reserves.next().await;
        let mut steps = late.steps().into_iter();
        let reserve = steps.find(|(step, _)| *step == Step::Reserve).unwrap();
        let order_id = reserve.1.clone();
        let _retries = self
            .shop
            .link
            .trap_where(move |call| call.steps().contains(&reserve))
            .for_each(|_| async {});
        drop(reserves);
        late.cut_caller();

        until("the order to be given up", || async {
            let order = insist(|| self.api.get_order(request::get_order(&order_id)))
                .await
                .unwrap();
            order.state() != OrderState::Creating && order.pending_stock_update.is_none()
        })
        .await;
        late.pass().await;
    }
}

/// Gives each call through the relay a fate of its own, health probes included.
async fn mangle(relay: &GrpcRelay, duration: Duration, mut rng: StdRng) {
    const LONGER_THAN_ANY_CALLER_WAITS: Duration = Duration::from_secs(8);
    let _mangling = relay.trap_where(|_| true).for_each(move |mut call| {
        let fate = rng.random_range(0..20);
        let delay = sleep(Duration::from_millis(rng.random_range(0..1500)));
        async move {
            match fate {
                0..=1 => drop(call),
                2..=4 => drop(call.deliver().await),
                5..=6 => call.refuse(Reason::Overloaded),
                7..=9 => {
                    call.cut_caller();
                    delay.await;
                    call.pass().await;
                }
                10..=11 => tokio::join!(call.deliver(), delay).0.pass(),
                12 => sleep(LONGER_THAN_ANY_CALLER_WAITS).await,
                13 => drop(tokio::join!(
                    call.deliver(),
                    sleep(LONGER_THAN_ANY_CALLER_WAITS)
                )),
                _ => call.pass().await,
            }
        }
    });
    sleep(duration).await;
}
