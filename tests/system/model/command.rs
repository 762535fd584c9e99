//! A write, and what of its answer the model foretells: everything but times and issued ids.

use tandem_tests::{batch_apply_request::operation::Operation, *};

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Set(SetStockRequest),
    SetMany(BatchSetStockRequest),
    Adjust(AdjustStockRequest),
    Apply(Operation),
    ApplyMany(Vec<Operation>),
    Create(CreateOrderRequest),
    Update(UpdateOrderRequest),
    Cancel(CancelOrderRequest),
    StartPayment(StartPaymentRequest),
    Pay(RecordPaymentRequest),
    Refund(RecordRefundRequest),
    Ship(ShipOrderRequest),
    SubmitReturn(SubmitReturnRequest),
    Review(ReviewReturnRequest),
}

pub type Outcome = Result<View, Reason>;

#[derive(Clone, Debug, PartialEq)]
pub enum View {
    Stock(Stock),
    Counts(Vec<Result<Counted, Reason>>),
    Reservation(Reservation),
    Applied(Vec<Result<ReservationState, Reason>>),
    Order(Order),
    Payment(RecordPaymentResponse),
    Refund(RecordRefundResponse),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Counted {
    Created,
    Changed,
    Unchanged,
}

/// The ids that a service chose, which the model has to be told.
#[derive(Default)]
pub struct Issued {
    pub order_id: String,
    pub payment_id: String,
    pub return_id: String,
}

impl Command {
    pub fn name(&self) -> String {
        format!("{self:?}").split('(').next().unwrap().into()
    }

    pub fn request_id(&self) -> Option<&str> {
        match self {
            Self::Set(SetStockRequest { request_id, .. })
            | Self::SetMany(BatchSetStockRequest { request_id, .. })
            | Self::Adjust(AdjustStockRequest { request_id, .. })
            | Self::Create(CreateOrderRequest { request_id, .. })
            | Self::Update(UpdateOrderRequest { request_id, .. })
            | Self::Cancel(CancelOrderRequest { request_id, .. })
            | Self::Ship(ShipOrderRequest { request_id, .. })
            | Self::SubmitReturn(SubmitReturnRequest { request_id, .. })
            | Self::Review(ReviewReturnRequest { request_id, .. }) => Some(request_id),
            _ => None,
        }
    }

    /// Returns once inventory agrees with any order that the command changed.
    pub async fn send(&self, api: &Api) -> (Outcome, Issued) {
        let mut issued = Issued::default();
        let answer = self.clone().call(api).await;
        match &answer {
            Ok(View::Order(order)) => {
                api.settled(&order.order_id).await;
                issued.order_id.clone_from(&order.order_id);
                issued.payment_id.clone_from(&order.payment_id);
                issued
                    .return_id
                    .extend(order.returns.last().map(|last| &*last.return_id));
            }
            Err(failure) => issued
                .order_id
                .extend(failure.metadata.get("order_id").cloned()),
            Ok(_) => {}
        }
        (answer.map_err(reason), issued)
    }

    async fn call(self, api: &Api) -> Answer<View> {
        let order = |order| View::Order(timeless_order(order));
        Ok(match self {
            Self::Set(request) => View::Stock(timeless_stock(api.set_stock(request).await?)),
            Self::SetMany(request) => {
                let results = api.batch_set_stock(request).await?.results;
                View::Counts(results.into_iter().map(counted).collect())
            }
            Self::Adjust(request) => View::Stock(timeless_stock(api.adjust_stock(request).await?)),
            Self::Apply(operation) => {
                let answer = match operation {
                    Operation::Reserve(request) => api.reserve(request),
                    Operation::Release(request) => api.release(request),
                    Operation::Settle(request) => api.settle(request),
                };
                View::Reservation(timeless_reservation(answer.await?))
            }
            Self::ApplyMany(operations) => {
                let results = api
                    .batch_apply(request::apply_all(operations))
                    .await?
                    .results;
                View::Applied(results.into_iter().map(applied).collect())
            }
            Self::Create(request) => order(api.create_order(request).await?),
            Self::Update(request) => order(api.update_order(request).await?),
            Self::Cancel(request) => order(api.cancel_order(request).await?),
            Self::StartPayment(request) => order(api.start_payment(request).await?),
            Self::Pay(request) => {
                let mut response = api.record_payment(request).await?;
                response.order = response.order.map(timeless_order);
                View::Payment(response)
            }
            Self::Refund(request) => {
                let mut response = api.record_refund(request).await?;
                response.order = response.order.map(timeless_order);
                View::Refund(response)
            }
            Self::Ship(request) => order(api.ship_order(request).await?),
            Self::SubmitReturn(request) => order(api.submit_return(request).await?),
            Self::Review(request) => order(api.review_return(request).await?),
        })
    }
}

fn reason(failure: Failure) -> Reason {
    failure
        .known_reason()
        .unwrap_or_else(|| panic!("{failure:?}"))
}

fn counted(entry: CountResult) -> Result<Counted, Reason> {
    match entry.result.unwrap() {
        count_result::Result::Created(_) => Ok(Counted::Created),
        count_result::Result::Changed(_) => Ok(Counted::Changed),
        count_result::Result::Unchanged(_) => Ok(Counted::Unchanged),
        count_result::Result::Failure(failure) => Err(reason(failure)),
    }
}

fn applied(entry: batch_apply_response::Result) -> Result<ReservationState, Reason> {
    match entry.result.unwrap() {
        batch_apply_response::result::Result::Reservation(held) => Ok(held.state()),
        batch_apply_response::result::Result::Failure(failure) => Err(reason(failure)),
    }
}

pub fn timeless_stock(mut stock: Stock) -> Stock {
    stock.update_time = None;
    stock
}

/// The contract leaves open how a reservation's version moves, how its lines are sorted, and
/// whether a refused one shows them.
fn timeless_reservation(mut held: Reservation) -> Reservation {
    (held.version, held.create_time, held.update_time) = (0, None, None);
    held.lines.sort_by(|one, other| one.sku.cmp(&other.sku));
    if held.state() == ReservationState::Refused {
        held.lines.clear();
    }
    held
}

pub fn timeless_order(mut order: Order) -> Order {
    (order.create_time, order.update_time, order.pay_by) = (None, None, None);
    order.pending_stock_update = None;
    for entry in &mut order.returns {
        entry.submit_time = None;
        if let Some(review) = &mut entry.review {
            review.review_time = None;
        }
    }
    order
}
