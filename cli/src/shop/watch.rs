//! `tandem stock watch` and `tandem order watch`

use std::pin::pin;

use futures::TryStreamExt;
use tandem_client::Stream;
use tandem_shared::telemetry::{Telemetry, init_logs};

use super::views::Row;
use crate::{
    error::{Error, Result},
    output::{Output, Table, to_json},
};

#[derive(clap::Args)]
pub struct Watch {
    /// Go on from where an earlier watch stopped
    #[arg(long, allow_hyphen_values = true)]
    cursor: Option<String>,
    /// Begin with the first entry ever, not with the next
    #[arg(long, conflicts_with = "cursor")]
    from_start: bool,
}

impl Watch {
    /// A request's `cursor` and `from_now`.
    pub fn start(self) -> (String, bool) {
        let from_now = self.cursor.is_none() && !self.from_start;
        (self.cursor.unwrap_or_default(), from_now)
    }

    /// Prints until Ctrl-C. `split` gives a response's entries and its cursor.
    pub async fn follow<R: prost::Name, T: Row>(
        output: Output,
        mut feed: Stream<R>,
        split: fn(R) -> (Vec<T>, String),
    ) -> Result<()> {
        // The client logs each attempt to resume, which tells a quiet feed from a broken one.
        init_logs("warn", &Telemetry::off());
        let mut table = Table::new(output, T::TITLES);
        let mut interrupt = pin!(tokio::signal::ctrl_c());
        let mut last_cursor = None;
        let ended = loop {
            let response = tokio::select! {
                biased;
                _ = &mut interrupt => break Ok(()),
                response = feed.try_next() => match response {
                    Ok(Some(response)) => response,
                    Ok(None) => break Ok(()),
                    Err(error) => break Err(Error::from(error)),
                },
            };
            if output.is_json() {
                output.json(&to_json(&response))?;
                continue;
            }
            if last_cursor.is_none() {
                output.note("watching; Ctrl-C stops");
            }
            let (entries, cursor) = split(response);
            for entry in entries {
                table.row(entry.cells())?;
            }
            table.flush()?;
            last_cursor = Some(cursor);
        };
        if let Some(cursor) = last_cursor {
            output.note(format!("to go on from here, add --cursor {cursor}"));
        }
        ended
    }
}
