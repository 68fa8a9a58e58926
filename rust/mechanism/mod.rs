//! A node's equation: the node is a function of its parents and of its own noise.
//!
//! The parents enter through `terms`, whose weighted sum is the index. A `Law` says how the index and the
//! noise make the value. `Outcome::fit` chooses the law, and `Mechanisms` does so for the nodes of a table.

mod additive;
mod category;
mod count;
mod family;
mod given;
mod link;
mod maximize;
mod ordered;
mod outcome;
mod regressors;
mod seeds;
mod table;
mod terms;

pub use family::{Family, Moments};
pub use given::Given;
pub use seeds::row_seeds;
pub use table::{Mechanisms, Node, Refit};

use crate::runtime::{Result, parallel};
use ndarray::{Array2, ArrayView1, ArrayView2, s};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

/// A source of numbers between 0 and 1.
type Draw<'a> = &'a mut dyn FnMut() -> f64;

/// How one row's value comes from its index and its noise. Both are one number, or one for each label.
trait Law: Send + Sync {
    /// Where many noises would give this value, `draw` picks one of them by their chances.
    fn noise(&self, index: &[f64], value: f64, draw: Draw, noise: &mut [f64]);

    fn value(&self, index: &[f64], noise: &[f64]) -> f64;

    /// An additive law's values are the standardised column. The others' are the column as it was read.
    fn is_additive(&self) -> bool {
        false
    }
}

pub struct Mechanism {
    law: Box<dyn Law>,
    /// A row for each regressor, and a column for each number of the index.
    slopes: Array2<f64>,
    /// Twice the log-likelihood that the parents add, per row.
    pub gain: f64,
}

impl Mechanism {
    pub fn is_additive(&self) -> bool {
        self.law.is_additive()
    }

    /// Each row's noise in standard deviations; the median one, where many would give its value.
    pub fn residuals(&self, regressors: ArrayView2<f64>, values: ArrayView1<f64>) -> Result<Vec<f64>> {
        self.map_rows([regressors], values, |row, [index], noise| {
            self.law.noise(index, values[row], &mut || 0.5, noise);
            noise[0]
        })
    }

    /// Each row's value with the same noise, had its regressors been the `new` ones.
    pub fn counterfactuals(
        &self,
        old: ArrayView2<f64>,
        new: ArrayView2<f64>,
        values: ArrayView1<f64>,
        seeds: ArrayView1<u64>,
    ) -> Result<Vec<f64>> {
        self.map_rows([old, new], values, |row, [before, after], noise| {
            if before == after {
                return values[row];
            }
            let mut stream = Xoshiro256PlusPlus::seed_from_u64(seeds[row]);
            let mut draw = || ((stream.next_u64() >> 12) as f64 + 0.5) / (1u64 << 52) as f64;
            self.law.noise(before, values[row], &mut draw, noise);
            self.law.value(after, noise)
        })
    }

    /// Calls `each` with a row, its index under each set of regressors, and room for its noise. A row that
    /// lacks any of its numbers gets NaN.
    fn map_rows<const SETS: usize>(
        &self,
        regressors: [ArrayView2<f64>; SETS],
        values: ArrayView1<f64>,
        each: impl Fn(usize, [&[f64]; SETS], &mut [f64]) -> f64 + Sync,
    ) -> Result<Vec<f64>> {
        const CHUNK: usize = 2048;
        let (n, width) = (values.len(), self.slopes.ncols());
        let chunks = parallel::map(n.div_ceil(CHUNK), 20 * width * CHUNK, |chunk| {
            let rows = chunk * CHUNK..n.min((chunk + 1) * CHUNK);
            let indexes = regressors.each_ref().map(|all| {
                let index = all.slice(s![.., rows.clone()]).t().dot(&self.slopes);
                Vec::from_iter(index.iter().copied())
            });
            let mut noise = vec![0.0; width];
            Ok(Vec::from_iter(rows.enumerate().map(|(place, row)| {
                let index = indexes.each_ref().map(|all| &all[place * width..][..width]);
                let is_whole = values[row].is_finite() && index.iter().all(|own| own[0].is_finite());
                if is_whole { each(row, index, &mut noise) } else { f64::NAN }
            })))
        })?;
        Ok(chunks.concat())
    }
}
