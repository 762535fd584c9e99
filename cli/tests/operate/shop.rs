//! A `tandem dev` to test against, which can be stopped, backed up and restored.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::TempDir;

/// The `tandem` command, with none of this machine's settings. `line` is split at spaces.
pub fn tandem(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tandem"));
    command.env_clear().args(line.split(' '));
    command
}

/// A process that does not outlive its test.
pub struct Process(Option<Child>);

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let command = command.stdin(Stdio::null()).stdout(Stdio::piped());
        Self(Some(command.stderr(Stdio::piped()).spawn().unwrap()))
    }

    pub fn finish(mut self) -> Finished {
        let output = self.0.take().unwrap().wait_with_output().unwrap();
        Finished {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub fn terminate(self) -> Finished {
        let script = format!("kill -TERM {}", self.0.as_ref().unwrap().id());
        let sent = Command::new("sh").args(["-c", &script]).status();
        assert!(sent.unwrap().success());
        self.finish()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            child.kill().ok();
            child.wait().ok();
        }
    }
}

pub fn run(command: &mut Command) -> Finished {
    Process::start(command).finish()
}

#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// The objects that it printed, having exited with `code`.
    #[track_caller]
    pub fn json(&self, code: i32) -> Vec<Value> {
        assert_eq!(self.code, code, "{self:?}");
        let lines = self.stdout.lines();
        lines.map(|it| serde_json::from_str(it).unwrap()).collect()
    }
}

pub struct Shop {
    dev: Option<Process>,
    pub data: TempDir,
    orders: String,
    inventory: String,
}

impl Shop {
    pub fn open() -> Self {
        let mut shop = Self {
            dev: None,
            // Characters that mean something in a database's URL.
            data: TempDir::with_prefix("shop %41?#").unwrap(),
            orders: "127.0.0.1:0".into(),
            inventory: "127.0.0.1:0".into(),
        };
        shop.start();
        shop
    }

    fn start(&mut self) {
        let mut command = tandem("dev --json");
        command.args(["--orders-listen", &self.orders]);
        command.args(["--inventory-listen", &self.inventory]);
        let mut dev = Process::start(command.arg("--data").arg(self.data.path()));
        let stdout = dev.0.as_mut().unwrap().stdout.as_mut().unwrap();
        let Some(Ok(line)) = BufReader::new(stdout).lines().next() else {
            panic!("{:?}", dev.finish());
        };
        let urls: Value = serde_json::from_str(&line).unwrap();
        let address = |key| urls[key].as_str().unwrap().replace("http://", "");
        (self.orders, self.inventory) = (address("orders_url"), address("inventory_url"));
        self.dev = Some(dev);
    }

    /// Stops the services, gives `change` their directory, and starts them on the same ports.
    pub fn while_stopped(&mut self, change: impl FnOnce(&Path)) {
        let stopped = self.dev.take().unwrap().terminate();
        assert_eq!(stopped.code, 0, "{stopped:?}");
        change(self.data.path());
        self.start();
    }

    pub fn back_up(&mut self) -> TempDir {
        let backup = TempDir::new().unwrap();
        self.while_stopped(|data| copy("", data, backup.path()));
        backup
    }

    pub fn restore(&mut self, database: &str, backup: &TempDir) {
        self.while_stopped(|data| copy(database, backup.path(), data));
    }

    pub fn orders_url(&self) -> String {
        format!("http://{}", self.orders)
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = tandem(line);
        command.env("TANDEM_ORDERS_URL", self.orders_url());
        command.env("TANDEM_INVENTORY_URL", format!("http://{}", self.inventory));
        command.env("TANDEM_RETRY_FOR", "20s");
        command
    }

    pub fn run(&self, line: &str) -> Finished {
        run(&mut self.command(line))
    }

    /// The last object that a successful command prints.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        let mut objects = self.run(&format!("{line} --json")).json(0);
        objects.pop().unwrap_or_default()
    }

    /// Orders `quantity` of A at 1.00 EUR each, and gives the order's id.
    pub fn place(&self, quantity: i64) -> String {
        let line = format!("order create A:{quantity}@1.00 --currency EUR --customer customer-1");
        self.json(&line)["order_id"].as_str().unwrap().to_owned()
    }

    pub fn place_and_pay(&self, quantity: i64) -> String {
        let id = self.place(quantity);
        self.json(&format!("order pay {id} {quantity}.00 --reference {id}"));
        id
    }

    /// A's `on_hand` and `reserved`.
    pub fn stock(&self) -> [i64; 2] {
        let stock = self.json("stock get A");
        ["on_hand", "reserved"].map(|field| stock[field].as_i64().unwrap())
    }

    pub fn wait_for_a_new_order(&self) {
        let newest = || self.json("order list --limit 1")["order_id"].clone();
        let (before, started) = (newest(), Instant::now());
        while newest() == before {
            assert!(started.elapsed() < Duration::from_secs(60), "no order came");
            sleep(Duration::from_millis(20));
        }
    }
}

/// Replaces the files whose names start with `prefix`: a database is more than one.
fn copy(prefix: &str, from: &Path, to: &Path) {
    let files = |directory| {
        let names = fs::read_dir(directory).unwrap();
        let names = names.map(|entry| entry.unwrap().file_name());
        names.filter(|name| name.to_string_lossy().starts_with(prefix))
    };
    files(to).for_each(|name| fs::remove_file(to.join(name)).unwrap());
    for name in files(from) {
        fs::copy(from.join(&name), to.join(&name)).unwrap();
    }
}
