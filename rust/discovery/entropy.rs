//! Two estimates of a standardised variable's entropy, each up to a constant.

use crate::data::{BATCH, Column, batches};
use crate::kernel::binned::histogram::{COARSE, Histogram};
use crate::runtime::Result;
use crate::runtime::simd::{LANES, exp, load, splat, vectorized};
use fearless_simd::prelude::*;

/// With more distinct values than this, a column's rounding is finer than any kernel.
const MOST_LEVELS: usize = 200;

/// What `smoothed_entropy` would give for a Gaussian: its entropy, less the log of the nodes' spacing.
const GAUSSIAN: f64 = 1.939_865;

/// The usual gap between the values of a rounded variable; else 0. Two values count as exact.
pub fn rounding_step(values: &[f64]) -> f64 {
    let mut levels: Vec<f64> = Vec::new();
    for value in values {
        let place = levels.partition_point(|level| *level < value - 1e-9);
        if levels.get(place).is_none_or(|level| *level > value + 1e-9) {
            if levels.len() == MOST_LEVELS {
                return 0.0;
            }
            levels.insert(place, *value);
        }
    }
    let mut gaps: Vec<f64> = levels.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps.sort_by(f64::total_cmp);
    if gaps.len() < 2 { 0.0 } else { gaps[(gaps.len() - 1) / 2] }
}

/// The entropy of a Gaussian density estimate, scaled back to unit spread, less a Gaussian's.
///
/// The kernel is wide enough to blur a rounding `step`, whose comb would pass for strong
/// non-Gaussianity and make every coarse column a root.
pub fn smoothed_entropy(column: &Column, step: f64) -> Result<f64> {
    let spread = (0.85 * (column.rows() as f64).powf(-0.2)).max(0.4 * step);
    // The sums of the kernel's features are that estimate on a grid.
    let [density] =
        Histogram::<1, COARSE>::unweighted(column, std::f64::consts::SQRT_2 * spread)?.feature_sums();
    let total: f64 = density.iter().sum();
    let shares = density.iter().map(|value| value / total).filter(|&share| share > 1e-12);
    Ok(shares.map(|share| -share * share.ln()).sum::<f64>() + (spread / spread.hypot(1.0)).ln() - GAUSSIAN)
}

/// Hyvarinen's (1998) maximum-entropy approximation, with his constants.
pub fn approximate_entropy(column: &Column) -> f64 {
    let n = column.rows() as f64;
    // The constants assume the spread with `ddof=0`.
    let stretch = (n / (n - 1.0)).sqrt();
    let (mut log_cosh, mut odd) = (0.0, 0.0);
    vectorized!(|simd| for batch in batches(0..column.rows()) {
        // Zeros add nothing to either sum.
        let mut values = [0.0; BATCH];
        column.read(batch.clone(), &mut values);
        // log cosh u = |u| + log((1 + exp(-2 |u|)) / 2), so a batch needs one logarithm.
        let (mut sizes, mut factors, mut odds) = (splat(simd, 0.0), splat(simd, 1.0), splat(simd, 0.0));
        for block in &values.as_chunks().0[..batch.len().div_ceil(LANES)] {
            let u = load(simd, block) * stretch;
            sizes += u.abs();
            factors *= exp(simd, u.abs() * -2.0).mul_add(0.5, 0.5);
            odds = u.mul_add(exp(simd, u * u * -0.5), odds);
        }
        log_cosh += sizes.reduce_sum() + factors.reduce_product().ln();
        odd += odds.reduce_sum();
    });
    -79.047 * (log_cosh / n - 0.37457).powi(2) - 7.4129 * (odd / n).powi(2)
}
