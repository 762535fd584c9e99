use futures::{StreamExt, TryStreamExt};
use tandem_client::{Options, Reason, order::*};
use tonic::Status;

use crate::script::{Script, refusal};

fn events(versions: &[i64]) -> Vec<OrderEvent> {
    let event = |&version| OrderEvent {
        version,
        ..Default::default()
    };
    versions.iter().map(event).collect()
}

fn page(versions: &[i64], next_page_token: &str) -> Result<ListOrderEventsResponse, Status> {
    Ok(ListOrderEventsResponse {
        events: events(versions),
        next_page_token: next_page_token.into(),
    })
}

fn batch(versions: &[i64], cursor: &str) -> WatchOrderEventsResponse {
    WatchOrderEventsResponse {
        events: events(versions),
        cursor: cursor.into(),
    }
}

fn watch(cursor: &str, from_now: bool) -> WatchOrderEventsRequest {
    WatchOrderEventsRequest {
        cursor: cursor.into(),
        from_now,
    }
}

#[tokio::test]
async fn a_listing_goes_on_past_an_empty_page_and_a_failed_one() {
    let script = Script::<ListOrderEventsRequest>::serve([
        vec![page(&[1, 2], "a")],
        vec![page(&[], "b")],
        vec![Err(Status::unavailable("reset"))],
        vec![page(&[3], "")],
    ]);

    let listing = script.orders().list_order_events(Default::default());

    assert_eq!(
        listing.try_collect::<Vec<_>>().await.unwrap(),
        events(&[1, 2, 3])
    );
    let tokens = script.requests().into_iter().map(|sent| sent.page_token);
    assert_eq!(tokens.collect::<Vec<_>>(), ["", "a", "b", "b"]);
}

#[tokio::test]
async fn a_feed_resumes_from_its_last_cursor_until_it_is_refused() {
    let script = Script::<WatchOrderEventsRequest>::serve([
        vec![Ok(batch(&[], "0"))],
        vec![Err(Status::unavailable("starting"))],
        vec![Ok(batch(&[1], "1")), Ok(batch(&[2], "2"))],
        vec![refusal(Reason::Unauthenticated)],
    ]);

    let feed = script.orders().watch_order_events(watch("", true));

    assert_eq!(
        feed.map_err(|error| error.reason())
            .collect::<Vec<_>>()
            .await,
        [
            Ok(batch(&[], "0")),
            Ok(batch(&[1], "1")),
            Ok(batch(&[2], "2")),
            Err(Some(Reason::Unauthenticated)),
        ]
    );
    assert_eq!(
        script.requests(),
        [
            watch("", true),
            watch("0", false),
            watch("0", false),
            watch("2", false)
        ]
    );
}

#[tokio::test]
async fn without_retries_a_feed_ends_at_its_first_break() {
    let script = Script::<WatchOrderEventsRequest>::serve([
        vec![Ok(batch(&[1], "1"))],
        vec![Ok(batch(&[2], "2"))],
    ]);
    let orders = script.orders_with(Options::new().without_retries());

    let feed = orders.watch_order_events(Default::default());

    assert_eq!(
        feed.map_err(|error| error.is_transient())
            .collect::<Vec<_>>()
            .await,
        [Ok(batch(&[1], "1")), Err(true)]
    );
}
