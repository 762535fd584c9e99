//! Feeds: nothing missed and nothing twice, on any replica.

use std::time::Duration;

use tandem_tests::*;
use tokio::{spawn, time::timeout};

#[apply(on_both_databases)]
async fn a_consumer_resumes_on_another_replica_just_after_its_cursor(on: Backend) {
    let shop = Shop::replicated(on).await;
    shop.stock_up("A", 5).await;
    let mut feed = Api::clone(&shop)
        .event_feed(String::new(), false)
        .await
        .unwrap();
    assert_eq!(feed.next().await, Ok(vec![]));

    let order = shop.other().place(&[("A", 1)]).await;
    let mut seen = feed.take(1).await;
    shop.ship(&shop.pay(&order, 100).await, &[]).await;
    let mut resumed = shop.other().event_feed(feed.cursor, false).await.unwrap();
    seen.extend(resumed.take(2).await);

    assert_eq!(seen, shop.history(&order.order_id).await[1..]);
}

#[apply(on_both_databases)]
async fn a_feed_from_now_skips_the_past(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let mut feed = shop
        .other()
        .movement_feed(String::new(), true)
        .await
        .unwrap();
    assert_eq!(feed.next().await, Ok(vec![]));

    shop.hold("r1", &[("A", 1)]).await;

    assert_eq!(feed.take(1).await, shop.ledger("A").await[1..]);
    let garbled = shop
        .other()
        .movement_feed("not a cursor".into(), false)
        .await;
    garbled.map(drop).invalid("cursor");
}

#[apply(on_both_databases)]
async fn a_failed_order_reaches_the_feed_only_when_it_is_paid(on: Backend) {
    let shop = Shop::selling(0, on).await;
    let failure = shop.create_order(request::order(&[("A", 1)])).await;
    let failed = shop.order(&failure.unwrap_err().metadata["order_id"]).await;
    shop.pay(&failed, 100).await;

    let mut feed = shop.other().event_feed(String::new(), false).await.unwrap();

    let [event] = feed.take(1).await.try_into().unwrap();
    assert_eq!(
        (event.kind(), event.version, event.state(), event.refund_due),
        (OrderEventKind::PaymentRecorded, 3, OrderState::Failed, 100)
    );
}

#[apply(on_both_databases)]
async fn a_feed_does_not_skip_a_slow_commit(on: Backend) {
    const CHANCE_TO_OVERTAKE: Duration = Duration::from_millis(500);
    let shop = Shop::replicated(on).await;
    shop.stock_up("A", 5).await;
    shop.stock_up("B", 5).await;
    let mut feed = shop
        .other()
        .movement_feed(String::new(), true)
        .await
        .unwrap();
    feed.next().await.unwrap();
    let stalled = request::adjust("A", 1);
    let deliver = |api: Api, request: AdjustStockRequest| {
        spawn(async move { insist(|| api.adjust_stock(request.clone())).await })
    };

    let (slow, resume): (_, Box<dyn FnOnce()>) = match on {
        Backend::Postgres => {
            let commit = shop.inventory[0]
                .postgres_relay()
                .catch_commit(&stalled.request_id);
            let slow = deliver(Api::clone(&shop), stalled);
            let commit = commit.await;
            (slow, Box::new(|| commit.pass()))
        }
        Backend::Sqlite => {
            let lock = shop
                .database
                .lock(Service::Inventory, "stock", "true")
                .await;
            (deliver(Api::clone(&shop), stalled), Box::new(|| drop(lock)))
        }
    };
    let quick = deliver(shop.other(), request::adjust("B", 1));
    let mut seen = timeout(CHANCE_TO_OVERTAKE, feed.take(1))
        .await
        .unwrap_or_default();
    resume();
    slow.await.unwrap().unwrap();
    quick.await.unwrap().unwrap();

    shop.stock_up("C", 1).await;
    let mut resumed = Api::clone(&shop)
        .movement_feed(feed.cursor, false)
        .await
        .unwrap();
    seen.extend(resumed.take(3 - seen.len()).await);
    let mut skus = Vec::from_iter(seen.into_iter().map(|entry| entry.stock.unwrap().sku));
    skus.sort();
    assert_eq!(skus, ["A", "B", "C"]);
}
