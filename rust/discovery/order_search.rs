//! Refinement of a causal order by penalised likelihood.
//!
//! An order scores the sum over its nodes of `2 n entropy(residual) + penalty * parents`.

use super::entropy::{rounding_step, smoothed_entropy};
use super::parents::{Selection, Selector};
use crate::data::Column;
use crate::runtime::parallel;
use crate::runtime::simd::add_scaled;
use crate::runtime::{Result, memory};
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

/// A move must gain more than rounding could.
const LEAST_GAIN: f64 = 1e-4;

/// A node, then its parents.
type Family = Vec<usize>;

pub struct OrderSearch {
    selector: Selector,
    scores: HashMap<Family, f64>,
    /// Per variable, its `rounding_step`.
    steps: Vec<f64>,
    /// Per variable, its selection in the present order.
    in_order: Vec<OnceLock<Selection>>,
}

fn family(node: usize, selection: &Selection) -> Family {
    [node].into_iter().chain(selection.parents.iter().map(|(parent, _)| *parent)).collect()
}

impl OrderSearch {
    pub fn new(table: &[&[f64]], selector: Selector) -> Self {
        Self {
            selector,
            scores: HashMap::new(),
            in_order: vec![OnceLock::new(); table.len()],
            steps: table.iter().copied().map(rounding_step).collect(),
        }
    }

    pub fn parents(&self, node: usize, predecessors: &[usize]) -> Vec<usize> {
        family(node, &self.selector.select(node, predecessors.iter().copied())).split_off(1)
    }

    /// The place among `others` where `node` scores best, which is `current` unless another is better.
    /// The caller must put it there before the next call.
    pub fn best_position(
        &mut self,
        table: &[&[f64]],
        node: usize,
        others: &[usize],
        current: usize,
        allowed: RangeInclusive<usize>,
    ) -> Result<usize> {
        let (first, last) = allowed.into_inner();
        let select = |node: usize, position: usize, extra: Option<usize>| {
            self.selector.select(node, others[..position].iter().copied().chain(extra))
        };
        // The node at each position, from the last back. With few parents, few positions differ.
        let mut own = vec![select(node, last, None)];
        let nanos = 500 + (10 + own[0].tried.len().pow(2) / 8) * last;
        if 2 * own[0].tried.len() > last {
            own.extend(parallel::map(last - first, nanos, |back| Ok(select(node, last - 1 - back, None)))?);
        }
        for position in (first..=last).rev().skip(own.len()) {
            let later = &own[own.len() - 1];
            own.push(if later.tried.contains(&others[position]) {
                select(node, position, None)
            } else {
                later.clone()
            });
        }
        own.reverse();
        // The others with the node before them and after them, where that makes a difference.
        let passed = parallel::map(last - first, nanos, |index| {
            let (position, other) = (first + index, others[first + index]);
            let now = || {
                self.in_order[other]
                    .get_or_init(|| select(other, position, (position >= current).then_some(node)))
                    .clone()
            };
            let with = if position >= current { now() } else { select(other, position, Some(node)) };
            Ok(with
                .tried
                .contains(&node)
                .then(|| [with, if position < current { now() } else { select(other, position, None) }]))
        })?;

        let changed = others[first..]
            .iter()
            .zip(&passed)
            .flat_map(|(&other, pair)| pair.iter().flatten().map(move |selection| (other, selection)));
        self.score_new(table, own.iter().map(|selection| (node, selection)).chain(changed))?;
        let score = |node: usize, selection: &Selection| self.scores[&family(node, selection)];
        let (mut totals, mut of_others) = (vec![score(node, &own[0])], 0.0);
        for ((&other, pair), selection) in others[first..].iter().zip(&passed).zip(&own[1..]) {
            of_others +=
                pair.as_ref().map_or(0.0, |[with, without]| score(other, without) - score(other, with));
            totals.push(of_others + score(node, selection));
        }
        let lowest = totals.iter().copied().fold(f64::INFINITY, f64::min);
        let best = (first..=last).filter(|position| totals[position - first] < lowest + LEAST_GAIN);
        let best = best.min_by_key(|position| position.abs_diff(current)).unwrap_or(current);
        for &moved in others[best.min(current)..best.max(current)].iter().chain([&node]) {
            self.in_order[moved].take();
        }
        Ok(best)
    }

    fn score_new<'a>(
        &mut self,
        table: &[&[f64]],
        needed: impl Iterator<Item = (usize, &'a Selection)>,
    ) -> Result<()> {
        let mut new: Vec<_> = needed
            .map(|(node, selection)| (family(node, selection), selection))
            .filter(|(family, _)| !self.scores.contains_key(family))
            .collect();
        new.dedup_by(|a, b| a.0 == b.0);
        let rows = self.selector.rows;
        let scores = parallel::map(new.len(), 4000 + 3 * rows, |index| {
            let (family, Selection { parents, .. }) = &new[index];
            let mut values = memory::copy(table[family[0]])?;
            parents.iter().for_each(|&(parent, slope)| add_scaled(&mut values, -slope, table[parent]));
            let residual = Column::new(&values)?;
            let step = self.steps[family[0]] / residual.scale.spread();
            let entropy = residual.scale.spread().ln() + smoothed_entropy(&residual, step)?;
            Ok(2.0 * rows as f64 * entropy + self.selector.penalty * parents.len() as f64)
        })?;
        self.scores.extend(new.into_iter().map(|(family, _)| family).zip(scores));
        Ok(())
    }
}
