//! Weighted least squares on the rows, on functions that are never stored.

use super::basis::{Placed, legendre};
use super::choice::{Block, Chosen, Form, choose};
use super::column::Variable;
use crate::data::batches;
use crate::regression::{Batch, Sweep, gram};
use crate::runtime::simd::{add_scaled, vectorized};
use crate::runtime::{Result, memory};
use std::ops::Range;

#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// A column's functions, less what is given; and those that a spread may follow.
    Mean(&'a Variable),
    Spread(&'a Placed),
    Product(&'a Placed, &'a Placed),
    /// Of values from -1 to 1.
    Polynomials(&'a [f64]),
    Plain(&'a [f64]),
}

impl Source<'_> {
    fn fill(&self, rows: Range<usize>, out: &mut [Batch]) {
        match self {
            _ if out.is_empty() => {}
            Self::Mean(variable) => variable.fill(rows, out),
            Self::Spread(placed) => placed.fill_spread(rows, out),
            Self::Product(first, second) => first.fill_products(second, rows, out),
            Self::Polynomials(values) => legendre(&values[rows], out),
            Self::Plain(values) => out[0].0[..rows.len()].copy_from_slice(&values[rows]),
        }
    }
}

/// A source, and the forms that it can take.
pub type Candidate<'a> = (Source<'a>, Vec<Form>);

#[derive(Clone)]
pub struct Regression {
    /// Per candidate: its form, and the slopes on its functions up to that form's last.
    pub chosen: Vec<Chosen>,
    pub slopes: Vec<Vec<f64>>,
    pub constant: f64,
}

impl Regression {
    /// Each of the `n` rows is multiplied by its factor, if there are any. They are worth `rows`. The slopes
    /// are those of the response's last function.
    pub fn new(
        candidates: &[Candidate],
        (response, functions): (Source, Range<usize>),
        factors: Option<&[f64]>,
        (n, rows): (usize, f64),
    ) -> Result<Self> {
        let (mut blocks, mut runs, mut width) = (Vec::new(), Vec::new(), 1);
        for (source, forms) in candidates {
            let size = forms.iter().map(|form| form.functions.end).max().unwrap_or(0);
            blocks.push(Block { start: width, forms: forms.clone() });
            runs.push((source, width..width + size));
            width += size;
        }
        runs.push((&response, width..width + functions.end));
        let own = width + functions.start..width + functions.end;
        let (mut sweep, norms) = Sweep::normalized(gram(own.end, n, |rows, out| {
            out[0].0.fill(1.0);
            runs.iter().for_each(|(source, places)| source.fill(rows.clone(), &mut out[places.clone()]));
            if let Some(factors) = factors {
                vectorized!(|_| for Batch(values) in out {
                    values.iter_mut().zip(&factors[rows.clone()]).for_each(|(value, own)| *value *= own);
                });
            }
        })?);
        sweep.bring_in([0], 0.0);
        let chosen = choose(&mut sweep, &blocks, own.clone(), rows);
        let slope = |place: usize| sweep.at(place, own.end - 1) * norms[own.end - 1] / norms[place];
        let slopes = Vec::from_iter(chosen.iter().zip(&blocks).map(|(form, block)| {
            let places = block.start..block.start + form.functions.end;
            places.map(|place| if form.used.contains(&place) { slope(place) } else { 0.0 }).collect()
        }));
        Ok(Self { constant: slope(0), chosen, slopes })
    }

    pub fn fitted(&self, candidates: &[Candidate], n: usize) -> Result<Vec<f64>> {
        let mut sums = memory::filled(self.constant, n)?;
        let mut out = vec![Batch::ZEROS; self.slopes.iter().map(Vec::len).max().unwrap_or(0)];
        for rows in batches(0..n) {
            for ((source, _), slopes) in candidates.iter().zip(&self.slopes) {
                source.fill(rows.clone(), &mut out[..slopes.len()]);
                for (Batch(values), &slope) in out.iter().zip(slopes).filter(|(_, slope)| **slope != 0.0) {
                    add_scaled(&mut sums[rows.clone()], slope, values);
                }
            }
        }
        Ok(sums)
    }

    pub fn cost(&self) -> f64 {
        self.chosen.iter().map(|form| form.cost).sum()
    }

    /// Per candidate, what dropping it would lose beyond what its form costs.
    pub fn worths(&self) -> impl Iterator<Item = f64> {
        self.chosen.iter().map(|form| form.loss - form.cost)
    }

    pub fn rank(&self) -> usize {
        self.chosen.iter().map(|form| form.used.len()).sum()
    }
}
