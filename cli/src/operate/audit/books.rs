//! Checks stock against the ledger, and the ledger against what reservations hold.
//!
//! A running shop never stands still to be read. But a prefix of the ledger is an exact picture of
//! one moment, the *cut*, so every other figure is brought to that moment before it is compared.

use std::{
    collections::HashMap,
    time::{SystemTime, UNIX_EPOCH},
};

use tandem_proto::inventory::v1::{
    Item, Movement, MovementKind, Reservation, ReservationState, Stock,
};

use crate::operate::moment::moment;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Level {
    pub version: i64,
    pub on_hand: i64,
    pub reserved: i64,
}

impl From<&Stock> for Level {
    fn from(stock: &Stock) -> Self {
        Self {
            version: stock.version,
            on_hand: stock.on_hand,
            reserved: stock.reserved,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Imbalance {
    /// The movements up to some version do not add up to what is recorded at that version.
    Ledger { summed: Level, recorded: Level },
    /// The ledger has movements of an item that has no stock.
    NoStock,
    Holds {
        version: i64,
        reserved: i64,
        held: i64,
    },
}

#[derive(Default)]
struct Account {
    listed: Option<Level>,
    at_cut: Level,
    held_at_cut: i64,
    last_count: Option<SystemTime>,
    /// Boxed, since there is an account for every item and hardly any has one.
    first_break: Option<Box<Imbalance>>,
}

impl Account {
    fn compare(&mut self, summed: Level, recorded: Level) {
        if summed != recorded && self.first_break.is_none() {
            self.first_break = Some(Box::new(Imbalance::Ledger { summed, recorded }));
        }
    }

    fn imbalance(&self) -> Option<Imbalance> {
        let Level {
            version, reserved, ..
        } = self.at_cut;
        match (&self.first_break, self.listed) {
            (Some(imbalance), _) => Some(Imbalance::clone(imbalance)),
            (None, None) => Some(Imbalance::NoStock),
            (None, Some(recorded)) if recorded.version > version => Some(Imbalance::Ledger {
                summed: self.at_cut,
                recorded,
            }),
            (None, Some(_)) => (self.held_at_cut != reserved).then_some(Imbalance::Holds {
                version,
                reserved,
                held: self.held_at_cut,
            }),
        }
    }
}

/// Takes stock, then the ledger in order, then reservations: each read after the one before.
pub struct Books {
    accounts: HashMap<Item, Account>,
    newest_listed: SystemTime,
    cut: SystemTime,
}

pub fn item(sku: &str, location: &str) -> Item {
    Item {
        sku: sku.to_owned(),
        location: location.to_owned(),
    }
}

impl Books {
    pub fn new() -> Self {
        Self {
            accounts: HashMap::new(),
            newest_listed: UNIX_EPOCH,
            cut: UNIX_EPOCH,
        }
    }

    fn account(&mut self, stock: &Stock) -> &mut Account {
        let item = item(&stock.sku, &stock.location);
        self.accounts.entry(item).or_default()
    }

    pub fn list(&mut self, stock: &Stock) {
        self.account(stock).listed = Some(stock.into());
        self.newest_listed = self.newest_listed.max(moment(stock.update_time));
    }

    pub fn replay(&mut self, movement: &Movement) {
        let Some(stock) = &movement.stock else { return };
        self.cut = moment(stock.update_time);
        let recorded = Level::from(stock);
        let account = self.account(stock);
        let before = std::mem::replace(&mut account.at_cut, recorded);
        let summed = Level {
            version: before.version.saturating_add(1),
            on_hand: before.on_hand.saturating_add(movement.on_hand_delta),
            reserved: before.reserved.saturating_add(movement.reserved_delta),
        };
        account.compare(summed, recorded);
        if movement.kind() == MovementKind::Set {
            account.last_count = Some(moment(stock.update_time));
        }
        if let Some(listed) = account.listed.filter(|it| it.version == recorded.version) {
            account.compare(recorded, listed);
        }
    }

    /// Whether more of the ledger could say nothing about the stock that was listed.
    pub fn is_past_the_listing(&self) -> bool {
        self.cut > self.newest_listed
    }

    /// Whether [`Self::hold`] needs this reservation's movements to tell what it held at the cut.
    pub fn needs_history(&self, reservation: &Reservation) -> bool {
        moment(reservation.update_time) >= self.cut
            && reservation.lines.iter().any(|line| {
                let account = self.accounts.get(&item(&line.sku, &line.location));
                (line.shipped > 0 || line.released > 0)
                    && account.is_some_and(|it| line.stock_version <= it.at_cut.version)
            })
    }

    /// Counts what a reservation held at the cut.
    pub fn hold(&mut self, reservation: &Reservation, history: &[Movement]) {
        if reservation.state() == ReservationState::Refused {
            return;
        }
        // One that is older than the cut counts even if the ledger has lost its deduction.
        let is_older = moment(reservation.create_time) < self.cut;
        for line in &reservation.lines {
            let account = self.accounts.get_mut(&item(&line.sku, &line.location));
            let Some(account) =
                account.filter(|it| is_older || line.stock_version <= it.at_cut.version)
            else {
                continue;
            };
            let since_the_cut = history.iter().filter(|movement| {
                movement.stock.as_ref().is_some_and(|stock| {
                    (&stock.sku, &stock.location) == (&line.sku, &line.location)
                        && stock.version > account.at_cut.version
                        && moment(stock.update_time) <= moment(reservation.update_time)
                })
            });
            let change: i64 = since_the_cut.map(|it| it.reserved_delta).sum();
            account.held_at_cut += line.quantity - line.shipped - line.released - change;
        }
    }

    pub fn last_count(&self, sku: &str, location: &str) -> Option<SystemTime> {
        self.accounts.get(&item(sku, location))?.last_count
    }

    pub fn unbalanced_items(&self) -> impl Iterator<Item = &Item> {
        let accounts = self.accounts.iter();
        accounts.filter_map(|(item, account)| account.imbalance().map(|_| item))
    }

    pub fn imbalance(&self, item: &Item) -> Option<Imbalance> {
        self.accounts.get(item)?.imbalance()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::operate::audit::samples::reservation;

    fn level(version: i64, on_hand: i64, reserved: i64) -> Level {
        Level {
            version,
            on_hand,
            reserved,
        }
    }

    /// Version N is written at second N.
    fn stock(level: Level) -> Stock {
        let written = UNIX_EPOCH + Duration::from_secs(level.version.unsigned_abs());
        Stock {
            sku: "A".into(),
            location: "default".into(),
            on_hand: level.on_hand,
            reserved: level.reserved,
            available: level.on_hand - level.reserved,
            version: level.version,
            update_time: Some(written.into()),
        }
    }

    /// Ten are counted, five reserved, two of those shipped and three released.
    fn ledger() -> [Movement; 4] {
        [
            (level(1, 10, 0), 10, 0),
            (level(2, 10, 5), 0, 5),
            (level(3, 8, 3), -2, -2),
            (level(4, 8, 0), 0, -3),
        ]
        .map(|(after, on_hand_delta, reserved_delta)| Movement {
            stock: Some(stock(after)),
            on_hand_delta,
            reserved_delta,
            ..Default::default()
        })
    }

    fn books(listed: Level, movements: &[Movement]) -> Books {
        let mut books = Books::new();
        books.list(&stock(listed));
        movements.iter().for_each(|movement| books.replay(movement));
        books
    }

    fn imbalances(books: &Books) -> Vec<Imbalance> {
        let items = books.unbalanced_items();
        items.map(|item| books.imbalance(item).unwrap()).collect()
    }

    #[test]
    fn the_books_balance_however_far_the_shop_moved_between_the_three_readings() {
        let ledger = ledger();
        let snapshots = [(2, 0, 0), (3, 2, 0), (4, 2, 3)];
        for listed in 1..=4 {
            for cut in listed..=4 {
                for (read, shipped, released) in snapshots.into_iter().filter(|it| it.0 >= cut) {
                    let at = |version: usize| ledger[version - 1].stock.as_ref().unwrap();
                    let mut books = books(at(listed).into(), &ledger[..cut]);
                    let mut reservation = reservation(shipped, released);
                    reservation.create_time = at(2).update_time;
                    reservation.update_time = at(read).update_time;

                    let needed = books.needs_history(&reservation);
                    books.hold(&reservation, if needed { &ledger[1..] } else { &[] });

                    assert_eq!(books.is_past_the_listing(), cut > listed);
                    assert_eq!(imbalances(&books), [], "{listed}, {cut}, {read}");
                }
            }
        }
    }

    #[test]
    fn a_reservation_untouched_since_the_cut_costs_no_call() {
        let books = books(level(4, 8, 0), &ledger());

        assert!(!books.needs_history(&reservation(2, 3)));
    }

    #[test]
    fn units_that_no_reservation_holds_are_found() {
        let mut books = books(level(2, 10, 5), &ledger()[..2]);
        books.hold(&reservation(0, 1), &[]);

        let found = Imbalance::Holds {
            version: 2,
            reserved: 5,
            held: 4,
        };
        assert_eq!(imbalances(&books), [found]);
    }

    #[test]
    fn a_hold_that_the_ledger_has_lost_is_found() {
        let mut books = books(level(1, 10, 0), &ledger()[..1]);
        books.hold(&reservation(0, 0), &[]);

        let found = Imbalance::Holds {
            version: 1,
            reserved: 0,
            held: 5,
        };
        assert_eq!(imbalances(&books), [found]);
    }

    #[test]
    fn stock_that_was_changed_without_a_movement_is_found() {
        let (summed, recorded) = (level(4, 8, 0), level(4, 9, 0));

        let books = books(recorded, &ledger());

        assert_eq!(imbalances(&books), [Imbalance::Ledger { summed, recorded }]);
    }

    #[test]
    fn a_movement_missing_from_the_middle_or_the_end_is_found() {
        let [first, second, third, fourth] = ledger();
        let recorded = level(4, 8, 0);

        let gap = books(recorded, &[first.clone(), second.clone(), fourth]);
        let short = books(recorded, &[first, second, third]);

        let summed = level(3, 10, 2);
        assert_eq!(imbalances(&gap), [Imbalance::Ledger { summed, recorded }]);
        let summed = level(3, 8, 3);
        assert_eq!(imbalances(&short), [Imbalance::Ledger { summed, recorded }]);
    }

    #[test]
    fn movements_of_an_item_that_has_no_stock_are_found() {
        let mut books = Books::new();
        books.replay(&ledger()[0]);

        assert_eq!(imbalances(&books), [Imbalance::NoStock]);
    }
}
