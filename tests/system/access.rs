//! Tokens and roles.

use std::collections::BTreeMap;

use prost::Message;
use prost_types::FileDescriptorSet;
use tandem_tests::*;
use tonic::Code;

const ROLES: [&str; 9] = [
    "read",
    "checkout",
    "payments",
    "warehouse",
    "support",
    "review",
    "reserve",
    "order-service",
    "admin",
];

async fn guarded_shop(on: Backend, callers: &[(&str, &str)]) -> Shop {
    let shop = Shop::prepare(on).await;
    shop.admit(callers);
    shop.started().await
}

/// Each method's name and path.
fn contract() -> BTreeMap<String, String> {
    let files = FileDescriptorSet::decode(tandem_proto::FILE_DESCRIPTOR_SET)
        .unwrap()
        .file;
    let mut methods = BTreeMap::new();
    for (file, service) in files
        .iter()
        .filter_map(|file| Some((file, file.service.first()?)))
    {
        for name in service.method.iter().map(|method| method.name()) {
            methods.insert(
                name.into(),
                format!("/{}.{}/{name}", file.package(), service.name()),
            );
        }
    }
    methods
}

/// The roles that the manual's table gives a method, beside `admin`.
fn documented_roles(method: &str) -> Vec<&'static str> {
    let mut rows = include_str!("../../docs/security.md")
        .lines()
        .filter_map(|row| row.strip_prefix("| ")?.split_once('|'));
    let row = rows.find(|(methods, _)| methods.split([',', ' ']).any(|name| name == method));
    let (_, roles) = row.unwrap_or_else(|| panic!("{method} is not in the manual"));
    roles
        .split('`')
        .skip(1)
        .step_by(2)
        .chain(["admin"])
        .collect()
}

#[tokio::test]
async fn each_call_takes_exactly_the_roles_that_the_manual_gives_it() {
    let shop = guarded_shop(Backend::Sqlite, &ROLES.map(|role| (role, role))).await;

    for (method, path) in contract() {
        shop.call_empty(&path)
            .await
            .refused(Reason::Unauthenticated);
        let stranger = shop.as_caller("stranger");
        stranger
            .call_empty(&path)
            .await
            .refused(Reason::Unauthenticated);

        // Most of these calls are invalid too, so this also shows that the role is checked first.
        let mut allowed = Vec::new();
        for role in ROLES {
            let failure = shop.as_caller(role).call_empty(&path).await.err();
            match failure.map(|failure| failure.known_reason().unwrap()) {
                None | Some(Reason::InvalidArgument) => allowed.push(role),
                Some(reason) => assert_eq!(reason, Reason::Forbidden),
            }
        }
        assert_eq!(allowed, documented_roles(&method), "{method}");
    }
}

#[tokio::test]
async fn health_needs_no_token_and_reflection_needs_any() {
    let shop = guarded_shop(Backend::Sqlite, &[("till", "payments")]).await;
    let reflection = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";

    assert_eq!(
        shop.call_empty("/grpc.health.v1.Health/Check").await,
        Ok(())
    );
    shop.call_empty(reflection)
        .await
        .refused(Reason::Unauthenticated);
    assert_eq!(shop.as_caller("till").call_empty(reflection).await, Ok(()));
}

#[apply(on_both_databases)]
async fn a_reservation_is_changed_only_by_its_owner(on: Backend) {
    let callers = [
        ("kiosk", "reserve"),
        ("market", "reserve"),
        ("root", "admin"),
    ];
    let shop = guarded_shop(on, &callers).await;
    let [kiosk, market, root] = callers.map(|(name, _)| shop.as_caller(name));
    root.stock_up("A", 5).await;
    let order = root.place(&[("A", 1)]).await;
    kiosk.hold("r1", &[("A", 1)]).await;

    for id in ["r1", &order.order_id] {
        market
            .reserve(request::reserve(id, &[("A", 1)]))
            .await
            .refused(Reason::Forbidden);
        market
            .release(request::release(id))
            .await
            .refused(Reason::Forbidden);
        market
            .settle(request::settle(id, 9, "A", [1, 0, 0]))
            .await
            .refused(Reason::Forbidden);
    }
    market
        .release(request::release("ord_yet_to_come"))
        .await
        .refused(Reason::Forbidden);

    kiosk.release(request::release("r1")).await.unwrap();
    root.release(request::release(&order.order_id))
        .await
        .unwrap();
    let callers = root.ledger("A").await.into_iter().map(|entry| entry.caller);
    assert_eq!(
        Vec::from_iter(callers),
        ["root", "order-svc", "kiosk", "kiosk", "root"]
    );
}

#[apply(on_both_databases)]
async fn one_callers_request_id_does_not_fetch_its_answer_for_another(on: Backend) {
    let callers = [("web", "checkout"), ("app", "checkout"), ("root", "admin")];
    let shop = guarded_shop(on, &callers).await;
    let [web, app, root] = callers.map(|(name, _)| shop.as_caller(name));
    root.stock_up("A", 5).await;
    let request = request::order(&[("A", 1)]);

    let order = web.create_order(request.clone()).await.unwrap();

    app.create_order(request)
        .await
        .refused(Reason::RequestIdReused);
    assert_eq!(root.history(&order.order_id).await[0].caller, "web");
}

#[tokio::test]
async fn tokens_are_replaced_without_a_restart_and_a_broken_file_changes_nothing() {
    let shop = guarded_shop(Backend::Sqlite, &[("old", "read")]).await;
    let list_as = |caller| shop.as_caller(caller).list_stock(Default::default());
    let mut feed = shop
        .as_caller("old")
        .movement_feed(String::new(), true)
        .await
        .unwrap();
    feed.next().await.unwrap();

    shop.admit(&[("new", "read")]);

    until("the new token to work", || async {
        list_as("new").await.is_ok()
    })
    .await;
    list_as("old").await.refused(Reason::Unauthenticated);
    assert_eq!(
        Code::from(feed.next().await.unwrap_err().code),
        Code::Unavailable
    );

    shop.write_file("tokens.toml", "[[token");
    shop.inventory[0]
        .logged("keeping the earlier settings")
        .await;
    list_as("new").await.unwrap();
    list_as("old").await.refused(Reason::Unauthenticated);
}

#[tokio::test]
async fn off_loopback_a_service_refuses_to_start_unprotected_and_says_what_to_do() {
    let shop = Shop::prepare(Backend::Sqlite).await;
    let assert_demands = async |flag| {
        for replica in shop.every_replica() {
            replica.set(
                "TANDEM_LISTEN",
                format!("0.0.0.0:{}", replica.port.address.port()),
            );
            replica.spawn();
            assert_eq!(replica.exit().await.code(), Some(1));
            let log = replica.log();
            assert!(log.last().unwrap().contains(flag), "{log:?}");
        }
    };

    assert_demands("--tokens-file").await;
    shop.admit(&[]);
    assert_demands("--tls-cert").await;
}
