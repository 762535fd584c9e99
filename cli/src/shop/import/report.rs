//! What an import did, or would do.

use serde::Serialize;
use serde_json::json;

use super::send::{Outcome, Verdict};
use crate::{
    error::{Error, Result},
    output::{Output, Table, escape},
    shop::stock_file::Row,
};

pub struct Report<'a> {
    totals: Totals,
    /// Printed only at the end, so that a closed pipe cannot stop an import halfway.
    listed: Vec<(&'a Row, Outcome)>,
}

#[derive(Default, Serialize)]
struct Totals {
    created: usize,
    changed: usize,
    unchanged: usize,
    skipped: usize,
    refused: usize,
    dry_run: bool,
}

impl<'a> Report<'a> {
    pub fn new(skipped: usize, dry_run: bool) -> Self {
        Self {
            totals: Totals {
                skipped,
                dry_run,
                ..Totals::default()
            },
            listed: Vec::new(),
        }
    }

    pub fn add(&mut self, row: &'a Row, outcome: Outcome) {
        let totals = &mut self.totals;
        let (total, is_listed) = match outcome.verdict {
            Verdict::Created => (&mut totals.created, totals.dry_run),
            Verdict::Changed => (&mut totals.changed, totals.dry_run),
            Verdict::Unchanged => (&mut totals.unchanged, false),
            Verdict::Conflict | Verdict::Exists | Verdict::Refused(_) => {
                (&mut totals.refused, true)
            }
        };
        *total += 1;
        if is_listed {
            self.listed.push((row, outcome));
        }
    }

    pub fn answered(&self) -> usize {
        let totals = &self.totals;
        totals.created + totals.changed + totals.unchanged + totals.refused
    }

    /// Fails if any row was refused.
    pub fn print(mut self, output: Output) -> Result<()> {
        self.listed.sort_unstable_by_key(|(row, _)| row.line);
        if output.is_json() {
            self.print_json(output)?;
        } else {
            self.print_table(output)?;
        }
        match self.totals.refused {
            0 => Ok(()),
            _ => Err(self.refusal()),
        }
    }

    fn print_json(&self, output: Output) -> Result<()> {
        for (row, outcome) in &self.listed {
            let (result, message) = describe(row, outcome);
            output.json(&json!({
                "line": row.line,
                "sku": row.sku,
                "location": row.location,
                "on_hand": row.on_hand,
                "current_on_hand": outcome.current_on_hand,
                "result": result,
                "message": message,
            }))?;
        }
        output.json(&self.totals)
    }

    fn print_table(&self, output: Output) -> Result<()> {
        let mut table = Table::new(
            output,
            &[">LINE", "SKU", "LOCATION", ">NOW", ">IN FILE", "RESULT"],
        );
        for (row, outcome) in &self.listed {
            table.row([
                row.line.to_string(),
                escape(&row.sku).into_owned(),
                escape(&row.location).into_owned(),
                outcome
                    .current_on_hand
                    .map(|now| now.to_string())
                    .unwrap_or_default(),
                row.on_hand.to_string(),
                match describe(row, outcome) {
                    (result, Some(message)) => format!("{result}: {}", escape(&message)),
                    (result, None) => result.to_owned(),
                },
            ])?;
        }
        table.flush()?;

        let Totals {
            created,
            changed,
            unchanged,
            skipped,
            refused,
            dry_run,
        } = self.totals;
        let mut summary = match dry_run {
            true => {
                format!("Dry run: {created} to create, {changed} to change, {unchanged} unchanged")
            }
            false => format!("{created} created, {changed} changed, {unchanged} unchanged"),
        };
        if skipped > 0 {
            summary += &format!(", {skipped} skipped (equal to expected_on_hand)");
        }
        if refused > 0 {
            summary += &format!(", {refused} refused");
        }
        output.line(summary)
    }

    fn refusal(&self) -> Error {
        let has = |verdict| {
            self.listed
                .iter()
                .any(|(_, outcome)| outcome.verdict == verdict)
        };
        let mut error = Error::failed(match self.totals.dry_run {
            true => "some rows would be refused",
            false => "the rows listed were refused, and any others were imported",
        });
        if has(Verdict::Conflict) {
            error = error
                .then("stock has moved since the export: export again, and recount those items");
        }
        if has(Verdict::Exists) {
            error = error.then("to change items that exist, edit an export or add --force");
        }
        error
    }
}

fn describe(row: &Row, outcome: &Outcome) -> (&'static str, Option<String>) {
    match &outcome.verdict {
        Verdict::Created => ("create", None),
        Verdict::Changed => ("change", None),
        Verdict::Unchanged => ("unchanged", None),
        Verdict::Conflict => {
            let expected = row.expected_on_hand;
            (
                "conflict",
                expected.map(|count| format!("the file expects {count}")),
            )
        }
        Verdict::Exists => ("exists", None),
        Verdict::Refused(message) => ("refused", Some(message.clone())),
    }
}
