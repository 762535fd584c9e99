//! The README's walk-through, run as it is written.

use std::fs;

use crate::harness::Shop;

/// Each command of the section, and the output that the README shows for it.
fn walk_through() -> Vec<(String, String)> {
    let readme = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../README.md")).unwrap();
    let (_, section) = readme.split_once("## Your first order\n").unwrap();
    let (_, block) = section.split_once("```console\n").unwrap();
    let (block, _) = block.split_once("```").unwrap();
    let steps = block
        .split("$ tandem ")
        .skip(1)
        .map(|step| step.split_once('\n').unwrap());
    steps
        .map(|(command, output)| (command.to_owned(), output.to_owned()))
        .collect()
}

/// The words that differ on every run: an order's id, and a time.
fn varying(text: &str) -> impl Iterator<Item = &str> {
    let is_time = |word: &str| word.parse::<prost_types::Timestamp>().is_ok();
    text.split_whitespace()
        .filter(move |word| word.starts_with("ord_") || is_time(word))
}

#[test]
fn the_first_order_goes_as_the_readme_shows() {
    let shop = Shop::start();
    let steps = walk_through();
    let mut this_run: Vec<(String, String)> = Vec::new();
    let translate = |text: &str, this_run: &[(String, String)]| {
        let replace = |text: String, (shown, real): &(String, String)| text.replace(shown, real);
        this_run.iter().fold(text.to_owned(), replace)
    };

    for (command, shown) in &steps {
        let printed = shop.ok(&translate(command, &this_run));

        let pairs = varying(shown).zip(varying(&printed));
        this_run.extend(pairs.map(|(shown, real)| (shown.to_owned(), real.to_owned())));
        assert_eq!(
            printed.trim_end(),
            translate(shown, &this_run).trim_end(),
            "tandem {command}"
        );
    }
    assert!(
        steps
            .iter()
            .any(|(command, _)| command.starts_with("order cancel"))
    );
}
