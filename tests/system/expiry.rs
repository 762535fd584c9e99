//! The deadline for payment.

use std::{
    process::Command,
    time::{Duration, SystemTime},
};

use futures::future::join_all;
use prost_types::Timestamp;
use tandem_tests::*;

fn time(timestamp: Option<Timestamp>) -> SystemTime {
    timestamp.unwrap().try_into().unwrap()
}

#[apply(on_both_databases)]
async fn an_unpaid_order_expires_and_owes_back_its_part_payment(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.create_order(request::order_payable_for(1, &[("A", 2)]));
    let order = shop.pay(&order.await.unwrap(), 50).await;

    shop.order_in(&order.order_id, OrderState::Expired).await;

    let order = shop.settled(&order.order_id).await;
    assert_eq!(
        (order.version, order.lines[0].cancelled, order.refund_due),
        (4, 2, 50)
    );
    assert!(time(order.update_time) >= time(order.pay_by));
    assert_eq!(shop.level("A").await, (5, 0, 3));
}

#[apply(on_both_databases)]
async fn a_payment_at_the_deadline_either_pays_or_is_owed_back(on: Backend) {
    let shop = &Shop::replicated(on).await;
    shop.stock_up("A", 40).await;

    let payments = (0..40).map(|step| async move {
        let order = shop.create_order(request::order_payable_for(1, &[("A", 1)]));
        let order = order.await.unwrap();
        pass_time(order.pay_by, Duration::from_millis(25) * step).await;
        shop.other()
            .record_payment(request::payment(&order, 100))
            .await
            .unwrap()
    });

    let mut paid = 0;
    for payment in join_all(payments).await {
        let outcome = payment.outcome();
        let order = shop.settled(&payment.order.unwrap().order_id).await;
        let held = shop.reservation(&order.order_id).await.state();
        let expected = match outcome {
            PaymentOutcome::Applied => (OrderState::Paid, 0, ReservationState::Held),
            _ => (OrderState::Expired, 100, ReservationState::Released),
        };
        assert_eq!((order.state(), order.refund_due, held), expected);
        paid += i64::from(outcome == PaymentOutcome::Applied);
    }
    assert_eq!(shop.stock("A").await.reserved, paid);
}

#[apply(on_both_databases)]
async fn an_order_given_more_time_outlives_its_first_deadline(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let place = || shop.create_order(request::order_payable_for(5, &[("A", 1)]));
    let (extended, left) = (place().await.unwrap(), place().await.unwrap());
    let move_deadline = |pay_by: SystemTime| {
        shop.update_order(UpdateOrderRequest {
            note: None,
            pay_by: Some(pay_by.into()),
            ..request::note(&extended, "")
        })
    };

    move_deadline(time(extended.create_time))
        .await
        .invalid("pay_by");
    let later = time(extended.pay_by) + Duration::from_secs(3600);
    let extended = move_deadline(later).await.unwrap();
    shop.order_in(&left.order_id, OrderState::Expired).await;

    assert_eq!(
        (extended.state(), time(extended.pay_by)),
        (OrderState::AwaitingPayment, later)
    );
    assert_eq!(shop.order(&extended.order_id).await, extended);
}

#[apply(on_postgres)]
async fn an_order_that_turns_up_long_past_its_deadline_still_expires() {
    let shop = Shop::selling(5, Backend::Postgres).await;
    let order = shop.place(&[("A", 2)]).await;

    // As after a failover that lost its payment.
    let change = "UPDATE orders SET pay_by = now() - interval '1 day'";
    shop.database.execute(Service::Orders, change).await;

    shop.order_in(&order.order_id, OrderState::Expired).await;
    shop.settled(&order.order_id).await;
    assert_eq!(shop.level("A").await, (5, 0, 3));
}

#[apply(on_postgres)]
async fn deadlines_follow_the_databases_clock_and_not_a_replicas() {
    const WINDOW: Duration = Duration::from_secs(60);
    const SKEW: Duration = Duration::from_secs(300);
    let shop = Shop::prepare_replicated(Database::create(Backend::Postgres).await).await;
    let mut faketime = Command::new("faketime");
    let library = faketime
        .args(["-m", "now", "printenv", "LD_PRELOAD"])
        .output()
        .unwrap();
    let ahead = &shop.orders[1];
    ahead.set(
        "LD_PRELOAD",
        String::from_utf8(library.stdout).unwrap().trim(),
    );
    ahead.set("FAKETIME", format!("+{}", SKEW.as_secs()));
    ahead.set("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    let shop = shop.started().await;
    shop.stock_up("A", 2).await;
    let logged = shop.orders[1].logged("listening").await;
    let its_time = time(logged["timestamp"].as_str().unwrap().parse().ok());
    assert!(
        its_time > SystemTime::now() + SKEW / 2,
        "its clock is not ahead"
    );

    let started = SystemTime::now();
    let place = |api: &Api| api.create_order(request::order_payable_for(60, &[("A", 1)]));
    let orders = join_all([place(&shop), place(&shop.other())]).await;
    let placed = SystemTime::now();

    for order in orders.into_iter().map(Result::unwrap) {
        assert!((started + WINDOW..placed + WINDOW).contains(&time(order.pay_by)));
        shop.order_in(&order.order_id, OrderState::Expired).await;
        assert!(SystemTime::now() >= started + WINDOW);
    }
}
