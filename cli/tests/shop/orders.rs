use serde_json::Value;

use crate::harness::Shop;

/// A shop with 10 of A, and an order for 2 of them at 12.50 EUR.
fn with_an_order() -> (Shop, String) {
    let shop = Shop::start();
    shop.ok("stock set A 10");
    let order = shop.json("order create A:2@12.50 --currency eur --customer c-1 --request-id cart");
    let id = order["order_id"].as_str().unwrap().to_owned();
    (shop, id)
}

/// Pays and ships the order, and submits a return of one unit. That makes version 5.
fn submit_a_return(shop: &Shop, order: &str) -> String {
    shop.ok(&format!("order pay {order} 25.00 --reference in-1"));
    shop.ok(&format!("order ship {order} --tracking JD1"));
    let submitted = shop.json(&format!("order return {order} --line 0:1 --actor support"));
    submitted["returns"][0]["return_id"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn an_order_goes_from_placed_to_returned_and_refunded() {
    let (shop, order) = with_an_order();
    let returned = submit_a_return(&shop, &order);
    assert_eq!(
        shop.json("order list --return-under-review")["order_id"],
        order
    );

    shop.ok(&format!(
        "order review {order} {returned} --expected-version 5 --approve --restock 0:1 --actor lead"
    ));
    assert_eq!(shop.json("order list --refund-due")["refund_due"], 1250);
    let too_much = shop.run(&format!("order refund {order} 99.00 --reference out-1"));
    let said = too_much.failure(1);
    assert!(
        said.contains("25.00 EUR left to refund, not 99.00 EUR"),
        "{said}"
    );
    let refunded = shop.ok(&format!("order refund {order} 12.50 --reference out-1"));

    assert_eq!(
        refunded,
        format!(
            "\
Recorded a refund of 12.50 EUR.

Order     {order}
State     SHIPPED
Version   7
Customer  c-1
Total     25.00 EUR
Paid      25.00 EUR
Refunded  12.50 EUR

LINE  SKU  LOCATION  QUANTITY      PRICE  SHIPPED  CANCELLED  RETURNED
   0  A    default          2  12.50 EUR        2          0         1

Return     {returned}
State      APPROVED
Units      1 of line 0
Submitter  support
Reviewer   lead
Restocked  1 of line 0
"
        )
    );
    assert_eq!(shop.json("stock get A")["on_hand"], 9);
    let history = shop.ok(&format!("order history {order}"));
    let kinds = history
        .lines()
        .map(|line| line.split_whitespace().nth(3).unwrap());
    assert_eq!(
        kinds.collect::<Vec<_>>().join(" "),
        "EVENT REQUESTED PLACED PAYMENT_RECORDED SHIPPED RETURN_SUBMITTED RETURN_REVIEWED REFUND_RECORDED"
    );
}

#[test]
fn a_review_takes_only_the_version_that_the_reviewer_saw() {
    let (shop, order) = with_an_order();
    let returned = submit_a_return(&shop, &order);
    shop.ok(&format!("order update {order} --note suspicious"));
    let review = format!("order review {order} {returned} --approve --actor lead");

    assert!(shop.run(&review).failure(2).contains("--expected-version"));
    let stale = shop
        .run(&format!("{review} --expected-version 5"))
        .failure(1);

    assert!(stale.contains("VERSION_CONFLICT"), "{stale}");
    assert_eq!(
        shop.json(&format!("order get {order}"))["returns"][0]["review"],
        Value::Null
    );
}

#[test]
fn an_amount_that_could_be_cents_or_euros_is_refused() {
    let (shop, order) = with_an_order();

    let refused = shop.run(&format!("order pay {order} 2500 --reference in-1"));

    assert_eq!(
        refused.failure(2),
        "error: an amount of EUR has 2 decimals, and 2500 does not\n\
         hint: write 2500.00 or 25.00, whichever you mean\n"
    );
    assert_eq!(shop.json(&format!("order get {order}"))["paid"], 0);
}

#[test]
fn a_payment_says_what_it_did_and_counts_once() {
    let (shop, order) = with_an_order();
    let pay = |amount, reference| {
        let printed = shop.ok(&format!(
            "order pay {order} {amount} --reference {reference}"
        ));
        printed.lines().next().unwrap().to_owned()
    };

    assert_eq!(
        [
            pay("5.00", "a"),
            pay("20.00", "b"),
            pay("20.00", "b"),
            pay("1.00", "c")
        ],
        [
            "Recorded a payment of 5.00 EUR, which is only part of the total.",
            "Recorded a payment of 20.00 EUR.",
            "Already recorded: the payment of 20.00 EUR. Nothing was added.",
            "Recorded a payment of 1.00 EUR, although the order was not awaiting payment.",
        ]
    );
    assert_eq!(shop.json(&format!("order get {order}"))["refund_due"], 100);
}

#[test]
fn an_order_is_found_by_any_of_its_ids_and_by_its_state() {
    let (shop, order) = with_an_order();
    let started = shop.json(&format!("order start-payment {order}"));
    let by_payment = format!(
        "get --payment-id {}",
        started["payment_id"].as_str().unwrap()
    );

    for way in [
        &by_payment,
        "get --request-id cart",
        "list --customer c-1",
        "list --state awaiting-payment",
        "list --state AWAITING_PAYMENT",
    ] {
        assert_eq!(shop.json(&format!("order {way}")), started, "{way}");
    }
    assert_eq!(shop.ok("order list --state paid"), "");
}

#[test]
fn an_order_gets_more_time_and_is_cancelled_in_part() {
    let (shop, order) = with_an_order();
    let tomorrow = std::time::SystemTime::now() + std::time::Duration::from_secs(86_400);
    let pay_by = humantime::format_rfc3339_seconds(tomorrow).to_string();

    assert_eq!(
        shop.json(&format!("order update {order} --pay-by {pay_by}"))["pay_by"],
        pay_by
    );
    shop.ok(&format!("order pay {order} 25.00 --reference in-1"));
    shop.run(&format!("order cancel {order} --expected-version 3"))
        .failure(1);
    let cancelled = shop.json("order cancel --placed-by cart --line 0:1");

    assert_eq!(cancelled["refund_due"], 1250);
    assert_eq!(shop.json("stock get A")["reserved"], 1);
}

#[test]
fn an_order_s_reservation_is_not_released_without_a_yes() {
    let (shop, order) = with_an_order();

    assert!(
        shop.run(&format!("reservation release {order}"))
            .failure(2)
            .contains("--yes")
    );
    assert_eq!(shop.json("stock get A")["reserved"], 2);
    shop.ok(&format!("reservation release {order} --yes"));
    assert_eq!(shop.json("stock get A")["reserved"], 0);
}
