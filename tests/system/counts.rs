//! Counting the shelf while sales go on.

use tandem_tests::{count::Precondition, count_result::Result as Counted, *};

async fn results(api: &Api, batch: BatchSetStockRequest) -> Vec<String> {
    let results = api
        .batch_set_stock(batch)
        .await
        .unwrap()
        .results
        .into_iter();
    let described = results.map(|entry| match entry.result.unwrap() {
        Counted::Created(stock) => format!("created {}", stock.on_hand),
        Counted::Changed(stock) => format!("changed {}", stock.on_hand),
        Counted::Unchanged(stock) => format!("unchanged {}", stock.on_hand),
        Counted::Failure(failure) => failure.reason,
    });
    described.collect()
}

#[apply(on_both_databases)]
async fn a_stale_count_does_not_wipe_out_a_sale(on: Backend) {
    let shop = Shop::selling(5, on).await;
    shop.place_shipped(&[("A", 1)]).await;

    for stale in [
        Precondition::ExpectedVersion(1),
        Precondition::ExpectedOnHand(5),
    ] {
        let answer = shop.set_stock(request::set_stock(request::count("A", 7, Some(stale))));
        answer
            .await
            .refused(Reason::VersionConflict)
            .carries("current_version", 3);
    }

    assert_eq!(shop.level("A").await, (4, 0, 3));
}

#[apply(on_both_databases)]
async fn a_batch_of_counts_shows_its_conflict(on: Backend) {
    let shop = Shop::selling(5, on).await;
    shop.stock_up("B", 5).await;
    shop.hold("r1", &[("B", 1)]).await;
    let counts =
        ["A", "B"].map(|sku| request::count(sku, 7, Some(Precondition::ExpectedVersion(1))));

    let results = results(&shop, request::set_stocks(counts)).await;

    assert_eq!(results, ["changed 7", "VERSION_CONFLICT"]);
    assert_eq!(
        (shop.level("A").await, shop.level("B").await),
        ((7, 0, 2), (5, 1, 2))
    );
}

#[apply(on_both_databases)]
async fn a_trial_of_a_batch_foretells_its_results_and_stores_nothing(on: Backend) {
    let shop = Shop::selling(5, on).await;
    shop.stock_up("B", 5).await;
    let before = shop.all_stock(Default::default()).await;
    let batch = request::set_stocks([
        request::count("A", 5, Some(Precondition::Force(true))),
        request::count("B", 0, Some(Precondition::ExpectedOnHand(5))),
        request::count("C", 3, None),
        request::count("D", -1, None),
    ]);
    let expected = ["unchanged 5", "changed 0", "created 3", "INVALID_ARGUMENT"];

    let trial = BatchSetStockRequest {
        validate_only: true,
        ..batch.clone()
    };

    assert_eq!(results(&shop, trial).await, expected);
    assert_eq!(shop.all_stock(Default::default()).await, before);
    assert_eq!(results(&shop, batch).await, expected);
    assert_eq!(shop.level("B").await, (0, 0, 2));
}

#[apply(on_both_databases)]
async fn a_count_below_what_is_promised_stops_sales_but_not_shipping(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.place_paid(&[("A", 3)]).await;

    let count = request::count("A", 2, Some(Precondition::ExpectedOnHand(5)));
    assert_eq!(
        shop.set_stock(request::set_stock(count))
            .await
            .unwrap()
            .available,
        -1
    );

    let sale = shop.create_order(request::order(&[("A", 1)])).await;
    assert_eq!(sale.refused(Reason::OutOfStock).shortages[0].available, -1);
    let loss = shop.adjust_stock(request::adjust("A", -3)).await;
    loss.refused(Reason::OutOfStock);
    shop.ship(&order, &[]).await;
    assert_eq!(shop.level("A").await, (-1, 0, 4));
}
