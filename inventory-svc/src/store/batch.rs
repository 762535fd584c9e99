//! Loads what a batch touches, hands each command to the rules, and keeps what they decide.

use std::{sync::Arc, time::Instant};

use foldhash::HashMap;
use opentelemetry::KeyValue;
use tandem_shared::{
    Failure, Id, Item,
    access::Role,
    commit_loop::{Context, Store},
    db::{DbError, Rows, Transaction, Turn, Writes},
    feed::Feed,
    lookup::Lookup,
    requests::{Kept, Request, RequestId},
};

use super::{Command, CountOutcome, Counts, Operation, Posted, Reply};
use crate::domain::{
    Count, Holder, Movement, Reservation, Stock, unknown_reservation, unknown_stock,
};

pub struct Inventory {
    pub stocks: Arc<Lookup<Stock>>,
    pub feed: Arc<Feed<Posted>>,
}

#[derive(Default)]
pub struct Batch {
    stocks: Rows<Stock>,
    reservations: Rows<Reservation>,
    requests: Rows<Request>,
    ledger: Vec<Posted>,
}

impl Store for Inventory {
    type Command = Command;
    type Reply = Reply;
    type Batch = Batch;

    fn size(command: &Command) -> usize {
        command.size()
    }

    async fn load(
        &self,
        transaction: &mut Transaction<'_>,
        commands: &[&Command],
    ) -> Result<Batch, DbError> {
        let Batch {
            mut stocks,
            mut reservations,
            mut requests,
            ledger,
        } = Batch::default();
        let (mut items, mut reservation_ids) = (Vec::new(), Vec::new());
        for command in commands {
            match command {
                Command::Count(_, count, _) => items.push(&count.item),
                Command::Counts(_, counts) => {
                    items.extend(counts.entries.iter().flatten().map(|count| &count.item))
                }
                Command::Adjust(_, adjustment, _) => items.push(&adjustment.item),
                Command::Reservation(id, operation) => {
                    reservation_ids.push(id);
                    match operation {
                        Operation::Reserve(reserve) => {
                            items.extend(reserve.demands.iter().map(|demand| &demand.item))
                        }
                        Operation::Settle(settle) => {
                            items.extend(settle.totals.iter().map(|(item, _)| item))
                        }
                        Operation::Release(_) => {}
                    }
                }
            }
        }
        let request_ids = commands.iter().filter_map(|command| command.request_id());
        transaction
            .load([
                requests.want(request_ids.collect()),
                reservations.want(reservation_ids),
                stocks.want(items),
            ])
            .await?;
        // The lines that no command has named.
        let lines = reservations
            .iter()
            .flat_map(|reservation| &reservation.lines);
        transaction
            .load([stocks.want(lines.map(|line| &line.item).collect())])
            .await?;
        Ok(Batch {
            stocks,
            reservations,
            requests,
            ledger,
        })
    }

    fn decide(
        batch: &mut Batch,
        command: &Command,
        mut context: Context<'_>,
    ) -> Result<Reply, Failure> {
        match command {
            Command::Count(request, count, note) => {
                batch.change_item(request, &count.item, &mut context, |stock, context| {
                    count.decide(stock, note, &context.cause)
                })
            }
            Command::Adjust(request, adjustment, note) => {
                batch.change_item(request, &adjustment.item, &mut context, |stock, context| {
                    adjustment.decide(stock, note, &context.cause).map(Some)
                })
            }
            Command::Counts(request, counts) => batch.record_counts(request, counts, &mut context),
            Command::Reservation(id, operation) => batch.operate(id, operation, &mut context),
        }
    }

    fn write<'a>(batch: &'a Batch, writes: &mut Writes<'a>) {
        batch.stocks.write(writes);
        batch.reservations.write(writes);
        batch.requests.write(writes);
        writes.insert(&batch.ledger);
    }

    fn committed(&self, batch: Batch, as_of: Instant) {
        self.stocks.refresh(batch.stocks.changed(), as_of);
        self.feed.wake();
    }
}

impl Batch {
    fn stock(&self, item: &Item) -> Result<Option<&Stock>, Failure> {
        Ok(self.stocks.get(item)?.map(Arc::as_ref))
    }

    fn current(&self, item: &Item) -> Result<Arc<Stock>, Failure> {
        self.stocks
            .get(item)?
            .cloned()
            .ok_or_else(|| unknown_stock(item))
    }

    fn post(&mut self, movement: Movement, turn: &mut Turn) {
        self.stocks.put(movement.stock.clone());
        self.ledger.push(Posted {
            position: turn.next_position(),
            movement,
        });
    }

    fn change_item(
        &mut self,
        request: &RequestId,
        item: &Item,
        context: &mut Context,
        decide: impl FnOnce(Option<&Stock>, &Context) -> Result<Option<Movement>, Failure>,
    ) -> Result<Reply, Failure> {
        if self.requests.repeated(request)?.is_none() {
            if let Some(movement) = decide(self.stock(item)?, context)? {
                context
                    .call
                    .trace
                    .set_versions(movement.stock.version - 1, movement.stock.version);
                self.post(movement, context.turn);
            }
            self.requests
                .remember(request, None, Kept::From(context.cause.now));
        }
        self.current(item).map(Reply::Stock)
    }

    fn record_counts(
        &mut self,
        request: &RequestId,
        counts: &Counts,
        context: &mut Context,
    ) -> Result<Reply, Failure> {
        // A locked row fails the whole call. Remembered as one entry's outcome, it could never be retried.
        counts
            .entries
            .iter()
            .flatten()
            .try_for_each(|count| self.stock(&count.item).map(drop))?;
        if let Some(earlier) = self.requests.repeated(request)? {
            let outcomes = earlier
                .outcome
                .as_deref()
                .and_then(|outcomes| serde_json::from_str::<Vec<_>>(outcomes).ok());
            let replay =
                |(entry, outcome): (&Result<Count, Failure>, Result<CountOutcome, Failure>)| {
                    Ok((
                        outcome?,
                        self.current(&entry.as_ref().map_err(Clone::clone)?.item)?,
                    ))
                };
            return Ok(Reply::Counts(
                counts
                    .entries
                    .iter()
                    .zip(outcomes.ok_or_else(Failure::internal)?)
                    .map(replay)
                    .collect(),
            ));
        }

        // Later entries see earlier ones, even in a trial that keeps neither.
        let mut counted: HashMap<&Item, Arc<Stock>> = HashMap::default();
        let (mut results, mut movements) = (Vec::new(), Vec::new());
        for entry in &counts.entries {
            results.push(entry.as_ref().map_err(Clone::clone).and_then(|count| {
                let before = counted
                    .get(&count.item)
                    .or(self.stocks.get(&count.item)?)
                    .cloned();
                let Some(movement) =
                    count.decide(before.as_deref(), &counts.note, &context.cause)?
                else {
                    return Ok((
                        CountOutcome::Unchanged,
                        before.ok_or_else(Failure::internal)?,
                    ));
                };
                let after = Arc::new(movement.stock.clone());
                counted.insert(&count.item, Arc::clone(&after));
                movements.push(movement);
                Ok((
                    if before.is_some() {
                        CountOutcome::Changed
                    } else {
                        CountOutcome::Created
                    },
                    after,
                ))
            }));
        }
        if !counts.validate_only {
            movements
                .into_iter()
                .for_each(|movement| self.post(movement, context.turn));
            let outcomes: Vec<_> = results
                .iter()
                .map(|result| result.as_ref().map(|(outcome, _)| outcome))
                .collect();
            self.requests.remember(
                request,
                serde_json::to_string(&outcomes).ok().map(Id::from),
                Kept::From(context.cause.now),
            );
        }
        Ok(Reply::Counts(results))
    }

    fn operate(
        &mut self,
        id: &Id,
        operation: &Operation,
        context: &mut Context,
    ) -> Result<Reply, Failure> {
        let stored = self.reservations.get(id)?.cloned();
        let (before, cause, caller) = (stored.as_deref(), &context.cause, &context.call.caller);
        Holder {
            name: &caller.name,
            acts_for_orders: caller.has(Role::OrderService),
        }
        .may_change(id, before)?;
        let shelf = |item: &Item| self.stock(item);
        let outcome = match operation {
            Operation::Reserve(reserve) => reserve.decide(id, before, shelf, cause),
            Operation::Release(release) => release.decide(id, before, shelf, cause),
            Operation::Settle(settle) => settle.decide(id, before, shelf, cause),
        }?;

        let version_before = before.map_or(0, |stored| stored.version);
        let reservation = match outcome.reservation {
            Some(mut reservation) => {
                if before.is_none() && !outcome.movements.is_empty() {
                    reservation.first_position = Some(context.turn.position + 1);
                }
                self.reservations.put(reservation)
            }
            None => stored.ok_or_else(|| unknown_reservation(id))?,
        };
        context
            .call
            .trace
            .set_versions(version_before, reservation.version);
        context.call.trace.set(|| [describe(&outcome.movements)]);
        outcome
            .movements
            .into_iter()
            .for_each(|movement| self.post(movement, context.turn));
        match (operation, &reservation.refusal) {
            (Operation::Reserve(_), Some(refusal)) => Err(refusal.clone()),
            _ => Ok(Reply::Reservation(reservation)),
        }
    }
}

/// The first few, as in `RELEASE A at default: version 4 to 5, reverses 2`.
fn describe(movements: &[Movement]) -> KeyValue {
    let lines = movements.iter().take(10).map(|movement| {
        let (kind, Stock { item, version, .. }) = (<&str>::from(movement.kind), &movement.stock);
        let reverses = movement
            .reverses_version
            .map(|version| format!(", reverses {version}"));
        format!(
            "{kind} {item}: version {} to {version}{}",
            version - 1,
            reverses.unwrap_or_default()
        )
    });
    KeyValue::new("tandem.movements", lines.collect::<Vec<_>>().join("; "))
}
