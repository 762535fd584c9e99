//! One round of every order call.

use anyhow::Context;
use tandem_proto::order::v1::*;

use crate::{Shop, new_id, stopwatch::Stopwatch};

pub async fn round(shop: &mut Shop, watch: &mut Stopwatch, skus: &[String]) -> anyhow::Result<()> {
    let cancelled = place(shop, watch, skus).await?;
    let cancel = CancelOrderRequest {
        request_id: new_id(),
        order_id: cancelled.order_id,
        expected_version: cancelled.version,
        ..Default::default()
    };
    watch
        .time("CancelOrder", shop.orders.cancel_order(cancel))
        .await?;
    let order = place(shop, watch, skus).await?;
    live(shop, watch, &order).await?;
    read(shop, watch, order).await
}

async fn place(
    Shop { orders, .. }: &mut Shop,
    watch: &mut Stopwatch,
    skus: &[String],
) -> anyhow::Result<Order> {
    let line = |sku: &String| create_order_request::Line {
        sku: sku.clone(),
        quantity: 1,
        unit_price: 100,
        ..Default::default()
    };
    let lines = skus.iter().map(line).collect();
    let create = CreateOrderRequest {
        request_id: new_id(),
        customer_id: new_id(),
        lines,
        currency: "EUR".into(),
        ..Default::default()
    };
    watch.time("CreateOrder", orders.create_order(create)).await
}

/// From a placed order to one that is returned and refunded.
async fn live(
    Shop { orders, .. }: &mut Shop,
    watch: &mut Stopwatch,
    order: &Order,
) -> anyhow::Result<()> {
    let order_id = || order.order_id.clone();
    let update = UpdateOrderRequest {
        request_id: new_id(),
        order_id: order_id(),
        expected_version: order.version,
        note: Some("ring twice".into()),
        ..Default::default()
    };
    watch
        .time("UpdateOrder", orders.update_order(update))
        .await?;
    watch
        .time(
            "StartPayment",
            orders.start_payment(StartPaymentRequest {
                order_id: order_id(),
                expected_version: None,
            }),
        )
        .await?;
    let key = Some(record_payment_request::Key::OrderId(order_id()));
    let payment = RecordPaymentRequest {
        key,
        provider_reference: new_id(),
        amount: order.total,
        currency: "EUR".into(),
    };
    watch
        .time("RecordPayment", orders.record_payment(payment))
        .await?;
    let ship = ShipOrderRequest {
        request_id: new_id(),
        order_id: order_id(),
        ..Default::default()
    };
    let shipped = watch.time("ShipOrder", orders.ship_order(ship)).await?;

    let lines: Vec<_> = (0..)
        .zip(&order.lines)
        .map(|(line, _)| LineQuantity { line, quantity: 1 })
        .collect();
    let submit = SubmitReturnRequest {
        request_id: new_id(),
        order_id: order_id(),
        expected_version: shipped.version,
        lines: lines.clone(),
        actor: "buyer".into(),
        ..Default::default()
    };
    let submitted = watch
        .time("SubmitReturn", orders.submit_return(submit))
        .await?;
    let review = ReviewReturnRequest {
        request_id: new_id(),
        order_id: order_id(),
        return_id: submitted
            .returns
            .last()
            .context("no return")?
            .return_id
            .clone(),
        expected_version: submitted.version,
        verdict: Verdict::Approved.into(),
        restock: lines,
        actor: "reviewer".into(),
        ..Default::default()
    };
    watch
        .time("ReviewReturn", orders.review_return(review))
        .await?;
    let key = Some(record_refund_request::Key::OrderId(order_id()));
    let refund = RecordRefundRequest {
        key,
        provider_reference: new_id(),
        amount: 1,
        ..Default::default()
    };
    watch
        .time("RecordRefund", orders.record_refund(refund))
        .await?;
    Ok(())
}

async fn read(
    Shop { orders, .. }: &mut Shop,
    watch: &mut Stopwatch,
    order: Order,
) -> anyhow::Result<()> {
    for (name, key) in [
        (
            "GetOrder",
            get_order_request::Key::OrderId(order.order_id.clone()),
        ),
        (
            "GetOrder, by request",
            get_order_request::Key::RequestId(order.request_id),
        ),
    ] {
        watch
            .time(
                name,
                orders.get_order(GetOrderRequest {
                    key: Some(key),
                    ..Default::default()
                }),
            )
            .await?;
    }
    let events = ListOrderEventsRequest {
        order_id: order.order_id,
        ..Default::default()
    };
    watch
        .time("ListOrderEvents", orders.list_order_events(events))
        .await?;
    let all = ListOrdersRequest::default;
    for (name, request) in [
        ("ListOrders", all()),
        (
            "ListOrders, by customer",
            ListOrdersRequest {
                customer_id: order.customer_id,
                ..all()
            },
        ),
        (
            "ListOrders, by state",
            ListOrdersRequest {
                state: OrderState::AwaitingPayment.into(),
                ..all()
            },
        ),
        (
            "ListOrders, creating",
            ListOrdersRequest {
                state: OrderState::Creating.into(),
                ..all()
            },
        ),
        (
            "ListOrders, refund due",
            ListOrdersRequest {
                refund_due: true,
                ..all()
            },
        ),
    ] {
        watch.time(name, orders.list_orders(request)).await?;
    }
    Ok(())
}
