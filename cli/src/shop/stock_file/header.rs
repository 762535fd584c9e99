//! Which row is the header, what separates its cells, and which column is which.

use super::{
    excerpt, number,
    records::{RUNAWAY_QUOTE, Record, Records},
};

/// The columns of an export, in order.
pub const COLUMNS: [&str; 4] = ["sku", "location", "on_hand", "expected_on_hand"];

const DELIMITERS: [u8; 4] = *b",;\t|";
const MAX_TITLE_ROWS: usize = 50;
/// These leave a title's meaning alone. Others do not: `Qty +/-` and `Qty %` are no counts.
const DECORATION: &str = "_-‐–.:：*#?'\"()[]\u{200b}\u{feff}";

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Sku,
    Location,
    OnHand,
    ExpectedOnHand,
}

impl Column {
    /// `On Hand`, `ON_HAND` and `on-hand*` are one name.
    fn titled(title: &str) -> Option<Self> {
        match title
            .replace(|c: char| c.is_whitespace() || DECORATION.contains(c), "")
            .to_lowercase()
            .as_str()
        {
            "sku" => Some(Self::Sku),
            "location" => Some(Self::Location),
            "onhand" | "quantity" | "qty" => Some(Self::OnHand),
            "expectedonhand" => Some(Self::ExpectedOnHand),
            _ => None,
        }
    }
}

pub struct Header {
    pub sku: usize,
    pub on_hand: usize,
    pub location: Option<usize>,
    pub expected_on_hand: Option<usize>,
    pub ignored: Vec<String>,
    delimiter: u8,
    width: usize,
    /// Up to the last column with a title. A spreadsheet may add empty ones after it.
    titled_width: usize,
}

impl Header {
    /// The header and the records after it, or else a line and its problem.
    pub fn find(text: &str) -> Result<(Self, Records<'_>), (usize, String)> {
        let mut nearest_miss = None;
        for delimiter in DELIMITERS {
            let mut records = Records::new(text, delimiter);
            for _ in 0..=MAX_TITLE_ROWS {
                let Some(record) = records.next() else { break };
                let line = record.line;
                match Self::read(&record, delimiter).map_err(|problem| (line, problem))? {
                    Reading::Header(header) => return Ok((header, records)),
                    Reading::Lacks(column) => {
                        nearest_miss
                            .get_or_insert((line, format!("the header has no column {column}")));
                    }
                    Reading::SomethingElse => {}
                }
            }
        }
        Err(nearest_miss.unwrap_or_else(|| {
            let problem = match text.trim() {
                "" => "the file is empty",
                _ => "there is no header with the columns sku and on_hand",
            };
            (1, problem.to_owned())
        }))
    }

    fn read(record: &Record, delimiter: u8) -> Result<Reading, String> {
        let columns: Vec<_> = record.cells().map(Column::titled).collect();
        let position = |column| columns.iter().position(|&found| found == Some(column));
        let (sku, on_hand) = match (position(Column::Sku), position(Column::OnHand)) {
            (Some(sku), Some(on_hand)) => (sku, on_hand),
            (Some(_), None) => return Ok(Reading::Lacks("on_hand (or quantity, or qty)")),
            (None, Some(_)) => return Ok(Reading::Lacks("sku")),
            (None, None) => return Ok(Reading::SomethingElse),
        };
        record.check_quotes()?;

        let (mut ignored, mut titled_width) = (Vec::new(), 0);
        for (at, title) in record
            .cells()
            .enumerate()
            .filter(|(_, title)| !title.is_empty())
        {
            titled_width = at + 1;
            match columns[at].and_then(position) {
                None => ignored.push(excerpt(title)),
                Some(first) if first == at => {}
                Some(first) => {
                    let (first, second) = (excerpt(record.cell(first)), excerpt(title));
                    return Err(format!(
                        "the columns {first} and {second} mean the same; keep one"
                    ));
                }
            }
        }
        let header = Self {
            sku,
            on_hand,
            location: position(Column::Location),
            expected_on_hand: position(Column::ExpectedOnHand),
            ignored,
            delimiter,
            width: record.width(),
            titled_width,
        };
        if record.lines().any(|line| header.is_row(line)) {
            return Err(RUNAWAY_QUOTE.to_owned());
        }
        Ok(Reading::Header(header))
    }

    /// Whether `line` would be a row if its quotes were plain text.
    fn is_row(&self, line: &str) -> bool {
        let cells = || line.split(char::from(self.delimiter));
        let is_count = |cell: &str| number::parse(cell.trim().trim_matches('"')).is_ok();
        cells().count() >= self.titled_width && cells().nth(self.on_hand).is_some_and(is_count)
    }

    /// A row with a cell too many may hold a number cut at its comma, so none is let through.
    pub fn check_shape(&self, record: &Record) -> Result<(), String> {
        record.check_quotes()?;
        // An inch mark further down closes a stray quote, and makes one valid record of several rows.
        let mut lines = record.lines();
        if lines
            .next()
            .is_some_and(|first| lines.any(|line| self.is_row(line)) && self.is_row(first))
        {
            return Err(RUNAWAY_QUOTE.to_owned());
        }
        let (cells, columns) = (record.width(), self.titled_width);
        let spills = record.cells().skip(columns).any(|cell| !cell.is_empty());
        if cells > self.width || spills {
            Err(format!(
                "the row has more cells than the header's {columns}; is there a separator inside a number or a name?"
            ))
        } else if cells < columns {
            Err(format!(
                "the row has only {cells} of the header's {columns} cells"
            ))
        } else {
            Ok(())
        }
    }
}

enum Reading {
    Header(Header),
    Lacks(&'static str),
    SomethingElse,
}
