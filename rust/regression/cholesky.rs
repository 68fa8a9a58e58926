//! Least squares from sums of products, on regressors that may be redundant and may come in batches.

use crate::runtime::simd::{add_scaled, dot};
use ndarray::{Array2, ArrayView1};
use std::ops::Range;

/// A regressor that the others leave less than this share of its squares is left out.
const REDUNDANT: f64 = 1e-7;

/// The Cholesky factor of the products of the regressors in use.
#[derive(Default)]
pub struct Cholesky {
    /// Their places, in the factor's order.
    pub used: Vec<usize>,
    /// Each ends with its diagonal entry.
    pub rows: Vec<Vec<f64>>,
}

impl Cholesky {
    /// Takes in those `candidates` that add something, and over `least` in squares.
    ///
    /// The least redundant goes first. In any other order rounding errors can grow until they pass for a
    /// regressor.
    pub fn extend(&mut self, products: &Array2<f64>, candidates: Range<usize>, least: f64) {
        struct Candidate {
            place: usize,
            row: Vec<f64>,
            left: f64,
            needed: f64,
        }
        let mut waiting = Vec::from_iter(candidates.map(|place| {
            let (row, squares) = (self.coordinates(products.row(place)), products[[place, place]]);
            Candidate { place, left: squares - dot(&row, &row), row, needed: REDUNDANT * squares + least }
        }));
        loop {
            waiting.retain(|candidate| candidate.left > candidate.needed);
            let margin = |index: &usize| waiting[*index].left / waiting[*index].needed;
            let Some(best) = (0..waiting.len()).max_by(|a, b| margin(a).total_cmp(&margin(b))) else {
                return;
            };
            let Candidate { place, mut row, left, .. } = waiting.swap_remove(best);
            let pivot = left.sqrt();
            for other in &mut waiting {
                let entry = (products[[place, other.place]] - dot(&row, &other.row)) / pivot;
                other.row.push(entry);
                other.left -= entry * entry;
            }
            row.push(pivot);
            self.used.push(place);
            self.rows.push(row);
        }
    }

    /// A column's fit in the orthonormal basis of the regressors, from its `products` with them.
    pub fn coordinates(&self, products: ArrayView1<f64>) -> Vec<f64> {
        let mut found = Vec::with_capacity(products.len());
        for (&place, row) in self.used.iter().zip(&self.rows) {
            let known = found.len();
            found.push((products[place] - dot(&row[..known], &found)) / row[known]);
        }
        found
    }

    /// The slopes of the fit that has these first `coordinates`, on as many of the regressors in use.
    pub fn slopes(&self, coordinates: &[f64]) -> Vec<f64> {
        let mut slopes = coordinates.to_vec();
        for (last, row) in self.rows[..slopes.len()].iter().enumerate().rev() {
            slopes[last] /= row[last];
            let slope = slopes[last];
            add_scaled(&mut slopes[..last], -slope, &row[..last]);
        }
        slopes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::{Array1, s};

    #[test]
    fn more_bumps_than_values_fit_each_value_and_no_more() {
        let bump = |(row, k): (usize, usize)| (-0.5 * ((row % 7) as f64 - 0.3 * k as f64).powi(2)).exp();
        let mut design = Array2::from_shape_fn((70, 21), bump);
        let response = Array1::from_shape_fn(70, |row| ((row % 7) as f64).sin() + (row / 35) as f64);
        design.column_mut(20).assign(&response);
        let (products, mut factor) = (design.t().dot(&design), Cholesky::default());
        factor.extend(&products, 0..3, 0.0);
        factor.extend(&products, 3..20, 0.0);
        assert_eq!(factor.used.len(), 7);
        let slopes = factor.slopes(&factor.coordinates(products.row(20)));
        let fit = design.select(ndarray::Axis(1), &factor.used).dot(&Array1::from(slopes));
        let residual = response - fit;
        assert!(residual.slice(s![..35]).iter().all(|value| (value + 0.5).abs() < 1e-8));
    }
}
