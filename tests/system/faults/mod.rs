//! A mixed load under one seeded fault after another. Afterwards the shop must hold exactly what
//! it acknowledged, and a consumer of each feed must have seen all of it once.
//!
//! `TANDEM_TEST_FAULTS=1000 TANDEM_TEST_SEED=7 tests/run faults` is a long run. A seed fixes the
//! faults and each shopper's choices, but not the timing between them.

mod fault;
mod shopper;
mod verdict;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use futures::future::try_join_all;
use rand::prelude::*;
use tandem_tests::*;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use self::{
    fault::{Fault, Stage},
    shopper::Shopper,
};
use crate::setting;

const SHOPPERS: usize = 8;
const DEFAULT_FAULTS: u64 = 36;

/// The shop has to recover from each fault, and take this many writes, before the next.
const WRITES_BETWEEN_FAULTS: u64 = 20;

#[apply(on_both_databases)]
async fn every_promise_holds_through_a_run_of_faults(on: Backend) {
    let seed = setting("TANDEM_TEST_SEED", 1);
    let mut rng = StdRng::seed_from_u64(seed);
    let stage = Stage::set(on).await;
    shopper::stock_the_shelves(&stage.shop).await;
    let events = Follower::start(&stage.api, Api::event_feed);
    let movements = Follower::start(&stage.api, Api::movement_feed);

    let (writes, closing) = (Arc::new(AtomicU64::new(0)), CancellationToken::new());
    let shoppers = (0..SHOPPERS).map(|_| {
        let shopper = Shopper::new(stage.api.clone(), rng.random(), writes.clone());
        AbortOnDropHandle::new(tokio::spawn(shopper.shop_until(closing.clone())))
    });
    let shoppers = try_join_all(shoppers);

    let faults = async {
        let mut deck = Vec::new();
        for number in 1..=setting("TANDEM_TEST_FAULTS", DEFAULT_FAULTS) {
            // Dealt from a deck, so that even a short run has every kind.
            if deck.is_empty() {
                deck = Fault::all(on);
                deck.shuffle(&mut rng);
            }
            let fault = deck.pop().unwrap();
            println!("seed {seed}, fault {number}: {fault:?}");
            stage.inflict(fault, StdRng::from_rng(&mut rng)).await;

            let target = writes.load(Ordering::Relaxed) + WRITES_BETWEEN_FAULTS;
            let recovered = || async { writes.load(Ordering::Relaxed) >= target };
            until("the shop to recover", recovered).await;
        }
        closing.cancel();
        Ok(())
    };
    let (receipts, ()) = tokio::try_join!(shoppers, faults).unwrap();

    let books = verdict::check_books(&stage.shop.other(), receipts).await;
    verdict::check_feeds(&books, &events, &movements).await;
    stage.shop.assert_audit_is_clean().await;
    println!(
        "{writes:?} writes and {} orders checked",
        books.orders.len()
    );
}
