//! Keeps a name from running as a formula in a spreadsheet, in a way that can be undone.

use std::borrow::Cow;

/// With their full-width forms, which East Asian spreadsheets obey too.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn guard(name: &str) -> Cow<'_, str> {
    each_risky_part(name, |part| format!("'{part}"))
}

pub fn unguard(cell: &str) -> Cow<'_, str> {
    each_risky_part(cell, |part| {
        part.strip_prefix('\'').unwrap_or(part).to_owned()
    })
}

/// A spreadsheet that expects semicolons starts a new cell at each one, so each part counts.
fn each_risky_part(text: &str, change: fn(&str) -> String) -> Cow<'_, str> {
    if !text.split(';').any(is_risky) {
        return text.into();
    }
    let parts = text.split(';');
    let parts = parts.map(|part| {
        if is_risky(part) {
            change(part)
        } else {
            part.to_owned()
        }
    });
    parts.collect::<Vec<_>>().join(";").into()
}

/// Looks past apostrophes, so that a name which really starts with `'=` keeps its own.
fn is_risky(part: &str) -> bool {
    part.trim_start_matches(['\'', '"', ' '])
        .starts_with(FORMULA_STARTS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_run_is_guarded() {
        for (name, cell) in [
            ("=1+1", "'=1+1"),
            ("@SUM(A1)", "'@SUM(A1)"),
            ("-5", "'-5"),
            ("A;=1+1", "A;'=1+1"),
            ("'=A", "''=A"),
            ("'A", "'A"),
            ("A-5", "A-5"),
        ] {
            assert_eq!(guard(name), cell);
        }
    }

    #[test]
    fn every_short_name_survives_the_round_trip() {
        let mut names = vec![String::new()];
        for _ in 0..5 {
            let longer =
                |name: &String| ['=', '\'', '"', ';', ' ', 'A'].map(|c| format!("{name}{c}"));
            names = names.iter().flat_map(longer).collect();
            for name in &names {
                assert_eq!(unguard(&guard(name)), *name);
            }
        }
    }
}
