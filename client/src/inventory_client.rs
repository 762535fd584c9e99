use std::sync::Arc;

use tandem_proto::inventory::v1::{inventory_service_client::InventoryServiceClient as Stub, *};

use crate::{
    Options, SetupError,
    connection::Connection,
    methods::{calls, commands, feeds, listings},
};

/// The inventory service. Clones share one connection.
#[derive(Clone, Debug)]
pub struct Inventory {
    connection: Arc<Connection>,
}

impl Inventory {
    /// Connects at the first call, and again whenever needed. Call it inside a Tokio runtime.
    pub fn new(url: &str, options: &Options) -> Result<Self, SetupError> {
        let connection = Arc::new(Connection::new(url, options)?);
        Ok(Self { connection })
    }

    commands! {
        /// Creates an item or records a count.
        fn set_stock(SetStockRequest) -> Stock;
        /// Records many counts, each with its own result.
        fn batch_set_stock(BatchSetStockRequest) -> BatchSetStockResponse;
        /// Adds to or takes from `on_hand`.
        fn adjust_stock(AdjustStockRequest) -> Stock;
    }

    calls! {
        /// Reads one item.
        fn get_stock(GetStockRequest) -> Stock;
        /// Reads many items.
        fn batch_get_stock(BatchGetStockRequest) -> BatchGetStockResponse;
        /// Holds all the lines or none, under an id that the caller chooses.
        fn reserve(ReserveRequest) -> Reservation;
        /// Gives back what a reservation still holds.
        fn release(ReleaseRequest) -> Reservation;
        /// Brings a reservation up to its owner's running totals.
        fn settle(SettleRequest) -> Reservation;
        /// Carries many Reserve, Release and Settle operations, each with its own result.
        fn batch_apply(BatchApplyRequest) -> BatchApplyResponse;
        /// Reads one reservation.
        fn get_reservation(GetReservationRequest) -> Reservation;
    }

    listings! {
        /// Every item that matches.
        ///
        /// ```no_run
        /// use futures::TryStreamExt;
        /// use tandem_client::inventory::ListStockRequest;
        ///
        /// # async fn list(inventory: tandem_client::Inventory) -> Result<(), tandem_client::Error> {
        /// let mut stocks = inventory.list_stock(ListStockRequest::default());
        /// while let Some(stock) = stocks.try_next().await? {
        ///     println!("{}: {} available", stock.sku, stock.available);
        /// }
        /// # Ok(())
        /// # }
        /// ```
        fn list_stock(ListStockRequest) -> stocks: Stock;
        /// Every reservation that matches.
        fn list_reservations(ListReservationsRequest) -> reservations: Reservation;
        /// The ledger of one item or one reservation, oldest first.
        fn list_movements(ListMovementsRequest) -> movements: Movement;
    }

    feeds! {
        /// Every movement after a cursor, then new ones as they commit.
        /// It resumes as [`Orders::watch_order_events`](crate::Orders::watch_order_events) does.
        fn watch_movements(WatchMovementsRequest) -> WatchMovementsResponse;
    }
}
