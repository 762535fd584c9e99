use std::fs::File;

use encoding_rs::GBK;
use serde_json::json;

use crate::harness::{Ran, Shop, run};

const HEADER: &str = "sku,location,on_hand,expected_on_hand\n";

fn import(shop: &Shop, content: impl AsRef<[u8]>, flags: &str) -> Ran {
    shop.write("stock.csv", content);
    shop.run(&format!("stock import stock.csv {flags}"))
}

/// The export's rows.
fn stock(shop: &Shop) -> String {
    shop.ok("stock export")
        .strip_prefix(HEADER)
        .unwrap()
        .to_owned()
}

#[test]
fn a_byte_order_mark_or_a_named_encoding_gives_the_same_stock() {
    let text = "sku,on_hand\r\n茶杯,5\r\n";
    let marked = format!("\u{feff}{text}");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    for (content, flags) in [
        (marked.clone().into_bytes(), ""),
        (utf16(u16::to_le_bytes), ""),
        (utf16(u16::to_be_bytes), ""),
        (GBK.encode(text).0.into_owned(), "--encoding gbk"),
    ] {
        let shop = Shop::start();
        import(&shop, content, flags).ok();
        assert_eq!(stock(&shop), "茶杯,default,5,5\n");
    }
}

#[test]
fn semicolons_separate_cells() {
    let shop = Shop::start();

    assert_eq!(
        import(&shop, "sku;on_hand\nA;5\n", "").ok(),
        "1 created, 0 changed, 0 unchanged\n"
    );
    assert_eq!(stock(&shop), "A,default,5,5\n");
}

#[test]
fn zero_is_a_count_and_a_blank_is_not() {
    let shop = Shop::start();

    import(&shop, "sku,on_hand\nA,0\n", "").ok();
    let blank = import(&shop, "sku,on_hand\nB,1\nA,\n", "--force");

    assert_eq!(
        blank.failure(2),
        "error: cannot import stock.csv\n  \
         line 3: on_hand is blank; write 0 if there are none\n\
         hint: nothing was changed: correct the file, and import it again\n"
    );
    assert_eq!(stock(&shop), "A,default,0,0\n");
}

#[test]
fn a_number_cut_at_its_comma_changes_nothing() {
    let shop = Shop::start();

    let refused = import(&shop, "sku,on_hand\nA,1,200\n", "").failure(2);

    assert!(
        refused.contains("line 2: the row has more cells"),
        "{refused}"
    );
    assert_eq!(stock(&shop), "");
}

#[test]
fn a_sku_keeps_its_zeros_and_other_columns_get_a_note() {
    let shop = Shop::start();
    shop.write("piped.csv", "sku,name,qty\n0017,Mug,5\n17,Tea,9\n");

    let imported = run(shop
        .command("stock import -")
        .stdin(File::open(shop.path("piped.csv")).unwrap()));

    assert_eq!(imported.stderr, "note: ignored columns: \"name\"\n");
    assert_eq!(stock(&shop), "0017,default,5,5\n17,default,9,9\n");
}

#[test]
fn what_is_not_a_csv_text_is_named_for_what_it_is() {
    let shop = Shop::start();
    let gbk = GBK.encode("sku,qty\nA,1\n茶杯,5\n").0;
    File::create(shop.path("huge.csv"))
        .unwrap()
        .set_len(1 << 40)
        .unwrap();

    for (refused, cause) in [
        (
            import(&shop, b"PK\x03\x04\x14\0", ""),
            "stock.csv is a workbook",
        ),
        (
            import(&shop, gbk, ""),
            "stock.csv, line 3: this is not UTF-8 text",
        ),
        (
            import(&shop, b"s\0k\0u\0", ""),
            "stock.csv, line 1: this is not UTF-8 text",
        ),
        (shop.run("stock import huge.csv"), "huge.csv is too large"),
        (
            import(&shop, "\n".repeat(5_000_001), ""),
            "stock.csv is too large",
        ),
        (
            shop.run("stock import absent.csv"),
            "cannot read absent.csv",
        ),
    ] {
        let said = refused.failure(2);
        assert!(said.starts_with(&format!("error: {cause}")), "{said}");
    }
    assert_eq!(stock(&shop), "");
}

#[test]
fn a_stale_export_does_not_undo_a_shipment_even_with_force() {
    let shop = Shop::start();
    import(&shop, "sku,qty\nCUP,3\nMUG,10\nTEA,5\n", "").ok();
    let edited = shop
        .ok("stock export")
        .replace("10,10", "12,10")
        .replace("5,5", "7,5");
    let order = shop.json("order create TEA:1@0 CUP:1@0 --currency EUR --customer c");
    shop.ok(&format!(
        "order ship {}",
        order["order_id"].as_str().unwrap()
    ));

    let imported = import(&shop, edited, "--force");

    assert_eq!(
        imported.stdout,
        "\
LINE  SKU  LOCATION  NOW  IN FILE  RESULT
   4  TEA  default     4        7  conflict: the file expects 5
0 created, 1 changed, 0 unchanged, 1 skipped (equal to expected_on_hand), 1 refused
"
    );
    assert!(imported.failure(1).contains("export again"));
    assert_eq!(
        stock(&shop),
        "CUP,default,2,2\nMUG,default,12,12\nTEA,default,4,4\n"
    );
}

#[test]
fn a_file_without_expectations_changes_items_only_with_force() {
    let shop = Shop::start();
    shop.ok("stock set A 5");
    let file = "sku,qty\nA,7\nB,1\n";

    assert!(import(&shop, file, "").failure(1).contains("--force"));
    assert_eq!(stock(&shop), "A,default,5,5\nB,default,1,1\n");
    assert_eq!(
        import(&shop, file, "--force").ok(),
        "0 created, 1 changed, 1 unchanged\n"
    );
    assert_eq!(stock(&shop), "A,default,7,7\nB,default,1,1\n");
}

#[test]
fn a_dry_run_shows_what_would_change_and_changes_nothing() {
    let shop = Shop::start();
    shop.ok("stock set A 5");

    assert_eq!(
        import(&shop, "sku,qty\nA,7\nB,1\n", "--force --dry-run").ok(),
        "\
LINE  SKU  LOCATION  NOW  IN FILE  RESULT
   2  A    default     5        7  change
   3  B    default              1  create
Dry run: 1 to create, 1 to change, 0 unchanged
"
    );
    assert_eq!(stock(&shop), "A,default,5,5\n");
}

#[test]
fn a_file_of_many_batches_that_was_partly_imported_can_be_run_again() {
    let shop = Shop::start();
    let rows = |count, row: fn(usize) -> String| (0..count).map(row).collect::<String>();
    let new = |n| format!("{n:04},default,{n},\n");
    let recounted = |n| format!("{n:04},default,{},{n}\n", n + 1);
    let totals = |file: String| {
        shop.write("stock.csv", format!("{HEADER}{file}"));
        let totals = shop.json("stock import stock.csv");
        json!([totals["created"], totals["changed"], totals["unchanged"]])
    };

    assert_eq!(totals(rows(1000, new)), json!([1000, 0, 0]));
    assert_eq!(totals(rows(2500, new)), json!([1500, 0, 1000]));
    assert_eq!(totals(rows(1000, recounted)), json!([0, 1000, 0]));
    assert_eq!(totals(rows(2500, recounted)), json!([0, 1500, 1000]));
    assert_eq!(
        stock(&shop),
        rows(2500, |n| format!("{n:04},default,{0},{0}\n", n + 1))
    );
}

#[test]
fn an_import_under_another_imports_id_or_an_overlong_one_changes_nothing() {
    let shop = Shop::start();
    let file = |rows, count| {
        let rows = (0..rows).map(|n| format!("{n:05},{count}\n"));
        format!("sku,qty\n{}", rows.collect::<String>())
    };
    import(&shop, file(1, 1), "--request-id nightly").ok();

    let reused = import(&shop, file(4000, 2), "--request-id nightly").failure(1);
    let overlong = format!("--request-id {}", "x".repeat(126));
    let overlong = import(&shop, file(11_000, 2), &overlong).failure(2);

    assert!(reused.contains("first used with another file"), "{reused}");
    assert!(overlong.contains("at most 120 bytes"), "{overlong}");
    assert_eq!(stock(&shop), "00000,default,1,1\n");
}

#[test]
fn an_import_that_differs_further_down_is_not_told_to_repeat_its_id() {
    let shop = Shop::start();
    let rows: String = (0..1000).map(|n| format!("{n:04},1\n")).collect();
    import(&shop, format!("sku,qty\n{rows}Z,1"), "--request-id k").ok();

    let said = import(&shop, format!("sku,qty\n{rows}Z,2"), "--request-id k").failure(1);

    assert!(said.contains("1000 of 1001 rows"), "{said}");
    assert!(said.trim_end().ends_with("start afresh"), "{said}");
}

#[test]
fn an_export_holds_no_formula_and_reads_back_unchanged() {
    let shop = Shop::start();
    for sku in ["=1+1", "'@A", "a,\"b\"", "OWED"] {
        shop.ok(&format!("stock set {sku} 2 --location +1"));
    }
    let order = shop.json("order create OWED:2@0/+1 --currency EUR --customer c");
    shop.ok("stock set OWED 0 --location +1 --force");
    shop.ok(&format!(
        "order ship {}",
        order["order_id"].as_str().unwrap()
    ));
    let rows = "''@A,'+1,2,2\n'=1+1,'+1,2,2\nOWED,'+1,-2,-2\n\"a,\"\"b\"\"\",'+1,2,2\n";
    assert_eq!(stock(&shop), rows);

    assert_eq!(
        import(&shop, shop.ok("stock export --bom"), "").ok(),
        "0 created, 0 changed, 0 unchanged, 4 skipped (equal to expected_on_hand)\n"
    );
    let recounted = format!("{HEADER}{}", rows.replace(",2,2", ",3,2"));
    assert!(
        import(&shop, recounted, "")
            .ok()
            .starts_with("0 created, 3 changed")
    );
}
