use tandem_shared::{
    Timestamp,
    db::{
        Query,
        plan_checks::{Expected, PlanCheck},
    },
    feed::Feed,
    page::Page,
};

use super::{Posted, SCHEMA, listings::*, sweeps};
use crate::domain::{State, Transfer};

/// Mostly shipped orders, then a flash sale's worth of failed ones, and a few that need attention.
const HISTORY: [&str; 3] = [
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000) \
     INSERT INTO @orders (order_id, request_id, customer_id, stage, state, refund_due, open_return_id, \
         version, fees, total, paid, refunded, pay_by, create_time, update_time, currency, caller, traceparent, last_actor, last_event, lines, note) \
     SELECT 'ord_' || (100000 + i), 'q' || i, 'c' || (i % 3000), \
         CASE WHEN i % 20 = 0 THEN 'OPEN' WHEN i < 6000 THEN 'SHIPPED' ELSE 'FAILED' END, \
         CASE WHEN i % 20 = 0 THEN 'AWAITING_PAYMENT' WHEN i < 6000 THEN 'SHIPPED' ELSE 'FAILED' END, \
         CASE WHEN i % 101 = 0 THEN 1 ELSE 0 END, CASE WHEN i % 103 = 0 THEN 'ret' END, \
         2, 0, 0, 0, 0, NOW, NOW, NOW, '', '', '', '', '', '[]', '' FROM n",
    "INSERT INTO @events (order_id, version, position, kind, state, refund_due, time, customer_id, currency, caller, trace_id) \
     SELECT order_id, 2, row_number() OVER (), 'PLACED', state, 0, NOW, '', '', '', '' FROM @orders",
    "INSERT INTO @stock_updates (order_id, version, update_time, since, retry_at, pending) \
     SELECT order_id, 2, NOW, NOW, NOW, '{}' FROM @orders WHERE order_id LIKE '%07'",
];

async fn check(run: impl AsyncFnOnce(&PlanCheck) -> anyhow::Result<()>) {
    let (ids, versions) = (
        Page::parse(0, "", ()).unwrap(),
        Page::parse(0, "", ()).unwrap(),
    );
    let customer_id = || Some("c1".into());
    let filters = [
        (OrderFilter::default(), "orders_by_stage"),
        (
            OrderFilter {
                state: Some(State::Shipped),
                ..Default::default()
            },
            "orders_by_stage",
        ),
        (
            OrderFilter {
                state: Some(State::Creating),
                ..Default::default()
            },
            "orders_by_stage",
        ),
        (
            OrderFilter {
                customer_id: customer_id(),
                ..Default::default()
            },
            "orders_by_customer",
        ),
        (
            OrderFilter {
                customer_id: customer_id(),
                state: Some(State::Failed),
                ..Default::default()
            },
            "orders_by_customer",
        ),
        (
            OrderFilter {
                refund_due: true,
                ..Default::default()
            },
            "orders_with_refund_due",
        ),
        (
            OrderFilter {
                refund_due: true,
                state: Some(State::Shipped),
                ..Default::default()
            },
            "orders_with_refund_due",
        ),
        (
            OrderFilter {
                return_under_review: true,
                ..Default::default()
            },
            "orders_under_review",
        ),
    ];
    let pending = OrderFilter {
        stock_update_pending: true,
        ..Default::default()
    };
    let transfer = Query::select::<Transfer>().sql("WHERE reference = ? AND kind = ?");
    let mut expected = vec![
        Expected::key(events_query("ord_1", &versions), "events_pkey"),
        Expected::index(Feed::<Posted>::query(0, 9), "events_by_position"),
        Expected::index(transfer.bind("r").bind("k"), "one_record_a_transfer"),
        Expected::index(sweeps::survey(""), "orders_by_stage"),
        Expected::index(
            sweeps::overdue_creations("", Timestamp(0)),
            "orders_by_stage",
        ),
        Expected::index(
            sweeps::unpaid_past_deadline(Timestamp(0)),
            "orders_to_expire",
        ),
        Expected::index(sweeps::first_deadline_due(), "orders_to_expire"),
        Expected::index(sweeps::stock_updates_due(), "stock_updates_to_retry"),
        Expected::index(sweeps::backlog(), "stock_updates_to_retry"),
        Expected {
            query: orders_query(&pending, "", &ids),
            postgres: "Backward using stock_updates_pkey",
            sqlite: "stock_updates USING PRIMARY KEY (order_id<?)",
        },
    ];
    expected.extend(
        filters
            .iter()
            .map(|(filter, index)| Expected::index(orders_query(filter, "", &ids), index)),
    );
    expected.extend(
        sweeps::prune_failed(Timestamp(0))
            .into_iter()
            .map(|query| Expected::index(query, "orders_by_stage")),
    );

    run(&PlanCheck {
        schema: SCHEMA,
        history: HISTORY.map(Query::new).to_vec(),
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
