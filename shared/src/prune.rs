//! Deletes what is past its retention, a chunk a turn, so that writers never wait long.

use std::time::Duration;

use crate::{
    Failure, Timestamp,
    db::{Care, Database, Query},
    server::Host,
    tasks::Progress,
};

pub const CHUNK: usize = 500;
const PAUSE: Duration = Duration::from_secs(60);

/// The statements that delete one chunk of what is older than a time. The last deletes the rows counted.
pub type Pruning = fn(Timestamp) -> Vec<Query<'static>>;

/// Prunes request ids, and whatever `own` selects.
pub fn start(host: &Host, own: Pruning) {
    for pruning in [requests, own] {
        let (database, retention) = (host.database.clone(), *host.config.retention);
        host.spawn_worker(PAUSE, move || prune(database.clone(), retention, pruning));
    }
}

async fn prune(
    database: Database,
    retention: Duration,
    pruning: Pruning,
) -> Result<Progress, Failure> {
    let mut transaction = database.begin(Care::InTurn).await?;
    let queries = pruning(transaction.turn().await?.now.before(retention));
    Ok(Progress::more_if(
        transaction.execute(&queries).await? >= CHUNK as u64,
    ))
}

pub fn requests(before: Timestamp) -> Vec<Query<'static>> {
    let old =
        Query::new("SELECT request_id FROM @requests WHERE create_time < ? ORDER BY create_time");
    vec![delete(
        "DELETE FROM @requests WHERE request_id",
        old.bind(before).limit(CHUNK),
    )]
}

/// `start` is a `DELETE` up to the column that `keys` selects.
pub fn delete(start: &'static str, keys: Query<'static>) -> Query<'static> {
    Query::new(start).sql("IN (").append(keys).sql(")")
}
