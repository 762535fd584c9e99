//! A run's results, for people and as JSON.

use std::{collections::BTreeMap, time::Duration};

use console::style;
use hdrhistogram::Histogram;
use serde::Serialize;
use tandem_client::Reason;

use super::{
    args::{Args, Load},
    tally::{Call, OK, Tally},
};
use crate::{
    error::Result,
    output::{Output, Table},
};

#[derive(Serialize)]
pub struct Report {
    load: Load,
    callers: u32,
    skus: u32,
    lines: u32,
    seconds: f64,
    orders: u64,
    orders_per_s: f64,
    reads: u64,
    reads_per_s: f64,
    /// Turns started, whatever became of them.
    pub offered_per_s: f64,
    /// Refusals for want of stock.
    refusals_per_s: f64,
    p50_ms: f64,
    p99_ms: f64,
    max_ms: f64,
    each_second: Vec<u64>,
    pub errors: BTreeMap<&'static str, u64>,
    calls: BTreeMap<Call, BTreeMap<&'static str, Answers>>,
    pub expiry: Option<Expiry>,
    /// With `--retry`, acknowledged orders that are no longer there.
    pub lost_orders: Option<u64>,
    /// Why the run failed its checks. Empty if it passed.
    pub faults: Vec<String>,
}

#[derive(Serialize)]
struct Answers {
    count: u64,
    per_s: f64,
    p50_ms: f64,
    p99_ms: f64,
}

#[derive(Serialize)]
pub struct Expiry {
    orders: u64,
    released_after_s: f64,
}

impl Expiry {
    pub fn new(orders: u64, released_after: Duration) -> Self {
        Self {
            orders,
            released_after_s: seconds(released_after),
        }
    }
}

fn seconds(duration: Duration) -> f64 {
    duration.as_millis() as f64 / 1000.0
}

fn rate(count: u64, time: Duration) -> f64 {
    (count as f64 / time.as_secs_f64() * 10.0).round() / 10.0
}

fn millis(latencies: &Histogram<u64>, quantile: f64) -> f64 {
    latencies.value_at_quantile(quantile) as f64 / 1000.0
}

impl Report {
    pub fn new(args: &Args, tally: &Tally) -> Self {
        let per_s = |count| rate(count, tally.elapsed);
        let mut errors = BTreeMap::new();
        let mut calls = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (&(call, reason), latencies) in &tally.answers {
            let answers = Answers {
                count: latencies.len(),
                per_s: per_s(latencies.len()),
                p50_ms: millis(latencies, 0.5),
                p99_ms: millis(latencies, 0.99),
            };
            if reason != OK {
                *errors.entry(reason).or_default() += answers.count;
            }
            calls.entry(call).or_default().insert(reason, answers);
        }
        let (orders, reads) = match tally.completed.len() {
            reads if args.load.only_reads() => (0, reads),
            orders => (orders, 0),
        };
        let refusals = errors.get(Reason::OutOfStock.as_str()).copied();
        Self {
            load: args.load,
            callers: args.callers(),
            skus: args.skus,
            lines: args.lines,
            seconds: seconds(tally.elapsed),
            orders,
            orders_per_s: per_s(orders),
            reads,
            reads_per_s: per_s(reads),
            offered_per_s: rate(tally.turns, tally.offered_for),
            refusals_per_s: per_s(refusals.unwrap_or(0)),
            p50_ms: millis(&tally.completed, 0.5),
            p99_ms: millis(&tally.completed, 0.99),
            max_ms: millis(&tally.completed, 1.0),
            each_second: tally.completed_each_second.clone(),
            errors,
            calls,
            expiry: None,
            lost_orders: None,
            faults: Vec::new(),
        }
    }

    pub fn print(&self, output: Output) -> Result<()> {
        if output.is_json() {
            return output.json(self);
        }
        let (count, rate, what) = if self.load.only_reads() {
            (self.reads, self.reads_per_s, "reads")
        } else {
            (self.orders, self.orders_per_s, "orders")
        };
        output.line(format_args!(
            "{}, p50 {:.1} ms, p99 {:.1} ms ({count} in {:.1} s)\n",
            style(format!("{rate:.0} {what} a second")).bold(),
            self.p50_ms,
            self.p99_ms,
            self.seconds,
        ))?;
        self.print_calls(output)?;
        output.line("")?;
        let rates = self.each_second.iter();
        if let Some((least, most)) = rates.clone().min().zip(rates.max()) {
            output.line(format_args!("Each second had {least} to {most} {what}."))?;
        }
        if let Some(expiry) = &self.expiry {
            output.line(format_args!(
                "{} orders expired at once, and were all released {:.1} s later.",
                expiry.orders, expiry.released_after_s
            ))?;
        }
        if self.lost_orders == Some(0) {
            output.line("Every acknowledged order is still there.")?;
        }
        if self.faults.is_empty() {
            output.line("The stock matches what callers were told.")?;
        }
        Ok(())
    }

    fn print_calls(&self, output: Output) -> Result<()> {
        let titles = [
            "CALL",
            "ANSWER",
            ">COUNT",
            ">A SECOND",
            ">P50 MS",
            ">P99 MS",
        ];
        let mut table = Table::new(output, &titles);
        for (call, by_reason) in &self.calls {
            for (reason, answers) in by_reason {
                table.row([
                    format!("{call:?}"),
                    reason.to_string(),
                    answers.count.to_string(),
                    format!("{:.0}", answers.per_s),
                    format!("{:.1}", answers.p50_ms),
                    format!("{:.1}", answers.p99_ms),
                ])?;
            }
        }
        table.flush()
    }
}
