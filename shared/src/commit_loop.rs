//! Every write goes through this loop: take what is queued, load its rows, decide each command in
//! memory, write each row once, commit, and only then reply.

use std::{
    iter,
    sync::Arc,
    time::{Duration, Instant},
};

use opentelemetry::{KeyValue, trace::SpanKind};
use tokio_util::sync::CancellationToken;

use crate::{
    Cause, Failure,
    access::Call,
    batcher::{Batcher, Entry, Lane},
    db::{Care, Database, DbError, DbErrorKind, Transaction, Turn, Writes},
    tasks::Tasks,
    telemetry::{Throttle, Trace, batch_span},
};

const MAX_RERUNS: u32 = 3;

/// A command's size does not tell how much it writes, so a batch also ends at this many ledger entries.
const MAX_LEDGER_ENTRIES: i64 = 8192;

/// How long a failed batch may be taken apart in search of the command at fault.
const ISOLATION_TIME: Duration = Duration::from_secs(5);

/// How long loads keep looking for an outsider's locks after they last met one.
const WARY_TIME: Duration = Duration::from_secs(5);

/// How long the loop waits for its turns after another replica has overtaken it.
const CROWDED_TIME: Duration = Duration::from_secs(1);

/// What a service brings to the loop.
pub trait Store: Send + Sync + 'static {
    type Command: Send + Sync;
    type Reply: Send + Sync;
    /// The rows of one batch, as its commands leave them.
    type Batch: Send + Sync;

    /// Roughly the bytes that `command` will write.
    fn size(command: &Self::Command) -> usize;

    fn load(
        &self,
        transaction: &mut Transaction<'_>,
        commands: &[&Self::Command],
    ) -> impl Future<Output = Result<Self::Batch, DbError>> + Send;

    fn decide(
        batch: &mut Self::Batch,
        command: &Self::Command,
        context: Context<'_>,
    ) -> Result<Self::Reply, Failure>;

    fn write<'a>(batch: &'a Self::Batch, writes: &mut Writes<'a>);

    /// The batch is on disk, and nothing changed its rows before `as_of`.
    fn committed(&self, batch: Self::Batch, as_of: Instant);
}

/// What one command is decided with.
pub struct Context<'a> {
    pub call: &'a Call,
    pub cause: Cause,
    pub turn: &'a mut Turn,
    /// The span of this command's commit.
    pub commit: &'a Trace,
}

struct Queued<C> {
    command: C,
    call: Call,
    /// The span of the wait in the queue, then that of the commit.
    span: Option<Trace>,
}

type Job<S> = Entry<Queued<<S as Store>::Command>, <S as Store>::Reply>;
type Replies<S> = Vec<Result<<S as Store>::Reply, Failure>>;

pub struct Writer<S: Store> {
    queue: Arc<Batcher<Queued<S::Command>, S::Reply>>,
}

impl<S: Store> Writer<S> {
    pub fn start(store: S, database: Database, tasks: &Tasks) -> Self {
        let queue = Arc::new(Batcher::new("commit"));
        let writer = Self {
            queue: Arc::clone(&queue),
        };
        let commit_loop = CommitLoop {
            store,
            database,
            crowded_until: Instant::now(),
            wary_until: Instant::now(),
            throttle: Throttle::default(),
        };
        tasks.spawn_draining(|stop| commit_loop.run(queue, stop));
        writer
    }

    /// Queues `command` now, and resolves once its outcome is on disk.
    pub fn submit(
        &self,
        lane: Lane,
        call: &Call,
        command: S::Command,
    ) -> impl Future<Output = Result<S::Reply, Failure>> + use<S> {
        let size = S::size(&command);
        let span = call
            .trace
            .is_recording()
            .then(|| call.trace.child("queue", SpanKind::Internal));
        self.queue.submit(
            lane,
            Queued {
                command,
                call: call.clone(),
                span,
            },
            size,
        )
    }
}

struct CommitLoop<S> {
    store: S,
    database: Database,
    crowded_until: Instant,
    wary_until: Instant,
    throttle: Throttle,
}

impl<S: Store> CommitLoop<S> {
    async fn run(
        mut self,
        queue: Arc<Batcher<Queued<S::Command>, S::Reply>>,
        stop: CancellationToken,
    ) {
        while let Some(jobs) = stop.run_until_cancelled(queue.take()).await {
            self.finish(jobs).await;
        }
        queue.close();
        for jobs in iter::repeat_with(|| queue.take_now()).take_while(|jobs| !jobs.is_empty()) {
            self.finish(jobs).await;
        }
    }

    /// Answers every job. One that the database rejects ends up alone, and its neighbours commit.
    async fn finish(&mut self, mut jobs: Vec<Job<S>>) {
        let _span = self.start_spans(&mut jobs);
        let deadline = Instant::now() + ISOLATION_TIME;
        let mut groups = vec![jobs];
        while let Some(mut group) = groups.pop() {
            match self.commit_with_reruns(&group, deadline).await {
                Ok(replies) => {
                    // What did not fit goes on in groups of the size that did, or each would load it all.
                    let fitted = replies.len().max(1);
                    while group.len() > fitted {
                        groups.push(group.split_off(fitted.max(group.len() - fitted)));
                    }
                    group
                        .into_iter()
                        .zip(replies)
                        .for_each(|(job, reply)| job.answer(reply));
                }
                Err(error)
                    if group.len() > 1
                        && is_one_commands_fault(&error)
                        && Instant::now() < deadline =>
                {
                    let later = group.split_off(group.len() / 2);
                    groups.extend([later, group]);
                }
                Err(error) => {
                    let alone = group.len() == 1;
                    let failure = if alone {
                        error.failure()
                    } else {
                        Failure::database_unavailable()
                    };
                    group
                        .iter()
                        .flat_map(|job| &job.request.span)
                        .for_each(|span| span.record_failure(&failure));
                    Entry::fail_all(group, &failure);
                }
            }
        }
    }

    async fn commit_with_reruns(
        &mut self,
        jobs: &[Job<S>],
        deadline: Instant,
    ) -> Result<Replies<S>, DbError> {
        let mut care = match Instant::now() {
            now if now < self.wary_until => Care::Thorough,
            now if now < self.crowded_until => Care::InTurn,
            _ => Care::Optimistic,
        };
        let mut reruns = 0;
        loop {
            let mut held = String::new();
            let error = match self.commit(jobs, care, &mut held).await {
                Ok(replies) => return Ok(replies),
                Err(error) => error,
            };
            let rerun = self
                .rerun_with(error.kind, care, reruns)
                .filter(|_| Instant::now() < deadline);
            // Replicas race for turns, and a row that a command brought along can be stale.
            let is_routine = match error.kind {
                DbErrorKind::Overtaken | DbErrorKind::Locked => care == Care::Optimistic,
                DbErrorKind::Raced => care != Care::Thorough,
                _ => false,
            };
            if !is_routine || rerun.is_none() {
                self.report(&error, jobs, &held);
            }
            care = rerun.ok_or(error)?;
            reruns += u32::from(care == Care::Thorough);
            metrics::counter!("tandem_retries_total", "operation" => "commit").increment(1);
        }
    }

    /// The care to take in another attempt, if one could succeed.
    fn rerun_with(&mut self, error: DbErrorKind, care: Care, reruns: u32) -> Option<Care> {
        let worthwhile = match error {
            DbErrorKind::Overtaken | DbErrorKind::Locked if care == Care::Optimistic => {
                self.crowded_until = Instant::now() + CROWDED_TIME;
                return Some(Care::InTurn);
            }
            DbErrorKind::Locked => {
                self.wary_until = Instant::now() + WARY_TIME;
                care != Care::Thorough
            }
            DbErrorKind::Raced | DbErrorKind::Overtaken => reruns < MAX_RERUNS,
            // The kept connection may have died long ago, with a server that is back by now.
            DbErrorKind::Disconnected => reruns == 0,
            DbErrorKind::Unavailable | DbErrorKind::Rejected => false,
        };
        worthwhile.then_some(Care::Thorough)
    }

    /// Commits the first of `jobs`, and as many more as fit. If it fails, `held` says with which rows.
    async fn commit(
        &mut self,
        jobs: &[Job<S>],
        care: Care,
        held: &mut String,
    ) -> Result<Replies<S>, DbError> {
        let started = Instant::now();
        let mut transaction = self.database.begin(care).await?;
        let commands: Vec<_> = jobs.iter().map(|job| &job.request.command).collect();
        let load = async {
            let batch = self.store.load(&mut transaction, &commands).await?;
            Ok((batch, transaction.turn().await?))
        };
        let (mut batch, mut turn) = match load.await {
            Ok(loaded) => loaded,
            Err(error) => return Err(transaction.abandon(error).await),
        };
        if transaction.met_locks {
            self.wary_until = Instant::now() + WARY_TIME;
        }
        let replies = decide::<S>(&mut batch, jobs, &mut turn);
        let writes = || {
            let mut writes = Writes::default();
            S::write(&batch, &mut writes);
            writes
        };
        transaction
            .commit(turn, writes())
            .await
            .inspect_err(|_| *held = writes().to_string())?;
        metrics::histogram!("tandem_commit_duration_seconds").record(started.elapsed());
        self.store.committed(batch, started);
        Ok(replies)
    }

    fn report(&self, error: &DbError, jobs: &[Job<S>], held: &str) {
        metrics::counter!("tandem_commit_failures_total").increment(1);
        if let Some(suppressed) = self.throttle.admit() {
            let trace_id = jobs
                .first()
                .map(|job| job.request.call.trace.trace_id().to_string());
            let (error, commands) = (error.to_string(), jobs.len());
            tracing::warn!(
                error,
                commands,
                held,
                trace_id,
                suppressed,
                "a commit failed"
            );
        }
    }

    fn start_spans(&self, jobs: &mut [Job<S>]) -> tracing::Span {
        let size = jobs.len() as i64;
        for Queued { call, span, .. } in jobs.iter_mut().map(|job| &mut job.request) {
            if span.take().is_some() {
                let commit = span.insert(call.trace.child("commit", SpanKind::Client));
                commit.set(|| {
                    [
                        KeyValue::new("db.system.name", self.database.system()),
                        KeyValue::new("db.operation.name", "COMMIT"),
                        KeyValue::new("db.operation.batch.size", size),
                    ]
                });
            }
        }
        batch_span(
            size,
            jobs.iter().filter_map(|job| job.request.span.as_ref()),
        )
    }
}

fn decide<S: Store>(batch: &mut S::Batch, jobs: &[Job<S>], turn: &mut Turn) -> Replies<S> {
    let last_position = turn.position + MAX_LEDGER_ENTRIES;
    let mut replies = Vec::with_capacity(jobs.len());
    for Queued {
        command,
        call,
        span,
    } in jobs.iter().map(|job| &job.request)
    {
        if turn.position >= last_position {
            break;
        }
        let cause = Cause {
            now: turn.now,
            caller: call.caller.name.clone(),
            trace_id: call.trace.trace_id(),
        };
        let commit = span.as_ref().unwrap_or(&call.trace);
        replies.push(S::decide(
            batch,
            command,
            Context {
                call,
                cause,
                turn,
                commit,
            },
        ));
    }
    replies
}

fn is_one_commands_fault(error: &DbError) -> bool {
    matches!(
        error.kind,
        DbErrorKind::Rejected | DbErrorKind::Locked | DbErrorKind::Raced
    )
}
