//! Readiness, and the two ways to ask for it: gRPC health and the admin port.

use std::time::Duration;

use axum::{Router, http::StatusCode, routing::get};
use metrics_exporter_prometheus::PrometheusHandle;
use tokio::{net::TcpListener, sync::watch, time};
use tokio_util::sync::CancellationToken;
use tonic_health::{ServingStatus, server::HealthReporter};

use crate::db::Database;

const CHECK_TIME_LIMIT: Duration = Duration::from_secs(3);

/// Ready while the database answers and the service is not stopping. The other service plays no part,
/// or one's outage would take both away.
pub struct Readiness {
    pub ready: watch::Sender<bool>,
    pub reporter: HealthReporter,
    pub service: &'static str,
}

impl Readiness {
    pub async fn follow(self, database: Database, closing: CancellationToken) {
        let follow = async {
            database.migrated().await;
            let mut misses = 0;
            loop {
                let answered = matches!(
                    time::timeout(CHECK_TIME_LIMIT, database.last_turn()).await,
                    Ok(Ok(_))
                );
                // One miss may be a connection that died long ago, or a pool that is busy.
                misses = if answered { 0 } else { misses + 1 };
                if misses != 1 && answered != *self.ready.borrow() {
                    tracing::info!(ready = answered, "readiness changed");
                    self.set(answered).await;
                }
                time::sleep(Duration::from_millis(if answered { 1000 } else { 100 })).await;
            }
        };
        closing.run_until_cancelled(follow).await;
        self.set(false).await;
    }

    pub async fn set(&self, ready: bool) {
        let status = if ready {
            ServingStatus::Serving
        } else {
            ServingStatus::NotServing
        };
        for name in ["", self.service] {
            self.reporter.set_service_status(name, status).await;
        }
        metrics::gauge!("tandem_ready").set(u8::from(ready));
        self.ready.send_replace(ready);
    }
}

/// Liveness ignores the database, or its outage would restart every replica.
pub async fn serve_admin(
    listener: TcpListener,
    ready: watch::Receiver<bool>,
    metrics: PrometheusHandle,
) {
    let readyz = async move || match *ready.borrow() {
        true => (StatusCode::OK, "ready\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "not ready\n"),
    };
    let scraped = metrics.clone();
    let routes = Router::new()
        .route("/healthz", get("alive\n"))
        .route("/readyz", get(readyz))
        .route("/metrics", get(async move || scraped.render()));
    // Samples pile up until they are sorted into buckets, whether or not anyone scrapes.
    let upkeep = async {
        loop {
            time::sleep(Duration::from_secs(1)).await;
            metrics.run_upkeep();
        }
    };
    tokio::select! {
        _ = axum::serve(listener, routes) => {}
        () = upkeep => {}
    }
}
