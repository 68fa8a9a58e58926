//! Regressions from a correlation matrix alone, with no pass over the rows.

use super::negligible;
use crate::runtime::simd::{Aligned, LANES, load, splat, vectorized};
use crate::runtime::{Result, parallel};
use fearless_simd::prelude::*;
use ndarray::{ArrayView1, ArrayView2};

/// As a variance. A correlation matrix holds half as many digits as the rows do.
pub const MATRIX_ROUNDING: f64 = 4e-17;

/// The correlations of `node` with `others`, padded with zeros.
#[inline(always)]
fn append_row(correlations: &ArrayView2<f64>, node: usize, others: &[usize], out: &mut Vec<Aligned>) {
    let row = correlations.row(node).to_slice().expect("rows are contiguous");
    let block =
        |some: &[usize]| Aligned(std::array::from_fn(|lane| some.get(lane).map_or(0.0, |&other| row[other])));
    out.extend(others.chunks(LANES).map(block));
}

#[inline(always)]
fn entry(row: &[Aligned], column: usize) -> f64 {
    row[column / LANES].0[column % LANES]
}

/// `target -= factor * source`, on rows too short to be worth a call.
#[inline(always)]
fn subtract<S: Simd>(simd: S, target: &mut [Aligned], factor: f64, source: &[Aligned]) {
    for (Aligned(target), Aligned(source)) in target.iter_mut().zip(source) {
        load(simd, source).mul_add(-factor, load(simd, target)).store_array(target);
    }
}

/// The regression of some variables on those of them that are swept.
#[derive(Clone)]
pub struct Sweep {
    matrix: Vec<Aligned>,
    width: usize,
}

impl Sweep {
    pub fn new(correlations: &ArrayView2<f64>, members: &[usize]) -> Self {
        let width = members.len().div_ceil(LANES);
        let mut matrix = Vec::with_capacity(members.len() * width);
        members.iter().for_each(|&member| append_row(correlations, member, members, &mut matrix));
        Self { matrix, width }
    }

    /// The same regression with only these variables.
    pub fn select(&self, places: &[usize]) -> Self {
        let width = places.len().div_ceil(LANES);
        let mut matrix = vec![Aligned([0.0; LANES]); places.len() * width];
        for (row, &from) in matrix.chunks_mut(width.max(1)).zip(places) {
            for (column, &place) in places.iter().enumerate() {
                row[column / LANES].0[column % LANES] = self.at(from, place);
            }
        }
        Self { matrix, width }
    }

    /// The slope of `column` on a swept `row`; a residual covariance if neither is swept.
    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> f64 {
        entry(&self.matrix[row * self.width..], column)
    }

    /// Of the residual covariances of some variables that are not swept.
    pub fn log_determinant(&self, places: std::ops::Range<usize>) -> f64 {
        let least = negligible(MATRIX_ROUNDING);
        if places.len() == 1 {
            return self.at(places.start, places.start).max(least).ln();
        }
        let mut rest = self.select(&Vec::from_iter(places.clone()));
        let pivot = |place: usize| {
            let variance = rest.at(place, place).max(least);
            rest.bring_in([place], least);
            variance.ln()
        };
        (0..places.len()).map(pivot).sum()
    }

    /// Brings in those of the `regressors` that keep over this share of their variance, which began at 1.
    pub fn bring_in(&mut self, regressors: impl IntoIterator<Item = usize>, least: f64) -> Vec<usize> {
        let mut brought = Vec::new();
        for pivot in regressors {
            if self.at(pivot, pivot) > least {
                self.toggle(pivot);
                brought.push(pivot);
            }
        }
        brought
    }

    /// `bring_in`, where the regressors may be so many that the user could want to stop.
    pub fn bring_in_many(&mut self, regressors: std::ops::Range<usize>, least: f64) -> Result<Vec<usize>> {
        const BETWEEN_POLLS: usize = 16;
        let some = |first: usize| first..regressors.end.min(first + BETWEEN_POLLS);
        let mut brought = self.bring_in(some(regressors.start), least);
        for first in regressors.clone().step_by(BETWEEN_POLLS).skip(1) {
            parallel::poll()?;
            brought.extend(self.bring_in(some(first), least));
        }
        Ok(brought)
    }

    /// Brings a regressor into the fit, or takes it out again.
    pub fn toggle(&mut self, pivot: usize) {
        let (before, rest) = self.matrix.split_at_mut(pivot * self.width);
        let (pivot_row, after) = rest.split_at_mut(self.width);
        let (block, lane) = (pivot / LANES, pivot % LANES);
        let scale = std::mem::replace(&mut pivot_row[block].0[lane], 1.0).recip();
        vectorized!(|simd| {
            pivot_row.iter_mut().for_each(|Aligned(entries)| *entries = entries.map(|entry| entry * scale));
            for rows in [before, after] {
                for row in rows.chunks_exact_mut(self.width) {
                    let factor = row[block].0[lane];
                    subtract(simd, row, factor, pivot_row);
                    row[block].0[lane] = -factor * scale;
                }
            }
        });
    }
}

/// A Cholesky factorisation of many candidates, which computes only the rows that it pivots on.
#[derive(Default)]
pub struct Forward {
    /// Given the pivots: each candidate's covariance with the response, and its variance.
    covariances: Vec<Aligned>,
    variances: Vec<Aligned>,
    factors: Vec<Aligned>,
    pub unexplained: f64,
}

impl Forward {
    #[inline(always)]
    pub fn start(&mut self, correlations: &ArrayView2<f64>, response: usize, candidates: &[usize]) {
        [&mut self.covariances, &mut self.variances, &mut self.factors].into_iter().for_each(Vec::clear);
        append_row(correlations, response, candidates, &mut self.covariances);
        self.variances.resize(self.covariances.len(), Aligned([1.0; LANES]));
        self.factors.reserve(8 * self.covariances.len());
        self.unexplained = 1.0;
    }

    #[inline(always)]
    pub fn varies(&self, place: usize) -> bool {
        entry(&self.variances, place) > negligible(MATRIX_ROUNDING)
    }

    /// Takes in the candidate at `place`.
    #[inline(always)]
    pub fn take<S: Simd>(
        &mut self,
        simd: S,
        correlations: &ArrayView2<f64>,
        candidates: &[usize],
        place: usize,
    ) {
        let done = self.factors.len();
        append_row(correlations, candidates[place], candidates, &mut self.factors);
        let (earlier, factor) = self.factors.split_at_mut(done);
        for earlier in earlier.chunks(factor.len()) {
            subtract(simd, factor, entry(earlier, place), earlier);
        }
        let scale = entry(&self.variances, place).sqrt().recip();
        let explained = entry(&self.covariances, place) * scale;
        for (Aligned(factor), Aligned(variance)) in factor.iter_mut().zip(&mut self.variances) {
            let scaled = load(simd, factor) * scale;
            scaled.store_array(factor);
            scaled.mul_add(-scaled, load(simd, variance)).store_array(variance);
        }
        subtract(simd, &mut self.covariances, explained, factor);
        self.variances[place / LANES].0[place % LANES] = 0.0;
        self.unexplained -= explained * explained;
    }

    /// The place of the candidate that would explain the most variance, if that is over `least`.
    #[inline(always)]
    pub fn most_explaining<S: Simd>(&self, simd: S, least: f64) -> Option<usize> {
        let (mut gains, mut blocks) = (splat(simd, least), splat(simd, -1.0));
        for (block, (covariance, variance)) in self.covariances.iter().zip(&self.variances).enumerate() {
            let (covariance, variance) = (load(simd, &covariance.0), load(simd, &variance.0));
            let gain = covariance * covariance / variance;
            let better = gain.simd_gt(gains) & variance.simd_gt(negligible(MATRIX_ROUNDING));
            (gains, blocks) = (better.select(gain, gains), better.select(splat(simd, block as f64), blocks));
        }
        let most = gains.reduce_max();
        (0..LANES)
            .find(|&lane| gains[lane] == most && most > least)
            .map(|lane| blocks[lane] as usize * LANES + lane)
    }
}

/// The least variance that any variable has left, given those before it.
pub fn least_variance(correlations: ArrayView2<f64>) -> Result<f64> {
    let (all, mut fit, mut least) = (Vec::from_iter(0..correlations.nrows()), Forward::default(), 1.0f64);
    fit.start(&correlations, 0, &all);
    for &next in &all {
        parallel::poll()?;
        least = least.min(entry(&fit.variances, next));
        if !fit.varies(next) {
            break;
        }
        vectorized!(|simd| fit.take(simd, &correlations, &all, next));
    }
    Ok(least)
}

/// Per query of x, y and the conditioning columns: the partial correlation (0 where x or y is
/// determined) and the conditioning set's rank.
pub fn partial_correlations(
    correlations: ArrayView2<f64>,
    roundings: ArrayView1<f64>,
    queries: ArrayView2<i64>,
) -> Result<Vec<(f64, f64)>> {
    let size = queries.ncols();
    let chunks = parallel::map(queries.nrows().div_ceil(256), 256 * size.pow(3), |chunk| {
        let (mut fit, mut members) = (Forward::default(), vec![0; size]);
        let mut found = Vec::with_capacity(256);
        vectorized!(|simd| for index in chunk * 256..queries.nrows().min(chunk * 256 + 256) {
            members
                .iter_mut()
                .zip(queries.row(index))
                .for_each(|(member, &column)| *member = column as usize);
            let error = |place: usize| roundings[members[place]].powi(2) + MATRIX_ROUNDING;
            let (mut rank, mut carried) = (0.0, 0.0);
            fit.start(&correlations, members[0], &members);
            // A constant has no variance to begin with.
            (0..size).for_each(|place| {
                fit.variances[place / LANES].0[place % LANES] = correlations[[members[place]; 2]]
            });
            for place in 2..size {
                if entry(&fit.variances, place) > negligible(error(place) + carried) {
                    carried += error(place) / entry(&fit.variances, place);
                    fit.take(simd, &correlations, &members, place);
                    rank += 1.0;
                }
            }
            let [x, y] = [0, 1].map(|place| entry(&fit.variances, place));
            let free = x > negligible(error(0) + carried) && y > negligible(error(1) + carried);
            found.push((
                if free { (entry(&fit.covariances, 1) / (x * y).sqrt()).clamp(-1.0, 1.0) } else { 0.0 },
                rank,
            ));
        });
        Ok(found)
    })?;
    Ok(chunks.concat())
}
