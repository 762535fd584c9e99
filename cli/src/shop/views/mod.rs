//! The contract's messages as a person reads them, or as JSON.

mod inventory;
mod orders;

use console::style;
use futures::TryStreamExt;
pub use inventory::{level, reservation};
pub use orders::{event_details, order};
use tandem_client::Stream;

use crate::{
    error::Result,
    output::{Output, Table, enum_name, escape, to_json},
};

/// A message that is one row of a table.
pub trait Row: prost::Name {
    const TITLES: &[&str];
    fn cells(&self) -> Vec<String>;
}

pub fn one<T: Row>(output: Output, entry: &T) -> Result<()> {
    let mut table = Table::new(output, T::TITLES);
    add(output, &mut table, entry)?;
    table.flush()
}

pub async fn listing<T: Row>(output: Output, mut entries: Stream<T>) -> Result<()> {
    let mut table = Table::new(output, T::TITLES);
    let mut is_empty = true;
    while let Some(entry) = entries.try_next().await? {
        add(output, &mut table, &entry)?;
        is_empty = false;
    }
    if is_empty && !output.is_json() {
        output.note("nothing was found");
    }
    table.flush()
}

fn add(output: Output, table: &mut Table, entry: &impl Row) -> Result<()> {
    if output.is_json() {
        output.json(&to_json(entry))
    } else {
        table.row(entry.cells())
    }
}

/// Labelled values, one a line. Those that are empty are left out.
fn fields(output: Output, fields: &[(&str, String)]) -> Result<()> {
    let shown = || fields.iter().filter(|(_, value)| !value.is_empty());
    let width = shown().map(|(label, _)| label.len()).max().unwrap_or(0);
    shown().try_for_each(|(label, value)| {
        output.line(format!("{:width$}  {value}", style(label).bold()))
    })
}

/// A table under some fields.
fn section(
    output: Output,
    titles: &[&'static str],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> Result<()> {
    let mut rows = rows.into_iter().peekable();
    if rows.peek().is_some() {
        output.line("")?;
    }
    let mut table = Table::new(output, titles);
    rows.try_for_each(|row| table.row(row))?;
    table.flush()
}

pub fn text(callers_text: &str) -> String {
    escape(callers_text).into_owned()
}

/// Yellow while something is awaited, green for a good end and red for another.
pub fn state(name: &'static str) -> String {
    let name = enum_name(name);
    match name {
        "PAID" | "SHIPPED" | "APPROVED" => style(name).green(),
        "FAILED" | "EXPIRED" | "CANCELLED" | "REFUSED" | "REJECTED" => style(name).red(),
        "RELEASED" => style(name),
        _ => style(name).yellow(),
    }
    .to_string()
}

pub fn who(caller: &str, actor: &str) -> String {
    match actor {
        "" => text(caller),
        _ => text(&format!("{actor} via {caller}")),
    }
}
