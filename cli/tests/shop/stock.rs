use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use serde_json::Value;
use tandem_client::{
    Inventory, Options,
    inventory::{ReserveRequest, reserve_request::Line},
};

use crate::harness::Shop;

#[test]
fn an_item_is_overwritten_only_on_a_stated_expectation() {
    let shop = Shop::start();
    shop.ok("stock set A 5");

    assert!(
        shop.run("stock set A 7")
            .failure(1)
            .contains("--expected-on-hand")
    );
    assert!(
        shop.run("stock set A 7 --expected-on-hand 4")
            .failure(1)
            .contains("VERSION_CONFLICT")
    );
    assert!(
        shop.run("stock set A 7 --expected-version 2")
            .failure(1)
            .contains("VERSION_CONFLICT")
    );
    shop.ok("stock set A 7 --expected-on-hand 5");
    shop.ok("stock set A 8 --expected-version 2");
    shop.ok("stock set A 9 --force");
    shop.ok("stock adjust A -2");

    assert_eq!(
        shop.ok("stock get A"),
        "SKU  LOCATION  ON HAND  RESERVED  AVAILABLE  VERSION\n\
         A    default         7         0          7        5\n"
    );
}

#[test]
fn a_listing_is_filtered_and_cut_short_on_request() {
    let shop = Shop::start();
    for item in ["MUG-1 1", "MUG-2 2 --location berlin", "TEA 3"] {
        shop.ok(&format!("stock set {item}"));
    }

    assert_eq!(shop.ok("stock list --json").lines().count(), 3);
    assert_eq!(shop.json("stock list --limit 1")["sku"], "MUG-1");
    assert_eq!(shop.json("stock list --prefix T")["sku"], "TEA");
    assert_eq!(shop.json("stock list --location berlin")["sku"], "MUG-2");
}

#[test]
fn a_watch_prints_new_movements_and_goes_on_from_a_cursor() {
    let shop = Shop::start();
    shop.ok("stock set A 5");
    let watch = |flags: &str| {
        let mut command = shop.command(&format!("stock watch --json {flags}"));
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        (
            child,
            lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()),
        )
    };

    let (live, mut responses) = watch("");
    let opening = responses.next().unwrap();
    shop.ok("stock adjust A 3");
    let (resumed, replayed) = watch(&format!("--cursor {}", opening["cursor"].as_str().unwrap()));

    for mut responses in [responses, replayed] {
        let response = responses.find(|response| response["movements"][0].is_object());
        assert_eq!(response.unwrap()["movements"][0]["on_hand_delta"], 3);
    }
    for mut child in [live, resumed] {
        child.kill().unwrap();
        child.wait().unwrap();
    }
}

#[test]
fn a_reservation_is_found_and_released() {
    let shop = Shop::start();
    shop.ok("stock set A 5");
    let request = ReserveRequest {
        reservation_id: "workshop".into(),
        lines: vec![Line {
            sku: "A".into(),
            quantity: 2,
            ..Default::default()
        }],
    };
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let inventory = Inventory::new(&shop.inventory_url, &Options::new()).unwrap();
        inventory.reserve(request).await.unwrap();
    });

    assert_eq!(
        shop.json("reservation list --sku A --state held")["reservation_id"],
        "workshop"
    );
    assert_eq!(
        shop.json("stock history --reservation workshop")["reserved_delta"],
        2
    );
    assert!(shop.ok("reservation release workshop").ends_with(
        "SKU  LOCATION  QUANTITY  SHIPPED  RELEASED  RESTOCKED\n\
         A    default          2        0         2          0\n"
    ));
    assert_eq!(
        shop.json("reservation get workshop")["state"],
        "RESERVATION_STATE_RELEASED"
    );
    assert_eq!(shop.json("stock get A")["reserved"], 0);
}

#[test]
fn releasing_a_mistyped_id_leaves_no_reservation_behind() {
    let shop = Shop::start();

    assert!(
        shop.run("reservation release typo")
            .failure(1)
            .contains("UNKNOWN_RESERVATION")
    );
    assert_eq!(shop.ok("reservation list"), "");
}
