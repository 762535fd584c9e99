//! What holds for every command: help, exit codes, pipes and colour.

use std::{io, net::TcpListener, thread};

use serde_json::{Value, json};

use crate::harness::{Ran, Shop, run, tandem};

fn check_help(command: &str, visited: &mut Vec<String>) {
    let help = run(&mut tandem(&format!("{command} --help"))).ok();
    let examples = help.split_once("\nExample").map(|(_, examples)| examples);
    let example = format!("tandem{command} ");
    assert!(
        examples.is_some_and(|examples| examples.replace('\n', " ").contains(&example)),
        "`tandem{command} --help` has no example"
    );
    visited.push(command.to_owned());
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    for line in listed.take_while(|line| !line.is_empty()) {
        let name = line[2..].split(' ').next().unwrap();
        if !["", "help"].contains(&name) {
            check_help(&format!("{command} {name}"), visited);
        }
    }
}

#[test]
fn every_help_has_an_example_of_its_own_command() {
    let mut visited = Vec::new();

    check_help("", &mut visited);

    assert!(visited.contains(&" order review".to_owned()), "{visited:?}");
}

#[test]
fn completions_reach_the_subcommands() {
    for shell in ["bash", "zsh", "fish"] {
        let script = run(&mut tandem(&format!("completions {shell}"))).ok();
        assert!(script.contains("expected-on-hand"), "{shell}");
    }
}

#[test]
fn bad_usage_a_refusal_and_an_unreachable_service_have_their_own_exit_codes() {
    let shop = Shop::start();
    let hangs_up = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", hangs_up.local_addr().unwrap());
    thread::spawn(move || hangs_up.incoming().for_each(drop));

    shop.run("stock set A many").failure(2);
    shop.run("stock set A -1").failure(2);
    shop.run("stock get A --inventory-url localhost").failure(2);
    let refused = shop.run("stock get A").failure(1);
    let unreachable = shop.run(&format!(
        "stock export --retry-for 0s --inventory-url {url}"
    ));
    let misdirected = shop.run(&format!("stock get A --inventory-url {}", shop.orders_url));

    assert!(refused.ends_with(
        "(UNKNOWN_STOCK)\nhint: `tandem stock list` shows the items; `tandem stock set` adds one\n"
    ));
    assert_eq!(unreachable.stdout, "");
    assert!(
        unreachable
            .failure(3)
            .starts_with(&format!("error: no answer from {url}: "))
    );
    assert!(misdirected.failure(3).contains("each name that service"));
}

#[test]
fn with_json_a_refusal_carries_its_facts() {
    let shop = Shop::start();
    shop.ok("stock set A 5");

    let refused = shop.run("order create A:3@100 A:3@100 --currency JPY --customer c --json");

    let error = &serde_json::from_str::<Value>(&refused.failure(1)).unwrap()["error"];
    assert_eq!(error["reason"], "OUT_OF_STOCK");
    assert_eq!(
        error["shortages"],
        json!([{"sku": "A", "location": "default", "requested": 6, "available": 5}])
    );
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let shop = Shop::start();
    shop.ok("stock set A 5");

    for command in [
        "stock list",
        "stock list --json",
        "stock export",
        "completions zsh",
    ] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let Ran { code, stderr, .. } = run(shop.command(command).stdout(writer));
        assert_eq!((code, stderr.as_str()), (141, ""), "{command}");
    }
}

#[test]
fn callers_text_cannot_send_codes_to_the_terminal() {
    let shop = Shop::start();
    run(shop
        .command("stock set A 5 --reason")
        .arg("\x1b[2Jgone\nline"))
    .ok();

    assert!(
        shop.ok("stock history A")
            .ends_with("\\u{1b}[2Jgone\\nline\n")
    );
    assert_eq!(shop.json("stock history A")["reason"], "\x1b[2Jgone\nline");
}
