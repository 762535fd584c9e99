//! Loads what a batch touches, hands each command to the rules, and keeps what they decide.

use std::{sync::Arc, time::Instant};

use opentelemetry::KeyValue;
use tandem_shared::{
    Failure, Id, Reason,
    commit_loop::{Context, Store},
    db::{Care, DbError, Rows, Transaction, Writes},
    feed::Feed,
    lookup::Lookup,
    requests::{Kept, Request, RequestId},
};

use super::{
    Change, Command, Money, OrderKey, Outlook, Posted, Reply,
    marked_orders::{Mark, MarkedOrders},
};
use crate::domain::{
    EventKind, InventoryAnswer, NewOrder, Order, Step, Transfer, ids, unknown_order,
};

pub struct Orders {
    pub orders: Arc<Lookup<Order>>,
    pub feed: Arc<Feed<Posted>>,
}

#[derive(Default)]
pub struct Batch {
    orders: MarkedOrders,
    /// Only a CreateOrder's has an outcome: the id of its order.
    requests: Rows<Request>,
    /// Written as their events.
    transfers: Rows<Transfer>,
    events: Vec<Posted>,
    created: u16,
    aborted: u64,
}

impl Store for Orders {
    type Command = Command;
    type Reply = Reply;
    type Batch = Batch;

    fn size(command: &Command) -> usize {
        let (lines, text) = match command {
            Command::Create(new, _) => (new.lines.len(), new.note.len()),
            Command::Conclude(order, _) | Command::StockConfirmed(order) => {
                (order.lines.len(), order.note.len())
            }
            _ => (1, 0),
        };
        512 + 128 * lines + text
    }

    async fn load(
        &self,
        transaction: &mut Transaction<'_>,
        commands: &[&Command],
    ) -> Result<Batch, DbError> {
        let (mut order_ids, mut request_ids, mut references) = (Vec::new(), Vec::new(), Vec::new());
        let (mut concluded, mut confirmed) = (Vec::new(), Vec::new());
        let is_thorough = transaction.care == Care::Thorough;
        for command in commands {
            match command {
                Command::Create(new, _) => request_ids.push(&new.request.id),
                Command::Conclude(order, _) | Command::StockConfirmed(order) if is_thorough => {
                    order_ids.push(&order.id)
                }
                Command::Conclude(order, _) => concluded.push(order),
                Command::StockConfirmed(order) => confirmed.push(order),
                Command::Change(request, order_id, _) => {
                    request_ids.push(&request.id);
                    order_ids.push(order_id);
                }
                Command::Transfer(key, money) => {
                    references.push(money.reference_and_amount().0);
                    order_ids.push(&key.order_id);
                }
                Command::StartPayment { order_id, .. }
                | Command::Expire { order_id, .. }
                | Command::StockUpdateFailed { order_id, .. } => order_ids.push(order_id),
            }
        }
        let mut batch = Batch::default();
        let Batch {
            orders: MarkedOrders { orders, marks },
            requests,
            transfers,
            ..
        } = &mut batch;
        let mark_ids = match is_thorough {
            true => order_ids.clone(),
            false => confirmed.iter().map(|order| &order.id).collect(),
        };
        transaction
            .load([
                requests.want(request_ids),
                transfers.want(references),
                orders.want(order_ids),
                marks.want(mark_ids),
            ])
            .await?;
        // Another replica's worker often confirms the same order, so this is no rare race.
        let (current, outdated): (Vec<_>, Vec<_>) = confirmed
            .into_iter()
            .partition(|order| Mark::vouches_for(marks, order));
        let repeated = requests
            .iter()
            .filter_map(|request| request.outcome.as_ref());
        let missing = repeated.chain(outdated.iter().map(|order| &order.id));
        transaction.load([orders.want(missing.collect())]).await?;
        for order in current.into_iter().chain(concluded) {
            orders.assume(Arc::clone(order));
        }
        Ok(batch)
    }

    fn decide(
        batch: &mut Batch,
        command: &Command,
        mut context: Context<'_>,
    ) -> Result<Reply, Failure> {
        let context = &mut context;
        match command {
            Command::Create(new, outlook) => batch.create(new, outlook, context).map(Reply::from),
            Command::Conclude(order, answer) => {
                batch.advance(&order.id, context, |order, context| {
                    Ok(order.conclude(answer, &context.cause))
                })
            }
            Command::Change(request, order_id, change) => {
                batch.change(request, order_id, change, context)
            }
            Command::StartPayment {
                order_id,
                expected_version,
            } => batch.advance(order_id, context, |order, context| {
                order.start_payment(*expected_version, &context.cause)
            }),
            Command::Transfer(key, money) => batch.transfer(key, money, context),
            Command::Expire {
                order_id,
                seen_version,
            } => batch.advance(order_id, context, |order, context| {
                Ok(order.expire(*seen_version, &context.cause))
            }),
            Command::StockConfirmed(told) => batch.mark(&told.id, context, |order| {
                order.stock_confirmed(told.version)
            }),
            Command::StockUpdateFailed {
                order_id,
                error,
                backoff,
            } => batch.mark(order_id, context, |order| {
                order.stock_update_failed(error, context.cause.now + *backoff)
            }),
        }
    }

    fn write<'a>(batch: &'a Batch, writes: &mut Writes<'a>) {
        batch.orders.write(writes);
        batch.requests.write(writes);
        writes.insert(&batch.events);
    }

    fn committed(&self, batch: Batch, as_of: Instant) {
        self.orders.refresh(batch.orders.orders.changed(), as_of);
        self.feed.wake();
        if batch.aborted > 0 {
            metrics::counter!("tandem_compensations_total").increment(batch.aborted);
        }
    }
}

impl Batch {
    fn order(&self, id: &Id, context: &Context) -> Result<Arc<Order>, Failure> {
        context
            .commit
            .set(|| [KeyValue::new("tandem.order.id", id.to_string())]);
        let order = self
            .orders
            .get(id)?
            .cloned()
            .ok_or_else(|| unknown_order("order_id", id))?;
        context.commit.link(&order.traceparent);
        Ok(order)
    }

    fn post(&mut self, Step { order, event }: Step, context: &mut Context) -> Arc<Order> {
        context
            .commit
            .set_versions(order.version - 1, order.version);
        let failed = event.kind == EventKind::Failed;
        self.aborted += u64::from(failed && order.pending.is_some());
        self.events.push(Posted {
            position: (!failed).then(|| context.turn.next_position()),
            event,
        });
        self.orders.put(order)
    }

    /// Takes the step that `decide` finds, if any.
    fn advance(
        &mut self,
        id: &Id,
        context: &mut Context,
        decide: impl FnOnce(&Order, &Context) -> Result<Option<Step>, Failure>,
    ) -> Result<Reply, Failure> {
        let order = self.order(id, context)?;
        Ok(decide(&order, context)?
            .map_or(order, |step| self.post(step, context))
            .into())
    }

    /// Progress of a stock update, which has no version and no event of its own.
    fn mark(
        &mut self,
        id: &Id,
        context: &Context,
        decide: impl FnOnce(&Order) -> Option<Order>,
    ) -> Result<Reply, Failure> {
        let order = self.order(id, context)?;
        context.commit.set_versions(order.version, order.version);
        Ok(decide(&order)
            .map_or(order, |next| self.orders.put(next))
            .into())
    }

    fn create(
        &mut self,
        new: &NewOrder,
        outlook: &Outlook,
        context: &mut Context,
    ) -> Result<Arc<Order>, Failure> {
        if let Some(earlier) = self.requests.repeated(&new.request)? {
            return self.order(
                earlier.outcome.as_ref().ok_or_else(Failure::internal)?,
                context,
            );
        }
        let refusal = match outlook {
            Outlook::WorthReserving => None,
            Outlook::SoldOut(refusal) => Some(InventoryAnswer::Refused(refusal.clone())),
            Outlook::Unreachable => {
                let message = "inventory cannot be reached, and nothing was stored; repeat the call with the same id";
                return Err(Failure::new(Reason::InventoryUnavailable, message));
            }
        };
        let id = ids::order_id(context.turn.version, self.created, rand::random());
        self.created += 1;
        context
            .commit
            .set(|| [KeyValue::new("tandem.order.id", id.to_string())]);
        self.requests
            .remember(&new.request, Some(id.clone()), Kept::WithItsOutcome);
        let order = new.create(id, context.call.trace.traceparent().into(), &context.cause);
        Ok(
            match refusal.and_then(|refusal| order.conclude(&refusal, &context.cause)) {
                Some(failed) => self.post(failed, context),
                None => {
                    context.commit.set_versions(0, order.version);
                    self.orders.put(order)
                }
            },
        )
    }

    fn change(
        &mut self,
        request: &RequestId,
        order_id: &Id,
        change: &Change,
        context: &mut Context,
    ) -> Result<Reply, Failure> {
        if self.requests.repeated(request)?.is_some() {
            return self.order(order_id, context).map(Reply::from);
        }
        let reply = self.advance(order_id, context, |order, context| {
            change.decide(order, &context.cause).map(Some)
        })?;
        self.requests
            .remember(request, None, Kept::From(context.cause.now));
        Ok(reply)
    }

    fn transfer(
        &mut self,
        key: &OrderKey,
        money: &Money,
        context: &mut Context,
    ) -> Result<Reply, Failure> {
        let (reference, amount) = money.reference_and_amount();
        let found = key
            .resolve(self.orders.get(&key.order_id)?.cloned())
            .and_then(|order| self.order(&order.id, context));
        if let (Money::Payment(payment), Ok(order)) = (money, &found) {
            payment.check_currency(order)?;
        }
        if let Some(earlier) = self.transfers.get(reference)? {
            earlier.check_repeat(&key.order_id, amount)?;
            return Ok(Reply {
                order: found?,
                duplicate: true,
                payment_outcome: earlier.outcome,
            });
        }
        let step = match money {
            Money::Payment(payment) => payment.decide(&*found?, &context.cause),
            Money::Refund(refund) => refund.decide(&*found?, &context.cause),
        }?;
        let transfer = Transfer::of(reference.clone(), key.order_id.clone(), &step.event.details);
        let payment_outcome = self.transfers.put(transfer).outcome;
        Ok(Reply {
            order: self.post(step, context),
            duplicate: false,
            payment_outcome,
        })
    }
}
