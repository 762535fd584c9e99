use serde_json::Value;

use crate::shop::{Shop, run};

fn steps(explained: &Value) -> Vec<String> {
    let timeline = explained["timeline"].as_array().unwrap().iter();
    let entries = timeline.map(|entry| entry.get("event").unwrap_or(&entry["movement"]));
    let kinds = entries.map(|entry| entry["kind"].as_str().unwrap());
    kinds
        .map(|kind| kind.split_once("KIND_").unwrap().1.to_owned())
        .collect()
}

#[test]
fn any_of_an_orders_three_ids_gives_its_events_and_movements() {
    let shop = Shop::open();
    shop.json("stock set A 10");
    let id = shop.place_and_pay(5);
    shop.json(&format!("order ship {id} --line 0:2"));
    shop.json(&format!("order cancel {id}"));
    let unpaid = shop.place(1);
    let order = shop.json(&format!("order start-payment {unpaid}"));

    let explained = shop.json(&format!("explain {id}"));

    // Two commits can share a millisecond, so only each service's own order is certain.
    let (movements, events): (Vec<_>, Vec<_>) = steps(&explained)
        .into_iter()
        .partition(|step| ["RESERVE", "SHIP", "RELEASE"].contains(&step.as_str()));
    assert_eq!(movements, ["RESERVE", "SHIP", "RELEASE"]);
    assert_eq!(
        events,
        [
            "REQUESTED",
            "PLACED",
            "PAYMENT_RECORDED",
            "SHIPPED",
            "CANCELLED"
        ]
    );
    assert_eq!(
        explained["summary"],
        format!(
            "Order {id} is shipped, and awaits a refund of 3.00 EUR. \
             Inventory has shipped 2 of A and has released 3 of A."
        )
    );
    for key in ["order_id", "request_id", "payment_id"] {
        let found = shop.json(&format!("explain {}", order[key].as_str().unwrap()));
        assert_eq!(found["order"], order);
    }
}

#[test]
fn the_timeline_shows_trace_ids_and_no_control_codes() {
    let shop = Shop::open();
    shop.json("stock set A 10");
    let id = shop.place(1);
    shop.json(&format!("order cancel {id} --reason a\x1b[2Jb"));
    let first = &shop.json(&format!("explain {id}"))["timeline"][0];
    let trace_id = first["event"]["trace_id"].as_str().unwrap();

    let shown = shop.run(&format!("explain {id}")).stdout;

    assert_eq!((trace_id.len(), shown.matches(trace_id).count()), (32, 3));
    assert!(
        shown.contains(r"CANCELLED: 1 of line 0, a\u{1b}[2Jb"),
        "{shown}"
    );
    assert!(shown.contains("on hand 10, reserved (-1) 0, reverses version 2"));
}

#[test]
fn without_inventory_the_orders_half_is_still_told() {
    let shop = Shop::open();
    shop.json("stock set A 10");
    let id = shop.place(1);
    let mut explain = shop.command(&format!("explain {id} --json"));

    let told = run(explain.env("TANDEM_INVENTORY_URL", shop.orders_url())).json(3);

    assert_eq!(steps(&told[0]), ["REQUESTED", "PLACED"]);
}

#[test]
fn an_unknown_id_is_a_refusal() {
    let refused = Shop::open().run("explain nothing");

    assert_eq!(refused.code, 1);
    let message = "error: no order has \"nothing\" as its id, its request id or its payment id";
    assert_eq!(refused.stderr.lines().next(), Some(message));
}
