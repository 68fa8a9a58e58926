//! LiNGIC, HSIC and the residual test: a statistic, and where it lies under the null.

use crate::column::Column;
use crate::criterion::{Criterion, Parts, Role, default_bandwidth};
use crate::error::Result;
use crate::null::gamma::{self, CERTAIN, Tail};
use crate::null::moments::{mean, moments};
use crate::null::permutation::{self, Resamples};
use crate::parallel;
use crate::quadratic::{gram::Gram, pairing};
use crate::regression::{
    Basis, correlation, freedom_factor, is_uncorrelated, less_group_medians, with_residuals,
};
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

    /// On few rows, one outlier moves its group's mean so far that the other residuals tell the groups
    /// apart. Residuals from the groups' medians must then reject too.
    fn judge_two_groups(
        &mut self,
        groups: &Variable,
        residual: &Variable,
        criterion: Criterion,
        null: Null,
    ) -> Result<()> {
        let (Some(x), Some(y)) = (groups.single(), residual.single()) else { return Ok(()) };
        let Some(values) = (x.rows() < 1000).then(|| less_group_medians(x, y)).flatten() else {
            return Ok(());
        };
        if !residual.is_peaked()? {
            return Ok(());
        }
        let y = Variable::new(vec![Column::new(&values)?], residual.bandwidth);
        if y.columns.is_empty() {
            self.tails.push(CERTAIN);
            return Ok(());
        }
        let statistic = Statistic::new(groups, &y, criterion, [Role::Plain; 2])?;
        self.judge(&statistic, statistic.observed()?.iter().sum(), null)
    }
}

/// Tests the residuals of `x` and `y` on `given`.
pub fn test(x: &[Column], y: &[Column], given: &[Column], settings: Settings) -> Result<Outcome> {
    with_residuals(x, y, given, |x, y, given| {
        let bandwidth = settings.bandwidth.unwrap_or(default_bandwidth(x[0].rows(), !given.is_empty()));
        let [mut x, mut y] = [x, y].map(|columns| Variable::new(columns.to_vec(), bandwidth));
        (x.given, y.given) = (given, given);
        test_variables(&x, &y, settings)
    })
}

pub fn test_variables(x: &Variable, y: &Variable, settings: Settings) -> Result<Outcome> {
    if x.columns.is_empty() || y.columns.is_empty() {
        return Ok(Outcome::constant());
    }
    let Settings { criterion, null, .. } = settings;
    let plain = Statistic::new(x, y, criterion, [Role::Plain; 2])?;
    let parts =
        if matches!(null, Null::Moments) { plain.observed_for_moments()? } else { plain.observed()? };
    let mut outcome = Outcome { parts, ..Outcome::default() };
    outcome.residual_pair = !matches!(null, Null::Asymptotic) && uncorrelated(&plain)?;
    let factor = freedom_factor(x.rows(), x.given.len());
    let readings = readings(&plain, outcome.residual_pair)?;
    if readings.is_empty() {
        outcome.judge(&plain, factor * parts.iter().sum::<f64>(), null)?;
    }
    for roles in readings {
        let corrected = Statistic::new(x, y, criterion, roles)?;
        outcome.judge(&corrected, factor * corrected.observed()?.iter().sum::<f64>(), null)?;
    }
    if outcome.residual_pair {
        outcome.judge_two_groups(x, y, criterion, null)?;
        outcome.judge_two_groups(y, x, criterion, null)?;
    }
    Ok(outcome)
}

/// The roles under which a fitted slope cannot disturb the null. The pair must be rejected under each.
fn readings(plain: &Statistic, residual_pair: bool) -> Result<Vec<[Role; 2]>> {
    let Statistic { x, y, criterion, .. } = *plain;
    if residual_pair {
        // The data do not say which side is the residual.
        let reading = |regressor: &Variable| {
            // LiNGIC has a second term, but the others would be left with nothing to test.
            let vanishes = criterion != Criterion::Lingic && regressor.is_saturated()?;
            Ok(if vanishes { [Role::Plain, Role::Residual] } else { criterion.regression_roles() })
        };
        let [regressor, residual] = reading(y)?;
        return Ok(vec![reading(x)?, [residual, regressor]]);
    }
    // The error of the fitted slopes moves both residuals together. That is small beside a polynomial
    // feature, but not beside a Gaussian one that hardly varies.
    let conditioned =
        criterion == Criterion::Hsic && !x.given.is_empty() && (x.is_peaked()? || y.is_peaked()?);
    Ok(Vec::from_iter(conditioned.then_some([Role::Conditioned; 2])))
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
    let residual = Basis::new(x)?.residual(y)?;
    let residual = Column::new(&residual)?;
    let run = |bandwidth: f64| {
        let [x, y] = [x.to_vec(), vec![residual]].map(|columns| Variable::new(columns, bandwidth));
        if x.columns.is_empty() || y.columns.is_empty() {
            return Ok((Outcome::constant(), false));
        }
        let statistic = Statistic::new(&x, &y, Criterion::Lingic, Criterion::Lingic.regression_roles())?;
        let mut outcome = Outcome { parts: statistic.observed()?, ..Outcome::default() };
        // The fit takes degrees of freedom from the residual that its permutations get back.
        let factor = 1.0 - x.columns.len() as f64 / (x.rows() - 1) as f64;
        outcome.judge(&statistic, factor.max(0.0) * outcome.parts.iter().sum::<f64>(), Null::Moments)?;
        outcome.judge_two_groups(&x, &y, Criterion::Lingic, Null::Moments)?;
        Ok((outcome, x.is_saturated()?))
    };
    let usual = default_bandwidth(y.rows(), false);
    let (outcome, grouped) = run(bandwidth.unwrap_or(usual))?;
    // Each group's residuals are shifted by its own error, which a narrow kernel takes for dependence
    // until the rows are many.
    Ok(if grouped && bandwidth.is_none() && y.rows() < 10_000 { run(2.5 * usual)?.0 } else { outcome })
}
