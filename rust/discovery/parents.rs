//! A node's parents among its predecessors, chosen on the correlation matrix.

use crate::regression::{Forward, MATRIX_ROUNDING, Sweep, negligible};
use crate::runtime::simd::vectorized;
use ndarray::Array2;

/// Candidates come in at this share of the penalty that they must pay to stay. That lets in those
/// that matter only together, nearly as backward elimination from all would, in far less time.
const ENTRY_SHARE: f64 = 0.4;
/// What each parameter of an edge beyond the first adds to its penalty.
const PER_PARAMETER: f64 = 2.5;
/// A candidate with this many times the rows of a chosen parent gets a selection without that parent.
const FULLER: f64 = 1.5;
/// A fit on under this share of the rows is thin.
const TRUSTED_SHARE: f64 = 0.1;
/// An edge that pays its penalty this many times over is seldom lost by chance.
const AMPLE: f64 = 2.5;

pub struct Selector {
    /// Of the columns. Node i has column i, and a category has further ones after those.
    pub correlations: Array2<f64>,
    pub columns: Vec<Vec<usize>>,
    /// Per node, its required and its forbidden parents, in rising order.
    pub required: Vec<Vec<usize>>,
    pub forbidden: Vec<Vec<usize>>,
    /// How many rows the best-informed correlation is worth.
    pub rows: f64,
    /// With missing cells: per pair of nodes, the share of `rows` that their correlation is worth.
    pub shares: Option<Array2<f64>>,
    /// What a parent must take off `rows * log(residual variance)`.
    pub penalty: f64,
}

/// A node's least-squares fit on its parents.
#[derive(Clone)]
pub struct Family {
    pub node: usize,
    /// In rising order.
    pub parents: Vec<usize>,
    /// The regressors' columns and then the node's own, as `fit` numbers them.
    pub members: Vec<usize>,
    /// The places in `members` of the regressors that are not redundant.
    pub used: Vec<usize>,
    pub fit: Sweep,
    /// The logarithm of the share of the node's (generalised) variance that is left.
    pub log_left: f64,
}

impl Family {
    /// Of the node's last column.
    pub fn slopes(&self) -> impl Iterator<Item = (usize, f64)> {
        self.used.iter().map(|&place| (self.members[place], self.fit.at(place, self.members.len() - 1)))
    }

    pub fn without(&self, parent: usize) -> Vec<usize> {
        self.parents.iter().copied().filter(|&other| other != parent).collect()
    }
}

impl Selector {
    pub fn family(&self, node: usize, mut parents: Vec<usize>) -> Family {
        parents.sort_unstable();
        let members =
            Vec::from_iter(parents.iter().chain([&node]).flat_map(|&node| &self.columns[node]).copied());
        self.family_from(Sweep::new(&self.correlations.view(), &members), node, parents, members)
    }

    /// `fit` holds the correlations of `members`.
    pub fn family_from(
        &self,
        mut fit: Sweep,
        node: usize,
        parents: Vec<usize>,
        members: Vec<usize>,
    ) -> Family {
        let first = members.len() - self.columns[node].len();
        let (before, least) = (fit.log_determinant(first..members.len()), negligible(MATRIX_ROUNDING));
        let used = fit.bring_in(0..first, least);
        let log_left = fit.log_determinant(first..members.len()) - before;
        Family { node, parents, members, used, fit, log_left }
    }

    pub fn parameters(&self, node: usize, parent: usize) -> usize {
        self.columns[node].len() * self.columns[parent].len()
    }

    pub fn edge_cost(&self, node: usize, parent: usize) -> f64 {
        self.penalty + PER_PARAMETER * (self.parameters(node, parent) - 1) as f64
    }

    pub fn cost(&self, family: &Family) -> f64 {
        let penalties: f64 = family.parents.iter().map(|&parent| self.edge_cost(family.node, parent)).sum();
        penalties / self.credit(family.node, &family.parents)
    }

    /// How far the search trusts a fit. A thin one gains much by chance; but to discount every fit by its
    /// share would turn edges round, to keep columns with gaps from being parents.
    pub fn credit(&self, node: usize, parents: &[usize]) -> f64 {
        (self.share(node, parents) / TRUSTED_SHARE).min(1.0)
    }

    /// The share of `rows` that a fit is worth: that of its thinnest pair, and at least one row.
    pub fn share(&self, node: usize, parents: &[usize]) -> f64 {
        let Some(shares) = &self.shares else { return 1.0 };
        let mut least = shares[[node, node]];
        for (place, &parent) in parents.iter().enumerate() {
            for &other in parents[..place].iter().chain([&node]) {
                least = least.min(shares[[parent, other]]);
            }
        }
        least.max(self.rows.max(1.0).recip())
    }

    /// Minus twice the Gaussian log-likelihood, plus the penalties.
    pub fn score(&self, family: &Family) -> f64 {
        self.rows * family.log_left + self.cost(family)
    }

    /// The share of the variance that a candidate must explain to come in. Among many candidates, more
    /// would do so by chance.
    pub fn entry_share(&self) -> f64 {
        let entry =
            (ENTRY_SHARE * self.penalty).max(2.0 * (self.columns.len() as f64).ln() - 2.0).min(self.penalty);
        -(-entry / self.rows).exp_m1()
    }

    pub fn allows(&self, cause: usize, effect: usize) -> bool {
        self.forbidden[effect].binary_search(&cause).is_err()
            && self.shares.as_ref().is_none_or(|shares| shares[[cause, effect]] > 0.0)
    }

    /// Whether `candidate` would explain this share of what the family leaves. It takes no pass over the others.
    pub fn would_enter(&self, family: &Family, candidate: usize, share: f64) -> bool {
        let Family { members, used, fit, .. } = family;
        let explains = |&column: &usize| {
            let row = self.correlations.row(column);
            (members.len() - self.columns[family.node].len()..members.len()).any(|own| {
                let covariance =
                    row[members[own]] - used.iter().map(|&i| fit.at(i, own) * row[members[i]]).sum::<f64>();
                let shared = |&i: &usize| {
                    row[members[i]] * used.iter().map(|&j| fit.at(i, j) * row[members[j]]).sum::<f64>()
                };
                covariance * covariance
                    > share * fit.at(own, own) * (1.0 - used.iter().map(shared).sum::<f64>())
            })
        };
        self.columns[candidate].iter().any(explains) && self.allows(candidate, family.node)
    }

    /// Forward selection among `predecessors` from `start`, and then backward elimination.
    pub fn select(&self, node: usize, start: &[usize], predecessors: &[usize]) -> Family {
        let chosen = self.grow(node, start, predecessors);
        // Beside a nearly empty parent, the others are judged on its few rows, and could be lost.
        let is_required = |cause: &usize| self.required[node].contains(cause);
        let share = |cause: &usize| self.share(node, &[*cause]);
        let thinnest = chosen.iter().filter(|cause| !is_required(cause)).map(share).fold(1.0, f64::min);
        let family = self.shrink(self.family(node, chosen));
        if FULLER * thinnest > self.share(node, &[]) {
            return family;
        }
        let fuller = |causes: &[usize]| {
            let is_kept = |cause: &usize| is_required(cause) || share(cause) > FULLER * thinnest;
            Vec::from_iter(causes.iter().copied().filter(is_kept))
        };
        let rival = self.select(node, &fuller(start), &fuller(predecessors));
        let is_better = self.score(&family) <= self.score(&rival) && self.may_displace(&family, &rival);
        if is_better { family } else { rival }
    }

    /// Whether a family has the rows to show that it does without those parents of `rival` that it lacks.
    fn may_displace(&self, family: &Family, rival: &Family) -> bool {
        let node = family.node;
        let rows = self.rows * self.share(node, &family.parents);
        let would_show =
            |parent: usize| self.loss(rival, parent, rows) > AMPLE * self.edge_cost(node, parent);
        self.credit(node, &family.parents) >= self.credit(node, &rival.parents)
            || rival.parents.iter().all(|&parent| family.parents.contains(&parent) || would_show(parent))
    }

    fn grow(&self, node: usize, start: &[usize], predecessors: &[usize]) -> Vec<usize> {
        let mut candidates = predecessors.to_vec();
        if !self.forbidden[node].is_empty() || self.shares.is_some() {
            candidates.retain(|cause| self.allows(*cause, node) || self.required[node].contains(cause));
        }
        let (mut owners, mut chosen) = (Vec::new(), [start, &self.required[node]].concat());
        if self.correlations.nrows() > self.columns.len() {
            owners =
                candidates.iter().flat_map(|&node| self.columns[node].iter().map(move |_| node)).collect();
            candidates = candidates.iter().flat_map(|&node| &self.columns[node]).copied().collect();
        }
        let owners = if owners.is_empty() { &candidates } else { &owners };
        let (correlations, mut fit, share) =
            (self.correlations.view(), Forward::default(), self.entry_share());
        vectorized!(|simd| for &response in &self.columns[node] {
            fit.start(&correlations, response, &candidates);
            for &parent in &chosen {
                let first =
                    owners.iter().position(|&owner| owner == parent).expect("a parent is a predecessor");
                for place in first..first + self.columns[parent].len() {
                    if fit.varies(place) {
                        fit.take(simd, &correlations, &candidates, place);
                    }
                }
            }
            // Selection needs rows to spare, or it would fit the noise exactly.
            while (chosen.len() as f64) < self.rows / 2.0
                && let Some(best) =
                    fit.most_explaining(simd, share * fit.unexplained.max(negligible(MATRIX_ROUNDING)))
            {
                fit.take(simd, &correlations, &candidates, best);
                chosen.push(owners[best]);
            }
        });
        chosen.sort_unstable();
        chosen.dedup();
        chosen
    }

    /// What `rows * log(residual variance)` would grow by without this parent.
    pub fn loss(&self, family: &Family, parent: usize, rows: f64) -> f64 {
        let Family { node, members, used, fit, .. } = family;
        if self.parameters(*node, parent) > 1 {
            let mut fit = fit.clone();
            used.iter()
                .filter(|&&place| self.columns[parent].contains(&members[place]))
                .for_each(|&place| fit.toggle(place));
            let own = || members.len() - self.columns[*node].len()..members.len();
            return rows * (fit.log_determinant(own()) - family.fit.log_determinant(own()));
        }
        let (last, place) = (members.len() - 1, used.iter().find(|&&place| members[place] == parent));
        place.map_or(0.0, |&k| {
            rows * (fit.at(k, last).powi(2) / (fit.at(k, k) * fit.at(last, last).max(1e-16))).ln_1p()
        })
    }

    /// The parent that falls furthest short of its penalty, if any does. A `loss` is on all of `rows`.
    pub fn weakest(&self, family: &Family, loss: impl Fn(usize) -> f64) -> Option<usize> {
        let optional = family.parents.iter().filter(|parent| !self.required[family.node].contains(parent));
        let share = self.share(family.node, &family.parents);
        let surplus =
            optional.map(|&parent| (share * loss(parent) - self.edge_cost(family.node, parent), parent));
        surplus
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .filter(|(surplus, _)| *surplus < 0.0)
            .map(|(_, parent)| parent)
    }

    fn shrink(&self, mut family: Family) -> Family {
        while let Some(parent) = self.weakest(&family, |parent| self.loss(&family, parent, self.rows)) {
            family.log_left += self.loss(&family, parent, 1.0);
            family.parents.retain(|&other| other != parent);
            for place in
                family.used.extract_if(.., |place| self.columns[parent].contains(&family.members[*place]))
            {
                family.fit.toggle(place);
            }
        }
        family
    }
}
