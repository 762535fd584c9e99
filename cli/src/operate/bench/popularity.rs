//! Which item, or which order, a caller picks.

use rand::distr::{Distribution, weighted::WeightedIndex};

use crate::error::{Error, Result};

pub enum Popularity {
    Even(usize),
    Skewed(WeightedIndex<f64>),
}

impl Popularity {
    /// The `n`th most popular of `choices` is picked in proportion to 1 / `n` ^ `skew`.
    pub fn new(choices: usize, skew: f64) -> Result<Self> {
        if skew == 0.0 && choices > 0 {
            return Ok(Self::Even(choices));
        }
        let weights = (1..=choices).map(|rank| (rank as f64).powf(-skew));
        let index = WeightedIndex::new(weights).map_err(Error::failed)?;
        Ok(Self::Skewed(index))
    }

    pub fn pick(&self) -> usize {
        match self {
            Self::Even(choices) => rand::random_range(0..*choices),
            Self::Skewed(index) => index.sample(&mut rand::rng()),
        }
    }
}
