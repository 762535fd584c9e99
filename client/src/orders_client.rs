use std::sync::Arc;

use tandem_proto::order::v1::{order_service_client::OrderServiceClient as Stub, *};

use crate::{
    Options, SetupError,
    connection::Connection,
    methods::{calls, commands, feeds, listings},
};

/// The order service. Clones share one connection.
#[derive(Clone, Debug)]
pub struct Orders {
    connection: Arc<Connection>,
}

impl Orders {
    /// Connects at the first call, and again whenever needed. Call it inside a Tokio runtime.
    pub fn new(url: &str, options: &Options) -> Result<Self, SetupError> {
        let connection = Arc::new(Connection::new(url, options)?);
        Ok(Self { connection })
    }

    commands! {
        /// Reserves the stock and places the order.
        fn create_order(CreateOrderRequest) -> Order;
        /// Changes the note, or gives more time to pay.
        fn update_order(UpdateOrderRequest) -> Order;
        /// Cancels units that have not shipped.
        fn cancel_order(CancelOrderRequest) -> Order;
        /// Records that units have left.
        fn ship_order(ShipOrderRequest) -> Order;
        /// Asks to return shipped units.
        fn submit_return(SubmitReturnRequest) -> Order;
        /// Gives a return its one verdict.
        fn review_return(ReviewReturnRequest) -> Order;
    }

    calls! {
        /// Reads an order by its own id, its request's or its payment's.
        fn get_order(GetOrderRequest) -> Order;
        /// Issues the order's `payment_id`.
        fn start_payment(StartPaymentRequest) -> Order;
        /// Records money received, once for each `provider_reference`.
        fn record_payment(RecordPaymentRequest) -> RecordPaymentResponse;
        /// Records money paid back, once for each `provider_reference`.
        fn record_refund(RecordRefundRequest) -> RecordRefundResponse;
    }

    listings! {
        /// Every order that matches, newest first.
        fn list_orders(ListOrdersRequest) -> orders: Order;
        /// One order's history, oldest first.
        fn list_order_events(ListOrderEventsRequest) -> events: OrderEvent;
    }

    feeds! {
        /// Every event after a cursor, then new ones as they commit.
        ///
        /// Once it has begun, the feed resumes after any break, for as long as that takes, and
        /// neither skips nor repeats an event. It ends only with a refusal, such as a revoked
        /// token. To survive your own restart, store each response's cursor with its effects.
        ///
        /// ```no_run
        /// use futures::TryStreamExt;
        /// use tandem_client::order::WatchOrderEventsRequest;
        ///
        /// # fn save(_: &[tandem_client::order::OrderEvent], _: &str) {}
        /// # async fn watch(orders: tandem_client::Orders, cursor: String) -> Result<(), tandem_client::Error> {
        /// let mut feed = orders.watch_order_events(WatchOrderEventsRequest {
        ///     cursor,
        ///     from_now: false,
        /// });
        /// while let Some(response) = feed.try_next().await? {
        ///     save(&response.events, &response.cursor);
        /// }
        /// # Ok(())
        /// # }
        /// ```
        fn watch_order_events(WatchOrderEventsRequest) -> WatchOrderEventsResponse;
    }
}
