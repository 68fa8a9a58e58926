//! The search with curves, a step to each call. Each takes the standardised columns as `table`.

use super::curved::{CurvedFamily, CurvedSelector, Fits};
use super::edges::Edge;
use super::parents::{Knowledge, Selector};
use super::search::{Parented, Search, Selection};
use crate::data::sorted;
use crate::mechanism::{Curves, Misfit, misfit};
use crate::runtime::{Result, parallel};
use ndarray::Array2;
use std::sync::Arc;

pub struct Discover {
    fits: Fits,
    knowledge: Knowledge,
    search: Search<CurvedFamily>,
}

fn score(family: &CurvedFamily) -> Result<f64> {
    Ok(family.score)
}

fn selector<'a>(table: &'a [&'a [f64]], fits: &'a Fits, knowledge: &'a Knowledge) -> CurvedSelector<'a> {
    let lines = Selector::new(&fits.curves.mechanisms.moments, knowledge, fits.curves.penalties.edge);
    CurvedSelector { table, fits, lines }
}

/// About what a fit on the rows takes.
fn nanos(table: &[&[f64]]) -> usize {
    50_000 + 100 * table[0].len()
}

impl Discover {
    pub fn new(curves: Arc<Curves>, knowledge: Knowledge) -> Result<Self> {
        Ok(Self { fits: Fits::new(curves)?, knowledge, search: Search::default() })
    }

    pub fn start(&mut self, table: &[&[f64]], order: Vec<usize>) -> Result<()> {
        let prior = self.search.prior.take();
        self.search = Search::new(&selector(table, &self.fits, &self.knowledge), order, nanos(table))?;
        self.search.prior = prior;
        Ok(())
    }

    pub fn set_prior(&mut self, prior: Array2<f64>) {
        self.search.prior = Some(Arc::new(prior));
    }

    pub fn order(&self) -> &[usize] {
        &self.search.order
    }

    pub fn wake_only(&mut self, nodes: &[usize]) {
        self.search.waiting.fill(false);
        nodes.iter().for_each(|&node| self.search.waiting[node] = true);
    }

    pub fn sweep(&mut self, table: &[&[f64]]) -> Result<usize> {
        self.search.sweep(&selector(table, &self.fits, &self.knowledge), &score, Some(nanos(table)))
    }

    pub fn shake(&mut self, table: &[&[f64]], seed: u64) -> Result<()> {
        self.search.shake(&selector(table, &self.fits, &self.knowledge), &score, seed)
    }

    pub fn edge_count(&self) -> usize {
        self.search.edge_count()
    }

    pub fn misfit(&self, table: &[&[f64]]) -> Result<Misfit> {
        let (families, curves) = (&self.search.families, &self.fits.curves);
        misfit(families.len(), table[0].len(), |node| curves.noise(table, &families[node].fit))
    }

    /// Those of the present order, from a last selection of each node's parents.
    pub fn edges(&mut self, table: &[&[f64]]) -> Result<Vec<Edge>> {
        let (selector, fixed) = (selector(table, &self.fits, &self.knowledge), self.knowledge.fixed);
        let Search { order, families, .. } = &self.search;
        let found = parallel::map(order.len() - fixed, nanos(table), |index| {
            let (node, before) = (order[fixed + index], &order[..fixed + index]);
            let (fresh, kept) = (
                selector.select(node, &[], before)?,
                selector.select(node, families[node].parents(), before)?,
            );
            let family = selector.without_stand_ins(if kept.score < fresh.score { &kept } else { &fresh })?;
            Ok((Edge::of_curves(&self.fits.curves, &family.fit)?, family))
        })?;
        let mut edges = Vec::new();
        for (own, family) in found {
            edges.extend(own);
            let node = family.node();
            self.search.families[node] = Arc::new(family);
        }
        let free = edges.iter_mut().filter(|edge| !self.search.order[..fixed].contains(&edge.cause));
        parallel::map_mut(free, nanos(table), |_, edge| {
            let shared = self.search.shared_parents(edge.cause, edge.effect);
            let added = |node: usize, parent: usize| {
                let gain = |parents: &[usize]| self.fits.gain(table, node, parents, &[parent]);
                Ok(gain(&sorted([&shared[..], &[parent]].concat()))? - gain(&shared)?)
            };
            edge.evidence = added(edge.effect, edge.cause)? - added(edge.cause, edge.effect)?;
            Ok(())
        })?;
        Ok(edges)
    }
}
