//! Listings: their filters, their order and their pages.

use futures::future::join_all;
use tandem_tests::{list_movements_request::Subject, *};

fn skus(stocks: Vec<Stock>) -> Vec<String> {
    let name = |stock: Stock| format!("{}@{}", stock.sku, stock.location);
    stocks.into_iter().map(name).collect()
}

#[apply(on_both_databases)]
async fn each_filter_selects_its_orders_newest_first(on: Backend) {
    let shop = Shop::selling(10, on).await;
    let unpaid = shop.create_order(CreateOrderRequest {
        customer_id: "other".into(),
        ..request::order(&[("A", 1)])
    });
    let unpaid = unpaid.await.unwrap();
    let paid = shop.place_paid(&[("A", 1)]).await;
    let owed = shop.cancel(&shop.place_paid(&[("A", 1)]).await).await;
    let returning = shop
        .ask_return(&shop.place_shipped(&[("A", 1)]).await, &[(0, 1)])
        .await;
    let failure = shop.create_order(request::order(&[("A", 99)])).await;
    let failed = shop.order(&failure.unwrap_err().metadata["order_id"]).await;
    let failed = shop.pay(&failed, 100).await;

    type Filter = fn(&mut ListOrdersRequest);
    let cases: [(Filter, &[&Order]); 9] = [
        (|_| {}, &[&returning, &owed, &paid, &unpaid]),
        (
            |list| list.customer_id = "customer".into(),
            &[&returning, &owed, &paid],
        ),
        (|list| list.set_state(OrderState::Paid), &[&paid]),
        (|list| list.set_state(OrderState::Failed), &[&failed]),
        (|list| list.refund_due = true, &[&failed, &owed]),
        (|list| list.return_under_review = true, &[&returning]),
        (|list| list.stock_update_pending = true, &[]),
        (
            |list| (list.refund_due, list.state) = (true, OrderState::Cancelled.into()),
            &[&owed],
        ),
        (
            |list| (list.refund_due, list.customer_id) = (true, "other".into()),
            &[],
        ),
    ];
    for (filter, expected) in cases {
        for page_size in [0, 1] {
            let mut list = ListOrdersRequest {
                page_size,
                ..Default::default()
            };
            filter(&mut list);
            let listed = shop.all_orders(list.clone()).await;
            assert_eq!(Vec::from_iter(&listed), expected, "{list:?}");
        }
    }
}

#[apply(on_both_databases)]
async fn stock_is_listed_by_exact_prefix_and_location(on: Backend) {
    let shop = Shop::open(on).await;
    let counts = ["A", "A%", "A_1", "AB", "a", "B"].map(|sku| request::count(sku, 1, None));
    let elsewhere = Count {
        location: "north".into(),
        ..counts[0].clone()
    };
    let batch = request::set_stocks(counts.into_iter().chain([elsewhere]));
    shop.batch_set_stock(batch).await.unwrap();
    let list = |prefix: &str, location: Option<&str>| {
        shop.all_stock(ListStockRequest {
            page_size: 2,
            sku_prefix: prefix.into(),
            location: location.map(Into::into),
            ..Default::default()
        })
    };

    let all = [
        "A@default",
        "A@north",
        "A%@default",
        "AB@default",
        "A_1@default",
    ];
    assert_eq!(skus(list("A", None).await), all);
    assert_eq!(skus(list("A%", None).await), ["A%@default"]);
    assert_eq!(skus(list("A_", None).await), ["A_1@default"]);
    assert_eq!(skus(list("", Some("north")).await), ["A@north"]);
    assert_eq!(skus(list("a", Some("")).await), ["a@default"]);
}

#[apply(on_both_databases)]
async fn pages_are_capped_and_follow_keys_while_items_are_added(on: Backend) {
    let shop = Shop::open(on).await;
    for numbers in [0..1000, 1000..1002] {
        let counts = numbers.map(|number| request::count(&format!("B{number:04}"), 1, None));
        shop.batch_set_stock(request::set_stocks(counts))
            .await
            .unwrap();
    }
    let page = |page_size, page_token: &str| {
        shop.list_stock(ListStockRequest {
            page_size,
            page_token: page_token.into(),
            ..Default::default()
        })
    };

    assert_eq!(page(0, "").await.unwrap().stocks.len(), 100);
    let first = page(i32::MAX, "").await.unwrap();
    assert_eq!(first.stocks.len(), 1000);
    shop.stock_up("A", 1).await;
    let last = page(10, &first.next_page_token).await.unwrap();

    assert_eq!(skus(last.stocks), ["B1000@default", "B1001@default"]);
    assert_eq!(last.next_page_token, "");
    page(-1, "").await.invalid("page_size");
    page(10, "not a token").await.invalid("page_token");
}

#[apply(on_both_databases)]
async fn reservations_are_listed_by_id_or_newest_first_for_an_item(on: Backend) {
    use ReservationState::{Held, Refused, Released, Unspecified};
    let shop = Shop::selling(5, on).await;
    shop.stock_up("B", 5).await;
    shop.hold("r2", &[("A", 1), ("B", 1)]).await;
    shop.hold("r1", &[("A", 1)]).await;
    shop.hold("r3", &[("A", 1)]).await;
    shop.release(request::release("r2")).await.unwrap();
    shop.reserve(request::reserve("r4", &[("A", 9)]))
        .await
        .unwrap_err();

    let cases: [(_, _, &[&str]); 7] = [
        (None, Unspecified, &["r1", "r2", "r3", "r4"]),
        (None, Held, &["r1", "r3"]),
        (Some("A"), Unspecified, &["r3", "r1", "r2"]),
        (Some("A"), Held, &["r3", "r1"]),
        (Some("A"), Refused, &["r4"]),
        (Some("B"), Released, &["r2"]),
        (Some("B"), Refused, &[]),
    ];
    for (sku, state, expected) in cases {
        let listed = shop.all_reservations(ListReservationsRequest {
            page_size: 1,
            item: sku.map(request::item),
            state: state.into(),
            ..Default::default()
        });
        let ids = listed.await.into_iter().map(|entry| entry.reservation_id);
        assert_eq!(Vec::from_iter(ids), expected, "{sku:?} {state:?}");
    }

    let ledger = shop.all_movements(ListMovementsRequest {
        page_size: 1,
        subject: Some(Subject::ReservationId("r2".into())),
        ..Default::default()
    });
    let deltas = ledger.await.into_iter().map(|entry| entry.reserved_delta);
    assert_eq!(Vec::from_iter(deltas), [1, 1, -1, -1]);
}

#[apply(on_both_databases)]
async fn pages_and_feeds_shorten_themselves_to_fit_a_message(on: Backend) {
    const ADJUSTMENTS: usize = 1100;
    let shop = Shop::selling(0, on).await;
    let wordy = |_| {
        shop.adjust_stock(AdjustStockRequest {
            reason: "x".repeat(4096),
            actor: "x".repeat(128),
            ..request::adjust("A", 1)
        })
    };
    for _ in 0..ADJUSTMENTS / 100 {
        assert!(
            join_all((0..100).map(wordy))
                .await
                .iter()
                .all(Result::is_ok)
        );
    }

    // The client would refuse a message of a thousand of these.
    let ledger = shop.ledger("A").await;
    let mut feed = shop
        .other()
        .movement_feed(String::new(), false)
        .await
        .unwrap();

    assert_eq!(ledger.len(), ADJUSTMENTS + 1);
    assert!(feed.take(ledger.len()).await == ledger);
}
