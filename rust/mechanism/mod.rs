//! A node's equation: the node is a function of its parents and of its own noise.
//!
//! The parents enter through `terms`, whose weighted sum is the index. A `Law` says how the index and the
//! noise make the value. `Outcome::fit` chooses the law, and `Mechanisms` does so for the nodes of a table
//! as the search tries parents. `Equation` makes the final fit.

mod additive;
mod category;
mod count;
mod curved;
mod equation;
mod family;
mod given;
mod ladder;
mod link;
mod maximize;
mod misfit;
mod ordered;
mod outcome;
mod regressors;
mod seeds;
mod table;
mod terms;

pub use curved::{CurvedEquation, Curves, Fit, Penalties, Proposal, Proposals, Scale, Shapes, Term};
pub use equation::Equation;
pub use family::{Family, Moments};
pub use given::Given;
pub use misfit::{Misfit, Noise, misfit};
pub use regressors::Regressor;
pub use seeds::row_seeds;
pub use table::{Mechanisms, Node, Refit};

use crate::runtime::{Result, parallel};
use ndarray::{Array2, ArrayView1, ArrayView2};
use outcome::Levels;
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

/// A source of numbers between 0 and 1.
type Draw<'a> = &'a mut dyn FnMut() -> f64;

/// How one row's value comes from its index and its noise. Both are one number, or one for each label.
trait Law: Send + Sync {
    /// Where many noises would give this value, `draw` picks one of them by their chances.
    fn noise(&self, index: &[f64], value: f64, draw: Draw, noise: &mut [f64]);

    fn value(&self, index: &[f64], noise: &[f64]) -> f64;

    /// A noise for a row whose value is missing.
    fn any_noise(&self, draw: Draw, noise: &mut [f64]);

    /// Refines a fitted law from the `index` of each of the table's rows. The search does without.
    fn match_marginal(&mut self, _levels: &Levels, _index: &[f64]) -> Result<()> {
        Ok(())
    }

    /// An additive law's values are the standardised column. The others' are the column as it was read.
    fn is_additive(&self) -> bool {
        false
    }
}

pub struct Mechanism {
    law: Box<dyn Law>,
    /// A row for each regressor, and a column for each number of the index.
    pub slopes: Array2<f64>,
    /// Twice the log-likelihood that the parents add, per row.
    pub gain: f64,
}

impl Mechanism {
    pub fn is_additive(&self) -> bool {
        self.law.is_additive()
    }

    /// Each row's noise in standard deviations; the median one, where many would give its value. An `index`
    /// has a row for each value.
    pub fn residuals(&self, index: ArrayView2<f64>, values: ArrayView1<f64>) -> Result<Vec<f64>> {
        self.map_rows([index], |row, [index], noise| {
            if values[row].is_nan() {
                return f64::NAN;
            }
            self.law.noise(index, values[row], &mut || 0.5, noise);
            noise[0]
        })
    }

    /// As `residuals`, but drawn by their chances where many would give a row's value. A category has a noise
    /// for each label, and gives that of this `label`.
    pub fn noises(
        &self,
        index: ArrayView2<f64>,
        values: ArrayView1<f64>,
        seeds: ArrayView1<u64>,
        label: usize,
    ) -> Result<Vec<f64>> {
        self.map_rows([index], |row, [index], noise| {
            if values[row].is_nan() {
                return f64::NAN;
            }
            self.law.noise(index, values[row], &mut draws(seeds[row]), noise);
            noise[label]
        })
    }

    /// Each row's value with the same noise, had its index been the `new` one.
    pub fn counterfactuals(
        &self,
        old: ArrayView2<f64>,
        new: ArrayView2<f64>,
        values: ArrayView1<f64>,
        seeds: ArrayView1<u64>,
    ) -> Result<Vec<f64>> {
        self.map_rows([old, new], |row, [before, after], noise| {
            if before == after {
                return values[row];
            }
            self.law.noise(before, values[row], &mut draws(seeds[row]), noise);
            self.law.value(after, noise)
        })
    }

    /// A value that each row might have had.
    pub fn draw(&self, index: ArrayView2<f64>, seeds: ArrayView1<u64>) -> Result<Vec<f64>> {
        self.map_rows([index], |row, [index], noise| {
            // Not the draws that will later find this value's noise.
            self.law.any_noise(&mut draws(!seeds[row]), noise);
            self.law.value(index, noise)
        })
    }

    /// Calls `each` with a row, its part of each of the `indexes`, and room for its noise. A row that lacks
    /// an index gets NaN.
    fn map_rows<const SETS: usize>(
        &self,
        indexes: [ArrayView2<f64>; SETS],
        each: impl Fn(usize, [&[f64]; SETS], &mut [f64]) -> f64 + Sync,
    ) -> Result<Vec<f64>> {
        let (n, width) = indexes[0].dim();
        let indexes = indexes.each_ref().map(|index| index.as_standard_layout());
        let indexes = indexes.each_ref().map(|index| index.as_slice().expect("it is contiguous"));
        let parts = parallel::map_rows(n, 20 * width, |rows| {
            let mut noise = vec![0.0; width];
            Vec::from_iter(rows.map(|row| {
                let index = indexes.map(|all| &all[row * width..][..width]);
                let is_whole = index.iter().all(|own| own[0].is_finite());
                if is_whole { each(row, index, &mut noise) } else { f64::NAN }
            }))
        })?;
        Ok(parts.concat())
    }
}

fn draws(seed: u64) -> impl FnMut() -> f64 {
    let mut stream = Xoshiro256PlusPlus::seed_from_u64(seed);
    move || ((stream.next_u64() >> 12) as f64 + 0.5) / (1u64 << 52) as f64
}
