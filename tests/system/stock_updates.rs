//! Telling inventory of a change to an order, until it confirms.

use std::time::Duration;

use futures::future::join_all;
use tandem_tests::*;
use tokio::{spawn, time::sleep};

#[apply(on_both_databases)]
async fn an_old_confirmation_does_not_clear_a_newer_change(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.place_paid(&[("A", 5)]).await;
    let mut settles = shop.link.trap(Step::Settle);

    spawn(shop.ship_order(request::ship(&order, &[(0, 2)])));
    let old_confirmation = settles.next().await.deliver().await;
    let shipped = shop.order(&order.order_id).await;
    spawn(shop.cancel_order(request::cancel(&shipped, &[])));
    shop.order_in(&order.order_id, OrderState::Shipped).await;
    old_confirmation.pass();

    // Were the mark cleared, no more attempts would come.
    for _ in 0..4 {
        drop(settles.next().await);
    }
    let pending = shop.order(&order.order_id).await.pending_stock_update;
    assert!(pending.is_some());
    assert_eq!(shop.level("A").await, (3, 3, 3));

    drop(settles);
    shop.settled(&order.order_id).await;
    assert_eq!(shop.level("A").await, (3, 0, 4));
}

#[apply(on_both_databases)]
async fn a_mark_shows_although_an_earlier_one_was_cleared_and_the_state_stays(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.place_paid(&[("A", 5)]).await;
    let cancel_one = |order| shop.cancel_order(request::cancel(&order, &[(0, 1)]));
    let order = cancel_one(order).await.unwrap();
    assert_eq!(order.pending_stock_update, None);
    let refund = request::refund(&order, order.refund_due);
    let order = shop.record_refund(refund).await.unwrap().order.unwrap();

    shop.inventory[0].stop().await;
    let order_id = cancel_one(order).await.unwrap().order_id;
    assert!(shop.order(&order_id).await.pending_stock_update.is_some());

    shop.inventory[0].start().await;
    shop.settled(&order_id).await;
    assert_eq!(shop.level("A").await, (5, 3, 4));
}

#[apply(on_both_databases)]
async fn a_confirmation_does_not_overwrite_another_order_of_the_same_version(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.place_paid(&[("A", 5)]).await;
    let mut settles = shop.link.trap(Step::Settle);
    let shipping = spawn(shop.ship_order(request::ship(&order, &[])));
    let confirmation = settles.next().await.deliver().await;
    drop(settles);

    // As after a failover that lost the shipment, and a change that took its version.
    let change = "UPDATE orders SET note = 'since the failover', update_time = pay_by; \
        UPDATE stock_updates SET update_time = retry_at";
    shop.database.execute(Service::Orders, change).await;
    confirmation.pass();
    assert_eq!(shipping.await.unwrap().unwrap().note, "since the failover");

    shop.settled(&order.order_id).await;
    assert_eq!(shop.order(&order.order_id).await.note, "since the failover");
}

#[apply(on_both_databases)]
async fn a_confirmation_answers_with_the_order_as_another_call_has_left_it(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.place_paid(&[("A", 5)]).await;
    let mut settles = shop.link.trap(Step::Settle);
    let shipping = spawn(shop.ship_order(request::ship(&order, &[])));
    let confirmation = settles.next().await.deliver().await;

    let shipped = shop.order(&order.order_id).await;
    let noted = shop.update_order(request::note(&shipped, "left at the door"));
    let noted = noted.await.unwrap();
    assert!(noted.pending_stock_update.is_some());
    drop(settles);
    confirmation.pass();

    let answer = shipping.await.unwrap().unwrap();
    assert_eq!((answer.version, answer.note), (noted.version, noted.note));
    shop.settled(&order.order_id).await;
    assert_eq!(
        shop.database.rows(Service::Orders, "stock_updates").await,
        0
    );
}

#[apply(on_both_databases)]
async fn a_confirmation_that_the_worker_has_overtaken_makes_no_batch_commit_twice(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.place_paid(&[("A", 5)]).await;
    let mut settles = shop.link.trap(Step::Settle);
    let shipping = spawn(shop.ship_order(request::ship(&order, &[])));
    let confirmation = settles.next().await.deliver().await;
    drop(settles);

    // As if another replica's worker had confirmed it.
    let confirm = "DELETE FROM stock_updates";
    shop.database.execute(Service::Orders, confirm).await;
    let reruns = async || {
        let orders = &shop.orders[0];
        orders.metric("tandem_retries_total", &["commit"]).await
    };
    let before = reruns().await;
    confirmation.pass();

    let answer = shipping.await.unwrap().unwrap();
    assert_eq!(answer.pending_stock_update, None);
    assert_eq!(reruns().await, before);
}

#[apply(on_postgres)]
async fn a_mark_that_an_outsider_keeps_locked_delays_no_other() {
    let shop = Shop::selling(2, Backend::Postgres).await;
    let (held, free) = (shop.place(&[("A", 1)]).await, shop.place(&[("A", 1)]).await);
    shop.inventory[0].stop().await;
    for order in [&held, &free] {
        shop.cancel_order(request::cancel(order, &[]))
            .await
            .unwrap();
    }
    let its_mark = format!("order_id = '{}'", held.order_id);
    let lock = shop
        .database
        .lock(Service::Orders, "stock_updates", &its_mark)
        .await;

    shop.inventory[0].start().await;
    shop.settled(&free.order_id).await;
    assert!(
        shop.order(&held.order_id)
            .await
            .pending_stock_update
            .is_some()
    );

    drop(lock);
    shop.settled(&held.order_id).await;
    assert_eq!(shop.level("A").await, (2, 0, 5));
}

#[apply(on_both_databases)]
async fn one_order_that_cannot_settle_does_not_stop_the_sweep(on: Backend) {
    let shop = Shop::selling(3, on).await;
    let settles = shop.link.trap(Step::Settle);
    let mut ids = Vec::new();
    for _ in 0..3 {
        let order = shop.create_order(request::order_payable_for(1, &[("A", 1)]));
        ids.push(order.await.unwrap().order_id);
    }
    let oldest = ids[0].clone();
    let _failing =
        settles.for_each(move |call| call.fail_only(oldest.clone(), Reason::ExceedsRemaining));

    for id in &ids {
        shop.order_in(id, OrderState::Expired).await;
    }
    shop.settled(&ids[1]).await;
    shop.settled(&ids[2]).await;
    let has_error = |order: &Order| {
        let pending = order.pending_stock_update.as_ref().unwrap();
        pending.last_error.contains("EXCEEDS_REMAINING")
    };
    shop.order_once(&ids[0], has_error).await;

    let pending = shop.pending_orders().await.into_iter();
    assert_eq!(
        Vec::from_iter(pending.map(|order| order.order_id)),
        ids[..1]
    );
    assert_eq!(shop.level("A").await, (3, 1, 6));
}

#[apply(on_both_databases)]
async fn a_minute_without_inventory_causes_no_storm_of_retries(on: Backend) {
    const OUTAGE: Duration = Duration::from_secs(60);
    // Backoff that doubles up to 5 s makes about 20, and about 30 if jitter halves it.
    const FEW_ATTEMPTS: i32 = 40;
    let shop = Shop::selling(100, on).await;
    let orders = join_all((0..100).map(|_| shop.place(&[("A", 1)]))).await;

    shop.inventory[0].stop().await;
    let cancels = orders
        .iter()
        .map(|order| shop.cancel_order(request::cancel(order, &[])));
    for answer in join_all(cancels).await {
        assert!(answer.unwrap().pending_stock_update.is_some());
    }
    sleep(OUTAGE).await;

    let pending = shop.pending_orders().await;
    assert_eq!(pending.len(), 100);
    for order in pending {
        let attempts = order.pending_stock_update.unwrap().attempts;
        assert!(attempts <= FEW_ATTEMPTS, "{attempts} attempts");
    }
    shop.inventory[0].start().await;
    shop.all_settled().await;
    let ledger = shop.ledger("A").await.into_iter();
    assert_eq!(
        ledger
            .filter(|entry| entry.kind() == MovementKind::Release)
            .count(),
        100
    );
    assert_eq!(shop.level("A").await, (100, 0, 201));
}
