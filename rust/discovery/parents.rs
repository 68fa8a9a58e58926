//! A variable's parents among its predecessors, chosen on the correlation matrix.

use crate::simd::{Aligned, LANES, load, splat, vectorized};
use fearless_simd::prelude::*;
use ndarray::Array2;

/// Candidates come in at this share of the penalty that they must pay to stay. That lets in those
/// that matter only together, nearly as backward elimination from all would, in far less time.
const ENTRY_SHARE: f64 = 0.4;
/// A variance left below this is rounding error.
const DETERMINED: f64 = 1e-14;

pub struct Selector {
    pub correlations: Array2<f64>,
    /// Both are indexed `[cause, effect]`.
    pub required: Array2<bool>,
    pub forbidden: Array2<bool>,
    pub rows: usize,
    /// What a parent must take off `n log(residual variance)`.
    pub penalty: f64,
}

#[derive(Clone)]
pub struct Selection {
    /// In increasing order, each with its least-squares slope.
    pub parents: Vec<(usize, f64)>,
    /// Every candidate that came in. Without any other, the selection would be the same.
    pub tried: Vec<usize>,
}

impl Selector {
    pub fn select(&self, node: usize, predecessors: impl Iterator<Item = usize>) -> Selection {
        let candidates: Vec<usize> = predecessors.filter(|&cause| !self.forbidden[[cause, node]]).collect();
        let tried = self.grow(node, &candidates);
        Selection { parents: self.shrink(node, tried.clone()), tried }
    }

    /// The correlations of `node` with `others`, padded with zeros.
    #[inline(always)]
    fn append_row(&self, node: usize, others: &[usize], out: &mut Vec<Aligned>) {
        let row = self.correlations.row(node).to_slice().expect("rows are contiguous");
        let block = |some: &[usize]| {
            Aligned(std::array::from_fn(|lane| some.get(lane).map_or(0.0, |&other| row[other])))
        };
        out.extend(others.chunks(LANES).map(block));
    }

    /// Forward selection, by a Cholesky factorisation that pivots on the best candidate.
    fn grow(&self, node: usize, candidates: &[usize]) -> Vec<usize> {
        let width = candidates.len().div_ceil(LANES);
        let (mut covariances, mut variances, mut unexplained) =
            (Vec::new(), vec![Aligned([1.0; LANES]); width], 1.0);
        self.append_row(node, candidates, &mut covariances);
        let mut required = (0..candidates.len()).filter(|&c| self.required[[candidates[c], node]]);
        let least_share = -(-ENTRY_SHARE * self.penalty / self.rows as f64).exp_m1();
        let (mut chosen, mut factors) = (Vec::new(), Vec::with_capacity(8 * width));
        vectorized!(|simd| loop {
            let least = least_share * f64::max(unexplained, DETERMINED);
            // Selection needs rows to spare, or it would fit the noise exactly.
            let free = most_explaining(simd, &covariances, &variances, least)
                .filter(|_| chosen.len() < self.rows / 2);
            let Some(best) = required.next().or(free) else { return chosen };
            self.append_row(candidates[best], candidates, &mut factors);
            let (earlier, factor) = factors.split_at_mut(chosen.len() * width);
            for earlier in earlier.chunks(width) {
                subtract(simd, factor, entry(earlier, best), earlier);
            }
            let scale = entry(&variances, best).sqrt().recip();
            let explained = entry(&covariances, best) * scale;
            for (Aligned(factor), Aligned(variance)) in factor.iter_mut().zip(&mut variances) {
                let scaled = load(simd, factor) * scale;
                scaled.store_array(factor);
                scaled.mul_add(-scaled, load(simd, variance)).store_array(variance);
            }
            subtract(simd, &mut covariances, explained, factor);
            variances[best / LANES].0[best % LANES] = 0.0;
            unexplained -= explained * explained;
            chosen.push(candidates[best]);
        })
    }

    /// Backward elimination, by the sweep operator.
    fn shrink(&self, node: usize, mut members: Vec<usize>) -> Vec<(usize, f64)> {
        members.sort_unstable();
        members.push(node);
        let (width, last) = (members.len().div_ceil(LANES), members.len() - 1);
        let mut swept = Vec::with_capacity(members.len() * width);
        members.iter().for_each(|&member| self.append_row(member, &members, &mut swept));
        (0..last).for_each(|pivot| sweep(&mut swept, width, pivot));
        let (mut kept, least_share) =
            ((0..last).collect::<Vec<_>>(), (self.penalty / self.rows as f64).exp_m1());
        loop {
            let at = |row: usize, column: usize| entry(&swept[row * width..], column);
            let optional = kept.iter().filter(|&&k| !self.required[[members[k], node]]);
            match optional.map(|&k| (at(k, last).powi(2) / at(k, k), k)).min_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((loss, weakest)) if loss < least_share * at(last, last) => {
                    sweep(&mut swept, width, weakest);
                    kept.retain(|&k| k != weakest);
                }
                _ => return kept.iter().map(|&k| (members[k], at(k, last))).collect(),
            }
        }
    }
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

/// The candidate that would explain the most variance, if that is over `least`.
#[inline(always)]
fn most_explaining<S: Simd>(
    simd: S,
    covariances: &[Aligned],
    variances: &[Aligned],
    least: f64,
) -> Option<usize> {
    let (mut gains, mut blocks) = (splat(simd, least), splat(simd, -1.0));
    for (block, (Aligned(covariance), Aligned(variance))) in covariances.iter().zip(variances).enumerate() {
        let (covariance, variance) = (load(simd, covariance), load(simd, variance));
        let gain = covariance * covariance / variance;
        let better = gain.simd_gt(gains) & variance.simd_gt(DETERMINED);
        (gains, blocks) = (better.select(gain, gains), better.select(splat(simd, block as f64), blocks));
    }
    let most = gains.reduce_max();
    (0..LANES)
        .find(|&lane| gains[lane] == most && most > least)
        .map(|lane| blocks[lane] as usize * LANES + lane)
}

/// Brings a regressor into the fit, or takes it out again.
fn sweep(matrix: &mut [Aligned], width: usize, pivot: usize) {
    let (before, rest) = matrix.split_at_mut(pivot * width);
    let (pivot_row, after) = rest.split_at_mut(width);
    let (block, lane) = (pivot / LANES, pivot % LANES);
    let scale = std::mem::replace(&mut pivot_row[block].0[lane], 1.0).recip();
    vectorized!(|simd| {
        pivot_row.iter_mut().for_each(|Aligned(entries)| *entries = entries.map(|entry| entry * scale));
        for rows in [before, after] {
            for row in rows.chunks_exact_mut(width) {
                let factor = row[block].0[lane];
                subtract(simd, row, factor, pivot_row);
                row[block].0[lane] = -factor * scale;
            }
        }
    });
}
