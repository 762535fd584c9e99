//! Aligned columns, for rows that may arrive over time.

use console::{Alignment, measure_text_width, pad_str, style};

use super::Output;
use crate::error::Result;

/// Rows held back to find the columns' widths. A longer listing is printed in pieces.
const ROWS_HELD: usize = 1000;

pub struct Table {
    output: Output,
    columns: Vec<Column>,
    rows: Vec<Vec<String>>,
    header_printed: bool,
}

struct Column {
    title: &'static str,
    alignment: Alignment,
    width: usize,
}

impl Table {
    /// A title that starts with `>` makes a column of numbers, aligned to the right.
    pub fn new(output: Output, titles: &[&'static str]) -> Self {
        let columns = titles.iter().map(|&title| {
            let (title, alignment) = match title.strip_prefix('>') {
                Some(title) => (title, Alignment::Right),
                None => (title, Alignment::Left),
            };
            Column {
                title,
                alignment,
                width: title.len(),
            }
        });
        Self {
            output,
            columns: columns.collect(),
            rows: Vec::new(),
            header_printed: false,
        }
    }

    /// Cells may be styled, so pass callers' text through [`escape`](super::escape) first.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) -> Result<()> {
        let cells: Vec<_> = cells.into_iter().collect();
        for (column, cell) in self.columns.iter_mut().zip(&cells) {
            column.width = column.width.max(measure_text_width(cell));
        }
        self.rows.push(cells);
        if self.rows.len() >= ROWS_HELD {
            self.flush()?;
        }
        Ok(())
    }

    /// Prints the rows so far, the first of them under a header. With no rows it prints nothing.
    pub fn flush(&mut self) -> Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let mut lines = Vec::with_capacity(self.rows.len() + 1);
        if !self.header_printed {
            let titles = self.align(self.columns.iter().map(|column| column.title));
            lines.push(style(titles).bold().to_string());
            self.header_printed = true;
        }
        for row in std::mem::take(&mut self.rows) {
            lines.push(self.align(row.iter().map(String::as_str)));
        }
        self.output.line(lines.join("\n"))
    }

    fn align<'a>(&self, cells: impl Iterator<Item = &'a str>) -> String {
        let mut line = String::new();
        for (column, cell) in self.columns.iter().zip(cells) {
            line += &pad_str(cell, column.width, column.alignment, None);
            line += "  ";
        }
        line.truncate(line.trim_end().len());
        line
    }
}
