//! Ids that make a call safe to repeat, and the order in which a call is checked.

use futures::future::join_all;
use tandem_tests::*;

#[apply(on_both_databases)]
async fn a_call_sent_many_times_at_once_does_its_work_once(on: Backend) {
    let shop = Shop::replicated(on).await;
    shop.stock_up("A", 5).await;
    let replicas = [Api::clone(&shop), shop.other()];
    let callers = || replicas.iter().cycle().take(20);

    let delivery = AdjustStockRequest {
        expected_version: Some(1),
        ..request::adjust("A", 5)
    };
    for stock in join_all(callers().map(|api| api.adjust_stock(delivery.clone()))).await {
        assert_eq!(stock.unwrap().on_hand, 10);
    }
    let purchase = request::order(&[("A", 1)]);
    let orders = join_all(callers().map(|api| api.create_order(purchase.clone()))).await;
    assert_eq!(orders, vec![orders[0].clone(); 20]);
    let cancel = request::cancel(orders[0].as_ref().unwrap(), &[]);
    for order in join_all(callers().map(|api| api.cancel_order(cancel.clone()))).await {
        assert_eq!(order.unwrap().version, 3);
    }

    assert_eq!(Books::balanced(&shop).await.orders.len(), 1);
    assert_eq!(shop.level("A").await, (10, 0, 4));
}

#[apply(on_both_databases)]
async fn a_repeat_gets_its_first_outcome_with_the_resource_as_it_is_now(on: Backend) {
    let shop = Shop::selling(1, on).await;
    let (placing, failing) = (request::order(&[("A", 1)]), request::order(&[("A", 1)]));
    let order = shop.create_order(placing.clone()).await.unwrap();
    let refusal = shop
        .create_order(failing.clone())
        .await
        .refused(Reason::OutOfStock);
    let noting = request::note(&order, "first");
    let cancelled = shop
        .cancel(&shop.update_order(noting.clone()).await.unwrap())
        .await;

    assert_eq!(shop.create_order(placing).await.unwrap(), cancelled);
    assert_eq!(shop.update_order(noting).await.unwrap(), cancelled);
    assert_eq!(shop.create_order(failing).await, Err(refusal));
    assert_eq!(shop.level("A").await, (1, 0, 3));
}

#[apply(on_both_databases)]
async fn a_request_id_is_bound_to_its_call_and_content_within_one_service(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.place(&[("A", 1)]).await;
    let id = || order.request_id.clone();

    let other_content = CreateOrderRequest {
        request_id: id(),
        ..request::order(&[("A", 2)])
    };
    shop.create_order(other_content)
        .await
        .refused(Reason::RequestIdReused);
    let other_call = CancelOrderRequest {
        request_id: id(),
        ..request::cancel(&order, &[])
    };
    shop.cancel_order(other_call)
        .await
        .refused(Reason::RequestIdReused);

    let adjust = |delta| AdjustStockRequest {
        request_id: id(),
        ..request::adjust("A", delta)
    };
    shop.adjust_stock(adjust(1)).await.unwrap();
    shop.adjust_stock(adjust(2))
        .await
        .refused(Reason::RequestIdReused);
    assert_eq!(shop.level("A").await, (6, 1, 3));
}

#[apply(on_both_databases)]
async fn a_providers_reference_is_bound_to_its_order_and_amount(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let (order, other) = (shop.place(&[("A", 1)]).await, shop.place(&[("A", 1)]).await);
    let pay = |order, amount| {
        shop.record_payment(RecordPaymentRequest {
            provider_reference: "transfer".into(),
            ..request::payment(order, amount)
        })
    };
    let refund = |amount| {
        shop.record_refund(RecordRefundRequest {
            provider_reference: "transfer".into(),
            ..request::refund(&order, amount)
        })
    };

    pay(&order, 100).await.unwrap();
    pay(&order, 99).await.refused(Reason::RequestIdReused);
    pay(&other, 100).await.refused(Reason::RequestIdReused);

    assert!(
        !refund(100).await.unwrap().duplicate,
        "refunds have references of their own"
    );
    assert!(refund(100).await.unwrap().duplicate);
    refund(99).await.refused(Reason::RequestIdReused);
}

#[apply(on_both_databases)]
async fn checks_run_as_arguments_repeat_existence_self_review_version_state(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop
        .ask_return(&shop.place_shipped(&[("A", 1)]).await, &[(0, 1)])
        .await;
    let decided = request::review(&order, Verdict::Rejected, &[]);
    shop.review_return(decided.clone()).await.unwrap();
    let mut review = ReviewReturnRequest {
        verdict: Verdict::Unspecified.into(),
        order_id: "ord_missing".into(),
        return_id: "missing".into(),
        actor: "submitter".into(),
        ..decided.clone()
    };
    let send = |review: &ReviewReturnRequest| shop.review_return(review.clone());

    // Everything is wrong with it. Each refusal is put right to bring out the next.
    send(&review).await.invalid("verdict");
    review.verdict = Verdict::Approved.into();
    send(&review).await.refused(Reason::RequestIdReused);
    review.request_id = request::fresh_id();
    send(&review)
        .await
        .refused(Reason::UnknownOrder)
        .carries("order_id", "ord_missing");
    review.order_id = decided.order_id;
    send(&review)
        .await
        .refused(Reason::UnknownReturn)
        .carries("return_id", "missing");
    review.return_id = decided.return_id;
    send(&review).await.refused(Reason::SelfReview);
    review.actor = decided.actor;
    send(&review)
        .await
        .refused(Reason::VersionConflict)
        .carries("expected_version", 5);
    review.expected_version = 6;
    send(&review).await.refused(Reason::InvalidState);
}
