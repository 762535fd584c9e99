//! What the logs must say, and what must never reach them.

use futures::future::join_all;
use serde_json::{Value, json};
use tandem_tests::*;

const PASSWORD: &str = "hunter2hunter2";

#[apply(on_both_databases)]
async fn a_conflict_is_logged_with_both_versions_and_its_trace(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.place(&[("A", 1)]).await;
    shop.pay(&order, 100).await;
    let trace_id = "0af7651916cd43dd8448eb211c80319c";

    let traced = shop.with_header("traceparent", &format!("00-{trace_id}-b7ad6b7169203331-01"));
    traced
        .cancel_order(request::cancel(&order, &[]))
        .await
        .refused(Reason::VersionConflict);

    let line = shop.orders[0].logged("version conflict").await;
    let expected = json!({
        "resource": "order", "id": order.order_id, "expected_version": 2, "current_version": 3,
        "state": "PAID", "caller": "anonymous", "trace_id": trace_id,
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&line[field], value, "{field} of {line}");
    }
}

#[tokio::test]
async fn a_flood_of_conflicts_is_counted_in_full_but_not_logged_in_full() {
    let shop = Shop::selling(5, Backend::Sqlite).await;
    let stale = |_| {
        shop.adjust_stock(AdjustStockRequest {
            expected_version: Some(9),
            ..request::adjust("A", 1)
        })
    };

    join_all((0..2000).map(stale)).await;

    let inventory = &shop.inventory[0];
    inventory
        .until_metric("tandem_conflicts_total", &[], 2000.0)
        .await;
    inventory.stop().await;
    let lines = inventory
        .log()
        .iter()
        .filter(|line| line.contains("version conflict"))
        .count();
    assert!((1..1000).contains(&lines), "{lines} lines");
}

#[tokio::test]
async fn a_callers_text_cannot_forge_a_line_or_carry_control_codes() {
    let shop = Shop::prepare(Backend::Sqlite).await;
    shop.set("RUST_LOG", "info,tandem=trace");
    let shop = shop.started().await;
    let disguised = r#"A","level":"FORGED"} {"\"#;
    let hostile = "x\n{\"level\":\"FORGED\"}\r\n\u{1b}[2J\u{9b}2J";
    shop.stock_up(disguised, 5).await;
    let order = shop.place(&[(disguised, 1)]).await;

    let stale = shop.adjust_stock(AdjustStockRequest {
        expected_version: Some(9),
        reason: hostile.into(),
        ..request::adjust(disguised, 1)
    });
    stale.await.refused(Reason::VersionConflict);
    shop.get_stock(request::get_stock(hostile))
        .await
        .invalid("sku");
    let payment = shop.record_payment(RecordPaymentRequest {
        currency: hostile.into(),
        ..request::payment(&order, 1)
    });
    payment.await.invalid("currency");

    assert_eq!(
        shop.inventory[0].logged("version conflict").await["sku"],
        disguised
    );
    for replica in shop.every_replica() {
        replica.stop().await;
        for line in replica.log() {
            assert!(!line.contains(char::is_control), "{line:?}");
            assert_ne!(
                serde_json::from_str::<Value>(&line).unwrap()["level"],
                "FORGED"
            );
        }
    }
}

#[tokio::test]
async fn no_token_reaches_a_log_or_an_error() {
    let shop = Shop::prepare(Backend::Sqlite).await;
    shop.admit(&[("root", "admin")]);
    shop.set("RUST_LOG", "debug");
    let shop = shop.started().await;
    let root = shop.as_caller("root");
    root.stock_up("A", 1).await;
    root.place(&[("A", 1)]).await;
    let refusal = shop
        .as_caller("stranger")
        .list_orders(Default::default())
        .await;

    // The usual mistake: the secret itself where its hash belongs.
    let mistake = format!(
        "[[token]]\ncaller = \"root\"\nsha256 = {}\n",
        secret_of("root")
    );
    shop.write_file("tokens.toml", &mistake);

    let mut output = format!("{refusal:?}");
    for replica in shop.every_replica() {
        replica.logged("keeping the earlier settings").await;
        replica.stop().await;
        output.extend(replica.log());
    }
    for caller in ["root", "stranger", "order-svc"] {
        assert!(
            !output.contains(&secret_of(caller)),
            "{caller}'s token is shown"
        );
    }
}

#[tokio::test]
async fn no_database_password_reaches_a_log_an_error_or_the_help() {
    let shop = Shop::prepare(Backend::Sqlite).await;
    let nobody = Port::reserve();
    let url = |scheme| format!("{scheme}://shop:{PASSWORD}@{}/shop", nobody.address);
    shop.set("RUST_LOG", "debug");
    let mut output = String::new();

    for replica in shop.every_replica() {
        let mut help = command(replica.service.program());
        let help = help
            .arg("--help")
            .env("TANDEM_DATABASE_URL", url("postgres"))
            .output();
        let help = String::from_utf8(help.unwrap().stdout).unwrap();
        assert!(help.contains("TANDEM_DATABASE_URL"));
        output += &help;

        for unusable in [url("mysql"), url("postgres") + "?sslmode=never"] {
            replica.set("TANDEM_DATABASE_URL", unusable);
            replica.spawn();
            assert_eq!(replica.exit().await.code(), Some(1));
        }

        replica.set("TANDEM_DATABASE_URL", url("postgres"));
        replica.spawn();
        replica.logged("Connection refused").await;
        replica.logged("listening").await;
    }
    let failure = shop.get_stock(request::get_stock("A")).await;

    output += &format!("{:?}", failure.refused(Reason::DatabaseUnavailable));
    output.extend(shop.every_replica().flat_map(Replica::log));
    assert!(!output.contains(PASSWORD), "{output}");
}
