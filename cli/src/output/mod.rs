//! What commands print. Results go to standard output, and all else to standard error.
//! Nothing here panics on a closed pipe, as `println!` would.

mod interact;
mod json;
mod table;
mod text;

use std::{
    fmt::Display,
    io::{self, Write},
};

use console::style;
pub use interact::{confirm, progress};
pub use json::to_json;
pub use table::Table;
pub use text::{enum_name, escape, escape_json, time};

use crate::error::{Error, Exit, Result};

#[derive(Clone, Copy, clap::Args)]
pub struct Output {
    /// Print JSON, one object a line
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
}

impl Output {
    pub fn is_json(self) -> bool {
        self.json
    }

    /// Prints `text` as it is: pass callers' text through [`escape`] first.
    pub fn line(self, text: impl Display) -> Result<()> {
        self.bytes(format!("{text}\n").as_bytes())
    }

    /// Prints one line of JSON. [`to_json`] converts the contract's messages.
    pub fn json(self, value: &impl serde::Serialize) -> Result<()> {
        let json = serde_json::to_string(value).map_err(Error::failed)?;
        self.line(escape_json(&json))
    }

    pub fn bytes(self, bytes: &[u8]) -> Result<()> {
        let mut stdout = io::stdout().lock();
        let written = stdout.write_all(bytes).and_then(|()| stdout.flush());
        written.map_err(|cause| match cause.kind() {
            io::ErrorKind::BrokenPipe => Error::new(Exit::ClosedPipe, cause),
            _ => Error::failed(format!("cannot write the output: {cause}")),
        })
    }

    /// Tells the person something that is not part of the result. `text` is escaped.
    pub fn note(self, text: impl Display) {
        let text = text.to_string();
        if self.json {
            to_stderr(escape_json(
                &serde_json::json!({ "note": text }).to_string(),
            ));
        } else {
            let label = style("note:").yellow().bold().for_stderr();
            to_stderr(format_args!("{label} {}", escape(&text)));
        }
    }
}

pub fn to_stderr(text: impl Display) {
    // If standard error is closed too, there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{text}");
}
