//! How the workers find what is due. They only read: every change goes through the commit loop.

use tandem_shared::{
    Id, Timestamp,
    batcher::MAX_BATCH,
    db::{DbError, FromRow, Query, Row},
    prune,
};

use super::tables::stage;
use crate::domain::{Order, State};

/// A worker has one chunk under way at a time.
pub const CHUNK: usize = MAX_BATCH / 2;

/// How many open orders one survey looks at.
const SURVEY_ROWS: usize = 50_000;

/// What a stretch of open orders holds.
pub struct Survey {
    pub first_creating: Option<Id>,
    pub last: Option<Id>,
    pub is_last_stretch: bool,
}

impl FromRow for Survey {
    fn read(row: &mut Row) -> Result<Self, DbError> {
        Ok(Self {
            first_creating: row.optional()?,
            last: row.optional()?,
            is_last_stretch: row.get::<i64>()? < SURVEY_ROWS as i64,
        })
    }
}

/// An index of CREATING orders would cost every order a second entry in each index. But ids are given out
/// in commit order, so a reader that remembers how far it has come looks at each order about once.
pub fn survey(from: &str) -> Query<'_> {
    let open = in_stage(
        Query::new("SELECT order_id, state FROM @orders"),
        State::Creating,
        from,
    );
    Query::new("SELECT min(CASE WHEN state = 'CREATING' THEN order_id END), max(order_id), count(*) FROM (")
        .append(open.sql("ORDER BY stage, order_id").limit(SURVEY_ROWS))
        .sql(") stretch")
}

pub(super) fn creating(from: &str) -> Query<'_> {
    in_stage(Query::select::<Order>(), State::Creating, from).sql("AND state = 'CREATING'")
}

pub fn overdue_creations(from: &str, created_by: Timestamp) -> Query<'_> {
    creating(from)
        .sql("AND create_time <= ? ORDER BY stage, order_id")
        .bind(created_by)
        .limit(CHUNK)
}

pub struct Unpaid {
    pub order_id: Id,
    pub version: i64,
    pub traceparent: Id,
}

impl FromRow for Unpaid {
    fn read(row: &mut Row) -> Result<Self, DbError> {
        Ok(Self {
            order_id: row.get()?,
            version: row.get()?,
            traceparent: row.get()?,
        })
    }
}

pub fn unpaid_past_deadline(from: Timestamp) -> Query<'static> {
    past_deadline("SELECT order_id, version, traceparent", from).limit(CHUNK)
}

/// Or the time now, if no order is due.
pub fn first_deadline_due() -> Query<'static> {
    Query::new("SELECT coalesce((")
        .append(past_deadline("SELECT pay_by", Timestamp::default()))
        .sql("LIMIT 1), NOW)")
}

fn past_deadline(select: &'static str, from: Timestamp) -> Query<'static> {
    Query::new(select)
        .sql("FROM @orders WHERE state = 'AWAITING_PAYMENT' AND stage = 'OPEN'")
        .sql("AND pay_by BETWEEN ? AND NOW ORDER BY pay_by")
        .bind(from)
}

pub(super) fn pending_orders() -> Query<'static> {
    Query::select_from::<Order>("pending_orders")
}

pub fn stock_updates_due() -> Query<'static> {
    pending_orders()
        .sql("WHERE retry_at <= NOW ORDER BY retry_at")
        .limit(CHUNK)
}

pub struct Backlog {
    pub count: i64,
    pub oldest: Option<Timestamp>,
    pub now: Timestamp,
}

impl FromRow for Backlog {
    fn read(row: &mut Row) -> Result<Self, DbError> {
        Ok(Self {
            count: row.get()?,
            oldest: row.optional()?,
            now: row.get()?,
        })
    }
}

/// The condition lets an index skip the empty pages that a past backlog has left.
pub fn backlog() -> Query<'static> {
    Query::new("SELECT count(*), min(since), NOW FROM @stock_updates WHERE retry_at > ?")
        .bind(Timestamp::default())
}

/// Failed orders that never had a payment and have nothing pending, with their events and request ids.
pub fn prune_failed(before: Timestamp) -> Vec<Query<'static>> {
    // Ids follow time, so the oldest come first, and the rest need not be looked at.
    let oldest = in_stage(
        Query::new("SELECT order_id, request_id, create_time FROM @whole_orders"),
        State::Failed,
        "",
    )
    .sql("AND paid = 0 AND pending IS NULL ORDER BY stage, order_id")
    .limit(prune::CHUNK);
    let old = |select| {
        Query::new(select)
            .sql("FROM (")
            .append(oldest.clone())
            .sql(") oldest WHERE create_time < ?")
            .bind(before)
    };
    vec![
        prune::delete("DELETE FROM @events WHERE order_id", old("SELECT order_id")),
        prune::delete(
            "DELETE FROM @requests WHERE request_id",
            old("SELECT request_id"),
        ),
        prune::delete("DELETE FROM @orders WHERE order_id", old("SELECT order_id")),
    ]
}

/// The orders of `state`'s stage from an id on, in a form that only the index by stage can serve.
fn in_stage<'a>(select: Query<'a>, state: State, from: &'a str) -> Query<'a> {
    let newer = select.sql("WHERE (stage, order_id) >= (?, ?) AND stage <= ?");
    newer.bind(stage(state)).bind(from).bind(stage(state))
}
