//! The dependence between the nodes' errors, for the search with hidden causes.
//!
//! A hidden cause shows first in the cross moments of orders 2 to 4. So each error gets three bounded
//! polynomials, and a pair's statistic is chi-squared on the six products of those orders.

use crate::data::Column;
use crate::regression::{Weights, remove};
use crate::runtime::simd::{add_scaled, dot, vectorized};
use crate::runtime::{Result, memory, parallel};
use ndarray::{Array2, ArrayView1};
use std::collections::HashMap;

/// The square and the cube level off at about this many standard deviations.
const BEND: f64 = 2.2;
/// Features are made again after they are dropped, so memory stays under about this many numbers.
const MOST_KEPT: usize = 1 << 25;

struct Features {
    /// Orthogonal, with mean square 1 on the rows that are present, and 0 on the others.
    values: [Vec<f64>; 3],
    /// A fitted slope moves a feature by its mean derivative, which adds to its products' variance.
    rates: [f64; 3],
}

struct Recipe {
    weights: Weights,
    gaps: Vec<usize>,
    /// The standardised error's correlations with the columns.
    reach: Vec<f64>,
    /// Each row, times another error's `reach`, is how much of that error one slope's sampling error lets in.
    leaks: Array2<f64>,
}

impl Recipe {
    /// How many of the `n` rows have both errors.
    fn rows_with(&self, other: &Self, n: usize) -> usize {
        let lack_both = self.gaps.iter().filter(|row| other.gaps.binary_search(row).is_ok()).count();
        n + lack_both - self.gaps.len() - other.gaps.len()
    }

    fn leak_of(&self, other: &Self) -> f64 {
        self.leaks.rows().into_iter().map(|row| row.dot(&ArrayView1::from(&other.reach)).powi(2)).sum()
    }
}

#[derive(Default)]
pub struct Errors {
    recipes: Vec<Recipe>,
    features: HashMap<usize, Features>,
    statistics: HashMap<(usize, usize), f64>,
}

impl Errors {
    pub fn add(&mut self, weights: ArrayView1<f64>, reach: Vec<f64>, leaks: Array2<f64>, gaps: Vec<usize>) {
        let weights =
            weights.iter().copied().enumerate().filter(|(_, weight)| weight.abs() > 1e-12).collect();
        self.recipes.push(Recipe { weights, reach, leaks, gaps: crate::data::sorted(gaps) });
    }

    fn features_of(&self, table: &[&[f64]], error: usize) -> Result<Features> {
        let (Recipe { weights, gaps, .. }, n) = (&self.recipes[error], table[0].len());
        let (mut raw, mut ones) = (memory::filled(0.0, n)?, memory::filled(1.0, n)?);
        weights.iter().for_each(|&(column, weight)| add_scaled(&mut raw, weight, table[column]));
        gaps.iter().for_each(|&row| (raw[row], ones[row]) = (0.0, 0.0));
        let (linear, present) = (Column::new(&raw)?.standardized()?, (n - gaps.len()).max(1) as f64);
        let (mut values, mut rates) = ([linear.clone(), raw, linear], [0.0; 3]);
        vectorized!(|_| {
            let [linear, squares, cubes] = &mut values;
            let (mut square_rates, mut cube_rates) = (memory::filled(0.0, n)?, memory::filled(0.0, n)?);
            for row in 0..n {
                let shrink = (1.0 + (linear[row] / BEND).powi(2)).sqrt().recip() * ones[row];
                let (bent, rate) = (linear[row] * shrink, shrink.powi(3));
                (linear[row], squares[row], cubes[row]) =
                    (linear[row] * ones[row], bent * bent, bent * bent * bent);
                (square_rates[row], cube_rates[row]) = (2.0 * bent * rate, 3.0 * bent * bent * rate);
            }
            rates = [1.0, dot(&square_rates, &ones) / present, dot(&cube_rates, &ones) / present];
            Ok(())
        })?;
        for order in 0..3 {
            let (done, [own, ..]) = values.split_at_mut(order) else { unreachable!("there are three") };
            remove(own, &ones, present);
            for (earlier, done) in done.iter().enumerate() {
                rates[order] -= remove(own, done, present) * rates[earlier];
            }
            let size = (dot(own, own) / present).sqrt();
            let scale = if size > 1e-6 { size.recip() } else { 0.0 };
            own.iter_mut().for_each(|value| *value *= scale);
            rates[order] *= scale;
        }
        Ok(Features { values, rates })
    }

    /// Of each pair of nodes that `is_tested`, whose errors have these numbers.
    pub fn statistics(
        &mut self,
        table: &[&[f64]],
        errors: &[usize],
        is_tested: ArrayView1<bool>,
    ) -> Result<Array2<f64>> {
        let (size, n) = (errors.len(), table[0].len());
        let key = |a: usize, b: usize| (errors[a].min(errors[b]), errors[a].max(errors[b]));
        let pairs = || {
            (0..size).flat_map(|a| (0..a).map(move |b| (a, b))).filter(|&(a, b)| is_tested[a] && is_tested[b])
        };
        let new =
            Vec::from_iter(pairs().map(|(a, b)| key(a, b)).filter(|key| !self.statistics.contains_key(key)));
        if 3 * n * self.features.len() > MOST_KEPT {
            self.features.retain(|error, _| errors.contains(error));
        }
        let mut lacking = crate::data::sorted(new.iter().flat_map(|key| [key.0, key.1]).collect());
        lacking.retain(|error| !self.features.contains_key(error));
        let made = parallel::map(lacking.len(), 10 * n, |index| self.features_of(table, lacking[index]))?;
        self.features.extend(lacking.into_iter().zip(made));
        let found = parallel::map(new.len(), n, |index| {
            let (first, second) = new[index];
            let (a, b) = (&self.features[&first], &self.features[&second]);
            let [into_a, into_b] = [(first, second), (second, first)]
                .map(|(own, other)| self.recipes[own].leak_of(&self.recipes[other]));
            let term = |(i, j): (usize, usize)| {
                let variance = 1.0
                    + f64::from(j == 0) * into_a * a.rates[i].powi(2)
                    + f64::from(i == 0) * into_b * b.rates[j].powi(2);
                dot(&a.values[i], &b.values[j]).powi(2) / variance
            };
            let rows = self.recipes[first].rows_with(&self.recipes[second], n).max(1);
            Ok([(0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (2, 0)].map(term).iter().sum::<f64>() / rows as f64)
        })?;
        self.statistics.extend(new.into_iter().zip(found));
        let mut matrix = Array2::zeros((size, size));
        for (a, b) in pairs() {
            matrix[[a, b]] = self.statistics[&key(a, b)];
            matrix[[b, a]] = matrix[[a, b]];
        }
        Ok(matrix)
    }
}
