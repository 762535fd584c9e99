//! Settings that are read from files, and follow them without a restart.

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use tokio::sync::watch;

use crate::tasks::Tasks;

pub type Reloading<T> = watch::Receiver<Arc<T>>;

/// Parses the files now, and again when they change. A change that does not parse is logged and
/// ignored. Each path that is `None` is `None` to `parse` too.
pub fn follow<T: Send + Sync + 'static, const N: usize>(
    tasks: &Tasks,
    paths: [Option<PathBuf>; N],
    parse: impl Fn([Option<&[u8]>; N]) -> anyhow::Result<T> + Send + Sync + 'static,
) -> anyhow::Result<Reloading<T>> {
    let names = paths
        .iter()
        .flatten()
        .map(|path| path.display().to_string())
        .collect::<Vec<_>>()
        .join(", ");
    let load = {
        let names = names.clone();
        move |contents: &Contents<N>| {
            parse(contents.each_ref().map(Option::as_deref))
                .map(Arc::new)
                .with_context(|| format!("cannot use {names}"))
        }
    };
    let mut loaded = read(&paths)?;
    let (sender, receiver) = watch::channel(load(&loaded)?);
    tasks.spawn(async move {
        let mut seen = None;
        loop {
            // A file is used once it has stayed the same for a moment, so never half written.
            tokio::time::sleep(Duration::from_millis(if seen.is_some() {
                100
            } else {
                1000
            }))
            .await;
            let changed = read(&paths).ok().filter(|contents| *contents != loaded);
            if changed != seen {
                seen = changed;
            } else if let Some(contents) = seen.take() {
                match load(&contents) {
                    Ok(value) => {
                        sender.send_replace(value);
                        tracing::info!(files = names, "reloaded");
                    }
                    Err(error) => tracing::error!(
                        error = format!("{error:#}"),
                        "keeping the earlier settings"
                    ),
                }
                loaded = contents;
            }
        }
    });
    Ok(receiver)
}

type Contents<const N: usize> = [Option<Vec<u8>>; N];

fn read<const N: usize>(paths: &[Option<PathBuf>; N]) -> anyhow::Result<Contents<N>> {
    let mut contents = [const { None }; N];
    for (content, path) in contents.iter_mut().zip(paths) {
        if let Some(path) = path {
            *content =
                Some(fs::read(path).with_context(|| format!("cannot read {}", path.display()))?);
        }
    }
    Ok(contents)
}
