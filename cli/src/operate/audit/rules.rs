//! What an order and its reservation must have in common.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use tandem_proto::{
    inventory::v1::{Reservation, ReservationState},
    order::v1::{Order, OrderState},
};

use crate::operate::moment::moment;

/// Work that has reported no error is in flight until it is this old.
const OVERDUE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Disagreement {
    /// Units are held for an order that is missing or failed.
    OrphanHold,
    /// Units were shipped for an order that is missing or failed.
    OrphanShipment,
    /// Inventory has never heard of an order that was placed.
    MissingReservation,
    /// The reservation was refused, or is for other items than the order's.
    WrongReservation,
    /// Inventory lacks a shipment, cancellation or restock that the order shows.
    ReservationBehind,
    /// The order lacks a shipment, cancellation or restock that inventory shows.
    OrderBehind,
    /// The order service is still trying to finish a step.
    Stuck,
}

/// What has become of the units of one item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub quantity: i64,
    pub shipped: i64,
    pub released: i64,
    pub restocked: i64,
}

impl Totals {
    fn exceeds(&self, other: &Self) -> bool {
        self.shipped > other.shipped
            || self.released > other.released
            || self.restocked > other.restocked
    }
}

/// Keyed by SKU and location.
pub type TotalsByItem<'a> = BTreeMap<(&'a str, &'a str), Totals>;

/// The totals that the order service tells inventory.
pub fn order_totals(order: &Order) -> TotalsByItem<'_> {
    let mut by_item = TotalsByItem::new();
    for line in &order.lines {
        let totals = by_item.entry((&line.sku, &line.location)).or_default();
        totals.quantity += line.quantity;
        totals.shipped += line.shipped;
        totals.released += line.cancelled;
    }
    let reviews = order.returns.iter().filter_map(|it| it.review.as_ref());
    for restock in reviews.flat_map(|review| &review.restock) {
        let position = usize::try_from(restock.line).ok();
        if let Some(line) = position.and_then(|position| order.lines.get(position)) {
            let totals = by_item.entry((&line.sku, &line.location)).or_default();
            totals.restocked += restock.quantity;
        }
    }
    by_item
}

/// Empty for a refused reservation, whose lines are only what was asked for.
pub fn reservation_totals(reservation: &Reservation) -> TotalsByItem<'_> {
    let granted = reservation.state() != ReservationState::Refused;
    let lines = reservation.lines.iter().filter(|_| granted);
    lines
        .map(|line| {
            let totals = Totals {
                quantity: line.quantity,
                shipped: line.shipped,
                released: line.released,
                restocked: line.restocked,
            };
            ((line.sku.as_str(), line.location.as_str()), totals)
        })
        .collect()
}

/// Compares the two as they were at one moment. `None` if they agree, or are on their way to.
pub fn judge(
    order: Option<&Order>,
    reservation: Option<&Reservation>,
    now: SystemTime,
) -> Option<Disagreement> {
    let Some(order) = order else {
        return orphaned(reservation?);
    };
    let found = match order.state() {
        OrderState::Creating => None,
        OrderState::Failed => reservation.and_then(orphaned),
        _ => compare(order, reservation),
    };
    let on_its_way = order.pending_stock_update.is_some()
        && matches!(
            found,
            Some(Disagreement::OrphanHold | Disagreement::ReservationBehind)
        );
    found
        .filter(|_| !on_its_way)
        .or_else(|| is_stuck(order, now).then_some(Disagreement::Stuck))
}

fn orphaned(reservation: &Reservation) -> Option<Disagreement> {
    match reservation.state() {
        ReservationState::Held => Some(Disagreement::OrphanHold),
        ReservationState::Shipped => Some(Disagreement::OrphanShipment),
        _ => None,
    }
}

fn compare(order: &Order, reservation: Option<&Reservation>) -> Option<Disagreement> {
    let ordered = order_totals(order);
    let reserved = reservation.map(reservation_totals).unwrap_or_default();
    // An order that gave everything back, and has nothing left to say, needs no reservation.
    let called_off = matches!(order.state(), OrderState::Cancelled | OrderState::Expired);
    if reserved.is_empty() && called_off && order.pending_stock_update.is_none() {
        return None;
    }
    if reservation.is_none() {
        return Some(Disagreement::MissingReservation);
    }
    let mut pairs = ordered.values().zip(reserved.values());
    if !ordered.keys().eq(reserved.keys()) || pairs.clone().any(|(a, b)| a.quantity != b.quantity) {
        Some(Disagreement::WrongReservation)
    } else if pairs.any(|(ordered, reserved)| reserved.exceeds(ordered)) {
        Some(Disagreement::OrderBehind)
    } else {
        (ordered != reserved).then_some(Disagreement::ReservationBehind)
    }
}

fn is_stuck(order: &Order, now: SystemTime) -> bool {
    let overdue = |since| now.duration_since(moment(since)).unwrap_or_default() > OVERDUE;
    match &order.pending_stock_update {
        Some(pending) => !pending.last_error.is_empty() || overdue(pending.since),
        None => order.state() == OrderState::Creating && overdue(order.create_time),
    }
}

#[cfg(test)]
mod tests {
    use std::time::UNIX_EPOCH;

    use tandem_proto::order::v1::{LineQuantity, OrderLine, PendingStockUpdate, Return, Review};

    use super::{Disagreement::*, *};
    use crate::operate::audit::samples::{order, reservation};

    fn verdict(order: Option<Order>, reservation: Option<Reservation>) -> Option<Disagreement> {
        judge(order.as_ref(), reservation.as_ref(), UNIX_EPOCH)
    }

    fn pending(mut order: Order, last_error: &str) -> Option<Order> {
        order.pending_stock_update = Some(PendingStockUpdate {
            last_error: last_error.into(),
            ..Default::default()
        });
        Some(order)
    }

    #[test]
    fn an_order_agrees_with_a_reservation_that_has_its_totals() {
        let shipping = order(OrderState::PartlyShipped, 2, 1);

        assert_eq!(verdict(Some(shipping), Some(reservation(2, 1))), None);
    }

    #[test]
    fn lines_of_one_item_and_their_restocks_are_summed() {
        let mut order = order(OrderState::Shipped, 5, 0);
        order.lines.push(OrderLine {
            quantity: 3,
            shipped: 2,
            cancelled: 1,
            ..order.lines[0].clone()
        });
        let restock = [0, 1].map(|line| LineQuantity { line, quantity: 2 });
        order.returns.push(Return {
            review: Some(Review {
                restock: restock.into(),
                ..Default::default()
            }),
            ..Default::default()
        });

        let totals = Totals {
            quantity: 8,
            shipped: 7,
            released: 1,
            restocked: 4,
        };
        assert_eq!(order_totals(&order), [(("A", "default"), totals)].into());
    }

    #[test]
    fn a_missing_or_failed_order_may_neither_hold_nor_ship() {
        for order in [None, Some(order(OrderState::Failed, 0, 0))] {
            let with = |reservation| verdict(order.clone(), reservation);

            assert_eq!(with(Some(reservation(0, 0))), Some(OrphanHold));
            assert_eq!(with(Some(reservation(2, 3))), Some(OrphanShipment));
            assert_eq!(with(Some(reservation(0, 5))), None);
            assert_eq!(with(None), None);
        }
    }

    #[test]
    fn a_placed_order_needs_a_reservation_unless_it_is_over_and_took_nothing() {
        let cancelled = order(OrderState::Cancelled, 0, 5);

        for live in [
            order(OrderState::AwaitingPayment, 0, 0),
            order(OrderState::Shipped, 5, 0),
        ] {
            assert_eq!(verdict(Some(live), None), Some(MissingReservation));
        }
        assert_eq!(verdict(Some(cancelled.clone()), None), None);
        assert_eq!(
            verdict(pending(cancelled, ""), None),
            Some(MissingReservation)
        );
    }

    #[test]
    fn a_refused_reservation_or_one_for_other_units_cannot_serve_an_order() {
        let mut wrong = [0; 3].map(|_| reservation(0, 0));
        wrong[0].set_state(ReservationState::Refused);
        wrong[1].lines[0].sku = "B".into();
        wrong[2].lines[0].quantity = 4;

        for reservation in wrong {
            let paid = order(OrderState::Paid, 0, 0);
            assert_eq!(
                verdict(Some(paid), Some(reservation)),
                Some(WrongReservation)
            );
        }
    }

    #[test]
    fn the_side_that_lacks_a_change_is_the_one_that_is_behind() {
        let against = |shipped, released| {
            let order = order(OrderState::PartlyShipped, 2, 0);
            verdict(Some(order), Some(reservation(shipped, released)))
        };

        assert_eq!(against(0, 0), Some(ReservationBehind));
        assert_eq!(against(5, 0), Some(OrderBehind));
        assert_eq!(against(0, 1), Some(OrderBehind));
    }

    #[test]
    fn work_in_flight_is_no_disagreement() {
        let held = || Some(reservation(0, 0));
        let creating = Some(order(OrderState::Creating, 0, 0));
        let aborting = pending(order(OrderState::Failed, 0, 0), "");
        let cancelling = pending(order(OrderState::Cancelled, 0, 5), "");

        assert_eq!(verdict(creating.clone(), None), None);
        assert_eq!(verdict(creating, held()), None);
        assert_eq!(verdict(aborting, held()), None);
        assert_eq!(verdict(cancelling, held()), None);
    }

    #[test]
    fn work_that_fails_or_is_overdue_is_stuck() {
        let cancelled = order(OrderState::Cancelled, 0, 5);
        let held = reservation(0, 0);
        let late = UNIX_EPOCH + OVERDUE + Duration::from_secs(1);

        let failing = pending(cancelled.clone(), "FORBIDDEN");
        assert_eq!(verdict(failing, Some(held.clone())), Some(Stuck));
        for slow in [
            pending(cancelled, ""),
            Some(order(OrderState::Creating, 0, 0)),
        ] {
            assert_eq!(judge(slow.as_ref(), Some(&held), late), Some(Stuck));
        }
    }
}
