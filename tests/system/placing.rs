//! Placing orders: no overselling, and no false refusals.

use futures::future::join_all;
use tandem_tests::*;
use tokio::{join, spawn};

fn shortage(sku: &str, requested: i64, available: i64) -> Shortage {
    Shortage {
        sku: sku.into(),
        location: "default".into(),
        requested,
        available,
    }
}

#[apply(on_both_databases)]
async fn a_placed_order_holds_its_stock_under_its_own_id(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let request = CreateOrderRequest {
        currency: "eur".into(),
        fees: 30,
        note: "ring twice".into(),
        ..request::order(&[("A", 2)])
    };

    let order = shop.create_order(request.clone()).await.unwrap();

    let line = OrderLine {
        sku: "A".into(),
        location: "default".into(),
        quantity: 2,
        unit_price: 100,
        ..Default::default()
    };
    let expected = Order {
        order_id: order.order_id.clone(),
        version: 2,
        state: OrderState::AwaitingPayment.into(),
        request_id: request.request_id,
        customer_id: "customer".into(),
        lines: vec![line],
        currency: "EUR".into(),
        fees: 30,
        total: 230,
        note: "ring twice".into(),
        pay_by: order.pay_by,
        create_time: order.create_time,
        update_time: order.update_time,
        ..Default::default()
    };
    assert_eq!(order, expected);
    assert_eq!(shop.order(&order.order_id).await, expected);
    assert!(order.order_id.starts_with("ord_"));
    assert_eq!(
        shop.event_kinds(&order.order_id).await,
        [OrderEventKind::Requested, OrderEventKind::Placed]
    );
    let reservation = shop.reservation(&order.order_id).await;
    assert_eq!(reservation.state(), ReservationState::Held);
    assert_eq!(reservation.lines[0].stock_version, 2);
    assert_eq!(shop.level("A").await, (5, 2, 2));
}

#[apply(on_both_databases)]
async fn the_last_unit_sells_once(on: Backend) {
    let shop = Shop::replicated(on).await;
    shop.stock_up("A", 1).await;

    let buy = |api: &Api| api.create_order(request::order(&[("A", 1)]));
    let (first, second) = join!(buy(&shop), buy(&shop.other()));

    let (placed, refused) = if first.is_ok() {
        (first, second)
    } else {
        (second, first)
    };
    assert_eq!(placed.unwrap().state(), OrderState::AwaitingPayment);
    assert_eq!(
        refused.refused(Reason::OutOfStock).shortages,
        [shortage("A", 1, 0)]
    );
    assert_eq!(shop.level("A").await, (1, 1, 2));
}

#[apply(on_both_databases)]
async fn a_crowd_buys_every_unit_and_no_more(on: Backend) {
    let shop = Shop::replicated(on).await;
    shop.stock_up("A", 100).await;
    let replicas = [Api::clone(&shop), shop.other()];

    let buyers = replicas.iter().cycle().take(300);
    let answers = join_all(buyers.map(|api| api.create_order(request::order(&[("A", 1)])))).await;

    let (placed, refused): (Vec<_>, Vec<_>) = answers.into_iter().partition(Result::is_ok);
    assert_eq!(placed.len(), 100);
    for answer in refused {
        assert_eq!(
            answer.refused(Reason::OutOfStock).shortages,
            [shortage("A", 1, 0)]
        );
    }
    assert_eq!(shop.level("A").await, (100, 100, 101));
    assert_eq!(Books::balanced(&shop).await.orders.len(), 300);
}

#[apply(on_both_databases)]
async fn lines_of_one_item_are_judged_by_their_sum(on: Backend) {
    let shop = Shop::selling(5, on).await;

    let too_many = shop
        .create_order(request::order(&[("A", 3), ("A", 3)]))
        .await;
    assert_eq!(
        too_many.refused(Reason::OutOfStock).shortages,
        [shortage("A", 6, 5)]
    );

    let order = shop.place(&[("A", 3), ("A", 2)]).await;
    let reservation = shop.reservation(&order.order_id).await;
    assert_eq!(
        Vec::from_iter(order.lines.iter().map(|line| line.quantity)),
        [3, 2]
    );
    assert_eq!(
        Vec::from_iter(reservation.lines.iter().map(|line| line.quantity)),
        [5]
    );
}

#[apply(on_both_databases)]
async fn opposite_line_orders_do_not_deadlock(on: Backend) {
    let shop = Shop::replicated(on).await;
    shop.stock_up("A", 100).await;
    shop.stock_up("B", 100).await;
    let other = shop.other();

    join!(
        join_all((0..50).map(|_| shop.place(&[("A", 1), ("B", 1)]))),
        join_all((0..50).map(|_| other.place(&[("B", 1), ("A", 1)]))),
    );

    assert_eq!(shop.level("A").await, (100, 100, 101));
    assert_eq!(shop.level("B").await, (100, 100, 101));
}

#[apply(on_both_databases)]
async fn a_lost_reply_does_not_make_a_second_order(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let (relayed, [relay, _]) = shop.behind_relays().await;
    let mut calls = relay.trap_where(|call| call.method() == "CreateOrder");
    let request = request::order(&[("A", 1)]);

    let answer = spawn(relayed.create_order(request.clone()));
    drop(calls.next().await.deliver().await);
    assert_eq!(answer.await.unwrap().unwrap_err().known_reason(), None);

    let found = shop
        .get_order(request::find_order(&request.request_id))
        .await
        .unwrap();
    assert_eq!(found.state(), OrderState::AwaitingPayment);
    assert_eq!(shop.create_order(request).await, Ok(found));
    assert_eq!(shop.level("A").await, (5, 1, 2));
}

#[apply(on_both_databases)]
async fn the_reserved_counter_does_not_drift(on: Backend) {
    let shop = Shop::replicated(on).await;
    shop.stock_up("A", 10).await;
    shop.hold("r1", &[("A", 2)]).await;
    shop.hold("r2", &[("A", 3)]).await;
    let other = shop.other();

    let answers = join_all([
        shop.release(request::release("r1")),
        other.release(request::release("r1")),
        shop.release(request::release("r2")),
        other.reserve(request::reserve("r3", &[("A", 1)])),
    ]);

    let states = answers
        .await
        .into_iter()
        .map(|answer| answer.unwrap().state());
    use ReservationState::{Held, Released};
    assert_eq!(Vec::from_iter(states), [Released, Released, Released, Held]);
    assert_eq!(shop.level("A").await, (10, 1, 6));
    Books::balanced(&shop).await;
}

#[apply(on_both_databases)]
async fn an_order_is_not_blocked_by_its_own_hold(on: Backend) {
    let shop = Shop::selling(1, on).await;

    let order = shop.place_shipped(&[("A", 1)]).await;

    assert_eq!(order.state(), OrderState::Shipped);
    assert_eq!(shop.level("A").await, (0, 0, 3));
}

#[apply(on_both_databases)]
async fn a_refused_order_takes_no_line_and_is_stored_with_its_reason(on: Backend) {
    let shop = Shop::selling(5, on).await;
    shop.stock_up("B", 1).await;
    let stale = |lines| {
        let mut request = request::order(lines);
        request.lines[0].expected_stock_version = Some(7);
        request
    };

    // Each request also has the faults of those below it.
    for (request, reason) in [
        (stale(&[("A", 1), ("B", 2), ("C", 1)]), Reason::UnknownStock),
        (stale(&[("A", 1), ("B", 2)]), Reason::VersionConflict),
        (request::order(&[("A", 1), ("B", 2)]), Reason::OutOfStock),
    ] {
        let failure = shop.create_order(request).await.refused(reason);
        let order = shop.order(&failure.metadata["order_id"]).await;
        assert_eq!(
            (order.state(), order.version, order.failure_reason),
            (OrderState::Failed, 2, reason.to_string())
        );
        assert_eq!(order.pending_stock_update, None);
    }
    assert_eq!(shop.level("A").await, (5, 0, 1));
}

#[apply(on_both_databases)]
async fn a_sold_out_item_sells_again_as_soon_as_it_is_delivered(on: Backend) {
    let shop = Shop::selling(0, on).await;

    for _ in 0..5 {
        for _ in 0..3 {
            let answer = shop.create_order(request::order(&[("A", 1)])).await;
            answer.refused(Reason::OutOfStock);
        }
        shop.adjust_stock(request::adjust("A", 1)).await.unwrap();
        shop.place(&[("A", 1)]).await;
    }

    assert_eq!(shop.level("A").await, (5, 5, 11));
}

#[apply(on_both_databases)]
async fn a_thousand_short_items_are_counted_and_the_first_ten_named(on: Backend) {
    let shop = Shop::open(on).await;
    let skus: Vec<_> = (0..1000).map(|number| format!("{number:0128}")).collect();
    let counts = skus.iter().map(|sku| request::count(sku, 1, None));
    shop.batch_set_stock(request::set_stocks(counts))
        .await
        .unwrap();
    let lines = |quantity| Vec::from_iter(skus.iter().map(|sku| (sku.as_str(), quantity)));

    let answer = shop.create_order(request::order(&lines(2))).await;

    let failure = answer
        .refused(Reason::OutOfStock)
        .carries("short_items", 1000);
    let first_ten = skus[..10].iter().map(|sku| shortage(sku, 2, 1));
    assert_eq!(failure.shortages, Vec::from_iter(first_ten));
    assert_eq!(shop.place(&lines(1)).await.total, 100_000);
}
