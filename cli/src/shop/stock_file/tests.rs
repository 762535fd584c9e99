use super::*;

fn counts(text: &str) -> Vec<(String, i64)> {
    let rows = parse(text).unwrap().rows.into_iter();
    rows.map(|row| (row.sku.into(), row.on_hand)).collect()
}

fn problems(text: &str) -> Vec<String> {
    parse(text).unwrap_err().listed
}

#[test]
fn a_file_as_people_save_it_reads_as_the_clean_one() {
    for text in [
        "sku,on_hand\n0017,5\nB 1,1200\n",
        "sku,on_hand\n0017,5\nB 1,1200",
        "sku,on_hand\r\n0017,5\r\nB 1,1200\r\n",
        "sku,on_hand\r0017,5\rB 1,1200\r",
        "sku;on_hand\n0017;5\nB 1;1200,00\n",
        "sku\tqty\n0017\t5\nB 1\t1200.00\n",
        "Quantity,SKU\n5,0017\n1200,B 1\n",
        " SKU , On Hand \n 0017 ,\u{a0}5 \n \"B 1\", \"1200\"\n",
        "\"sku\",\"on-hand\"\n\"0017\",\"5\"\n\"B 1\",\"1,200.00\"\n",
        "Stock, January\n\nsku;on_hand\n0017;5\nB 1;1200\n",
        "sep=;\nsku;on_hand\n0017;5\nB 1;1200\n",
        "\nsku,on_hand\n\n0017,5\n,\n  \nB 1,1200\n,,,\n",
        ",sku,on_hand,,\n0,0017,5,,\n1,B 1,1200\n",
        "sku,note,on_hand\n0017,\"two\nlines\",5\nB 1,12\" tall,1200\n",
        "sku,note,on_hand\n0017,\"a \"\"big\"\"\nred, round one\" ,5\nB 1,,1200\n",
        "sku,on_hand,note\r\n0017,5,\"sizes:\r\nS, M, L\"\r\nB 1,1200,\r\n",
        "SKU #,\"On\nhand*\"\n0017,5\nB 1,1200\n",
    ] {
        assert_eq!(
            counts(text),
            [("0017".into(), 5), ("B 1".into(), 1200)],
            "{text:?}"
        );
    }
}

#[test]
fn optional_columns_are_read_and_others_are_named() {
    let file = parse("sku,Name,location,qty,Expected On Hand\nA,Mug,berlin,7,5\nA,Mug,,2,\n");

    let row = |line, location: &str, on_hand, expected_on_hand| Row {
        line,
        sku: "A".into(),
        location: location.into(),
        on_hand,
        expected_on_hand,
    };
    assert_eq!(
        file,
        Ok(StockFile {
            rows: vec![row(2, "berlin", 7, Some(5)), row(3, "default", 2, None)],
            notes: vec!["ignored columns: \"Name\"".into()],
        })
    );
}

#[test]
fn each_bad_row_is_named_with_its_cause() {
    let long = "X".repeat(129);
    let text = format!(
        "sku,on_hand\nA,\nB,-1\nC,1.5\nD,\"1,200\"\nE\n,4\nF\x1b,1\n{long},1\n4.00638E+12,1\nG,1\nG,2\n"
    );

    assert_eq!(
        problems(&text),
        [
            "line 2: on_hand is blank; write 0 if there are none",
            "line 3: on_hand -1 is negative",
            "line 4: on_hand \"1.5\" is not a whole number",
            "line 5: on_hand \"1,200\" is ambiguous: its mark may be for thousands or for decimals; write only digits",
            "line 6: the row has only 1 of the header's 2 cells",
            "line 7: sku is required",
            "line 8: sku must not contain control characters",
            "line 9: sku is 129 bytes long, and the limit is 128",
            "line 10: sku 4.00638E+12 looks like a long code that a spreadsheet has rounded; format the column as text",
            "line 12: G at default is already on line 11",
        ]
    );
}

#[test]
fn a_number_cut_at_its_comma_is_never_taken() {
    for (text, columns) in [
        ("sku,on_hand\nA,1,200\n", 2),
        ("sku,on_hand,\nA,1,200\n", 2),
        ("sku,on_hand,note\nA,1,200,\n", 3),
    ] {
        let problem = format!(
            "line 2: the row has more cells than the header's {columns}; is there a separator inside a number or a name?"
        );
        assert_eq!(problems(text), [problem]);
    }
}

#[test]
fn an_unclosed_quote_cannot_swallow_the_rows_after_it() {
    let unclosed = |line| {
        [format!(
            "line {line}: a quote (\") opens here and is never closed"
        )]
    };

    assert_eq!(problems("sku,qty,note\nA,1,\"tall\nB,2,\n"), unclosed(2));
    assert_eq!(problems("sku,qty,\"note\nA,1,\nB,2,\n"), unclosed(1));
}

#[test]
fn nor_can_one_that_a_later_rows_quote_closes() {
    for (line, text) in [
        (2, "sku,qty,note\nA,1,\"tall\nB,2,\nC,3,\"glass\"\nD,4,\n"),
        (2, "sku,qty,note\nA,1,\"tall\nB,2,pan 12\"\nC,3,\n"),
        (2, "sku,note,qty\rA,\"tall, red,1\rB,\"glass\",2\r"),
        (2, "sku;note;qty\nA;\"tall;1\nB;pan 12\";2\n"),
        (1, "sku,qty,\"note\nA,1,pan 12\"\nB,2,\n"),
    ] {
        let problem = format!("line {line}: {}", records::RUNAWAY_QUOTE);
        assert_eq!(problems(text), [problem], "{text:?}");
    }
}

#[test]
fn a_column_of_changes_shares_or_money_is_no_count() {
    for title in ["Qty +/-", "qty ±", "Qty %", "Qty ($)", "On hand €"] {
        assert_eq!(
            problems(&format!("sku,{title}\nA,5\n")),
            ["line 1: the header has no column on_hand (or quantity, or qty)"],
        );
    }
}

#[test]
fn a_rounded_barcode_is_refused_in_each_of_its_spellings() {
    for sku in ["2E+12", "4,00638E+12", "4.00638e+12"] {
        let problems = problems(&format!("sku;qty\n{sku};1\n"));
        assert!(problems[0].contains("has rounded"), "{problems:?}");
    }
    assert_eq!(counts("sku,qty\n2E12,1\n12E+3,1\nAE+12,1\n").len(), 3);
}

#[test]
fn lines_are_numbered_as_an_editor_shows_them() {
    for end in ["\n", "\r\n", "\r"] {
        let text = "Title\n\nsku,qty,note\nA,1,\"x\ny\"\n\n\nB,-1,\n".replace('\n', end);
        assert_eq!(
            problems(&text),
            ["line 8: on_hand -1 is negative"],
            "{end:?}"
        );
    }
}

#[test]
fn a_missing_or_doubtful_header_is_explained() {
    for (text, problem) in [
        ("\n", "line 1: the file is empty"),
        (
            "A,5\n",
            "line 1: there is no header with the columns sku and on_hand",
        ),
        (
            "Title\ncode;qty\nA;5\n",
            "line 2: the header has no column sku",
        ),
        (
            "sku,stock\n",
            "line 1: the header has no column on_hand (or quantity, or qty)",
        ),
        (
            "sku,on_hand,Qty\n",
            "line 1: the columns \"on_hand\" and \"Qty\" mean the same; keep one",
        ),
    ] {
        assert_eq!(problems(text), [problem]);
    }
}

#[test]
fn a_negative_count_passes_only_as_it_was_exported() {
    let header = "sku,on_hand,expected_on_hand";

    assert_eq!(
        counts(&format!("{header}\nA,-2,-2\nB,0,-2")),
        [("A".into(), -2), ("B".into(), 0)]
    );
    assert_eq!(
        problems(&format!("{header}\nA,-1,-2")),
        ["line 2: on_hand -1 is negative"]
    );
}

#[test]
fn only_the_first_problems_are_listed_but_all_are_counted() {
    let problems = parse(&format!("sku,qty\n{}", "A,x\n".repeat(100))).unwrap_err();

    assert_eq!((problems.listed.len(), problems.count), (20, 100));
}

#[test]
fn a_closing_sum_does_not_become_an_item() {
    assert_eq!(
        problems("sku,qty\nA,1\nB,2\nTotal:,3\n"),
        ["line 4: Total: looks like a sum; remove the row or, if it is an item, move it up"]
    );
    assert_eq!(counts("sku,qty\nTOTAL,1\nB,2\n").len(), 2);
}

#[test]
fn locations_that_differ_only_in_letter_case_get_a_note() {
    let notes = |rows| parse(&format!("sku,location,qty\n{rows}")).unwrap().notes;

    assert_eq!(notes("A,Berlin,1\nB,Berlin,1\nC,,1"), [""; 0]);
    assert_eq!(
        notes("A,berlin,1\nB,Berlin,1"),
        ["Berlin and berlin are different locations: letter case counts"]
    );
    assert_eq!(
        notes("A,Default,1"),
        ["Default and default are different locations: letter case counts"]
    );
}
