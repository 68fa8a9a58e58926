//! A conditional test for curved effects, in linear time.
//!
//! Each side gives a few `features`. The `smoother` takes out of them what a `basis` of the conditioning
//! columns explains, and `steps` adds to that basis. `null` has the statistic on what is left.

mod basis;
mod features;
mod interactions;
mod null;
mod roughness;
mod smoother;
mod steps;

use super::{Outcome, Query, Test};
use crate::data::{Column, Ranks};
use crate::null::gamma::three_moment;
use crate::regression::without_wild_rows;
use crate::runtime::simd::dot;
use crate::runtime::{Result, memory, parallel};
use basis::{Basis, Variable};
use features::{DETERMINED, Features, Side};
use smoother::{Fit, Smoother};
use steps::After;

/// Normal scores are the scale to fit if they leave under this share of what normal values leave.
const SCORES_MUST_LEAVE: f64 = 0.85;
/// The most times that the basis grows by steps.
const MOST_ROUNDS: usize = 12;
/// What is left of a feature that the fit all but determines is mostly the fit's error, and is not blown up.
const LEAST_LEFT: f64 = 0.05;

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

/// Ranking a side does not split, so two threads help at any size.
fn side_nanos(rows: usize) -> usize {
    40 * rows.min(12_000)
}

/// Both sides' features, less what the conditioning columns explain. `None` if they determine a side.
fn residual_features(smoother: &mut Smoother, sides: &[Side; 2]) -> Result<Option<[Features; 2]>> {
    add_interactions(smoother, sides)?;
    let FirstFit { scales, mut residuals } = first_fit(smoother, sides)?;
    let (n, mut rounds) = (scales[0].len(), 0);
    let varies = |values: &Vec<f64>| dot(values, values) > DETERMINED * n as f64;
    loop {
        if smoother.has_grown() && sides.iter().any(|side| side.features.is_none()) {
            residuals = smoother.remove_from(&scales)?;
        }
        let ranked = parallel::both(side_nanos(n), |side| match sides[side].features {
            None if varies(&residuals[side]) => {
                features::of_ranks(&Ranks::new(&Column::new(&residuals[side])?.standardized()?)?)
            }
            _ => Ok(Features::new()),
        })?;
        let features = [0, 1].map(|side| sides[side].features.as_ref().unwrap_or(&ranked[side]));
        let mut x =
            smoother.remove_from(&Vec::from_iter(features.into_iter().flatten().map(Vec::as_slice)))?;
        let y = x.split_off(features[0].len());
        let [x, y] = [(x, &sides[0]), (y, &sides[1])].map(|(left, side)| match side.groups {
            Some(_) => left.into_iter().filter(varies).collect(),
            None => features::whitened(left, LEAST_LEFT),
        });
        if x.is_empty() || y.is_empty() {
            return Ok(None);
        }
        if rounds == MOST_ROUNDS {
            return Ok(Some([x, y]));
        }
        let none = memory::filled(0.0, n)?;
        let leading = [x.first(), x.get(1), y.first(), y.get(1)].map(|own| own.unwrap_or(&none).as_slice());
        steps::add(&mut smoother.basis, leading, After::Curves)?;
        smoother.basis.add_shared_products([&x[0], &y[0]])?;
        // One jump is a step's to follow. What the first steps leave may be too rough for more of them.
        if (rounds > 0 || !smoother.has_grown())
            && let Some(richer) = roughness::add(&smoother.basis, [&x[0], &y[0]])?
        {
            smoother.set_effects(richer);
        }
        if !smoother.has_grown() {
            return Ok(Some([x, y]));
        }
        rounds += 1;
    }
}

fn add_interactions(smoother: &mut Smoother, sides: &[Side; 2]) -> Result<()> {
    if smoother.basis.effects.is_none() || !smoother.basis.needs_indexes() {
        return Ok(());
    }
    let residuals = smoother.remove_from(&sides.each_ref().map(|side| side.scales[0].as_slice()))?;
    let columns = Vec::from_iter(smoother.basis.columns().iter().map(|variable| variable.values.as_slice()));
    if let Some(effects) = &smoother.basis.effects
        && let Some(richer) =
            interactions::add(effects, &columns, [&residuals[0], &residuals[1]], smoother.size())?
    {
        smoother.set_effects(richer);
    }
    Ok(())
}

struct FirstFit<'a> {
    /// Each side on the scale that suits it.
    scales: [&'a [f64]; 2],
    residuals: Vec<Vec<f64>>,
}

/// Adds to the basis the indexes and the steps that the fit suggests.
fn first_fit<'a>(smoother: &mut Smoother, sides: &'a [Side; 2]) -> Result<FirstFit<'a>> {
    let columns = Vec::from_iter(sides.iter().flat_map(|side| &side.scales).map(Vec::as_slice));
    let fits = smoother.fit(&columns)?;
    let (of_x, of_y) = fits.split_at(sides[0].scales.len());
    let [x, y] = [of_x, of_y].map(better_scale);
    let fits = [&smoother.linear(x), &smoother.linear(y), x, y];
    let (mut residuals, n) = (smoother.residuals(&fits)?, x.column.len());
    let sizes = [centred_sizes(&residuals[0])?, centred_sizes(&residuals[1])?];
    if smoother.basis.needs_indexes() {
        // A fit that adds little to the noise of the one before it leaves no curve that matters.
        let least_gain = (n as f64).sqrt().recip();
        let variances = fits.map(|fit| fit.unexplained / smoother.degrees(fit).max(1.0));
        let (before, mut indexes) = ([1.0, 1.0, variances[0], variances[1]], Vec::new());
        for place in (0..4).filter(|&place| before[place] > (1.0 + least_gain) * variances[place]) {
            let fitted = fits[place].column.iter().zip(&residuals[place]).map(|(own, left)| own - left);
            indexes.push(memory::collect(fitted)?);
        }
        for own in &sizes {
            indexes.extend(smoother.linear_trend(own, least_gain)?);
        }
        for index in
            parallel::map_mut(indexes.into_iter(), 30 * n, |_, values| Variable::new(values, usize::MAX))?
        {
            smoother.basis.add_index(index);
        }
    }
    steps::add(&mut smoother.basis, [&residuals[0], &sizes[0], &residuals[1], &sizes[1]], After::Lines)?;
    Ok(FirstFit { scales: [x.column, y.column], residuals: residuals.split_off(2) })
}

/// Normal scores undo a skew that a product of causes makes, but they bend a sum of causes. So they must fit
/// better, unless the values are far from normal.
fn better_scale<'a, 'b>(fits: &'b [Fit<'a>]) -> &'b Fit<'a> {
    let [scores, values] = fits else { return &fits[0] };
    let normality = (dot(scores.column, values.column) / (scores.column.len() - 1) as f64).powi(2);
    if normality * scores.unexplained < SCORES_MUST_LEAVE * values.unexplained { scores } else { values }
}

fn centred_sizes(residual: &[f64]) -> Result<Vec<f64>> {
    let mut sizes = memory::collect(residual.iter().map(|value| value.abs()))?;
    let mean = ndarray::aview1(&sizes).sum() / sizes.len() as f64;
    sizes.iter_mut().for_each(|size| *size -= mean);
    Ok(sizes)
}
