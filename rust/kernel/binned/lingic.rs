//! One direction of LiNGIC: `tr(Kx H Ly H) / n^2`.
//!
//! Centred, the polynomial kernel has the two features `sqrt(2) y` and `y^2`, so the trace is the
//! squared norm of two sums of x's Gaussian features.

use super::histogram::Histogram;
use crate::data::Column;
use crate::kernel::criterion::Role;
use crate::runtime::Result;
use crate::runtime::simd::{add_scaled, dot};

/// x's histogram, weighted by y and by y's centred square.
pub fn moment_histogram<const P: usize>(x: &Column, y: &Column, bandwidth: f64) -> Result<Histogram<2, P>> {
    let mean_square = 1.0 - 1.0 / y.rows() as f64;
    Histogram::new(
        x,
        bandwidth,
        #[inline(always)]
        |rows, [values, squares]| {
            y.read(rows.clone(), values);
            squares
                .iter_mut()
                .zip(&values[..rows.len()])
                .for_each(|(square, value)| *square = value * value - mean_square);
        },
    )
}

/// The vector `c` such that the role's features are `F(x) - c x`, or `None` if they are `F(x)`.
pub fn feature_slope(x: &Column, bandwidth: f64, role: Role) -> Result<Option<Vec<f64>>> {
    Ok(match role {
        Role::Plain | Role::Conditioned => None,
        Role::Regressor => Some(regression_slope(x, bandwidth, x)?),
        Role::Residual => {
            let [sums] = Histogram::<1>::unweighted(x, bandwidth)?.differentiate().feature_sums();
            Some(sums.iter().map(|sum| sum / x.rows() as f64).collect())
        }
    })
}

/// The least-squares slopes of x's features on a column.
pub fn regression_slope(x: &Column, bandwidth: f64, on: &Column) -> Result<Vec<f64>> {
    Ok(weighted_features(x, bandwidth, on)?.iter().map(|sum| sum / (x.rows() - 1) as f64).collect())
}

pub fn weighted_features(x: &Column, bandwidth: f64, weight: &Column) -> Result<Vec<f64>> {
    let [sums] = Histogram::<1>::weighted_by(x, bandwidth, weight)?.feature_sums();
    Ok(sums)
}

/// The shares that come from `E[y | x]` and from `E[y^2 | x]`.
pub fn parts<const P: usize>(histogram: &Histogram<2, P>, slope: Option<&[f64]>, rows: usize) -> [f64; 2] {
    let mut sums = histogram.feature_sums();
    if let Some(slope) = slope {
        for (weight, sum) in sums.iter_mut().enumerate() {
            add_scaled(sum, -histogram.value_sum(weight), slope);
        }
    }
    let [mean, square] = sums.map(|sum| dot(&sum, &sum) / (rows as f64).powi(2));
    [2.0 * mean, square]
}
