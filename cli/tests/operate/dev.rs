use crate::shop::{Shop, run, tandem};

#[test]
fn orders_and_stock_outlive_a_restart() {
    let mut shop = Shop::open();
    shop.json("stock set A 10");
    let id = shop.place(2);

    shop.while_stopped(|data| assert!(data.join("orders.db").exists()));

    let order = shop.json(&format!("order get {id}"));
    assert_eq!(order["state"], "ORDER_STATE_AWAITING_PAYMENT");
    assert_eq!(shop.stock(), [10, 2]);
}

#[test]
fn a_second_dev_on_the_same_files_says_what_to_do() {
    let shop = Shop::open();
    let mut second = tandem("dev --orders-listen 127.0.0.1:0 --inventory-listen 127.0.0.1:0");

    let refused = run(second.arg("--data").arg(shop.data.path()));

    assert_eq!(refused.code, 1);
    let hint = "if another `tandem dev` is running";
    assert!(refused.stderr.contains(hint), "{refused:?}");
}

#[test]
fn dev_listens_on_loopback_only() {
    let refused = run(&mut tandem("dev --orders-listen 0.0.0.0:0"));

    assert_eq!(refused.code, 2);
    assert!(refused.stderr.contains("lets anyone in"), "{refused:?}");
}
