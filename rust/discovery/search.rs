//! The search for a causal order: each node in turn moves to the place where the graph scores best.
//!
//! Passing another node changes the two families only if one is, or would become, a parent of the
//! other. So a move costs little more than a look at each node that it passes.

use super::parents::Selector;
use crate::mechanism::Family;
use crate::runtime::{Result, parallel};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use std::sync::Arc;

/// A move must gain more than rounding could.
const LEAST_GAIN: f64 = 1e-3;
/// A move goes no further once it is this many penalties behind, after this many changes without a gain.
const HOPELESS: (f64, usize) = (3.0, 3);

/// Among so few, every place is tried.
const FEW_NODES: usize = 12;

/// Lower is better.
pub trait Score: Fn(&Family) -> Result<f64> + Sync {}
impl<F: Fn(&Family) -> Result<f64> + Sync> Score for F {}

#[derive(Clone, Default)]
pub struct Search {
    pub order: Vec<usize>,
    pub families: Vec<Arc<Family>>,
    /// The nodes whose surroundings have changed since they last tried to move.
    pub waiting: Vec<bool>,
}

struct Move {
    gain: f64,
    place: usize,
    changes: Vec<Arc<Family>>,
}

impl Search {
    pub fn new(selector: &Selector, order: Vec<usize>) -> Result<Self> {
        let fixed = selector.knowledge.fixed;
        let select = |place: usize| {
            let before = if place < fixed { &[] } else { &order[..place] };
            selector.select(order[place], &[], before).map(Arc::new)
        };
        let mut families = parallel::map(order.len(), 1000 + 30 * order.len(), select)?;
        families.sort_by_key(|family| family.node);
        Ok(Self { waiting: vec![true; order.len()], order, families })
    }

    pub fn total(&self, score: &impl Score) -> Result<f64> {
        self.families.iter().map(|family| score(family)).sum()
    }

    /// The best place for the node at `from` on its way to the end (or the start) of the order; or if
    /// `steps` is given, the place that far along.
    fn scan(
        &self,
        selector: &Selector,
        score: &impl Score,
        from: usize,
        forward: bool,
        steps: Option<usize>,
    ) -> Result<Move> {
        let node = self.order[from];
        let (mut own, mut changes) = (self.families[node].clone(), Vec::new());
        let (mut gain, mut best, mut futile) = (0.0, (0.0, from, 0), 0);
        // The nodes before the one that is being passed, but for the one that moves.
        let mut before = self.order[..from].to_vec();
        let room = if forward { self.order.len() - from - 1 } else { from - selector.knowledge.fixed };
        for step in 1..=room.min(steps.unwrap_or(room)) {
            let place = if forward { from + step } else { from - step };
            let (other, count) = (self.order[place], changes.len());
            // `first` was before `second`, and comes after it.
            let (first, second) =
                if forward { (&own, &self.families[other]) } else { (&self.families[other], &own) };
            if selector.knowledge.earlier[second.node].binary_search(&first.node).is_ok() {
                break;
            }
            if !forward {
                before.truncate(place);
            }
            let mut new = [None, None];
            if second.parents.contains(&first.node) {
                new[0] = Some((second, selector.select(second.node, &second.without(first.node), &before)?));
            }
            if new[0].is_some() && selector.allows(second.node, first.node)
                || selector.would_enter(first, second.node)
            {
                let family =
                    selector.select(first.node, &first.parents, &[&before[..], &[second.node]].concat())?;
                new[1] = Some((first, family)).filter(|(_, family)| family.parents.contains(&second.node));
            }
            for (old, family) in new.into_iter().flatten() {
                gain += score(old)? - score(&family)?;
                changes.push(Arc::new(family));
            }
            own = changes[count..].iter().find(|family| family.node == node).unwrap_or(&own).clone();
            before.extend(forward.then_some(other));
            if gain > best.0 + LEAST_GAIN || steps.is_some() {
                (best, futile) = ((gain, place, changes.len()), 0);
            }
            futile += usize::from(changes.len() > count);
            if self.order.len() > FEW_NODES
                && futile > HOPELESS.1
                && best.0 - gain > HOPELESS.0 * selector.penalty
            {
                break;
            }
        }
        changes.truncate(best.2);
        Ok(Move { gain: best.0, place: best.1, changes })
    }

    /// A scan takes roughly `nanos`.
    fn best_move(&self, selector: &Selector, score: &impl Score, from: usize, nanos: usize) -> Result<Move> {
        let mut moves = parallel::map(2, nanos, |way| self.scan(selector, score, from, way == 1, None))?;
        let is_forward = moves[1].gain > moves[0].gain + LEAST_GAIN;
        Ok(moves.swap_remove(usize::from(is_forward)))
    }

    fn apply(&mut self, from: usize, Move { place, changes, .. }: Move) {
        let node = self.order.remove(from);
        self.order.insert(place, node);
        let mut changed = Vec::new();
        for family in changes {
            let old = std::mem::replace(&mut self.families[family.node], family.clone());
            old.parents
                .iter()
                .chain(&family.parents)
                .chain([&family.node])
                .for_each(|&near| self.waiting[near] = true);
            changed.push(family.node);
        }
        for family in
            self.families.iter().filter(|family| family.parents.iter().any(|parent| changed.contains(parent)))
        {
            self.waiting[family.node] = true;
        }
    }

    pub fn place(&self, node: usize) -> usize {
        self.order.iter().position(|&other| other == node).expect("the order has every node")
    }

    /// Gives each waiting node its turn, and returns how many moved. If a turn takes `nanos`, all first
    /// look for a move side by side, and only those that find one take their turn.
    pub fn sweep(&mut self, selector: &Selector, score: &impl Score, nanos: Option<usize>) -> Result<usize> {
        let mut due = Vec::from_iter(
            self.order[selector.knowledge.fixed..].iter().copied().filter(|&node| self.waiting[node]),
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
        selector: &Selector,
        score: &impl Score,
        edges: &[(usize, usize)],
        nanos: usize,
    ) -> Result<bool> {
        let mut is_better = false;
        for &(cause, effect) in edges {
            if !self.families[effect].parents.contains(&cause) || self.place(cause) < selector.knowledge.fixed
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
        selector: &Selector,
        score: &impl Score,
        throws: impl IntoIterator<Item = (usize, usize)>,
    ) -> Result<(f64, Self)> {
        let mut trial = self.clone();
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
    fn keep_best(&mut self, score: &impl Score, trials: Vec<(f64, Self)>, slack: f64) -> Result<bool> {
        let (now, lowest) =
            (self.total(score)?, trials.iter().map(|trial| trial.0).fold(f64::INFINITY, f64::min));
        let best = trials.into_iter().find(|trial| trial.0 < lowest + LEAST_GAIN && trial.0 < now + slack);
        Ok(best.map(|(_, best)| *self = best).is_some())
    }

    /// Throws a few nodes to random places and searches again, in several copies. Keeps the best.
    pub fn shake(&mut self, selector: &Selector, score: &impl Score, seed: u64) -> Result<()> {
        const COPIES: usize = 4;
        let size = self.order.len();
        let copies = parallel::map(COPIES, 20_000 * size, |copy| {
            let mut stream = Xoshiro256PlusPlus::seed_from_u64(seed * COPIES as u64 + copy as u64);
            let mut draw =
                || selector.knowledge.fixed + stream.next_u64() as usize % (size - selector.knowledge.fixed);
            self.after(selector, score, (0..size.ilog2()).map(|_| (draw(), draw())))
        })?;
        // An equal score is taken too, so that the search wanders among equivalent graphs.
        self.keep_best(score, copies, LEAST_GAIN).map(drop)
    }
}
