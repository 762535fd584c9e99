use std::fs;

use tempfile::TempDir;

use crate::shop::{run, tandem};

#[test]
fn the_demo_reads_back_the_right_figures_and_leaves_no_files() {
    let scratch = TempDir::new().unwrap();

    let checks = run(tandem("demo --json").env("TMPDIR", scratch.path())).json(0);

    let found = |name| &checks.iter().find(|it| it["check"] == name).unwrap()["found"];
    assert_eq!(found("Refused as OUT_OF_STOCK"), 900);
    assert_eq!(found("TICKET"), "100 on hand, 100 reserved, version 101");
    assert_eq!(found("Counts accepted"), 1);
    assert_eq!(found("The buyer is told"), "CREATION_ABORTED");
    assert_eq!(found("MUG"), "97 on hand, 0 reserved, version 5");
    assert_eq!(found("Inventory's part in it"), "reserve, release");
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
}

#[test]
fn the_demo_ends_with_a_waterfall_across_both_services() {
    let demo = run(&mut tandem("demo"));

    assert_eq!(demo.code, 0, "{demo:?}");
    let bars = demo.stdout.lines().filter(|line| line.contains('█'));
    let spans: Vec<Vec<_>> = bars
        .map(|it| it.split_whitespace().take(2).collect())
        .collect();
    assert_eq!(spans[0], ["order-svc", "CreateOrder"]);
    let position = |name| spans.iter().position(|it| *it == ["inventory-svc", name]);
    assert!(position("reserve").unwrap() < position("release").unwrap());
}
