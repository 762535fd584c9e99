//! Inventory's listings. Each reads one range of one index.

use serde::{Deserialize, Serialize};
use tandem_shared::{
    Failure, Id, Item,
    db::{Database, DbError, FromRow, Query, Row},
    page::{self, Listed, Page},
};

use super::Posted;
use crate::domain::{Reservation, ReservationState, Stock};

/// A page that filters what it reads ends after this many rows, full or not.
const SCAN: i64 = 5000;

#[derive(Serialize)]
pub struct StockFilter {
    pub sku_prefix: Id,
    pub location: Option<Id>,
}

pub async fn stock(
    database: &Database,
    filter: &StockFilter,
    page: &Page<Item>,
) -> Result<Listed<Stock>, Failure> {
    page.fetch(database, stock_query(filter, page), |stock: &Stock| {
        stock.item.clone()
    })
    .await
}

pub(super) fn stock_query<'a>(filter: &'a StockFilter, page: &'a Page<Item>) -> Query<'a> {
    let (query, end) = (
        Query::select::<Stock>(),
        first_after_prefix(&filter.sku_prefix),
    );
    let query = match (&page.after, &filter.location) {
        // With `location = ?`, the planner could choose to walk all items and filter them.
        (after, Some(location)) if filter.sku_prefix.is_empty() => {
            let rest = query
                .sql("WHERE (location, sku) > (?, ?) AND location <= ? AND sku <> '' ORDER BY location, sku");
            let after = after.as_ref().map_or("", |after| &after.sku);
            return rest
                .bind(location)
                .bind(after)
                .bind(location)
                .limit(page.limit());
        }
        (None, _) => query.sql("WHERE sku >= ?").bind(&filter.sku_prefix),
        (Some(after), Some(_)) => query.sql("WHERE sku > ?").bind(&after.sku),
        (Some(after), None) => query
            .sql("WHERE (sku, location) > (?, ?)")
            .bind(&after.sku)
            .bind(&after.location),
    };
    query
        .filter("AND sku < ?", end)
        .filter("AND location = ?", filter.location.as_ref())
        .sql("ORDER BY sku, location")
        .limit(page.limit())
}

/// The least text that sorts after everything with this prefix. A range needs no escaping, as `LIKE` would.
fn first_after_prefix(prefix: &str) -> Option<String> {
    let mut bound = prefix.trim_end_matches(char::MAX).to_owned();
    let next = (bound.pop()?..=char::MAX).nth(1)?;
    bound.push(next);
    Some(bound)
}

pub async fn item_movements(
    database: &Database,
    item: &Item,
    page: &Page<i64>,
) -> Result<Listed<Posted>, Failure> {
    page.fetch(
        database,
        item_movements_query(item, page),
        |posted: &Posted| posted.movement.stock.version,
    )
    .await
}

pub(super) fn item_movements_query<'a>(item: &'a Item, page: &Page<i64>) -> Query<'a> {
    Query::select::<Posted>()
        .sql("WHERE sku = ? AND location = ? AND version > ? ORDER BY version")
        .bind(&item.sku)
        .bind(&item.location)
        .bind(page.after.unwrap_or(0))
        .limit(page.limit())
}

pub async fn reservation_movements(
    database: &Database,
    reservation: &Reservation,
    page: &Page<i64>,
) -> Result<Listed<Posted>, Failure> {
    let first = reservation.first_position.unwrap_or(0);
    let deductions = first
        ..reservation
            .first_position
            .map_or(0, |first| first + reservation.lines.len() as i64);
    let query = reservation_movements_query(&reservation.id, deductions, page);
    page.fetch(database, query, |posted: &Posted| posted.position)
        .await
}

pub(super) fn reservation_movements_query<'a>(
    id: &'a Id,
    deductions: std::ops::Range<i64>,
    page: &Page<i64>,
) -> Query<'a> {
    let from = page.after.map_or(0, |after| after.saturating_add(1));
    let deductions = Query::select::<Posted>()
        .sql("WHERE position >= ? AND position < ?")
        .bind(deductions.start.max(from))
        .bind(deductions.end);
    let later = Query::select::<Posted>()
        .sql("WHERE reservation_id = ? AND kind <> 'RESERVE' AND position >= ?")
        .bind(id)
        .bind(from);
    let in_order = |query: Query<'a>| query.sql("ORDER BY position").limit(page.limit());
    in_order(Query::union([deductions, later].map(in_order)))
}

/// By id. With an item, it filters the rows of one page's worth of the index.
pub async fn reservations(
    database: &Database,
    state: Option<ReservationState>,
    item: Option<&Item>,
    descending: bool,
    page: &mut Page<Id>,
) -> Result<Listed<Reservation>, Failure> {
    let wanted = page.size;
    if item.is_some() {
        page.size = SCAN as usize;
    }
    let mut listed = page
        .fetch(
            database,
            reservations_query(state, descending, page),
            |found: &Reservation| found.id.clone(),
        )
        .await?;
    if let Some(item) = item {
        listed
            .rows
            .retain(|reservation| reservation.lines.iter().any(|line| line.item == *item));
        if let Some(last) = listed
            .rows
            .get(wanted - 1)
            .filter(|_| listed.rows.len() > wanted)
        {
            listed.next_page_token = page.token(&last.id);
            listed.rows.truncate(wanted);
        }
    }
    Ok(listed)
}

pub(super) fn reservations_query(
    state: Option<ReservationState>,
    descending: bool,
    page: &Page<Id>,
) -> Query<'_> {
    let (query, after) = (Query::select::<Reservation>(), page.after.as_deref());
    let query = match (state.map(<&str>::from), descending) {
        (None, false) => query.filter("WHERE reservation_id > ?", after).sql("ORDER BY reservation_id"),
        (None, true) => query.filter("WHERE reservation_id < ?", after).sql("ORDER BY reservation_id DESC"),
        // With `state = ?`, the planner could choose to walk all ids and filter them.
        (Some(state), false) => query
            .sql("WHERE (state, reservation_id) > (?, ?) AND state <= ? ORDER BY state, reservation_id")
            .bind(state)
            .bind(after.unwrap_or_default())
            .bind(state),
        (Some(state), true) => match after {
            Some(after) => query.sql("WHERE (state, reservation_id) < (?, ?)").bind(state).bind(after),
            None => query.sql("WHERE state <= ?").bind(state),
        }
        .sql("AND state >= ? ORDER BY state DESC, reservation_id DESC")
        .bind(state),
    };
    query.limit(page.limit())
}

/// How far down an item's ledger a listing has come.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LedgerPlace {
    /// The next page starts below this version.
    version: i64,
    /// At most this many units are held by the reservations down there.
    held: i64,
}

/// A RESERVE movement's version and the item's `reserved` just after it, with the reservation that made it.
struct Deduction(i64, i64, Reservation);

impl FromRow for Deduction {
    fn read(row: &mut Row) -> Result<Self, DbError> {
        let reservation = Reservation::read(row)?;
        Ok(Self(row.get()?, row.get()?, reservation))
    }
}

/// Those that have held an item, newest first. Its ledger serves as the index, so a sale writes no other.
pub async fn holders(
    database: &Database,
    stock: &Stock,
    state: Option<ReservationState>,
    page: &Page<LedgerPlace>,
) -> Result<Listed<Reservation>, Failure> {
    let mut place = page.after.unwrap_or(LedgerPlace {
        version: stock.version + 1,
        held: stock.reserved,
    });
    let floor = (place.version - SCAN).max(1);
    let query = holders_query(&stock.item, floor..place.version, state, page.limit());
    let mut fetched = database
        .fetch_within::<Deduction>(query, page::MAX_BYTES)
        .await?;
    let is_full = fetched.cut_short || fetched.rows.len() > page.size;
    fetched.rows.truncate(page.size);
    for Deduction(version, reserved, reservation) in &fetched.rows {
        let line = reservation
            .lines
            .iter()
            .find(|line| line.item == stock.item);
        place = LedgerPlace {
            version: *version,
            held: place.held.min(*reserved) - line.map_or(0, |line| line.held()),
        };
    }
    if !is_full {
        place.version = floor;
    }
    // Once every held unit is accounted for, the older history cannot hold another.
    let is_done = place.version <= 1 || (state == Some(ReservationState::Held) && place.held <= 0);
    Ok(Listed {
        rows: fetched
            .rows
            .into_iter()
            .map(|Deduction(_, _, reservation)| reservation)
            .collect(),
        next_page_token: if is_done {
            String::new()
        } else {
            page.token(&place)
        },
    })
}

pub(super) fn holders_query(
    item: &Item,
    versions: std::ops::Range<i64>,
    state: Option<ReservationState>,
    limit: usize,
) -> Query<'_> {
    // The state is tested in a subquery so that the planner cannot start from it.
    let deductions = Query::new(
        "SELECT reservation_id AS id, version AS stock_version, reserved FROM @movements m \
         WHERE sku = ? AND location = ? AND version >= ? AND version < ? AND kind = 'RESERVE'",
    )
    .bind(&item.sku)
    .bind(&item.location)
    .bind(versions.start)
    .bind(versions.end)
    .filter(
        "AND (SELECT state FROM @reservations WHERE reservation_id = m.reservation_id) = ?",
        state.map(<&str>::from),
    )
    .sql("ORDER BY version DESC")
    .limit(limit);
    Query::new("SELECT r.*, stock_version, reserved FROM (")
        .append(deductions)
        .sql(") d CROSS JOIN (")
        .append(Query::select::<Reservation>())
        .sql(") r WHERE r.reservation_id = d.id ORDER BY stock_version DESC")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_becomes_a_range_whatever_it_ends_in() {
        let bounds = ["", "a%", "a\u{d7ff}", "a\u{10ffff}", "\u{10ffff}"].map(first_after_prefix);
        assert_eq!(
            bounds.each_ref().map(Option::as_deref),
            [None, Some("a&"), Some("a\u{e000}"), Some("b"), None]
        );
    }
}
