//! LiNGIC and HSIC: a statistic, and where it lies under the null.

use super::{Outcome, Query, Test};
use crate::data::{Column, Groups, without};
use crate::kernel::criterion::{Criterion, Parts, Role, default_bandwidth};
use crate::kernel::gram::{matrices::Gram, pairing};
use crate::kernel::statistic::Statistic;
use crate::kernel::variable::{Memo, Variable};
use crate::null::gamma::{self, Tail};
use crate::null::moments::{Moments, mean, moments};
use crate::null::permutation::{self, Resamples};
use crate::regression::{Basis, Pair};
use crate::runtime::{Result, parallel};

/// With more weight in its own fit, a row's residual is mostly the fit's doing.
const MOST_LEVERAGE: f64 = 0.3;

#[derive(Clone, Copy)]
pub enum Null {
    Moments,
    /// Theorem 4.7.
    Asymptotic,
    Permutation(Resamples),
}

pub struct Kernel {
    pub criterion: Criterion,
    pub null: Null,
    pub bandwidth: Option<f64>,
}

impl Test for Kernel {
    fn run(&self, query: Query) -> Result<Outcome> {
        query.linear(|pair| self.judge(pair, query.memos))
    }

    fn nanos(&self, rows: usize) -> usize {
        (8000 + 4 * rows) * if let Null::Permutation(resamples) = self.null { resamples.count } else { 1 }
    }
}

impl Outcome {
    pub(super) fn measure(&mut self, parts: Parts) {
        (self.statistic, self.parts) = (parts.iter().sum(), parts);
    }
}

impl Kernel {
    pub(super) const LINGIC: Self =
        Self { criterion: Criterion::Lingic, null: Null::Moments, bandwidth: None };

    pub(super) fn judge(&self, pair: &Pair, memos: Option<[&Memo; 2]>) -> Result<Outcome> {
        let (rows, given, own) = (pair.x[0].rows(), &pair.fit.given.directions, <[Memo; 2]>::default());
        let bandwidth = self.bandwidth.unwrap_or(default_bandwidth(rows, pair.fit.given.rank() > 0));
        let memos = memos.filter(|_| !pair.fit.is_joint).unwrap_or(own.each_ref());
        let [x, y] = &[0, 1]
            .map(|side| Variable { given, ..Variable::new([pair.x, pair.y][side], bandwidth, memos[side]) });
        let mut outcome = Outcome { rows, ..Outcome::default() };
        if x.columns.is_empty() || y.columns.is_empty() {
            return Ok(outcome);
        }
        let plain = self.statistic(x, y, [Role::Plain; 2])?;
        outcome.measure(if matches!(self.null, Null::Moments) {
            plain.observed_for_moments()?
        } else {
            plain.observed()?
        });
        outcome.residual_pair = !matches!(self.null, Null::Asymptotic)
            && pair.is_residual_pair(plain.correlation.get().copied())?;
        let (freedom, readings) = (pair.fit.freedom(rows), self.readings(x, y, outcome.residual_pair)?);
        if readings.is_empty() {
            outcome.tails = self.tails(&plain, freedom * outcome.statistic)?;
        }
        for roles in readings {
            let corrected = self.statistic(x, y, roles)?;
            outcome
                .tails
                .extend(self.tails(&corrected, freedom * corrected.observed()?.iter().sum::<f64>())?);
        }
        if outcome.residual_pair {
            outcome
                .tails
                .extend([self.tails_against_the_fit(x, y)?, self.tails_against_the_fit(y, x)?].concat());
        }
        Ok(outcome)
    }

    fn statistic<'a>(&self, x: &'a Variable, y: &'a Variable, roles: [Role; 2]) -> Result<Statistic<'a>> {
        (if matches!(self.null, Null::Moments) { Statistic::quick } else { Statistic::new })(
            x,
            y,
            self.criterion,
            roles,
        )
    }

    /// The roles under which a fitted slope cannot disturb the null. The pair must be rejected under each.
    fn readings(&self, x: &Variable, y: &Variable, residual_pair: bool) -> Result<Vec<[Role; 2]>> {
        if residual_pair {
            // The data do not say which side is the residual.
            let reading = |regressor: &Variable| {
                // LiNGIC has a second term, but the others would be left with nothing to test.
                let vanishes = self.criterion != Criterion::Lingic && regressor.is_saturated()?;
                Ok(if vanishes { [Role::Plain, Role::Residual] } else { self.criterion.regression_roles() })
            };
            let [regressor, residual] = reading(y)?;
            return Ok(vec![reading(x)?, [residual, regressor]]);
        }
        // The error of the fitted slopes moves both residuals together. That is small beside a polynomial
        // feature, but not beside a Gaussian one that hardly varies.
        let conditioned =
            self.criterion == Criterion::Hsic && !x.given.is_empty() && (x.is_peaked()? || y.is_peaked()?);
        Ok(Vec::from_iter(conditioned.then_some([Role::Conditioned; 2])))
    }

    /// On few rows, the fit's own error can pass for dependence. These readings must reject too.
    pub(super) fn tails_against_the_fit(
        &self,
        regressor: &Variable,
        residual: &Variable,
    ) -> Result<Vec<Tail>> {
        Ok([self.leverage_tails(regressor, residual)?, self.group_tails(regressor, residual)?].concat())
    }

    /// A row that all but sets its own fit has a residual unlike any other. So the pair is read without it.
    fn leverage_tails(&self, regressor: &Variable, residual: &Variable) -> Result<Vec<Tail>> {
        let n = regressor.rows();
        let most = MOST_LEVERAGE.max(3.0 * (regressor.columns.len() + 1) as f64 / n as f64);
        let reach = |column: &Column| column.scale.range.1.max(-column.scale.range.0);
        if regressor.single().is_some_and(|column| reach(column).powi(2) < most * n as f64) {
            return Ok(vec![]);
        }
        let leverages = Basis::new(&regressor.columns)?.leverages(n)?;
        let rows = Vec::from_iter((0..n).filter(|&row| leverages[row] > most));
        if rows.is_empty() {
            return Ok(vec![]);
        }
        let kept = |side: &Variable| -> Result<Vec<_>> {
            side.columns
                .iter()
                .map(|column| without(column.standardized()?.as_slice().into(), &rows))
                .collect()
        };
        let (values, memos) = ([kept(regressor)?, kept(residual)?], <[Memo; 2]>::default());
        let bandwidth = residual.bandwidth / (residual.columns.len() as f64).sqrt();
        let side = |side: usize| Ok(Variable::new(&Column::all(&values[side])?, bandwidth, &memos[side]));
        let (x, y) = (side(0)?, side(1)?);
        if x.columns.is_empty() || y.columns.is_empty() {
            return Ok(vec![Tail::Counted(1.0)]);
        }
        let statistic = self.statistic(&x, &y, self.readings(&x, &y, true)?[0])?;
        self.tails(&statistic, statistic.observed()?.iter().sum())
    }

    /// The error of a group's mean tells the groups apart where the noise has spikes or few values.
    /// So if a regressor only marks groups, the residuals are taken from their medians.
    fn group_tails(&self, regressor: &Variable, residual: &Variable) -> Result<Vec<Tail>> {
        let groups = (regressor.rows() < 1000).then(|| Groups::marked_by(&regressor.columns)).flatten();
        let (Some(groups), Some(y)) = (groups, residual.single()) else { return Ok(vec![]) };
        let (mut values, memo) = (y.standardized()?, Memo::default());
        groups.subtract_medians(&mut values);
        let y = Variable::new(&[Column::new(&values)?], residual.bandwidth, &memo);
        if y.columns.is_empty() {
            return Ok(vec![Tail::Counted(1.0)]);
        }
        let statistic = Statistic::new(regressor, &y, self.criterion, [Role::Plain; 2])?;
        self.tails(&statistic, statistic.observed()?.iter().sum())
    }

    /// For one reading of the pair, whose statistic is `value`.
    pub(super) fn tails(&self, statistic: &Statistic, value: f64) -> Result<Vec<Tail>> {
        let Statistic { x, y, criterion, roles, .. } = *statistic;
        let n = x.rows();
        if let Some((_, [mean, variance, third])) = statistic.approximation {
            return Ok(gamma::three_moment(value, Moments { mean, variance, third }));
        }
        Ok(match self.null {
            Null::Moments => {
                let [of_x, of_y] = parallel::both(x.invariant_nanos().min(y.invariant_nanos()), |side| {
                    [x, y][side].invariants(roles[side])
                })?;
                gamma::three_moment(value, moments(of_x, of_y, criterion.terms(), n))
            }
            Null::Asymptotic => {
                let (x, y) = (x.gram(roles[0])?, y.gram(roles[1])?);
                let traces = |gram: &Gram| gram.diagonals().map(|diagonal| diagonal.iter().sum());
                let (expected, n) = (mean(traces(x), traces(y), criterion.terms(), n), n as f64);
                let factor = 2.0 * (n - 4.0) * (n - 5.0) / ((n - 1.0).powi(2) * (n - 2.0) * (n - 3.0));
                let variance = factor * pairing::squared_products(x, y, criterion)?;
                vec![gamma::two_moment(n * value, expected * n * n / (n - 1.0), variance)]
            }
            Null::Permutation(resamples) => {
                let reordered = |index| statistic.reordered(|rows| resamples.shuffle(index, rows));
                vec![permutation::tail(value, &resamples.map(n, statistic.nanos, 0, reordered)?)]
            }
        })
    }
}
