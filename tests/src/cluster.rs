use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;
use tokio::task::block_in_place;

use crate::{Database, Port, Service};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/postgres");

/// A PostgreSQL server of one test's own, which it may crash, restore or configure.
pub struct Cluster {
    directory: TempDir,
    port: Port,
}

impl Cluster {
    pub fn prepare() -> Self {
        Self {
            // Under root it runs as another user, who may be shut out of $TMPDIR.
            directory: TempDir::new_in("/tmp").unwrap(),
            port: Port::reserve(),
        }
    }

    /// Writes a file that only the server may read, as it demands of its key.
    pub fn install(&self, name: &str, content: &str) -> String {
        let path = self.directory.path().join(name);
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        path.display().to_string()
    }

    pub fn start(&self, settings: &[&str]) {
        let port = self.port.address.port().to_string();
        run(self.script("start").arg(port).args(settings));
    }

    pub fn crash(&self) {
        run(&mut self.script("crash"));
    }

    pub async fn database(&self) -> Database {
        let address = self.port.address;
        Database::create_on(&format!("postgres://postgres@{address}/postgres")).await
    }

    /// Dumps one service's schema.
    pub fn back_up(&self, database: &Database, service: Service) -> PathBuf {
        let backup = self.directory.path().join(service.schema());
        let mut dump = client_program("pg_dump");
        dump.args(["--format=custom", "--schema", service.schema(), "--file"]);
        run(dump.arg(&backup).arg(database.url(service)));
        backup
    }

    pub fn restore(&self, database: &Database, service: Service, backup: &Path) {
        let mut restore = client_program("pg_restore");
        restore.args(["--clean", "--single-transaction", "--dbname"]);
        run(restore.arg(database.url(service)).arg(backup));
    }

    fn script(&self, action: &str) -> Command {
        let mut script = Command::new(SCRIPT);
        script.arg(action).arg(self.directory.path());
        script
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.script("crash").output();
    }
}

fn client_program(name: &str) -> Command {
    let directory = run(Command::new(SCRIPT).arg("bindir"));
    Command::new(Path::new(directory.trim_end()).join(name))
}

fn run(command: &mut Command) -> String {
    let output = block_in_place(|| command.output()).unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}
