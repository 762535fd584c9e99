//! A change whose reply is lost is repeated as its error says, and happens once.

use std::{
    io,
    net::{Shutdown, TcpListener, TcpStream},
    process::Stdio,
    thread,
};

use crate::harness::{Ran, Shop};

/// Runs a command through a relay that drops inventory's replies, and cuts the connection once
/// item A has `on_hand`. Returns the flags that the error says to repeat it with.
fn lose_the_reply(shop: &Shop, command: &str, on_hand: i64) -> String {
    let relay = TcpListener::bind("127.0.0.1:0").unwrap();
    let flags = format!(
        "--retry-for 0s --inventory-url http://{}",
        relay.local_addr().unwrap()
    );
    let mut command = shop.command(&format!("{command} {flags}"));
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let (caller, _) = relay.accept().unwrap();
    let mut requests = caller.try_clone().unwrap();
    let mut service = TcpStream::connect(shop.inventory_url.replace("http://", "")).unwrap();
    thread::spawn(move || io::copy(&mut requests, &mut service));

    while shop.json("stock get A")["on_hand"] != on_hand {
        assert!(
            child.try_wait().unwrap().is_none(),
            "the change never arrived"
        );
    }
    caller.shutdown(Shutdown::Both).unwrap();

    let said = Ran::from(child.wait_with_output().unwrap()).failure(3);
    let flags = said
        .split('`')
        .find(|part| part.starts_with("--request-id"));
    flags.unwrap().to_owned()
}

#[test]
fn a_delivery_is_added_once() {
    let shop = Shop::start();
    shop.ok("stock set A 5");

    let flags = lose_the_reply(&shop, "stock adjust A 2", 7);

    assert_eq!(
        shop.json(&format!("stock adjust A 2 {flags}"))["on_hand"],
        7
    );
}

#[test]
fn a_resumed_import_does_not_undo_what_left_in_between() {
    let shop = Shop::start();
    shop.ok("stock set A 5");
    shop.write("stock.csv", "sku,on_hand,expected_on_hand\nA,7,5\n");

    let flags = lose_the_reply(&shop, "stock import stock.csv", 7);
    shop.ok("stock adjust A -2");
    shop.ok(&format!("stock import stock.csv {flags}"));

    assert_eq!(shop.json("stock get A")["on_hand"], 5);
}
