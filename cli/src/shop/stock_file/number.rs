//! Whole numbers, as spreadsheets in any country write them.

use std::fmt;

use tandem_shared::input::MAX_AMOUNT;

/// Each of these is the decimal mark in some countries, and groups thousands in others.
const POINT_OR_COMMA: [char; 2] = ['.', ','];
const GROUP_MARKS: [char; 7] = ['.', ',', ' ', '\u{a0}', '\u{202f}', '\'', '’'];

#[derive(Debug, PartialEq)]
pub enum Fault {
    NotANumber,
    Fractional,
    Ambiguous,
    Rounded,
    TooLarge,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NotANumber => "is not a number",
            Self::Fractional => "is not a whole number",
            Self::Ambiguous => {
                "is ambiguous: its mark may be for thousands or for decimals; write only digits"
            }
            Self::Rounded => {
                "has an exponent, so a spreadsheet may have rounded it; write all its digits"
            }
            Self::TooLarge => "is beyond the limit of 10^15",
        })
    }
}

pub fn parse(cell: &str) -> Result<i64, Fault> {
    let (sign, unsigned) = match cell.strip_prefix(['-', '−']) {
        Some(unsigned) => (-1, unsigned),
        None => (1, cell.strip_prefix('+').unwrap_or(cell)),
    };
    let magnitude = if is_digits(unsigned) {
        unsigned.parse()
    } else {
        without_marks(&unsigned.chars().map(narrow).collect::<String>())?.parse()
    };
    match magnitude {
        Ok(magnitude @ ..=MAX_AMOUNT) => Ok(sign * magnitude),
        _ => Err(Fault::TooLarge),
    }
}

/// Chinese and Japanese keyboards type digits and marks in full width: `１２`.
fn narrow(character: char) -> char {
    match character {
        '！'..='～' => char::from((u32::from(character) - 0xFEE0) as u8),
        _ => character,
    }
}

/// Reads the text both ways, with a decimal point and with a decimal comma, and guesses nothing.
fn without_marks(text: &str) -> Result<String, Fault> {
    match POINT_OR_COMMA.map(|mark| split_at_decimal_mark(text, mark)) {
        [None, None] if has_exponent(text) => Err(Fault::Rounded),
        [None, None] => Err(Fault::NotANumber),
        [Some(one), Some(other)] if one != other => Err(Fault::Ambiguous),
        [Some((whole, fraction)), _] | [_, Some((whole, fraction))] => {
            let is_whole = fraction.bytes().all(|digit| digit == b'0');
            is_whole.then_some(whole).ok_or(Fault::Fractional)
        }
    }
}

/// The digits before and after `mark`, if the text is a number with that as its decimal mark.
fn split_at_decimal_mark(text: &str, mark: char) -> Option<(String, &str)> {
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, "0"));
    let groups: Vec<_> = whole.split(GROUP_MARKS).collect();
    let is_grouped_well = match groups.as_slice() {
        // India groups by twos before the last three digits.
        [first, middle @ .., last] => {
            first.len() <= 3
                && !first.starts_with('0')
                && middle.iter().all(|group| matches!(group.len(), 2 | 3))
                && last.len() == 3
        }
        _ => true,
    };
    let is_number = is_digits(fraction) && groups.iter().copied().all(is_digits);
    (is_number && is_grouped_well).then(|| (groups.concat(), fraction))
}

fn has_exponent(text: &str) -> bool {
    text.replace(',', ".").parse::<f64>().is_ok() && text.contains(['e', 'E'])
}

/// Whether this is what a spreadsheet makes of a barcode: `4.00638E+12`, or `2E+12`.
pub fn is_rounded_by_spreadsheet(text: &str) -> bool {
    let has_one_whole_digit = text.find(['.', ',', 'E', 'e']) == Some(1);
    has_one_whole_digit && text.contains('+') && has_exponent(text)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_with_only_one_reading_is_taken() {
        for cell in [
            "1200",
            "+1200",
            "１２００",
            "01200",
            "1200.0",
            "1200.00",
            "1200,00",
            "1200.000",
            "1,200.00",
            "1.200,00",
            "1 200",
            "1\u{a0}200,0",
            "1'200",
        ] {
            assert_eq!(parse(cell), Ok(1200), "{cell}");
        }
        for cell in ["1,200,000", "1.200.000", "12,00,000"] {
            assert_eq!(parse(cell), Ok(1_200_000), "{cell}");
        }
        assert_eq!(parse("0.000"), Ok(0));
        assert_eq!(parse("-3"), Ok(-3));
        assert_eq!(parse("1000000000000000"), Ok(MAX_AMOUNT));
    }

    #[test]
    fn any_other_is_refused_with_its_cause() {
        for (cells, fault) in [
            (&["1,200", "1.200", "5.000"][..], Fault::Ambiguous),
            (&["1.5", "1,50", "0.001", "1,200.5"], Fault::Fractional),
            (&["1.2E+03", "1e3", "1,2E+03"], Fault::Rounded),
            (
                &["1000000000000001", "99999999999999999999"],
                Fault::TooLarge,
            ),
            (
                &["n/a", "5 pcs", "1 2", "1,2,3", "-", "--5", "5.", "NaN"],
                Fault::NotANumber,
            ),
        ] {
            for cell in cells {
                assert_eq!(parse(cell).as_ref(), Err(&fault), "{cell}");
            }
        }
    }
}
