//! One order is one trace, across both services, their batches and their crashes.

use futures::future::join_all;
use tandem_tests::*;
use tokio::{net::TcpListener, spawn};

const CALLERS_SPAN: &str = "00000000000000aa";

fn export_to(shop: &Shop, url: &str) {
    shop.set("OTEL_EXPORTER_OTLP_ENDPOINT", url);
    shop.set("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");
}

async fn traced_shop(on: Backend, on_hand: i64) -> (Shop, Collector) {
    let collector = Collector::start();
    let shop = Shop::prepare_replicated(Database::create(on).await).await;
    export_to(&shop, &collector.url);
    // So that spans arrive only because a batch is full or a service stops.
    shop.set("OTEL_BSP_SCHEDULE_DELAY", "600000");
    let shop = shop.started().await;
    shop.stock_up("A", on_hand).await;
    (shop, collector)
}

async fn flush(shop: &Shop) {
    join_all(shop.orders.iter().map(Replica::stop)).await;
    join_all(shop.inventory.iter().map(Replica::stop)).await;
}

fn trace_id(number: usize) -> String {
    format!("{:032x}", number + 1)
}

fn in_trace(api: &Api, number: usize) -> Api {
    api.with_header(
        "traceparent",
        &format!("00-{}-{CALLERS_SPAN}-01", trace_id(number)),
    )
}

#[track_caller]
fn assert_attributes(span: &Span, expected: &[(&str, &str)]) {
    for (key, value) in expected {
        assert_eq!(
            span.attributes.get(*key).map(String::as_str),
            Some(*value),
            "{key} of {span:?}"
        );
    }
}

#[apply(on_both_databases)]
async fn orders_that_share_their_commits_each_have_a_whole_trace(on: Backend) {
    const ORDERS: usize = 200;
    let (shop, collector) = traced_shop(on, 200).await;

    let place = |number| in_trace(&shop, number).create_order(request::order(&[("A", 1)]));
    let orders = join_all((0..ORDERS).map(place)).await;

    let orders = Vec::from_iter(orders.into_iter().map(Result::unwrap));
    let ledger = shop.ledger("A").await;
    let history = shop.history(&orders[0].order_id).await;
    assert!(history.iter().all(|event| event.trace_id == trace_id(0)));
    flush(&shop).await;

    let mut batches = collector.spans();
    batches.retain(|span| span.name == "batch");
    assert!(
        batches.iter().any(|batch| batch.linked_ids.len() > 1),
        "nothing was batched"
    );
    for (number, order) in orders.iter().enumerate() {
        let trace = collector.trace(&trace_id(number));
        let expected = [
            "CreateOrder",
            "CreateOrder > commit",
            "CreateOrder > commit",
            "CreateOrder > inventory reserve",
            "CreateOrder > inventory reserve > reserve",
            "CreateOrder > inventory reserve > reserve > commit",
            "CreateOrder > inventory reserve > reserve > queue",
            "CreateOrder > queue",
            "CreateOrder > queue",
        ];
        assert_eq!(trace.paths(), expected);
        let (call, reserve) = (trace.span("CreateOrder"), trace.span("> reserve"));
        assert_eq!(
            (&*call.service, &*call.parent_id),
            ("order-svc", CALLERS_SPAN)
        );
        assert_attributes(
            call,
            &[
                ("tandem.order.id", &order.order_id),
                ("rpc.method", "CreateOrder"),
            ],
        );
        assert_eq!(reserve.service, "inventory-svc");
        assert_attributes(reserve, &[("tandem.reservation.id", &order.order_id)]);
        let movement = ledger
            .iter()
            .find(|entry| entry.reservation_id == order.order_id);
        assert_eq!(movement.unwrap().trace_id, trace_id(number));
    }
    let first = collector
        .spans()
        .into_iter()
        .find(|span| span.name == "commit")
        .unwrap();
    assert!(
        batches
            .iter()
            .any(|batch| batch.linked_ids.contains(&first.id))
    );
}

#[apply(on_both_databases)]
async fn spans_show_retries_versions_and_conflicts_and_a_refusal_is_no_error(on: Backend) {
    let (shop, collector) = traced_shop(on, 1).await;
    let mut reserves = shop.link.trap(Step::Reserve);
    let order = spawn(in_trace(&shop, 0).create_order(request::order(&[("A", 1)])));
    reserves.next().await.refuse(Reason::Overloaded);
    reserves.next().await.pass().await;
    drop(reserves);
    let order = order.await.unwrap().unwrap();

    in_trace(&shop, 1).pay(&order, 100).await;
    in_trace(&shop, 2)
        .cancel_order(request::cancel(&order, &[]))
        .await
        .unwrap_err();
    in_trace(&shop, 3)
        .create_order(request::order(&[("A", 1)]))
        .await
        .unwrap_err();
    flush(&shop).await;

    let [retried, paid, conflict, refused] =
        [0, 1, 2, 3].map(|number| collector.trace(&trace_id(number)));
    let attempts = retried
        .0
        .iter()
        .filter(|span| span.name == "inventory reserve");
    assert_eq!(
        Vec::from_iter(attempts.map(|span| &span.attributes["tandem.attempt"])),
        ["1", "2"]
    );
    let versions = [
        ("tandem.version.before", "2"),
        ("tandem.version.after", "3"),
    ];
    assert_attributes(paid.span("RecordPayment > commit"), &versions);
    let versions = [
        ("tandem.version.expected", "2"),
        ("tandem.version.current", "3"),
    ];
    assert_attributes(conflict.span("CancelOrder"), &versions);
    assert_attributes(
        refused.span("CreateOrder"),
        &[("tandem.reason", "OUT_OF_STOCK")],
    );
    let mut servers_spans = [conflict.0, refused.0].concat().into_iter();
    assert!(!servers_spans.any(|span| span.is_error && span.name != "inventory reserve"));
}

#[apply(on_both_databases)]
async fn compensation_after_a_crash_appears_in_the_orders_own_trace(on: Backend) {
    let (shop, collector) = traced_shop(on, 1).await;
    let mut reserves = shop.link.trap(Step::Reserve);
    spawn(in_trace(&shop, 0).create_order(request::order(&[("A", 1)])));
    let reserve = reserves.next().await;
    let order_id = reserve.order_id();
    let _lost = reserve.deliver().await;

    shop.orders[0].kill();
    if on == Backend::Sqlite {
        shop.orders[0].start().await;
    }
    shop.other().settled(&order_id).await;

    assert_eq!(shop.ledger("A").await[2].trace_id, trace_id(0));
    shop.orders.last().unwrap().stop().await;
    join_all(shop.inventory.iter().map(Replica::stop)).await;
    let trace = collector.trace(&trace_id(0));
    assert_attributes(trace.span("recover"), &[("tandem.order.id", &order_id)]);
    let release = trace.span("inventory release > release");
    assert_eq!(release.service, "inventory-svc");
    assert_attributes(release, &[("tandem.reservation.id", &order_id)]);
}

#[tokio::test]
async fn an_order_that_its_caller_did_not_sample_keeps_its_trace_id_and_has_no_spans() {
    let (shop, collector) = traced_shop(Backend::Sqlite, 1).await;
    let unsampled = format!("00-{}-{CALLERS_SPAN}-00", trace_id(0));

    shop.with_header("traceparent", &unsampled)
        .place(&[("A", 1)])
        .await;

    assert_eq!(shop.ledger("A").await[1].trace_id, trace_id(0));
    flush(&shop).await;
    assert!(!collector.spans().is_empty());
    assert_eq!(collector.trace(&trace_id(0)).paths(), [""; 0]);
}

#[tokio::test]
async fn an_absent_or_silent_collector_holds_up_no_order_and_no_stop() {
    let (absent, silent) = (Port::reserve(), Port::reserve());
    let _never_accepting = TcpListener::bind(silent.address).await.unwrap();

    for collector in [&absent, &silent] {
        let shop = Shop::prepare(Backend::Sqlite).await;
        export_to(&shop, &collector.url());
        // An export never ends and the queue is soon full, so any wait for either would be a hang.
        shop.set("OTEL_EXPORTER_OTLP_TIMEOUT", "600000");
        shop.set("OTEL_BSP_MAX_QUEUE_SIZE", "16");
        let shop = shop.started().await;
        shop.stock_up("A", 100).await;

        join_all((0..100).map(|_| shop.place(&[("A", 1)]))).await;

        assert_eq!(shop.level("A").await, (100, 100, 101));
        flush(&shop).await;
    }
}
