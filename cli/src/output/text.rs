//! Values as a terminal shows them.

use std::{borrow::Cow, fmt::Write};

use prost_types::Timestamp;

/// Callers' text, made unable to move the cursor, recolour, reorder or add a line.
pub fn escape(text: &str) -> Cow<'_, str> {
    replace_unsafe(text, |escaped, character| {
        escaped.extend(character.escape_default());
    })
}

/// JSON escapes only the first 32 control characters by itself, and a terminal obeys more.
pub fn escape_json(json: &str) -> Cow<'_, str> {
    replace_unsafe(json, |escaped, character| {
        let _ = write!(escaped, "\\u{:04x}", u32::from(character));
    })
}

fn replace_unsafe(text: &str, replace: fn(&mut String, char)) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut escaped = String::new();
    for character in text.chars() {
        if is_unsafe(character) {
            replace(&mut escaped, character);
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

/// Control characters, line separators, and the marks that change the direction of text.
fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A time in UTC, to the second.
pub fn time(time: Option<Timestamp>) -> String {
    time.map(|time| Timestamp { nanos: 0, ..time }.to_string())
        .unwrap_or_default()
}

/// An enum value's `as_str_name` without its type's prefix: `PAID` for `ORDER_STATE_PAID`.
pub fn enum_name(name: &'static str) -> &'static str {
    const PREFIXES: [&str; 6] = [
        "ORDER_STATE_",
        "ORDER_EVENT_KIND_",
        "PAYMENT_OUTCOME_",
        "VERDICT_",
        "RESERVATION_STATE_",
        "MOVEMENT_KIND_",
    ];
    let short = PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix));
    short.unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_are_shown_and_other_scripts_are_left_alone() {
        assert_eq!(
            escape("a\x1b[2J\n\u{9b}\u{202e}\u{200f}茶杯"),
            r"a\u{1b}[2J\n\u{9b}\u{202e}\u{200f}茶杯"
        );
    }

    #[test]
    fn escaped_json_reads_back_as_the_same_text() {
        let text = "a\x1b\u{7f}\u{9b}\u{202e}茶";
        let json = serde_json::to_string(text).unwrap();

        let escaped = escape_json(&json);

        assert_eq!(escaped, r#""a\u001b\u007f\u009b\u202e茶""#);
        assert_eq!(serde_json::from_str::<String>(&escaped).unwrap(), text);
    }
}
