//! The model of the order service. Time stands still in it, so nothing expires.

use std::collections::{BTreeMap, HashMap};

use tandem_tests::{OrderState::*, Reason::*, *};

use super::{
    command::Issued,
    inventory::{Inventory, require, require_version},
};

type Decision = Result<Order, Reason>;

#[derive(Default)]
pub struct Orders {
    pub all: Vec<Order>,
    payments: HashMap<String, ((String, i64), PaymentOutcome)>,
    refunds: HashMap<String, (String, i64)>,
}

impl Orders {
    pub fn get(&self, id: &str) -> Decision {
        let found = self.all.iter().find(|order| order.order_id == id);
        found.cloned().ok_or(UnknownOrder)
    }

    /// An empty `states` allows any.
    fn open(&self, id: &str, version: Option<i64>, states: &[OrderState]) -> Decision {
        let order = self.get(id)?;
        require_version(version, order.version)?;
        require(
            states.is_empty() || states.contains(&order.state()),
            InvalidState,
        )?;
        Ok(order)
    }

    fn save(&mut self, mut order: Order) -> Order {
        let kept_units = |line: &OrderLine| line.quantity - line.cancelled - line.returned;
        let kept = match order.state() {
            Cancelled | Failed => 0,
            _ => order.fees + sum(&order, |line| kept_units(line) * line.unit_price),
        };
        order.refund_due = (order.paid - order.refunded - kept).max(0);
        order.version += 1;
        self.all.retain(|other| other.order_id != order.order_id);
        self.all.push(order.clone());
        order
    }

    pub fn create(
        &mut self,
        request: &CreateOrderRequest,
        issued: &Issued,
        inventory: &mut Inventory,
    ) -> Decision {
        let mut order = Order {
            order_id: issued.order_id.clone(),
            version: 1,
            request_id: request.request_id.clone(),
            customer_id: request.customer_id.clone(),
            currency: request.currency.clone(),
            fees: request.fees,
            ..Default::default()
        };
        let mut reserve = request::reserve(&order.order_id, &[]);
        for line in &request.lines {
            order.lines.push(OrderLine {
                sku: line.sku.clone(),
                location: "default".into(),
                quantity: line.quantity,
                unit_price: line.unit_price,
                ..Default::default()
            });
            reserve.lines.push(reserve_request::Line {
                sku: line.sku.clone(),
                location: String::new(),
                quantity: line.quantity,
                expected_version: line.expected_stock_version,
            });
        }
        order.total = order.fees + sum(&order, |line| line.quantity * line.unit_price);
        let reserved = inventory.reserve(&reserve);
        match reserved {
            Ok(_) => order.set_state(if order.total == 0 {
                Paid
            } else {
                AwaitingPayment
            }),
            Err(reason) => {
                (order.state, order.failure_reason) = (Failed.into(), reason.to_string())
            }
        }
        reserved.and(Ok(self.save(order)))
    }

    pub fn update(&mut self, request: &UpdateOrderRequest) -> Decision {
        let mut order = self.open(&request.order_id, Some(request.expected_version), &[])?;
        order.note = request.note().into();
        Ok(self.save(order))
    }

    pub fn start_payment(&mut self, request: &StartPaymentRequest, issued: &Issued) -> Decision {
        let order = self.get(&request.order_id)?;
        if order.state() == AwaitingPayment && !order.payment_id.is_empty() {
            return Ok(order);
        }
        let mut order = self.open(
            &request.order_id,
            request.expected_version,
            &[AwaitingPayment],
        )?;
        order.payment_id.clone_from(&issued.payment_id);
        Ok(self.save(order))
    }

    pub fn pay(&mut self, request: &RecordPaymentRequest) -> Result<RecordPaymentResponse, Reason> {
        let Some(record_payment_request::Key::OrderId(id)) = &request.key else {
            unreachable!()
        };
        let transfer = (id.clone(), request.amount);
        let answer = |outcome: PaymentOutcome, duplicate, order| RecordPaymentResponse {
            outcome: outcome.into(),
            duplicate,
            order: Some(order),
        };
        if let Some((first, outcome)) = self.payments.get(&request.provider_reference) {
            require(*first == transfer, RequestIdReused)?;
            return Ok(answer(*outcome, true, self.get(id)?));
        }
        let mut order = self.get(id)?;
        order.paid += request.amount;
        let outcome = if order.state() != AwaitingPayment {
            PaymentOutcome::NotPayable
        } else if order.paid - order.refunded < order.total {
            PaymentOutcome::Partial
        } else {
            order.set_state(Paid);
            PaymentOutcome::Applied
        };
        self.payments
            .insert(request.provider_reference.clone(), (transfer, outcome));
        Ok(answer(outcome, false, self.save(order)))
    }

    pub fn refund(
        &mut self,
        request: &RecordRefundRequest,
    ) -> Result<RecordRefundResponse, Reason> {
        let Some(record_refund_request::Key::OrderId(id)) = &request.key else {
            unreachable!()
        };
        let transfer = (id.clone(), request.amount);
        let answer = |duplicate, order| RecordRefundResponse {
            duplicate,
            order: Some(order),
        };
        if let Some(first) = self.refunds.get(&request.provider_reference) {
            require(*first == transfer, RequestIdReused)?;
            return Ok(answer(true, self.get(id)?));
        }
        let mut order = self.get(id)?;
        order.refunded += request.amount;
        require(order.refunded <= order.paid, ExceedsRemaining)?;
        self.refunds
            .insert(request.provider_reference.clone(), transfer);
        Ok(answer(false, self.save(order)))
    }

    pub fn cancel(&mut self, request: &CancelOrderRequest) -> Decision {
        let states = [AwaitingPayment, Paid, PartlyShipped];
        let mut order = self.open(&request.order_id, Some(request.expected_version), &states)?;
        let taken = take_units(&mut order, &request.lines, |line| &mut line.cancelled);
        let is_whole = taken.is_ok() && sum(&order, unshipped) == 0;
        require(is_whole || order.state() != AwaitingPayment, InvalidState)?;
        taken?;
        if is_whole {
            order.set_state(if sum(&order, |line| line.shipped) > 0 {
                Shipped
            } else {
                Cancelled
            });
        }
        Ok(self.save(order))
    }

    pub fn ship(&mut self, request: &ShipOrderRequest) -> Decision {
        let mut order = self.open(
            &request.order_id,
            request.expected_version,
            &[Paid, PartlyShipped],
        )?;
        take_units(&mut order, &request.lines, |line| &mut line.shipped)?;
        order.set_state(if sum(&order, unshipped) == 0 {
            Shipped
        } else {
            PartlyShipped
        });
        Ok(self.save(order))
    }

    pub fn submit_return(&mut self, request: &SubmitReturnRequest, issued: &Issued) -> Decision {
        let states = [PartlyShipped, Shipped];
        let mut order = self.open(&request.order_id, Some(request.expected_version), &states)?;
        require(
            order.returns.iter().all(|entry| entry.review.is_some()),
            InvalidState,
        )?;
        for (position, line) in order.lines.iter().enumerate() {
            let asked = units_of(&request.lines, position);
            require(asked <= line.shipped - line.returned, ExceedsRemaining)?;
        }
        order.returns.push(Return {
            return_id: issued.return_id.clone(),
            lines: request.lines.clone(),
            submitter: request.actor.clone(),
            ..Default::default()
        });
        Ok(self.save(order))
    }

    pub fn review(&mut self, request: &ReviewReturnRequest) -> Decision {
        let mut order = self.get(&request.order_id)?;
        let entry = order
            .returns
            .iter_mut()
            .find(|entry| entry.return_id == request.return_id);
        let entry = entry.ok_or(UnknownReturn)?;
        require(entry.submitter != request.actor, SelfReview)?;
        require_version(Some(request.expected_version), order.version)?;
        require(entry.review.is_none(), InvalidState)?;
        for (position, line) in order.lines.iter_mut().enumerate() {
            let returned = units_of(&entry.lines, position);
            require(
                units_of(&request.restock, position) <= returned,
                ExceedsRemaining,
            )?;
            if request.verdict() == Verdict::Approved {
                line.returned += returned;
            }
        }
        entry.review = Some(Review {
            verdict: request.verdict,
            reviewer: request.actor.clone(),
            restock: request.restock.clone(),
            ..Default::default()
        });
        Ok(self.save(order))
    }
}

/// What inventory must be told of an order.
pub fn totals(order: &Order) -> SettleRequest {
    let mut items = BTreeMap::<_, settle_request::Line>::new();
    for (position, line) in order.lines.iter().enumerate() {
        let reviews = order.returns.iter().flat_map(|entry| &entry.review);
        let item = items.entry(&line.sku).or_default();
        item.sku.clone_from(&line.sku);
        item.shipped += line.shipped;
        item.released += line.cancelled;
        item.restocked += reviews
            .map(|review| units_of(&review.restock, position))
            .sum::<i64>();
    }
    SettleRequest {
        reservation_id: order.order_id.clone(),
        owner_version: order.version,
        lines: items.into_values().collect(),
        reason: String::new(),
    }
}

fn sum(order: &Order, of: impl Fn(&OrderLine) -> i64) -> i64 {
    order.lines.iter().map(of).sum()
}

fn unshipped(line: &OrderLine) -> i64 {
    line.quantity - line.shipped - line.cancelled
}

fn units_of(named: &[LineQuantity], position: usize) -> i64 {
    let named = named
        .iter()
        .filter(|units| usize::try_from(units.line) == Ok(position));
    named.map(|units| units.quantity).sum()
}

fn take_units(
    order: &mut Order,
    named: &[LineQuantity],
    into: fn(&mut OrderLine) -> &mut i64,
) -> Result<(), Reason> {
    for (position, line) in order.lines.iter_mut().enumerate() {
        let left = unshipped(line);
        let taken = if named.is_empty() {
            left
        } else {
            units_of(named, position)
        };
        require(taken <= left, ExceedsRemaining)?;
        *into(line) += taken;
    }
    Ok(())
}
