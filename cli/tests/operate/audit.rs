use std::path::Path;

use serde_json::json;
use sqlx::{ConnectOptions, Connection, sqlite::SqliteConnectOptions};
use tandem_order_svc::{Config, start};
use tandem_shared::telemetry::Telemetry;

use crate::shop::{Process, Shop};

/// Each finding as `ID KIND`, and `repaired` if it was, in order of id.
#[track_caller]
fn audit(shop: &Shop, flags: &str, code: i32) -> Vec<String> {
    let mut objects = shop.run(format!("audit --json {flags}").trim()).json(code);
    objects.pop();
    let findings = objects.iter().map(|finding| {
        let id = finding.get("order_id").unwrap_or(&finding["sku"]);
        let repaired = finding.get("repaired").map_or("", |_| " repaired");
        format!(
            "{} {}{repaired}",
            id.as_str().unwrap(),
            finding["kind"].as_str().unwrap()
        )
    });
    let mut findings: Vec<_> = findings.collect();
    findings.sort();
    findings
}

const NOTHING: [String; 0] = [];

fn stocked(on_hand: i64) -> Shop {
    let shop = Shop::open();
    shop.json(&format!("stock set A {on_hand}"));
    shop
}

#[test]
fn an_empty_shop_is_clean() {
    let audited = Shop::open().run("audit");

    let verdict = "Checked 0 orders, 0 reservations, 0 items and 0 movements. Everything agrees.\n";
    assert_eq!((audited.code, audited.stdout.as_str()), (0, verdict));
}

#[test]
fn work_in_flight_raises_no_alarm_and_is_never_repaired() {
    let shop = Shop::open();
    let loads = [
        "bench --load create-pay-ship --callers 16 --skus 3 --lines 2 --seconds 600",
        "bench --rate 200 --callers 16 --payment-window 1s --seconds 600",
    ];
    let _running = loads.map(|load| Process::start(&mut shop.command(load)));
    shop.wait_for_a_new_order();

    while shop.json("order list --state expired --limit 1").is_null() {
        assert_eq!(audit(&shop, "--repair", 0), NOTHING);
    }
    for _ in 0..3 {
        assert_eq!(audit(&shop, "--repair", 0), NOTHING);
    }
}

#[test]
fn every_page_of_every_listing_is_read() {
    let shop = Shop::open();
    shop.json("bench --orders 1100 --skus 1100");

    let summary = json!({
        "orders": 1100, "reservations": 1100, "items": 1100, "movements": 2200,
        "repaired": 0, "disagreements": 0,
    });
    assert_eq!(shop.json("audit"), summary);
}

#[test]
fn after_the_orders_are_restored_only_the_lost_orders_holds_are_released() {
    let mut shop = stocked(100);
    let (kept, cancelled) = (shop.place(1), shop.place(2));
    let backup = shop.back_up();
    let (held, shipped) = (shop.place(4), shop.place_and_pay(8));
    shop.json(&format!("order ship {shipped} --line 0:3"));
    shop.json(&format!("order cancel {cancelled}"));
    shop.restore("orders.db", &backup);

    assert_eq!(
        audit(&shop, "", 1),
        [
            format!("{cancelled} ORDER_BEHIND"),
            format!("{held} ORPHAN_HOLD"),
            format!("{shipped} ORPHAN_HOLD"),
        ]
    );
    assert_eq!(shop.stock(), [97, 10]);
    assert_eq!(
        audit(&shop, "--repair", 1),
        [
            format!("{cancelled} ORDER_BEHIND"),
            format!("{held} ORPHAN_HOLD repaired"),
            format!("{shipped} ORPHAN_HOLD repaired"),
            format!("{shipped} ORPHAN_SHIPMENT"),
        ]
    );
    assert_eq!(shop.stock(), [97, 1]);
    let reservation = shop.json(&format!("reservation get {kept}"));
    assert_eq!(reservation["state"], "RESERVATION_STATE_HELD");
    let last = shop.json("stock history A");
    assert_eq!(last["kind"], "MOVEMENT_KIND_RELEASE");
    assert_eq!(last["reason"], "tandem audit --repair");

    shop.json(&format!("order cancel {cancelled}"));
    assert_eq!(audit(&shop, &format!("--ignore {shipped}"), 0), NOTHING);
}

#[test]
fn after_inventory_is_restored_units_go_back_before_they_are_reserved_again() {
    let mut shop = stocked(10);
    let cancelled = shop.place(10);
    let backup = shop.back_up();
    shop.json(&format!("order cancel {cancelled}"));
    let (unpaid, shipped) = (shop.place(4), shop.place_and_pay(6));
    shop.json(&format!("order ship {shipped} --line 0:2"));
    shop.restore("inventory.db", &backup);

    assert_eq!(audit(&shop, "", 1).len(), 3);
    assert_eq!(
        audit(&shop, "--repair", 0),
        [
            format!("{cancelled} RESERVATION_BEHIND repaired"),
            format!("{unpaid} MISSING_RESERVATION repaired"),
            format!("{shipped} MISSING_RESERVATION repaired"),
            format!("{shipped} RESERVATION_BEHIND repaired"),
        ]
    );

    assert_eq!(shop.stock(), [8, 8]);
    assert_eq!(audit(&shop, "", 0), NOTHING);
    shop.json(&format!("order ship {shipped}"));
    assert_eq!(shop.stock(), [4, 4]);
}

#[test]
fn a_repair_never_oversells_and_can_be_finished_once_there_is_stock() {
    let mut shop = stocked(5);
    let backup = shop.back_up();
    shop.json("stock adjust A 3");
    let (older, newer) = (shop.place(4), shop.place(4));
    shop.restore("inventory.db", &backup);

    let repaired = shop.run("audit --repair");

    assert_eq!(repaired.code, 1);
    assert_eq!(
        repaired.stdout.lines().collect::<Vec<_>>(),
        [
            &format!(
                "{older}: the order is AWAITING_PAYMENT, but inventory has no reservation for it"
            ),
            "  repaired: reserved the units again",
            &format!(
                "{newer}: the order is AWAITING_PAYMENT, but inventory has no reservation for it"
            ),
            "  next: reserving it needs 3 more of A: add the stock, or cancel this order or another, then repair again",
            "Checked 2 orders, 0 reservations, 1 item and 1 movement. Made 1 repair.",
        ]
    );
    assert_eq!(shop.stock(), [5, 4]);
    shop.json("stock adjust A 3");
    let finished = [format!("{newer} MISSING_RESERVATION repaired")];
    assert_eq!(audit(&shop, "--repair", 0), finished);
    assert_eq!(shop.stock(), [8, 8]);
}

#[test]
fn a_stock_update_that_inventory_keeps_refusing_is_reported_and_mended() {
    let mut shop = stocked(5);
    let backup = shop.back_up();
    let id = shop.place(2);
    shop.restore("inventory.db", &backup);
    let cancelled = shop.json(&format!("order cancel {id}"));
    assert!(cancelled["pending_stock_update"].is_object());

    assert_eq!(audit(&shop, "", 1), [format!("{id} MISSING_RESERVATION")]);
    let repaired = [format!("{id} MISSING_RESERVATION repaired")];
    assert_eq!(audit(&shop, "--repair", 0), repaired);

    assert_eq!(shop.stock(), [5, 0]);
    assert_eq!(audit(&shop, "", 0), NOTHING);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_order_service_that_cannot_reach_inventory_is_reported_and_left_to_itself() {
    let mut shop = stocked(5);
    let id = shop.place(2);
    let copy = shop.back_up();
    let database = format!("sqlite://{}/orders.db", copy.path().display());
    let not_inventory = shop.orders_url().parse().unwrap();
    let config = Config::local(([127, 0, 0, 1], 0).into(), &database, not_inventory);
    let cut_off = start(config, Telemetry::off()).await.unwrap();
    let through_it = format!("--orders-url http://{}", cut_off.address());
    shop.json(&format!("order cancel {id} {through_it}"));

    let findings = audit(&shop, &format!("--repair {through_it}"), 1);

    assert_eq!(findings, [format!("{id} STUCK")]);
    assert_eq!(shop.stock(), [5, 2]);
}

#[test]
fn another_shops_orders_are_no_reason_to_release_this_ones_holds() {
    let (shop, other) = (stocked(5), Shop::open());
    shop.place(2);

    let refused = shop.run(&format!(
        "audit --repair --orders-url {}",
        other.orders_url()
    ));

    assert_eq!(refused.code, 2);
    assert!(refused.stderr.contains("no order in common"), "{refused:?}");
    assert_eq!(shop.stock(), [5, 2]);
}

#[tokio::main(flavor = "current_thread")]
async fn edit_inventory(data: &Path, sql: &'static str) {
    let options = SqliteConnectOptions::new().filename(data.join("inventory.db"));
    let mut database = options.connect().await.unwrap();
    sqlx::raw_sql(sql).execute(&mut database).await.unwrap();
    database.close().await.unwrap();
}

#[test]
fn edits_made_behind_inventorys_back_are_found() {
    let mut shop = stocked(5);
    shop.json("stock set B 5");
    shop.json("stock set C 5");
    shop.json("stock adjust C 1");
    let id = shop.place(2);

    let edits = "DELETE FROM reservations;
        UPDATE stock SET on_hand = 6 WHERE sku = 'B';
        DELETE FROM movements WHERE sku = 'C' AND version = 2";
    shop.while_stopped(|data| edit_inventory(data, edits));

    assert_eq!(
        audit(&shop, "", 1),
        [
            "A RESERVED_MISMATCH",
            "B LEDGER_MISMATCH",
            "C LEDGER_MISMATCH",
            &format!("{id} MISSING_RESERVATION"),
        ]
    );
}
