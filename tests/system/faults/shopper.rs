//! A caller that repeats each call under the same id until it is answered, and keeps its receipts.
//! Nobody else writes to its orders, so it knows their whole history.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use rand::prelude::*;
use tandem_tests::{OrderEventKind as Event, *};
use tokio::{join, time::sleep};
use tokio_util::sync::CancellationToken;

pub const PLENTIFUL: [&str; 2] = ["bread", "milk"];
const SCARCE: &str = "truffle";

/// Keeps the load from taking every core.
const THINKING_TIME: Duration = Duration::from_millis(100);

/// Everything that was acknowledged to one shopper.
#[derive(Default)]
pub struct Receipts {
    pub orders: Vec<OrderReceipt>,
    /// The reasons given with the deliveries, which are their request ids.
    pub deliveries: Vec<String>,
    pub reservations: Vec<Reservation>,
}

pub struct OrderReceipt {
    pub order_id: String,
    pub state: OrderState,
    pub paid: i64,
    pub history: Vec<Event>,
}

pub struct Shopper {
    api: Api,
    rng: StdRng,
    writes: Arc<AtomicU64>,
    receipts: Receipts,
}

pub async fn stock_the_shelves(api: &Api) {
    for sku in PLENTIFUL {
        api.stock_up(sku, 1_000_000_000).await;
    }
    api.stock_up(SCARCE, 3).await;
}

impl Shopper {
    pub fn new(api: Api, seed: u64, writes: Arc<AtomicU64>) -> Self {
        let (rng, receipts) = (StdRng::seed_from_u64(seed), Receipts::default());
        Self {
            api,
            rng,
            writes,
            receipts,
        }
    }

    pub async fn shop_until(mut self, closing: CancellationToken) -> Receipts {
        while !closing.is_cancelled() {
            match self.rng.random_range(0..10) {
                0 => self.deliver().await,
                1 => self.reserve().await,
                _ => self.buy().await,
            }
            sleep(THINKING_TIME).await;
        }
        self.receipts
    }

    async fn send<R: Clone, T, F>(&self, call: fn(&Api, R) -> F, request: R) -> Answer<T>
    where
        F: Future<Output = Answer<T>>,
    {
        let answer = insist(|| call(&self.api, request.clone())).await;
        self.writes
            .fetch_add(answer.is_ok().into(), Ordering::Relaxed);
        answer
    }

    async fn deliver(&mut self) {
        let mut delivery = request::adjust(SCARCE, 1);
        delivery.reason.clone_from(&delivery.request_id);
        self.receipts.deliveries.push(delivery.reason.clone());
        self.send(Api::adjust_stock, delivery).await.unwrap();
    }

    async fn reserve(&mut self) {
        let id = request::fresh_id();
        let mut answer = self
            .send(Api::reserve, request::reserve(&id, &[(PLENTIFUL[0], 2)]))
            .await;
        if self.rng.random() {
            answer.unwrap();
            answer = self.send(Api::release, request::release(&id)).await;
        }
        self.receipts.reservations.push(answer.unwrap());
    }

    async fn buy(&mut self) {
        let second = if self.rng.random_ratio(1, 3) {
            SCARCE
        } else {
            PLENTIFUL[1]
        };
        let mut lines = [(PLENTIFUL[0], 2), (second, 1)];
        lines.shuffle(&mut self.rng);
        let walks_away = self.rng.random_ratio(1, 8);
        let purchase = request::order_payable_for(if walks_away { 1 } else { 86_400 }, &lines);

        let receipt = match self.send(Api::create_order, purchase).await {
            Ok(order) if walks_away => OrderReceipt {
                order_id: order.order_id,
                state: OrderState::Expired,
                paid: 0,
                history: vec![Event::Requested, Event::Placed, Event::Expired],
            },
            Ok(order) => self.live_through(order).await,
            Err(failure) => {
                let is_short =
                    |shortage: &Shortage| shortage.sku == SCARCE && shortage.available == 0;
                let is_fair = match failure.known_reason() {
                    Some(Reason::OutOfStock) => failure.shortages.iter().all(is_short),
                    other => other == Some(Reason::CreationAborted),
                };
                assert!(is_fair, "a false refusal: {failure:?}");
                OrderReceipt {
                    order_id: failure.metadata["order_id"].clone(),
                    state: OrderState::Failed,
                    paid: 0,
                    history: vec![Event::Requested, Event::Failed],
                }
            }
        };
        self.receipts.orders.push(receipt);
    }

    async fn live_through(&mut self, mut order: Order) -> OrderReceipt {
        use Event::*;
        let stories: [&[Event]; 5] = [
            &[Cancelled, PaymentRecorded],
            &[Updated, PaymentStarted, PaymentRecorded, Shipped],
            &[PaymentRecorded, Updated, Cancelled, RefundRecorded],
            &[PaymentRecorded, Shipped, Cancelled],
            &[
                PaymentRecorded,
                Shipped,
                ReturnSubmitted,
                ReturnReviewed,
                RefundRecorded,
            ],
        ];
        let story = *stories.choose(&mut self.rng).unwrap();
        for event in story {
            let version = order.version;
            order = self.cause(*event, &order).await.unwrap();
            assert_eq!(order.version, version + 1, "after {event:?} on {order:?}");
        }
        OrderReceipt {
            state: order.state(),
            paid: order.total,
            order_id: order.order_id,
            history: [&[Requested, Placed], story].concat(),
        }
    }

    async fn cause(&self, event: Event, order: &Order) -> Answer<Order> {
        const ONE_UNIT: &[(i32, i64)] = &[(0, 1)];
        match event {
            Event::Updated => self.race_two_notes(order).await,
            Event::Cancelled => {
                self.send(Api::cancel_order, request::cancel(order, &[]))
                    .await
            }
            Event::PaymentStarted => {
                self.send(Api::start_payment, request::start_payment(order))
                    .await
            }
            Event::PaymentRecorded => {
                let payment = request::payment(order, order.total);
                Ok(self
                    .send(Api::record_payment, payment)
                    .await?
                    .order
                    .unwrap())
            }
            Event::RefundRecorded => {
                let refund = request::refund(order, order.refund_due);
                Ok(self.send(Api::record_refund, refund).await?.order.unwrap())
            }
            Event::Shipped => {
                self.send(Api::ship_order, request::ship(order, ONE_UNIT))
                    .await
            }
            Event::ReturnSubmitted => {
                self.send(Api::submit_return, request::submit_return(order, ONE_UNIT))
                    .await
            }
            Event::ReturnReviewed => {
                let approval = request::review(order, Verdict::Approved, ONE_UNIT);
                self.send(Api::review_return, approval).await
            }
            _ => unreachable!("no caller causes {event:?}"),
        }
    }

    async fn race_two_notes(&self, order: &Order) -> Answer<Order> {
        let note = |text| self.send(Api::update_order, request::note(order, text));
        let (one, other) = join!(note("one"), note("other"));
        let (won, lost, text) = if one.is_ok() {
            (one, other, "one")
        } else {
            (other, one, "other")
        };
        lost.refused(Reason::VersionConflict);
        won.inspect(|order| assert_eq!(order.note, text))
    }
}
