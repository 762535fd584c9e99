//! Compares what was acknowledged, what is stored, and what the feeds delivered.

use std::fmt::Debug;

use tandem_tests::*;

use super::shopper::Receipts;

pub async fn check_books(api: &Api, receipts: Vec<Receipts>) -> Books {
    until("the abandoned orders to expire", || async {
        let unpaid = request::orders_in(OrderState::AwaitingPayment);
        insist(|| api.list_orders(unpaid.clone()))
            .await
            .unwrap()
            .orders
            .is_empty()
    })
    .await;
    let books = Books::balanced(api).await;

    let orders = Vec::from_iter(receipts.iter().flat_map(|receipts| &receipts.orders));
    for receipt in &orders {
        let stored = books.orders.get(&receipt.order_id);
        let (order, history) = stored.unwrap_or_else(|| panic!("{} is lost", receipt.order_id));
        let history = Vec::from_iter(history.iter().map(OrderEvent::kind));
        assert_eq!(
            (order.state(), order.paid, &history),
            (receipt.state, receipt.paid, &receipt.history),
            "{order:?}"
        );
    }
    assert_eq!(
        books.orders.len(),
        orders.len(),
        "orders that nobody was told of"
    );

    for told in receipts.iter().flat_map(|receipts| &receipts.reservations) {
        assert_eq!(books.reservations.get(&told.reservation_id), Some(told));
    }

    let adjustments = movements(&books).filter(|entry| entry.kind() == MovementKind::Adjust);
    let mut stored = Vec::from_iter(adjustments.map(|entry| &entry.reason));
    let mut told = Vec::from_iter(receipts.iter().flat_map(|receipts| &receipts.deliveries));
    stored.sort();
    told.sort();
    assert_eq!(stored, told, "deliveries");
    books
}

pub async fn check_feeds(
    books: &Books,
    events: &Follower<OrderEvent>,
    ledger: &Follower<Movement>,
) {
    let stored = books.orders.values().flat_map(|(_, history)| history);
    let is_fed = |event: &&OrderEvent| {
        !matches!(
            event.kind(),
            OrderEventKind::Requested | OrderEventKind::Failed
        )
    };
    check_feed(events, stored.filter(is_fed).collect(), |event| {
        &event.order_id
    })
    .await;

    let stored = movements(books).collect();
    check_feed(ledger, stored, |entry| &entry.stock.as_ref().unwrap().sku).await;
}

/// `stored` is sorted by subject and then version. The sort here is stable, so it also shows
/// that each subject's entries were delivered in order.
async fn check_feed<T>(follower: &Follower<T>, stored: Vec<&T>, subject: fn(&T) -> &String)
where
    T: Clone + Debug + PartialEq + Send + 'static,
{
    let mut seen = follower.seen(stored.len()).await;
    seen.sort_by(|one, other| subject(one).cmp(subject(other)));
    for (seen, stored) in seen.iter().zip(&stored) {
        assert_eq!(seen, *stored, "a feed skipped or repeated an entry");
    }
    assert_eq!(seen.len(), stored.len());
}

fn movements(books: &Books) -> impl Iterator<Item = &Movement> {
    books.stock.iter().flat_map(|(_, ledger)| ledger)
}
