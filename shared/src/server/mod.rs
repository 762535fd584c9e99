//! Hosts a service: its database, its port, and the order in which it stops.

mod admission;
mod coalesced;
mod config;
mod connections;
mod health;
mod message;
mod stack;
mod tls;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use tokio::{net::TcpListener, sync::watch, time};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tonic::{server::NamedService, service::Routes};

pub use config::ServerConfig;
pub use stack::{Answer, respond};
pub(crate) use tls::crypto_provider;

use self::{
    admission::{Admission, Budget},
    connections::Connections,
    health::Readiness,
    stack::{Api, Stack},
};
use crate::{
    Failure,
    access::{Caller, Tokens},
    db::{Database, Schema},
    reload,
    tasks::{Progress, Tasks},
    telemetry::{Telemetry, install_metrics},
};

/// Longer than any handler takes.
const DRAIN_TIME: Duration = Duration::from_secs(10);

/// Health checks and reflection ask for little, and the first needs no token.
const MAX_STANDARD_MESSAGE_BYTES: usize = 4096;

/// A service between opening its database and taking calls.
pub struct Host {
    pub config: ServerConfig,
    pub telemetry: Telemetry,
    pub database: Database,
    pub tasks: Tasks,
    /// Cancelled as the service begins to stop.
    pub closing: CancellationToken,
    ready: watch::Sender<bool>,
}

impl Host {
    pub async fn open(
        config: ServerConfig,
        telemetry: Telemetry,
        schema: Schema,
    ) -> anyhow::Result<Self> {
        config.check()?;
        let (tasks, ready) = (Tasks::default(), watch::Sender::new(false));
        if let Some(address) = config.admin_listen {
            let listener = bind(address).await?;
            tracing::info!(
                address = listener.local_addr()?.to_string(),
                "serving metrics and probes"
            );
            tasks.spawn(health::serve_admin(
                listener,
                ready.subscribe(),
                install_metrics()?,
            ));
        }
        let database = Database::open(&config.database_url, schema, &tasks).await?;
        Ok(Self {
            config,
            telemetry,
            database,
            tasks,
            closing: CancellationToken::new(),
            ready,
        })
    }

    /// Runs `step` again at once while it finds more to do, and otherwise, or if it fails, after `pause`.
    pub fn spawn_worker<F>(&self, pause: Duration, mut step: impl FnMut() -> F + Send + 'static)
    where
        F: Future<Output = Result<Progress, Failure>> + Send,
    {
        let database = self.database.clone();
        self.tasks.spawn(async move {
            database.migrated().await;
            loop {
                if step().await != Ok(Progress::MoreToDo) {
                    time::sleep(pause).await;
                }
            }
        });
    }

    /// If the service cannot start, this ends what it had begun.
    pub async fn serve<S: Api + NamedService>(
        self,
        api: anyhow::Result<S>,
    ) -> anyhow::Result<Running> {
        let open = TaskTracker::new();
        match async { self.listen(api?, &open).await }.await {
            Ok((address, in_flight)) => Ok(Running {
                host: self,
                address,
                open,
                in_flight,
            }),
            Err(error) => {
                self.close().await;
                Err(error)
            }
        }
    }

    async fn listen<S: Api + NamedService>(
        &self,
        api: S,
        open: &TaskTracker,
    ) -> anyhow::Result<(SocketAddr, Budget)> {
        let Self { config, tasks, .. } = self;
        let tokens = config.tokens_file.clone().map(|path| {
            reload::follow(tasks, [Some(path)], |[text]| {
                Tokens::parse(text.unwrap_or_default())
            })
        });
        let tls_files =
            [&config.tls_cert, &config.tls_key, &config.tls_client_ca].map(Clone::clone);
        let tls = config
            .tls_cert
            .is_some()
            .then(|| reload::follow(tasks, tls_files, tls::server_config));

        let (reporter, health) = tonic_health::server::health_reporter();
        let readiness = Readiness {
            ready: self.ready.clone(),
            reporter,
            service: S::NAME,
        };
        readiness.set(false).await;
        tasks.spawn(readiness.follow(self.database.clone(), self.closing.clone()));
        let standard = Routes::new(health.max_decoding_message_size(MAX_STANDARD_MESSAGE_BYTES))
            .add_service(reflection(S::NAME).build_v1()?)
            .add_service(reflection(S::NAME).build_v1alpha()?)
            .prepare();

        let admission = Admission::new(config.max_in_flight as usize);
        let in_flight = admission.places.clone();
        let stack = Stack {
            api,
            standard,
            telemetry: self.telemetry.clone(),
            tokens: tokens.transpose()?,
            anonymous: Caller::trusted("anonymous"),
            admission,
            arriving: Budget::default(),
        };
        let connections = Connections {
            stack: Arc::new(stack),
            tls: tls.transpose()?,
            max_age: *config.max_connection_age,
            closing: self.closing.clone(),
            open: open.clone(),
            tasks: tasks.clone(),
        };
        let listener = bind(config.listen).await?;
        let address = listener.local_addr()?;
        tasks.spawn(Arc::new(connections).accept(listener));
        tracing::info!(
            service = S::NAME,
            address = address.to_string(),
            database = self.database.system(),
            "listening"
        );
        Ok((address, in_flight))
    }

    async fn close(&self) {
        let _ = time::timeout(DRAIN_TIME / 2, async {
            self.tasks.stop().await;
            self.database.close().await;
        })
        .await;
    }
}

fn reflection(service: &str) -> tonic_reflection::server::Builder<'static> {
    tonic_reflection::server::Builder::configure()
        .register_encoded_file_descriptor_set(tandem_proto::FILE_DESCRIPTOR_SET)
        .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
        .with_service_name(service)
        .with_service_name("grpc.health.v1.Health")
}

async fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}"))
}

pub struct Running {
    host: Host,
    address: SocketAddr,
    open: TaskTracker,
    in_flight: Budget,
}

impl Running {
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub async fn ready(&self) {
        let _ = self.host.ready.subscribe().wait_for(|ready| *ready).await;
    }

    /// Fails readiness, ends feeds, finishes the calls in flight, and only then stops the commit loop.
    pub async fn stop(self) {
        tracing::info!("stopping");
        self.host.closing.cancel();
        self.open.close();
        let drain = async {
            // A health watch or a stalled reader would keep its connection open for ever.
            let closed = || time::timeout(Duration::from_secs(1), self.open.wait());
            let _ = closed().await;
            while !self.in_flight.is_unused() {
                time::sleep(Duration::from_millis(10)).await;
            }
            let _ = closed().await;
        };
        if time::timeout(DRAIN_TIME, drain).await.is_err() {
            tracing::warn!("some calls did not finish in time");
        }
        self.host.close().await;
    }
}
