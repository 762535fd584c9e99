//! What the callers were told, item by item, to hold against the stock afterwards.

use tandem_client::{inventory::Stock, order::OrderState};
use tokio::time::Instant;

#[derive(Clone, Default)]
struct Units {
    unpaid: i64,
    paid: i64,
    shipped: i64,
    /// In an order whose last call got no verdict, or that may have held them for a while.
    in_doubt: i64,
    first_refused: Option<Instant>,
    sold_after_refusal: bool,
}

#[derive(Clone)]
pub struct Sales(Vec<Units>);

impl Sales {
    pub fn new(items: usize) -> Self {
        Self(vec![Units::default(); items])
    }

    /// Books an order for one unit of each of `picks`, asked for at `sent` and now in `state`.
    pub fn place(&mut self, picks: &[usize], state: OrderState, sent: Instant) {
        for &pick in picks {
            let units = &mut self.0[pick];
            match state {
                OrderState::AwaitingPayment => units.unpaid += 1,
                OrderState::Paid => units.paid += 1,
                OrderState::Shipped => units.shipped += 1,
                _ => {}
            }
            units.sold_after_refusal |= units.first_refused.is_some_and(|refused| refused < sent);
        }
    }

    pub fn doubt(&mut self, picks: &[usize]) {
        for &pick in picks {
            self.0[pick].in_doubt += 1;
        }
    }

    pub fn refuse(&mut self, pick: usize, now: Instant) {
        self.0[pick].first_refused.get_or_insert(now);
    }

    /// Books the expiry of every unpaid order.
    pub fn expire(&mut self) {
        for units in &mut self.0 {
            units.unpaid = 0;
        }
    }

    /// What is wrong with `stock`, for an item that started with `supply` units.
    pub fn fault(&self, pick: usize, supply: i64, stock: &Stock) -> Option<String> {
        let (units, sku) = (&self.0[pick], &stock.sku);
        let (held, shipped) = (units.unpaid + units.paid, supply - stock.on_hand);
        let matches = |actual, booked| (booked..=booked + units.in_doubt).contains(&actual);
        // A unit in doubt may have been taken and given back, and rightly refused in between.
        let never_ran_out = stock.available > units.in_doubt;
        let sold_again = units.sold_after_refusal && units.in_doubt == 0;
        if stock.available < 0 {
            Some(format!("{sku} was oversold by {}", -stock.available))
        } else if !matches(stock.reserved, held) || !matches(shipped, units.shipped) {
            Some(format!(
                "{sku} has {} reserved and {shipped} shipped, but callers were told {held} and {}",
                stock.reserved, units.shipped
            ))
        } else if units.first_refused.is_some() && (never_ran_out || sold_again) {
            Some(format!("a buyer of {sku} was refused while stock lasted"))
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn fault(sales: &Sales, supply: i64, on_hand: i64, reserved: i64) -> Option<String> {
        let stock = Stock {
            sku: "A".into(),
            on_hand,
            reserved,
            available: on_hand - reserved,
            ..Default::default()
        };
        sales.fault(0, supply, &stock)
    }

    fn sold(states: &[OrderState]) -> Sales {
        let mut sales = Sales::new(1);
        for &state in states {
            sales.place(&[0], state, Instant::now());
        }
        sales
    }

    #[test]
    fn stock_must_match_what_callers_were_told_to_the_unit() {
        use OrderState::*;
        let mut sales = sold(&[AwaitingPayment, Paid, Shipped, Cancelled]);

        assert_eq!(fault(&sales, 10, 9, 2), None);
        assert_eq!(
            fault(&sales, 10, 9, 3).unwrap(),
            "A has 3 reserved and 1 shipped, but callers were told 2 and 1"
        );
        assert_eq!(
            fault(&sales, 10, 10, 2).unwrap(),
            "A has 2 reserved and 0 shipped, but callers were told 2 and 1"
        );
        assert_eq!(fault(&sales, 2, 1, 2).unwrap(), "A was oversold by 1");
        sales.expire();
        assert_eq!(fault(&sales, 10, 9, 1), None);
    }

    #[test]
    fn a_call_with_no_verdict_may_or_may_not_have_taken_its_unit() {
        let mut sales = sold(&[OrderState::Paid]);
        sales.doubt(&[0]);

        let accepted = [0, 1, 2, 3].map(|reserved| fault(&sales, 10, 10, reserved).is_none());

        assert_eq!(accepted, [false, true, true, false]);
    }

    #[test]
    fn a_refusal_is_false_if_units_were_left_or_a_later_buyer_got_one() {
        let false_refusal = "a buyer of A was refused while stock lasted";
        let refused = Instant::now();
        let mut sales = sold(&[OrderState::Paid]);
        sales.refuse(0, refused);

        assert_eq!(fault(&sales, 1, 1, 1), None);
        assert_eq!(fault(&sales, 2, 2, 1).unwrap(), false_refusal);
        sales.place(&[0], OrderState::Paid, refused + Duration::from_millis(1));
        assert_eq!(fault(&sales, 2, 2, 2).unwrap(), false_refusal);
    }
}
