//! The limits on input. Each check names its field, and never echoes a value that failed.

use std::{ops::RangeInclusive, time::Duration};

use crate::{Failure, Id};

pub const MAX_ID_BYTES: usize = 128;
pub const MAX_TEXT_BYTES: usize = 4096;
/// Lines in an order, or entries in a batch.
pub const MAX_ENTRIES: usize = 1000;
pub const MAX_QUANTITY: i64 = 1_000_000_000;
/// A count, a delta or a sum of money.
pub const MAX_AMOUNT: i64 = 1_000_000_000_000_000;

pub fn id(field: &str, value: &str) -> Result<Id, Failure> {
    if value.is_empty() {
        return Err(Failure::invalid(field, "is required"));
    }
    optional_id(field, value)
}

/// Empty stays empty.
pub fn optional_id(field: &str, value: &str) -> Result<Id, Failure> {
    let id = id_prefix(field, value)?;
    if value.trim().len() != value.len() {
        return Err(Failure::invalid(
            field,
            "must not start or end with a space",
        ));
    }
    Ok(id)
}

/// The start of an id, which may end in the middle of its words.
pub fn id_prefix(field: &str, value: &str) -> Result<Id, Failure> {
    at_most(field, value, MAX_ID_BYTES)?;
    if value.contains(char::is_control) {
        return Err(Failure::invalid(
            field,
            "must not contain control characters",
        ));
    }
    Ok(value.into())
}

/// Empty means the default location.
pub fn location(value: &str) -> Result<Id, Failure> {
    crate::item::parse_location(value)
}

pub fn text(field: &str, value: &str) -> Result<Id, Failure> {
    at_most(field, value, MAX_TEXT_BYTES)?;
    if value.contains('\0') {
        return Err(Failure::invalid(field, "must not contain NUL"));
    }
    Ok(value.into())
}

fn at_most(field: &str, value: &str, limit: usize) -> Result<(), Failure> {
    if value.len() > limit {
        let problem = format!("is {} bytes long, and the limit is {limit}", value.len());
        return Err(Failure::invalid(field, problem));
    }
    Ok(())
}

pub fn number(field: &str, value: i64, range: RangeInclusive<i64>) -> Result<i64, Failure> {
    if !range.contains(&value) {
        let problem = match range.into_inner() {
            (least, i64::MAX) => format!("must be at least {least}, not {value}"),
            (least, most) => format!("must be from {least} to {most}, not {value}"),
        };
        return Err(Failure::invalid(field, problem));
    }
    Ok(value)
}

pub fn quantity(value: i64) -> Result<i64, Failure> {
    number("quantity", value, 1..=MAX_QUANTITY)
}

pub fn version(field: &str, value: i64) -> Result<i64, Failure> {
    if value == 0 {
        return Err(Failure::invalid(
            field,
            "is required, and versions start at 1",
        ));
    }
    number(field, value, 1..=i64::MAX)
}

pub fn optional_version(field: &str, value: Option<i64>) -> Result<Option<i64>, Failure> {
    value
        .map(|value| number(field, value, 1..=i64::MAX))
        .transpose()
}

pub fn duration(
    field: &str,
    value: prost_types::Duration,
    range: RangeInclusive<Duration>,
) -> Result<Duration, Failure> {
    // prost's own conversion panics on the most negative duration.
    let parts = u64::try_from(value.seconds)
        .ok()
        .zip(u32::try_from(value.nanos).ok());
    let parsed = parts.and_then(|(seconds, nanos)| {
        (nanos < 1_000_000_000).then(|| Duration::new(seconds, nanos))
    });
    parsed.filter(|span| range.contains(span)).ok_or_else(|| {
        let [least, most] =
            [range.start(), range.end()].map(|span| humantime::format_duration(*span));
        Failure::invalid(field, format!("must be from {least} to {most}"))
    })
}

/// `None` for the unspecified value.
pub fn enumeration<E: TryFrom<i32>>(field: &str, value: i32) -> Result<Option<E>, Failure> {
    let known = (value != 0).then(|| E::try_from(value)).transpose();
    known.map_err(|_| Failure::invalid(field, format!("has the unknown value {value}")))
}

pub fn entry_count(field: &str, count: usize) -> Result<(), Failure> {
    if count > MAX_ENTRIES {
        let problem = format!("has {count} entries, and the limit is {MAX_ENTRIES}");
        return Err(Failure::invalid(field, problem));
    }
    Ok(())
}

pub fn not_empty<T>(field: &str, entries: &[T]) -> Result<(), Failure> {
    match entries {
        [] => Err(Failure::invalid(field, "needs at least one entry")),
        _ => Ok(()),
    }
}

/// Parses a repeated field, and names the entry that fails.
pub fn each<E, T>(
    field: &str,
    entries: impl IntoIterator<Item = E, IntoIter: ExactSizeIterator>,
    mut parse: impl FnMut(E) -> Result<T, Failure>,
) -> Result<Vec<T>, Failure> {
    let entries = entries.into_iter();
    entry_count(field, entries.len())?;
    let mut parsed = Vec::with_capacity(entries.len());
    for (index, entry) in entries.enumerate() {
        parsed.push(parse(entry).map_err(|bad| bad.within(format_args!("{field}[{index}]")))?);
    }
    Ok(parsed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_kept_exactly_or_refused_with_its_fault() {
        for good in ["a", "0017", "two words", "库存", &"x".repeat(128)] {
            assert_eq!(id("sku", good).unwrap(), good);
        }
        for (bad, message) in [
            ("", "sku is required"),
            (" a", "sku must not start or end with a space"),
            ("a\u{a0}", "sku must not start or end with a space"),
            ("a\nb", "sku must not contain control characters"),
            ("a\u{9b}b", "sku must not contain control characters"),
            (
                &"é".repeat(65),
                "sku is 130 bytes long, and the limit is 128",
            ),
        ] {
            assert_eq!(id("sku", bad).unwrap_err().message, message);
        }
    }

    #[test]
    fn a_bad_entry_is_named_by_its_position() {
        let failure = each("lines", [1, 0], quantity).unwrap_err();
        assert_eq!(failure.get("field"), Some("lines[1].quantity"));
        assert_eq!(
            failure.message,
            "lines[1].quantity must be from 1 to 1000000000, not 0"
        );
    }

    #[test]
    fn extreme_durations_are_refused_without_a_panic() {
        for (seconds, nanos) in [
            (i64::MIN, i32::MIN),
            (i64::MAX, i32::MAX),
            (-1, 0),
            (i64::MIN, 0),
        ] {
            let span = prost_types::Duration { seconds, nanos };
            let failure = duration("window", span, Duration::ZERO..=Duration::from_secs(10));
            assert_eq!(
                failure.unwrap_err().message,
                "window must be from 0s to 10s"
            );
        }
    }
}
