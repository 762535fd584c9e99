use tandem_shared::{
    Item, Timestamp,
    db::{
        Query,
        plan_checks::{Expected, PlanCheck},
    },
    feed::Feed,
    page::Page,
    prune,
};

use super::{Posted, SCHEMA, listings::*, prune_reservations};
use crate::domain::ReservationState::Held;

const NUMBERS: &str =
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)";

/// Half of all sales are of one item, and nearly all have shipped.
const HISTORY: [&str; 3] = [
    "INSERT INTO @stock (sku, location, version, on_hand, reserved, update_time, last_actor) \
     SELECT 's' || i, 'l' || (i % 3), 1, 9, 0, NOW, '' FROM n",
    "INSERT INTO @reservations (reservation_id, state, version, lines, owner_version, owner, last_actor, first_position, create_time, update_time) \
     SELECT 'r' || i, CASE WHEN i % 50 = 0 THEN 'HELD' ELSE 'SHIPPED' END, 1, '[]', 0, '', '', i, NOW, NOW FROM n",
    "INSERT INTO @movements (position, sku, location, version, on_hand, reserved, on_hand_delta, reserved_delta, time, kind, reservation_id, reason, caller, actor, trace_id) \
     SELECT i, 's' || (i % 2 * i), 'l0', i, 9, 0, 0, 1, NOW, CASE WHEN i % 3 = 0 THEN 'SHIP' ELSE 'RESERVE' END, 'r' || i, '', '', '', '' FROM n",
];

fn page<K: serde::Serialize + serde::de::DeserializeOwned>(after: Option<K>) -> Page<K> {
    let mut page = Page::parse(0, "", ()).unwrap();
    page.after = after;
    page
}

async fn check(run: impl AsyncFnOnce(&PlanCheck) -> anyhow::Result<()>) {
    let item = Item::parse("s1", "l0").unwrap();
    let id = "r1".into();
    let anywhere = StockFilter {
        sku_prefix: "s".into(),
        location: None,
    };
    let one_location = StockFilter {
        sku_prefix: "".into(),
        location: Some("l0".into()),
    };
    let (items, ids, numbers) = (
        [page(None), page(Some(item.clone()))],
        [page(None), page(Some("r1".into()))],
        page(None),
    );

    let mut expected = vec![
        Expected::index(item_movements_query(&item, &numbers), "movements_by_item"),
        Expected::index(
            reservation_movements_query(&id, 1..4, &numbers),
            "movements_by_reservation",
        ),
        Expected::key(
            reservation_movements_query(&id, 1..4, &numbers),
            "movements_pkey",
        ),
        Expected::index(
            holders_query(&item, 1..9, Some(Held), 100),
            "movements_by_item",
        ),
        Expected::key(holders_query(&item, 1..9, None, 100), "reservations_pkey"),
        Expected::key(Feed::<Posted>::query(0, 9), "movements_pkey"),
    ];
    for (items, ids) in items.iter().zip(&ids) {
        expected.push(Expected::key(stock_query(&anywhere, items), "stock_pkey"));
        expected.push(Expected::index(
            stock_query(&one_location, items),
            "stock_by_location",
        ));
        expected.extend([false, true].map(|descending| {
            Expected::index(
                reservations_query(Some(Held), descending, ids),
                "reservations_by_state",
            )
        }));
    }
    expected.extend([false, true].map(|descending| {
        Expected::key(
            reservations_query(None, descending, &ids[1]),
            "reservations_pkey",
        )
    }));
    expected.extend(
        prune_reservations(Timestamp(0))
            .into_iter()
            .map(|query| Expected::index(query, "reservations_to_prune")),
    );
    expected.extend(
        prune::requests(Timestamp(0))
            .into_iter()
            .map(|query| Expected::index(query, "requests_to_prune")),
    );

    let history = HISTORY
        .map(|insert| Query::new(NUMBERS).sql(insert))
        .to_vec();
    run(&PlanCheck {
        schema: SCHEMA,
        history,
        expected,
    })
    .await
    .unwrap();
}

#[tokio::test]
async fn every_listing_and_worker_uses_its_index_on_sqlite() {
    check(async |plans| plans.on_sqlite().await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: use tests/run"]
async fn every_listing_and_worker_uses_its_index_on_postgres() {
    check(async |plans| plans.on_postgres().await).await;
}
