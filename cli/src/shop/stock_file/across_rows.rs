//! Mistakes that no single row shows.

use foldhash::{HashMap, HashMapExt};
use tandem_proto::DEFAULT_LOCATION;

use super::{Problems, Row};

const TOTAL_LABELS: [&str; 6] = ["total", "totals", "grand total", "sum", "合计", "总计"];

pub fn find_repeats(rows: &[Row], problems: &mut Problems) {
    let mut first_lines = HashMap::with_capacity(rows.len());
    for row in rows {
        let (sku, location) = (&row.sku, &row.location);
        let first = *first_lines.entry((sku, location)).or_insert(row.line);
        if first != row.line {
            problems.add(
                row.line,
                format!("{sku} at {location} is already on line {first}"),
            );
        }
    }
}

/// A sheet's closing sum would otherwise become an item.
pub fn find_total(rows: &[Row], problems: &mut Problems) {
    if let [_, .., last] = rows
        && !last.is_unedited()
        && TOTAL_LABELS.contains(&last.sku.to_lowercase().trim_end_matches(':'))
    {
        let problem = "looks like a sum; remove the row or, if it is an item, move it up";
        problems.add(last.line, format!("{} {problem}", last.sku));
    }
}

/// Names are compared exactly, so `Berlin` among `berlin`s is another place, and likely a slip.
pub fn note_on_locations(rows: &[Row]) -> Option<String> {
    let mut spellings = HashMap::from_iter([(DEFAULT_LOCATION.into(), DEFAULT_LOCATION)]);
    rows.iter().find_map(|Row { location, .. }| {
        let first = *spellings.entry(location.to_lowercase()).or_insert(location);
        (first != location)
            .then(|| format!("{location} and {first} are different locations: letter case counts"))
    })
}
