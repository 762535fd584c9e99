//! Narrates the demo, and holds each figure against the right one.

use std::fmt::Display;

use console::style;
use serde::Serialize;
use serde_json::json;
use tandem_client::inventory::Stock;

use crate::{
    error::{Error, Result},
    operate::wording::count,
    output::{Output, escape},
};

pub struct Script {
    pub output: Output,
    scenes: u32,
    checked: u64,
    wrong: u64,
}

impl Script {
    pub fn new(output: Output) -> Self {
        Self {
            output,
            scenes: 0,
            checked: 0,
            wrong: 0,
        }
    }

    /// JSON has the figures without the narration.
    pub fn say(&self, text: impl Display) -> Result<()> {
        if self.output.is_json() {
            return Ok(());
        }
        self.output.line(text)
    }

    pub fn scene(&mut self, title: &str) -> Result<()> {
        self.scenes += 1;
        let heading = style(format!("{}. {title}", self.scenes)).bold();
        self.say(format_args!("\n{heading}\n"))
    }

    pub fn check<T>(&mut self, what: &str, found: T, expected: T) -> Result<()>
    where
        T: PartialEq + Display + Serialize,
    {
        let right = found == expected;
        self.checked += 1;
        self.wrong += u64::from(!right);
        if self.output.is_json() {
            return self.output.json(&json!({
                "scene": self.scenes, "check": what, "found": found, "expected": expected,
                "right": right,
            }));
        }
        let (mark, figure) = if right {
            (style('✓').green(), found.to_string())
        } else {
            (
                style('✗').red(),
                format!("{found}, but should be {expected}"),
            )
        };
        self.say(format_args!("  {mark} {what:<30} {}", escape(&figure)))
    }

    pub fn check_stock(&mut self, stock: &Stock, expected: [i64; 3]) -> Result<()> {
        let show = |[on_hand, reserved, version]: [i64; 3]| {
            format!("{on_hand} on hand, {reserved} reserved, version {version}")
        };
        let found = show([stock.on_hand, stock.reserved, stock.version]);
        self.check(&stock.sku, found, show(expected))
    }

    pub fn conclude(self) -> Result<()> {
        let checked = count(self.checked, "figure");
        match self.wrong {
            0 => self.say(style(format!("\nAll {checked} are right.")).green().bold()),
            wrong => Err(Error::failed(format!("wrong in {wrong} of {checked}"))),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::error::Exit;

    #[test]
    fn one_wrong_figure_fails_the_demo() {
        let output = crate::Cli::parse_from(["tandem", "demo"]).context.output;
        let mut script = Script::new(output);

        script
            .check("a figure that is meant to be wrong", 101, 100)
            .unwrap();

        assert_eq!(script.conclude().unwrap_err().exit(), Exit::Failed);
    }
}
