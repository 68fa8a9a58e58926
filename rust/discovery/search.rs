//! The search for a causal order: each node in turn moves to the place where the graph scores best.
//!
//! Passing another node changes the two families only if one is, or would become, a parent of the
//! other. So a move costs little more than a look at each node that it passes.

use super::parents::Knowledge;
use crate::data::sorted;
use crate::runtime::{Result, parallel};
use ndarray::Array2;
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use std::sync::Arc;

/// A move must gain more than rounding could.
const LEAST_GAIN: f64 = 1e-3;
/// A move goes no further once it is this many penalties behind, after this many changes without a gain.
const HOPELESS: (f64, usize) = (3.0, 3);

/// Among so few, every place is tried.
const FEW_NODES: usize = 12;

/// A node with its parents.
pub trait Parented: Send + Sync {
    fn node(&self) -> usize;

    /// In rising order.
    fn parents(&self) -> &[usize];
}

/// How a node's parents are chosen among its predecessors.
pub trait Selection: Sync {
    type Family: Parented;

    fn knowledge(&self) -> &Knowledge;

    /// What an edge costs.
    fn penalty(&self) -> f64;

    fn allows(&self, cause: usize, effect: usize) -> bool;

    /// A quick look at whether a further parent is worth a selection.
    fn would_enter(&self, family: &Self::Family, candidate: usize) -> bool;

    fn select(&self, node: usize, start: &[usize], predecessors: &[usize]) -> Result<Self::Family>;

    /// Once a `candidate` has joined the predecessors.
    fn select_with(
        &self,
        family: &Self::Family,
        _candidate: usize,
        predecessors: &[usize],
    ) -> Result<Self::Family> {
        self.select(family.node(), family.parents(), predecessors)
    }
}

/// Lower is better.
pub trait Score<F>: Fn(&F) -> Result<f64> + Sync {}
impl<F, S: Fn(&F) -> Result<f64> + Sync> Score<F> for S {}

pub struct Search<F> {
    pub order: Vec<usize>,
    pub families: Vec<Arc<F>>,
    /// The nodes whose surroundings have changed since they last tried to move.
    pub waiting: Vec<bool>,
    /// What an order gains by having the row's node before the column's.
    pub prior: Option<Arc<Array2<f64>>>,
}

impl<F> Default for Search<F> {
    fn default() -> Self {
        Self { order: Vec::new(), families: Vec::new(), waiting: Vec::new(), prior: None }
    }
}

struct Move<F> {
    gain: f64,
    place: usize,
    changes: Vec<Arc<F>>,
}

impl<F: Parented> Search<F> {
    /// A selection takes roughly `nanos`.
    pub fn new(selector: &impl Selection<Family = F>, order: Vec<usize>, nanos: usize) -> Result<Self> {
        let fixed = selector.knowledge().fixed;
        let select = |place: usize| {
            let before = if place < fixed { &[] } else { &order[..place] };
            selector.select(order[place], &[], before).map(Arc::new)
        };
        let mut families = parallel::map(order.len(), nanos, select)?;
        families.sort_by_key(|family| family.node());
        Ok(Self { waiting: vec![true; order.len()], order, families, prior: None })
    }

    pub fn total(&self, score: &impl Score<F>) -> Result<f64> {
        let mut total = self.families.iter().map(|family| score(family)).sum::<Result<f64>>()?;
        if let Some(prior) = &self.prior {
            for (place, &later) in self.order.iter().enumerate() {
                total -= self.order[..place].iter().map(|&earlier| prior[[earlier, later]]).sum::<f64>();
            }
        }
        Ok(total)
    }

    pub fn edge_count(&self) -> usize {
        self.families.iter().map(|family| family.parents().len()).sum()
    }

    /// The cause's parents, and those of the effect's that could be the cause's too.
    pub fn shared_parents(&self, cause: usize, effect: usize) -> Vec<usize> {
        let Self { order, families, .. } = self;
        let mut is_below = vec![false; order.len()];
        is_below[cause] = true;
        for &node in &order[self.place(cause) + 1..self.place(effect)] {
            is_below[node] = families[node].parents().iter().any(|&parent| is_below[parent]);
        }
        let others = families[effect].parents().iter().filter(|&&parent| !is_below[parent]);
        sorted(others.chain(families[cause].parents()).copied().collect())
    }

    /// The best place for the node at `from` on its way to the end (or the start) of the order; or if
    /// `steps` is given, the place that far along.
    fn scan(
        &self,
        selector: &impl Selection<Family = F>,
        score: &impl Score<F>,
        from: usize,
        forward: bool,
        steps: Option<usize>,
    ) -> Result<Move<F>> {
        let node = self.order[from];
        let (mut own, mut changes) = (self.families[node].clone(), Vec::new());
        let (mut gain, mut best, mut futile) = (0.0, (0.0, from, 0), 0);
        // The nodes before the one that is being passed, but for the one that moves.
        let mut before = self.order[..from].to_vec();
        let room = if forward { self.order.len() - from - 1 } else { from - selector.knowledge().fixed };
        for step in 1..=room.min(steps.unwrap_or(room)) {
            let place = if forward { from + step } else { from - step };
            let (other, count) = (self.order[place], changes.len());
            // `first` was before `second`, and comes after it.
            let (first, second) =
                if forward { (&own, &self.families[other]) } else { (&self.families[other], &own) };
            if selector.knowledge().earlier[second.node()].binary_search(&first.node()).is_ok() {
                break;
            }
            if !forward {
                before.truncate(place);
            }
            let mut new = [None, None];
            if second.parents().contains(&first.node()) {
                let others =
                    Vec::from_iter(second.parents().iter().copied().filter(|&own| own != first.node()));
                new[0] = Some((second, selector.select(second.node(), &others, &before)?));
            }
            if new[0].is_some() && selector.allows(second.node(), first.node())
                || selector.would_enter(first, second.node())
            {
                let family =
                    selector.select_with(first, second.node(), &[&before[..], &[second.node()]].concat())?;
                new[1] =
                    Some((first, family)).filter(|(_, family)| family.parents().contains(&second.node()));
            }
            if let Some(prior) = &self.prior {
                gain += prior[[second.node(), first.node()]] - prior[[first.node(), second.node()]];
            }
            for (old, family) in new.into_iter().flatten() {
                gain += score(old)? - score(&family)?;
                changes.push(Arc::new(family));
            }
            own = changes[count..].iter().find(|family| family.node() == node).unwrap_or(&own).clone();
            before.extend(forward.then_some(other));
            if gain > best.0 + LEAST_GAIN || steps.is_some() {
                (best, futile) = ((gain, place, changes.len()), 0);
            }
            futile += usize::from(changes.len() > count);
            if self.order.len() > FEW_NODES
                && futile > HOPELESS.1
                && best.0 - gain > HOPELESS.0 * selector.penalty()
            {
                break;
            }
        }
        changes.truncate(best.2);
        Ok(Move { gain: best.0, place: best.1, changes })
    }

    /// A scan takes roughly `nanos`.
    fn best_move(
        &self,
        selector: &impl Selection<Family = F>,
        score: &impl Score<F>,
        from: usize,
        nanos: usize,
    ) -> Result<Move<F>> {
        let mut moves = parallel::map(2, nanos, |way| self.scan(selector, score, from, way == 1, None))?;
        let is_forward = moves[1].gain > moves[0].gain + LEAST_GAIN;
        Ok(moves.swap_remove(usize::from(is_forward)))
    }

    fn apply(&mut self, from: usize, Move { place, changes, .. }: Move<F>) {
        let node = self.order.remove(from);
        self.order.insert(place, node);
        let mut changed = Vec::new();
        for family in changes {
            let old = std::mem::replace(&mut self.families[family.node()], family.clone());
            old.parents()
                .iter()
                .chain(family.parents())
                .chain([&family.node()])
                .for_each(|&near| self.waiting[near] = true);
            changed.push(family.node());
        }
        for family in self
            .families
            .iter()
            .filter(|family| family.parents().iter().any(|parent| changed.contains(parent)))
        {
            self.waiting[family.node()] = true;
        }
    }

    pub fn place(&self, node: usize) -> usize {
        self.order.iter().position(|&other| other == node).expect("the order has every node")
    }

    /// Gives each waiting node its turn, and returns how many moved. If a turn takes `nanos`, all first
    /// look for a move side by side, and only those that find one take their turn.
    pub fn sweep(
        &mut self,
        selector: &impl Selection<Family = F>,
        score: &impl Score<F>,
        nanos: Option<usize>,
    ) -> Result<usize> {
        let mut due = Vec::from_iter(
            self.order[selector.knowledge().fixed..].iter().copied().filter(|&node| self.waiting[node]),
        );
        if let Some(nanos) = nanos {
            let gains = parallel::map(due.len(), nanos, |index| {
                Ok(self.best_move(selector, score, self.place(due[index]), 0)?.gain)
            })?;
            due.iter().for_each(|&node| self.waiting[node] = false);
            due = due.into_iter().zip(gains).filter(|(_, gain)| *gain > 0.0).map(|(node, _)| node).collect();
        }
        let mut moved = 0;
        for node in due {
            parallel::poll()?;
            let from = self.place(node);
            let found = self.best_move(selector, score, from, nanos.unwrap_or(0) / 2)?;
            if found.gain > 0.0 {
                self.apply(from, found);
                moved += 1;
            }
            self.waiting[node] = false;
        }
        Ok(moved)
    }

    /// Forces each of these edges round, by moving either end, and searches again. Keeps what is better.
    pub fn turn(
        &mut self,
        selector: &impl Selection<Family = F>,
        score: &impl Score<F>,
        edges: &[(usize, usize)],
        nanos: usize,
    ) -> Result<bool> {
        let mut is_better = false;
        for &(cause, effect) in edges {
            if !self.families[effect].parents().contains(&cause)
                || self.place(cause) < selector.knowledge().fixed
            {
                continue;
            }
            let ends = [self.place(cause), self.place(effect)];
            let trials =
                parallel::map(2, nanos, |end| self.after(selector, score, [(ends[end], ends[1 - end])]))?;
            is_better |= self.keep_best(score, trials, -LEAST_GAIN)?;
        }
        Ok(is_better)
    }

    /// The search's end and its score, once each of some nodes is forced from one place to another.
    fn after(
        &self,
        selector: &impl Selection<Family = F>,
        score: &impl Score<F>,
        throws: impl IntoIterator<Item = (usize, usize)>,
    ) -> Result<(f64, Self)> {
        let Self { order, families, waiting, prior } = self;
        let mut trial = Self {
            order: order.clone(),
            families: families.clone(),
            waiting: waiting.clone(),
            prior: prior.clone(),
        };
        for (from, to) in throws {
            let (node, found) =
                (trial.order[from], trial.scan(selector, score, from, to > from, Some(from.abs_diff(to)))?);
            trial.apply(from, found);
            trial.waiting[node] = false;
        }
        while trial.sweep(selector, score, None)? > 0 {}
        Ok((trial.total(score)?, trial))
    }

    /// Takes the best trial if it is worse than now by less than `slack`.
    fn keep_best(&mut self, score: &impl Score<F>, trials: Vec<(f64, Self)>, slack: f64) -> Result<bool> {
        let (now, lowest) =
            (self.total(score)?, trials.iter().map(|trial| trial.0).fold(f64::INFINITY, f64::min));
        let best = trials.into_iter().find(|trial| trial.0 < lowest + LEAST_GAIN && trial.0 < now + slack);
        Ok(best.map(|(_, best)| *self = best).is_some())
    }

    /// Throws a few nodes to random places and searches again, in several copies. Keeps the best.
    pub fn shake(
        &mut self,
        selector: &impl Selection<Family = F>,
        score: &impl Score<F>,
        seed: u64,
    ) -> Result<()> {
        const COPIES: usize = 4;
        let size = self.order.len();
        let copies = parallel::map(COPIES, 20_000 * size, |copy| {
            let mut stream = Xoshiro256PlusPlus::seed_from_u64(seed * COPIES as u64 + copy as u64);
            let mut draw = || {
                selector.knowledge().fixed + stream.next_u64() as usize % (size - selector.knowledge().fixed)
            };
            self.after(selector, score, (0..size.ilog2()).map(|_| (draw(), draw())))
        })?;
        // An equal score is taken too, so that the search wanders among equivalent graphs.
        self.keep_best(score, copies, LEAST_GAIN).map(drop)
    }
}
