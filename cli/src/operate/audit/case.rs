//! One order that disagrees with its reservation, as both were at a single moment.

use std::time::SystemTime;

use tandem_client::{
    Inventory, Orders,
    inventory::Reservation,
    order::{Order, OrderState},
};

use super::rules::{Disagreement, Totals, TotalsByItem, judge, order_totals, reservation_totals};
use crate::{
    error::Result,
    operate::{
        lookup::{self, OrderKey},
        wording::{count, item_name, some_of},
    },
    output::{enum_name, time},
};

/// An order that changes during every one of these readings is plainly being worked on.
const READINGS: usize = 5;

pub struct Case {
    pub id: String,
    pub order: Option<Order>,
    pub reservation: Option<Reservation>,
    pub disagreement: Disagreement,
}

impl Case {
    /// Reads the order before and after its reservation. If it is the same both times, then it was
    /// so when the reservation was read, and no disagreement can be an effect of timing.
    pub async fn read(orders: &Orders, inventory: &Inventory, id: String) -> Result<Option<Self>> {
        let read_order = || lookup::order(orders, OrderKey::OrderId(id.clone()));
        let progress = |order: &Order| (order.version, order.pending_stock_update.is_some());
        let mut before = read_order().await?;
        for _ in 0..READINGS {
            let reservation = lookup::reservation(inventory, &id).await?;
            let order = read_order().await?;
            if order.as_ref().map(progress) == before.as_ref().map(progress) {
                let found = judge(order.as_ref(), reservation.as_ref(), SystemTime::now());
                return Ok(found.map(|disagreement| Self {
                    id,
                    order,
                    reservation,
                    disagreement,
                }));
            }
            before = order;
        }
        Ok(None)
    }

    pub fn ordered(&self) -> TotalsByItem<'_> {
        self.order.as_ref().map(order_totals).unwrap_or_default()
    }

    pub fn reserved(&self) -> TotalsByItem<'_> {
        let reservation = self.reservation.as_ref();
        reservation.map(reservation_totals).unwrap_or_default()
    }

    pub fn problem(&self) -> String {
        let state = self.order.as_ref().map(Order::state);
        let state_name = state.map_or("missing", |state| enum_name(state.as_str_name()));
        let units = |of: fn(&Totals) -> i64| {
            let reserved = self.reserved().into_iter().filter(|(_, it)| of(it) > 0);
            some_of(reserved.map(|((sku, location), totals)| {
                format!("{} of {}", of(&totals), item_name(sku, location))
            }))
        };
        let but = match self.disagreement {
            Disagreement::OrphanHold => {
                let held = units(|it| it.quantity - it.shipped - it.released);
                format!("inventory holds {held} for it")
            }
            Disagreement::OrphanShipment => {
                format!("inventory shipped {} for it", units(|it| it.shipped))
            }
            Disagreement::MissingReservation => "inventory has no reservation for it".into(),
            Disagreement::WrongReservation if self.reserved().is_empty() => {
                "its reservation never held anything".into()
            }
            Disagreement::WrongReservation => {
                format!("its reservation is for {}", units(|it| it.quantity))
            }
            Disagreement::ReservationBehind | Disagreement::OrderBehind => self.differences(),
            Disagreement::Stuck if state == Some(OrderState::Creating) => {
                "it should long have been placed or failed".into()
            }
            Disagreement::Stuck => self.pending_update(),
        };
        format!("the order is {state_name}, but {but}")
    }

    fn differences(&self) -> String {
        let pairs = self
            .ordered()
            .into_iter()
            .zip(self.reserved().into_values());
        some_of(pairs.flat_map(|(((sku, location), ordered), reserved)| {
            let figures = [
                ("shipped", ordered.shipped, reserved.shipped),
                ("released", ordered.released, reserved.released),
                ("restocked", ordered.restocked, reserved.restocked),
            ];
            let differing = figures.into_iter().filter(|(_, a, b)| a != b);
            differing.map(move |(what, ordered, reserved)| {
                let item = item_name(sku, location);
                format!("inventory has {what} {reserved} of {item} where the order says {ordered}")
            })
        }))
    }

    fn pending_update(&self) -> String {
        let order = self.order.as_ref();
        let pending = order.and_then(|order| order.pending_stock_update.clone());
        let pending = pending.unwrap_or_default();
        let since = time(pending.since);
        match pending.last_error.as_str() {
            "" => format!("its stock update has been pending since {since}"),
            error => {
                let attempts = count(pending.attempts.unsigned_abs().into(), "attempt");
                format!("its stock update of {since} has failed in {attempts}: {error}")
            }
        }
    }
}
