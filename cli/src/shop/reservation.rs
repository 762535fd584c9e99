//! `tandem reservation`

use tandem_client::inventory::{
    GetReservationRequest, Item, ListReservationsRequest, ReleaseRequest, ReservationState,
};
use tandem_proto::ORDER_ID_PREFIX;

use super::{
    arguments::{Limit, Reason, enum_parser},
    views,
};
use crate::{Context, error::Result, output::confirm};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show a reservation and its lines
    #[command(after_help = "Example:\n  tandem reservation get workshop-12")]
    Get {
        /// The reservation's id; an order's reservation has the order's id
        id: String,
    },
    /// List reservations
    #[command(after_help = "Example:\n  tandem reservation list --sku MUG --state held")]
    List {
        /// Only those of this item, newest first
        #[arg(long)]
        sku: Option<String>,
        /// That item's location [default: default]
        #[arg(long, short, requires = "sku")]
        location: Option<String>,
        /// Only those in this state
        #[arg(long, value_parser = enum_parser(ReservationState::as_str_name))]
        state: Option<i32>,
        #[command(flatten)]
        limit: Limit,
    },
    /// Give back what a reservation still holds
    #[command(
        after_help = "Example:\n  tandem reservation release workshop-12 --reason 'called off'"
    )]
    Release {
        /// The reservation's id
        id: String,
        /// Only if the reservation is still at this version
        #[arg(long, value_name = "N")]
        expected_version: Option<i64>,
        #[command(flatten)]
        reason: Reason,
        /// Do not ask before releasing an order's reservation
        #[arg(long, short)]
        yes: bool,
    },
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        let inventory = context.services.inventory()?;
        let output = context.output;
        let get =
            |reservation_id| inventory.get_reservation(GetReservationRequest { reservation_id });
        match self {
            Self::Get { id } => views::reservation(output, &get(id).await?),
            Self::List {
                sku,
                location,
                state,
                limit,
            } => {
                let location = location.unwrap_or_default();
                let reservations = inventory.list_reservations(ListReservationsRequest {
                    page_size: limit.page_size(),
                    page_token: String::new(),
                    item: sku.map(|sku| Item { sku, location }),
                    state: state.unwrap_or_default(),
                    descending: false,
                });
                views::listing(output, limit.apply(reservations)).await
            }
            Self::Release {
                id,
                expected_version,
                reason,
                yes,
            } => {
                // Releasing a mistyped id would succeed, and bar that id from ever being reserved.
                get(id.clone()).await?;
                if id.starts_with(ORDER_ID_PREFIX) {
                    let question = format!(
                        "{id} belongs to an order, which will not know that its stock is gone; \
                         `tandem order cancel` does both."
                    );
                    confirm(&question, yes)?;
                }
                let request = ReleaseRequest {
                    reservation_id: id,
                    expected_version,
                    reason: reason.text(),
                };
                views::reservation(output, &inventory.release(request).await?)
            }
        }
    }
}
