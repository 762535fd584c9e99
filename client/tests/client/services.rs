//! Against the real services, in this process on temporary SQLite files.

use std::{
    fs,
    net::SocketAddr,
    time::{Duration, Instant},
};

use futures::{StreamExt, future::join_all};
use tandem_client::{ErrorKind, Inventory, Options, Orders, Reason, inventory::*, order::*};
use tandem_shared::{
    access::{NewToken, Role},
    server::Running,
    telemetry::Telemetry,
};
use tempfile::{TempDir, tempdir};

fn any_port() -> SocketAddr {
    ([127, 0, 0, 1], 0).into()
}

fn database(directory: &TempDir, name: &str) -> String {
    format!("sqlite://{}", directory.path().join(name).display())
}

fn url(service: &Running) -> String {
    format!("http://{}", service.address())
}

fn inventory_config(directory: &TempDir, listen: SocketAddr) -> tandem_inventory_svc::Config {
    tandem_inventory_svc::Config::local(listen, &database(directory, "inventory.db"))
}

async fn start_inventory(config: tandem_inventory_svc::Config) -> Running {
    let service = tandem_inventory_svc::start(config, Telemetry::off())
        .await
        .unwrap();
    service.ready().await;
    service
}

fn count(sku: &str, on_hand: i64) -> SetStockRequest {
    SetStockRequest {
        count: Some(Count {
            sku: sku.into(),
            on_hand: Some(on_hand),
            ..Default::default()
        }),
        ..Default::default()
    }
}

fn order_of(quantity: i64) -> CreateOrderRequest {
    CreateOrderRequest {
        customer_id: "c".into(),
        currency: "EUR".into(),
        lines: vec![create_order_request::Line {
            sku: "A".into(),
            quantity,
            unit_price: 100,
            ..Default::default()
        }],
        ..Default::default()
    }
}

#[tokio::test]
async fn refusals_arrive_with_their_facts() {
    let directory = tempdir().unwrap();
    let inventory_svc = start_inventory(inventory_config(&directory, any_port())).await;
    let (database, inventory_url) = (database(&directory, "orders.db"), url(&inventory_svc));
    let config =
        tandem_order_svc::Config::local(any_port(), &database, inventory_url.parse().unwrap());
    let order_svc = tandem_order_svc::start(config, Telemetry::off())
        .await
        .unwrap();
    let inventory = Inventory::new(&inventory_url, &Options::new()).unwrap();
    let orders = Orders::new(&url(&order_svc), &Options::new()).unwrap();
    inventory.set_stock(count("A", 5)).await.unwrap();
    let cancel = CancelOrderRequest {
        order_id: orders.create_order(order_of(1)).await.unwrap().order_id,
        expected_version: 2,
        actor: "support-1".into(),
        ..Default::default()
    };
    orders.cancel_order(cancel.clone()).await.unwrap();

    assert_eq!(
        orders.cancel_order(cancel).await.unwrap_err().kind(),
        ErrorKind::VersionConflict {
            current_version: Some(3),
            last_actor: Some("support-1"),
            current_state: Some(OrderState::Cancelled),
            last_event: Some(OrderEventKind::Cancelled),
        }
    );
    assert_eq!(
        orders.create_order(order_of(6)).await.unwrap_err().kind(),
        ErrorKind::OutOfStock {
            shortages: &[Shortage {
                sku: "A".into(),
                location: "default".into(),
                requested: 6,
                available: 5,
            }],
            short_items: 1,
        }
    );
    assert_eq!(
        orders.create_order(order_of(0)).await.unwrap_err().kind(),
        ErrorKind::InvalidArgument {
            field: "lines[0].quantity"
        }
    );
    assert_eq!(
        inventory.set_stock(count("A", 1)).await.unwrap_err().kind(),
        ErrorKind::Refused(Reason::StockExists)
    );
}

#[tokio::test]
async fn a_feed_and_a_listing_miss_nothing_across_a_restart() {
    let directory = tempdir().unwrap();
    let service = start_inventory(inventory_config(&directory, any_port())).await;
    let inventory = Inventory::new(&url(&service), &Options::new()).unwrap();
    inventory.set_stock(count("A", 1)).await.unwrap();
    inventory.set_stock(count("B", 1)).await.unwrap();
    let mut listed = inventory
        .list_stock(ListStockRequest {
            page_size: 1,
            ..Default::default()
        })
        .map(|stock| stock.unwrap().sku);
    let mut moved = inventory
        .watch_movements(Default::default())
        .flat_map(|response| futures::stream::iter(response.unwrap().movements))
        .map(|movement| movement.stock.unwrap().sku);
    assert_eq!(listed.next().await.unwrap(), "A");
    assert_eq!(moved.next().await.unwrap(), "A");

    let same_port = inventory_config(&directory, service.address());
    service.stop().await;
    let (created, _service) = tokio::join!(
        inventory.set_stock(count("C", 1)),
        start_inventory(same_port)
    );

    assert_eq!(created.unwrap().version, 1);
    assert_eq!(listed.collect::<Vec<_>>().await, ["B", "C"]);
    assert_eq!(moved.take(2).collect::<Vec<_>>().await, ["B", "C"]);
}

#[tokio::test]
async fn a_token_and_mutual_tls_open_a_guarded_service() {
    let directory = tempdir().unwrap();
    let file = |name, content: &str| {
        let path = directory.path().join(name);
        fs::write(&path, content).unwrap();
        Some(path)
    };
    let [server, client] = ["127.0.0.1", "client"].map(|name| {
        let made = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
        (made.cert.pem(), made.signing_key.serialize_pem())
    });
    let token = NewToken::generate("shelves", &[Role::Warehouse]).unwrap();
    let mut config = inventory_config(&directory, any_port());
    config.server.tokens_file = file("tokens.toml", &token.entry);
    config.server.tls_cert = file("server.pem", &server.0);
    config.server.tls_key = file("server.key", &server.1);
    config.server.tls_client_ca = file("client.pem", &client.0);
    let service = start_inventory(config).await;
    let set_stock = async |options: Options| {
        let url = format!("https://{}", service.address());
        let inventory = Inventory::new(&url, &options.without_retries()).unwrap();
        let stock = inventory.set_stock(count("A", 5)).await;
        stock
            .map(|stock| stock.on_hand)
            .map_err(|error| error.reason())
    };
    let trusting = |ca: &str| Options::new().tls_ca(ca).tls_identity(&client.0, &client.1);

    assert_eq!(
        set_stock(trusting(&client.0).token(&token.secret)).await,
        Err(None)
    );
    assert_eq!(
        set_stock(Options::new().tls_ca(&server.0).token(&token.secret)).await,
        Err(None)
    );
    assert_eq!(
        set_stock(trusting(&server.0)).await,
        Err(Some(Reason::Unauthenticated))
    );
    assert_eq!(
        set_stock(trusting(&server.0).token(&token.secret)).await,
        Ok(5)
    );
}

#[tokio::test]
async fn no_call_is_lost_with_a_connection_that_the_service_retires() {
    const THREE_CONNECTIONS_AND_MORE: Duration = Duration::from_millis(3500);
    let directory = tempdir().unwrap();
    let mut config = inventory_config(&directory, any_port());
    config.server.max_connection_age = Duration::from_secs(1).into();
    let service = start_inventory(config).await;
    let inventory = Inventory::new(&url(&service), &Options::new().without_retries()).unwrap();
    inventory.set_stock(count("A", 5)).await.unwrap();

    let started = Instant::now();
    let read = GetStockRequest {
        sku: "A".into(),
        ..Default::default()
    };
    join_all((0..64).map(async |_| {
        while started.elapsed() < THREE_CONNECTIONS_AND_MORE {
            assert_eq!(inventory.get_stock(read.clone()).await.unwrap().on_hand, 5);
        }
    }))
    .await;
}
