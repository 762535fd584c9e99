//! Progress bars and questions, which appear only on a terminal.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{escape, to_stderr};
use crate::error::{Error, Result};

/// A bar on standard error, or a counter if the `total` is unknown. It clears itself when dropped.
pub fn progress(label: &'static str, total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (
            ProgressBar::new(total),
            "{prefix} {bar:30.cyan/dim} {human_pos}/{human_len} {msg}",
        ),
        None => (
            ProgressBar::new_spinner(),
            "{spinner:.cyan} {prefix} {human_pos} {msg}",
        ),
    };
    if let Ok(style) = ProgressStyle::with_template(template) {
        bar.set_style(style);
    }
    bar.set_prefix(label);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar.with_finish(ProgressFinish::AndClear)
}

/// Goes on only if the person agrees, now or beforehand with `--yes`.
pub fn confirm(question: &str, yes: bool) -> Result<()> {
    if yes {
        return Ok(());
    }
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        let error = Error::usage(format!("no terminal to confirm on: {question}"));
        return Err(error.hint("add --yes to go ahead"));
    }
    // On a line of its own, because a prompt that wraps is redrawn twice.
    to_stderr(escape(question));
    let prompt = dialoguer::Confirm::new().with_prompt("Go ahead?");
    match prompt.default(false).wait_for_newline(true).interact() {
        Ok(true) => Ok(()),
        Ok(false) => Err(Error::failed("stopped, and nothing was changed")),
        Err(cause) => Err(Error::failed(cause)),
    }
}
