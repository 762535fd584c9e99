//! Pieces of the sentences that these commands print.

use tandem_proto::DEFAULT_LOCATION;

/// An order may have a thousand lines, and a sentence should not.
const MOST_NAMED: usize = 5;

/// `1 order`, `2 orders`.
pub fn count(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// The first few, and how many more there are.
pub fn some_of(mut phrases: impl Iterator<Item = String>) -> String {
    let named: Vec<_> = phrases.by_ref().take(MOST_NAMED).collect();
    match phrases.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

pub fn item_name(sku: &str, location: &str) -> String {
    match location {
        DEFAULT_LOCATION => sku.to_owned(),
        _ => format!("{sku} at {location}"),
    }
}
