//! Which calls are refused when a service is full, and what idle connections may hold.

use futures::future::join_all;
use tandem_tests::*;
use tokio::{io::AsyncReadExt, net::TcpStream, spawn};

#[apply(on_both_databases)]
async fn listings_are_refused_first_then_orders_while_money_and_cancels_get_through(on: Backend) {
    let shop = Shop::prepare(on).await;
    shop.orders[0].set("TANDEM_MAX_IN_FLIGHT", "8");
    let shop = shop.started().await;
    shop.stock_up("A", 100).await;
    let (to_pay, to_cancel) = (shop.place(&[("A", 1)]).await, shop.place(&[("A", 1)]).await);

    // Each of these orders stays in flight, since its Reserve is held up.
    let reserves = shop.link.trap(Step::Reserve);
    let mut admitted = Vec::new();
    let mut fill_to = async |in_flight: usize| {
        while admitted.len() < in_flight {
            admitted.push(spawn(shop.create_order(request::order(&[("A", 1)]))));
        }
        // The listing that could count them is about to be refused.
        let stored =
            || async { shop.database.rows(Service::Orders, "orders").await == 2 + in_flight };
        until("the orders to be admitted", stored).await;
    };

    fill_to(3).await;
    shop.list_orders(Default::default()).await.unwrap();

    fill_to(4).await;
    shop.list_orders(Default::default())
        .await
        .refused(Reason::Overloaded);
    shop.update_order(request::note(&to_pay, "note"))
        .await
        .refused(Reason::Overloaded);

    fill_to(6).await;
    let turned_away = request::order(&[("A", 1)]);
    shop.create_order(turned_away.clone())
        .await
        .refused(Reason::Overloaded);
    assert_eq!(shop.pay(&to_pay, 100).await.state(), OrderState::Paid);
    let cancelled = shop.cancel_order(request::cancel(&to_cancel, &[])).await;
    assert_eq!(cancelled.unwrap().state(), OrderState::Cancelled);

    drop(reserves);
    for answer in join_all(admitted).await {
        assert_eq!(
            answer.unwrap().unwrap().state(),
            OrderState::AwaitingPayment
        );
    }
    assert_eq!(shop.database.rows(Service::Orders, "orders").await, 8);
    assert_eq!(shop.create_order(turned_away).await.unwrap().version, 2);
    let refusals = shop.orders[0].metric("tandem_overload_refusals_total", &[]);
    assert_eq!(refusals.await, 3.0);
}

#[apply(on_both_databases)]
async fn in_a_flood_each_order_is_placed_or_refused_with_nothing_stored(on: Backend) {
    let shop = Shop::prepare(on).await;
    shop.orders[0].set("TANDEM_MAX_IN_FLIGHT", "32");
    let shop = shop.started().await;
    shop.stock_up("A", 1000).await;

    let flood = (0..1000).map(|_| shop.create_order(request::order(&[("A", 1)])));
    let (placed, refused): (Vec<_>, Vec<_>) =
        join_all(flood).await.into_iter().partition(Result::is_ok);

    assert!(placed.len() >= 24 && !refused.is_empty());
    for answer in refused {
        answer.refused(Reason::Overloaded);
    }
    assert_eq!(
        shop.database.rows(Service::Orders, "orders").await,
        placed.len()
    );
}

#[tokio::test]
async fn connections_that_never_speak_keep_nobody_out_and_are_closed() {
    let shop = Shop::selling(5, Backend::Sqlite).await;
    let silent = join_all((0..100).map(|_| TcpStream::connect(shop.orders[0].port.address))).await;

    assert_eq!(shop.other().place(&[("A", 1)]).await.version, 2);

    for mut connection in silent.into_iter().map(Result::unwrap) {
        let closed = soon(
            "the service to hang up",
            connection.read_to_end(&mut Vec::new()),
        )
        .await;
        closed.unwrap();
    }
}
