//! A variable's parents among its predecessors, chosen on the correlation matrix.

use crate::regression::{Forward, MATRIX_ROUNDING, Sweep, negligible};
use crate::runtime::simd::vectorized;
use ndarray::Array2;

/// Candidates come in at this share of the penalty that they must pay to stay. That lets in those
/// that matter only together, nearly as backward elimination from all would, in far less time.
const ENTRY_SHARE: f64 = 0.4;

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

    /// Forward selection.
    fn grow(&self, node: usize, candidates: &[usize]) -> Vec<usize> {
        let (correlations, mut fit, mut chosen) = (self.correlations.view(), Forward::default(), Vec::new());
        let mut required = (0..candidates.len()).filter(|&c| self.required[[candidates[c], node]]);
        let least_share = -(-ENTRY_SHARE * self.penalty / self.rows as f64).exp_m1();
        fit.start(&correlations, node, candidates);
        vectorized!(|simd| loop {
            let least = least_share * fit.unexplained.max(negligible(MATRIX_ROUNDING));
            // Selection needs rows to spare, or it would fit the noise exactly.
            let free = fit.most_explaining(simd, least).filter(|_| chosen.len() < self.rows / 2);
            let Some(best) = required.next().or(free) else { return chosen };
            fit.take(simd, &correlations, candidates, best);
            chosen.push(candidates[best]);
        })
    }

    /// Backward elimination.
    fn shrink(&self, node: usize, mut members: Vec<usize>) -> Vec<(usize, f64)> {
        members.sort_unstable();
        members.push(node);
        let (mut fit, last) = (Sweep::new(&self.correlations.view(), &members), members.len() - 1);
        (0..last).for_each(|pivot| fit.toggle(pivot));
        let (mut kept, least_share) = (Vec::from_iter(0..last), (self.penalty / self.rows as f64).exp_m1());
        loop {
            let optional = kept.iter().filter(|&&k| !self.required[[members[k], node]]);
            match optional
                .map(|&k| (fit.at(k, last).powi(2) / fit.at(k, k), k))
                .min_by(|a, b| a.0.total_cmp(&b.0))
            {
                Some((loss, weakest)) if loss < least_share * fit.at(last, last) => {
                    fit.toggle(weakest);
                    kept.retain(|&k| k != weakest);
                }
                _ => return kept.iter().map(|&k| (members[k], fit.at(k, last))).collect(),
            }
        }
    }
}
