//! A service's background work, and its end.

use tokio_util::{sync::CancellationToken, task::TaskTracker};

#[derive(Clone, Default)]
pub struct Tasks {
    tracker: TaskTracker,
    stop: CancellationToken,
}

impl Tasks {
    /// Runs `work` until the service stops, and drops it wherever it then is.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tracker
            .spawn(self.stop.clone().run_until_cancelled_owned(work));
    }

    /// Runs `work`, which must end by itself soon after its token is cancelled.
    pub fn spawn_draining<F>(&self, work: impl FnOnce(CancellationToken) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.tracker.spawn(work(self.stop.clone()));
    }

    pub async fn stop(&self) {
        self.stop.cancel();
        self.tracker.close();
        self.tracker.wait().await;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    MoreToDo,
    Idle,
}

impl Progress {
    pub fn more_if(more: bool) -> Self {
        if more { Self::MoreToDo } else { Self::Idle }
    }
}
