//! Stock files: CSV as spreadsheets save it, read into checked rows.

mod across_rows;
pub mod formula;
mod header;
mod number;
mod records;
mod source;
#[cfg(test)]
mod tests;

pub use header::COLUMNS;
use header::Header;
use records::{Record, Records};
pub use source::{encoding, read_text};
use tandem_proto::DEFAULT_LOCATION;
use tandem_shared::{Id, input};

const MAX_PROBLEMS_LISTED: usize = 20;

#[derive(Debug, PartialEq)]
pub struct StockFile {
    pub rows: Vec<Row>,
    /// What the person should know, although it does not stop an import.
    pub notes: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub struct Row {
    pub line: usize,
    pub sku: Id,
    pub location: Id,
    pub on_hand: i64,
    pub expected_on_hand: Option<i64>,
}

impl Row {
    /// Whether it is as it was exported. It then says nothing new about the shelf.
    pub fn is_unedited(&self) -> bool {
        self.expected_on_hand == Some(self.on_hand)
    }
}

/// What is wrong with a file: the first few problems, each with its line, and how many there are.
#[derive(Debug, Default, PartialEq)]
pub struct Problems {
    pub listed: Vec<String>,
    pub count: usize,
}

impl Problems {
    fn add(&mut self, line: usize, problem: String) {
        self.count += 1;
        if self.listed.len() < MAX_PROBLEMS_LISTED {
            self.listed.push(format!("line {line}: {problem}"));
        }
    }
}

pub fn parse(text: &str) -> Result<StockFile, Problems> {
    let mut problems = Problems::default();
    let (header, mut records) = match Header::find(text) {
        Ok(found) => found,
        Err((line, problem)) => {
            problems.add(line, problem);
            return Err(problems);
        }
    };
    let rows = read_rows(&header, &mut records, &mut problems);
    across_rows::find_repeats(&rows, &mut problems);
    across_rows::find_total(&rows, &mut problems);
    if problems.count > 0 {
        return Err(problems);
    }
    let mut notes = Vec::new();
    if !header.ignored.is_empty() {
        notes.push(format!("ignored columns: {}", header.ignored.join(", ")));
    }
    notes.extend(across_rows::note_on_locations(&rows));
    Ok(StockFile { rows, notes })
}

fn read_rows(header: &Header, records: &mut Records, problems: &mut Problems) -> Vec<Row> {
    let mut rows = Vec::new();
    while let Some(record) = records.next() {
        match read_row(header, &record) {
            Ok(row) => rows.push(row),
            Err(problem) => problems.add(record.line, problem),
        }
    }
    rows
}

fn read_row(header: &Header, record: &Record) -> Result<Row, String> {
    header.check_shape(record)?;
    let optional = |column: Option<usize>| {
        let cell = column.map(|column| record.cell(column));
        cell.filter(|cell| !cell.is_empty())
    };
    let location = optional(header.location).unwrap_or(DEFAULT_LOCATION);
    let expected = optional(header.expected_on_hand);
    let row = Row {
        line: record.line,
        sku: name("sku", record.cell(header.sku))?,
        location: name("location", location)?,
        on_hand: quantity("on_hand", record.cell(header.on_hand))?,
        expected_on_hand: expected
            .map(|cell| quantity("expected_on_hand", cell))
            .transpose()?,
    };
    if row.is_unedited() {
        return Ok(row);
    }
    if row.on_hand < 0 {
        return Err(format!("on_hand {} is negative", row.on_hand));
    }
    if number::is_rounded_by_spreadsheet(&row.sku) {
        let sku = &row.sku;
        return Err(format!(
            "sku {sku} looks like a long code that a spreadsheet has rounded; format the column as text"
        ));
    }
    Ok(row)
}

fn name(column: &str, cell: &str) -> Result<Id, String> {
    input::id(column, &formula::unguard(cell)).map_err(|failure| failure.message.clone())
}

fn quantity(column: &str, cell: &str) -> Result<i64, String> {
    if cell.is_empty() {
        return Err(format!("{column} is blank; write 0 if there are none"));
    }
    number::parse(cell).map_err(|fault| format!("{column} {} {fault}", excerpt(cell)))
}

/// A cell in quotes, cut short: a stray quote can make one cell of half the file.
fn excerpt(cell: &str) -> String {
    match cell.char_indices().nth(40) {
        Some((end, _)) => format!("\"{}…\"", &cell[..end]),
        None => format!("\"{cell}\""),
    }
}
