//! Payments and refunds: none is lost, and none counts twice.

use tandem_tests::*;
use tokio::join;

/// The state, `paid`, `refunded` and `refund_due`.
fn account(order: &Order) -> (OrderState, i64, i64, i64) {
    (order.state(), order.paid, order.refunded, order.refund_due)
}

#[apply(on_both_databases)]
async fn a_webhook_delivered_twice_at_once_counts_once(on: Backend) {
    let shop = Shop::replicated(on).await;
    shop.stock_up("A", 5).await;
    let order = shop.place(&[("A", 1)]).await;
    let payment = request::payment(&order, 100);

    let answers = join!(
        shop.record_payment(payment.clone()),
        shop.other().record_payment(payment)
    );

    let mut answers = [answers.0, answers.1]
        .map(Result::unwrap)
        .map(|answer| (answer.outcome(), answer.duplicate));
    answers.sort();
    assert_eq!(
        answers,
        [
            (PaymentOutcome::Applied, false),
            (PaymentOutcome::Applied, true)
        ]
    );
    assert_eq!(
        account(&shop.order(&order.order_id).await),
        (OrderState::Paid, 100, 0, 0)
    );
    assert_eq!(
        shop.event_kinds(&order.order_id).await[2..],
        [OrderEventKind::PaymentRecorded]
    );
}

#[apply(on_both_databases)]
async fn the_database_itself_refuses_a_second_record_of_a_payment(on: Backend) {
    let shop = Shop::selling(1, on).await;
    shop.place_paid(&[("A", 1)]).await;

    let rest = "order_id, kind, state, refund_due, time, customer_id, currency, caller, trace_id";
    for (version, reference) in [(8, "reference"), (9, "'another'")] {
        let copy = format!(
            "INSERT INTO events (version, reference, {rest}) \
             SELECT {version}, {reference}, {rest} FROM transfers WHERE true ON CONFLICT DO NOTHING"
        );
        shop.database.execute(Service::Orders, &copy).await;
        let copies = shop.database.rows(Service::Orders, "transfers").await - 1;
        assert_eq!(copies, usize::from(reference != "reference"));
    }
}

#[apply(on_both_databases)]
async fn a_real_second_payment_is_kept_and_owed_back(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.place_paid(&[("A", 1)]).await;

    assert_eq!(
        account(&shop.pay(&order, 100).await),
        (OrderState::Paid, 200, 0, 100)
    );
    assert_eq!(
        account(&shop.refund(&order, 100).await),
        (OrderState::Paid, 200, 100, 0)
    );
}

#[apply(on_both_databases)]
async fn a_late_payment_does_not_revive_a_cancelled_order(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.cancel(&shop.place(&[("A", 2)]).await).await;

    let late = shop
        .record_payment(request::payment(&order, 200))
        .await
        .unwrap();

    assert_eq!(late.outcome(), PaymentOutcome::NotPayable);
    assert_eq!(
        account(&late.order.unwrap()),
        (OrderState::Cancelled, 200, 0, 200)
    );
    assert_eq!(shop.level("A").await, (5, 0, 3));
}

#[apply(on_both_databases)]
async fn a_chargeback_is_recorded_although_nothing_was_due(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.place_shipped(&[("A", 1)]).await;

    assert_eq!(
        account(&shop.refund(&order, 100).await),
        (OrderState::Shipped, 100, 100, 0)
    );
    let beyond = shop.record_refund(request::refund(&order, 1)).await;
    beyond.refused(Reason::ExceedsRemaining);
}

#[apply(on_both_databases)]
async fn a_refund_that_bounces_is_due_again(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.cancel(&shop.place_paid(&[("A", 1)]).await).await;

    assert_eq!(
        account(&shop.refund(&order, 100).await),
        (OrderState::Cancelled, 100, 100, 0)
    );
    assert_eq!(
        account(&shop.pay(&order, 100).await),
        (OrderState::Cancelled, 200, 100, 100)
    );
}

#[apply(on_both_databases)]
async fn part_payments_add_up_under_the_orders_one_payment_id(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.place(&[("A", 1)]).await;
    let start = || shop.start_payment(request::start_payment(&order));
    let started = start().await.unwrap();
    assert_eq!(start().await.unwrap(), started);
    let part = |amount| RecordPaymentRequest {
        key: Some(record_payment_request::Key::PaymentId(
            started.payment_id.clone(),
        )),
        ..request::payment(&order, amount)
    };

    let (first, rest) = (part(60), part(50));
    let mut outcomes = Vec::new();
    for payment in [first.clone(), rest, first] {
        let answer = shop.record_payment(payment).await.unwrap();
        outcomes.push((answer.outcome(), answer.duplicate));
    }

    use PaymentOutcome::{Applied, Partial};
    assert_eq!(
        outcomes,
        [(Partial, false), (Applied, false), (Partial, true)]
    );
    let by_payment_id = GetOrderRequest {
        key: Some(get_order_request::Key::PaymentId(
            started.payment_id.clone(),
        )),
        ..Default::default()
    };
    let found = shop.get_order(by_payment_id).await.unwrap();
    assert_eq!(account(&found), (OrderState::Paid, 110, 0, 10));
    start().await.refused(Reason::InvalidState);
}

#[apply(on_both_databases)]
async fn a_payment_in_another_currency_is_refused_logged_and_counted(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.place(&[("A", 1)]).await;
    let pay_in = |currency: &str| {
        shop.record_payment(RecordPaymentRequest {
            currency: currency.into(),
            ..request::payment(&order, 100)
        })
    };

    pay_in("USD").await.invalid("currency");

    shop.orders[0].logged("USD").await;
    let counter = "tandem_foreign_currency_payments_total";
    shop.orders[0].until_metric(counter, &[], 1.0).await;
    let paid = pay_in("eur").await.unwrap().order.unwrap();
    assert_eq!(account(&paid), (OrderState::Paid, 100, 0, 0));
}
