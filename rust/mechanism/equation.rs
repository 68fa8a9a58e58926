//! The final mechanism of a node whose parents are chosen.
//!
//! The search lets a node's linear fit on what is given stand for all of that, which is enough to compare
//! graphs. A law with a link needs the terms themselves to get its slopes right.

use super::outcome::{LeastSquares, Levels, best_law};
use super::regressors::{Regressor, add_index};
use super::table::Mechanisms;
use super::terms::{Line, Term};
use super::{Family, Mechanism, count};
use crate::data::Column;
use crate::runtime::{Result, memory};
use ndarray::{ArrayView1, aview1};
use std::ops::Range;

/// Whole numbers with no pile of ties are taken for counts if their noise has about Poisson's variance.
const POISSON_DISPERSION: Range<f64> = 0.7..1.4;

pub struct Equation<'a> {
    pub mechanisms: &'a Mechanisms,
    pub table: &'a [&'a [f64]],
    pub family: Family,
    /// The node's column as it was read.
    pub cells: ArrayView1<'a, f64>,
    /// The category with the most labels must come first.
    pub given: Vec<Regressor<'a>>,
}

impl Equation<'_> {
    /// An additive mechanism has these `slopes` on the parents' columns, and no others. Any other has its
    /// own, on what is given and then on those columns.
    pub fn mechanism(&self, slopes: Vec<f64>) -> Result<Mechanism> {
        let (mechanisms, family) = (self.mechanisms, &self.family);
        let columns = &family.members[..slopes.len()];
        let regressors = Vec::from_iter(columns.iter().map(|&column| Regressor::Numbers(self.table[column])));
        let fit = LeastSquares { regressors, slopes, ..self.least_squares() };
        let outcome = mechanisms.outcome(family.node);
        let may_be_count = self.cells.iter().all(|&cell| cell.is_nan() || count::is_possible(cell));
        let is_continuous = outcome.discrete.is_none();
        if is_continuous && (!may_be_count || fit.regressors.len() + self.given.len() == 0) {
            return outcome.additive(&fit);
        }
        if !is_continuous && outcome.may_be_additive() && outcome.fit(&self.least_squares())?.0.is_additive()
        {
            return outcome.additive(&fit);
        }
        let levels = Levels::new(self.cells).without(&fit.gaps);
        let Some(mut found) = self.fit_law(&levels, &fit)? else { return outcome.additive(&fit) };
        if found.slopes.ncols() == 1 {
            let mut index = memory::filled(0.0, self.cells.len())?;
            add_index(
                &[&self.given[..], &fit.regressors].concat(),
                &found.slopes.column(0).to_vec(),
                0,
                &mut index,
            );
            found.law.match_marginal(&levels, &index)?;
            if is_continuous && !POISSON_DISPERSION.contains(&self.dispersion(&found, &levels, &index)?) {
                return outcome.additive(&fit);
            }
        }
        Ok(found)
    }

    /// For a node that is not additive: twice the log-likelihood that its parents add, what a smooth curve in
    /// each of the `tried` adds to that, and how many parameters a curve has.
    pub fn bends(&self, tried: &[usize]) -> Result<(f64, Vec<f64>, usize)> {
        let (fit, width) = (self.least_squares(), self.mechanisms.moments.columns[self.family.node].len());
        let levels = Levels::new(self.cells).without(&fit.gaps);
        let gain = |fit: &LeastSquares| {
            Ok(levels.count() as f64 * self.fit_law(&levels, fit)?.map_or(0.0, |own| own.gain))
        };
        let alone = LeastSquares {
            regressors: Vec::new(),
            slopes: Vec::new(),
            log_left: 0.0,
            ..self.least_squares()
        };
        let (straight, baseline) = (gain(&fit)?, gain(&alone)?.max(0.0));
        let added = |&parent: &usize| {
            // Far rows would have the curve to themselves.
            let pulled_in = memory::collect(self.table[parent].iter().map(|value| value.clamp(-3.0, 3.0)))?;
            let powers = Term::Powers(Line::new(0, &Column::new(&pulled_in)?), (f64::MIN, f64::MAX));
            let curve = powers.regressors(&[aview1(&pulled_in)])?;
            let mut curved = self.least_squares();
            curved.regressors.extend(curve.iter().map(|values| Regressor::Numbers(values)));
            curved.slopes.extend(curve.iter().map(|_| 0.0));
            Ok((gain(&curved)? - straight).max(0.0))
        };
        Ok(((straight - baseline).max(0.0), tried.iter().map(added).collect::<Result<_>>()?, 2 * width))
    }

    fn least_squares(&self) -> LeastSquares<'_> {
        self.mechanisms.least_squares(self.table, &self.family, self.mechanisms.gaps_of(&self.family))
    }

    /// None if the rows have only one value.
    fn fit_law(&self, levels: &Levels, fit: &LeastSquares) -> Result<Option<Mechanism>> {
        if levels.values.len() < 2 {
            return Ok(None);
        }
        let regressors = [&self.given[..], &fit.regressors].concat();
        let Some(discrete) = &self.mechanisms.outcome(self.family.node).discrete else {
            return count::fit(levels, &regressors).map(Some);
        };
        let mut guess = vec![0.0; self.given.iter().map(Regressor::slope_count).sum()];
        guess.extend(&fit.slopes);
        best_law(levels, discrete.is_category, &regressors, &guess, fit.log_left.exp()).map(Some)
    }

    /// The variance of the noise.
    fn dispersion(&self, mechanism: &Mechanism, levels: &Levels, index: &[f64]) -> Result<f64> {
        let noise = mechanism.residuals(aview1(index).insert_axis(ndarray::Axis(1)), self.cells)?;
        let squares: f64 = levels.rows.iter().flatten().map(|&row| noise[row] * noise[row]).sum();
        Ok(squares / levels.count().saturating_sub(mechanism.slopes.nrows() + 1) as f64)
    }
}
