use opentelemetry::{
    Context,
    trace::{FutureExt, SpanContext, TraceContextExt, TraceFlags},
};
use tandem_client::{
    Options, Orders,
    order::{GetOrderRequest, Order},
};

use crate::script::Script;

#[tokio::test]
async fn a_call_carries_the_token_and_the_trace_context() {
    let script = Script::<GetOrderRequest>::serve([vec![Ok(Order::default())]]);
    let orders = script.orders_with(Options::new().token("secret\r\n"));
    let (trace, span) = (0xabc.into(), 0xdef.into());
    let span = SpanContext::new(trace, span, TraceFlags::SAMPLED, true, Default::default());

    let call = orders.get_order(Default::default());
    call.with_context(Context::new().with_remote_span_context(span))
        .await
        .unwrap();

    let headers = script.first_headers();
    assert_eq!(headers.get("authorization").unwrap(), "Bearer secret");
    assert_eq!(
        headers.get("traceparent").unwrap(),
        "00-00000000000000000000000000000abc-0000000000000def-01"
    );
}

#[tokio::test]
async fn debug_output_does_not_show_the_token() {
    let options = Options::new().token("secret");
    let orders = Orders::new("http://localhost", &options).unwrap();

    assert!(!format!("{options:?} {orders:?}").contains("secret"));
}

#[tokio::test]
async fn settings_that_cannot_work_are_refused_before_any_call() {
    let refusal = |url, options| Orders::new(url, &options).unwrap_err().to_string();

    assert_eq!(
        refusal("localhost:1", Options::new()),
        "\"localhost:1\" is not a URL such as http://127.0.0.1:50051 or https://orders.example.com"
    );
    assert_eq!(
        refusal("http://localhost", Options::new().token("a\nb: c")),
        "a token is one word of printable ASCII, and this one is not"
    );
    assert_eq!(
        refusal("http://localhost", Options::new().tls_ca("")),
        "TLS certificates were given, but http://localhost is not an https:// URL"
    );
}
