//! `tandem stock`

use tandem_client::inventory::{
    AdjustStockRequest, Count, GetStockRequest, Item, ListMovementsRequest, ListStockRequest,
    SetStockRequest, WatchMovementsRequest, count::Precondition, list_movements_request::Subject,
};

use super::{
    arguments::{Actor, Limit, Location, Reason, RequestId, repeatable},
    export::Export,
    import::Import,
    views,
    watch::Watch,
};
use crate::{Context, error::Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show one item
    #[command(after_help = "Example:\n  tandem stock get MUG --location berlin")]
    Get {
        /// The item's SKU
        sku: String,
        #[command(flatten)]
        location: Location,
    },
    /// List items
    #[command(after_help = "Example:\n  tandem stock list --prefix MUG")]
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        limit: Limit,
    },
    /// Create an item, or record a count of its shelf
    #[command(after_help = "Examples:
  tandem stock set MUG 10
  tandem stock set MUG 8 --expected-on-hand 10 --reason 'yearly count'")]
    Set(Set),
    /// Add to or take from what is on hand: a delivery, breakage
    #[command(after_help = "Examples:
  tandem stock adjust MUG 24 --reason delivery
  tandem stock adjust MUG -1 --reason broken")]
    Adjust(Adjust),
    /// Show the movements of an item or a reservation, oldest first
    #[command(after_help = "Example:\n  tandem stock history MUG")]
    History(History),
    /// Follow movements as they happen
    #[command(after_help = "Example:\n  tandem stock watch --from-start")]
    Watch(Watch),
    /// Record the counts in a CSV file
    ///
    /// The file has the columns sku and on_hand (or quantity, or qty), and may have location and
    /// expected_on_hand. All of it is checked before anything is changed.
    #[command(after_help = "Examples:
  tandem stock import stock.csv --dry-run
  tandem stock import supplier.csv --encoding gbk --force")]
    Import(Import),
    /// Write stock to standard output as CSV, ready to edit and import
    #[command(after_help = "Example:\n  tandem stock export --location berlin > stock.csv")]
    Export(Export),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        let inventory = context.services.inventory()?;
        let output = context.output;
        match self {
            Self::Get { sku, location } => {
                let request = GetStockRequest {
                    sku,
                    location: location.location,
                    ..Default::default()
                };
                views::one(output, &inventory.get_stock(request).await?)
            }
            Self::List { filter, limit } => {
                let stocks = inventory.list_stock(filter.request(limit.page_size()));
                views::listing(output, limit.apply(stocks)).await
            }
            Self::Set(set) => {
                let stock = inventory.set_stock(set.request()).await;
                views::one(output, &stock.map_err(repeatable)?)
            }
            Self::Adjust(adjust) => {
                let stock = inventory.adjust_stock(adjust.request()).await;
                views::one(output, &stock.map_err(repeatable)?)
            }
            Self::History(history) => {
                let movements = inventory.list_movements(history.request());
                views::listing(output, history.limit.apply(movements)).await
            }
            Self::Watch(watch) => {
                let (cursor, from_now) = watch.start();
                let feed = inventory.watch_movements(WatchMovementsRequest { cursor, from_now });
                Watch::follow(output, feed, |batch| (batch.movements, batch.cursor)).await
            }
            Self::Import(import) => import.run(output, &inventory).await,
            Self::Export(export) => export.run(output, &inventory).await,
        }
    }
}

#[derive(clap::Args)]
pub struct Filter {
    /// Only SKUs that start with this
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
    /// Only this location [default: all]
    #[arg(long, short)]
    location: Option<String>,
}

impl Filter {
    pub fn request(self, page_size: i32) -> ListStockRequest {
        ListStockRequest {
            page_size,
            page_token: String::new(),
            sku_prefix: self.prefix.unwrap_or_default(),
            location: self.location,
        }
    }
}

#[derive(clap::Args)]
pub struct Set {
    /// The item's SKU
    sku: String,
    /// The units on the shelf, reserved or not
    #[arg(allow_negative_numbers = true)]
    on_hand: i64,
    #[command(flatten)]
    location: Location,
    /// Change an item only if it still has this many on hand
    #[arg(long, value_name = "N", group = "precondition")]
    #[arg(allow_negative_numbers = true)]
    expected_on_hand: Option<i64>,
    /// Change an item only if it is still at this version
    #[arg(long, value_name = "N", group = "precondition")]
    expected_version: Option<i64>,
    /// Overwrite whatever is there, even if units have shipped since you counted
    #[arg(long, group = "precondition")]
    force: bool,
    #[command(flatten)]
    reason: Reason,
    #[command(flatten)]
    actor: Actor,
    #[command(flatten)]
    request_id: RequestId,
}

impl Set {
    fn request(self) -> SetStockRequest {
        let precondition = (self.expected_on_hand.map(Precondition::ExpectedOnHand))
            .or(self.expected_version.map(Precondition::ExpectedVersion))
            .or(self.force.then_some(Precondition::Force(true)));
        SetStockRequest {
            request_id: self.request_id.or_new(),
            count: Some(Count {
                sku: self.sku,
                location: self.location.location,
                on_hand: Some(self.on_hand),
                precondition,
            }),
            reason: self.reason.text(),
            actor: self.actor.name(),
        }
    }
}

#[derive(clap::Args)]
pub struct Adjust {
    /// The item's SKU
    sku: String,
    /// Units to add or, if negative, to take
    #[arg(allow_negative_numbers = true)]
    delta: i64,
    #[command(flatten)]
    location: Location,
    /// Only if the item is still at this version
    #[arg(long, value_name = "N")]
    expected_version: Option<i64>,
    #[command(flatten)]
    reason: Reason,
    #[command(flatten)]
    actor: Actor,
    #[command(flatten)]
    request_id: RequestId,
}

impl Adjust {
    fn request(self) -> AdjustStockRequest {
        AdjustStockRequest {
            request_id: self.request_id.or_new(),
            sku: self.sku,
            location: self.location.location,
            delta: self.delta,
            expected_version: self.expected_version,
            reason: self.reason.text(),
            actor: self.actor.name(),
        }
    }
}

#[derive(clap::Args)]
pub struct History {
    /// The item's SKU
    #[arg(required_unless_present = "reservation")]
    sku: Option<String>,
    #[command(flatten)]
    location: Location,
    /// A reservation's or an order's id, instead of an item
    #[arg(long, value_name = "ID", conflicts_with_all = ["sku", "location"])]
    reservation: Option<String>,
    #[command(flatten)]
    limit: Limit,
}

impl History {
    fn request(&self) -> ListMovementsRequest {
        let item = self.sku.clone().map(|sku| Item {
            sku,
            location: self.location.location.clone(),
        });
        let reservation = self.reservation.clone().map(Subject::ReservationId);
        ListMovementsRequest {
            page_size: self.limit.page_size(),
            page_token: String::new(),
            subject: item.map(Subject::Item).or(reservation),
        }
    }
}
