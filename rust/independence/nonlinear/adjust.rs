//! Takes the conditioning columns out of both sides' features, with a basis that grows until it fits them.

use super::basis::Variable;
use super::features::{self, DETERMINED, Features, Side, side_nanos};
use super::smoother::{Fit, Smoother};
use super::steps::{self, After};
use super::{interactions, roughness};
use crate::data::{Column, Ranks};
use crate::runtime::simd::dot;
use crate::runtime::{Result, memory, parallel};

/// Normal scores are the scale to fit if they leave under this share of what normal values leave.
const SCORES_MUST_LEAVE: f64 = 0.85;
/// The most times that the basis grows after the first.
const MOST_ROUNDS: usize = 12;
/// What is left of a feature that the fit all but determines is mostly the fit's error, and is not blown up.
const LEAST_LEFT: f64 = 0.05;

/// `None` if the conditioning columns determine a side.
pub fn residual_features(smoother: &mut Smoother, sides: &[Side; 2]) -> Result<Option<[Features; 2]>> {
    add_interactions(smoother, sides)?;
    let FirstFit { scales, mut residuals } = first_fit(smoother, sides)?;
    let mut round = 0;
    loop {
        if smoother.has_grown() && sides.iter().any(|side| side.features.is_none()) {
            residuals = smoother.remove_from(&scales)?;
        }
        let features = fit_features(smoother, sides, &residuals)?;
        if features.iter().any(Vec::is_empty) {
            return Ok(None);
        }
        if round < MOST_ROUNDS {
            follow(smoother, &features, round)?;
        }
        if !smoother.has_grown() {
            return Ok(Some(features));
        }
        round += 1;
    }
}

fn add_interactions(smoother: &mut Smoother, sides: &[Side; 2]) -> Result<()> {
    if smoother.basis.effects.is_none() || !smoother.basis.has_several_columns() {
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

/// It adds to the basis the indexes and the steps that it suggests.
fn first_fit<'a>(smoother: &mut Smoother, sides: &'a [Side; 2]) -> Result<FirstFit<'a>> {
    let columns = Vec::from_iter(sides.iter().flat_map(|side| &side.scales).map(Vec::as_slice));
    let fits = smoother.fit(&columns)?;
    let (of_x, of_y) = fits.split_at(sides[0].scales.len());
    let [x, y] = [of_x, of_y].map(better_scale);
    let fits = [&smoother.linear(x), &smoother.linear(y), x, y];
    let mut residuals = smoother.residuals(&fits)?;
    let sizes = [centred_sizes(&residuals[0])?, centred_sizes(&residuals[1])?];
    if smoother.basis.has_several_columns() {
        add_indexes(smoother, fits, &residuals, &sizes)?;
        steps::add_in_slopes(&mut smoother.basis, [&residuals[0], &residuals[1]])?;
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

/// The `fits` are both sides' on the lines, and then on all the functions. The linear trends in the `sizes` of
/// the first two's residuals are indexes too.
fn add_indexes(
    smoother: &mut Smoother,
    fits: [&Fit; 4],
    residuals: &[Vec<f64>],
    sizes: &[Vec<f64>; 2],
) -> Result<()> {
    // A fit that explains less than this share more than the one before it leaves no curve that matters.
    let n = sizes[0].len();
    let least_gain = (n as f64).sqrt().recip();
    let variances = fits.map(|fit| fit.unexplained / smoother.degrees(fit).max(1.0));
    let (before, mut indexes) = ([1.0, 1.0, variances[0], variances[1]], Vec::new());
    for place in (0..4).filter(|&place| before[place] > (1.0 + least_gain) * variances[place]) {
        let fitted = fits[place].column.iter().zip(&residuals[place]).map(|(own, left)| own - left);
        indexes.push(memory::collect(fitted)?);
    }
    for own in sizes {
        indexes.extend(smoother.linear_trend(own, least_gain)?);
    }
    let indexes =
        parallel::map_mut(indexes.into_iter(), 30 * n, |_, values| Variable::new(values, usize::MAX))?;
    indexes.into_iter().for_each(|index| smoother.basis.add_index(index));
    Ok(())
}

/// The residuals of each side's own features, or of those of its residual.
fn fit_features(smoother: &mut Smoother, sides: &[Side; 2], residuals: &[Vec<f64>]) -> Result<[Features; 2]> {
    let n = residuals[0].len();
    let varies = |values: &Vec<f64>| dot(values, values) > DETERMINED * n as f64;
    let ranked = parallel::both(side_nanos(n), |side| match sides[side].features {
        None if varies(&residuals[side]) => {
            features::of_ranks(&Ranks::new(&Column::new(&residuals[side])?.standardized()?)?)
        }
        _ => Ok(Features::new()),
    })?;
    let features = [0, 1].map(|side| sides[side].features.as_ref().unwrap_or(&ranked[side]));
    let mut x = smoother.remove_from(&Vec::from_iter(features.into_iter().flatten().map(Vec::as_slice)))?;
    let y = x.split_off(features[0].len());
    Ok([(x, &sides[0]), (y, &sides[1])].map(|(left, side)| match side.groups {
        Some(_) => left.into_iter().filter(varies).collect(),
        None => features::whitened(left, LEAST_LEFT),
    }))
}

/// Adds to the basis whatever the leading residual features still follow.
fn follow(smoother: &mut Smoother, [x, y]: &[Features; 2], round: usize) -> Result<()> {
    let none = memory::filled(0.0, x[0].len())?;
    let leading = [x.first(), x.get(1), y.first(), y.get(1)].map(|own| own.unwrap_or(&none).as_slice());
    steps::add(&mut smoother.basis, leading, After::Curves)?;
    smoother.basis.add_shared_products([&x[0], &y[0]])?;
    // One jump is a step's to follow. What the first steps leave may be too rough for more of them.
    if (round > 0 || !smoother.has_grown())
        && let Some(richer) = roughness::add(&smoother.basis, [&x[0], &y[0]])?
    {
        smoother.set_effects(richer);
    }
    Ok(())
}
