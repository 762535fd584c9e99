//! `tandem stock import`

mod report;
mod send;

use std::path::PathBuf;

use encoding_rs::Encoding;
use futures::{StreamExt, TryStreamExt, stream};
use report::Report;
use send::Sender;
use tandem_client::Inventory;
use tandem_shared::input::MAX_ENTRIES;

use super::{
    arguments::{Actor, Reason, RequestId},
    stock_file::{self, Problems, Row, StockFile},
};
use crate::{
    error::{Error, Exit, Result},
    output::{Output, progress},
};

/// Enough to keep the service's commit loop fed, and few enough to leave room for orders.
const CALLS_IN_FLIGHT: usize = 4;

/// Leaves room in a request id for the number of any batch.
const MAX_ID_BYTES: usize = 120;

#[derive(clap::Args)]
pub struct Import {
    /// A CSV file, or - for standard input
    file: PathBuf,
    /// Show what would change, and change nothing
    #[arg(long, conflicts_with = "request_id")]
    dry_run: bool,
    /// Let rows without an expected_on_hand overwrite items that exist
    #[arg(long)]
    force: bool,
    /// The file's encoding, if it has no byte order mark: gbk, shift_jis, windows-1252...
    #[arg(long, value_name = "NAME", default_value = "utf-8", value_parser = stock_file::encoding)]
    encoding: &'static Encoding,
    #[command(flatten)]
    reason: Reason,
    #[command(flatten)]
    actor: Actor,
    #[command(flatten)]
    request_id: RequestId,
}

impl Import {
    pub async fn run(self, output: Output, inventory: &Inventory) -> Result<()> {
        let import_id = self.request_id.or_new();
        if import_id.len() > MAX_ID_BYTES {
            let problem = format!("an import's --request-id may have at most {MAX_ID_BYTES} bytes");
            return Err(Error::usage(problem));
        }
        let file = self.read()?;
        file.notes.iter().for_each(|note| output.note(note));
        let mut edited: Vec<&Row> = file.rows.iter().filter(|row| !row.is_unedited()).collect();
        // In key order, a batch touches a few pages of each index, however large the file is.
        edited.sort_unstable_by_key(|&row| (&row.sku, &row.location));
        let mut report = Report::new(file.rows.len() - edited.len(), self.dry_run);
        let sender = Sender {
            inventory,
            import_id,
            force: self.force,
            dry_run: self.dry_run,
            reason: self.reason.text(),
            actor: self.actor.name(),
        };
        let sent = tokio::select! {
            sent = send_all(&sender, &edited, &mut report) => sent,
            Ok(()) = tokio::signal::ctrl_c() => Err(Error::new(Exit::Interrupted, "interrupted")),
        };
        let Err(mut error) = sent else {
            return report.print(output);
        };
        let is_other_import = error.reason() == Some(tandem_client::Reason::RequestIdReused);
        if is_other_import {
            error = error.hint(
                "this --request-id was first used with another file or other options; \
                 repeat those, or leave the id out to start afresh",
            );
        }
        let was_refused = matches!(error.exit(), Exit::Failed | Exit::Usage);
        if self.dry_run || (was_refused && report.answered() == 0) {
            return Err(error);
        }
        let (answered, all, id) = (report.answered(), edited.len(), &sender.import_id);
        let error = error.details(vec![format!(
            "{answered} of {all} rows had been answered, and more may have been imported"
        )]);
        Err(match is_other_import {
            true => error,
            false => error.then(format!(
                "to finish, run the import again with `--request-id {id}`"
            )),
        })
    }

    fn read(&self) -> Result<StockFile> {
        let text = stock_file::read_text(&self.file, self.encoding)?;
        stock_file::parse(&text).map_err(|Problems { mut listed, count }| {
            if count > listed.len() {
                listed.push(format!("and {} more", count - listed.len()));
            }
            Error::usage(format!("cannot import {}", self.file.display()))
                .details(listed)
                .hint("nothing was changed: correct the file, and import it again")
        })
    }
}

async fn send_all<'a>(
    sender: &Sender<'_>,
    rows: &[&'a Row],
    report: &mut Report<'a>,
) -> Result<()> {
    let label = if sender.dry_run {
        "Checking"
    } else {
        "Importing"
    };
    let bar = progress(label, Some(rows.len() as u64));
    let mut calls =
        (rows.chunks(MAX_ENTRIES).enumerate()).map(|(number, batch)| sender.send(number, batch));
    // The first goes alone, so that an import that is refused as a whole has changed nothing.
    let first = stream::iter(calls.next()).buffered(1);
    let mut batches = first.chain(stream::iter(calls).buffered(CALLS_IN_FLIGHT));
    let mut rows = rows.iter();
    while let Some(outcomes) = batches.try_next().await? {
        bar.inc(outcomes.len() as u64);
        for (outcome, row) in outcomes.into_iter().zip(&mut rows) {
            report.add(row, outcome);
        }
    }
    Ok(())
}
