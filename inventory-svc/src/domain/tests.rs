use opentelemetry::TraceId;
use tandem_shared::{Cause, Demand, Failure, Id, Item, Reason, Shortage, Timestamp};

use super::*;

const ID: Id = Id::const_new("r1");

fn item(sku: &str) -> Item {
    Item::parse(sku, "").unwrap()
}

fn cause() -> Cause {
    Cause {
        now: Timestamp(9),
        caller: "shop".into(),
        trace_id: TraceId::from(1),
    }
}

fn stock(sku: &str, on_hand: i64, reserved: i64) -> Stock {
    Stock {
        item: item(sku),
        version: 1,
        on_hand,
        reserved,
        update_time: Timestamp(1),
        last_actor: "ana".into(),
    }
}

/// Some items and one reservation, which take each outcome as the store would.
struct Books {
    stocks: Vec<Stock>,
    reservation: Option<Reservation>,
}

type Moves = Result<Vec<(MovementKind, i64, i64, Option<i64>)>, Reason>;

impl Books {
    fn new(stocks: &[Stock]) -> Self {
        Self {
            stocks: stocks.to_vec(),
            reservation: None,
        }
    }

    fn find(&self, item: &Item) -> Result<Option<&Stock>, Failure> {
        Ok(self.stocks.iter().rfind(|stock| stock.item == *item))
    }

    fn apply(&mut self, outcome: Result<Outcome, Failure>) -> Moves {
        let Outcome {
            reservation,
            movements,
        } = outcome.map_err(|failure| failure.reason)?;
        self.reservation = reservation.or(self.reservation.take());
        self.stocks
            .extend(movements.iter().map(|movement| movement.stock.clone()));
        Ok(movements
            .iter()
            .map(|m| {
                (
                    m.kind,
                    m.on_hand_delta,
                    m.reserved_delta,
                    m.reverses_version,
                )
            })
            .collect())
    }

    fn reserve(&mut self, lines: &[(&str, i64, Option<i64>)]) -> Moves {
        let demand = |&(sku, quantity, expected_version)| Demand {
            item: item(sku),
            quantity,
            expected_version,
        };
        let reserve = Reserve {
            demands: lines.iter().map(demand).collect(),
        };
        self.apply(reserve.decide(
            &ID,
            self.reservation.as_ref(),
            |item: &Item| self.find(item),
            &cause(),
        ))
    }

    fn release(&mut self, expected_version: Option<i64>) -> Moves {
        let release = Release {
            expected_version,
            reason: Id::default(),
        };
        self.apply(release.decide(
            &ID,
            self.reservation.as_ref(),
            |item: &Item| self.find(item),
            &cause(),
        ))
    }

    fn settle(&mut self, owner_version: i64, [shipped, released, restocked]: [i64; 3]) -> Moves {
        let totals = vec![(
            item("A"),
            Totals {
                shipped,
                released,
                restocked,
            },
        )];
        let settle = Settle {
            owner_version,
            totals,
            reason: Id::default(),
        };
        self.apply(settle.decide(
            &ID,
            self.reservation.as_ref(),
            |item: &Item| self.find(item),
            &cause(),
        ))
    }

    fn levels(&self) -> (i64, i64, i64) {
        let stock = self.find(&item("A")).unwrap().unwrap();
        (stock.on_hand, stock.reserved, stock.version)
    }

    fn state(&self) -> ReservationState {
        self.reservation.as_ref().unwrap().state()
    }

    fn refusal(&self) -> Failure {
        self.reservation.clone().unwrap().refusal.unwrap()
    }
}

#[test]
fn the_last_units_can_be_reserved_but_not_one_more() {
    let mut books = Books::new(&[stock("A", 5, 3)]);
    assert_eq!(
        books.reserve(&[("A", 2, None)]),
        Ok(vec![(MovementKind::Reserve, 0, 2, None)])
    );
    assert_eq!(books.levels(), (5, 5, 2));

    let mut books = Books::new(&[stock("A", 5, 3), stock("B", 9, 0)]);
    assert_eq!(books.reserve(&[("B", 1, None), ("A", 3, None)]), Ok(vec![]));
    assert_eq!(
        books.refusal().shortages,
        [Shortage {
            item: item("A"),
            requested: 3,
            available: 2
        }]
    );
}

#[test]
fn refusals_rank_unknown_then_stale_then_short() {
    let lines = [("A", 9, None), ("B", 1, Some(7)), ("C", 1, None)];
    for (named, reason) in [
        (3, Reason::UnknownStock),
        (2, Reason::VersionConflict),
        (1, Reason::OutOfStock),
    ] {
        let mut books = Books::new(&[stock("A", 1, 0), stock("B", 1, 0)]);
        books.reserve(&lines[..named]).unwrap();
        assert_eq!(books.refusal().reason, reason);
    }
}

#[test]
fn a_refusal_outlasts_a_delivery_and_a_release() {
    let mut books = Books::new(&[stock("A", 0, 0)]);
    books.reserve(&[("A", 1, None)]).unwrap();
    books.stocks.push(stock("A", 10, 0));

    assert_eq!(
        [books.reserve(&[("A", 1, None)]), books.release(Some(9))],
        [Ok(vec![]), Ok(vec![])]
    );
    assert_eq!(books.state(), ReservationState::Refused);
    assert_eq!(books.settle(1, [0, 1, 0]), Err(Reason::InvalidState));
}

#[test]
fn a_repeat_is_the_same_lines_in_any_order() {
    let mut books = Books::new(&[stock("A", 5, 0), stock("B", 5, 0)]);
    books.reserve(&[("A", 1, Some(1)), ("B", 2, None)]).unwrap();

    assert_eq!(
        books.reserve(&[("B", 2, None), ("A", 1, Some(1))]),
        Ok(vec![])
    );
    assert_eq!(
        books.reserve(&[("A", 1, Some(1))]),
        Err(Reason::RequestIdReused)
    );
}

#[test]
fn a_release_reverses_its_own_deduction_and_keeps_later_sales() {
    let mut books = Books::new(&[stock("A", 100, 0)]);
    books.reserve(&[("A", 2, None)]).unwrap();
    books.stocks.push(Stock {
        version: 4,
        ..stock("A", 97, 2)
    });

    assert_eq!(books.release(Some(2)), Err(Reason::VersionConflict));
    assert_eq!(
        books.release(Some(1)),
        Ok(vec![(MovementKind::Release, 0, -2, Some(2))])
    );
    assert_eq!(books.release(Some(1)), Ok(vec![]));
    assert_eq!(books.levels(), (97, 0, 5));
    assert_eq!(
        books.reserve(&[("A", 2, None)]),
        Err(Reason::ReservationReleased)
    );
}

#[test]
fn a_release_that_comes_first_refuses_the_late_reserve() {
    let mut books = Books::new(&[stock("A", 5, 0)]);
    assert_eq!(books.release(None), Ok(vec![]));
    assert_eq!(
        books.reserve(&[("A", 1, None)]),
        Err(Reason::ReservationReleased)
    );
    assert_eq!(books.settle(1, [1, 0, 0]), Err(Reason::ExceedsRemaining));
    assert_eq!(books.levels(), (5, 0, 1));
}

#[test]
fn settling_applies_the_difference_and_ignores_older_totals() {
    let mut books = Books::new(&[stock("A", 10, 0)]);
    assert_eq!(books.settle(1, [0, 0, 0]), Err(Reason::UnknownReservation));
    books.reserve(&[("A", 5, None)]).unwrap();
    books.settle(3, [1, 0, 0]).unwrap();

    use MovementKind::{Release, Restock, Ship};
    assert_eq!(
        books.settle(6, [2, 3, 1]),
        Ok(vec![
            (Ship, -1, -1, None),
            (Release, 0, -3, Some(2)),
            (Restock, 1, 0, None)
        ])
    );
    assert_eq!(books.settle(4, [2, 0, 0]), Ok(vec![]));
    assert_eq!(
        (books.levels(), books.state()),
        ((9, 0, 6), ReservationState::Shipped)
    );
    for wrong in [[1, 3, 1], [3, 3, 1], [2, 3, 3]] {
        assert_eq!(books.settle(7, wrong), Err(Reason::ExceedsRemaining));
    }
}

#[test]
fn a_count_obeys_its_precondition() {
    let shelf = stock("A", 5, 4);
    let count = |stored, on_hand, precondition| {
        let decided = Count {
            item: item("A"),
            on_hand,
            precondition,
        }
        .decide(stored, &Note::default(), &cause());
        decided
            .map(|moved| moved.map(|m| (m.stock.version, m.stock.available())))
            .map_err(|failure| failure.reason)
    };
    assert_eq!(count(None, 0, Precondition::Absent), Ok(Some((1, 0))));
    assert_eq!(
        count(None, 1, Precondition::OnHand(0)),
        Err(Reason::UnknownStock)
    );
    assert_eq!(
        count(Some(&shelf), 5, Precondition::Absent),
        Err(Reason::StockExists)
    );
    assert_eq!(
        count(Some(&shelf), 5, Precondition::Version(2)),
        Err(Reason::VersionConflict)
    );
    assert_eq!(
        count(Some(&shelf), 7, Precondition::OnHand(4)),
        Err(Reason::VersionConflict)
    );
    assert_eq!(count(Some(&shelf), 5, Precondition::None), Ok(None));
    assert_eq!(
        count(Some(&shelf), 1, Precondition::Version(1)),
        Ok(Some((2, -3)))
    );
}

#[test]
fn a_loss_may_take_promised_units_but_not_more_than_there_are() {
    let adjust = |on_hand, delta| {
        let adjustment = Adjustment {
            item: item("A"),
            delta,
            expected_version: None,
        };
        let moved = adjustment.decide(Some(&stock("A", on_hand, 4)), &Note::default(), &cause());
        moved
            .map(|movement| movement.stock.on_hand)
            .map_err(|failure| failure.reason)
    };
    assert_eq!(
        [adjust(5, -5), adjust(5, -6), adjust(-3, 1)],
        [Ok(0), Err(Reason::OutOfStock), Ok(-2)]
    );
    assert_eq!(
        adjust(1_000_000_000_000_000_000, 1),
        Err(Reason::InvalidArgument)
    );
}

#[test]
fn a_reservation_is_changed_only_by_whom_it_belongs_to() {
    let mut books = Books::new(&[]);
    books.release(None).unwrap();
    let may = |name, acts_for_orders, id| {
        Holder {
            name,
            acts_for_orders,
        }
        .may_change(id, books.reservation.as_ref())
        .is_ok()
    };

    assert_eq!(
        [may("shop", false, "r1"), may("other", true, "r1")],
        [true, false]
    );
    assert_eq!(
        [may("shop", false, "ord_1"), may("other", true, "ord_1")],
        [false, true]
    );
}
