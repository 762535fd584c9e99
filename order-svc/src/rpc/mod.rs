//! The gRPC handlers: parse, submit or read, convert.

mod convert;
mod parse;

use std::sync::{Arc, LazyLock};

use futures::{StreamExt, stream::BoxStream};
use tandem_proto::order::v1::{
    self as proto, get_order_request::Key, order_service_server::OrderService,
};
use tandem_shared::{
    Failure,
    access::Call,
    batcher::Lane,
    db::Database,
    feed::Feed,
    lookup::{Freshness, Lookup},
    page::Page,
    requests::{self, RequestId},
    server::{Answer, respond},
    telemetry::Throttle,
};
use tonic::{Request, Status};

use crate::{
    domain::{Order, unknown_order},
    saga::{Saga, name_order},
    store::{Command, OrderKey, Posted, Reply, listings},
};

pub struct OrderApi {
    pub saga: Arc<Saga>,
    pub database: Database,
    pub orders: Arc<Lookup<Order>>,
    pub requests: Arc<Lookup<requests::Request>>,
    pub feed: Arc<Feed<Posted>>,
}

impl OrderApi {
    async fn submit(&self, call: &Call, command: Command) -> Result<Reply, Failure> {
        let reply = self
            .saga
            .writer
            .submit(Lane::Callers, call, command)
            .await?;
        name_order(&call.trace, &reply.order.id);
        Ok(reply)
    }

    /// For a change that may touch stock: an answer without the mark means that inventory agrees.
    async fn change<R>(
        &self,
        request: Request<R>,
        parse: fn(&Call, R) -> Result<Command, Failure>,
    ) -> Answer<proto::Order> {
        let (call, request) = Call::open(request)?;
        let order = self.submit(&call, parse(&call, request)?).await?.order;
        respond(
            self.saga
                .try_stock_update(&call, order)
                .await
                .as_ref()
                .into(),
        )
    }

    async fn find(&self, key: OrderKey, freshness: Freshness) -> Result<Arc<Order>, Failure> {
        key.resolve(self.orders.get(key.order_id.clone(), freshness).await?)
    }
}

#[tonic::async_trait]
impl OrderService for OrderApi {
    async fn create_order(
        &self,
        request: Request<proto::CreateOrderRequest>,
    ) -> Answer<proto::Order> {
        let (call, request) = Call::open(request)?;
        respond(
            self.saga
                .place(&call, parse::create_order(&call, request)?)
                .await?
                .as_ref()
                .into(),
        )
    }

    async fn get_order(&self, request: Request<proto::GetOrderRequest>) -> Answer<proto::Order> {
        let request = request.into_inner();
        let allowed = Freshness::parse(request.max_staleness, request.min_version)?;
        let (key, freshness) = match request.key.ok_or_else(parse::missing_key)? {
            Key::OrderId(id) => (OrderKey::order(parse::order_id(&id)?), allowed),
            Key::PaymentId(id) => (parse::payment_key(&id)?, Freshness::current()),
            Key::RequestId(id) => {
                let request = self
                    .requests
                    .get(RequestId::parse(&id)?, Freshness::current())
                    .await?;
                let made = request.and_then(|request| request.outcome.clone());
                let order_id = made.ok_or_else(|| unknown_order("request_id", &id))?;
                (OrderKey::order(order_id), Freshness::current())
            }
        };
        respond(self.find(key, freshness).await?.as_ref().into())
    }

    async fn list_orders(
        &self,
        request: Request<proto::ListOrdersRequest>,
    ) -> Answer<proto::ListOrdersResponse> {
        let request = request.into_inner();
        let filter = parse::order_filter(&request)?;
        let page = Page::parse(request.page_size, &request.page_token, ("orders", &filter))?;
        let (orders, next_page_token) =
            listings::orders(&self.database, &filter, &self.saga.creating_from(), &page)
                .await?
                .convert();
        respond(proto::ListOrdersResponse {
            orders,
            next_page_token,
        })
    }

    async fn update_order(
        &self,
        request: Request<proto::UpdateOrderRequest>,
    ) -> Answer<proto::Order> {
        let (call, request) = Call::open(request)?;
        respond(
            self.submit(&call, parse::update_order(&call, request)?)
                .await?
                .order
                .as_ref()
                .into(),
        )
    }

    async fn cancel_order(
        &self,
        request: Request<proto::CancelOrderRequest>,
    ) -> Answer<proto::Order> {
        self.change(request, parse::cancel_order).await
    }

    async fn start_payment(
        &self,
        request: Request<proto::StartPaymentRequest>,
    ) -> Answer<proto::Order> {
        self.change(request, parse::start_payment).await
    }

    async fn record_payment(
        &self,
        request: Request<proto::RecordPaymentRequest>,
    ) -> Answer<proto::RecordPaymentResponse> {
        let (call, mut request) = Call::open(request)?;
        let recorded = self
            .submit(&call, parse::record_payment(&mut request)?)
            .await;
        let Reply {
            order,
            duplicate,
            payment_outcome,
        } = recorded.inspect_err(|failure| report_foreign_payment(&call, &request, failure))?;
        respond(proto::RecordPaymentResponse {
            outcome: convert::payment_outcome(payment_outcome),
            duplicate,
            order: Some(order.as_ref().into()),
        })
    }

    async fn record_refund(
        &self,
        request: Request<proto::RecordRefundRequest>,
    ) -> Answer<proto::RecordRefundResponse> {
        let (call, request) = Call::open(request)?;
        let Reply {
            order, duplicate, ..
        } = self.submit(&call, parse::record_refund(&request)?).await?;
        respond(proto::RecordRefundResponse {
            duplicate,
            order: Some(order.as_ref().into()),
        })
    }

    async fn ship_order(&self, request: Request<proto::ShipOrderRequest>) -> Answer<proto::Order> {
        self.change(request, parse::ship_order).await
    }

    async fn submit_return(
        &self,
        request: Request<proto::SubmitReturnRequest>,
    ) -> Answer<proto::Order> {
        self.change(request, parse::submit_return).await
    }

    async fn review_return(
        &self,
        request: Request<proto::ReviewReturnRequest>,
    ) -> Answer<proto::Order> {
        self.change(request, parse::review_return).await
    }

    async fn list_order_events(
        &self,
        request: Request<proto::ListOrderEventsRequest>,
    ) -> Answer<proto::ListOrderEventsResponse> {
        let request = request.into_inner();
        let key = OrderKey::order(parse::order_id(&request.order_id)?);
        let mut page = Page::parse(
            request.page_size,
            &request.page_token,
            ("events", &key.order_id),
        )?;
        let order = self.find(key, Freshness::current()).await?;
        let (events, next_page_token) = listings::events(&self.database, &order, &mut page)
            .await?
            .convert();
        respond(proto::ListOrderEventsResponse {
            events,
            next_page_token,
        })
    }

    type WatchOrderEventsStream =
        BoxStream<'static, Result<proto::WatchOrderEventsResponse, Status>>;

    async fn watch_order_events(
        &self,
        request: Request<proto::WatchOrderEventsRequest>,
    ) -> Answer<Self::WatchOrderEventsStream> {
        let (call, request) = Call::open(request)?;
        let pages = Arc::clone(&self.feed)
            .watch(&call, &request.cursor, request.from_now)
            .await?;
        respond(Box::pin(pages.map(|page| {
            let page = page?;
            let events = page.entries.iter().map(Into::into).collect();
            Ok(proto::WatchOrderEventsResponse {
                events,
                cursor: page.cursor.clone(),
            })
        })))
    }
}

/// Real money has arrived and is in no order, so this line holds all that is needed to find it.
fn report_foreign_payment(call: &Call, payment: &proto::RecordPaymentRequest, failure: &Failure) {
    static THROTTLE: LazyLock<Throttle> = LazyLock::new(Throttle::default);
    let Some(order_currency) = failure.get("order_currency") else {
        return;
    };
    metrics::counter!("tandem_foreign_currency_payments_total").increment(1);
    if let Some(suppressed) = THROTTLE.admit() {
        tracing::warn!(
            order_id = failure.get("order_id"),
            order_currency,
            currency = payment.currency,
            amount = payment.amount,
            provider_reference = payment.provider_reference,
            caller = call.caller.name.as_str(),
            trace_id = call.trace.trace_id().to_string(),
            suppressed,
            "a payment in another currency was not recorded"
        );
    }
}
