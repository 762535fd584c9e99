//! What is forgotten after `--retention`, and what never is.

use futures::future::join_all;
use tandem_tests::*;

/// Makes everything stored so far two days older.
async fn age(shop: &Shop, on: Backend) {
    let days = match on {
        Backend::Postgres => "interval '2 days'",
        Backend::Sqlite => "2 * 86400 * 1000000",
    };
    for (service, table) in [
        (Service::Orders, "orders"),
        (Service::Inventory, "reservations"),
    ] {
        let sql = format!(
            "UPDATE requests SET create_time = create_time - {days};
             UPDATE {table} SET create_time = create_time - {days}, update_time = update_time - {days}"
        );
        shop.database.execute(service, &sql).await;
    }
}

#[apply(on_both_databases)]
async fn only_old_ids_and_failures_that_left_no_trace_are_pruned(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let fail = async || {
        let failure = shop.create_order(request::order(&[("missing", 1)])).await;
        shop.order(&failure.unwrap_err().metadata["order_id"]).await
    };
    let refuse = |id| shop.reserve(request::reserve(id, &[("A", 99)]));
    let purchase = request::order(&[("A", 1)]);
    let cancelled = shop
        .cancel(&shop.create_order(purchase.clone()).await.unwrap())
        .await;
    let paid_for = shop.pay(&fail().await, 100).await;
    let delivery = request::adjust("A", 1);
    shop.adjust_stock(delivery.clone()).await.unwrap();
    refuse("old-refusal").await.refused(Reason::OutOfStock);
    shop.release(request::release("old-tombstone"))
        .await
        .unwrap();
    // More than one chunk's worth.
    join_all((0..600).map(|_| fail())).await;
    age(&shop, on).await;
    let recent = fail().await;
    refuse("recent-refusal").await.refused(Reason::OutOfStock);
    let recent_delivery = request::adjust("A", 10);
    shop.adjust_stock(recent_delivery.clone()).await.unwrap();

    shop.every_replica().for_each(Replica::kill);
    shop.set("TANDEM_RETENTION", "1d");
    let shop = shop.started().await;

    let api = shop.other();
    let rows = |service, table| shop.database.rows(service, table);
    until("pruning to end", || async {
        rows(Service::Orders, "orders").await <= 3
            && rows(Service::Inventory, "reservations").await <= 3
            && rows(Service::Inventory, "requests").await <= 1
    })
    .await;
    let books = Books::balanced(&api).await;
    let kept = [&cancelled, &paid_for, &recent].map(|order| &order.order_id);
    assert_eq!(Vec::from_iter(books.orders.keys()), kept);
    assert_eq!(
        Vec::from_iter(books.reservations.keys()),
        [kept[0], kept[2], "recent-refusal"]
    );
    // An order's own row is its first event.
    assert_eq!(rows(Service::Orders, "events").await, 2 + 2 + 1);
    until("only the orders' request ids to be left", || async {
        rows(Service::Orders, "requests").await == 3
    })
    .await;
    assert_eq!(
        api.create_order(purchase).await.unwrap().order_id,
        cancelled.order_id
    );
    assert_eq!(api.adjust_stock(recent_delivery).await.unwrap().on_hand, 16);
    assert_eq!(api.adjust_stock(delivery).await.unwrap().on_hand, 17);
}

#[tokio::test]
async fn a_retention_under_a_day_is_refused() {
    let shop = Shop::prepare(Backend::Sqlite).await;
    shop.set("TANDEM_RETENTION", "23h");

    for replica in shop.every_replica() {
        replica.spawn();
        assert_eq!(replica.exit().await.code(), Some(1));
        assert!(
            replica
                .log()
                .concat()
                .contains("--retention must be at least 1d")
        );
    }
}
