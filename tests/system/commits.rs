//! Commits that are lost, blocked, rejected or left hanging.

use futures::future::join_all;
use tandem_tests::*;
use tokio::spawn;

#[apply(on_postgres)]
async fn a_commit_whose_acknowledgement_is_lost_counts_once() {
    let shop = Shop::selling(5, Backend::Postgres).await;
    let delivery = request::adjust("A", 1);
    let commit = shop.inventory[0]
        .postgres_relay()
        .catch_commit(&delivery.request_id);

    let first = spawn(shop.adjust_stock(delivery.clone()));
    commit.await.lose_acknowledgement();

    if let Err(failure) = first.await.unwrap() {
        assert_eq!(failure.known_reason(), Some(Reason::DatabaseUnavailable));
    }
    assert_eq!(shop.level("A").await, (6, 0, 2));
    insist(|| shop.adjust_stock(delivery.clone()))
        .await
        .unwrap();
    assert_eq!(shop.level("A").await, (6, 0, 2));
}

/// Delivers one unit of each of twenty items at once, and expects only "item-7" to fail.
async fn assert_fails_alone(shop: &Shop, reason: Reason) {
    let deliveries = skus().map(|sku| shop.adjust_stock(request::adjust(&sku, 1)));
    for (sku, answer) in skus().zip(join_all(deliveries).await) {
        let expected = if sku == "item-7" {
            Err(Some(reason))
        } else {
            Ok(1)
        };
        let outcome = answer.map(|stock| stock.on_hand);
        assert_eq!(
            outcome.map_err(|failure| failure.known_reason()),
            expected,
            "{sku}"
        );
    }
}

fn skus() -> impl Iterator<Item = String> {
    (0..20).map(|number| format!("item-{number}"))
}

async fn shop_of_twenty_items(on: Backend) -> Shop {
    let shop = Shop::open(on).await;
    let counts = skus().map(|sku| request::count(&sku, 0, None));
    shop.batch_set_stock(request::set_stocks(counts))
        .await
        .unwrap();
    shop
}

#[apply(on_postgres)]
async fn a_command_whose_row_an_outsider_keeps_locked_fails_alone() {
    let shop = shop_of_twenty_items(Backend::Postgres).await;

    let _lock = shop
        .database
        .lock(Service::Inventory, "stock", "sku = 'item-7'")
        .await;

    assert_fails_alone(&shop, Reason::DatabaseUnavailable).await;
}

#[apply(on_both_databases)]
async fn a_command_that_the_database_rejects_fails_alone_and_hides_the_cause(on: Backend) {
    let shop = shop_of_twenty_items(on).await;
    let rule = match on {
        Backend::Postgres => {
            "ALTER TABLE stock ADD CONSTRAINT house_rule CHECK (sku <> 'item-7' OR on_hand = 0)"
        }
        Backend::Sqlite => {
            "CREATE TRIGGER house_rule AFTER UPDATE ON stock WHEN new.sku = 'item-7'
             BEGIN SELECT raise(ABORT, 'house_rule'); END"
        }
    };
    shop.database.execute(Service::Inventory, rule).await;

    assert_fails_alone(&shop, Reason::Internal).await;

    let failure = shop
        .adjust_stock(request::adjust("item-7", 1))
        .await
        .unwrap_err();
    assert!(failure.metadata.contains_key("trace_id"));
    assert!(!format!("{failure:?}").contains("house_rule"));
    shop.inventory[0].logged("house_rule").await;
}

/// Lets the other replica deliver 100 units of "A" while `delivery` is on its way to its commit.
/// Returns the commit of the second attempt.
async fn overtake(shop: &Shop, delivery: &AdjustStockRequest) -> Commit {
    let relay = shop.inventory[0].postgres_relay();
    let first = relay.catch_commit(&delivery.request_id);
    spawn(shop.adjust_stock(delivery.clone()));
    let first = first.await;
    assert!(!first.holds_turn);
    shop.other()
        .adjust_stock(request::adjust("A", 100))
        .await
        .unwrap();
    let second = relay.catch_commit(&delivery.request_id);
    first.pass();
    let second = second.await;
    assert!(second.holds_turn);
    second
}

#[apply(on_postgres)]
async fn a_batch_that_another_replica_overtakes_writes_nothing_and_is_decided_again() {
    let shop = Shop::replicated(Backend::Postgres).await;
    shop.stock_up("A", 0).await;
    shop.stock_up("B", 0).await;
    // Another item, so that only the counter can tell.
    let delivery = request::adjust("B", 1);

    let commit = overtake(&shop, &delivery).await;
    assert_eq!(shop.level("B").await, (0, 0, 1));

    commit.pass();
    assert_eq!(shop.adjust_stock(delivery).await.unwrap().on_hand, 1);
    assert_eq!(shop.level("B").await, (1, 0, 2));
}

#[apply(on_postgres)]
async fn a_delayed_commit_cannot_land_after_a_refusal_that_did_not_see_it() {
    let shop = Shop::replicated(Backend::Postgres).await;
    shop.stock_up("A", 0).await;
    let delivery = request::adjust("A", 5);
    let relay = shop.inventory[0].postgres_relay();
    let delayed = relay.catch_commit(&delivery.request_id);
    spawn(shop.adjust_stock(delivery.clone()));
    let delayed = delayed.await;

    shop.other()
        .adjust_stock(request::adjust("A", -3))
        .await
        .refused(Reason::OutOfStock);
    let rerun = relay.catch_commit(&delivery.request_id);
    delayed.pass();

    let _held = rerun.await;
    assert_eq!(shop.level("A").await, (0, 0, 1));
}

#[apply(on_postgres)]
async fn a_row_that_moves_between_its_load_and_its_write_is_not_mistaken_for_another() {
    let shop = shop_of_twenty_items(Backend::Postgres).await;
    let delivery = request::adjust("item-7", 1);
    let commit = shop.inventory[0]
        .postgres_relay()
        .catch_commit(&delivery.request_id);
    let answer = spawn(shop.adjust_stock(delivery));
    let commit = commit.await;

    shop.database
        .execute(Service::Inventory, "CLUSTER stock USING stock_pkey")
        .await;
    commit.pass();

    answer.await.unwrap().unwrap();
    for sku in skus() {
        let expected = if sku == "item-7" {
            (1, 0, 2)
        } else {
            (0, 0, 1)
        };
        assert_eq!(shop.level(&sku).await, expected, "{sku}");
    }
}

#[apply(on_postgres)]
async fn a_replica_frozen_in_its_turn_does_not_block_the_other_for_good() {
    let shop = Shop::replicated(Backend::Postgres).await;
    shop.stock_up("A", 0).await;
    let (frozen_delivery, other_delivery) = (request::adjust("A", 1), request::adjust("A", 10));
    let commit = overtake(&shop, &frozen_delivery).await;
    shop.inventory[0].signal(Signal::STOP);

    let other = shop.other();
    let stock = insist(|| other.adjust_stock(other_delivery.clone())).await;
    assert_eq!(stock.unwrap().on_hand, 110);

    commit.pass();
    shop.inventory[0].signal(Signal::CONT);
    insist(|| shop.adjust_stock(frozen_delivery.clone()))
        .await
        .unwrap();
    assert_eq!(other.level("A").await, (111, 0, 4));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_refuses_writes_until_there_is_room_again() {
    let shop = Shop::selling(5, Backend::Sqlite).await;
    let delivery = request::adjust("A", 1);

    shop.inventory[0].set_disk_full(true);
    shop.adjust_stock(delivery.clone())
        .await
        .refused(Reason::DatabaseUnavailable);
    assert_eq!(shop.level("A").await, (5, 0, 1));

    shop.inventory[0].set_disk_full(false);
    shop.adjust_stock(delivery).await.unwrap();
    assert_eq!(shop.level("A").await, (6, 0, 2));
}
