//! A node's parents among its predecessors, where its equation may have curves.
//!
//! Least squares on one matrix proposes them, on each of the node's scales. The rows then score each proposal,
//! and drop the parents that do not pay.

use super::parents::{Knowledge, Selector};
use super::search::{Parented, Selection};
use crate::data::sorted;
use crate::mechanism::{Curves, Fit, Proposal, Proposals, Scale};
use crate::runtime::{Result, parallel};
use std::collections::HashMap;
use std::sync::{Arc, RwLock};

/// An offer is only a guess at a parent's worth, so it gets a try at this share of the edge's cost.
const ENTRY_SHARE: f64 = 0.7;
/// Selection ends after so many tries that came to nothing.
const MOST_FAILURES: usize = 2;

/// By parents, node and scale.
struct Memo<T>(RwLock<HashMap<Vec<usize>, Arc<T>>>);

impl<T> Memo<T> {
    fn get(&self, key: [&[usize]; 2], make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let key = key.concat();
        if let Some(known) = self.0.read().expect("no writer fails").get(&key) {
            return Ok(known.clone());
        }
        parallel::poll()?;
        let made = Arc::new(make()?);
        self.0.write().expect("no writer fails").insert(key, made.clone());
        Ok(made)
    }
}

/// All that has been fitted to a table so far.
pub struct Fits {
    pub curves: Arc<Curves>,
    matrix: Proposals,
    proposals: Memo<Proposal>,
    fits: Memo<Fit>,
}

impl Fits {
    pub fn new(curves: Arc<Curves>) -> Result<Self> {
        let (proposals, fits) = (Memo(RwLock::default()), Memo(RwLock::default()));
        Ok(Self { matrix: Proposals::new(&curves)?, curves, proposals, fits })
    }

    fn proposal(&self, node: usize, scale: Scale, parents: &[usize]) -> Result<Arc<Proposal>> {
        let scale = scale.guide();
        self.proposals.get([parents, &[node, scale as usize]], || {
            Ok(self.matrix.of(&self.curves, node, scale, parents))
        })
    }

    /// Without the rows that the family lacks, or the `others`.
    fn fit(
        &self,
        table: &[&[f64]],
        node: usize,
        scale: Scale,
        parents: &[usize],
        others: &[usize],
    ) -> Result<Arc<Fit>> {
        let mechanisms = &self.curves.mechanisms;
        let mut tail = others.to_vec();
        tail.retain(|other| !parents.contains(other) && !mechanisms.gaps_among(*other, &[]).is_empty());
        let named = [parents, &tail].concat();
        self.fits.get([&named, &[parents.len(), node, scale as usize]], || {
            let proposed = self.proposal(node, scale, parents)?;
            self.curves.fit(
                table,
                node,
                scale,
                parents,
                Some(&proposed),
                &mechanisms.gaps_among(node, &named),
            )
        })
    }

    /// On the best scale, and without the rows that any of the `others` lacks.
    pub fn gain(&self, table: &[&[f64]], node: usize, parents: &[usize], others: &[usize]) -> Result<f64> {
        let gain =
            |best: f64, &scale: &Scale| Ok(best.max(self.fit(table, node, scale, parents, others)?.gain));
        self.curves.scales(node).iter().try_fold(f64::NEG_INFINITY, gain)
    }
}

pub struct CurvedFamily {
    pub fit: Arc<Fit>,
    parents: Vec<usize>,
    /// One for each scale.
    proposals: Vec<Arc<Proposal>>,
    /// Lower is better.
    pub score: f64,
}

impl Parented for CurvedFamily {
    fn node(&self) -> usize {
        self.fit.node
    }

    fn parents(&self) -> &[usize] {
        &self.parents
    }
}

pub struct CurvedSelector<'a> {
    pub table: &'a [&'a [f64]],
    pub fits: &'a Fits,
    /// It knows what is allowed, and what an edge costs.
    pub lines: Selector<'a>,
}

impl CurvedSelector<'_> {
    /// The optional parent that falls furthest short of its edge's cost, if any does.
    fn weakest(&self, node: usize, parents: &[usize], worths: impl Iterator<Item = f64>) -> Option<usize> {
        let surpluses =
            parents.iter().zip(worths).map(|(&own, worth)| (worth - self.lines.edge_cost(node, own), own));
        let failing = surpluses.filter(|&(surplus, own)| surplus < 0.0 && !self.lines.is_required(own, node));
        failing.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, parent)| parent)
    }

    fn entry_surplus(&self, proposal: &Proposal, node: usize, candidate: usize) -> f64 {
        let rebate = (1.0 - ENTRY_SHARE) * self.lines.penalty;
        f64::from(proposal.offers[candidate]) - self.lines.edge_cost(node, candidate) + rebate
    }

    /// Stepwise selection by least squares. No candidate gets a second try, so it ends.
    fn propose(
        &self,
        node: usize,
        scale: Scale,
        mut parents: Vec<usize>,
        mut candidates: Vec<usize>,
    ) -> Result<Vec<usize>> {
        let (mut failures, mut latest) = (0, None);
        loop {
            let proposal = self.fits.proposal(node, scale, &parents)?;
            if let Some(weakest) = self.weakest(node, &parents, proposal.mean.worths()) {
                parents.retain(|&parent| parent != weakest);
                failures += usize::from(latest == Some(weakest));
                continue;
            }
            let open = candidates.iter().filter(|candidate| !parents.contains(candidate));
            let best = open
                .map(|&own| (self.entry_surplus(&proposal, node, own), own))
                .max_by(|a, b| a.0.total_cmp(&b.0));
            let may_go_on =
                failures < MOST_FAILURES && self.lines.has_rows_to_spare(2 * proposal.mean.rank());
            latest = best.filter(|(surplus, _)| *surplus > 0.0 && may_go_on).map(|(_, own)| own);
            let Some(next) = latest else { return Ok(parents) };
            candidates.retain(|&candidate| candidate != next);
            parents.insert(parents.partition_point(|&parent| parent < next), next);
        }
    }

    fn score(&self, fit: &Fit) -> f64 {
        let edges: f64 = fit.terms.iter().map(|term| self.lines.edge_cost(fit.node, term.parent)).sum();
        let moments = self.lines.moments;
        // A fit with gaps stands for all the rows, unless it is too thin to trust.
        let credit = moments.credit(fit.node, &fit.parents());
        (edges - fit.gain) * credit * credit * (moments.rows / fit.rows.max(1.0)).max(1.0)
    }

    /// The fit once the rows have dropped the parents that do not pay.
    fn pruned(&self, node: usize, scale: Scale, mut parents: Vec<usize>) -> Result<Arc<Fit>> {
        loop {
            let fit = self.fits.fit(self.table, node, scale, &parents, &[])?;
            match self.weakest(node, &parents, fit.terms.iter().map(|term| term.loss - term.cost)) {
                Some(weakest) => parents.retain(|&parent| parent != weakest),
                None => return Ok(fit),
            }
        }
    }

    fn family(&self, fit: Arc<Fit>) -> Result<CurvedFamily> {
        let (node, parents) = (fit.node, fit.parents());
        let proposals =
            self.fits.curves.scales(node).iter().map(|&scale| self.fits.proposal(node, scale, &parents));
        Ok(CurvedFamily {
            proposals: proposals.collect::<Result<_>>()?,
            score: self.score(&fit),
            fit,
            parents,
        })
    }

    /// Drops the parents of a discrete node that its own law does without. Least squares takes a link's bend
    /// for their effect. The terms that stay get that law's losses.
    pub fn without_stand_ins(&self, family: &CurvedFamily) -> Result<CurvedFamily> {
        let (mut fit, node) = (Fit::clone(&family.fit), family.node());
        while self.fits.curves.mechanisms.levels(node).is_some() {
            let parents = fit.parents();
            let others = |parent: usize| Vec::from_iter(parents.iter().copied().filter(|&own| own != parent));
            for term in &mut fit.terms {
                let rest = self.fits.gain(self.table, node, &others(term.parent), &parents)?;
                term.loss = (fit.gain - rest + term.cost).max(0.0);
            }
            let Some(weakest) = self.weakest(node, &parents, fit.terms.iter().map(|own| own.loss - own.cost))
            else {
                break;
            };
            fit = Fit::clone(&*self.fits.fit(self.table, node, fit.scale, &others(weakest), &[])?);
        }
        self.family(Arc::new(fit))
    }
}

impl Selection for CurvedSelector<'_> {
    type Family = CurvedFamily;

    fn knowledge(&self) -> &Knowledge {
        self.lines.knowledge
    }

    fn penalty(&self) -> f64 {
        self.lines.penalty
    }

    fn allows(&self, cause: usize, effect: usize) -> bool {
        self.lines.allows(cause, effect)
    }

    fn would_enter(&self, family: &CurvedFamily, candidate: usize) -> bool {
        family.proposals.iter().any(|own| self.entry_surplus(own, family.node(), candidate) > 0.0)
            && self.allows(candidate, family.node())
    }

    /// The rows see each of `start` whatever least squares says, as a parent may change only the spread.
    fn select(&self, node: usize, start: &[usize], predecessors: &[usize]) -> Result<CurvedFamily> {
        let required = &self.lines.knowledge.required[node];
        let start = sorted([start, required].concat());
        let candidates = Vec::from_iter(predecessors.iter().copied().filter(|&own| self.allows(own, node)));
        let mut fits = Vec::new();
        for &scale in self.fits.curves.scales(node) {
            let proposed = self.propose(node, scale, start.clone(), candidates.clone())?;
            fits.push(self.pruned(node, scale, required.clone())?);
            fits.push(self.pruned(node, scale, sorted([&proposed[..], &start].concat()))?);
        }
        let best = fits.into_iter().min_by(|a, b| self.score(a).total_cmp(&self.score(b)));
        self.family(best.expect("each node has a scale"))
    }

    fn select_with(
        &self,
        family: &CurvedFamily,
        candidate: usize,
        predecessors: &[usize],
    ) -> Result<CurvedFamily> {
        self.select(family.node(), &[&family.parents[..], &[candidate]].concat(), predecessors)
    }
}
