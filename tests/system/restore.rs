//! Restoring one service's tables from an older backup, and what `tandem audit` makes of it.

use std::path::PathBuf;

use tandem_tests::*;

struct BackedUp {
    shop: Shop,
    cluster: Cluster,
    service: Service,
    backup: PathBuf,
    /// Placed before the backup, for one unit.
    earlier: Order,
}

impl BackedUp {
    async fn shop(service: Service) -> Self {
        let cluster = Cluster::prepare();
        cluster.start(&["fsync=off"]);
        let shop = Shop::prepare_on(cluster.database().await, 1)
            .await
            .started()
            .await;
        shop.stock_up("A", 10).await;
        let earlier = shop.place_paid(&[("A", 1)]).await;
        let backup = cluster.back_up(&shop.database, service);
        Self {
            shop,
            cluster,
            service,
            backup,
            earlier,
        }
    }

    async fn restore(&self) -> Api {
        self.shop.assert_audit_is_clean().await;
        let replica = &self.shop.replicas(self.service)[0];
        replica.stop().await;
        self.cluster
            .restore(&self.shop.database, self.service, &self.backup);
        replica.start().await;
        self.shop.linked().await;
        self.shop.other()
    }

    /// Expects the audit to find a disagreement, and so to exit with 1.
    async fn assert_audit_names(&self, named: &[&Order], unnamed: &[&Order]) {
        let audit = self.shop.tandem(&["audit"]).await;
        assert_eq!(audit.status.code(), Some(1), "{audit:?}");
        let report = String::from_utf8(audit.stdout).unwrap();
        let is_named = |order: &&Order| report.contains(&order.order_id);
        assert!(
            named.iter().all(is_named) && !unnamed.iter().any(is_named),
            "{report}"
        );
    }
}

async fn cursor_at_the_head<T>(feed: Answer<Feed<T>>) -> String {
    let mut feed = feed.unwrap();
    feed.next().await.unwrap();
    feed.cursor
}

#[apply(on_postgres)]
async fn after_a_restore_of_orders_the_audit_releases_holds_that_lost_their_order() {
    let backed_up = BackedUp::shop(Service::Orders).await;
    let forgotten = backed_up.shop.place(&[("A", 2)]).await;
    let cursor =
        cursor_at_the_head(backed_up.shop.other().event_feed(String::new(), true).await).await;

    let api = backed_up.restore().await;

    api.clone()
        .event_feed(cursor, false)
        .await
        .map(drop)
        .refused(Reason::CursorAhead);
    backed_up
        .assert_audit_names(&[&forgotten], &[&backed_up.earlier])
        .await;
    assert_eq!(api.level("A").await, (10, 3, 3));

    backed_up.shop.tandem(&["audit", "--repair"]).await;
    backed_up.shop.assert_audit_is_clean().await;
    assert_eq!(api.level("A").await, (10, 1, 4));
    assert_eq!(api.ledger("A").await[3].reverses_version, 3);
}

#[apply(on_postgres)]
async fn after_a_restore_of_inventory_the_audit_reserves_again_for_live_orders() {
    let backed_up = BackedUp::shop(Service::Inventory).await;
    let unheld = backed_up.shop.place_paid(&[("A", 2)]).await;
    let cursor = cursor_at_the_head(
        backed_up
            .shop
            .other()
            .movement_feed(String::new(), true)
            .await,
    )
    .await;

    let api = backed_up.restore().await;

    backed_up
        .assert_audit_names(&[&unheld], &[&backed_up.earlier])
        .await;
    assert_eq!(api.level("A").await, (10, 1, 2));

    backed_up.shop.tandem(&["audit", "--repair"]).await;
    backed_up.shop.assert_audit_is_clean().await;
    api.ship(&unheld, &[]).await;
    assert_eq!(api.level("A").await, (8, 1, 4));
    Books::balanced(&api).await;
    // The feed has grown past the cursor again, with other entries.
    api.clone()
        .movement_feed(cursor, false)
        .await
        .map(drop)
        .refused(Reason::CursorAhead);
}

#[apply(on_postgres)]
async fn a_shipment_that_the_restored_orders_forgot_is_left_to_a_person() {
    let backed_up = BackedUp::shop(Service::Orders).await;
    backed_up.shop.ship(&backed_up.earlier, &[]).await;

    let api = backed_up.restore().await;
    backed_up.shop.tandem(&["audit", "--repair"]).await;

    backed_up
        .assert_audit_names(&[&backed_up.earlier], &[])
        .await;
    assert_eq!(api.level("A").await, (9, 0, 3));
}
