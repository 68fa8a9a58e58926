//! The value is the index plus noise of any shape. The slopes are least squares', and the likelihood comes
//! from the noise's entropy.

use super::outcome::LeastSquares;
use super::{Draw, Law, Mechanism};
use crate::data::Column;
use crate::kernel::binned::histogram::{COARSE, Histogram};
use crate::runtime::Result;
use ndarray::Array2;

/// With more distinct values than this, a column's rounding is finer than any kernel.
const FINEST_ROUNDING: usize = 200;

/// What `smoothed_entropy` would give for a Gaussian: its entropy, less the log of the nodes' spacing.
const GAUSSIAN: f64 = 1.939_865;

struct Additive {
    centre: f64,
    spread: f64,
}

impl Law for Additive {
    fn noise(&self, index: &[f64], value: f64, _: Draw, noise: &mut [f64]) {
        noise[0] = (value - index[0] - self.centre) / self.spread;
    }

    fn value(&self, index: &[f64], noise: &[f64]) -> f64 {
        index[0] + self.centre + self.spread * noise[0]
    }

    fn any_noise(&self, _: Draw, noise: &mut [f64]) {
        // In a sum, the noise has no bearing on a change.
        noise[0] = 0.0;
    }

    fn is_additive(&self) -> bool {
        true
    }
}

/// What a column looks like with no parents.
pub struct Shape {
    step: f64,
    entropy: f64,
}

impl Shape {
    /// `present` are those of the standardised `values` that are not missing.
    pub fn new(values: &[f64], present: &[f64]) -> Result<Self> {
        let step = rounding_step(values);
        let column = (present.len() > 5).then(|| Column::new(present)).transpose()?;
        let entropy = column.map(|column| smoothed_entropy(&column, step)).transpose()?.flatten();
        Ok(Self { step, entropy: entropy.unwrap_or(0.0) })
    }

    /// The residual's spread comes from the correlations, which all rows inform, and its shape from the whole
    /// rows, if those show any. `given` used up `rank` degrees of freedom.
    pub fn fit(&self, fit: &LeastSquares, rank: usize) -> Result<Mechanism> {
        let (residual, mut gain) = (fit.residual()?, -fit.log_left);
        let mut law = Additive { centre: 0.0, spread: (fit.log_left / 2.0).exp() };
        if residual.len() > 2 * fit.rank + 5 {
            let column = Column::new(&residual)?;
            if let Some(entropy) = smoothed_entropy(&column, self.step)? {
                gain += 2.0 * (self.entropy - entropy);
                let degrees = (residual.len() - 1).saturating_sub(fit.rank + rank).max(1);
                law.centre = column.scale.raw_moments().0;
                law.spread = column.scale.spread() * ((residual.len() - 1) as f64 / degrees as f64).sqrt();
            }
        }
        let slopes = Array2::from_shape_fn((fit.slopes.len(), 1), |(place, _)| fit.slopes[place]);
        Ok(Mechanism { law: Box::new(law), slopes, gain })
    }
}

/// The usual gap between the values of a rounded variable; else 0. Two values count as exact.
fn rounding_step(values: &[f64]) -> f64 {
    let mut levels: Vec<f64> = Vec::new();
    for value in values {
        let place = levels.partition_point(|level| *level < value - 1e-9);
        if levels.get(place).is_none_or(|level| *level > value + 1e-9) {
            if levels.len() == FINEST_ROUNDING {
                return 0.0;
            }
            levels.insert(place, *value);
        }
    }
    let mut gaps: Vec<f64> = levels.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps.sort_by(f64::total_cmp);
    if gaps.len() < 2 { 0.0 } else { gaps[(gaps.len() - 1) / 2] }
}

/// The entropy of a Gaussian density estimate, scaled back to unit spread, less a Gaussian's. A constant has
/// none.
///
/// The kernel is wide enough to blur a rounding `step`, whose comb would pass for strong
/// non-Gaussianity and make every coarse column a root.
fn smoothed_entropy(column: &Column, step: f64) -> Result<Option<f64>> {
    if column.is_constant() {
        return Ok(None);
    }
    let spread = (0.85 * (column.rows() as f64).powf(-0.2)).max(0.4 * step / column.scale.spread());
    // The sums of the kernel's features are that estimate on a grid.
    let [density] =
        Histogram::<1, COARSE>::unweighted(column, std::f64::consts::SQRT_2 * spread)?.feature_sums();
    let total: f64 = density.iter().sum();
    let shares = density.iter().map(|value| value / total).filter(|&share| share > 1e-12);
    let entropy: f64 = shares.map(|share| -share * share.ln()).sum();
    Ok(Some(entropy + (spread / spread.hypot(1.0)).ln() - GAUSSIAN))
}
