//! `tandem token new`: makes a secret for a caller, and the entry that lets it in.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde_json::json;
use tandem_shared::access::{NewToken, Role};

use crate::{
    error::{Error, Result},
    output::Output,
};

pub const EXAMPLE: &str = "Example:
  tandem token new web-shop --role read,checkout --add-to tokens.toml > web-shop.token";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token; its secret is shown once, and only its hash is kept
    #[command(after_help = EXAMPLE)]
    New {
        /// Who will hold it; the ledger and the orders' events record this name
        caller: String,
        /// What it may do (repeatable, or separated by commas)
        #[arg(
            long = "role",
            value_name = "ROLE",
            required = true,
            value_delimiter = ','
        )]
        roles: Vec<Role>,
        /// Append the entry to this tokens file, and print the secret alone
        #[arg(long, value_name = "FILE")]
        add_to: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self, output: Output) -> Result<()> {
        let Self::New {
            caller,
            roles,
            add_to,
        } = self;
        let NewToken { secret, entry } = NewToken::generate(&caller, &roles)
            .map_err(|failure| Error::usage(&failure.message))?;
        if let Some(path) = &add_to {
            append(path, &entry).map_err(|cause| {
                Error::usage(format!("cannot add to {}: {cause}", path.display()))
            })?;
        }
        if output.is_json() {
            output.json(&json!({ "secret": secret, "entry": entry }))
        } else if add_to.is_some() {
            output.line(secret)
        } else {
            output.line(format_args!(
                "The secret, for the caller. It cannot be shown again:\n\n{secret}\n\n\
                 The entry, for the services' --tokens-file:\n\n{}",
                entry.trim()
            ))
        }
    }
}

fn append(path: &Path, entry: &str) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).open(path)?;
    // The file's last line may be unfinished, and a service may reload it between two writes.
    let gap = if file.metadata()?.len() > 0 { "\n" } else { "" };
    file.write_all(format!("{gap}{}\n", entry.trim()).as_bytes())?;
    file.sync_all()
}
