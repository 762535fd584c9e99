use serde_json::{Value, json};

use crate::shop::{Process, Shop};

fn answers(report: &Value, call: &str, reason: &str) -> u64 {
    report["calls"][call][reason]["count"].as_u64().unwrap_or(0)
}

fn total(shop: &Shop, field: &str) -> u64 {
    let stocks = shop.run("stock list --json").json(0);
    stocks.iter().map(|it| it[field].as_u64().unwrap()).sum()
}

#[test]
fn a_timed_run_reports_exactly_the_orders_that_it_placed() {
    let shop = Shop::open();

    let report =
        shop.json("bench --callers 8 --skus 50 --lines 3 --seconds 1 --skew 1 --id-bytes 128");

    let orders = report["orders"].as_u64().unwrap();
    assert!(orders > 0);
    assert_eq!(total(&shop, "reserved"), 3 * orders);
    assert_eq!(
        (&report["errors"], &report["faults"]),
        (&json!({}), &json!([]))
    );
    let order = shop.json("order list --limit 1");
    for id in [
        &order["request_id"],
        &order["customer_id"],
        &order["lines"][0]["sku"],
    ] {
        assert_eq!(id.as_str().unwrap().len(), 128);
    }
}

#[test]
fn the_mix_pays_for_and_ships_each_order() {
    let shop = Shop::open();

    let report = shop.json("bench --load create-pay-ship --orders 40 --stock 100");

    for call in ["CreateOrder", "RecordPayment", "ShipOrder"] {
        assert_eq!(answers(&report, call, "OK"), 40);
    }
    assert_eq!([total(&shop, "on_hand"), total(&shop, "reserved")], [60, 0]);
}

#[test]
fn an_item_sells_out_with_no_false_refusal() {
    let shop = Shop::open();
    let replica = shop.orders_url();

    let report = shop.json(&format!(
        "bench --orders 100 --stock 30 --replica {replica}"
    ));

    assert_eq!(report["orders"], 30);
    assert_eq!(report["errors"], json!({ "OUT_OF_STOCK": 70 }));
}

#[test]
fn an_open_loop_also_pays_and_cancels() {
    let report = Shop::open().json("bench --rate 1000 --orders 100");

    let counts =
        ["CreateOrder", "RecordPayment", "CancelOrder"].map(|it| answers(&report, it, "OK"));
    assert_eq!(counts, [100, 5, 5]);
}

#[test]
fn orders_that_expire_together_are_waited_for_while_new_ones_are_placed() {
    let shop = Shop::open();

    let report = shop.json("bench --load expire --orders 20 --seconds 5 --callers 20");

    assert_eq!(report["expiry"]["orders"], 20);
    assert_eq!(
        shop.run("order list --state expired --json").json(0).len(),
        20
    );
    assert_eq!(report["orders"], total(&shop, "reserved"));
}

#[test]
fn with_a_short_payment_window_everything_is_released_before_the_report() {
    let shop = Shop::open();

    let report = shop.json("bench --orders 10 --payment-window 1s");

    assert_eq!(
        (&report["orders"], total(&shop, "reserved")),
        (&json!(10), 0)
    );
}

#[test]
fn reads_are_counted_apart_from_orders() {
    let shop = Shop::open();

    for (load, call) in [
        ("get-stock --max-staleness 1s", "GetStock"),
        ("get-order --orders 5", "GetOrder"),
    ] {
        let report = shop.json(&format!("bench --callers 4 --seconds 1 --load {load}"));

        assert_eq!(
            (&report["orders"], &report["errors"]),
            (&json!(0), &json!({}))
        );
        assert_eq!(report["reads"], answers(&report, call, "OK"));
    }
}

#[test]
fn a_retrying_load_notices_acknowledged_orders_that_were_lost() {
    let mut shop = Shop::open();
    let empty = shop.back_up();
    let bench = Process::start(&mut shop.command("bench --retry --callers 1 --seconds 600 --json"));
    // A lone caller sends its second order only once its first is acknowledged.
    (0..2).for_each(|_| shop.wait_for_a_new_order());

    shop.restore("orders.db", &empty);
    shop.wait_for_a_new_order();
    let report = &bench.terminate().json(1)[0];

    let kept = shop.run("order list --json").json(0).len() as u64;
    assert_eq!(
        report["lost_orders"],
        report["orders"].as_u64().unwrap() - kept
    );
    assert_ne!(report["lost_orders"], 0);
}

#[test]
fn a_retrying_load_rides_out_a_restart() {
    let mut shop = Shop::open();
    let bench = Process::start(&mut shop.command("bench --retry --callers 4 --seconds 600 --json"));
    shop.wait_for_a_new_order();

    shop.while_stopped(|_| {});
    shop.wait_for_a_new_order();
    let report = &bench.terminate().json(0)[0];

    assert_eq!(
        (&report["errors"], &report["lost_orders"]),
        (&json!({}), &json!(0))
    );
    assert_eq!(report["orders"], total(&shop, "reserved"));
}

#[test]
fn it_asks_before_writing_to_anything_but_loopback() {
    let shop = Shop::open();
    // Not a loopback address, yet it could only ever reach this test's own service.
    let url = shop.orders_url().replace("127.0.0.1", "0.0.0.0");

    let refused = shop.run(&format!("bench --replica {url}"));

    assert_eq!(refused.code, 2);
    assert!(refused.stderr.contains("add --yes"), "{refused:?}");
    assert_eq!(shop.run("stock list --json").json(0), [Value::Null; 0]);
}

#[test]
fn settings_that_make_no_sense_are_bad_usage() {
    let shop = Shop::open();
    for line in [
        "--callers 0",
        "--skew NaN",
        "--max-staleness 1s",
        "--load expire --stock 5",
    ] {
        assert_eq!(shop.run(&format!("bench {line}")).code, 2, "{line}");
    }
}
