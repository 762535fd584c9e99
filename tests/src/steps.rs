//! The steps and reads that tests take for granted. Each panics if its call is refused.

use crate::{list_movements_request::Subject, *};

impl Api {
    pub async fn stock_up(&self, sku: &str, on_hand: i64) -> Stock {
        let request = request::set_stock(request::count(sku, on_hand, None));
        self.set_stock(request).await.unwrap()
    }

    pub async fn stock(&self, sku: &str) -> Stock {
        self.get_stock(request::get_stock(sku)).await.unwrap()
    }

    /// An item's `on_hand`, `reserved` and `version`.
    pub async fn level(&self, sku: &str) -> (i64, i64, i64) {
        let stock = self.stock(sku).await;
        (stock.on_hand, stock.reserved, stock.version)
    }

    pub async fn ledger(&self, sku: &str) -> Vec<Movement> {
        self.movements(Subject::Item(request::item(sku))).await
    }

    pub async fn movements(&self, subject: Subject) -> Vec<Movement> {
        let request = ListMovementsRequest {
            subject: Some(subject),
            page_size: 1000,
            ..Default::default()
        };
        self.all_movements(request).await
    }

    pub async fn hold(&self, reservation_id: &str, lines: &[(&str, i64)]) -> Reservation {
        let request = request::reserve(reservation_id, lines);
        self.reserve(request).await.unwrap()
    }

    pub async fn reservation(&self, reservation_id: &str) -> Reservation {
        let request = request::get_reservation(reservation_id);
        self.get_reservation(request).await.unwrap()
    }

    pub async fn place(&self, lines: &[(&str, i64)]) -> Order {
        self.create_order(request::order(lines)).await.unwrap()
    }

    pub async fn place_paid(&self, lines: &[(&str, i64)]) -> Order {
        let order = self.place(lines).await;
        self.pay(&order, order.total).await
    }

    pub async fn place_shipped(&self, lines: &[(&str, i64)]) -> Order {
        self.ship(&self.place_paid(lines).await, &[]).await
    }

    pub async fn pay(&self, order: &Order, amount: i64) -> Order {
        let response = self.record_payment(request::payment(order, amount)).await;
        response.unwrap().order.unwrap()
    }

    pub async fn refund(&self, order: &Order, amount: i64) -> Order {
        let response = self.record_refund(request::refund(order, amount)).await;
        response.unwrap().order.unwrap()
    }

    pub async fn ship(&self, order: &Order, lines: &[(i32, i64)]) -> Order {
        self.ship_order(request::ship(order, lines)).await.unwrap();
        self.settled(&order.order_id).await
    }

    pub async fn cancel(&self, order: &Order) -> Order {
        let request = request::cancel(order, &[]);
        self.cancel_order(request).await.unwrap();
        self.settled(&order.order_id).await
    }

    pub async fn ask_return(&self, order: &Order, lines: &[(i32, i64)]) -> Order {
        let request = request::submit_return(order, lines);
        self.submit_return(request).await.unwrap()
    }

    pub async fn order(&self, order_id: &str) -> Order {
        self.get_order(request::get_order(order_id)).await.unwrap()
    }

    pub async fn order_once(&self, order_id: &str, holds: impl Fn(&Order) -> bool) -> Order {
        let probe = || async { Some(self.order(order_id).await).filter(&holds) };
        eventually(&format!("a change to {order_id}"), probe).await
    }

    pub async fn order_in(&self, order_id: &str, state: OrderState) -> Order {
        self.order_once(order_id, |order| order.state() == state)
            .await
    }

    /// The order, once it is decided and inventory agrees with it.
    pub async fn settled(&self, order_id: &str) -> Order {
        let is_settled = |order: &Order| {
            order.state() != OrderState::Creating && order.pending_stock_update.is_none()
        };
        self.order_once(order_id, is_settled).await
    }

    pub async fn pending_orders(&self) -> Vec<Order> {
        let request = ListOrdersRequest {
            stock_update_pending: true,
            ..Default::default()
        };
        self.all_orders(request).await
    }

    pub async fn all_settled(&self) {
        until("every order to settle", || async {
            let creating = request::orders_in(OrderState::Creating);
            self.all_orders(creating).await.is_empty() && self.pending_orders().await.is_empty()
        })
        .await;
    }

    pub async fn history(&self, order_id: &str) -> Vec<OrderEvent> {
        let request = ListOrderEventsRequest {
            order_id: order_id.into(),
            ..Default::default()
        };
        self.all_events(request).await
    }

    pub async fn event_kinds(&self, order_id: &str) -> Vec<OrderEventKind> {
        let history = self.history(order_id).await;
        history.iter().map(OrderEvent::kind).collect()
    }
}
