//! TLS from callers, between the services, and to PostgreSQL.

use tandem_tests::*;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};

fn https(replica: &Replica) -> String {
    format!("https://{}", replica.port.address)
}

/// Gives both services a certificate from this authority, which the order service then trusts.
fn certify(shop: &Shop, authority: &Authority) {
    let (certificate, key) = authority.issue();
    shop.set("TANDEM_TLS_CERT", shop.write_file("tls.crt", &certificate));
    shop.set("TANDEM_TLS_KEY", shop.write_file("tls.key", &key));
    shop.set(
        "TANDEM_INVENTORY_TLS_CA",
        shop.write_file("ca.crt", &authority.pem()),
    );
    shop.set("TANDEM_INVENTORY_URL", https(&shop.inventory[0]));
}

fn connect(shop: &Shop, trusted: &Authority, issuer: Option<&Authority>) -> Api {
    let mut tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(trusted.pem()));
    if let Some((certificate, key)) = issuer.map(Authority::issue) {
        tls = tls.identity(Identity::from_pem(certificate, key));
    }
    let channel = |replica| {
        let endpoint = Endpoint::from_shared(https(replica)).unwrap();
        endpoint.tls_config(tls.clone()).unwrap().connect_lazy()
    };
    Api::new(channel(&shop.orders[0]), channel(&shop.inventory[0]))
}

/// Whether the order service and inventory each answer.
async fn reaches(api: &Api) -> [bool; 2] {
    [
        api.list_orders(Default::default()).await.is_ok(),
        api.list_stock(Default::default()).await.is_ok(),
    ]
}

async fn assert_sells(api: &Api, sku: &str) {
    api.stock_up(sku, 1).await;
    assert_eq!(
        api.place(&[(sku, 1)]).await.state(),
        OrderState::AwaitingPayment
    );
}

#[tokio::test]
async fn with_a_certificate_a_service_speaks_only_tls() {
    let (shop, authority) = (
        Shop::prepare(Backend::Sqlite).await,
        Authority::named("shop"),
    );
    certify(&shop, &authority);
    let shop = shop.started().await;

    assert_sells(&connect(&shop, &authority, None), "A").await;
    assert_eq!(reaches(&shop).await, [false; 2]);
}

#[tokio::test]
async fn mutual_tls_admits_only_clients_of_the_named_authority() {
    let shop = Shop::prepare(Backend::Sqlite).await;
    let [servers, clients] = ["servers", "clients"].map(Authority::named);
    certify(&shop, &servers);
    let (certificate, key) = clients.issue();
    shop.set(
        "TANDEM_TLS_CLIENT_CA",
        shop.write_file("clients.crt", &clients.pem()),
    );
    shop.set(
        "TANDEM_INVENTORY_TLS_CERT",
        shop.write_file("client.crt", &certificate),
    );
    shop.set(
        "TANDEM_INVENTORY_TLS_KEY",
        shop.write_file("client.key", &key),
    );
    let shop = shop.started().await;

    assert_sells(&connect(&shop, &servers, Some(&clients)), "A").await;
    assert_eq!(reaches(&connect(&shop, &servers, None)).await, [false; 2]);
    assert_eq!(
        reaches(&connect(&shop, &servers, Some(&servers))).await,
        [false; 2]
    );
}

#[tokio::test]
async fn the_order_service_does_not_talk_to_an_inventory_that_it_cannot_verify() {
    let (shop, authority) = (
        Shop::prepare(Backend::Sqlite).await,
        Authority::named("shop"),
    );
    certify(&shop, &authority);
    shop.write_file("ca.crt", &Authority::named("another").pem());
    shop.inventory[0].start().await;
    shop.orders[0].start().await;
    shop.unlinked().await;
    let api = connect(&shop, &authority, None);
    api.stock_up("A", 1).await;

    let answer = api.create_order(request::order(&[("A", 1)])).await;

    answer.refused(Reason::InventoryUnavailable);
}

#[tokio::test]
async fn certificates_and_authorities_are_replaced_without_a_restart() {
    let shop = Shop::prepare(Backend::Sqlite).await;
    let [old, new] = ["old", "new"].map(Authority::named);
    certify(&shop, &old);
    let shop = shop.started().await;

    certify(&shop, &new);

    let serves_new = || async { reaches(&connect(&shop, &new, None)).await == [true; 2] };
    until("the new certificate to be served", serves_new).await;
    assert_eq!(reaches(&connect(&shop, &old, None)).await, [false; 2]);

    // The order service has to shake hands again, and so to trust the new authority.
    shop.inventory[0].stop().await;
    shop.unlinked().await;
    shop.inventory[0].start().await;
    shop.linked().await;
    assert_sells(&connect(&shop, &new, None), "A").await;
}

#[apply(on_postgres)]
async fn postgres_is_reached_over_tls_and_only_if_its_certificate_is_trusted() {
    let (cluster, authority) = (Cluster::prepare(), Authority::named("database"));
    let (certificate, key) = authority.issue();
    let only_tls = "hostssl all all 127.0.0.1/32 trust\n";
    cluster.start(&[
        "ssl=on",
        &format!("ssl_cert_file={}", cluster.install("tls.crt", &certificate)),
        &format!("ssl_key_file={}", cluster.install("tls.key", &key)),
        &format!("hba_file={}", cluster.install("hba.conf", only_tls)),
    ]);
    let shop = Shop::prepare_on(cluster.database().await, 1).await;
    let trust = |authority: &Authority| {
        let url = shop.database.url(Service::Inventory);
        let roots = shop.write_file("postgres.crt", &authority.pem());
        let url = format!("{url}?sslmode=verify-full&sslrootcert={}", roots.display());
        shop.set("TANDEM_DATABASE_URL", url);
    };

    trust(&Authority::named("another"));
    shop.inventory[0].spawn();
    shop.inventory[0].logged("UnknownIssuer").await;
    assert_eq!(shop.inventory[0].admin("/readyz").await.unwrap().0, 503);
    shop.inventory[0].kill();

    trust(&authority);
    assert_sells(&*shop.started().await, "A").await;
}
