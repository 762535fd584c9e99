use std::{ffi::OsStr, fs, ops::Deref, path::PathBuf, process::Output};

use futures::future::join_all;
use tempfile::TempDir;
use tonic::transport::Endpoint;

use crate::{
    Api, Backend, Database, GrpcRelay, Replica, Service, command, secret_of, soon,
    tokens::tokens_file,
};

/// Both services on a database of their own. Calls on it go to the first replica of each.
pub struct Shop {
    pub orders: Vec<Replica>,
    pub inventory: Vec<Replica>,
    /// Between the order service and inventory.
    pub link: GrpcRelay,
    pub database: Database,
    api: Api,
    files: TempDir,
}

impl Shop {
    pub async fn open(backend: Backend) -> Self {
        Self::prepare(backend).await.started().await
    }

    /// With one item, "A".
    pub async fn selling(on_hand: i64, backend: Backend) -> Self {
        let shop = Self::open(backend).await;
        shop.stock_up("A", on_hand).await;
        shop
    }

    pub async fn replicated(backend: Backend) -> Self {
        let database = Database::create(backend).await;
        Self::prepare_replicated(database).await.started().await
    }

    /// Not started yet, so that its replicas can be configured.
    pub async fn prepare(backend: Backend) -> Self {
        Self::prepare_on(Database::create(backend).await, 1).await
    }

    /// Two replicas of each service, or the one that SQLite allows.
    pub async fn prepare_replicated(database: Database) -> Self {
        let replicas = match database.backend() {
            Backend::Sqlite => 1,
            Backend::Postgres => 2,
        };
        Self::prepare_on(database, replicas).await
    }

    pub async fn prepare_on(database: Database, replicas: usize) -> Self {
        let prepare = |service| {
            join_all(
                vec![&database; replicas]
                    .into_iter()
                    .map(move |database| Replica::prepare(service, database)),
            )
        };
        let orders = prepare(Service::Orders).await;
        let inventory = prepare(Service::Inventory).await;
        let link = relay_to(&inventory).await;
        for replica in &orders {
            replica.set("TANDEM_INVENTORY_URL", &link.url);
        }
        Self {
            api: Api::new(orders[0].channel(), inventory[0].channel()),
            orders,
            inventory,
            link,
            database,
            files: TempDir::new().unwrap(),
        }
    }

    /// A service's replicas start together, and so race to migrate.
    pub async fn started(self) -> Self {
        join_all(self.inventory.iter().map(Replica::start)).await;
        join_all(self.orders.iter().map(Replica::start)).await;
        self.linked().await;
        self
    }

    /// Waits until every order replica knows that inventory can be reached.
    pub async fn linked(&self) {
        self.until_reachable(1.0).await;
    }

    pub async fn unlinked(&self) {
        self.until_reachable(0.0).await;
    }

    async fn until_reachable(&self, replicas: f64) {
        for replica in &self.orders {
            let gauge = "tandem_inventory_replicas_reachable";
            replica.until_metric(gauge, &[], replicas).await;
        }
    }

    pub fn replicas(&self, service: Service) -> &[Replica] {
        match service {
            Service::Orders => &self.orders,
            Service::Inventory => &self.inventory,
        }
    }

    pub fn every_replica(&self) -> impl Iterator<Item = &Replica> {
        self.orders.iter().chain(&self.inventory)
    }

    pub fn set(&self, name: &str, value: impl AsRef<OsStr>) {
        for replica in self.every_replica() {
            replica.set(name, &value);
        }
    }

    /// Calls on new connections to the last replica of each service.
    pub fn other(&self) -> Api {
        let last = |replicas: &[Replica]| replicas.last().unwrap().channel();
        Api::new(last(&self.orders), last(&self.inventory))
    }

    /// Calls that reach the replicas through relays: the order service's, then inventory's.
    pub async fn behind_relays(&self) -> (Api, [GrpcRelay; 2]) {
        let relays = [
            relay_to(&self.orders).await,
            relay_to(&self.inventory).await,
        ];
        let connect = |relay: &GrpcRelay| Endpoint::new(relay.url.clone()).unwrap().connect_lazy();
        (Api::new(connect(&relays[0]), connect(&relays[1])), relays)
    }

    /// Creates or replaces a file in one step, as Kubernetes does a Secret's.
    pub fn write_file(&self, name: &str, content: &str) -> PathBuf {
        let [draft, path] = ["draft", name].map(|name| self.files.path().join(name));
        fs::write(&draft, content).unwrap();
        fs::rename(draft, &path).unwrap();
        path
    }

    /// Demands tokens of pairs of a caller and its role, and of "order-svc". Call it again to
    /// change them.
    pub fn admit(&self, callers: &[(&str, &str)]) {
        let tokens = tokens_file(&[callers, &[("order-svc", "order-service")]].concat());
        self.set(
            "TANDEM_TOKENS_FILE",
            self.write_file("tokens.toml", &tokens),
        );
        let token = self.write_file("order-svc.token", &format!("{}\n", secret_of("order-svc")));
        self.set("TANDEM_INVENTORY_TOKEN_FILE", token);
    }

    /// Runs the `tandem` command against this shop.
    pub async fn tandem(&self, arguments: &[&str]) -> Output {
        let mut tandem = tokio::process::Command::from(command("tandem"));
        tandem.env("TANDEM_ORDERS_URL", self.orders[0].port.url());
        tandem.env("TANDEM_INVENTORY_URL", self.inventory[0].port.url());
        let output = tandem.args(arguments).kill_on_drop(true).output();
        soon("the tandem command", output).await.unwrap()
    }

    pub async fn assert_audit_is_clean(&self) {
        let audit = self.tandem(&["audit"]).await;
        assert_eq!(audit.status.code(), Some(0), "{audit:?}");
    }
}

async fn relay_to(replicas: &[Replica]) -> GrpcRelay {
    GrpcRelay::start(replicas.iter().map(Replica::channel).collect()).await
}

impl Deref for Shop {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}
