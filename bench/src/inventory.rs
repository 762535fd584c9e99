//! One round of every inventory call.

use anyhow::Context;
use tandem_proto::inventory::v1::{
    batch_apply_request::operation::Operation, list_movements_request::Subject, *,
};

use crate::{Shop, new_id, stopwatch::Stopwatch};

/// Returns the SKUs that it made.
pub async fn round(
    shop: &mut Shop,
    watch: &mut Stopwatch,
    lines: usize,
) -> anyhow::Result<Vec<String>> {
    let skus: Vec<_> = (0..lines).map(|_| new_id()).collect();
    count(shop, watch, &skus).await?;
    reserve(shop, watch, &skus).await?;
    list(shop, watch).await?;
    Ok(skus)
}

fn item(sku: &str) -> Item {
    Item {
        sku: sku.into(),
        ..Default::default()
    }
}

async fn count(
    Shop { inventory, .. }: &mut Shop,
    watch: &mut Stopwatch,
    skus: &[String],
) -> anyhow::Result<()> {
    let count = |sku: &String| Count {
        sku: sku.clone(),
        on_hand: Some(1000),
        ..Default::default()
    };
    let sku = new_id();
    let set = SetStockRequest {
        request_id: new_id(),
        count: Some(count(&sku)),
        ..Default::default()
    };
    watch.time("SetStock", inventory.set_stock(set)).await?;
    let adjust = AdjustStockRequest {
        request_id: new_id(),
        sku: sku.clone(),
        delta: 1,
        ..Default::default()
    };
    watch
        .time("AdjustStock", inventory.adjust_stock(adjust))
        .await?;
    watch
        .time(
            "GetStock",
            inventory.get_stock(GetStockRequest {
                sku,
                ..Default::default()
            }),
        )
        .await?;
    let counts = BatchSetStockRequest {
        request_id: new_id(),
        counts: skus.iter().map(count).collect(),
        ..Default::default()
    };
    watch
        .time("BatchSetStock", inventory.batch_set_stock(counts))
        .await?;
    let items = skus.iter().map(|sku| item(sku)).collect();
    watch
        .time(
            "BatchGetStock",
            inventory.batch_get_stock(BatchGetStockRequest {
                items,
                max_staleness: None,
            }),
        )
        .await?;
    Ok(())
}

async fn reserve(
    Shop { inventory, .. }: &mut Shop,
    watch: &mut Stopwatch,
    skus: &[String],
) -> anyhow::Result<()> {
    let request = |skus: &[String]| {
        let line = |sku: &String| reserve_request::Line {
            sku: sku.clone(),
            quantity: 2,
            ..Default::default()
        };
        ReserveRequest {
            reservation_id: new_id(),
            lines: skus.iter().map(line).collect(),
        }
    };
    let id = watch
        .time("Reserve", inventory.reserve(request(skus)))
        .await?
        .reservation_id;
    let lines = skus
        .iter()
        .map(|sku| settle_request::Line {
            sku: sku.clone(),
            shipped: 1,
            ..Default::default()
        })
        .collect();
    let settle = SettleRequest {
        reservation_id: id.clone(),
        owner_version: 1,
        lines,
        ..Default::default()
    };
    watch.time("Settle", inventory.settle(settle)).await?;
    watch
        .time(
            "Release",
            inventory.release(ReleaseRequest {
                reservation_id: id.clone(),
                ..Default::default()
            }),
        )
        .await?;
    watch
        .time(
            "GetReservation",
            inventory.get_reservation(GetReservationRequest {
                reservation_id: id.clone(),
            }),
        )
        .await?;
    let ledger = ListMovementsRequest {
        subject: Some(Subject::ReservationId(id)),
        ..Default::default()
    };
    watch
        .time(
            "ListMovements, of a reservation",
            inventory.list_movements(ledger),
        )
        .await?;
    let operation = |sku| batch_apply_request::Operation {
        operation: Some(Operation::Reserve(request(sku))),
        ..Default::default()
    };
    let operations = skus.chunks(1).map(operation).collect();
    watch
        .time(
            "BatchApply",
            inventory.batch_apply(BatchApplyRequest { operations }),
        )
        .await?;
    Ok(())
}

/// Of what `tandem bench` has left in the database, not of this round's few rows.
async fn list(Shop { inventory, .. }: &mut Shop, watch: &mut Stopwatch) -> anyhow::Result<()> {
    let by_prefix = ListStockRequest {
        sku_prefix: "bench".into(),
        ..Default::default()
    };
    watch
        .time("ListStock, by prefix", inventory.list_stock(by_prefix))
        .await?;
    let by_location = ListStockRequest {
        location: Some("default".into()),
        ..Default::default()
    };
    watch
        .time("ListStock, by location", inventory.list_stock(by_location))
        .await?;
    let held = ListReservationsRequest {
        state: ReservationState::Held.into(),
        descending: true,
        ..Default::default()
    };
    let held = watch
        .time(
            "ListReservations, by state",
            inventory.list_reservations(held),
        )
        .await?
        .reservations;
    let busy = held
        .last()
        .and_then(|reservation| reservation.lines.first())
        .map(|line| item(&line.sku))
        .context("no reservation")?;
    let holders = ListReservationsRequest {
        item: Some(busy.clone()),
        state: ReservationState::Held.into(),
        ..Default::default()
    };
    watch
        .time(
            "ListReservations, by item",
            inventory.list_reservations(holders),
        )
        .await?;
    let ledger = ListMovementsRequest {
        subject: Some(Subject::Item(busy)),
        ..Default::default()
    };
    watch
        .time(
            "ListMovements, of an item",
            inventory.list_movements(ledger),
        )
        .await?;
    Ok(())
}
