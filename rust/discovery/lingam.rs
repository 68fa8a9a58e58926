//! DirectLiNGAM's refinement, and the edges that result.

use super::likelihood::{Likelihood, shape_moments};
use super::parents::{Family, Selector};
use super::search::{Score, Search};
use crate::data::Column;
use crate::independence::{Query, Residual, Test};
use crate::runtime::{Result, memory, parallel};
use std::collections::HashMap;
use std::sync::Arc;

/// Each call takes the standardised columns as `table`.
pub struct Lingam {
    pub selector: Selector,
    likelihood: Likelihood,
    fixed: usize,
    earlier: Arc<Vec<Vec<usize>>>,
    search: Search,
}

pub struct Edge {
    pub cause: usize,
    pub effect: usize,
    /// Of the standardised columns. NaN for a category.
    pub slope: f64,
    /// Twice the log-likelihood ratio for dropping the edge, per row.
    pub loss: f64,
    pub parameters: usize,
    /// The rows that the fit used, and the columns that it has.
    pub rows: f64,
    pub regressors: usize,
    /// Twice the log-likelihood ratio against the two ends changing places.
    pub evidence: f64,
    /// That the effect's residual depends on the cause, roughly as a normal score.
    pub misfit: f64,
}

impl Lingam {
    /// The first `fixed` nodes of any order have no parents. `earlier` lists what must precede each node.
    pub fn new(
        selector: Selector,
        likelihood: Likelihood,
        fixed: usize,
        earlier: Vec<Vec<usize>>,
    ) -> Result<Self> {
        let earlier = Arc::new(earlier);
        let search = Search::new(&selector, Vec::new(), 0, earlier.clone())?;
        Ok(Self { selector, likelihood, fixed, earlier, search })
    }

    pub fn start(&mut self, order: Vec<usize>, penalty: f64) -> Result<()> {
        self.selector.penalty = penalty;
        self.search = Search::new(&self.selector, order, self.fixed, self.earlier.clone())?;
        Ok(())
    }

    pub fn order(&self) -> &[usize] {
        &self.search.order
    }

    pub fn edge_count(&self) -> usize {
        self.search.families.iter().map(|family| family.parents.len()).sum()
    }

    pub fn wake(&mut self) {
        self.search.waiting.fill(true);
    }

    /// By each node's own likelihood on `table`; or without one, as if all noise were Gaussian.
    pub fn sweep(&mut self, table: Option<&[&[f64]]>) -> Result<usize> {
        let Self { selector, likelihood, search, .. } = self;
        match table {
            Some(table) => search.sweep(
                selector,
                &full_score(selector, likelihood, table),
                Some(30_000 + 20 * table[0].len()),
            ),
            None => search.sweep(selector, &|family: &Family| Ok(selector.score(family)), None),
        }
    }

    pub fn shake(&mut self, seed: u64) -> Result<()> {
        self.search.shake(&self.selector, &|family: &Family| Ok(self.selector.score(family)), seed)
    }

    /// See `Search::turn`.
    pub fn turn(&mut self, table: &[&[f64]], edges: &[(usize, usize)], penalty: f64) -> Result<bool> {
        self.selector.penalty = penalty;
        let Self { selector, likelihood, search, .. } = self;
        search.turn(selector, &full_score(selector, likelihood, table), edges, 100_000 + 20 * table[0].len())
    }

    /// Per node, its residual's rows, skewness and kurtosis.
    pub fn shapes(&self, table: &[&[f64]]) -> Result<Vec<[f64; 3]>> {
        parallel::map(self.search.families.len(), 3 * table[0].len(), |node| {
            let residual = self.likelihood.residual(table, &self.search.families[node])?;
            let [skewness, kurtosis] = if residual.len() > 1 { shape_moments(&residual)? } else { [0.0; 2] };
            Ok([residual.len() as f64, skewness, kurtosis])
        })
    }

    /// The edges of the present order, with those that do not pay `penalty` left out; or all, without one.
    pub fn edges(&mut self, table: &[&[f64]], penalty: Option<f64>) -> Result<Vec<Edge>> {
        self.selector.penalty = penalty.unwrap_or(0.0);
        let (order, nanos) = (&self.search.order[self.fixed..], 20_000 + 5 * table[0].len());
        let fitted = parallel::map(order.len(), nanos, |place| {
            self.prune(table, self.fixed + place, penalty.is_some())
        })?;
        for (family, ..) in &fitted {
            self.search.families[family.node] =
                Arc::new(self.selector.family(family.node, family.parents.clone()));
        }
        let mut edges = Vec::new();
        for (family, rows, spreads, losses) in fitted {
            for (&cause, loss) in family.parents.iter().zip(losses) {
                let (effect, parameters, last) =
                    (family.node, self.selector.parameters(family.node, cause), spreads.len() - 1);
                let place = family.used.iter().find(|&&place| family.members[place] == cause);
                let slope =
                    place.map_or(0.0, |&place| family.fit.at(place, last) * spreads[last] / spreads[place]);
                let (slope, regressors) = (if parameters > 1 { f64::NAN } else { slope }, family.used.len());
                edges.push(Edge {
                    cause,
                    effect,
                    slope,
                    loss: loss / rows,
                    parameters,
                    rows,
                    regressors,
                    evidence: 0.0,
                    misfit: 0.0,
                });
            }
        }
        if penalty.is_some() {
            let ancestors = self.ancestors();
            let judged =
                parallel::map(edges.len(), 3 * nanos, |index| self.judge(table, &edges[index], &ancestors))?;
            edges.iter_mut().zip(judged).for_each(|(edge, found)| (edge.evidence, edge.misfit) = found);
        }
        Ok(edges)
    }

    /// The final word on a node's parents comes from its own model, on its own rows.
    fn prune(
        &self,
        table: &[&[f64]],
        place: usize,
        drop_weak: bool,
    ) -> Result<(Family, f64, Vec<f64>, Vec<f64>)> {
        let (selector, node, before) =
            (&self.selector, self.search.order[place], &self.search.order[..place]);
        let mut parents =
            Vec::from_iter(before.iter().copied().filter(|&cause| selector.allows(cause, node)));
        if drop_weak {
            let [fresh, kept] = [&[][..], &self.search.families[node].parents]
                .map(|start| selector.select(node, start, before));
            parents = if selector.score(&kept) < selector.score(&fresh) - 1e-6 {
                kept.parents
            } else {
                fresh.parents
            };
        }
        loop {
            let (family, rows, spreads) = self.likelihood.refit(table, selector, node, parents)?;
            let losses = self.likelihood.losses(table, selector, &family, rows);
            if !drop_weak {
                return Ok((family, rows, spreads, losses));
            }
            let (share, mut sure) = (selector.share(node, &family.parents), HashMap::new());
            for (&parent, &loss) in family.parents.iter().zip(&losses) {
                let otherwise = self.likelihood.loss_without_spike(table, selector, &family, parent)?;
                sure.insert(parent, loss.min(otherwise.unwrap_or(loss)) / share);
            }
            match selector.weakest(&family, |parent| sure[&parent]) {
                Some(parent) => parents = family.without(parent),
                None => return Ok((family, rows, spreads, losses)),
            }
        }
    }

    fn ancestors(&self) -> Vec<Vec<bool>> {
        let mut ancestors = vec![vec![false; self.search.order.len()]; self.search.order.len()];
        for &node in &self.search.order {
            let mut own = std::mem::take(&mut ancestors[node]);
            for &parent in &self.search.families[node].parents {
                own[parent] = true;
                own.iter_mut().zip(&ancestors[parent]).for_each(|(own, theirs)| *own |= theirs);
            }
            ancestors[node] = own;
        }
        ancestors
    }

    /// The edge's `evidence` and `misfit`.
    fn judge(
        &self,
        table: &[&[f64]],
        &Edge { cause, effect, .. }: &Edge,
        ancestors: &[Vec<bool>],
    ) -> Result<(f64, f64)> {
        let (families, likelihood) = (&self.search.families, &self.likelihood);
        if self.search.order[..self.fixed].contains(&cause) {
            return Ok((0.0, 0.0));
        }
        // Given the same other parents, the two directions are equally good for Gaussian noise.
        let others = families[effect].without(cause).into_iter().filter(|&other| !ancestors[other][cause]);
        let shared = crate::data::sorted(others.chain(families[cause].parents.iter().copied()).collect());
        let deviance = |node: usize, extra: &[usize]| {
            likelihood.deviance(table, &self.selector, &self.selector.family(node, [&shared, extra].concat()))
        };
        let evidence = deviance(effect, &[])? + deviance(cause, &[effect])?
            - deviance(cause, &[])?
            - deviance(effect, &[cause])?;
        // A deviance stands for more rows than a family with gaps has.
        let others = [&shared[..], &[cause]].concat();
        let evidence =
            evidence * self.selector.share(effect, &others) / self.selector.credit(effect, &others);
        let residual = likelihood.residual(table, &families[effect])?;
        if likelihood.discrete[effect].is_some() || residual.len() < 10 {
            return Ok((evidence, 0.0));
        }
        let regressor = likelihood.present(&families[effect], memory::copy(table[cause])?)?;
        let columns = [&[Column::new(&regressor)?][..], &[Column::new(&residual)?], &[]];
        let outcome = Residual { bandwidth: None }.run(Query {
            columns,
            memos: None,
            robust: false,
            diagnose: false,
        })?;
        Ok((evidence, outcome.strength()))
    }
}

fn full_score(selector: &Selector, likelihood: &Likelihood, table: &[&[f64]]) -> impl Score {
    |family: &Family| Ok(likelihood.deviance(table, selector, family)? + selector.cost(family))
}
