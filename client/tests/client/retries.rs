use std::{collections::HashMap, time::Duration};

use tandem_client::{
    ErrorKind, Options, Reason,
    order::{CreateOrderRequest, Order},
};
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::script::{Answer, Script, refusal};

fn serve(answers: impl IntoIterator<Item = Answer<Order>>) -> Script<CreateOrderRequest> {
    Script::serve(answers)
}

fn placed() -> Order {
    Order {
        order_id: "ord_1".into(),
        ..Default::default()
    }
}

fn request_ids(script: &Script<CreateOrderRequest>) -> Vec<String> {
    let requests = script.requests().into_iter();
    requests.map(|request| request.request_id).collect()
}

#[tokio::test]
async fn a_call_without_a_verdict_is_repeated_with_the_same_id() {
    let script = serve([
        vec![Err(Status::cancelled("connection reset"))],
        vec![refusal(Reason::Overloaded)],
        vec![refusal(Reason::InventoryUnavailable)],
        vec![Ok(placed())],
    ]);

    let order = script.orders().create_order(Default::default()).await;

    assert_eq!(order.unwrap(), placed());
    let ids = request_ids(&script);
    assert_eq!(ids[0].len(), 32);
    assert_eq!(ids, [ids[0].as_str(); 4]);
}

#[tokio::test]
async fn each_call_gets_an_id_of_its_own_unless_the_caller_chose_one() {
    let script = serve([(); 3].map(|()| vec![Ok(placed())]));
    let orders = script.orders();

    for request_id in ["", "", "cart-7"] {
        let request = CreateOrderRequest {
            request_id: request_id.into(),
            ..Default::default()
        };
        orders.create_order(request).await.unwrap();
    }

    let ids = request_ids(&script);
    assert_ne!(ids[0], ids[1]);
    assert_eq!(ids[2], "cart-7");
}

#[tokio::test]
async fn a_verdict_is_never_repeated() {
    for reason in [
        Reason::VersionConflict,
        Reason::CreationAborted,
        Reason::OutOfStock,
        Reason::Unauthenticated,
        Reason::Internal,
    ] {
        let script = serve([vec![refusal(reason)], vec![Ok(placed())]]);

        let refused = script.orders().create_order(Default::default()).await;

        assert_eq!(refused.unwrap_err().reason(), Some(reason));
        assert_eq!(script.requests().len(), 1);
    }
}

#[tokio::test]
async fn a_call_is_not_repeated_sooner_than_the_server_asks() {
    let mut details = ErrorDetails::with_retry_info(Some(Duration::from_secs(3600)));
    details.set_error_info("OVERLOADED", "tandem", HashMap::new());
    let in_an_hour = Status::with_error_details(Code::ResourceExhausted, "busy", details);
    let script = serve([vec![Err(in_an_hour)], vec![Ok(placed())]]);

    let refused = script.orders().create_order(Default::default()).await;

    assert_eq!(refused.unwrap_err().reason(), Some(Reason::Overloaded));
    assert_eq!(script.requests().len(), 1);
}

#[tokio::test]
async fn without_retries_the_error_carries_the_id_to_repeat_with() {
    let script = serve([vec![Err(Status::unavailable("reset"))], vec![Ok(placed())]]);
    let orders = script.orders_with(Options::new().without_retries());

    let error = orders.create_order(Default::default()).await.unwrap_err();

    assert_eq!(error.kind(), ErrorKind::Unavailable);
    assert_eq!(
        error.to_string(),
        format!("no answer from {}: reset", script.url)
    );
    assert_eq!(request_ids(&script), [error.request_id().unwrap()]);
}

#[tokio::test]
async fn a_server_that_never_answers_is_given_up_on() {
    let script = serve([vec![]]);
    let options = Options::new().attempt_timeout(Duration::from_millis(50));
    let orders = script.orders_with(options.without_retries());

    let error = orders.create_order(Default::default()).await.unwrap_err();

    assert_eq!(error.kind(), ErrorKind::Unavailable);
    assert_eq!(error.status().code(), Code::DeadlineExceeded);
}
