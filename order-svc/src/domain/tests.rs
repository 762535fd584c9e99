use std::time::Duration;

use opentelemetry::TraceId;
use tandem_shared::{Cause, Failure, Id, Item, Reason, Timestamp, requests::RequestId};

use super::{stock_update::ItemTotals, *};

const NONE: Id = Id::const_new("");

fn at(seconds: i64) -> Cause {
    Cause {
        now: Timestamp(seconds * 1_000_000),
        caller: "shop".into(),
        trace_id: TraceId::from(1),
    }
}

fn item() -> Item {
    Item::parse("A", "").unwrap()
}

/// Two lines of one item, 3 × 100 and 2 × 50, and fees of 30.
fn creating() -> Order {
    let lines = vec![
        Line::new(item(), 3, 100, None),
        Line::new(item(), 2, 50, None),
    ];
    let new = NewOrder {
        request: RequestId {
            id: "r".into(),
            fingerprint: 0,
        },
        customer_id: "c".into(),
        total: NewOrder::total(&lines, 30).unwrap(),
        lines,
        currency: "EUR".into(),
        fees: 30,
        payment_window: Duration::from_secs(60),
        note: NONE,
    };
    new.create("ord_1".into(), NONE, &at(0))
}

fn placed() -> Order {
    creating()
        .conclude(&InventoryAnswer::Held, &at(0))
        .unwrap()
        .order
}

fn units(lines: &[(usize, i64)]) -> Vec<Units> {
    lines
        .iter()
        .map(|&(line, quantity)| Units { line, quantity })
        .collect()
}

type Decided = Result<Order, Reason>;

fn order_of(decided: Result<Step, Failure>) -> Decided {
    decided
        .map(|step| step.order)
        .map_err(|failure| failure.reason)
}

fn pay(order: &Order, amount: i64) -> (Order, PaymentOutcome) {
    let reference = Reference {
        kind: EventKind::PaymentRecorded,
        id: "p".into(),
    };
    let step = Payment {
        reference,
        amount,
        currency: "EUR".into(),
    }
    .decide(order, &at(1))
    .unwrap();
    (step.order, step.event.details.payment_outcome.unwrap())
}

fn paid() -> Order {
    pay(&placed(), 430).0
}

fn refund(order: &Order, amount: i64) -> Decided {
    let reference = Reference {
        kind: EventKind::RefundRecorded,
        id: "p".into(),
    };
    order_of(
        Refund {
            reference,
            amount,
            reason: NONE,
            actor: NONE,
        }
        .decide(order, &at(1)),
    )
}

fn ship(order: &Order, lines: &[(usize, i64)]) -> Decided {
    order_of(
        Ship {
            expected_version: None,
            lines: units(lines),
            tracking_reference: None,
            actor: NONE,
        }
        .decide(order, &at(1)),
    )
}

fn cancel(order: &Order, lines: &[(usize, i64)]) -> Decided {
    order_of(
        Cancel {
            expected_version: order.version,
            lines: units(lines),
            reason: NONE,
            actor: NONE,
        }
        .decide(order, &at(1)),
    )
}

fn submit(order: &Order, lines: &[(usize, i64)]) -> Decided {
    order_of(
        SubmitReturn {
            expected_version: order.version,
            lines: units(lines),
            reason: NONE,
            actor: "ana".into(),
        }
        .decide(order, &at(1)),
    )
}

fn review(order: &Order, verdict: Verdict, restock: &[(usize, i64)]) -> ReviewReturn {
    let return_id = order.returns.last().unwrap().return_id.clone();
    ReviewReturn {
        return_id,
        expected_version: order.version,
        verdict,
        restock: units(restock),
        comment: NONE,
        actor: "bo".into(),
    }
}

#[test]
fn order_ids_sort_by_commit_then_place_and_lead_to_their_payment() {
    let made = [
        ids::order_id(1 << 50, 999, u64::MAX),
        ids::order_id((1 << 50) + 1, 0, u64::MAX),
        ids::order_id((1 << 50) + 1, 1, 0),
    ];
    assert!(made.is_sorted());
    assert_eq!(made[2], "ord_10000000001010000000");
    assert_eq!(ids::order_of_payment(&ids::payment_id(&made[0])), made[0]);
}

#[test]
fn a_total_past_the_limit_is_refused_and_does_not_wrap() {
    let line = Line::new(item(), 1_000_000_000, 1_000_000_000_000_000, None);
    assert_eq!(
        NewOrder::total(&[line.clone(), line], 0)
            .unwrap_err()
            .get("field"),
        Some("lines")
    );
}

#[test]
fn only_a_missing_answer_leaves_stock_to_release() {
    let conclude = |reason| {
        let answer = InventoryAnswer::from_reserve(Err(Failure::new(reason, "")));
        let order = creating().conclude(&answer, &at(1)).unwrap().order;
        (
            order.creation_outcome().unwrap_err().reason,
            order.version,
            order.pending.is_some(),
        )
    };
    assert_eq!(conclude(Reason::OutOfStock), (Reason::OutOfStock, 2, false));
    assert_eq!(
        conclude(Reason::Overloaded),
        (Reason::CreationAborted, 2, true)
    );
    assert_eq!(placed().conclude(&InventoryAnswer::None, &at(11)), None);
}

#[test]
fn money_that_comes_while_creating_counts_once_the_order_is_decided() {
    let (early, outcome) = pay(&creating(), 430);
    assert_eq!(
        (outcome, early.state),
        (PaymentOutcome::NotPayable, State::Creating)
    );
    assert_eq!(
        early
            .conclude(&InventoryAnswer::Held, &at(2))
            .unwrap()
            .order
            .state,
        State::Paid
    );
    assert_eq!(
        early
            .conclude(&InventoryAnswer::None, &at(2))
            .unwrap()
            .event
            .refund_due,
        430
    );
}

#[test]
fn part_payments_add_up_net_of_refunds_and_the_excess_is_due() {
    let (order, first) = pay(&placed(), 400);
    let (order, second) = pay(&refund(&order, 100).unwrap(), 100);
    let (order, third) = pay(&order, 50);
    assert_eq!(
        [first, second, third],
        [
            PaymentOutcome::Partial,
            PaymentOutcome::Partial,
            PaymentOutcome::Applied
        ]
    );
    assert_eq!((order.state, order.refund_due()), (State::Paid, 20));
    assert_eq!(refund(&order, 451), Err(Reason::ExceedsRemaining));
}

#[test]
fn fees_are_kept_unless_the_whole_order_is_called_off() {
    let part = cancel(&paid(), &[(0, 1)]).unwrap();
    assert_eq!((part.state, part.refund_due()), (State::Paid, 100));
    let whole = cancel(&part, &[]).unwrap();
    assert_eq!((whole.state, whole.refund_due()), (State::Cancelled, 430));
    let rest = cancel(&ship(&paid(), &[(1, 2)]).unwrap(), &[]).unwrap();
    assert_eq!((rest.state, rest.refund_due()), (State::Shipped, 300));
}

#[test]
fn an_unpaid_order_is_cancelled_whole_or_not_at_all() {
    assert_eq!(cancel(&placed(), &[(0, 3)]), Err(Reason::InvalidState));
    assert_eq!(
        cancel(&placed(), &[(1, 2), (0, 3)]).unwrap().state,
        State::Cancelled
    );
    assert_eq!(ship(&placed(), &[]), Err(Reason::InvalidState));
}

#[test]
fn units_must_exist_and_be_left() {
    assert_eq!(ship(&paid(), &[(2, 1)]), Err(Reason::InvalidArgument));
    assert_eq!(
        ship(&cancel(&paid(), &[(0, 1)]).unwrap(), &[(0, 3)]),
        Err(Reason::ExceedsRemaining)
    );
    assert_eq!(
        submit(&ship(&paid(), &[(0, 1)]).unwrap(), &[(0, 2)]),
        Err(Reason::ExceedsRemaining)
    );
}

#[test]
fn expiry_needs_the_deadline_and_the_version_that_it_saw() {
    let order = placed();
    assert_eq!(
        [
            order.expire(2, &at(59)),
            order.expire(1, &at(60)),
            paid().expire(3, &at(60))
        ],
        [None, None, None]
    );
    let expired = order.expire(2, &at(60)).unwrap().order;
    assert_eq!(
        expired.stock_update(),
        StockUpdate::Settle(vec![(
            &item(),
            ItemTotals {
                released: 5,
                ..Default::default()
            }
        )])
    );
    let (late, outcome) = pay(&expired, 430);
    assert_eq!(
        (outcome, late.state, late.refund_due()),
        (PaymentOutcome::NotPayable, State::Expired, 430)
    );
}

#[test]
fn a_deadline_only_moves_later_and_at_most_thirty_days_out() {
    let extend = |order: &Order, seconds| {
        let update = Update {
            expected_version: order.version,
            note: None,
            pay_by: Some(at(seconds).now),
            actor: NONE,
        };
        order_of(update.decide(order, &at(0))).map(|order| order.pay_by)
    };
    assert_eq!(extend(&placed(), 61), Ok(at(61).now));
    assert_eq!(
        [extend(&placed(), 60), extend(&placed(), 31 * 86_400)],
        [Err(Reason::InvalidArgument); 2]
    );
    assert_eq!(extend(&paid(), 61), Err(Reason::InvalidState));
}

#[test]
fn an_old_confirmation_does_not_clear_a_newer_change() {
    let shipped = ship(&paid(), &[(0, 2)]).unwrap();
    let cancelled = cancel(&shipped, &[]).unwrap();
    assert_eq!(cancelled.stock_confirmed(shipped.version), None);
    let cleared = cancelled.stock_confirmed(cancelled.version).unwrap();
    assert_eq!(
        (cleared.pending, cleared.version),
        (None, cancelled.version)
    );
}

#[test]
fn an_approved_return_is_refunded_and_restocks_what_was_named() {
    let open = submit(&ship(&paid(), &[]).unwrap(), &[(0, 2)]).unwrap();
    assert_eq!(
        (open.refund_due(), submit(&open, &[(1, 1)])),
        (0, Err(Reason::InvalidState))
    );
    assert_eq!(
        order_of(review(&open, Verdict::Approved, &[(1, 1)]).decide(&open, &at(2))),
        Err(Reason::ExceedsRemaining)
    );

    let approved =
        order_of(review(&open, Verdict::Approved, &[(0, 1)]).decide(&open, &at(2))).unwrap();

    assert_eq!(approved.refund_due(), 200);
    assert_eq!(
        approved.stock_update(),
        StockUpdate::Settle(vec![(
            &item(),
            ItemTotals {
                shipped: 5,
                released: 0,
                restocked: 1
            }
        )])
    );
}

#[test]
fn a_review_is_checked_for_existence_then_self_review_then_version_then_state() {
    let open = submit(&ship(&paid(), &[]).unwrap(), &[(0, 2)]).unwrap();
    let stale = review(&open, Verdict::Rejected, &[]);
    let rejected = order_of(stale.decide(&open, &at(2))).unwrap();
    let own = ReviewReturn {
        actor: "ana".into(),
        ..stale.clone()
    };
    let unknown = ReviewReturn {
        return_id: "ret_x".into(),
        ..own.clone()
    };
    let second = review(&rejected, Verdict::Approved, &[]);

    let [unknown, own, stale, second] =
        [unknown, own, stale, second].map(|review| review.decide(&rejected, &at(3)).unwrap_err());

    assert_eq!(
        [unknown.reason, own.reason, stale.reason, second.reason],
        [
            Reason::UnknownReturn,
            Reason::SelfReview,
            Reason::VersionConflict,
            Reason::InvalidState
        ]
    );
    assert_eq!(
        ["last_actor", "last_event"].map(|key| stale.get(key)),
        [Some("bo"), Some("RETURN_REVIEWED")]
    );
}
