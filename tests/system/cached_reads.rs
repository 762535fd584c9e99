//! Reads that allow a stale answer. The tests change a row behind the service's back, as another
//! replica would, to tell a cached answer from a current one.

use std::time::Duration;

use tandem_tests::*;
use tokio::time::sleep;

fn cached(sku: &str, min_version: i64) -> GetStockRequest {
    GetStockRequest {
        max_staleness: request::seconds(10),
        min_version,
        ..request::get_stock(sku)
    }
}

async fn sell_out_unnoticed(shop: &Shop) {
    let sql = "UPDATE stock SET on_hand = 0, version = version + 1";
    shop.database.execute(Service::Inventory, sql).await;
}

#[apply(on_both_databases)]
async fn only_a_read_that_allows_it_gets_a_stale_answer(on: Backend) {
    let shop = Shop::selling(5, on).await;
    shop.get_stock(cached("A", 0)).await.unwrap();
    sell_out_unnoticed(&shop).await;

    assert_eq!(shop.get_stock(cached("A", 1)).await.unwrap().on_hand, 5);
    let sale = shop.reserve(request::reserve("r1", &[("A", 1)])).await;
    sale.refused(Reason::OutOfStock);
    assert_eq!(shop.stock("A").await.on_hand, 0);
}

#[apply(on_both_databases)]
async fn a_cached_answer_is_neither_older_nor_of_a_lower_version_than_asked(on: Backend) {
    const SHORT: Duration = Duration::from_millis(20);
    let shop = Shop::selling(5, on).await;
    shop.get_stock(cached("A", 0)).await.unwrap();

    sell_out_unnoticed(&shop).await;
    assert_eq!(shop.get_stock(cached("A", 2)).await.unwrap().version, 2);

    sell_out_unnoticed(&shop).await;
    sleep(SHORT).await;
    let mut read = cached("A", 0);
    read.max_staleness = SHORT.try_into().ok();
    assert_eq!(shop.get_stock(read.clone()).await.unwrap().version, 3);
    read.max_staleness = request::seconds(11);
    shop.get_stock(read).await.invalid("max_staleness");
}

#[apply(on_both_databases)]
async fn a_batch_read_warms_the_cache_and_names_what_is_missing(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let batch = shop.batch_get_stock(BatchGetStockRequest {
        items: vec![request::item("A"), request::item("B")],
        max_staleness: request::seconds(10),
    });
    let batch = batch.await.unwrap();
    sell_out_unnoticed(&shop).await;

    assert_eq!(
        batch.stocks,
        [shop.get_stock(cached("A", 0)).await.unwrap()]
    );
    assert_eq!(
        Vec::from_iter(batch.missing.iter().map(|item| &item.sku)),
        ["B"]
    );
}

#[apply(on_both_databases)]
async fn a_commit_refreshes_its_own_replicas_cache(on: Backend) {
    let shop = Shop::open(on).await;
    let missing = shop.get_stock(cached("A", 0)).await;
    missing.refused(Reason::UnknownStock).carries("sku", "A");
    shop.stock_up("A", 5).await;
    assert_eq!(shop.get_stock(cached("A", 0)).await.unwrap().available, 5);

    let order = shop.place(&[("A", 1)]).await;
    let read = GetOrderRequest {
        max_staleness: request::seconds(10),
        ..request::get_order(&order.order_id)
    };
    assert_eq!(shop.get_order(read.clone()).await.unwrap(), order);
    let paid = shop.pay(&order, 100).await;

    assert_eq!(shop.get_order(read).await.unwrap(), paid);
    assert_eq!(shop.get_stock(cached("A", 0)).await.unwrap().available, 4);
}
