//! Starting in any order, saying how things stand, and stopping cleanly.

use futures::stream;
use tandem_tests::*;
use tokio::spawn;
use tonic::Code;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
};

async fn health(replica: &Replica) -> ServingStatus {
    let mut client = HealthClient::new(replica.channel());
    let response = client.check(HealthCheckRequest::default()).await;
    response.unwrap().into_inner().status()
}

async fn until_status(replica: &Replica, path: &str, expected: u16) {
    let answers = || async {
        replica
            .admin(path)
            .await
            .is_some_and(|(status, _)| status == expected)
    };
    until(&format!("{path} to answer {expected}"), answers).await;
}

#[apply(on_both_databases)]
async fn the_order_service_is_ready_without_inventory_and_stores_no_order_meanwhile(on: Backend) {
    let shop = Shop::prepare(on).await;
    shop.orders[0].set("TANDEM_INVENTORY_URL", shop.inventory[0].port.url());
    shop.orders[0].start().await;
    shop.unlinked().await;
    let request = request::order(&[("A", 1)]);

    shop.create_order(request.clone())
        .await
        .refused(Reason::InventoryUnavailable);
    let found = shop
        .get_order(request::find_order(&request.request_id))
        .await;
    found.refused(Reason::UnknownOrder);

    shop.inventory[0].start().await;
    shop.stock_up("A", 5).await;
    shop.linked().await;
    assert_eq!(shop.create_order(request).await.unwrap().version, 2);

    shop.inventory[0].kill();
    shop.unlinked().await;
    let answer = shop.create_order(request::order(&[("A", 1)])).await;
    answer.refused(Reason::InventoryUnavailable);
    assert_eq!(health(&shop.orders[0]).await, ServingStatus::Serving);
}

#[apply(on_postgres)]
async fn a_service_waits_for_postgres_alive_but_not_ready() {
    let shop = Shop::prepare(Backend::Postgres).await;
    for replica in shop.every_replica() {
        replica.postgres_relay().set_reachable(false);
        replica.spawn();
        until_status(replica, "/healthz", 200).await;
        until_status(replica, "/readyz", 503).await;
        replica.logged("listening").await;
        assert_eq!(health(replica).await, ServingStatus::NotServing);
    }
    let early = shop.get_stock(request::get_stock("A")).await;
    early.refused(Reason::DatabaseUnavailable);
    shop.unlinked().await;

    for replica in shop.every_replica() {
        replica.postgres_relay().set_reachable(true);
        replica.ready().await;
    }

    shop.linked().await;
    shop.stock_up("A", 5).await;
    assert_eq!(shop.place(&[("A", 1)]).await.version, 2);
}

#[apply(on_postgres)]
async fn a_service_outlives_an_outage_of_postgres() {
    let shop = Shop::selling(5, Backend::Postgres).await;
    let delivery = request::adjust("A", 1);

    shop.inventory[0].postgres_relay().set_reachable(false);
    shop.adjust_stock(delivery.clone())
        .await
        .refused(Reason::DatabaseUnavailable);
    assert_eq!(shop.inventory[0].admin("/healthz").await.unwrap().0, 200);

    shop.inventory[0].postgres_relay().set_reachable(true);
    let stock = insist(|| shop.adjust_stock(delivery.clone())).await;
    assert_eq!(stock.unwrap().on_hand, 6);
}

#[apply(on_postgres)]
async fn replicas_that_start_together_migrate_once() {
    let shop = Shop::prepare_on(Database::create(Backend::Postgres).await, 4).await;

    let shop = shop.started().await;

    shop.stock_up("A", 5).await;
    assert_eq!(shop.other().place(&[("A", 1)]).await.version, 2);
}

#[tokio::test]
async fn a_second_replica_on_one_sqlite_file_is_refused() {
    let shop = Shop::prepare_on(Database::create(Backend::Sqlite).await, 2).await;
    shop.inventory[0].start().await;

    shop.inventory[1].spawn();

    assert_eq!(shop.inventory[1].exit().await.code(), Some(1));
    assert!(shop.inventory[1].log().concat().contains("one replica"));
}

#[apply(on_both_databases)]
async fn sigterm_fails_readiness_ends_feeds_and_finishes_the_work_in_hand(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let mut feed = shop.other().event_feed(String::new(), true).await.unwrap();
    feed.next().await.unwrap();
    let mut reserves = shop.link.trap(Step::Reserve);
    let answer = spawn(shop.create_order(request::order(&[("A", 1)])));
    let reserve = reserves.next().await;

    shop.orders[0].signal(Signal::TERM);

    until_status(&shop.orders[0], "/readyz", 503).await;
    assert_eq!(
        Code::from(feed.next().await.unwrap_err().code),
        Code::Unavailable
    );
    reserve.pass().await;
    assert_eq!(
        answer.await.unwrap().unwrap().state(),
        OrderState::AwaitingPayment
    );
    assert_eq!(shop.orders[0].exit().await.code(), Some(0));
}

#[tokio::test]
async fn reflection_names_each_service() {
    let shop = Shop::open(Backend::Sqlite).await;
    let names = [
        "tandem.order.v1.OrderService",
        "tandem.inventory.v1.InventoryService",
    ];

    for (replica, name) in shop.every_replica().zip(names) {
        let question = ServerReflectionRequest {
            host: String::new(),
            message_request: Some(MessageRequest::ListServices(String::new())),
        };
        let mut client = ServerReflectionClient::new(replica.channel());
        let answers = client
            .server_reflection_info(stream::iter([question]))
            .await;
        let answer = answers.unwrap().into_inner().message().await.unwrap();
        let Some(MessageResponse::ListServicesResponse(list)) = answer.unwrap().message_response
        else {
            panic!("not a list of services");
        };
        let listed = list.service.into_iter().map(|service| service.name);
        assert_eq!(
            Vec::from_iter(listed.filter(|name| name.starts_with("tandem."))),
            [name]
        );
    }
}
