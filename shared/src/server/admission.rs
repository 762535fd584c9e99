//! Decides once, before anything is stored, whether there is room for a call.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use crate::{Failure, access::Priority};

/// A large call counts as one more for each this many bytes, which bounds memory and waiting too.
const BYTES_A_PLACE: usize = 512;

/// An amount of something that is handed out and comes back.
#[derive(Clone, Default)]
pub struct Budget(Arc<AtomicUsize>);

pub struct Share {
    budget: Budget,
    amount: usize,
}

impl Budget {
    pub fn share(&self) -> Share {
        Share {
            budget: self.clone(),
            amount: 0,
        }
    }

    pub fn is_unused(&self) -> bool {
        self.0.load(Ordering::Relaxed) == 0
    }
}

impl Share {
    /// Takes `amount` more, unless that would bring all shares together above `limit`.
    pub fn grow(&mut self, amount: usize, limit: usize) -> bool {
        let take = |used: usize| Some(used + amount).filter(|used| *used <= limit);
        let taken = self
            .budget
            .0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take)
            .is_ok();
        if taken {
            self.amount += amount;
        }
        taken
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.budget.0.fetch_sub(self.amount, Ordering::Relaxed);
    }
}

pub struct Admission {
    pub places: Budget,
    capacity: usize,
}

impl Admission {
    pub fn new(capacity: usize) -> Self {
        Self {
            places: Budget::default(),
            capacity,
        }
    }

    pub fn admit(&self, priority: Priority, bytes: usize) -> Result<Share, Failure> {
        let limit = match priority {
            Priority::Low => self.capacity / 2,
            Priority::Normal => self.capacity * 3 / 4,
            Priority::High => self.capacity,
        };
        // Even the largest call must fit, with room beside it.
        let places = 1 + (bytes / BYTES_A_PLACE).min(self.capacity / 16);
        let mut share = self.places.share();
        if share.grow(places, limit) {
            Ok(share)
        } else {
            Err(refuse(priority))
        }
    }
}

pub fn refuse(priority: Priority) -> Failure {
    metrics::counter!("tandem_overload_refusals_total", "priority" => <&str>::from(priority))
        .increment(1);
    Failure::overloaded()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listings_are_refused_first_and_payments_last() {
        let admission = Admission::new(8);
        let fill =
            |priority| std::iter::from_fn(|| admission.admit(priority, 0).ok()).collect::<Vec<_>>();

        let admitted = [Priority::Low, Priority::Normal, Priority::High].map(fill);

        assert_eq!(admitted.each_ref().map(Vec::len), [4, 2, 2]);
        drop(admitted);
        assert!(admission.places.is_unused());
    }

    #[test]
    fn large_calls_take_more_room() {
        let admission = Admission::new(4096);
        let admitted: Vec<_> =
            std::iter::from_fn(|| admission.admit(Priority::Normal, 4 << 20).ok()).collect();
        assert_eq!(admitted.len(), 11);
    }
}
