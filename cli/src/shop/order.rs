//! `tandem order`, and those of its commands that only read.

use tandem_client::{
    Orders,
    order::{
        GetOrderRequest, ListOrderEventsRequest, ListOrdersRequest, Order, OrderState,
        WatchOrderEventsRequest, get_order_request::Key,
    },
};

use super::{
    arguments::{Limit, enum_parser},
    fulfilment::{Return, Review, Ship},
    order_change::{Cancel, Update},
    payment::{Pay, Refund, StartPayment},
    place::{self, Create},
    views,
    watch::Watch,
};
use crate::{Context, error::Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Reserve stock and place an order
    #[command(after_help = place::EXAMPLES)]
    Create(Create),
    /// Show an order, with its lines and returns
    #[command(after_help = "Examples:
  tandem order get $ORDER
  tandem order get --request-id cart-981")]
    Get(Get),
    /// List orders, newest first
    #[command(after_help = "Examples:
  tandem order list --customer customer-42 --limit 10
  tandem order list --refund-due")]
    List(List),
    /// Show an order's events, oldest first
    #[command(after_help = "Example:\n  tandem order history $ORDER")]
    History {
        /// The order's id
        order: String,
        #[command(flatten)]
        limit: Limit,
    },
    /// Change the note, or give more time to pay
    #[command(after_help = "Examples:
  tandem order update $ORDER --note 'leave at the door'
  tandem order update $ORDER --pay-by 2030-01-31T18:00:00Z")]
    Update(Update),
    /// Issue the payment id to hand to a payment provider
    #[command(after_help = "Example:\n  tandem order start-payment $ORDER")]
    StartPayment(StartPayment),
    /// Record money received
    #[command(after_help = "Example:\n  tandem order pay $ORDER 25.00 --reference bank-7731")]
    Pay(Pay),
    /// Record money paid back
    #[command(after_help = "Example:\n  tandem order refund $ORDER 12.50 --reference bank-7790")]
    Refund(Refund),
    /// Cancel units that have not shipped, and give back their stock
    #[command(after_help = "Examples:
  tandem order cancel $ORDER --reason 'changed their mind'
  tandem order cancel $ORDER --line 0:1 --expected-version 3")]
    Cancel(Cancel),
    /// Record that units have left
    #[command(after_help = "Examples:
  tandem order ship $ORDER --tracking JD0146
  tandem order ship $ORDER --line 0:1")]
    Ship(Ship),
    /// Ask to return shipped units
    #[command(after_help = "Example:
  tandem order return $ORDER --line 0:1 --reason chipped --actor support-1")]
    Return(Return),
    /// Approve or reject a return, as you saw it in `tandem order get`
    #[command(after_help = "Example:
  tandem order review $ORDER $RETURN --expected-version 5 --approve --restock 0:1 --actor returns-1")]
    Review(Review),
    /// Follow all orders' events as they happen
    #[command(after_help = "Example:\n  tandem order watch --json")]
    Watch(Watch),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        let orders = &context.services.orders()?;
        let output = context.output;
        let order = match self {
            Self::Create(create) => create.send(orders).await?,
            Self::Get(get) => get.send(orders).await?,
            Self::Update(update) => update.send(orders).await?,
            Self::StartPayment(start) => start.send(orders).await?,
            Self::Cancel(cancel) => cancel.send(orders).await?,
            Self::Ship(ship) => ship.send(orders).await?,
            Self::Return(submit) => submit.send(orders).await?,
            Self::Review(review) => review.send(orders).await?,
            Self::Pay(pay) => return pay.run(output, orders).await,
            Self::Refund(refund) => return refund.run(output, orders).await,
            Self::List(list) => {
                let found = orders.list_orders(list.request());
                return views::listing(output, list.limit.apply(found)).await;
            }
            Self::History { order, limit } => {
                let events = orders.list_order_events(ListOrderEventsRequest {
                    order_id: order,
                    page_size: limit.page_size(),
                    page_token: String::new(),
                });
                return views::listing(output, limit.apply(events)).await;
            }
            Self::Watch(watch) => {
                let (cursor, from_now) = watch.start();
                let feed = orders.watch_order_events(WatchOrderEventsRequest { cursor, from_now });
                return Watch::follow(output, feed, |batch| (batch.events, batch.cursor)).await;
            }
        };
        views::order(output, &order)
    }
}

pub async fn fetch(orders: &Orders, order_id: &str) -> Result<Order> {
    find(orders, Some(Key::OrderId(order_id.to_owned()))).await
}

pub async fn find(orders: &Orders, key: Option<Key>) -> Result<Order> {
    let request = GetOrderRequest {
        key,
        ..Default::default()
    };
    Ok(orders.get_order(request).await?)
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Get {
    /// The order's id
    order: Option<String>,
    /// Find it by the id of the request that created it
    #[arg(long, value_name = "ID")]
    request_id: Option<String>,
    /// Find it by its payment id
    #[arg(long, value_name = "ID")]
    payment_id: Option<String>,
}

impl Get {
    async fn send(self, orders: &Orders) -> Result<Order> {
        let key = (self.order.map(Key::OrderId))
            .or(self.request_id.map(Key::RequestId))
            .or(self.payment_id.map(Key::PaymentId));
        find(orders, key).await
    }
}

#[derive(clap::Args)]
pub struct List {
    /// Only this customer's
    #[arg(long, value_name = "ID")]
    customer: Option<String>,
    /// Only those in this state; failed orders are otherwise left out
    #[arg(long, value_parser = enum_parser(OrderState::as_str_name))]
    state: Option<i32>,
    /// Only those whose customer is owed money
    #[arg(long)]
    refund_due: bool,
    /// Only those with a return to review
    #[arg(long)]
    return_under_review: bool,
    /// Only those whose latest change inventory has yet to confirm
    #[arg(long)]
    stock_update_pending: bool,
    #[command(flatten)]
    limit: Limit,
}

impl List {
    fn request(&self) -> ListOrdersRequest {
        ListOrdersRequest {
            page_size: self.limit.page_size(),
            page_token: String::new(),
            customer_id: self.customer.clone().unwrap_or_default(),
            state: self.state.unwrap_or_default(),
            refund_due: self.refund_due,
            return_under_review: self.return_under_review,
            stock_update_pending: self.stock_update_pending,
        }
    }
}
