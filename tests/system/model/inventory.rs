//! The model of inventory, for items at the default location.

use std::collections::{BTreeMap, HashMap};

use tandem_tests::{batch_apply_request::operation::Operation, count::Precondition, *};

use super::command::Counted;

pub fn require(holds: bool, otherwise: Reason) -> Result<(), Reason> {
    if holds { Ok(()) } else { Err(otherwise) }
}

pub fn require_version(expected: Option<i64>, current: i64) -> Result<(), Reason> {
    require(
        expected.unwrap_or(current) == current,
        Reason::VersionConflict,
    )
}

/// For each item, the units asked for and the version expected.
type Demand = BTreeMap<String, (i64, Option<i64>)>;

#[derive(Default)]
pub struct Inventory {
    pub stock: BTreeMap<String, Stock>,
    pub reservations: HashMap<String, Reservation>,
    first_reserves: HashMap<String, (Demand, Result<(), Reason>)>,
}

impl Inventory {
    fn item(&self, sku: &str) -> Result<&Stock, Reason> {
        self.stock.get(sku).ok_or(Reason::UnknownStock)
    }

    fn shift(&mut self, sku: &str, on_hand: i64, reserved: i64) -> Stock {
        let stock = self.stock.get_mut(sku).unwrap();
        stock.on_hand += on_hand;
        stock.reserved += reserved;
        stock.available = stock.on_hand - stock.reserved;
        stock.version += i64::from((on_hand, reserved) != (0, 0));
        stock.clone()
    }

    pub fn count(&mut self, count: &Count) -> Result<Stock, Reason> {
        let sku = &count.sku;
        match count.precondition {
            None => require(!self.stock.contains_key(sku), Reason::StockExists)?,
            Some(Precondition::ExpectedVersion(expected)) => {
                require_version(Some(expected), self.item(sku)?.version)?;
            }
            Some(Precondition::ExpectedOnHand(expected)) => {
                require_version(Some(expected), self.item(sku)?.on_hand)?;
            }
            Some(Precondition::Force(_)) => {}
        }
        let stock = self.stock.entry(sku.clone()).or_insert(Stock {
            sku: sku.clone(),
            location: "default".into(),
            on_hand: count.on_hand(),
            version: 1,
            ..Default::default()
        });
        let difference = count.on_hand() - stock.on_hand;
        Ok(self.shift(sku, difference, 0))
    }

    pub fn count_each(&mut self, counts: &[Count]) -> Vec<Result<Counted, Reason>> {
        let count_one = |count: &Count| {
            let before = self.stock.get(&count.sku).cloned();
            self.count(count).map(|after| match before {
                None => Counted::Created,
                Some(before) if before == after => Counted::Unchanged,
                Some(_) => Counted::Changed,
            })
        };
        counts.iter().map(count_one).collect()
    }

    pub fn adjust(&mut self, request: &AdjustStockRequest) -> Result<Stock, Reason> {
        let stock = self.item(&request.sku)?;
        require_version(request.expected_version, stock.version)?;
        require(
            request.delta > 0 || stock.on_hand + request.delta >= 0,
            Reason::OutOfStock,
        )?;
        Ok(self.shift(&request.sku, request.delta, 0))
    }

    pub fn apply(&mut self, operation: &Operation) -> Result<Reservation, Reason> {
        match operation {
            Operation::Reserve(request) => self.reserve(request),
            Operation::Release(request) => Ok(self.release(&request.reservation_id)),
            Operation::Settle(request) => self.settle(request),
        }
    }

    pub fn apply_each(&mut self, all: &[Operation]) -> Vec<Result<ReservationState, Reason>> {
        all.iter()
            .map(|operation| Ok(self.apply(operation)?.state()))
            .collect()
    }

    pub fn reserve(&mut self, request: &ReserveRequest) -> Result<Reservation, Reason> {
        let id = &request.reservation_id;
        let mut demand = Demand::new();
        for line in &request.lines {
            let (units, version) = demand.entry(line.sku.clone()).or_default();
            (*units, *version) = (*units + line.quantity, version.or(line.expected_version));
        }
        if let Some(known) = self.reservations.get(id) {
            if let Some((first, outcome)) = self.first_reserves.get(id) {
                require(*first == demand, Reason::RequestIdReused)?;
                (*outcome)?;
            }
            require(
                known.state() != ReservationState::Released,
                Reason::ReservationReleased,
            )?;
            return Ok(known.clone());
        }

        let outcome = self.can_meet(&demand);
        let mut reservation = empty_reservation(id, ReservationState::Refused);
        if outcome.is_ok() {
            reservation.set_state(ReservationState::Held);
            reservation
                .lines
                .extend(demand.iter().map(|(sku, &(quantity, _))| ReservationLine {
                    sku: sku.clone(),
                    location: "default".into(),
                    quantity,
                    stock_version: self.shift(sku, 0, quantity).version,
                    ..Default::default()
                }));
        }
        self.first_reserves.insert(id.clone(), (demand, outcome));
        self.reservations.insert(id.clone(), reservation.clone());
        outcome.map(|()| reservation)
    }

    fn can_meet(&self, demand: &Demand) -> Result<(), Reason> {
        demand.keys().try_for_each(|sku| self.item(sku).map(drop))?;
        for (sku, (_, version)) in demand {
            require_version(*version, self.stock[sku].version)?;
        }
        let is_enough = demand
            .iter()
            .all(|(sku, (units, _))| *units <= self.stock[sku].available);
        require(is_enough, Reason::OutOfStock)
    }

    fn release(&mut self, id: &str) -> Reservation {
        let tombstone = empty_reservation(id, ReservationState::Released);
        let mut released = self
            .reservations
            .entry(id.into())
            .or_insert(tombstone)
            .clone();
        if released.state() != ReservationState::Held {
            return released;
        }
        for line in &mut released.lines {
            line.released = line.quantity - line.shipped;
        }
        self.bring_up_to(released)
    }

    pub fn settle(&mut self, request: &SettleRequest) -> Result<Reservation, Reason> {
        let known = self.reservations.get(&request.reservation_id);
        let mut settled = known.ok_or(Reason::UnknownReservation)?.clone();
        require(
            settled.state() != ReservationState::Refused,
            Reason::InvalidState,
        )?;
        if request.owner_version <= settled.owner_version {
            return Ok(settled);
        }
        settled.owner_version = request.owner_version;
        for totals in &request.lines {
            let line = settled.lines.iter_mut().find(|line| line.sku == totals.sku);
            let line = line.ok_or(Reason::ExceedsRemaining)?;
            let is_possible = totals.shipped >= line.shipped
                && totals.released >= line.released
                && (line.restocked..=totals.shipped).contains(&totals.restocked)
                && totals.shipped + totals.released <= line.quantity;
            require(is_possible, Reason::ExceedsRemaining)?;
            (line.shipped, line.released) = (totals.shipped, totals.released);
            line.restocked = totals.restocked;
        }
        Ok(self.bring_up_to(settled))
    }

    fn bring_up_to(&mut self, mut after: Reservation) -> Reservation {
        let before = self.reservations.remove(&after.reservation_id).unwrap();
        for (was, is) in before.lines.iter().zip(&after.lines) {
            self.shift(&is.sku, was.shipped - is.shipped, was.shipped - is.shipped);
            self.shift(&is.sku, 0, was.released - is.released);
            self.shift(&is.sku, is.restocked - was.restocked, 0);
        }
        let any = |holds: fn(&ReservationLine) -> bool| after.lines.iter().any(holds);
        after.set_state(
            if any(|line| line.shipped + line.released < line.quantity) {
                ReservationState::Held
            } else if any(|line| line.shipped > 0) {
                ReservationState::Shipped
            } else {
                ReservationState::Released
            },
        );
        self.reservations
            .insert(after.reservation_id.clone(), after.clone());
        after
    }
}

fn empty_reservation(id: &str, state: ReservationState) -> Reservation {
    Reservation {
        reservation_id: id.into(),
        state: state.into(),
        ..Default::default()
    }
}
