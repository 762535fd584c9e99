//! What would end a disagreement: a call that the order service could have made, or a person.

use tandem_client::{
    inventory::{ReleaseRequest, ReserveRequest, SettleRequest, reserve_request, settle_request},
    order::Order,
};

use super::{books::Books, case::Case, rules::Disagreement};
use crate::operate::moment::moment;

const REASON: &str = "tandem audit --repair";

#[derive(Debug, PartialEq)]
pub enum Remedy {
    Release(ReleaseRequest),
    Reserve(ReserveRequest),
    Settle(SettleRequest),
    Person(&'static str),
}

impl Remedy {
    pub fn for_case(case: &Case, books: &Books) -> Self {
        match case.disagreement {
            Disagreement::OrphanHold => Self::Release(ReleaseRequest {
                reservation_id: case.id.clone(),
                expected_version: case.reservation.as_ref().map(|it| it.version),
                reason: REASON.into(),
            }),
            Disagreement::MissingReservation => Self::reserve(case),
            Disagreement::ReservationBehind => Self::settle(case, books),
            Disagreement::OrphanShipment => Self::Person(
                "the stock is right; find the sale in your payment provider's and carrier's \
                 records, then leave it out with --ignore",
            ),
            Disagreement::WrongReservation => Self::Person(
                "nothing can hold this order's units: cancel it and place it again, then leave it \
                 out with --ignore",
            ),
            Disagreement::OrderBehind => Self::Person(
                "record again what the order lacks, with `tandem order pay`, `ship`, `cancel` or \
                 `review`; `tandem explain` shows what inventory was told",
            ),
            Disagreement::Stuck => Self::Person(
                "see in the order service's log why inventory does not answer or refuses; it \
                 keeps trying",
            ),
        }
    }

    fn reserve(case: &Case) -> Self {
        let ordered = case.ordered().into_iter();
        let lines = ordered.map(|((sku, location), totals)| reserve_request::Line {
            sku: sku.into(),
            location: location.into(),
            quantity: totals.quantity,
            expected_version: None,
        });
        Self::Reserve(ReserveRequest {
            reservation_id: case.id.clone(),
            lines: lines.collect(),
        })
    }

    fn settle(case: &Case, books: &Books) -> Self {
        let version = case.order.as_ref().map_or(0, |order| order.version);
        if case
            .reservation
            .iter()
            .any(|it| it.owner_version >= version)
        {
            return Self::Person(
                "inventory has seen a later version of this order: change its note with `tandem \
                 order update` to raise its version, then repair again",
            );
        }
        if case.order.iter().any(|it| restocks_twice(it, case, books)) {
            return Self::Person(
                "the shelf was counted after the return came back, so restocking now could count \
                 it twice: check the count, then leave the order out with --ignore",
            );
        }
        let ordered = case.ordered().into_iter();
        let lines = ordered.map(|((sku, location), totals)| settle_request::Line {
            sku: sku.into(),
            location: location.into(),
            shipped: totals.shipped,
            released: totals.released,
            restocked: totals.restocked,
        });
        Self::Settle(SettleRequest {
            reservation_id: case.id.clone(),
            owner_version: version,
            lines: lines.collect(),
            reason: REASON.into(),
        })
    }

    pub fn next_step(&self) -> &'static str {
        match self {
            Self::Release(_) => "`tandem audit --repair` releases the units",
            Self::Reserve(_) => "`tandem audit --repair` reserves the units again",
            Self::Settle(_) => "`tandem audit --repair` brings the reservation up to date",
            Self::Person(step) => step,
        }
    }
}

/// Whether settling would add units to an `on_hand` that a count has already found them in.
fn restocks_twice(order: &Order, case: &Case, books: &Books) -> bool {
    let reviews = order.returns.iter().filter_map(|it| it.review.as_ref());
    let restocks = reviews.filter(|review| !review.restock.is_empty());
    let first_restock = restocks.map(|review| moment(review.review_time)).min();
    let mut items = case
        .ordered()
        .into_iter()
        .zip(case.reserved().into_values());
    items.any(|(((sku, location), ordered), reserved)| {
        ordered.restocked - reserved.restocked > ordered.shipped - reserved.shipped
            && books.last_count(sku, location) > first_restock
    })
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use tandem_client::{
        inventory::{Movement, MovementKind, Reservation, Stock},
        order::{LineQuantity, OrderState, Return, Review},
    };

    use super::*;
    use crate::operate::audit::samples::{order, reservation};

    fn behind(order: Order, reservation: Reservation) -> Case {
        Case {
            id: order.order_id.clone(),
            order: Some(order),
            reservation: Some(reservation),
            disagreement: Disagreement::ReservationBehind,
        }
    }

    fn second(second: u64) -> Option<prost_types::Timestamp> {
        Some((UNIX_EPOCH + Duration::from_secs(second)).into())
    }

    fn counted_at(time: u64) -> Books {
        let mut books = Books::new();
        books.replay(&Movement {
            kind: MovementKind::Set.into(),
            stock: Some(Stock {
                sku: "A".into(),
                location: "default".into(),
                update_time: second(time),
                ..Default::default()
            }),
            ..Default::default()
        });
        books
    }

    fn settle(shipped: i64, released: i64, restocked: i64) -> Remedy {
        Remedy::Settle(SettleRequest {
            reservation_id: "ord_1".into(),
            owner_version: 4,
            lines: vec![settle_request::Line {
                sku: "A".into(),
                location: "default".into(),
                shipped,
                released,
                restocked,
            }],
            reason: REASON.into(),
        })
    }

    #[test]
    fn a_reservation_that_is_behind_is_settled_with_the_orders_totals_and_version() {
        let mut case = behind(order(OrderState::Shipped, 2, 3), reservation(0, 0));
        assert_eq!(Remedy::for_case(&case, &Books::new()), settle(2, 3, 0));

        case.reservation.as_mut().unwrap().owner_version = 4;
        let step = Remedy::for_case(&case, &Books::new()).next_step();
        assert!(step.starts_with("inventory has seen a later version"));
    }

    #[test]
    fn a_return_is_not_restocked_onto_a_shelf_that_was_counted_since() {
        let mut order = order(OrderState::Shipped, 5, 0);
        order.returns.push(Return {
            review: Some(Review {
                restock: vec![LineQuantity {
                    line: 0,
                    quantity: 2,
                }],
                review_time: second(10),
                ..Default::default()
            }),
            ..Default::default()
        });
        let case = behind(order, reservation(5, 0));

        assert_eq!(Remedy::for_case(&case, &counted_at(9)), settle(5, 0, 2));
        let step = Remedy::for_case(&case, &counted_at(11)).next_step();
        assert!(step.starts_with("the shelf was counted after"));
    }
}
