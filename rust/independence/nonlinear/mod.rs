//! A conditional test for curved effects, in linear time.
//!
//! Each side gives a few `features`. `adjust` takes out of them what a `basis` of the conditioning columns
//! explains, and `null` has the statistic on what is left.

mod adjust;
mod basis;
mod features;
mod interactions;
mod null;
mod roughness;
mod smoother;
mod steps;

use super::{Outcome, Query, Test};
use crate::data::Column;
use crate::null::gamma::three_moment;
use crate::regression::without_wild_rows;
use crate::runtime::{Result, parallel};
use adjust::residual_features;
use basis::Basis;
use features::{Side, side_nanos};
use smoother::Smoother;

pub struct Nonlinear;

impl Test for Nonlinear {
    fn run(&self, query: Query) -> Result<Outcome> {
        without_wild_rows(query.columns, 2, |[x, y, given], outliers| {
            let (outcome, tested) = self.judge(&x[0], &y[0], given)?;
            match &tested {
                Some([x, y]) => {
                    query.finish(Outcome { outliers, ..outcome }, &Column::new(x)?, &Column::new(y)?)
                }
                None => Ok(outcome),
            }
        })
    }

    fn nanos(&self, rows: usize) -> usize {
        20_000 + 300 * rows
    }
}

impl Nonlinear {
    /// With the outcome come the first feature of each side, unless one has none.
    pub(super) fn judge(
        &self,
        x: &Column,
        y: &Column,
        given: &[Column],
    ) -> Result<(Outcome, Option<[Vec<f64>; 2]>)> {
        let rows = x.rows();
        let nothing_to_test = Ok((Outcome { rows, ..Outcome::default() }, None));
        let mut smoother = Basis::new(given, rows)?.map(|basis| Smoother::new(basis, rows));
        let is_conditioned = smoother.is_some();
        let mut sides = parallel::both(side_nanos(rows), |side| Side::new([x, y][side], is_conditioned))?;
        if sides.iter().any(|side| side.features.as_ref().is_some_and(Vec::is_empty)) {
            return nothing_to_test;
        }
        let (features, moments) = if let Some(smoother) = &mut smoother {
            let Some(residuals) = residual_features(smoother, &sides)? else { return nothing_to_test };
            let moments = null::given(smoother, &sides, &residuals)?;
            (residuals, moments)
        } else {
            let features = sides.each_mut().map(|side| side.features.take().unwrap_or_default());
            let moments = null::over_pairings(&sides, &features)?;
            (features, moments)
        };
        let statistic = null::statistic(&features)?;
        let outcome =
            Outcome { statistic, tails: three_moment(statistic, moments), rows, ..Outcome::default() };
        Ok((outcome, Some(features.map(|mut side| side.swap_remove(0)))))
    }
}
