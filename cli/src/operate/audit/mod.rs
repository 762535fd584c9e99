//! `tandem audit`: compares orders, reservations, stock and the ledger while the shop runs.
//!
//! One streaming pass over each listing clears nearly everything. Since the listings are read at
//! different moments, whatever that pass doubts is read again before it is reported.

mod books;
mod case;
mod findings;
mod ledger;
mod pairs;
mod remedy;
mod repair;
mod rules;
#[cfg(test)]
mod samples;

use std::{
    mem,
    pin::pin,
    time::{Duration, SystemTime},
};

use futures::{StreamExt, TryStreamExt, stream};
use tandem_client::{Inventory, Orders};
use tandem_proto::ORDER_ID_PREFIX;
use tokio::time::{Instant, sleep};

use self::{
    books::Books,
    case::Case,
    findings::Findings,
    pairs::Pair,
    remedy::Remedy,
    rules::{Disagreement, judge, reservation_totals},
};
use crate::{Context, error::Result, output::confirm};

const CALLS_AT_ONCE: usize = 32;
const SUSPECTS_HELD: usize = 1000;
/// Twice as long as the order service waits between two attempts.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tandem audit
  tandem audit --repair

Exits with 1 if a disagreement is left, and with 0 if there is none.")]
pub struct Args {
    /// Release, reserve and settle where that makes inventory agree with the orders
    #[arg(long)]
    repair: bool,
    /// Leave out an order or a SKU whose disagreement a person has dealt with (repeatable)
    #[arg(long, value_name = "ID")]
    ignore: Vec<String>,
    /// Release holds even if the two services have no order in common
    #[arg(long, short, requires = "repair")]
    yes: bool,
}

struct Audit {
    args: Args,
    orders: Orders,
    inventory: Inventory,
    books: Books,
    findings: Findings,
    orders_in_common: u64,
    stuck: Vec<String>,
    to_release_or_settle: Vec<String>,
    /// Newest first.
    to_reserve: Vec<String>,
    would_release: bool,
}

pub async fn run(args: Args, context: &Context) -> Result<()> {
    let (orders, inventory) = (context.services.orders()?, context.services.inventory()?);
    let mut findings = Findings::new(context.output);
    let (books, reservations) = ledger::read(&inventory, &mut findings.summary).await?;
    let mut audit = Audit {
        args,
        orders,
        inventory,
        books,
        findings,
        orders_in_common: 0,
        stuck: Vec::new(),
        to_release_or_settle: Vec::new(),
        to_reserve: Vec::new(),
        would_release: false,
    };
    audit.compare_orders(reservations).await?;
    audit.compare_stock().await?;
    audit.repair().await?;
    audit.wait_for_stuck_orders().await?;
    audit.findings.conclude()
}

impl Audit {
    async fn compare_orders(&mut self, expected: u64) -> Result<()> {
        let bar = self.findings.progress("Comparing orders", Some(expected));
        let mut pairs = pin!(pairs::all(&self.orders, &self.inventory));
        let mut suspects = Vec::new();
        while let Some(Pair {
            id,
            order,
            reservation,
        }) = pairs.try_next().await?
        {
            if let Some(reservation) = &reservation {
                ledger::hold(&mut self.books, &self.inventory, reservation).await?;
                self.findings.summary.reservations += 1;
                self.orders_in_common += u64::from(order.is_some());
                bar.inc(u64::from(!reservation_totals(reservation).is_empty()));
            }
            self.findings.summary.orders += u64::from(order.is_some());
            if id.starts_with(ORDER_ID_PREFIX)
                && judge(order.as_ref(), reservation.as_ref(), SystemTime::now()).is_some()
                && !self.args.ignore.contains(&id)
            {
                suspects.push(id);
            }
            if suspects.len() == SUSPECTS_HELD {
                self.look_again(mem::take(&mut suspects)).await?;
            }
        }
        self.look_again(suspects).await
    }

    /// Reports each order that still disagrees, or sets it aside to be repaired or waited for.
    async fn look_again(&mut self, ids: Vec<String>) -> Result<()> {
        let (orders, inventory) = (self.orders.clone(), self.inventory.clone());
        let cases = stream::iter(ids).map(|id| Case::read(&orders, &inventory, id));
        let mut cases = cases.buffered(CALLS_AT_ONCE);
        while let Some(case) = cases.try_next().await? {
            let Some(case) = case else { continue };
            match Remedy::for_case(&case, &self.books) {
                _ if case.disagreement == Disagreement::Stuck => self.stuck.push(case.id),
                Remedy::Reserve(_) if self.args.repair => self.to_reserve.push(case.id),
                Remedy::Release(_) | Remedy::Settle(_) if self.args.repair => {
                    self.would_release |= case.order.is_none();
                    self.to_release_or_settle.push(case.id);
                }
                remedy => self.findings.open(&case, remedy.next_step())?,
            }
        }
        Ok(())
    }

    /// An item created during the first reading, or a clock set back, can unbalance that one alone.
    async fn compare_stock(&mut self) -> Result<()> {
        let suspects = self.books.unbalanced_items();
        let suspects = suspects.filter(|item| !self.args.ignore.contains(&item.sku));
        let mut suspects: Vec<_> = suspects.cloned().collect();
        if suspects.is_empty() {
            return Ok(());
        }
        suspects.sort_by(|a, b| (&a.sku, &a.location).cmp(&(&b.sku, &b.location)));
        self.books = ledger::read_again(&self.inventory).await?;
        for item in &suspects {
            if let Some(imbalance) = self.books.imbalance(item) {
                self.findings.imbalance(item, &imbalance)?;
            }
        }
        Ok(())
    }

    async fn repair(&mut self) -> Result<()> {
        if self.would_release && self.orders_in_common == 0 {
            // With another shop's --orders-url, every live order would look missing.
            let question = "These services have no order in common, so they may belong to \
                            different shops. Release the holds all the same?";
            confirm(question, self.args.yes)?;
        }
        let total = self.to_release_or_settle.len() + self.to_reserve.len();
        let bar = self.findings.progress("Repairing", Some(total as u64));
        // Units go back before any are taken, and then to the oldest order first. Reserving is
        // done one at a time, so that each order sees what the one before it left.
        self.to_reserve.reverse();
        for (ids, at_once) in [
            (mem::take(&mut self.to_release_or_settle), CALLS_AT_ONCE),
            (mem::take(&mut self.to_reserve), 1),
        ] {
            let mut outcomes = stream::iter(ids)
                .map(|id| repair::repair(&self.orders, &self.inventory, &self.books, id))
                .buffered(at_once);
            while let Some(outcome) = outcomes.try_next().await? {
                bar.inc(1);
                for (case, done) in &outcome.repaired {
                    self.findings.repaired(case, done)?;
                }
                match outcome.left {
                    Some((case, _)) if case.disagreement == Disagreement::Stuck => {
                        self.stuck.push(case.id);
                    }
                    Some((case, step)) => self.findings.open(&case, step)?,
                    None => {}
                }
            }
        }
        Ok(())
    }

    /// A backlog that is still shrinking is work in flight, however long it takes.
    async fn wait_for_stuck_orders(&mut self) -> Result<()> {
        // Anything else that these orders turn out to need is left for the next run.
        self.args.repair = false;
        let bar = self
            .findings
            .progress("Waiting for unfinished orders:", None);
        let mut shrank_at = Instant::now();
        while !self.stuck.is_empty() && shrank_at.elapsed() < PATIENCE {
            let waiting = mem::take(&mut self.stuck);
            let before = waiting.len();
            bar.set_position(before as u64);
            sleep(Duration::from_millis(500)).await;
            self.look_again(waiting).await?;
            if self.stuck.len() < before {
                shrank_at = Instant::now();
            }
        }
        drop(bar);
        for id in mem::take(&mut self.stuck) {
            if let Some(case) = Case::read(&self.orders, &self.inventory, id).await? {
                let remedy = Remedy::for_case(&case, &self.books);
                self.findings.open(&case, remedy.next_step())?;
            }
        }
        Ok(())
    }
}
