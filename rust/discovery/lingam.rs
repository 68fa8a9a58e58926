//! DirectLiNGAM's refinement, a step to each call. Each takes the standardised columns as `table`.

use super::edges::{Edge, has_spike, prune};
use super::parents::{Knowledge, Selector};
use super::search::{Score, Search, Selection};
use crate::data::Column;
use crate::mechanism::{Family, Mechanisms, Misfit};
use crate::runtime::simd::dot;
use crate::runtime::{Result, memory, parallel};
use ndarray::Array2;
use std::sync::Arc;

pub struct Lingam {
    mechanisms: Arc<Mechanisms>,
    knowledge: Knowledge,
    spiky: Vec<bool>,
    /// What an edge costs while the order is sought.
    penalty: f64,
    search: Search<Family>,
}

impl Lingam {
    pub fn new(table: &[&[f64]], mechanisms: Arc<Mechanisms>, knowledge: Knowledge) -> Result<Self> {
        let spiky =
            parallel::map(knowledge.earlier.len(), table[0].len(), |node| Ok(has_spike(table[node])))?;
        Ok(Self { mechanisms, knowledge, spiky, penalty: 0.0, search: Search::default() })
    }

    pub fn start(&mut self, order: Vec<usize>, penalty: f64) -> Result<()> {
        self.penalty = penalty;
        let nanos = 1000 + 30 * order.len();
        self.search =
            Search::new(&Selector::new(&self.mechanisms.moments, &self.knowledge, penalty), order, nanos)?;
        Ok(())
    }

    /// It holds until the next `start`.
    pub fn set_prior(&mut self, prior: Array2<f64>) {
        self.search.prior = Some(Arc::new(prior));
    }

    pub fn order(&self) -> &[usize] {
        &self.search.order
    }

    pub fn edge_count(&self) -> usize {
        self.search.edge_count()
    }

    pub fn wake(&mut self) {
        self.search.waiting.fill(true);
    }

    /// By each node's own likelihood on `table`; or without one, as if all noise were Gaussian.
    pub fn sweep(&mut self, table: Option<&[&[f64]]>) -> Result<usize> {
        let selector = &Selector::new(&self.mechanisms.moments, &self.knowledge, self.penalty);
        match table {
            Some(table) => {
                let score = full_score(table, &self.mechanisms, selector);
                self.search.sweep(selector, &score, Some(30_000 + 20 * table[0].len()))
            }
            None => self.search.sweep(selector, &|family: &Family| Ok(selector.score(family)), None),
        }
    }

    pub fn shake(&mut self, seed: u64) -> Result<()> {
        let selector = &Selector::new(&self.mechanisms.moments, &self.knowledge, self.penalty);
        self.search.shake(selector, &|family: &Family| Ok(selector.score(family)), seed)
    }

    /// See `Search::turn`.
    pub fn turn(&mut self, table: &[&[f64]], edges: &[(usize, usize)]) -> Result<bool> {
        let selector = &Selector::new(&self.mechanisms.moments, &self.knowledge, self.penalty);
        let score = full_score(table, &self.mechanisms, selector);
        self.search.turn(selector, &score, edges, 100_000 + 20 * table[0].len())
    }

    /// Per node, its residual's rows, skewness and kurtosis.
    pub fn shapes(&self, table: &[&[f64]]) -> Result<Vec<[f64; 3]>> {
        parallel::map(self.search.families.len(), 3 * table[0].len(), |node| {
            let family = &self.search.families[node];
            let residual = self.mechanisms.residual(table, family, self.mechanisms.gaps_of(family))?;
            let [skewness, kurtosis] = if residual.len() > 1 { shape_moments(&residual)? } else { [0.0; 2] };
            Ok([residual.len() as f64, skewness, kurtosis])
        })
    }

    pub fn misfit(&self, table: &[&[f64]]) -> Result<Misfit> {
        self.mechanisms.misfit(table, |node| self.search.families[node].parents.clone())
    }

    /// The edges of the present order, with those that do not pay `penalty` left out; or all, without one.
    pub fn edges(&mut self, table: &[&[f64]], penalty: Option<f64>) -> Result<Vec<Edge>> {
        let (mechanisms, fixed) = (&*self.mechanisms, self.knowledge.fixed);
        let selector = &Selector::new(&mechanisms.moments, &self.knowledge, penalty.unwrap_or(0.0));
        let (order, nanos) = (&self.search.order, 20_000 + 5 * table[0].len());
        let fitted = parallel::map(order.len() - fixed, nanos, |index| {
            // The last nodes take longest, and would keep one thread busy alone.
            let place = order.len() - 1 - index;
            let (node, before) = (order[place], &order[..place]);
            let fit = if penalty.is_some() {
                prune(table, mechanisms, selector, &self.spiky, node, self.reselect(selector, node, before)?)?
            } else {
                let allowed = before.iter().copied().filter(|&cause| selector.allows(cause, node));
                mechanisms.refit(table, node, allowed.collect())?
            };
            Ok((Edge::all_of(mechanisms, &fit), mechanisms.moments.family(node, fit.family.parents)?))
        })?;
        let mut edges = Vec::new();
        for (own, family) in fitted.into_iter().rev() {
            edges.extend(own);
            let node = family.node;
            self.search.families[node] = Arc::new(family);
        }
        if penalty.is_some() {
            let free = edges.iter_mut().filter(|edge| !self.search.order[..fixed].contains(&edge.cause));
            parallel::map_mut(free, 3 * nanos, |_, edge| {
                edge.judge(table, mechanisms, &self.search.shared_parents(edge.cause, edge.effect))
            })?;
        }
        Ok(edges)
    }

    /// The better of a fresh selection and one that starts from the search's.
    fn reselect(&self, selector: &Selector, node: usize, before: &[usize]) -> Result<Vec<usize>> {
        let fresh = selector.select(node, &[], before)?;
        let kept = selector.select(node, &self.search.families[node].parents, before)?;
        Ok(if selector.score(&kept) < selector.score(&fresh) - 1e-6 { kept.parents } else { fresh.parents })
    }
}

fn full_score(table: &[&[f64]], mechanisms: &Mechanisms, selector: &Selector) -> impl Score<Family> {
    |family: &Family| Ok(selector.cost(family) - mechanisms.gain(table, family.node, &family.parents)?)
}

/// The skewness and the kurtosis.
fn shape_moments(values: &[f64]) -> Result<[f64; 2]> {
    let values = Column::new(values)?.standardized()?;
    let (squares, n) = (memory::collect(values.iter().map(|value| value * value))?, values.len() as f64);
    let variance = (n - 1.0) / n;
    Ok([dot(&squares, &values) / n / variance.powf(1.5), dot(&squares, &squares) / n / (variance * variance)])
}
