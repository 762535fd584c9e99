//! Both services in this process on temporary SQLite files, and the real `tandem` to call them.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::Value;
use tandem_inventory_svc as inventory;
use tandem_order_svc as order;
use tandem_shared::{server::Running, telemetry::Telemetry};
use tempfile::TempDir;
use tokio::runtime::Runtime;

pub struct Shop {
    pub orders_url: String,
    pub inventory_url: String,
    _services: [Running; 2],
    _runtime: Runtime,
    directory: TempDir,
}

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Shop {
    pub fn start() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let database = |name| format!("sqlite://{}", directory.path().join(name).display());
        let url = |service: &Running| format!("http://{}", service.address());
        let any_port = ([127, 0, 0, 1], 0).into();
        let runtime = Runtime::new().unwrap();
        let [orders, inventory] = runtime.block_on(async {
            let config = inventory::Config::local(any_port, &database("inventory.db"));
            let inventory = inventory::start(config, Telemetry::off()).await.unwrap();
            inventory.ready().await;
            let inventory_url = url(&inventory).parse().unwrap();
            let config = order::Config::local(any_port, &database("orders.db"), inventory_url);
            let orders = order::start(config, Telemetry::off()).await.unwrap();
            orders.ready().await;
            [orders, inventory]
        });
        Self {
            orders_url: url(&orders),
            inventory_url: url(&inventory),
            _services: [orders, inventory],
            _runtime: runtime,
            directory,
        }
    }

    /// `tandem`, aimed at these services. `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = tandem(arguments);
        command
            .current_dir(self.directory.path())
            .env("TANDEM_ORDERS_URL", &self.orders_url)
            .env("TANDEM_INVENTORY_URL", &self.inventory_url);
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        run(&mut self.command(arguments))
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &str) -> String {
        self.run(arguments).ok()
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{arguments} --json"))).unwrap()
    }

    /// Writes a file where the commands run.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self.stdout
    }

    /// What a command that must fail with `code` said.
    #[track_caller]
    pub fn failure(self, code: i32) -> String {
        assert_eq!(self.code, code, "{self:?}");
        self.stderr
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

/// `tandem`, with none of the settings of whoever runs the tests.
pub fn tandem(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tandem"));
    command.env_clear().args(arguments.split_whitespace());
    command
}

pub fn run(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}
