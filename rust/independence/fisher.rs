//! The partial correlation.

use super::{Outcome, Query, Test};
use crate::regression::{Pair, correlation};
use crate::runtime::Result;

pub struct Fisher;

pub(super) fn with_correlation(outcome: Outcome, pair: &Pair) -> Result<Outcome> {
    let correlation = correlation(&pair.x[0], &pair.y[0])?;
    Ok(Outcome { correlation, rank: pair.fit.given.rank(), rows: pair.x[0].rows(), ..outcome })
}

impl Test for Fisher {
    fn run(&self, query: Query) -> Result<Outcome> {
        query.linear(|pair| with_correlation(Outcome::default(), pair))
    }

    fn nanos(&self, _rows: usize) -> usize {
        500
    }
}
