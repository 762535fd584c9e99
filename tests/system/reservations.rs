//! Holding stock and giving it back, straight through inventory.

use futures::future::join_all;
use tandem_tests::{batch_apply_request::operation::Operation, *};

#[apply(on_both_databases)]
async fn a_release_reverses_its_own_movement_and_keeps_later_sales(on: Backend) {
    let shop = Shop::selling(100, on).await;
    shop.hold("r1", &[("A", 2)]).await;
    shop.hold("r2", &[("A", 3)]).await;
    shop.settle(request::settle("r2", 1, "A", [3, 0, 0]))
        .await
        .unwrap();

    shop.release(request::release("r1")).await.unwrap();

    assert_eq!(shop.level("A").await, (97, 0, 5));
    let last = shop.ledger("A").await.pop().unwrap();
    assert_eq!(
        (
            last.kind(),
            last.on_hand_delta,
            last.reserved_delta,
            last.reverses_version
        ),
        (MovementKind::Release, 0, -2, 2)
    );
}

#[apply(on_both_databases)]
async fn a_release_that_arrives_first_refuses_its_late_reserve(on: Backend) {
    let shop = Shop::replicated(on).await;
    shop.stock_up("A", 5).await;

    let releases = [&*shop, &shop.other(), &*shop].map(|api| api.release(request::release("r1")));
    for answer in join_all(releases).await {
        assert_eq!(answer.unwrap().state(), ReservationState::Released);
    }

    let late = shop.reserve(request::reserve("r1", &[("A", 1)])).await;
    late.refused(Reason::ReservationReleased);
    assert_eq!(shop.level("A").await, (5, 0, 1));
}

#[apply(on_both_databases)]
async fn an_undone_reservation_does_not_replay_as_a_success(on: Backend) {
    let shop = Shop::selling(5, on).await;
    shop.hold("r1", &[("A", 1)]).await;
    shop.release(request::release("r1")).await.unwrap();

    let again = shop.reserve(request::reserve("r1", &[("A", 1)])).await;
    again.refused(Reason::ReservationReleased);
    let shipped = shop.settle(request::settle("r1", 1, "A", [1, 0, 0])).await;
    shipped.refused(Reason::ExceedsRemaining);

    assert_eq!(shop.level("A").await, (5, 0, 3));
}

#[apply(on_both_databases)]
async fn a_refused_reservation_stays_refused_after_a_delivery_and_a_release(on: Backend) {
    let shop = Shop::selling(1, on).await;
    let reserve = || shop.reserve(request::reserve("r1", &[("A", 2)]));
    let first = reserve().await.refused(Reason::OutOfStock);

    shop.adjust_stock(request::adjust("A", 10)).await.unwrap();
    let released = shop.release(request::release("r1")).await.unwrap();

    assert_eq!(released.state(), ReservationState::Refused);
    assert_eq!(reserve().await, Err(first));
    let settled = shop.settle(request::settle("r1", 1, "A", [0, 2, 0])).await;
    settled.refused(Reason::InvalidState);
    assert_eq!(shop.level("A").await, (11, 0, 2));
}

#[apply(on_both_databases)]
async fn a_release_checks_the_reservations_version_only_while_it_holds_stock(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let held = shop.hold("r1", &[("A", 1)]).await;
    shop.hold("r2", &[("A", 1)]).await;
    let release = |version| {
        shop.release(ReleaseRequest {
            expected_version: Some(version),
            ..request::release("r1")
        })
    };

    let stale = release(9).await.refused(Reason::VersionConflict);
    stale.carries("current_version", held.version);
    let released = release(held.version).await.unwrap();

    assert_eq!(release(9).await, Ok(released));
    assert_eq!(shop.level("A").await, (5, 1, 4));
}

#[apply(on_both_databases)]
async fn settles_may_repeat_and_arrive_out_of_order(on: Backend) {
    let shop = Shop::selling(10, on).await;
    shop.hold("r1", &[("A", 5)]).await;
    let settle = |version, totals| shop.settle(request::settle("r1", version, "A", totals));

    let latest = settle(6, [3, 2, 1]).await.unwrap();

    assert_eq!(
        (latest.state(), latest.owner_version),
        (ReservationState::Shipped, 6)
    );
    assert_eq!(settle(4, [2, 0, 0]).await.unwrap(), latest);
    assert_eq!(settle(6, [3, 2, 1]).await.unwrap(), latest);
    for impossible in [[2, 2, 1], [4, 2, 1], [3, 2, 4]] {
        settle(7, impossible)
            .await
            .refused(Reason::ExceedsRemaining);
    }
    assert_eq!(shop.level("A").await, (8, 0, 5));
}

#[apply(on_both_databases)]
async fn each_operation_of_a_batch_has_its_own_result(on: Backend) {
    use batch_apply_response::result::Result::{Failure, Reservation};
    let shop = Shop::selling(3, on).await;
    let batch = request::apply_all([
        Operation::Reserve(request::reserve("r1", &[("A", 2)])),
        Operation::Reserve(request::reserve("r2", &[("A", 2)])),
        Operation::Reserve(request::reserve("r3", &[("A", 0)])),
        Operation::Settle(request::settle("r4", 1, "A", [1, 0, 0])),
        Operation::Release(request::release("r1")),
    ]);

    let results = shop.batch_apply(batch).await.unwrap().results.into_iter();

    let outcomes = results.map(|entry| match entry.result.unwrap() {
        Reservation(reservation) => Ok((reservation.state(), reservation.lines.len())),
        Failure(failure) => Err(failure.known_reason().unwrap()),
    });
    let expected = [
        Ok((ReservationState::Held, 0)),
        Err(Reason::OutOfStock),
        Err(Reason::InvalidArgument),
        Err(Reason::UnknownReservation),
        Ok((ReservationState::Released, 0)),
    ];
    assert_eq!(Vec::from_iter(outcomes), expected);
    assert_eq!(shop.level("A").await, (3, 0, 3));
}
