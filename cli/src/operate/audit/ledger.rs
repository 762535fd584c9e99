//! Reads inventory into the [`Books`].

use futures::TryStreamExt;
use tandem_client::{
    Inventory,
    inventory::{
        ListReservationsRequest, ListStockRequest, MovementKind, Reservation,
        WatchMovementsRequest, list_movements_request::Subject,
    },
};

use super::{books::Books, findings::Summary};
use crate::{
    error::Result,
    operate::{LARGEST_PAGE, lookup},
    output::progress,
};

/// Reads all stock and the ledger behind it. Also gives the number of reservations in that ledger.
pub async fn read(inventory: &Inventory, summary: &mut Summary) -> Result<(Books, u64)> {
    let mut books = Books::new();
    let bar = progress("Reading stock", None);
    let mut versions = 0;
    let mut stocks = inventory.list_stock(ListStockRequest {
        page_size: LARGEST_PAGE,
        ..Default::default()
    });
    while let Some(stock) = stocks.try_next().await? {
        books.list(&stock);
        versions += stock.version.unsigned_abs();
        summary.items += 1;
        bar.inc(1);
    }
    drop(bar);

    let watch = |from_now| {
        let cursor = String::new();
        inventory.watch_movements(WatchMovementsRequest { cursor, from_now })
    };
    // A feed never ends. If the shop is quiet and a movement is missing, only this says to stop.
    let head = watch(true).try_next().await?.unwrap_or_default().cursor;
    let bar = progress("Adding up the ledger", Some(versions));
    let (mut reservations, mut last_reserved) = (0, String::new());
    let mut feed = watch(false);
    while let Some(response) = feed.try_next().await? {
        summary.movements += response.movements.len() as u64;
        bar.set_position(summary.movements);
        for movement in response.movements {
            books.replay(&movement);
            if movement.kind() == MovementKind::Reserve && movement.reservation_id != last_reserved
            {
                last_reserved = movement.reservation_id;
                reservations += 1;
            }
        }
        if response.cursor == head || books.is_past_the_listing() {
            break;
        }
    }
    Ok((books, reservations))
}

pub async fn hold(books: &mut Books, inventory: &Inventory, held: &Reservation) -> Result<()> {
    let mut history = Vec::new();
    if books.needs_history(held) {
        let subject = Subject::ReservationId(held.reservation_id.clone());
        history = lookup::movements(inventory, subject).try_collect().await?;
    }
    books.hold(held, &history);
    Ok(())
}

/// Balances the books once more, at a later cut.
pub async fn read_again(inventory: &Inventory) -> Result<Books> {
    let (mut books, _) = read(inventory, &mut Summary::default()).await?;
    let bar = progress("Adding up reservations again", None);
    let mut reservations = inventory.list_reservations(ListReservationsRequest {
        page_size: LARGEST_PAGE,
        ..Default::default()
    });
    while let Some(reservation) = reservations.try_next().await? {
        hold(&mut books, inventory, &reservation).await?;
        bar.inc(1);
    }
    Ok(books)
}
