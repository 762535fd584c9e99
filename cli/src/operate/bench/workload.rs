//! What a caller does in one turn.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tandem_client::{
    Error as CallError, ErrorKind, Inventory, Orders, Reason,
    inventory::GetStockRequest,
    order::{
        CancelOrderRequest, CreateOrderRequest, GetOrderRequest, Order, RecordPaymentRequest,
        ShipOrderRequest, create_order_request::Line, get_order_request, record_payment_request,
    },
};
use tokio::time::Instant;

use super::{
    args::{Args, Load},
    items::{Items, padded},
    popularity::Popularity,
    tally::{Call, Tally},
};
use crate::error::Result;

const CUSTOMERS: u32 = 1_000_000;
const CURRENCY: &str = "EUR";
const UNIT_PRICE: i64 = 100;
/// In an open loop, one order in this many is paid and one cancelled.
const FOLLOW_UP_EVERY: u64 = 20;

type CallResult<T> = std::result::Result<T, CallError>;

/// The connections that callers are spread over.
#[derive(Clone)]
pub struct Connections {
    pub orders: Vec<Orders>,
    pub inventory: Inventory,
}

#[derive(Clone, Copy)]
pub enum PayBy {
    Within(Duration),
    At(Instant),
}

pub enum Turn {
    Place { pay_by: PayBy, keep_ids: bool },
    GetStock,
    GetOrder(Vec<String>),
}

pub struct Workload {
    pub items: Items,
    args: Args,
    turn: Turn,
    popularity: Popularity,
    connections: Connections,
    tally: Mutex<Tally>,
}

impl Workload {
    pub fn new(args: &Args, turn: Turn, items: Items, connections: Connections) -> Result<Self> {
        let choices = match &turn {
            Turn::GetOrder(order_ids) => order_ids.len(),
            _ => items.skus.len(),
        };
        Ok(Self {
            popularity: Popularity::new(choices, args.skew)?,
            tally: Mutex::new(Tally::new(items.skus.len())?),
            args: args.clone(),
            items,
            turn,
            connections,
        })
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn take_turn(&self, caller: usize, turn: u64, due: Instant) -> CallResult<()> {
        self.tally().begin_turn();
        let Connections { orders, inventory } = &self.connections;
        let orders = &orders[caller % orders.len()];
        let max_staleness = self.args.max_staleness.and_then(|it| it.try_into().ok());
        let outcome = match &self.turn {
            &Turn::Place { pay_by, keep_ids } => self.shop(orders, turn, pay_by, keep_ids).await,
            Turn::GetStock => {
                let read = inventory.get_stock(GetStockRequest {
                    sku: self.items.skus[self.popularity.pick()].clone(),
                    max_staleness,
                    ..Default::default()
                });
                self.timed(Call::GetStock, read).await.map(drop)
            }
            Turn::GetOrder(order_ids) => {
                let order_id = order_ids[self.popularity.pick()].clone();
                let read = orders.get_order(GetOrderRequest {
                    key: Some(get_order_request::Key::OrderId(order_id)),
                    max_staleness,
                    min_version: 0,
                });
                self.timed(Call::GetOrder, read).await.map(drop)
            }
        };
        self.tally().end_turn(due, outcome.is_ok());
        outcome
    }

    /// Places an order, takes it as far as the load asks, and books what became of its units.
    async fn shop(&self, orders: &Orders, turn: u64, pay_by: PayBy, keep: bool) -> CallResult<()> {
        let picks: Vec<_> = (0..self.args.lines)
            .map(|_| self.popularity.pick())
            .collect();
        let sent = Instant::now();
        let create = orders.create_order(self.new_order(&picks, pay_by));
        let mut order = match self.timed(Call::CreateOrder, create).await {
            Ok(order) => order,
            Err(error) => {
                self.book_refusal(&picks, &error);
                return Err(error);
            }
        };
        let outcome = self.follow_up(orders, turn, &mut order).await;
        let mut tally = self.tally();
        match &outcome {
            Err(error) if self.is_in_doubt(error) => tally.sales.doubt(&picks),
            _ => tally.sales.place(&picks, order.state(), sent),
        }
        if keep {
            tally.order_ids.push(order.order_id);
        }
        outcome
    }

    async fn follow_up(&self, orders: &Orders, turn: u64, order: &mut Order) -> CallResult<()> {
        let ships = self.args.load == Load::CreatePayShip;
        // With --stock nothing may come back, or a rightful refusal would look like a false one.
        let sampled = self.args.rate.is_some() && self.args.stock.is_none();
        if ships || (sampled && turn.is_multiple_of(FOLLOW_UP_EVERY)) {
            let pay = orders.record_payment(RecordPaymentRequest {
                key: Some(record_payment_request::Key::OrderId(order.order_id.clone())),
                provider_reference: self.random_id(),
                amount: order.total,
                currency: CURRENCY.into(),
            });
            let paid = self.timed(Call::RecordPayment, pay).await?;
            *order = paid.order.unwrap_or_default();
        } else if sampled && turn % FOLLOW_UP_EVERY == 1 {
            let cancel = orders.cancel_order(CancelOrderRequest {
                request_id: self.random_id(),
                order_id: order.order_id.clone(),
                expected_version: order.version,
                ..Default::default()
            });
            *order = self.timed(Call::CancelOrder, cancel).await?;
        }
        if ships {
            let ship = orders.ship_order(ShipOrderRequest {
                request_id: self.random_id(),
                order_id: order.order_id.clone(),
                ..Default::default()
            });
            *order = self.timed(Call::ShipOrder, ship).await?;
        }
        Ok(())
    }

    fn new_order(&self, picks: &[usize], pay_by: PayBy) -> CreateOrderRequest {
        let lines = picks.iter().map(|&pick| Line {
            sku: self.items.skus[pick].clone(),
            quantity: 1,
            unit_price: UNIT_PRICE,
            ..Default::default()
        });
        let customer = rand::random_range(0..CUSTOMERS);
        let window = match pay_by {
            PayBy::Within(window) => window,
            PayBy::At(moment) => moment - Instant::now(),
        };
        CreateOrderRequest {
            request_id: self.random_id(),
            customer_id: padded(format!("bench-{customer}"), self.args.id_bytes),
            lines: lines.collect(),
            currency: CURRENCY.into(),
            payment_window: window.try_into().ok(),
            ..Default::default()
        }
    }

    /// Not the client's own ids, whose order in time would flatter the database's indexes.
    fn random_id(&self) -> String {
        let id: u128 = rand::random();
        padded(format!("{id:032x}"), self.args.id_bytes)
    }

    fn book_refusal(&self, picks: &[usize], error: &CallError) {
        let sales = &mut self.tally().sales;
        if let ErrorKind::OutOfStock { shortages, .. } = error.kind() {
            // Two lines of one item may rightly be refused while a single unit is left.
            for shortage in shortages.iter().filter(|it| it.requested == 1) {
                let mut picks = picks.iter();
                if let Some(&pick) = picks.find(|&&pick| self.items.skus[pick] == shortage.sku) {
                    sales.refuse(pick, Instant::now());
                }
            }
        } else if error.reason() == Some(Reason::CreationAborted) || self.is_in_doubt(error) {
            sales.doubt(picks);
        }
    }

    /// Whether a call that failed may have taken effect all the same.
    fn is_in_doubt(&self, error: &CallError) -> bool {
        match error.reason() {
            // This attempt did nothing, but an earlier one may have.
            Some(Reason::Overloaded | Reason::InventoryUnavailable) => self.args.retry,
            Some(Reason::DatabaseUnavailable | Reason::Internal) | None => true,
            Some(_) => false,
        }
    }

    async fn timed<T>(
        &self,
        call: Call,
        reply: impl Future<Output = CallResult<T>>,
    ) -> CallResult<T> {
        let sent = Instant::now();
        let reply = reply.await;
        self.tally().call(call, sent, reply.as_ref().err());
        reply
    }
}
