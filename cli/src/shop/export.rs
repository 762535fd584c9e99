//! `tandem stock export`

use std::io::{self, IsTerminal};

use futures::{StreamExt, TryStreamExt};
use indicatif::ProgressBar;
use tandem_client::{Inventory, inventory::Stock};
use tandem_shared::input::MAX_ENTRIES;

use super::{
    stock::Filter,
    stock_file::{COLUMNS, formula},
};
use crate::{
    error::{Error, Result},
    output::{Output, progress},
};

#[derive(clap::Args)]
pub struct Export {
    #[command(flatten)]
    filter: Filter,
    /// Start with a byte order mark, without which Excel misreads names that are not ASCII
    #[arg(long)]
    bom: bool,
}

impl Export {
    pub async fn run(self, output: Output, inventory: &Inventory) -> Result<()> {
        if output.is_json() {
            return Err(Error::usage("an export is CSV").hint("use `tandem stock list --json`"));
        }
        let bar = match io::stdout().is_terminal() {
            true => ProgressBar::hidden(),
            false => progress("Exporting", None),
        };
        let bom = if self.bom { "\u{feff}" } else { "" };
        // Held until the first answer, so that a failure leaves no file that looks like no stock.
        let mut pending = format!("{bom}{}\n", COLUMNS.join(",")).into_bytes();
        let stocks = inventory.list_stock(self.filter.request(MAX_ENTRIES as i32));
        let mut chunks = stocks.try_chunks(MAX_ENTRIES).map_err(|failed| failed.1);
        while let Some(stocks) = chunks.next().await.transpose()? {
            write_rows(&mut pending, &stocks).map_err(Error::failed)?;
            output.bytes(&pending)?;
            pending.clear();
            bar.inc(stocks.len() as u64);
        }
        output.bytes(&pending)
    }
}

fn write_rows(buffer: &mut Vec<u8>, stocks: &[Stock]) -> csv::Result<()> {
    let mut writer = csv::Writer::from_writer(buffer);
    for stock in stocks {
        let (sku, location) = (formula::guard(&stock.sku), formula::guard(&stock.location));
        writer.serialize((sku, location, stock.on_hand, stock.on_hand))?;
    }
    Ok(writer.flush()?)
}
