//! A node's parents among its predecessors, chosen on the correlation matrix.

use super::search::{Parented, Selection};
use crate::mechanism::{Family, Moments};
use crate::regression::{Forward, MATRIX_ROUNDING, negligible};
use crate::runtime::simd::vectorized;
use crate::runtime::{Result, parallel};

/// Candidates come in at this share of the penalty that they must pay to stay. That lets in those
/// that matter only together, nearly as backward elimination from all would, in far less time.
const ENTRY_SHARE: f64 = 0.4;
/// What each parameter of an edge beyond the first adds to its penalty, and to what it takes to come in.
/// Chance gives 1.
const PER_PARAMETER: f64 = 2.5;
const ENTRY_PER_PARAMETER: f64 = 1.75;
/// A candidate with this many times the rows of a chosen parent gets a selection without that parent.
const FULLER: f64 = 1.5;
/// An edge that pays its penalty this many times over is seldom lost by chance.
const AMPLE: f64 = 2.5;

pub struct Knowledge {
    /// Per node, in rising order: its required and its forbidden parents, and what must come before it.
    pub required: Vec<Vec<usize>>,
    pub forbidden: Vec<Vec<usize>>,
    pub earlier: Vec<Vec<usize>>,
    /// So many nodes at the start of any order have no parents and never move.
    pub fixed: usize,
}

pub struct Selector<'a> {
    pub moments: &'a Moments,
    pub knowledge: &'a Knowledge,
    /// What a parent must take off `rows * log(residual variance)`.
    pub penalty: f64,
    /// What a candidate must take off to come in, and the share of the variance that does so.
    entry: f64,
    entry_share: f64,
}

impl<'a> Selector<'a> {
    pub fn new(moments: &'a Moments, knowledge: &'a Knowledge, penalty: f64) -> Self {
        // Among many candidates, more would come in by chance.
        let by_chance = 2.0 * (moments.columns.len() as f64).ln() - 2.0;
        let entry = (ENTRY_SHARE * penalty).max(by_chance).min(penalty);
        Self { moments, knowledge, penalty, entry, entry_share: -(-entry / moments.rows).exp_m1() }
    }

    pub fn edge_cost(&self, node: usize, parent: usize) -> f64 {
        self.penalty + PER_PARAMETER * (self.moments.parameters(node, parent) - 1) as f64
    }

    pub fn cost(&self, family: &Family) -> f64 {
        let penalties: f64 = family.parents.iter().map(|&parent| self.edge_cost(family.node, parent)).sum();
        penalties / self.moments.credit(family.node, &family.parents)
    }

    /// Minus twice the Gaussian log-likelihood, plus the penalties.
    pub fn score(&self, family: &Family) -> f64 {
        self.moments.rows * family.log_left + self.cost(family)
    }

    pub fn is_required(&self, cause: usize, effect: usize) -> bool {
        self.knowledge.required[effect].contains(&cause)
    }

    fn entry_surplus(&self, family: &Family, candidate: usize) -> f64 {
        let gain = -self.moments.rows * (-self.moments.explained(family, candidate).min(1.0)).ln_1p();
        gain - self.entry - ENTRY_PER_PARAMETER * (self.moments.parameters(family.node, candidate) - 1) as f64
    }

    /// Whether a family has the rows to show that it does without those parents of `rival` that it lacks.
    fn may_displace(&self, family: &Family, rival: &Family) -> bool {
        let (node, moments) = (family.node, self.moments);
        let rows = moments.rows * moments.share(node, &family.parents);
        let would_show =
            |parent: usize| rows * moments.loss(rival, parent) > AMPLE * self.edge_cost(node, parent);
        moments.credit(node, &family.parents) >= moments.credit(node, &rival.parents)
            || rival.parents.iter().all(|&parent| family.parents.contains(&parent) || would_show(parent))
    }

    /// Edges of one parameter are sought all at once. Those of a category are tried one by one.
    fn grow(&self, node: usize, start: &[usize], predecessors: &[usize]) -> Result<Family> {
        let (mut lines, mut wide) = (predecessors.to_vec(), Vec::new());
        if !self.knowledge.forbidden[node].is_empty() || self.moments.shares.is_some() {
            lines.retain(|&cause| self.allows(cause, node) || self.is_required(cause, node));
        }
        if self.moments.correlations.nrows() > self.moments.columns.len() {
            wide.extend(lines.extract_if(.., |cause| self.moments.parameters(node, *cause) > 1));
        }
        let mut chosen = crate::data::sorted([start, &self.knowledge.required[node]].concat());
        loop {
            if !lines.is_empty() {
                self.add_lines(node, &lines, &mut chosen)?;
            }
            let family = self.moments.family(node, chosen)?;
            let mut best = (0.0, None);
            for &candidate in wide.iter().filter(|candidate| !family.parents.contains(candidate)) {
                parallel::poll()?;
                let surplus = self.entry_surplus(&family, candidate);
                if surplus > best.0 {
                    best = (surplus, Some(candidate));
                }
            }
            match best.1.filter(|_| self.has_rows_to_spare(family.rank())) {
                Some(candidate) => chosen = [&family.parents[..], &[candidate]].concat(),
                None => return Ok(family),
            }
        }
    }

    /// Without them, selection would fit the noise exactly.
    pub fn has_rows_to_spare(&self, regressors: usize) -> bool {
        (regressors as f64) < self.moments.rows / 2.0
    }

    /// Adds to `chosen` the `lines` that come in. The node must have one column.
    fn add_lines(&self, node: usize, lines: &[usize], chosen: &mut Vec<usize>) -> Result<()> {
        let (correlations, mut fit) = (self.moments.correlations.view(), Forward::default());
        let (mut candidates, mut places) = (lines.to_vec(), Vec::new());
        for &parent in chosen.iter() {
            if let Some(place) = lines.iter().position(|&line| line == parent) {
                places.push(place);
            } else {
                places.extend(candidates.len()..candidates.len() + self.moments.columns[parent].len());
                candidates.extend(&self.moments.columns[parent]);
            }
        }
        vectorized!(|simd| {
            fit.start(&correlations, node, &candidates);
            for (done, &place) in places.iter().enumerate() {
                if done > 100 {
                    parallel::poll()?;
                }
                if fit.varies(place) {
                    fit.take(simd, &correlations, &candidates, place);
                }
            }
            while self.has_rows_to_spare(chosen.len())
                && let Some(best) = fit.most_explaining(
                    simd,
                    self.entry_share * fit.unexplained.max(negligible(MATRIX_ROUNDING)),
                )
            {
                fit.take(simd, &correlations, &candidates, best);
                chosen.extend(lines.get(best));
            }
            Ok(())
        })
    }

    /// The parent that falls furthest short of its penalty, if any does. A `loss` is on all of `rows`.
    pub fn weakest(&self, family: &Family, loss: impl Fn(usize) -> f64) -> Option<usize> {
        let optional = family.parents.iter().filter(|&&parent| !self.is_required(parent, family.node));
        let share = self.moments.share(family.node, &family.parents);
        let surplus =
            optional.map(|&parent| (share * loss(parent) - self.edge_cost(family.node, parent), parent));
        surplus
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .filter(|(surplus, _)| *surplus < 0.0)
            .map(|(_, parent)| parent)
    }

    fn shrink(&self, mut family: Family) -> Result<Family> {
        let moments = self.moments;
        while let Some(parent) = self.weakest(&family, |parent| moments.rows * moments.loss(&family, parent))
        {
            if moments.parameters(family.node, parent) > 1 {
                parallel::poll()?;
            }
            moments.remove(&mut family, parent);
        }
        Ok(family)
    }
}

impl Parented for Family {
    fn node(&self) -> usize {
        self.node
    }

    fn parents(&self) -> &[usize] {
        &self.parents
    }
}

impl Selection for Selector<'_> {
    type Family = Family;

    fn knowledge(&self) -> &Knowledge {
        self.knowledge
    }

    fn penalty(&self) -> f64 {
        self.penalty
    }

    fn allows(&self, cause: usize, effect: usize) -> bool {
        self.knowledge.forbidden[effect].binary_search(&cause).is_err()
            && self.moments.shares.as_ref().is_none_or(|shares| shares[[cause, effect]] > 0.0)
    }

    fn would_enter(&self, family: &Family, candidate: usize) -> bool {
        let would_explain = match self.moments.parameters(family.node, candidate) {
            1 => self.moments.explained(family, candidate) > self.entry_share,
            _ => self.entry_surplus(family, candidate) > 0.0,
        };
        would_explain && self.allows(candidate, family.node)
    }

    /// Forward selection among `predecessors` from `start`, and then backward elimination.
    fn select(&self, node: usize, start: &[usize], predecessors: &[usize]) -> Result<Family> {
        let grown = self.grow(node, start, predecessors)?;
        // Beside a nearly empty parent, the others are judged on its few rows, and could be lost.
        let share = |cause: &usize| self.moments.share(node, &[*cause]);
        let optional = grown.parents.iter().filter(|&&cause| !self.is_required(cause, node));
        let thinnest = optional.map(share).fold(1.0, f64::min);
        let family = self.shrink(grown)?;
        if FULLER * thinnest > self.moments.share(node, &[]) {
            return Ok(family);
        }
        let fuller = |causes: &[usize]| {
            let is_kept = |cause: &usize| self.is_required(*cause, node) || share(cause) > FULLER * thinnest;
            Vec::from_iter(causes.iter().copied().filter(is_kept))
        };
        let rival = self.select(node, &fuller(start), &fuller(predecessors))?;
        let is_better = self.score(&family) <= self.score(&rival) && self.may_displace(&family, &rival);
        Ok(if is_better { family } else { rival })
    }
}
