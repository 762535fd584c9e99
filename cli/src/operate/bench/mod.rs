//! `tandem bench`: puts a load on running services, then checks the stock against what it was told.

mod args;
mod checks;
mod connect;
mod items;
mod pace;
mod popularity;
mod report;
mod sales;
mod tally;
mod workload;

use std::{future, pin::pin, sync::Arc, time::Duration};

pub use args::Args;
use tokio::time::{Instant, interval, sleep};
use tokio_util::sync::CancellationToken;

use self::{
    args::Load,
    checks::{interrupted, settle},
    items::Items,
    pace::Pace,
    report::{Expiry, Report},
    workload::{Connections, PayBy, Turn, Workload},
};
use crate::{
    Context,
    error::{Error, Result},
    output::progress,
};

const ORDERS_PLACED_FIRST: u64 = 10_000;
const HALF_AN_HOUR: Duration = Duration::from_secs(30 * 60);
/// The shortest payment window is a second, so placing has to end before that.
const LAST_CALL: Duration = Duration::from_millis(1100);

struct Bench {
    args: Args,
    load: Connections,
    checks: Connections,
    interrupted: CancellationToken,
}

pub async fn run(args: Args, context: &Context) -> Result<()> {
    if args.stock.is_some() && !matches!(args.load, Load::Create | Load::CreatePayShip) {
        return Err(Error::usage("--stock is for create and create-pay-ship"));
    }
    if args.max_staleness.is_some() && !args.load.only_reads() {
        let message = "--max-staleness is for get-stock and get-order";
        return Err(Error::usage(message));
    }
    let (load, checks) = connect::connect(&args, &context.services).await?;
    let bench = Bench {
        args,
        load,
        checks,
        interrupted: CancellationToken::new(),
    };
    let stopped_twice = async {
        super::stop_signal()?.await;
        bench.interrupted.cancel();
        super::stop_signal()?.await;
        Err(Error::failed("stopped before the checks were done"))
    };
    let report = tokio::select! {
        report = bench.measure() => report?,
        stopped = stopped_twice => return stopped,
    };

    report.print(context.output)?;
    if let Some(rate) = bench.args.rate
        && report.offered_per_s < 0.95 * f64::from(rate)
    {
        context.output.note(format_args!(
            "only {:.0} a second were offered: the callers or this machine could not keep up",
            report.offered_per_s
        ));
    }
    if report.faults.is_empty() {
        Ok(())
    } else {
        Err(Error::failed(report.faults.join("; ")))
    }
}

impl Bench {
    async fn measure(&self) -> Result<Report> {
        let args = &self.args;
        let window = args.payment_window;
        let window = window.unwrap_or(args.duration() + HALF_AN_HOUR);
        let place = |keep_ids| Turn::Place {
            pay_by: PayBy::Within(window),
            keep_ids,
        };
        let turn = match args.load {
            Load::Create | Load::CreatePayShip | Load::Expire => place(args.retry),
            Load::GetStock => Turn::GetStock,
            Load::GetOrder => {
                let items = Items::create(&self.checks.inventory, args).await?;
                let placed = self.place_first(items, place(true), None).await?;
                Turn::GetOrder(std::mem::take(&mut placed.tally().order_ids))
            }
        };
        let items = Items::create(&self.checks.inventory, args).await?;
        let workload = Arc::new(Workload::new(args, turn, items, self.load.clone())?);
        let mut pace = Pace {
            callers: args.callers(),
            rate: args.rate,
            turns: None,
        };

        let mut expiry = None;
        if args.load == Load::Expire {
            expiry = Some(self.run_through_expiry(pace, &workload).await?);
        } else if args.orders.is_some() && !args.load.only_reads() {
            pace.turns = args.orders;
            self.drive(pace, &workload, future::pending::<()>()).await;
        } else {
            self.drive(pace, &workload, sleep(args.duration())).await;
        }
        let mut report = Report::new(args, &workload.tally());
        report.expiry = expiry;
        self.check(&workload, window, &mut report).await?;
        Ok(report)
    }

    /// Runs until the turns run out or `end` comes, and in that case gives what it gave.
    async fn drive<T>(
        &self,
        pace: Pace,
        workload: &Arc<Workload>,
        end: impl Future<Output = T>,
    ) -> Option<T> {
        let bar = progress("Running", pace.turns);
        let stop = self.interrupted.child_token();
        let (mut end, mut running) = (pin!(end), pin!(pace.drive(workload, &stop)));
        let mut redraw = interval(Duration::from_millis(250));
        let mut ended = None;
        loop {
            tokio::select! {
                () = &mut running => return ended,
                value = &mut end, if ended.is_none() => {
                    ended = Some(value);
                    stop.cancel();
                }
                _ = redraw.tick() => bar.set_position(workload.tally().turns),
            }
        }
    }

    /// Places the orders that a load needs before it can begin.
    async fn place_first(
        &self,
        items: Items,
        turn: Turn,
        within: Option<Duration>,
    ) -> Result<Arc<Workload>> {
        let mut args = self.args.clone();
        args.rate = None;
        let wanted = args.orders.unwrap_or(ORDERS_PLACED_FIRST);
        let pace = Pace {
            callers: args.callers(),
            rate: None,
            turns: Some(wanted),
        };
        let workload = Arc::new(Workload::new(&args, turn, items, self.load.clone())?);
        let time_up = sleep(within.unwrap_or(Duration::MAX));
        self.drive(pace, &workload, time_up).await;

        let tally = workload.tally();
        let placed = tally.completed.len();
        if placed == wanted {
            return Ok(workload.clone());
        }
        let short = Error::failed(format!("only {placed} of {wanted} orders were placed"));
        Err(match &tally.first_error {
            Some(error) => error.clone().into(),
            None if self.interrupted.is_cancelled() => short,
            None => short.hint("allow more --seconds before they expire"),
        })
    }

    async fn run_through_expiry(&self, pace: Pace, workload: &Arc<Workload>) -> Result<Expiry> {
        let items = Items::create(&self.checks.inventory, &self.args).await?;
        let moment = Instant::now() + self.args.duration();
        let turn = Turn::Place {
            pay_by: PayBy::At(moment),
            keep_ids: false,
        };
        let within = self.args.duration().saturating_sub(LAST_CALL);
        let expiring = self.place_first(items, turn, Some(within)).await?;
        let orders = expiring.tally().completed.len();
        self.wait_for_expiry(moment, &expiring).await?;

        let released = async { (settle(&expiring).await, moment.elapsed()) };
        let ended = self.drive(pace, workload, released).await;
        let (fault, after) = ended.ok_or_else(interrupted)?;
        match fault? {
            None => Ok(Expiry::new(orders, after)),
            Some(fault) => Err(Error::failed(format!("after the orders expired, {fault}"))),
        }
    }
}
