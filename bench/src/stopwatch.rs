use std::{collections::BTreeMap, time::Instant};

use anyhow::Context;
use tonic::{Response, Status};

pub type Figures = BTreeMap<&'static str, f64>;

#[derive(Default)]
pub struct Stopwatch(BTreeMap<&'static str, Vec<f64>>);

impl Stopwatch {
    pub async fn time<T>(
        &mut self,
        name: &'static str,
        call: impl Future<Output = Result<Response<T>, Status>>,
    ) -> anyhow::Result<T> {
        let started = Instant::now();
        let reply = call.await.context(name)?;
        self.0
            .entry(name)
            .or_default()
            .push(started.elapsed().as_secs_f64() * 1000.0);
        Ok(reply.into_inner())
    }

    pub fn medians(self) -> Figures {
        self.0
            .into_iter()
            .map(|(name, mut times)| (name, quantile(&mut times, 0.5)))
            .collect()
    }
}

pub fn quantile(samples: &mut [f64], share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples
        .get((samples.len() as f64 * share) as usize)
        .copied()
        .unwrap_or(f64::NAN)
}
