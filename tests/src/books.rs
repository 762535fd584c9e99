//! All that a shop has stored, and what must be true of it whatever has happened.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};

use crate::{list_movements_request::Subject, *};

const CONCURRENT_READS: usize = 16;

pub struct Books {
    pub stock: Vec<(Stock, Vec<Movement>)>,
    pub reservations: BTreeMap<String, Reservation>,
    pub orders: BTreeMap<String, (Order, Vec<OrderEvent>)>,
}

impl Books {
    /// Waits for the shop's own work to end, then reads and checks everything.
    pub async fn balanced(api: &Api) -> Self {
        api.all_settled().await;
        let books = Self::read(api).await;
        for (stock, ledger) in &books.stock {
            check_ledger(stock, ledger);
            books.check_holds(stock);
        }
        for (order, history) in books.orders.values() {
            check_history(order, history);
            check_money(order, history);
            check_reservation(order, books.reservations.get(&order.order_id));
        }
        for id in books.reservations.keys() {
            let is_orphan = id.starts_with("ord_") && !books.orders.contains_key(id);
            assert!(!is_orphan, "reservation {id} has no order");
        }
        books
    }

    async fn read(api: &Api) -> Self {
        let mut stock = Vec::new();
        for level in api.all_stock(Default::default()).await {
            let (sku, location) = (level.sku.clone(), level.location.clone());
            let ledger = api.movements(Subject::Item(Item { sku, location })).await;
            stock.push((level, ledger));
        }

        let reservations = api.all_reservations(Default::default()).await.into_iter();
        let reservations = reservations.map(|entry| (entry.reservation_id.clone(), entry));

        let mut orders = api.all_orders(Default::default()).await;
        orders.extend(api.all_orders(request::orders_in(OrderState::Failed)).await);
        let orders = stream::iter(orders).map(|order| async {
            let history = api.history(&order.order_id).await;
            (order.order_id.clone(), (order, history))
        });

        Self {
            stock,
            reservations: reservations.collect(),
            orders: orders.buffered(CONCURRENT_READS).collect().await,
        }
    }

    fn check_holds(&self, stock: &Stock) {
        let reservations = self.reservations.values();
        let held: i64 = reservations
            .filter(|reservation| reservation.state() == ReservationState::Held)
            .flat_map(|reservation| &reservation.lines)
            .filter(|line| (&line.sku, &line.location) == (&stock.sku, &stock.location))
            .map(|line| line.quantity - line.shipped - line.released)
            .sum();
        assert_eq!(stock.reserved, held, "what reservations hold of {stock:?}");
    }
}

fn check_ledger(stock: &Stock, ledger: &[Movement]) {
    let (mut on_hand, mut reserved) = (0, 0);
    for (version, movement) in (1..).zip(ledger) {
        on_hand += movement.on_hand_delta;
        reserved += movement.reserved_delta;
        let after = movement.stock.as_ref().unwrap();
        assert_eq!(
            (
                after.version,
                after.on_hand,
                after.reserved,
                after.available
            ),
            (version, on_hand, reserved, on_hand - reserved),
            "the ledger's sums at {movement:?}",
        );
        match movement.kind() {
            MovementKind::Reserve => assert!(after.available >= 0, "oversold by {movement:?}"),
            MovementKind::Release => {
                let reversed = &ledger[usize::try_from(movement.reverses_version - 1).unwrap()];
                assert_eq!(
                    (reversed.kind(), &reversed.reservation_id),
                    (MovementKind::Reserve, &movement.reservation_id),
                );
            }
            _ => {}
        }
    }
    assert_eq!(ledger.last().unwrap().stock.as_ref(), Some(stock));
}

fn check_history(order: &Order, history: &[OrderEvent]) {
    let versions: Vec<_> = history.iter().map(|event| event.version).collect();
    assert_eq!(versions, Vec::from_iter(1..=order.version), "{order:?}");
    let last = history.last().unwrap();
    assert_eq!(
        (last.state, last.refund_due),
        (order.state, order.refund_due)
    );
}

fn check_money(order: &Order, history: &[OrderEvent]) {
    let moved = |kind| -> i64 {
        let events = history.iter().filter(|event| event.kind() == kind);
        events.map(|event| event.amount).sum()
    };
    let price = |units: fn(&OrderLine) -> i64| -> i64 {
        let lines = order.lines.iter();
        order.fees + lines.map(|line| units(line) * line.unit_price).sum::<i64>()
    };
    let kept = match order.state() {
        OrderState::Cancelled | OrderState::Expired | OrderState::Failed => 0,
        _ => price(|line| line.quantity - line.cancelled - line.returned),
    };
    let paid = moved(OrderEventKind::PaymentRecorded);
    let refunded = moved(OrderEventKind::RefundRecorded);
    assert_eq!(
        (order.total, order.paid, order.refunded, order.refund_due),
        (
            price(|line| line.quantity),
            paid,
            refunded,
            (paid - refunded - kept).max(0)
        ),
        "the money of {order:?}",
    );
}

fn check_reservation(order: &Order, reservation: Option<&Reservation>) {
    if order.state() == OrderState::Failed {
        let state = reservation.map(Reservation::state);
        let holds_nothing = matches!(
            state,
            None | Some(ReservationState::Refused | ReservationState::Released)
        );
        assert!(holds_nothing, "{order:?} left {reservation:?}");
        return;
    }

    let restocks = order.returns.iter().flat_map(|entry| &entry.review);
    let restocks: Vec<_> = restocks.flat_map(|review| &review.restock).collect();
    let mut ordered = BTreeMap::<_, [i64; 4]>::new();
    for (position, line) in (0..).zip(&order.lines) {
        let restocked = restocks.iter().filter(|units| units.line == position);
        let totals = ordered.entry((&line.sku, &line.location)).or_default();
        totals[0] += line.quantity;
        totals[1] += line.shipped;
        totals[2] += line.cancelled;
        totals[3] += restocked.map(|units| units.quantity).sum::<i64>();
    }
    let lines = reservation.iter().flat_map(|held| &held.lines);
    let reserved = lines.map(|line| {
        let totals = [line.quantity, line.shipped, line.released, line.restocked];
        ((&line.sku, &line.location), totals)
    });
    assert_eq!(BTreeMap::from_iter(reserved), ordered, "{order:?}");
}
