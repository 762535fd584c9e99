//! What Prometheus is told.

use tandem_tests::*;

#[apply(on_both_databases)]
async fn calls_are_counted_by_method_and_reason_and_never_by_id(on: Backend) {
    let shop = Shop::open(on).await;
    shop.stock_up("distinctive-sku", 1).await;
    let order = shop.place(&[("distinctive-sku", 1)]).await;
    for _ in 0..2 {
        let answer = shop
            .create_order(request::order(&[("distinctive-sku", 1)]))
            .await;
        answer.refused(Reason::OutOfStock);
    }
    shop.pay(&order, 100).await;
    shop.cancel_order(request::cancel(&order, &[]))
        .await
        .refused(Reason::VersionConflict);

    let create = r#"method="CreateOrder""#;
    let expected: [(_, &[_], _); 6] = [
        ("tandem_calls_total", &[create, r#"reason="OK""#], 1.0),
        (
            "tandem_calls_total",
            &[create, r#"reason="OUT_OF_STOCK""#],
            2.0,
        ),
        ("tandem_call_duration_seconds_count", &[create], 3.0),
        ("tandem_conflicts_total", &[r#"resource="order""#], 1.0),
        ("tandem_compensations_total", &[], 0.0),
        ("tandem_ready", &[], 1.0),
    ];
    for (name, labels, value) in expected {
        assert_eq!(
            shop.orders[0].metric(name, labels).await,
            value,
            "{name}{labels:?}"
        );
    }
    for replica in shop.every_replica() {
        let (_, page) = replica.admin("/metrics").await.unwrap();
        for name in [
            "batch_size_bucket",
            "commit_duration_seconds_bucket",
            "queue_depth",
        ] {
            assert!(
                page.contains(&format!("\ntandem_{name}{{")),
                "no {name} in {page}"
            );
        }
        for private in ["distinctive-sku", &order.order_id] {
            assert!(!page.contains(private), "{page}");
        }
    }
}

#[apply(on_both_databases)]
async fn a_compensation_is_counted_and_shows_as_pending_until_it_is_confirmed(on: Backend) {
    let shop = Shop::selling(1, on).await;
    let orders = &shop.orders[0];
    let cutting = shop
        .link
        .trap_where(|call| call.method() == "BatchApply")
        .for_each(|_| async {});

    let answer = shop.create_order(request::order(&[("A", 1)])).await;

    answer.refused(Reason::CreationAborted);
    assert!(orders.metric("tandem_retries_total", &[]).await >= 3.0);
    orders
        .until_metric("tandem_pending_stock_updates", &[], 1.0)
        .await;
    let age = "tandem_pending_stock_update_oldest_age_seconds";
    until("its age to show", || async {
        orders.metric(age, &[]).await > 0.0
    })
    .await;

    drop(cutting);
    orders
        .until_metric("tandem_pending_stock_updates", &[], 0.0)
        .await;
    orders.until_metric(age, &[], 0.0).await;
    assert_eq!(orders.metric("tandem_compensations_total", &[]).await, 1.0);
}
