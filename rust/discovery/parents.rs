//! A variable's parents among its predecessors, chosen on the correlation matrix.

use crate::simd::add_scaled;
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
}

#[derive(Clone)]
pub struct Selection {
    /// In increasing order, each with its least-squares slope.
    pub parents: Vec<(usize, f64)>,
    /// Every candidate that came in. Without any other, the selection would be the same.
    pub tried: Vec<usize>,
}

impl Selector {
    /// What a parent must take off `n log(residual variance)`.
    pub fn penalty(&self) -> f64 {
        ((self.rows * self.correlations.nrows()) as f64).ln()
    }

    pub fn select(&self, node: usize, predecessors: impl Iterator<Item = usize>) -> Selection {
        let candidates: Vec<usize> = predecessors.filter(|&cause| !self.forbidden[[cause, node]]).collect();
        let tried = self.grow(node, &candidates);
        Selection { parents: self.shrink(node, tried.clone()), tried }
    }

    /// Forward selection, by a Cholesky factorisation that pivots on the best candidate.
    fn grow(&self, node: usize, candidates: &[usize]) -> Vec<usize> {
        let against =
            |other: usize| candidates.iter().map(|&c| self.correlations[[other, c]]).collect::<Vec<_>>();
        let (mut covariances, mut variances, mut unexplained) =
            (against(node), vec![1.0; candidates.len()], 1.0);
        let mut required = (0..candidates.len()).filter(|&c| self.required[[candidates[c], node]]);
        let least_share = -(-ENTRY_SHARE * self.penalty() / self.rows as f64).exp_m1();
        let (mut chosen, mut factors) = (Vec::new(), Vec::<Vec<f64>>::new());
        // Selection needs rows to spare, or it would fit the noise exactly.
        let most = self.rows / 2;
        while let Some(best) = required.next().or_else(|| {
            let (mut best, mut gain) = (None, least_share * f64::max(unexplained, DETERMINED));
            for (c, (&covariance, &variance)) in covariances.iter().zip(&variances).enumerate() {
                if covariance * covariance > gain * variance && variance > DETERMINED {
                    (best, gain) = (Some(c), covariance * covariance / variance);
                }
            }
            best.filter(|_| chosen.len() < most)
        }) {
            let mut factor = against(candidates[best]);
            factors.iter().for_each(|earlier| add_scaled(&mut factor, -earlier[best], earlier));
            let scale = variances[best].sqrt().recip();
            let explained = covariances[best] * scale;
            for ((factor, covariance), variance) in
                factor.iter_mut().zip(&mut covariances).zip(&mut variances)
            {
                *factor *= scale;
                *covariance -= explained * *factor;
                *variance -= *factor * *factor;
            }
            variances[best] = 0.0;
            unexplained -= explained * explained;
            chosen.push(candidates[best]);
            factors.push(factor);
        }
        chosen
    }

    /// Backward elimination, by the sweep operator.
    fn shrink(&self, node: usize, mut members: Vec<usize>) -> Vec<(usize, f64)> {
        members.sort_unstable();
        members.push(node);
        let (size, last) = (members.len(), members.len() - 1);
        let mut swept: Vec<f64> =
            members.iter().flat_map(|&a| members.iter().map(move |&b| self.correlations[[a, b]])).collect();
        (0..last).for_each(|pivot| sweep(&mut swept, size, pivot));
        let (mut kept, least_share) =
            ((0..last).collect::<Vec<_>>(), (self.penalty() / self.rows as f64).exp_m1());
        loop {
            let loss = |k: usize| swept[k * size + last].powi(2) / swept[k * size + k];
            let optional = kept.iter().copied().filter(|&k| !self.required[[members[k], node]]);
            match optional.min_by(|&a, &b| loss(a).total_cmp(&loss(b))) {
                Some(weakest) if loss(weakest) < least_share * swept[last * size + last] => {
                    sweep(&mut swept, size, weakest);
                    kept.retain(|&k| k != weakest);
                }
                _ => return kept.iter().map(|&k| (members[k], swept[k * size + last])).collect(),
            }
        }
    }
}

/// Brings a regressor into the fit, or takes it out again.
fn sweep(matrix: &mut [f64], size: usize, pivot: usize) {
    let scale = matrix[pivot * size + pivot].recip();
    matrix[pivot * size + pivot] = 1.0;
    let pivot_row: Vec<f64> = matrix[pivot * size..][..size].iter().map(|entry| entry * scale).collect();
    for row in matrix.chunks_mut(size) {
        let factor = std::mem::take(&mut row[pivot]);
        row.iter_mut().zip(&pivot_row).for_each(|(entry, pivot)| *entry -= factor * pivot);
    }
    matrix[pivot * size..][..size].copy_from_slice(&pivot_row);
}
