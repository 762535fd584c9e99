//! Every call of the contract, made exactly once: no retries and no ids of its own.

use tandem_proto::codec::Codec;
use tonic::{
    Request, Response, Status, Streaming, client::Grpc, metadata::MetadataMap, transport::Channel,
};

use crate::{
    inventory_service_client::InventoryServiceClient, order_service_client::OrderServiceClient,
    refusal::failure_of, *,
};

pub type Answer<T> = Result<T, Failure>;

#[derive(Clone)]
pub struct Api {
    orders: Channel,
    inventory: Channel,
    headers: MetadataMap,
}

impl Api {
    pub fn new(orders: Channel, inventory: Channel) -> Self {
        Self {
            orders,
            inventory,
            headers: MetadataMap::new(),
        }
    }

    pub fn with_header(&self, name: &'static str, value: &str) -> Self {
        let mut api = self.clone();
        api.headers.insert(name, value.parse().unwrap());
        api
    }

    /// Sends an empty message to any method of either service, such as `/package.Service/Method`.
    pub async fn call_empty(&self, path: &str) -> Answer<()> {
        let is_orders = path.starts_with("/tandem.order.");
        let mut client = Grpc::new(
            if is_orders {
                &self.orders
            } else {
                &self.inventory
            }
            .clone(),
        );
        client.ready().await.unwrap();
        let codec = Codec::<(), ()>::default();
        let call = client.server_streaming(self.request(()), path.parse().unwrap(), codec);
        answer(path, call).await.map(drop)
    }

    fn request<T>(&self, message: T) -> Request<T> {
        Request::from_parts(self.headers.clone(), Default::default(), message)
    }

    pub fn as_caller(&self, caller: &str) -> Self {
        self.with_header("authorization", &format!("Bearer {}", secret_of(caller)))
    }
}

async fn answer<T>(
    method: &str,
    call: impl Future<Output = Result<Response<T>, Status>>,
) -> Answer<T> {
    let response = soon(method, call).await;
    response.map(Response::into_inner).map_err(failure_of)
}

/// The futures own what they need, so a test can spawn one and act while it is in flight.
macro_rules! calls {
    ($client:ident on $channel:ident: $($method:ident($request:ty) -> $response:ty;)*) => {
        impl Api {$(
            pub fn $method(
                &self,
                message: $request,
            ) -> futures::future::BoxFuture<'static, Answer<$response>> {
                let mut client = $client::new(self.$channel.clone());
                let request = self.request(message);
                Box::pin(async move { answer(stringify!($method), client.$method(request)).await })
            }
        )*}
    };
}

calls! {
    OrderServiceClient on orders:
    create_order(CreateOrderRequest) -> Order;
    get_order(GetOrderRequest) -> Order;
    list_orders(ListOrdersRequest) -> ListOrdersResponse;
    update_order(UpdateOrderRequest) -> Order;
    cancel_order(CancelOrderRequest) -> Order;
    start_payment(StartPaymentRequest) -> Order;
    record_payment(RecordPaymentRequest) -> RecordPaymentResponse;
    record_refund(RecordRefundRequest) -> RecordRefundResponse;
    ship_order(ShipOrderRequest) -> Order;
    submit_return(SubmitReturnRequest) -> Order;
    review_return(ReviewReturnRequest) -> Order;
    list_order_events(ListOrderEventsRequest) -> ListOrderEventsResponse;
    watch_order_events(WatchOrderEventsRequest) -> Streaming<WatchOrderEventsResponse>;
}

calls! {
    InventoryServiceClient on inventory:
    get_stock(GetStockRequest) -> Stock;
    batch_get_stock(BatchGetStockRequest) -> BatchGetStockResponse;
    list_stock(ListStockRequest) -> ListStockResponse;
    set_stock(SetStockRequest) -> Stock;
    batch_set_stock(BatchSetStockRequest) -> BatchSetStockResponse;
    adjust_stock(AdjustStockRequest) -> Stock;
    reserve(ReserveRequest) -> Reservation;
    release(ReleaseRequest) -> Reservation;
    settle(SettleRequest) -> Reservation;
    batch_apply(BatchApplyRequest) -> BatchApplyResponse;
    get_reservation(GetReservationRequest) -> Reservation;
    list_reservations(ListReservationsRequest) -> ListReservationsResponse;
    list_movements(ListMovementsRequest) -> ListMovementsResponse;
    watch_movements(WatchMovementsRequest) -> Streaming<WatchMovementsResponse>;
}

/// Follows a listing's tokens to its last page.
macro_rules! listings {
    ($($all:ident: $list:ident($request:ty).$field:ident -> $entry:ty;)*) => {
        impl Api {$(
            pub async fn $all(&self, mut request: $request) -> Vec<$entry> {
                let mut entries = Vec::new();
                loop {
                    let page = self.$list(request.clone()).await.unwrap();
                    entries.extend(page.$field);
                    if page.next_page_token.is_empty() {
                        return entries;
                    }
                    request.page_token = page.next_page_token;
                }
            }
        )*}
    };
}

listings! {
    all_orders: list_orders(ListOrdersRequest).orders -> Order;
    all_events: list_order_events(ListOrderEventsRequest).events -> OrderEvent;
    all_stock: list_stock(ListStockRequest).stocks -> Stock;
    all_reservations: list_reservations(ListReservationsRequest).reservations -> Reservation;
    all_movements: list_movements(ListMovementsRequest).movements -> Movement;
}
