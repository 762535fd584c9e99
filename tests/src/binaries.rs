//! Finds the programs under test, built from the sources as they are now.

use std::{
    env,
    path::PathBuf,
    process::{Command, Stdio},
    sync::LazyLock,
};

static DIRECTORY: LazyLock<PathBuf> =
    LazyLock::new(|| env::var_os("TANDEM_TEST_BIN_DIR").map_or_else(build, PathBuf::from));

/// One of the workspace's programs, with none of the developer's own settings.
pub fn command(program: &str) -> Command {
    let mut command = Command::new(DIRECTORY.join(program));
    command.env_clear().stdin(Stdio::null());
    command
}

/// Cargo builds only a package's own programs for its tests, so the others could be stale.
fn build() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    // Naming a test selects the same features as `cargo test` did, so nothing is compiled twice.
    cargo.args(["build", "--workspace", "--bins", "--test", "system"]);
    cargo.args(["--quiet", "--message-format=json-render-diagnostics"]);
    cargo.args((!cfg!(debug_assertions)).then_some("--release"));
    // Some build scripts run again when these change, and cargo set them for this process.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    let output = cargo.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "the programs did not build");

    let messages = serde_json::Deserializer::from_slice(&output.stdout);
    let program = messages
        .into_iter::<serde_json::Value>()
        .find_map(|message| {
            let path = PathBuf::from(message.ok()?["executable"].as_str()?);
            path.ends_with("order-svc").then_some(path)
        });
    let program = program.expect("cargo built no order-svc");
    program.parent().unwrap().to_owned()
}
