//! What happens to a placed order's units: they ship, or are cancelled, or time runs out.

use std::time::Duration;

use tandem_shared::{Cause, Failure, Id, Timestamp};

use super::{Details, EventKind, Order, State, Step, Units};

#[derive(Clone, Debug)]
pub struct Update {
    pub expected_version: i64,
    pub note: Option<Id>,
    pub pay_by: Option<Timestamp>,
    pub actor: Id,
}

impl Update {
    /// The longest that an order may wait for its payment, from any one moment.
    pub const MAX_PAYMENT_WINDOW: Duration = Duration::from_secs(30 * 24 * 60 * 60);

    pub fn decide(&self, order: &Order, cause: &Cause) -> Result<Step, Failure> {
        if self
            .pay_by
            .is_some_and(|pay_by| pay_by > cause.now + Self::MAX_PAYMENT_WINDOW)
        {
            return Err(Failure::invalid(
                "pay_by",
                "must be within 30 days from now",
            ));
        }
        order.check_version(Some(self.expected_version))?;
        order.check_state(
            order.state != State::Creating,
            "be changed until it is placed",
        )?;
        let mut next = order.clone();
        if let Some(pay_by) = self.pay_by {
            order.check_state(
                order.state == State::AwaitingPayment,
                "be given more time to pay",
            )?;
            if pay_by <= order.pay_by {
                return Err(Failure::invalid(
                    "pay_by",
                    "must be later than the current deadline",
                ));
            }
            next.pay_by = pay_by;
        }
        if let Some(note) = &self.note {
            next.note = note.clone();
        }
        Ok(next.step(
            EventKind::Updated,
            None,
            Details::by(&self.actor, &Id::default()),
            cause,
        ))
    }
}

#[derive(Clone, Debug)]
pub struct Cancel {
    pub expected_version: i64,
    /// Empty, all that is left.
    pub lines: Vec<Units>,
    pub reason: Id,
    pub actor: Id,
}

impl Cancel {
    pub fn decide(&self, order: &Order, cause: &Cause) -> Result<Step, Failure> {
        order.check_positions("lines", &self.lines)?;
        order.check_version(Some(self.expected_version))?;
        let is_open = matches!(
            order.state,
            State::AwaitingPayment | State::Paid | State::PartlyShipped
        );
        order.check_state(is_open, "be cancelled")?;
        let lines = order.named_or_left(&self.lines);
        if order.state == State::AwaitingPayment {
            let all = order.named_or_left(&[]);
            let is_whole = lines.len() == all.len()
                && lines.iter().all(|units| all.get(units.line) == Some(units));
            order.check_state(is_whole, "be cancelled in part until it is paid")?;
        }
        order.check_left(&lines, "cancel", |_, line| line.left_to_ship())?;
        let mut next = order.clone();
        next.add(&lines, |line| &mut line.cancelled);
        next.state = next.state_by_lines();
        let details = Details {
            lines,
            ..Details::by(&self.actor, &self.reason)
        };
        Ok(next
            .step(EventKind::Cancelled, None, details, cause)
            .changing_stock())
    }
}

#[derive(Clone, Debug)]
pub struct Ship {
    pub expected_version: Option<i64>,
    /// Empty, all that is left.
    pub lines: Vec<Units>,
    pub tracking_reference: Option<Id>,
    pub actor: Id,
}

impl Ship {
    pub fn decide(&self, order: &Order, cause: &Cause) -> Result<Step, Failure> {
        order.check_positions("lines", &self.lines)?;
        order.check_version(self.expected_version)?;
        order.check_state(
            matches!(order.state, State::Paid | State::PartlyShipped),
            "be shipped",
        )?;
        let lines = order.named_or_left(&self.lines);
        order.check_left(&lines, "ship", |_, line| line.left_to_ship())?;
        let mut next = order.clone();
        next.add(&lines, |line| &mut line.shipped);
        next.state = next.state_by_lines();
        let details = Details {
            lines,
            ..Details::by(&self.actor, &Id::default())
        };
        Ok(next
            .step(
                EventKind::Shipped,
                self.tracking_reference.clone(),
                details,
                cause,
            )
            .changing_stock())
    }
}

impl Order {
    /// Nothing if the order has changed since the sweep saw it, or is not due.
    pub fn expire(&self, seen_version: i64, cause: &Cause) -> Option<Step> {
        if self.version != seen_version
            || self.state != State::AwaitingPayment
            || cause.now < self.pay_by
        {
            return None;
        }
        let lines = self.named_or_left(&[]);
        let mut next = Self {
            state: State::Expired,
            ..self.clone()
        };
        next.add(&lines, |line| &mut line.cancelled);
        let step = next.step(
            EventKind::Expired,
            None,
            Details {
                lines,
                ..Details::default()
            },
            cause,
        );
        Some(step.changing_stock())
    }

    fn named_or_left(&self, named: &[Units]) -> Vec<Units> {
        if !named.is_empty() {
            return named.to_vec();
        }
        let left = self.lines.iter().enumerate().map(|(line, found)| Units {
            line,
            quantity: found.left_to_ship(),
        });
        left.filter(|units| units.quantity > 0).collect()
    }

    fn state_by_lines(&self) -> State {
        let has_shipped = self.lines.iter().any(|line| line.shipped > 0);
        let has_more = self.lines.iter().any(|line| line.left_to_ship() > 0);
        match (has_shipped, has_more) {
            (true, true) => State::PartlyShipped,
            (true, false) => State::Shipped,
            (false, true) => State::Paid,
            (false, false) => State::Cancelled,
        }
    }
}
