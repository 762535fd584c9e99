//! Shipping, cancelling and returning.

use tandem_tests::*;
use tokio::join;

#[apply(on_both_databases)]
async fn a_repeated_ship_call_ships_once(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.place_paid(&[("A", 2)]).await;
    let request = request::ship(&order, &[(0, 1)]);

    shop.ship_order(request.clone()).await.unwrap();
    shop.ship_order(request).await.unwrap();

    assert_eq!(
        shop.settled(&order.order_id).await.state(),
        OrderState::PartlyShipped
    );
    assert_eq!(
        shop.event_kinds(&order.order_id).await[3..],
        [OrderEventKind::Shipped]
    );
    assert_eq!(shop.level("A").await, (4, 1, 3));
}

#[apply(on_both_databases)]
async fn a_cancel_does_not_restock_what_has_left(on: Backend) {
    let shop = Shop::selling(10, on).await;
    let order = shop
        .ship(&shop.place_paid(&[("A", 5)]).await, &[(0, 2)])
        .await;

    let order = shop.cancel(&order).await;

    assert_eq!(
        (order.state(), order.lines[0].cancelled, order.refund_due),
        (OrderState::Shipped, 3, 300)
    );
    assert_eq!(shop.level("A").await, (8, 0, 4));
}

#[apply(on_both_databases)]
async fn a_line_named_twice_is_summed_and_a_line_that_is_not_there_is_invalid(on: Backend) {
    let shop = Shop::selling(10, on).await;
    let order = shop.place_paid(&[("A", 3)]).await;
    let ship = |lines| shop.ship_order(request::ship(&order, lines));

    ship(&[(1, 1)]).await.invalid("lines");
    ship(&[(0, 2), (0, 2)])
        .await
        .refused(Reason::ExceedsRemaining);

    assert_eq!(ship(&[(0, 1), (0, 1)]).await.unwrap().lines[0].shipped, 2);
}

#[apply(on_both_databases)]
async fn of_two_reviewers_one_decides_and_the_other_learns_who(on: Backend) {
    let shop = Shop::replicated(on).await;
    shop.stock_up("A", 5).await;
    let order = shop
        .ask_return(&shop.place_shipped(&[("A", 1)]).await, &[(0, 1)])
        .await;
    let review = |api: &Api, reviewer: &str, verdict| {
        api.review_return(ReviewReturnRequest {
            actor: reviewer.into(),
            ..request::review(&order, verdict, &[])
        })
    };

    let (approval, rejection) = join!(
        review(&shop, "approver", Verdict::Approved),
        review(&shop.other(), "rejecter", Verdict::Rejected),
    );

    let (winner, verdict, lost) = match approval {
        Ok(_) => ("approver", Verdict::Approved, rejection),
        Err(_) => ("rejecter", Verdict::Rejected, approval),
    };
    lost.refused(Reason::VersionConflict)
        .carries("last_actor", winner)
        .carries("current_version", 6)
        .carries("current_state", "SHIPPED")
        .carries("last_event", "RETURN_REVIEWED");
    let order = shop.order(&order.order_id).await;
    let stored = order.returns[0].review.as_ref().unwrap();
    assert_eq!(
        (order.version, &*stored.reviewer, stored.verdict()),
        (6, winner, verdict)
    );
}

#[apply(on_both_databases)]
async fn an_old_page_cannot_review_a_new_return(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let first = shop
        .ask_return(&shop.place_shipped(&[("A", 1)]).await, &[(0, 1)])
        .await;
    let rejected = shop.review_return(request::review(&first, Verdict::Rejected, &[]));
    let second = shop.ask_return(&rejected.await.unwrap(), &[(0, 1)]).await;

    let late_approval = shop.review_return(ReviewReturnRequest {
        expected_version: second.version,
        ..request::review(&first, Verdict::Approved, &[])
    });

    late_approval.await.refused(Reason::InvalidState);
    assert_eq!(second.returns[1].review, None);
    assert_eq!(shop.order(&second.order_id).await, second);
}

#[apply(on_both_databases)]
async fn an_approved_return_is_owed_in_full_and_restocks_only_what_is_fit(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop
        .ask_return(&shop.place_shipped(&[("A", 3)]).await, &[(0, 2)])
        .await;
    assert_eq!(order.refund_due, 0);
    let approve = |restock| shop.review_return(request::review(&order, Verdict::Approved, restock));

    approve(&[(0, 3)]).await.refused(Reason::ExceedsRemaining);
    approve(&[(0, 1)]).await.unwrap();

    let order = shop.settled(&order.order_id).await;
    assert_eq!((order.lines[0].returned, order.refund_due), (2, 200));
    assert_eq!(shop.level("A").await, (3, 0, 4));
    assert_eq!(shop.ledger("A").await[3].kind(), MovementKind::Restock);
}

#[apply(on_both_databases)]
async fn an_order_takes_a_hundred_returns_and_no_more(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let mut order = shop.place_shipped(&[("A", 1)]).await;
    for _ in 0..100 {
        let submitted = shop.ask_return(&order, &[(0, 1)]).await;
        let rejection = request::review(&submitted, Verdict::Rejected, &[]);
        order = shop.review_return(rejection).await.unwrap();
    }

    let one_more = shop.submit_return(request::submit_return(&order, &[(0, 1)]));

    one_more.await.refused(Reason::InvalidState);
    let history = shop.history(&order.order_id).await;
    assert_eq!(
        Vec::from_iter(history.iter().map(|event| event.version)),
        Vec::from_iter(1..=204)
    );
}
