//! Commands that mostly make sense in the model's state, and often enough do not.

use std::ops::RangeInclusive;

use rand::prelude::*;
use tandem_tests::{batch_apply_request::operation::Operation, count::Precondition, *};

use super::{Model, command::Command};

const SKUS: [&str; 3] = ["A", "B", "C"];
const RECENT_ORDERS: usize = 3;

pub struct Generator {
    seed: u64,
    rng: StdRng,
    sent: Vec<Command>,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            rng: StdRng::seed_from_u64(seed),
            sent: Vec::new(),
        }
    }

    /// A name that no other sequence uses.
    pub fn name(&self, name: &str) -> String {
        format!("{}/{name}", self.seed)
    }

    pub fn next(&mut self, model: &Model) -> Command {
        let command = match self.number(1..=100) {
            1..=15 if !self.sent.is_empty() => self.repeat(),
            ..=45 => self.for_inventory(model),
            46..=57 => Command::Create(self.new_order(model)),
            _ => self.for_an_order(model),
        };
        self.sent.push(command.clone());
        command
    }

    fn number(&mut self, range: RangeInclusive<i64>) -> i64 {
        self.rng.random_range(range)
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.rng.random_ratio(1, times)
    }

    fn sku(&mut self) -> String {
        let sku = SKUS.choose(&mut self.rng).unwrap();
        self.name(sku)
    }

    fn maybe_stale(&mut self, current: i64) -> i64 {
        (current - i64::from(self.one_in(6))).max(1)
    }

    fn stock_version(&mut self, model: &Model, sku: &str) -> Option<i64> {
        let current = model
            .inventory
            .stock
            .get(sku)
            .map_or(1, |stock| stock.version);
        self.one_in(3).then(|| self.maybe_stale(current))
    }

    /// An earlier command, as it was or with other content under the same id.
    fn repeat(&mut self) -> Command {
        let mut command = self.sent.choose(&mut self.rng).unwrap().clone();
        if self.one_in(3) {
            match &mut command {
                Command::Adjust(request) => request.delta *= 2,
                Command::Create(request) => request.fees += 1,
                Command::Cancel(request) => request.reason.push('!'),
                Command::Pay(request) => request.amount += 1,
                Command::Refund(request) => request.amount += 1,
                Command::Ship(request) => request.tracking_reference.push('!'),
                _ => {}
            }
        }
        command
    }

    fn for_inventory(&mut self, model: &Model) -> Command {
        let sku = self.sku();
        match self.number(1..=10) {
            1..=2 => Command::Set(request::set_stock(self.count(model, &sku))),
            3 => {
                let counts = SKUS.map(|sku| self.count(model, &self.name(sku)));
                Command::SetMany(request::set_stocks(counts))
            }
            4..=5 => Command::Adjust(AdjustStockRequest {
                expected_version: self.stock_version(model, &sku),
                ..request::adjust(&sku, *[-30, -2, 5, 15].choose(&mut self.rng).unwrap())
            }),
            6 => Command::ApplyMany((0..3).map(|_| self.operation(model)).collect()),
            _ => Command::Apply(self.operation(model)),
        }
    }

    fn count(&mut self, model: &Model, sku: &str) -> Count {
        let stock = model.inventory.stock.get(sku).cloned().unwrap_or_default();
        let precondition = match self.number(1..=4) {
            1 => None,
            2 => Some(Precondition::ExpectedVersion(
                self.maybe_stale(stock.version),
            )),
            3 => Some(Precondition::ExpectedOnHand(
                self.maybe_stale(stock.on_hand),
            )),
            _ => Some(Precondition::Force(true)),
        };
        let on_hand = if self.one_in(5) {
            stock.on_hand
        } else {
            stock.reserved + self.number(-2..=25)
        };
        request::count(sku, on_hand.max(0), precondition)
    }

    fn operation(&mut self, model: &Model) -> Operation {
        // The few ids in use move on, so that some are new and some are not.
        let id = self.sent.len() / 25 + self.rng.random_range(0..2);
        let id = self.name(&format!("r{id}"));
        let known = model
            .inventory
            .reservations
            .get(&id)
            .cloned()
            .unwrap_or_default();
        let sku = self.sku();
        match self.number(1..=7) {
            1..=3 => {
                let mut reserve = request::reserve(&id, &[(&sku, self.number(2..=4))]);
                reserve.lines[0].expected_version = self.stock_version(model, &sku);
                Operation::Reserve(reserve)
            }
            4 => Operation::Release(request::release(&id)),
            _ => {
                let fallback = ReservationLine {
                    sku,
                    shipped: 1,
                    ..Default::default()
                };
                let line = known.lines.first().unwrap_or(&fallback);
                let totals = [line.shipped, line.released, line.restocked];
                let mut totals = totals.map(|total| total + self.number(0..=1));
                totals[1] = (totals[1] - i64::from(self.one_in(6))).max(0);
                let version = self.maybe_stale(known.owner_version + 1);
                Operation::Settle(request::settle(&id, version, &line.sku, totals))
            }
        }
    }

    fn new_order(&mut self, model: &Model) -> CreateOrderRequest {
        let mut order = request::order(&[]);
        for _ in 0..self.number(1..=3) {
            order.lines.push(create_order_request::Line {
                sku: self.sku(),
                quantity: self.number(1..=3),
                unit_price: self.number(0..=3) * 50,
                ..Default::default()
            });
        }
        if let [only] = &mut order.lines[..] {
            only.expected_stock_version = self.stock_version(model, &only.sku);
        }
        order.fees = self.number(0..=1) * 30;
        order
    }

    fn for_an_order(&mut self, model: &Model) -> Command {
        let recent = model.orders.all.iter().rev().take(RECENT_ORDERS);
        let order = recent.choose(&mut self.rng).filter(|_| !self.one_in(40));
        let mut order = order.cloned().unwrap_or(Order {
            order_id: "ord_missing".into(),
            lines: vec![OrderLine::default()],
            ..Default::default()
        });
        order.version = self.maybe_stale(order.version);
        let expected_version = self.one_in(2).then_some(order.version);
        let positions = 0..i32::try_from(order.lines.len()).unwrap();
        let some = [(self.rng.random_range(positions), self.number(1..=2))];
        let some_or_all = &some[..usize::from(self.one_in(2))];

        let is_open = order
            .returns
            .last()
            .is_some_and(|last| last.review.is_none());
        let likely = match order.state() {
            _ if is_open => 7,
            OrderState::AwaitingPayment => 3,
            OrderState::Paid => 5,
            OrderState::PartlyShipped | OrderState::Shipped => 6,
            _ => 4,
        };
        match if self.one_in(2) {
            likely
        } else {
            self.number(0..=7)
        } {
            0 => Command::Update(request::note(&order, &request::fresh_id())),
            1 => Command::Cancel(request::cancel(&order, some_or_all)),
            2 => Command::StartPayment(StartPaymentRequest {
                expected_version,
                ..request::start_payment(&order)
            }),
            3 => {
                let amount = order.total + 40 * self.number(-1..=1);
                Command::Pay(request::payment(&order, amount.max(1)))
            }
            4 => Command::Refund(request::refund(&order, 40 * self.number(1..=3))),
            5 => Command::Ship(ShipOrderRequest {
                expected_version,
                ..request::ship(&order, some_or_all)
            }),
            6 => Command::SubmitReturn(request::submit_return(&order, &some)),
            _ => Command::Review(self.review(&order, some_or_all)),
        }
    }

    fn review(&mut self, order: &Order, restock: &[(i32, i64)]) -> ReviewReturnRequest {
        let mut review = match self.one_in(3) {
            true => request::review(order, Verdict::Rejected, &[]),
            false => request::review(order, Verdict::Approved, restock),
        };
        if let (true, Some(first)) = (self.one_in(4), order.returns.first()) {
            review.return_id.clone_from(&first.return_id);
        }
        if self.one_in(6) {
            review.actor = "submitter".into();
        }
        review
    }
}
