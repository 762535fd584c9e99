//! Valid requests with fresh ids, for a test to send as they are or to vary. A unit costs 100.

use std::sync::atomic::{AtomicU64, Ordering};

use prost_types::Duration;

use crate::{batch_apply_request::operation::Operation, count::Precondition, *};

pub const UNIT_PRICE: i64 = 100;
pub const CURRENCY: &str = "EUR";

pub fn fresh_id() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    format!("id-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

pub fn seconds(seconds: i64) -> Option<Duration> {
    Some(Duration { seconds, nanos: 0 })
}

/// Pairs of a line's position and a quantity.
pub fn units(lines: &[(i32, i64)]) -> Vec<LineQuantity> {
    let unit = |&(line, quantity)| LineQuantity { line, quantity };
    lines.iter().map(unit).collect()
}

pub fn item(sku: &str) -> Item {
    Item {
        sku: sku.into(),
        location: String::new(),
    }
}

pub fn get_stock(sku: &str) -> GetStockRequest {
    GetStockRequest {
        sku: sku.into(),
        ..Default::default()
    }
}

pub fn count(sku: &str, on_hand: i64, precondition: Option<Precondition>) -> Count {
    Count {
        sku: sku.into(),
        location: String::new(),
        on_hand: Some(on_hand),
        precondition,
    }
}

pub fn set_stock(count: Count) -> SetStockRequest {
    SetStockRequest {
        request_id: fresh_id(),
        count: Some(count),
        ..Default::default()
    }
}

pub fn set_stocks(counts: impl IntoIterator<Item = Count>) -> BatchSetStockRequest {
    BatchSetStockRequest {
        request_id: fresh_id(),
        counts: counts.into_iter().collect(),
        ..Default::default()
    }
}

pub fn adjust(sku: &str, delta: i64) -> AdjustStockRequest {
    AdjustStockRequest {
        request_id: fresh_id(),
        sku: sku.into(),
        delta,
        ..Default::default()
    }
}

pub fn reserve(reservation_id: &str, lines: &[(&str, i64)]) -> ReserveRequest {
    let line = |&(sku, quantity): &(&str, i64)| reserve_request::Line {
        sku: sku.into(),
        quantity,
        ..Default::default()
    };
    ReserveRequest {
        reservation_id: reservation_id.into(),
        lines: lines.iter().map(line).collect(),
    }
}

pub fn release(reservation_id: &str) -> ReleaseRequest {
    ReleaseRequest {
        reservation_id: reservation_id.into(),
        ..Default::default()
    }
}

/// One item's totals: shipped, released and restocked.
pub fn settle(id: &str, owner_version: i64, sku: &str, totals: [i64; 3]) -> SettleRequest {
    let [shipped, released, restocked] = totals;
    SettleRequest {
        reservation_id: id.into(),
        owner_version,
        lines: vec![settle_request::Line {
            sku: sku.into(),
            location: String::new(),
            shipped,
            released,
            restocked,
        }],
        reason: String::new(),
    }
}

pub fn apply_all(operations: impl IntoIterator<Item = Operation>) -> BatchApplyRequest {
    let wrap = |operation| batch_apply_request::Operation {
        operation: Some(operation),
        ..Default::default()
    };
    BatchApplyRequest {
        operations: operations.into_iter().map(wrap).collect(),
    }
}

pub fn get_reservation(reservation_id: &str) -> GetReservationRequest {
    GetReservationRequest {
        reservation_id: reservation_id.into(),
    }
}

pub fn order(lines: &[(&str, i64)]) -> CreateOrderRequest {
    let line = |&(sku, quantity): &(&str, i64)| create_order_request::Line {
        sku: sku.into(),
        quantity,
        unit_price: UNIT_PRICE,
        ..Default::default()
    };
    CreateOrderRequest {
        request_id: fresh_id(),
        customer_id: "customer".into(),
        lines: lines.iter().map(line).collect(),
        currency: CURRENCY.into(),
        ..Default::default()
    }
}

pub fn order_payable_for(window_seconds: i64, lines: &[(&str, i64)]) -> CreateOrderRequest {
    CreateOrderRequest {
        payment_window: seconds(window_seconds),
        ..order(lines)
    }
}

pub fn get_order(order_id: &str) -> GetOrderRequest {
    GetOrderRequest {
        key: Some(get_order_request::Key::OrderId(order_id.into())),
        ..Default::default()
    }
}

pub fn find_order(request_id: &str) -> GetOrderRequest {
    GetOrderRequest {
        key: Some(get_order_request::Key::RequestId(request_id.into())),
        ..Default::default()
    }
}

pub fn orders_in(state: OrderState) -> ListOrdersRequest {
    ListOrdersRequest {
        state: state.into(),
        ..Default::default()
    }
}

pub fn note(order: &Order, note: &str) -> UpdateOrderRequest {
    UpdateOrderRequest {
        request_id: fresh_id(),
        order_id: order.order_id.clone(),
        expected_version: order.version,
        note: Some(note.into()),
        ..Default::default()
    }
}

pub fn cancel(order: &Order, lines: &[(i32, i64)]) -> CancelOrderRequest {
    CancelOrderRequest {
        request_id: fresh_id(),
        order_id: order.order_id.clone(),
        expected_version: order.version,
        lines: units(lines),
        ..Default::default()
    }
}

pub fn start_payment(order: &Order) -> StartPaymentRequest {
    StartPaymentRequest {
        order_id: order.order_id.clone(),
        expected_version: None,
    }
}

pub fn payment(order: &Order, amount: i64) -> RecordPaymentRequest {
    RecordPaymentRequest {
        key: Some(record_payment_request::Key::OrderId(order.order_id.clone())),
        provider_reference: fresh_id(),
        amount,
        currency: CURRENCY.into(),
    }
}

pub fn refund(order: &Order, amount: i64) -> RecordRefundRequest {
    RecordRefundRequest {
        key: Some(record_refund_request::Key::OrderId(order.order_id.clone())),
        provider_reference: fresh_id(),
        amount,
        ..Default::default()
    }
}

pub fn ship(order: &Order, lines: &[(i32, i64)]) -> ShipOrderRequest {
    ShipOrderRequest {
        request_id: fresh_id(),
        order_id: order.order_id.clone(),
        lines: units(lines),
        ..Default::default()
    }
}

pub fn submit_return(order: &Order, lines: &[(i32, i64)]) -> SubmitReturnRequest {
    SubmitReturnRequest {
        request_id: fresh_id(),
        order_id: order.order_id.clone(),
        expected_version: order.version,
        lines: units(lines),
        reason: String::new(),
        actor: "submitter".into(),
    }
}

/// Reviews the order's latest return.
pub fn review(order: &Order, verdict: Verdict, restock: &[(i32, i64)]) -> ReviewReturnRequest {
    let latest = order.returns.last();
    ReviewReturnRequest {
        request_id: fresh_id(),
        order_id: order.order_id.clone(),
        return_id: latest.map_or("no-return".into(), |latest| latest.return_id.clone()),
        expected_version: order.version,
        verdict: verdict.into(),
        restock: units(restock),
        comment: String::new(),
        actor: "reviewer".into(),
    }
}
