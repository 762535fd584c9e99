//! Draws a trace as a waterfall.

use std::time::{Duration, SystemTime};

use console::style;

use super::{script::Script, spans::Span};
use crate::error::Result;

const WIDTH: usize = 32;

pub fn play(trace_id: &str, spans: &[Span], script: &mut Script) -> Result<()> {
    script.scene("That order's trace, as both services exported it")?;
    script.say(style(format!("  trace {trace_id}")).dim())?;
    for line in draw(spans) {
        script.say(format_args!("  {line}"))?;
    }
    script.say("")?;
    let in_inventory = |name: &&str| {
        let mut spans = spans.iter();
        spans.any(|span| span.service == "inventory-svc" && span.name == *name)
    };
    let steps = ["reserve", "release"].into_iter().filter(in_inventory);
    let steps = steps.collect::<Vec<_>>().join(", ");
    script.check("Root spans", roots(spans).count(), 1)?;
    script.check("Inventory's part in it", steps.as_str(), "reserve, release")
}

fn roots(spans: &[Span]) -> impl Iterator<Item = &Span> {
    let has_parent = |span: &Span| spans.iter().any(|other| other.id == span.parent);
    spans.iter().filter(move |span| !has_parent(span))
}

/// Puts `siblings` in order of time, each followed by all that it started.
fn nest<'a>(
    siblings: impl Iterator<Item = &'a Span>,
    depth: usize,
    all: &'a [Span],
    rows: &mut Vec<(String, &'a Span)>,
) {
    let mut siblings: Vec<_> = siblings.collect();
    siblings.sort_by_key(|span| span.start);
    for span in siblings {
        rows.push((format!("{}{}", "  ".repeat(depth), span.name), span));
        let children: Vec<_> = all.iter().filter(|it| it.parent == span.id).collect();
        nest(children.into_iter(), depth + 1, all, rows);
    }
}

fn draw(spans: &[Span]) -> Vec<String> {
    let start = spans.iter().map(|span| span.start).min();
    let Some((start, end)) = start.zip(spans.iter().map(|span| span.end).max()) else {
        return Vec::new();
    };
    let column = |time| {
        let share = between(start, time).div_duration_f64(between(start, end));
        (share * WIDTH as f64) as usize
    };
    let mut rows = Vec::new();
    nest(roots(spans), 0, spans, &mut rows);
    let name_width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let line = |(name, span): (String, &Span)| {
        let from = column(span.start).min(WIDTH - 1);
        let to = column(span.end).clamp(from + 1, WIDTH);
        let bar = match style("█".repeat(to - from)) {
            bar if span.failed => bar.red(),
            bar if span.service == "order-svc" => bar.cyan(),
            bar => bar.magenta(),
        };
        let [before, after] = [from, WIDTH - to].map(|width| style("·".repeat(width)).dim());
        let millis = between(span.start, span.end).as_secs_f64() * 1000.0;
        let (service, outcome) = (span.service, &span.outcome);
        let line = format!(
            "{service:13}  {name:name_width$}  {before}{bar}{after} {millis:6.1} ms  {outcome}"
        );
        line.trim_end().to_owned()
    };
    rows.into_iter().map(line).collect()
}

fn between(earlier: SystemTime, later: SystemTime) -> Duration {
    later.duration_since(earlier).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::time::UNIX_EPOCH;

    use super::*;

    fn span(id: u64, parent: u64, name: &str, [start, end]: [u64; 2]) -> Span {
        Span {
            id: id.into(),
            parent: parent.into(),
            service: "order-svc",
            name: name.into(),
            start: UNIX_EPOCH + Duration::from_millis(start),
            end: UNIX_EPOCH + Duration::from_millis(end),
            failed: false,
            outcome: String::new(),
        }
    }

    #[test]
    fn spans_nest_under_their_parents_in_order_of_time_and_the_shortest_still_shows() {
        let spans = [
            span(4, 1, "last", [32, 32]),
            span(3, 2, "inner", [8, 12]),
            span(2, 1, "first", [0, 16]),
            span(1, 0, "root", [0, 32]),
        ];

        let lines = draw(&spans).join("\n");

        assert_eq!(
            console::strip_ansi_codes(&lines),
            "order-svc      root       ████████████████████████████████   32.0 ms\n\
             order-svc        first    ████████████████················   16.0 ms\n\
             order-svc          inner  ········████····················    4.0 ms\n\
             order-svc        last     ·······························█    0.0 ms"
        );
    }
}
