//! Creating an order while the link to inventory misbehaves.

use std::time::Duration;

use tandem_tests::*;
use tokio::spawn;

/// An order still CREATING after this long is failed by recovery.
const RECOVERY_DELAY: Duration = Duration::from_secs(10);

#[apply(on_both_databases)]
async fn a_reserve_whose_reply_is_lost_is_retried_and_deducts_once(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let mut reserves = shop.link.trap(Step::Reserve);

    let answer = spawn(shop.create_order(request::order(&[("A", 2)])));
    drop(reserves.next().await.deliver().await);
    reserves.next().await.refuse(Reason::DatabaseUnavailable);
    reserves.next().await.pass().await;

    let order = answer.await.unwrap().unwrap();
    assert_eq!(
        (order.state(), order.version),
        (OrderState::AwaitingPayment, 2)
    );
    assert_eq!(shop.level("A").await, (5, 2, 2));
}

#[apply(on_both_databases)]
async fn a_slow_reserve_is_not_resent_and_its_deduction_is_reversed(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let mut reserves = shop.link.trap(Step::Reserve);
    let request = request::order(&[("A", 2)]);

    let answer = spawn(shop.create_order(request.clone()));
    let reserve = reserves.next().await;
    let order_id = reserve.order_id();
    let _withheld = reserve.deliver().await;
    // A second Reserve would now get through, and the order would be placed.
    drop(reserves);
    shop.hold("another-sale", &[("A", 1)]).await;

    let failure = answer.await.unwrap().refused(Reason::CreationAborted);
    failure.carries("order_id", &order_id);
    let order = shop.settled(&order_id).await;
    assert_eq!(
        (order.version, &*order.failure_reason),
        (2, "CREATION_ABORTED")
    );
    assert_eq!(shop.level("A").await, (5, 1, 4));
    assert_eq!(shop.ledger("A").await[3].reverses_version, 2);
    let repeat = shop.create_order(request).await;
    repeat
        .refused(Reason::CreationAborted)
        .carries("order_id", order_id);
}

#[apply(on_both_databases)]
async fn an_order_is_finished_although_its_caller_hangs_up(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let mut reserves = shop.link.trap(Step::Reserve);
    let caller = spawn(shop.create_order(request::order(&[("A", 1)])));
    let reserve = reserves.next().await;
    let order_id = reserve.order_id();
    let reply = reserve.deliver().await;

    caller.abort();
    assert!(caller.await.unwrap_err().is_cancelled());
    // This call follows the reset on the same connection.
    assert_eq!(shop.order(&order_id).await.state(), OrderState::Creating);
    reply.pass();

    assert_eq!(
        shop.settled(&order_id).await.state(),
        OrderState::AwaitingPayment
    );
    assert_eq!(shop.level("A").await, (5, 1, 2));
}

#[apply(on_both_databases)]
async fn recovery_and_a_paused_handler_agree_on_one_outcome(on: Backend) {
    let shop = Shop::replicated(on).await;
    shop.stock_up("A", 5).await;
    let mut reserves = shop.link.trap(Step::Reserve);
    let answer = spawn(shop.create_order(request::order(&[("A", 1)])));
    let reserve = reserves.next().await;
    let creating = shop.order(&reserve.order_id()).await;
    let reply = reserve.deliver().await;

    shop.orders[0].signal(Signal::STOP);
    reply.pass();
    match on {
        Backend::Postgres => drop(shop.other().settled(&creating.order_id).await),
        // The one replica wakes with its handler's reply and its recovery both due.
        Backend::Sqlite => pass_time(creating.create_time, RECOVERY_DELAY * 11 / 10).await,
    }
    shop.orders[0].signal(Signal::CONT);

    let answer = answer.await.unwrap();
    let order = shop.settled(&creating.order_id).await;
    assert_eq!(order.version, 2);
    if order.state() == OrderState::Failed {
        answer.refused(Reason::CreationAborted);
        assert_eq!(shop.level("A").await, (5, 0, 3));
    } else {
        assert_eq!((on, answer), (Backend::Sqlite, Ok(order)));
        assert_eq!(shop.level("A").await, (5, 1, 2));
    }
}

#[apply(on_both_databases)]
async fn refused_retries_do_not_hide_a_delayed_first_attempt(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let mut reserves = shop.link.trap(Step::Reserve);
    let releases = shop.link.trap(Step::Release);
    let answer = spawn(shop.create_order(request::order(&[("A", 1)])));
    let mut delayed = reserves.next().await;
    let order_id = delayed.order_id();

    delayed.cut_caller();
    let _refusing = reserves.for_each(|retry| async { retry.refuse(Reason::Overloaded) });
    answer.await.unwrap().refused(Reason::CreationAborted);
    delayed.pass().await;

    assert_eq!(shop.level("A").await, (5, 1, 2));
    drop(releases);
    assert_eq!(shop.settled(&order_id).await.state(), OrderState::Failed);
    assert_eq!(shop.level("A").await, (5, 0, 3));
}

#[apply(on_both_databases)]
async fn a_repeat_drives_an_order_that_a_crash_left_creating(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let mut reserves = shop.link.trap(Step::Reserve);
    let request = request::order(&[("A", 1)]);
    spawn(shop.create_order(request.clone()));
    let order_id = reserves.next().await.order_id();
    shop.orders[0].kill();
    drop(reserves);
    shop.orders[0].start().await;

    let order = insist(|| shop.create_order(request.clone())).await.unwrap();

    assert_eq!(
        (order.state(), order.order_id),
        (OrderState::AwaitingPayment, order_id)
    );
    assert_eq!(shop.level("A").await, (5, 1, 2));
}

#[apply(on_both_databases)]
async fn money_that_arrives_while_an_order_is_creating_counts(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let mut reserves = shop.link.trap(Step::Reserve);
    let answer = spawn(shop.create_order(request::order(&[("A", 1)])));
    let reserve = reserves.next().await;
    let creating = shop.order(&reserve.order_id()).await;

    let noted = shop.update_order(request::note(&creating, "early")).await;
    noted.refused(Reason::InvalidState);
    shop.pay(&creating, 100).await;
    reserve.pass().await;

    let order = answer.await.unwrap().unwrap();
    assert_eq!(
        (order.state(), order.version, order.paid),
        (OrderState::Paid, 3, 100)
    );
}
