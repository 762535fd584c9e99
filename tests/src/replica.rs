use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    process::{Command, ExitStatus},
    sync::Mutex,
    thread,
};

use serde_json::Value;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tonic::transport::{Channel, Endpoint};

use crate::{
    Database, Port, PostgresRelay, Signal, command, eventually,
    process::{Log, Process},
    until,
};

const LOG_LINES_SHOWN: usize = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Orders,
    Inventory,
}

impl Service {
    pub const BOTH: [Self; 2] = [Self::Orders, Self::Inventory];

    pub fn program(self) -> &'static str {
        match self {
            Self::Orders => "order-svc",
            Self::Inventory => "inventory-svc",
        }
    }

    pub fn schema(self) -> &'static str {
        match self {
            Self::Orders => "tandem_orders",
            Self::Inventory => "tandem_inventory",
        }
    }
}

/// One replica of a service. It keeps its ports, settings and log across restarts.
pub struct Replica {
    process: Mutex<Option<Process>>,
    pub service: Service,
    pub port: Port,
    admin_port: Port,
    postgres_relay: Option<PostgresRelay>,
    settings: Mutex<BTreeMap<String, OsString>>,
    log: Log,
}

impl Replica {
    pub async fn prepare(service: Service, database: &Database) -> Self {
        let (url, postgres_relay) = database.relayed_url(service).await;
        let replica = Self {
            process: Mutex::default(),
            service,
            port: Port::reserve(),
            admin_port: Port::reserve(),
            postgres_relay,
            settings: Mutex::default(),
            log: Log::default(),
        };
        let admin_address = replica.admin_port.address;
        replica.set("TANDEM_LISTEN", replica.port.address.to_string());
        replica.set("TANDEM_ADMIN_LISTEN", admin_address.to_string());
        replica.set("TANDEM_DATABASE_URL", url);
        // A call can break as its connection retires, and most tests make each call only once.
        replica.set("TANDEM_MAX_CONNECTION_AGE", "1d");
        replica
    }

    /// Sets an environment variable, from the next start on.
    pub fn set(&self, name: &str, value: impl AsRef<OsStr>) {
        let mut settings = self.settings.lock().unwrap();
        settings.insert(name.into(), value.as_ref().into());
    }

    pub fn postgres_relay(&self) -> &PostgresRelay {
        self.postgres_relay.as_ref().expect("SQLite has no relay")
    }

    pub fn channel(&self) -> Channel {
        Endpoint::new(self.port.url()).unwrap().connect_lazy()
    }

    pub fn spawn(&self) {
        // With SIGXFSZ ignored, a limit on file size fails writes as a full disk does.
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", r#"trap '' XFSZ; exec "$0""#]);
        shell.arg(command(self.service.program()).get_program());
        shell.env_clear().envs(&*self.settings.lock().unwrap());
        *self.process.lock().unwrap() = Some(Process::spawn(shell, self.log.clone()));
    }

    pub async fn start(&self) {
        self.spawn();
        self.ready().await;
    }

    pub async fn ready(&self) {
        until("a replica to be ready", || async {
            assert_eq!(self.with_process(Process::exit_status), None, "it exited");
            matches!(self.admin("/readyz").await, Some((200, _)))
        })
        .await;
    }

    /// `kill -9`.
    pub fn kill(&self) {
        self.signal(Signal::KILL);
        *self.process.lock().unwrap() = None;
    }

    /// Sends SIGTERM, and expects a clean exit.
    pub async fn stop(&self) {
        self.signal(Signal::TERM);
        assert_eq!(self.exit().await.code(), Some(0));
    }

    pub fn signal(&self, signal: Signal) {
        self.with_process(|process| process.signal(signal));
    }

    pub async fn exit(&self) -> ExitStatus {
        let status = || async { self.with_process(Process::exit_status) };
        eventually("a replica to exit", status).await
    }

    pub fn process_id(&self) -> u32 {
        self.with_process(|process| process.id())
    }

    /// While its disk is full, the process can write to no file. Linux only.
    pub fn set_disk_full(&self, full: bool) {
        let limit = if full { "0" } else { "unlimited" };
        let mut prlimit = Command::new("prlimit");
        prlimit.arg(format!("--pid={}", self.process_id()));
        prlimit.arg(format!("--fsize={limit}:"));
        assert!(prlimit.status().unwrap().success());
    }

    fn with_process<T>(&self, action: impl FnOnce(&mut Process) -> T) -> T {
        action(self.process.lock().unwrap().as_mut().expect("not started"))
    }

    /// The status and body of a GET on the admin port, or `None` if nothing answers.
    pub async fn admin(&self, path: &str) -> Option<(u16, String)> {
        let mut stream = TcpStream::connect(self.admin_port.address).await.ok()?;
        let request = format!("GET {path} HTTP/1.0\r\n\r\n");
        stream.write_all(request.as_bytes()).await.ok()?;
        let mut response = String::new();
        stream.read_to_string(&mut response).await.ok()?;
        let (head, body) = response.split_once("\r\n\r\n")?;
        Some((head.split(' ').nth(1)?.parse().ok()?, body.into()))
    }

    /// The sum of the series with this name whose labels contain all of `labels`.
    pub async fn metric(&self, name: &str, labels: &[&str]) -> f64 {
        let (_, page) = self.admin("/metrics").await.unwrap();
        page.lines()
            .filter(|line| line.split(['{', ' ']).next() == Some(name))
            .filter(|line| labels.iter().all(|label| line.contains(label)))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }

    pub async fn until_metric(&self, name: &str, labels: &[&str], value: f64) {
        let reached = || async { self.metric(name, labels).await == value };
        until(&format!("{name}{labels:?} to be {value}"), reached).await;
    }

    pub fn log(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }

    /// Waits for a line of the log that contains `text`.
    pub async fn logged(&self, text: &str) -> Value {
        let find = || async { self.log().into_iter().find(|line| line.contains(text)) };
        let line = eventually(&format!("{text:?} in the log"), find).await;
        serde_json::from_str(&line).unwrap()
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        if thread::panicking() {
            let log = self.log();
            let tail = &log[log.len().saturating_sub(LOG_LINES_SHOWN)..];
            eprintln!("--- {}\n{}", self.service.program(), tail.join("\n"));
        }
    }
}
