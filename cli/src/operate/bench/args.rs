//! What to measure.

use std::time::Duration;

use clap::value_parser;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Load {
    /// Place orders, and leave them unpaid
    Create,
    /// Place, pay for and ship each order
    CreatePayShip,
    /// Place --orders that all expire --seconds from the start, then time their release while
    /// placing more
    Expire,
    /// Read items
    GetStock,
    /// Place --orders, then read them
    GetOrder,
}

impl Load {
    pub fn only_reads(self) -> bool {
        matches!(self, Self::GetStock | Self::GetOrder)
    }
}

#[derive(Clone, clap::Args)]
#[command(after_help = "Examples:
  tandem bench --callers 256 --seconds 20
  tandem bench --skus 100000 --lines 3 --json
  tandem bench --load expire --orders 100000 --seconds 20
  tandem bench --rate 200 --retry --seconds 600")]
pub struct Args {
    /// What each caller does, again and again
    #[arg(long, value_enum, default_value = "create")]
    pub load: Load,
    /// Callers at once [default: 256, or 8192 with --rate]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    callers: Option<u32>,
    /// Items to create and pick from
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub skus: u32,
    /// Lines in an order, of one unit each
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = value_parser!(u32).range(1..=1000))]
    pub lines: u32,
    /// How long to run; Ctrl-C ends the run early, with its report
    #[arg(long, value_name = "N", default_value_t = 10)]
    #[arg(value_parser = value_parser!(u64).range(1..=86_400))]
    pub seconds: u64,
    /// Stop after this many orders instead; for expire and get-order, place this many first
    /// [there, default: 10000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub orders: Option<u64>,
    /// Start this many a second, answered or not; one new order in 20 is then paid, and one
    /// cancelled
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub rate: Option<u32>,
    /// Units of each item, so that it sells out
    #[arg(long, value_name = "N", conflicts_with = "payment_window")]
    #[arg(value_parser = value_parser!(i64).range(0..=1_000_000_000))]
    pub stock: Option<i64>,
    /// How long an order may stay unpaid [default: 30 minutes beyond the run]
    #[arg(long, value_name = "DURATION", value_parser = within(1, 30 * 86_400))]
    pub payment_window: Option<Duration>,
    /// Let reads come from the cache, up to this old
    #[arg(long, value_name = "DURATION", value_parser = within(0, 10))]
    pub max_staleness: Option<Duration>,
    /// Zipf's exponent for popularity: 0 is even, and about 1 is a typical shop
    #[arg(long, value_name = "EXPONENT", default_value_t = 0.0, value_parser = exponent)]
    pub skew: f64,
    /// Pad SKUs, customer ids and request ids to this length
    #[arg(long, value_name = "BYTES", value_parser = value_parser!(u8).range(32..=128))]
    pub id_bytes: Option<u8>,
    /// Another replica of the order service, to share the callers with --orders-url (repeatable)
    #[arg(long = "replica", value_name = "URL")]
    pub replicas: Vec<String>,
    /// Repeat unanswered calls for up to a minute, and fail if any order fails or is lost
    #[arg(long)]
    pub retry: bool,
    /// Do not ask before writing to services on another machine
    #[arg(long, short)]
    pub yes: bool,
}

impl Args {
    pub fn callers(&self) -> u32 {
        // An open loop needs more callers than a service admits, or it could never overload one.
        let default = if self.rate.is_some() { 8192 } else { 256 };
        self.callers.unwrap_or(default)
    }

    pub fn duration(&self) -> Duration {
        Duration::from_secs(self.seconds)
    }
}

fn within(least: u64, most: u64) -> impl Fn(&str) -> Result<Duration, String> + Clone {
    let (least, most) = (Duration::from_secs(least), Duration::from_secs(most));
    move |text| match humantime::parse_duration(text) {
        Ok(duration) if (least..=most).contains(&duration) => Ok(duration),
        Ok(_) => {
            let [least, most] = [least, most].map(humantime::format_duration);
            Err(format!("must be from {least} to {most}"))
        }
        Err(cause) => Err(cause.to_string()),
    }
}

fn exponent(text: &str) -> Result<f64, &'static str> {
    let exponent = text.parse().ok().filter(|it| (0.0..=10.0).contains(it));
    exponent.ok_or("must be a number from 0 to 10")
}
