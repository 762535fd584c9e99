//! Where an order stands, and what it is waiting for, in words.

use tandem_client::{
    inventory::{Reservation, ReservationLine, ReservationState},
    order::{Order, OrderState},
};

use crate::{
    money,
    operate::wording::{count, item_name, some_of},
    output::time,
};

pub fn of_order(order: &Order) -> String {
    let stands = match order.state() {
        OrderState::Unspecified => "is in a state that this version does not know".into(),
        OrderState::Creating => "is being placed".into(),
        OrderState::AwaitingPayment => "is placed".into(),
        OrderState::Paid => "is paid".into(),
        OrderState::PartlyShipped => "is partly shipped".into(),
        OrderState::Shipped => "is shipped".into(),
        OrderState::Cancelled => "was cancelled".into(),
        OrderState::Expired => "expired unpaid".into(),
        OrderState::Failed => format!("was never placed ({})", order.failure_reason),
    };
    let awaited = match awaited(order).as_slice() {
        [] => "nothing".into(),
        things => things.join(", and "),
    };
    format!("Order {} {stands}, and awaits {awaited}.", order.order_id)
}

fn awaited(order: &Order) -> Vec<String> {
    let amount = |amount| money::show(amount, &order.currency);
    let mut awaited = Vec::new();
    match order.state() {
        OrderState::Creating => awaited.push("inventory's answer".into()),
        OrderState::AwaitingPayment => {
            let unpaid = amount(order.total - order.paid + order.refunded);
            awaited.push(format!("a payment of {unpaid} by {}", time(order.pay_by)));
        }
        OrderState::Paid | OrderState::PartlyShipped => {
            let lines = order.lines.iter();
            let left: i64 = lines
                .map(|it| it.quantity - it.shipped - it.cancelled)
                .sum();
            let left = count(left.unsigned_abs(), "unit");
            awaited.push(format!("the shipment of {left}"));
        }
        _ => {}
    }
    if let Some(open) = order.returns.iter().find(|it| it.review.is_none()) {
        awaited.push(format!("a verdict on return {}", open.return_id));
    }
    if order.refund_due > 0 {
        awaited.push(format!("a refund of {}", amount(order.refund_due)));
    }
    if let Some(pending) = &order.pending_stock_update {
        let since = time(pending.since);
        let error = match pending.last_error.as_str() {
            "" => String::new(),
            error => format!(" (last error: {error})"),
        };
        awaited.push(format!("inventory's confirmation since {since}{error}"));
    }
    awaited
}

pub fn of_stock(reservation: Option<&Reservation>) -> String {
    let granted = reservation.filter(|it| it.state() != ReservationState::Refused);
    let Some(Reservation { lines, .. }) = granted.filter(|it| !it.lines.is_empty()) else {
        return "Inventory has taken nothing for it.".into();
    };
    let part = |verb: &str, units: fn(&ReservationLine) -> i64| {
        let lines = lines.iter().filter(|line| units(line) > 0);
        let named = some_of(lines.map(|line| {
            format!(
                "{} of {}",
                units(line),
                item_name(&line.sku, &line.location)
            )
        }));
        (!named.is_empty()).then(|| format!("{verb} {named}"))
    };
    let parts = [
        part("holds", |it| it.quantity - it.shipped - it.released),
        part("has shipped", |it| it.shipped),
        part("has released", |it| it.released),
        part("has restocked", |it| it.restocked),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    format!("Inventory {}.", parts.join(" and "))
}

#[cfg(test)]
mod tests {
    use prost_types::Timestamp;
    use tandem_client::order::{OrderLine, PendingStockUpdate, Return};

    use super::*;

    fn order(state: OrderState) -> Order {
        Order {
            order_id: "ord_1".into(),
            state: state.into(),
            currency: "EUR".into(),
            total: 2500,
            pay_by: Some(Timestamp::default()),
            ..Default::default()
        }
    }

    #[test]
    fn a_part_paid_order_awaits_the_rest() {
        let mut order = order(OrderState::AwaitingPayment);
        (order.paid, order.refunded) = (1000, 200);

        assert_eq!(
            of_order(&order),
            "Order ord_1 is placed, and awaits a payment of 17.00 EUR by 1970-01-01T00:00:00Z."
        );
    }

    #[test]
    fn everything_that_is_awaited_is_named() {
        let mut order = order(OrderState::PartlyShipped);
        order.refund_due = 500;
        order.lines.push(OrderLine {
            quantity: 5,
            shipped: 3,
            cancelled: 1,
            ..Default::default()
        });
        order.returns.push(Return {
            return_id: "ret_1".into(),
            ..Default::default()
        });
        order.pending_stock_update = Some(PendingStockUpdate {
            since: order.pay_by,
            attempts: 2,
            last_error: "no answer".into(),
        });

        assert_eq!(
            of_order(&order),
            "Order ord_1 is partly shipped, and awaits the shipment of 1 unit, and a verdict on \
             return ret_1, and a refund of 5.00 EUR, and inventory's confirmation since \
             1970-01-01T00:00:00Z (last error: no answer)."
        );
    }

    #[test]
    fn a_failed_order_gives_its_reason_and_has_no_stock() {
        let mut order = order(OrderState::Failed);
        order.failure_reason = "OUT_OF_STOCK".into();

        assert_eq!(
            of_order(&order),
            "Order ord_1 was never placed (OUT_OF_STOCK), and awaits nothing."
        );
        assert_eq!(of_stock(None), "Inventory has taken nothing for it.");
    }
}
