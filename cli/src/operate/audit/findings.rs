//! Prints each disagreement as it is found, and the verdict at the end.

use console::style;
use indicatif::{ProgressBar, WeakProgressBar};
use serde::Serialize;
use tandem_client::inventory::Item;

use super::{
    books::{Imbalance, Level},
    case::Case,
};
use crate::{
    error::{Error, Result},
    operate::wording::{count, item_name},
    output::{Output, escape, progress},
};

#[derive(Default, Serialize)]
pub struct Summary {
    pub orders: u64,
    pub reservations: u64,
    pub items: u64,
    pub movements: u64,
    repaired: u64,
    /// Those that are left.
    disagreements: u64,
}

#[derive(Serialize)]
struct Finding<'a> {
    kind: &'static str,
    #[serde(flatten)]
    subject: Subject<'a>,
    problem: String,
    #[serde(flatten)]
    remedy: Remedy<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Subject<'a> {
    Order { order_id: &'a str },
    Item { sku: &'a str, location: &'a str },
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Remedy<'a> {
    Repaired(&'a str),
    NextStep(&'a str),
}

pub struct Findings {
    pub summary: Summary,
    output: Output,
    bar: WeakProgressBar,
}

impl Findings {
    pub fn new(output: Output) -> Self {
        Self {
            summary: Summary::default(),
            output,
            bar: WeakProgressBar::new(),
        }
    }

    /// A bar that steps aside for each finding.
    pub fn progress(&mut self, label: &'static str, total: Option<u64>) -> ProgressBar {
        let bar = progress(label, total);
        self.bar = bar.downgrade();
        bar
    }

    pub fn open(&mut self, case: &Case, next_step: impl AsRef<str>) -> Result<()> {
        self.order(case, Remedy::NextStep(next_step.as_ref()))
    }

    pub fn repaired(&mut self, case: &Case, done: &str) -> Result<()> {
        self.order(case, Remedy::Repaired(done))
    }

    fn order(&mut self, case: &Case, remedy: Remedy) -> Result<()> {
        self.add(&Finding {
            kind: case.disagreement.into(),
            subject: Subject::Order { order_id: &case.id },
            problem: case.problem(),
            remedy,
        })
    }

    pub fn imbalance(&mut self, Item { sku, location }: &Item, found: &Imbalance) -> Result<()> {
        let show = |level: &Level| {
            let Level {
                version,
                on_hand,
                reserved,
            } = level;
            format!("{on_hand} on hand and {reserved} reserved at version {version}")
        };
        let (kind, problem) = match found {
            Imbalance::Ledger { summed, recorded } => {
                let (summed, recorded) = (show(summed), show(recorded));
                let problem = format!("it has {recorded}, but its ledger adds up to {summed}");
                ("LEDGER_MISMATCH", problem)
            }
            Imbalance::NoStock => ("MISSING_STOCK", "it has a ledger, but no stock".into()),
            Imbalance::Holds {
                version,
                reserved,
                held,
            } => (
                "RESERVED_MISMATCH",
                format!(
                    "it has {reserved} reserved at version {version}, but reservations hold {held}"
                ),
            ),
        };
        self.add(&Finding {
            kind,
            subject: Subject::Item { sku, location },
            problem,
            remedy: Remedy::NextStep(
                "inventory's tables were changed from outside, or restored in part: undo that or \
                 restore them all, then count the shelf",
            ),
        })
    }

    fn add(&mut self, finding: &Finding) -> Result<()> {
        let (total, label, remedy) = match finding.remedy {
            Remedy::Repaired(done) => {
                (&mut self.summary.repaired, style("repaired:").green(), done)
            }
            Remedy::NextStep(step) => {
                (&mut self.summary.disagreements, style("next:").cyan(), step)
            }
        };
        *total += 1;
        let print = || {
            if self.output.is_json() {
                return self.output.json(finding);
            }
            let subject = match finding.subject {
                Subject::Order { order_id } => order_id.to_owned(),
                Subject::Item { sku, location } => item_name(sku, location),
            };
            let [subject, problem, remedy] = [&subject, &finding.problem, remedy].map(escape);
            let subject = style(subject).bold();
            let text = format_args!("{subject}: {problem}\n  {label} {remedy}");
            self.output.line(text)
        };
        match self.bar.upgrade() {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    pub fn conclude(self) -> Result<()> {
        let summary = &self.summary;
        if self.output.is_json() {
            self.output.json(summary)?;
        } else {
            let verdict = match (summary.disagreements, summary.repaired) {
                (0, 0) => " Everything agrees.".into(),
                (_, 0) => String::new(),
                (0, made) => format!(" After {}, everything agrees.", count(made, "repair")),
                (_, made) => format!(" Made {}.", count(made, "repair")),
            };
            self.output.line(format_args!(
                "Checked {}, {}, {} and {}.{verdict}",
                count(summary.orders, "order"),
                count(summary.reservations, "reservation"),
                count(summary.items, "item"),
                count(summary.movements, "movement"),
            ))?;
        }
        match summary.disagreements {
            0 => Ok(()),
            left => Err(Error::failed(format!(
                "{} left",
                count(left, "disagreement")
            ))),
        }
    }
}
