//! The order service's listings. Each reads ranges of one index.

use serde::Serialize;
use tandem_shared::{
    Failure, Id,
    db::{Database, Query},
    page::{Listed, Page},
};

use super::{
    Posted,
    sweeps::{creating, pending_orders},
    tables::stage,
};
use crate::domain::{Order, State};

/// Sorts after every order's id.
const AFTER_ALL: &str = "~";

const LISTED_BY_DEFAULT: [State; 6] = [
    State::AwaitingPayment,
    State::Paid,
    State::PartlyShipped,
    State::Shipped,
    State::Cancelled,
    State::Expired,
];

#[derive(Default, Serialize)]
pub struct OrderFilter {
    pub customer_id: Option<Id>,
    pub state: Option<State>,
    pub refund_due: bool,
    pub return_under_review: bool,
    pub stock_update_pending: bool,
}

/// No order with an id below `creating_from` is still CREATING.
pub async fn orders(
    database: &Database,
    filter: &OrderFilter,
    creating_from: &str,
    page: &Page<Id>,
) -> Result<Listed<Order>, Failure> {
    page.fetch(
        database,
        orders_query(filter, creating_from, page),
        |order: &Order| order.id.clone(),
    )
    .await
}

pub(super) fn orders_query<'a>(
    filter: &'a OrderFilter,
    creating_from: &'a str,
    page: &'a Page<Id>,
) -> Query<'a> {
    let before = page.after.as_deref().unwrap_or(AFTER_ALL);
    let narrowed = |query: Query<'a>| {
        query
            .filter("AND customer_id = ?", filter.customer_id.as_ref())
            .filter("AND state = ?", filter.state.map(<&str>::from))
    };
    let newest_first = |query: Query<'a>| query.sql("ORDER BY order_id DESC").limit(page.limit());

    let attention = [
        (filter.refund_due, "AND refund_due > 0"),
        (filter.return_under_review, "AND open_return_id IS NOT NULL"),
    ];
    let mut conditions = attention
        .into_iter()
        .filter_map(|(wanted, condition)| wanted.then_some(condition))
        .peekable();
    if filter.stock_update_pending || conditions.peek().is_some() {
        let source = match filter.stock_update_pending {
            true => pending_orders(),
            false => Query::select::<Order>(),
        };
        let query = source.sql("WHERE order_id < ?").bind(before);
        return newest_first(narrowed(conditions.fold(query, Query::sql)));
    }

    let one_stage = |state: State| {
        // With `stage = ?`, the planner could choose to walk all ids and filter them.
        let older = Query::select::<Order>().sql("WHERE (stage, order_id) < (?, ?) AND stage >= ?");
        let older = older.bind(stage(state)).bind(before).bind(stage(state));
        narrowed(older)
            .sql("ORDER BY stage DESC, order_id DESC")
            .limit(page.limit())
    };
    match filter.state {
        // They are few, and all near the end of their stage.
        Some(State::Creating) => {
            // The limit keeps the outer condition from drawing the planner to the index of all ids.
            let all = creating(creating_from)
                .sql("ORDER BY stage, order_id")
                .limit(usize::MAX);
            newest_first(narrowed(
                Query::union([all]).sql("WHERE order_id < ?").bind(before),
            ))
        }
        Some(state) => one_stage(state),
        // Merging the other stages skips any number of failed orders at no cost.
        None => newest_first(Query::union(LISTED_BY_DEFAULT.map(one_stage))),
    }
}

pub async fn events(
    database: &Database,
    order: &Order,
    page: &mut Page<i64>,
) -> Result<Listed<Posted>, Failure> {
    if page.after.is_some() {
        return later_events(database, order, page).await;
    }
    let first = Posted {
        position: None,
        event: order.requested(),
    };
    page.size -= 1;
    let mut listed = match page.size {
        0 => Listed {
            rows: Vec::new(),
            next_page_token: if order.version > 1 {
                page.token(&1)
            } else {
                String::new()
            },
        },
        _ => later_events(database, order, page).await?,
    };
    listed.rows.insert(0, first);
    Ok(listed)
}

async fn later_events(
    database: &Database,
    order: &Order,
    page: &Page<i64>,
) -> Result<Listed<Posted>, Failure> {
    page.fetch(
        database,
        events_query(&order.id, page),
        |posted: &Posted| posted.event.version,
    )
    .await
}

pub(super) fn events_query<'a>(order_id: &'a str, page: &Page<i64>) -> Query<'a> {
    let query =
        Query::select::<Posted>().sql("WHERE order_id = ? AND version > ? ORDER BY version");
    query
        .bind(order_id)
        .bind(page.after.unwrap_or(0))
        .limit(page.limit())
}
