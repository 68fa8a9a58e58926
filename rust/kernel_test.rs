//! LiNGIC, HSIC and the residual test: a statistic, and where it lies under the null.

use crate::column::Column;
use crate::criterion::{Criterion, Parts, Role, default_bandwidth};
use crate::error::Result;
use crate::null::gamma::{self, CERTAIN, Tail};
use crate::null::moments::{mean, moments};
use crate::null::permutation::{self, Resamples};
use crate::parallel;
use crate::quadratic::{gram::Gram, pairing};
use crate::regression::{Basis, correlation, freedom_factor, is_uncorrelated, with_residuals};
use crate::statistic::Statistic;
use crate::variable::Variable;

#[derive(Clone, Copy)]
pub enum Null {
    Moments,
    /// Theorem 4.7.
    Asymptotic,
    Permutation(Resamples),
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub criterion: Criterion,
    pub null: Null,
    pub bandwidth: Option<f64>,
}

/// The p-value is the largest of `counted` and the probabilities of the `tails`.
#[derive(Default)]
pub struct Outcome {
    pub parts: Parts,
    pub tails: Vec<Tail>,
    pub counted: f64,
    /// Whether x and y were read as a regressor and its residual.
    pub residual_pair: bool,
}

impl Outcome {
    fn constant() -> Self {
        Self { tails: vec![CERTAIN], ..Self::default() }
    }

    /// Adds the p-value of one reading of the pair, whose statistic is `value`.
    fn judge(&mut self, statistic: &Statistic, value: f64, null: Null) -> Result<()> {
        let Statistic { x, y, criterion, roles, .. } = *statistic;
        let n = x.rows();
        match null {
            Null::Moments => {
                let [of_x, of_y] = parallel::both(x.invariant_nanos().min(y.invariant_nanos()), |side| {
                    [x, y][side].invariants(roles[side])
                })?;
                self.tails.extend(gamma::three_moment(value, moments(of_x, of_y, criterion.terms(), n)));
            }
            Null::Asymptotic => {
                let (x, y) = (x.gram(roles[0])?, y.gram(roles[1])?);
                let traces = |gram: &Gram| gram.diagonals().map(|diagonal| diagonal.iter().sum());
                let (expected, n) = (mean(traces(x), traces(y), criterion.terms(), n), n as f64);
                let a = expected * n * n / (n - 1.0);
                let factor = 2.0 * (n - 4.0) * (n - 5.0) / ((n - 1.0).powi(2) * (n - 2.0) * (n - 3.0));
                self.tails.push(gamma::two_moment(
                    n * value,
                    a,
                    factor * pairing::squared_products(x, y, criterion)?,
                ));
            }
            Null::Permutation(resamples) => {
                self.counted = self.counted.max(permutation::pvalue(value, &statistic.permuted(resamples)?));
            }
        }
        Ok(())
    }
}

/// Tests the residuals of `x` and `y` on `given`.
pub fn test(x: &[Column], y: &[Column], given: &[Column], settings: Settings) -> Result<Outcome> {
    with_residuals(x, y, given, |x, y, rank| test_residuals(x, y, rank, settings))
}

pub fn test_residuals(x: &[Column], y: &[Column], rank: usize, settings: Settings) -> Result<Outcome> {
    let bandwidth = settings.bandwidth.unwrap_or(default_bandwidth(x[0].rows(), rank > 0));
    let [x, y] = [x, y].map(|columns| Variable::new(columns.to_vec(), bandwidth));
    test_variables(&x, &y, rank, settings)
}

/// Tests variables from which `rank` columns have been regressed out.
pub fn test_variables(x: &Variable, y: &Variable, rank: usize, settings: Settings) -> Result<Outcome> {
    if x.columns.is_empty() || y.columns.is_empty() {
        return Ok(Outcome::constant());
    }
    let Settings { criterion, null, .. } = settings;
    let plain = Statistic::new(x, y, criterion, [Role::Plain; 2])?;
    let parts =
        if matches!(null, Null::Moments) { plain.observed_for_moments()? } else { plain.observed()? };
    let mut outcome = Outcome { parts, ..Outcome::default() };
    outcome.residual_pair = !matches!(null, Null::Asymptotic) && uncorrelated(&plain)?;
    let factor = freedom_factor(x.rows(), rank);
    if outcome.residual_pair {
        // The data do not say which side is the residual, so both readings must reject.
        let [regressor, residual] = criterion.regression_roles();
        for roles in [[regressor, residual], [residual, regressor]] {
            let corrected = Statistic::new(x, y, criterion, roles)?;
            outcome.judge(&corrected, factor * corrected.observed()?.iter().sum::<f64>(), null)?;
        }
    } else {
        outcome.judge(&plain, factor * outcome.parts.iter().sum::<f64>(), null)?;
    }
    Ok(outcome)
}

fn uncorrelated(statistic: &Statistic) -> Result<bool> {
    let Statistic { x, y, .. } = *statistic;
    if let Some(correlation) = statistic.correlation.get() {
        return Ok(is_uncorrelated(*correlation, x.rows()));
    }
    for (x, y) in x.columns.iter().flat_map(|x| y.columns.iter().map(move |y| (x, y))) {
        if !is_uncorrelated(correlation(x, y)?, x.rows()) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Tests whether `y`'s least-squares residual on `x` is independent of `x`.
pub fn residual_test(x: &[Column], y: &Column, bandwidth: Option<f64>) -> Result<Outcome> {
    let bandwidth = bandwidth.unwrap_or(default_bandwidth(y.rows(), false));
    let residual = Basis::new(x)?.residual(y)?;
    let y = Variable::new(vec![Column::new(&residual)?], bandwidth);
    let x = Variable::new(x.to_vec(), bandwidth);
    if x.columns.is_empty() || y.columns.is_empty() {
        return Ok(Outcome::constant());
    }
    let statistic = Statistic::new(&x, &y, Criterion::Lingic, Criterion::Lingic.regression_roles())?;
    let mut outcome = Outcome { parts: statistic.observed()?, ..Outcome::default() };
    outcome.judge(&statistic, outcome.parts.iter().sum(), Null::Moments)?;
    Ok(outcome)
}
