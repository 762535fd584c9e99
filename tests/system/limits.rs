//! Limits on input: the last value allowed is taken, and the next is refused by its field's name.

use tandem_proto::MAX_MESSAGE_BYTES;
use tandem_tests::*;

const MAX_QUANTITY: i64 = 1_000_000_000;
const MAX_AMOUNT: i64 = 1_000_000_000_000_000;
const THIRTY_DAYS: i64 = 30 * 24 * 3600;

type Spoil<T> = (&'static str, fn(&mut T));

async fn assert_each_is_invalid<T: Clone, R: std::fmt::Debug, F: Future<Output = Answer<R>>>(
    valid: T,
    send: impl Fn(T) -> F,
    spoils: &[Spoil<T>],
) {
    for (field, spoil) in spoils {
        let mut request = valid.clone();
        spoil(&mut request);
        send(request).await.invalid(field);
    }
    // Had a refusal been stored under the request's id, this would be a reuse of it.
    send(valid).await.unwrap();
}

#[apply(on_both_databases)]
async fn an_invalid_order_names_its_field_and_stores_nothing(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let spoils: &[Spoil<CreateOrderRequest>] = &[
        ("request_id", |order| order.request_id.clear()),
        ("request_id", |order| order.request_id = "x".repeat(129)),
        ("customer_id", |order| order.customer_id.clear()),
        ("customer_id", |order| order.customer_id = "é".repeat(65)),
        ("customer_id", |order| {
            order.customer_id = "x".repeat(100_000)
        }),
        ("sku", |order| order.lines[0].sku = " A".into()),
        ("sku", |order| order.lines[0].sku = "A ".into()),
        ("sku", |order| order.lines[0].sku = "A\0".into()),
        ("location", |order| {
            order.lines[0].location = "a\u{1b}b".into()
        }),
        ("lines", |order| order.lines.clear()),
        ("lines", |order| {
            order.lines = vec![order.lines[0].clone(); 1001]
        }),
        ("quantity", |order| order.lines[0].quantity = 0),
        ("quantity", |order| order.lines[0].quantity = i64::MIN),
        ("quantity", |order| {
            order.lines[0].quantity = MAX_QUANTITY + 1
        }),
        ("lines", |order| order.lines[0].quantity = MAX_QUANTITY),
        ("unit_price", |order| order.lines[0].unit_price = -1),
        ("unit_price", |order| order.lines[0].unit_price = i64::MAX),
        ("lines", |order| order.lines[0].unit_price = MAX_AMOUNT),
        ("lines", |order| {
            order.lines[0].quantity = MAX_QUANTITY - 1;
            order.lines[0].unit_price = MAX_AMOUNT;
        }),
        ("fees", |order| order.fees = -1),
        ("fees", |order| order.fees = MAX_AMOUNT + 1),
        ("currency", |order| order.currency.clear()),
        ("currency", |order| order.currency = "QQQ".into()),
        ("note", |order| order.note = "x".repeat(4097)),
        ("note", |order| order.note = "a\0b".into()),
        ("payment_window", |order| {
            order.payment_window = request::seconds(0)
        }),
        ("payment_window", |order| {
            order.payment_window = request::seconds(i64::MIN)
        }),
        ("payment_window", |order| {
            order.payment_window = request::seconds(THIRTY_DAYS + 1)
        }),
    ];

    let valid = request::order(&[("A", 1), ("A", 1)]);
    assert_each_is_invalid(valid, |order| shop.create_order(order), spoils).await;

    assert_eq!(Books::balanced(&shop).await.orders.len(), 1);
}

#[apply(on_both_databases)]
async fn invalid_changes_to_an_order_name_their_fields(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.place(&[("A", 2)]).await;

    let spoils: &[Spoil<UpdateOrderRequest>] = &[
        ("expected_version", |update| update.expected_version = 0),
        ("actor", |update| update.actor = "a\nb".into()),
        ("pay_by", |update| {
            update.pay_by.get_or_insert_default().seconds = i64::MAX
        }),
    ];
    let valid = request::note(&order, "note");
    assert_each_is_invalid(valid, |update| shop.update_order(update), spoils).await;

    let spoils: &[Spoil<RecordPaymentRequest>] = &[
        ("provider_reference", |payment| {
            payment.provider_reference.clear()
        }),
        ("amount", |payment| payment.amount = 0),
        ("amount", |payment| payment.amount = MAX_AMOUNT + 1),
    ];
    let valid = request::payment(&order, 200);
    assert_each_is_invalid(valid, |payment| shop.record_payment(payment), spoils).await;

    let spoils: &[Spoil<SubmitReturnRequest>] = &[
        ("actor", |submission| submission.actor.clear()),
        ("lines", |submission| submission.lines.clear()),
        ("line", |submission| submission.lines[0].line = -1),
        ("quantity", |submission| submission.lines[0].quantity = 0),
    ];
    let valid = request::submit_return(&shop.ship(&order, &[]).await, &[(0, 1)]);
    assert_each_is_invalid(valid, |submission| shop.submit_return(submission), spoils).await;
}

#[apply(on_both_databases)]
async fn invalid_calls_to_inventory_name_their_fields(on: Backend) {
    let shop = Shop::open(on).await;

    let spoils: &[Spoil<Count>] = &[
        ("sku", |count| count.sku.clear()),
        ("on_hand", |count| count.on_hand = None),
        ("on_hand", |count| count.on_hand = Some(-1)),
        ("on_hand", |count| count.on_hand = Some(MAX_AMOUNT + 1)),
    ];
    let send = |count| shop.set_stock(request::set_stock(count));
    assert_each_is_invalid(request::count("A", 5, None), send, spoils).await;

    let spoils: &[Spoil<AdjustStockRequest>] = &[
        ("request_id", |adjust| adjust.request_id.clear()),
        ("delta", |adjust| adjust.delta = 0),
        ("delta", |adjust| adjust.delta = i64::MIN),
        ("delta", |adjust| adjust.delta = MAX_AMOUNT + 1),
        ("reason", |adjust| adjust.reason = "\0".into()),
    ];
    assert_each_is_invalid(
        request::adjust("A", 1),
        |adjust| shop.adjust_stock(adjust),
        spoils,
    )
    .await;

    shop.hold("r1", &[("A", 2)]).await;
    let spoils: &[Spoil<SettleRequest>] = &[
        ("shipped", |settle| settle.lines[0].shipped = -1),
        ("lines", |settle| settle.lines.push(settle.lines[0].clone())),
    ];
    let valid = request::settle("r1", 1, "A", [1, 0, 0]);
    assert_each_is_invalid(valid, |settle| shop.settle(settle), spoils).await;

    let counts = request::set_stocks(vec![request::count("B", 1, None); 1001]);
    shop.batch_set_stock(counts).await.invalid("counts");
    assert_eq!(shop.level("A").await, (5, 1, 4));
}

#[apply(on_both_databases)]
async fn values_at_the_limits_are_stored_exactly(on: Backend) {
    let shop = Shop::open(on).await;
    let sku = format!("'\"\\%_;--{}", "货".repeat(40));
    shop.stock_up(&sku, MAX_AMOUNT).await;
    let mut request = CreateOrderRequest {
        request_id: "r".repeat(128),
        note: "\n\u{1b}é".repeat(1024),
        payment_window: request::seconds(THIRTY_DAYS),
        ..request::order(&[(&sku, MAX_QUANTITY)])
    };
    request.lines[0].unit_price = MAX_AMOUNT / MAX_QUANTITY;

    let order = shop.create_order(request.clone()).await.unwrap();
    shop.pay(&order, MAX_AMOUNT).await;

    let stored = shop.order(&order.order_id).await;
    assert_eq!((&stored.lines[0].sku, &stored.note), (&sku, &request.note));
    assert_eq!(
        (stored.total, stored.state()),
        (MAX_AMOUNT, OrderState::Paid)
    );
    assert_eq!(shop.level(&sku).await, (MAX_AMOUNT, MAX_QUANTITY, 2));
}

#[apply(on_both_databases)]
async fn an_oversized_message_is_refused_and_the_service_goes_on(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let too_long = "x".repeat(MAX_MESSAGE_BYTES);

    let order = shop.create_order(request::order(&[(&too_long, 1)])).await;
    let stock = shop.get_stock(request::get_stock(&too_long)).await;

    order.invalid("message");
    stock.invalid("message");
    assert_eq!(shop.place(&[("A", 1)]).await.version, 2);
}
