//! The feeds: how fast they replay, and how far behind a live consumer is.

use std::time::{Duration, Instant, SystemTime};

use futures::{Stream, TryStreamExt, future::try_join_all};
use tandem_proto::{inventory::v1::WatchMovementsRequest, order::v1::WatchOrderEventsRequest};
use tokio::time::timeout;
use tonic::Status;

use crate::{
    Shop,
    stopwatch::{Figures, quantile},
};

pub async fn replay(Shop { orders, inventory }: &mut Shop) -> anyhow::Result<Figures> {
    let events = orders
        .watch_order_events(WatchOrderEventsRequest::default())
        .await?
        .into_inner();
    let events = rate(events.map_ok(|page| page.events.len())).await?;
    let movements = inventory
        .watch_movements(WatchMovementsRequest::default())
        .await?
        .into_inner();
    let movements = rate(movements.map_ok(|page| page.movements.len())).await?;
    Ok([("events_per_s", events), ("movements_per_s", movements)].into())
}

/// A feed has no end, so it is read until it falls silent.
async fn rate(mut pages: impl Stream<Item = Result<usize, Status>> + Unpin) -> anyhow::Result<f64> {
    let (started, mut entries, mut taken) = (Instant::now(), 0, Duration::ZERO);
    while let Ok(page) = timeout(Duration::from_millis(500), pages.try_next()).await
        && let Some(count) = page?
    {
        (entries, taken) = (entries + count, started.elapsed());
    }
    Ok(entries as f64 / taken.as_secs_f64())
}

/// The database must be on this machine, whose clock then stamps the events.
pub async fn follow(shop: &Shop, consumers: usize, seconds: u64) -> anyhow::Result<Figures> {
    let consume = async |_| {
        let request = WatchOrderEventsRequest {
            from_now: true,
            ..Default::default()
        };
        let mut pages = shop
            .orders
            .clone()
            .watch_order_events(request)
            .await?
            .into_inner();
        let until = tokio::time::Instant::now() + Duration::from_secs(seconds);
        let mut lags = Vec::new();
        while let Ok(page) = tokio::time::timeout_at(until, pages.message()).await
            && let Some(page) = page?
        {
            if let Some(oldest) = page.events.first().and_then(|event| event.event_time) {
                lags.push(
                    SystemTime::try_from(oldest)?
                        .elapsed()
                        .unwrap_or_default()
                        .as_secs_f64()
                        * 1000.0,
                );
            }
        }
        anyhow::Ok(lags)
    };
    let mut lags = try_join_all((0..consumers).map(consume)).await?.concat();
    Ok([
        ("lag_p50_ms", quantile(&mut lags, 0.5)),
        ("lag_p99_ms", quantile(&mut lags, 0.99)),
    ]
    .into())
}
