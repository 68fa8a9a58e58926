//! The mechanisms of a table's nodes, for any choice of parents.
//!
//! Each call takes the standardised columns, less what is given, as `table`.

use super::additive::Shape;
use super::family::{Family, Moments};
use super::misfit::{Misfit, Noise, misfit};
use super::outcome::{Discrete, LeastSquares, Levels, Outcome};
use super::regressors::Regressor;
use super::seeds::{mix, row_seeds};
use crate::data::{Column, correlations, sorted, without};
use crate::regression::Sweep;
use crate::runtime::{Result, memory, parallel};
use ndarray::{Array2, ArrayView1};
use once_cell::race::OnceBox;
use std::collections::HashMap;
use std::sync::RwLock;

/// What a node has beyond its standardised columns.
pub struct Node<'a> {
    /// The rows that it lacks, in rising order.
    pub gaps: Vec<usize>,
    /// If it is discrete: the column as it was read, and each of its columns' fit on what is given.
    pub values: Option<ArrayView1<'a, f64>>,
    pub background: Vec<ArrayView1<'a, f64>>,
}

/// `Outcome::fit`'s two.
#[derive(Clone, Copy)]
struct Gains {
    best: f64,
    discrete: f64,
}

pub struct Mechanisms {
    pub moments: Moments,
    outcomes: Vec<Outcome>,
    gaps: Vec<Vec<usize>>,
    /// Per category, each row's label. What is given makes its indicators plain numbers, and then it has none.
    codes: Vec<Option<Vec<u32>>>,
    /// By parents and then node.
    known: RwLock<HashMap<Vec<usize>, Gains>>,
    seeds: OnceBox<Vec<u64>>,
}

/// A family fitted on its own whole rows.
pub struct Refit {
    pub family: Family,
    pub rows: f64,
    /// Per parent, twice the log-likelihood ratio for dropping it, per row.
    pub losses: Vec<f64>,
    /// Those of its members, on these rows.
    spreads: Vec<f64>,
}

impl Refit {
    /// On a parent that has one column, in the units of the table.
    pub fn slope(&self, parent: usize) -> f64 {
        let place = self.family.members.iter().position(|&member| member == parent);
        place.map_or(0.0, |place| {
            self.family.slope(parent) * self.spreads[self.spreads.len() - 1] / self.spreads[place]
        })
    }
}

impl Mechanisms {
    pub fn new(table: &[&[f64]], moments: Moments, nodes: Vec<Node>, given_rank: usize) -> Result<Self> {
        let read = parallel::map(nodes.len(), 5000 + 3 * table[0].len(), |node| {
            let (Node { gaps, values, background }, column) = (&nodes[node], table[node]);
            let present = (!gaps.is_empty()).then(|| without(column.into(), gaps)).transpose()?;
            let shape = Shape::new(column, present.as_deref().unwrap_or(column))?;
            let background = background.iter().map(|own| own.to_vec()).collect();
            let discrete =
                values.map(|values| Discrete::new(values, moments.columns[node].len() > 1, background));
            let category = discrete.as_ref().filter(|own| own.is_category && given_rank == 0);
            let codes = category.map(|own| codes_of(&own.levels, column.len())).transpose()?;
            Ok((Outcome { shape, discrete, given_rank }, codes))
        })?;
        let (outcomes, codes) = read.into_iter().unzip();
        let gaps = nodes.into_iter().map(|node| node.gaps).collect();
        Ok(Self { moments, outcomes, gaps, codes, known: RwLock::default(), seeds: OnceBox::new() })
    }

    pub(super) fn outcome(&self, node: usize) -> &Outcome {
        &self.outcomes[node]
    }

    /// How many values a discrete node has.
    pub fn levels(&self, node: usize) -> Option<usize> {
        self.outcomes[node].discrete.as_ref().map(|own| own.levels.values.len())
    }

    /// The rows that any of the family lacks.
    pub fn gaps_of(&self, family: &Family) -> Vec<usize> {
        self.gaps_among(family.node, &family.parents)
    }

    pub fn gaps_among(&self, node: usize, parents: &[usize]) -> Vec<usize> {
        sorted(parents.iter().chain([&node]).flat_map(|&node| &self.gaps[node]).copied().collect())
    }

    /// The family's fit on all rows but the `gaps`, with a category as its labels where it can be.
    pub(super) fn least_squares<'a>(
        &'a self,
        table: &[&'a [f64]],
        family: &Family,
        gaps: Vec<usize>,
    ) -> LeastSquares<'a> {
        let (mut regressors, mut slopes) = (Vec::new(), Vec::new());
        for &parent in &family.parents {
            let own =
                self.moments.columns[parent].iter().map(|&column| (table[column], family.slope(column)));
            if let (Some(codes), Some(discrete)) = (&self.codes[parent], &self.outcomes[parent].discrete) {
                let own = Vec::from_iter(own);
                let effect = |rows: &Vec<usize>| {
                    own.iter().map(|(values, slope)| slope * values[rows[0]]).sum::<f64>()
                };
                regressors.push(Regressor::Labels(codes, discrete.levels.rows.len()));
                slopes.extend(discrete.levels.rows.iter().map(effect));
            } else {
                for (values, slope) in own {
                    regressors.push(Regressor::Numbers(values));
                    slopes.push(slope);
                }
            }
        }
        let response = table[family.members[family.members.len() - 1]];
        LeastSquares { response, regressors, slopes, rank: family.rank(), log_left: family.log_left, gaps }
    }

    /// Of least squares, on all rows but the `gaps`.
    pub fn residual(&self, table: &[&[f64]], family: &Family, gaps: Vec<usize>) -> Result<Vec<f64>> {
        self.least_squares(table, family, gaps).residual()
    }

    /// Per row, for the node's random draws.
    pub(super) fn seeds(&self, table: &[&[f64]], node: usize) -> Result<Vec<u64>> {
        let columns = Vec::from_iter(table.iter().map(|&own| ArrayView1::from(own)));
        let seeds = self.seeds.get_or_try_init(|| row_seeds(&columns).map(Box::new))?;
        memory::collect(seeds.iter().map(|&seed| mix(seed, node as u64)))
    }

    /// Of the graph in which each node has these `parents`.
    pub fn misfit(&self, table: &[&[f64]], parents: impl Fn(usize) -> Vec<usize> + Sync) -> Result<Misfit> {
        misfit(self.outcomes.len(), table[0].len(), |node| {
            let family = self.moments.family(node, parents(node))?;
            let fit = self.least_squares(table, &family, self.gaps_of(&family));
            let values = self.outcomes[node].noise(&fit, || self.seeds(table, node))?;
            Ok(Noise { values, is_fitted: !family.parents.is_empty() })
        })
    }

    fn gains(&self, table: &[&[f64]], node: usize, parents: &[usize]) -> Result<Gains> {
        if parents.is_empty() {
            return Ok(Gains { best: 0.0, discrete: 0.0 });
        }
        let key = [parents, &[node]].concat();
        if let Some(&known) = self.known.read().expect("no writer fails").get(&key) {
            return Ok(known);
        }
        // From a fresh fit, so that the value does not depend on how the search came here.
        let family = self.moments.family(node, parents.to_vec())?;
        let (mechanism, discrete) =
            self.outcomes[node].fit(&self.least_squares(table, &family, self.gaps_of(&family)))?;
        // What the law adds to the correlations was seen on the whole rows only.
        let best = -family.log_left + self.moments.credit(node, parents) * (mechanism.gain + family.log_left);
        let gains = Gains { best, discrete };
        self.known.write().expect("no writer fails").insert(key, gains);
        Ok(gains)
    }

    /// Twice the log-likelihood that the parents, in rising order, add.
    pub fn gain(&self, table: &[&[f64]], node: usize, parents: &[usize]) -> Result<f64> {
        Ok(self.moments.rows * self.gains(table, node, parents)?.best)
    }

    pub fn refit(&self, table: &[&[f64]], node: usize, parents: Vec<usize>) -> Result<Refit> {
        let mut family = self.moments.family(node, parents)?;
        let (gaps, size) = (self.gaps_of(&family), family.members.len());
        let (mut rows, mut spreads) = ((table[0].len() - gaps.len()) as f64, vec![1.0; size]);
        if !gaps.is_empty() && rows < (size + 5) as f64 {
            rows = self.moments.rows * self.moments.share(node, &family.parents);
        } else if !gaps.is_empty() && self.moments.columns[node].len() == 1 {
            (family, spreads) = self.on_whole_rows(table, family, &gaps)?;
        }
        Ok(Refit { losses: self.losses(table, &family, &gaps)?, family, rows, spreads })
    }

    /// The least-squares fit without the `gaps`, and its members' spreads.
    fn on_whole_rows(&self, table: &[&[f64]], family: Family, gaps: &[usize]) -> Result<(Family, Vec<f64>)> {
        let (size, rows) = (family.members.len(), table[0].len() - gaps.len());
        let (mut values, mut spreads) = (memory::reserved(size * rows)?, Vec::new());
        for &member in &family.members {
            let kept = without(table[member].into(), gaps)?;
            let column = Column::new(&kept)?;
            values.extend(column.standardized()?);
            spreads.push(column.scale.spread());
        }
        let matrix =
            correlations(Array2::from_shape_vec((size, rows), values).expect("the rows are equal").view())?;
        let fit = Sweep::new(&matrix.view(), &Vec::from_iter(0..size));
        Ok((self.moments.family_from(fit, family.node, family.parents, family.members)?, spreads))
    }

    fn losses(&self, table: &[&[f64]], family: &Family, gaps: &[usize]) -> Result<Vec<f64>> {
        let Some(discrete) = &self.outcomes[family.node].discrete else {
            return Ok(family.parents.iter().map(|&parent| self.moments.loss(family, parent)).collect());
        };
        let gain = |parents: Vec<usize>| {
            if parents.is_empty() || self.gaps_among(family.node, &parents) == gaps {
                return Ok(self.gains(table, family.node, &parents)?.discrete);
            }
            let smaller = self.moments.family(family.node, parents)?;
            // The two fits must have the same rows.
            Ok(discrete.fit(&self.least_squares(table, &smaller, gaps.to_vec()))?.map_or(0.0, |own| own.gain))
        };
        let full = gain(family.parents.clone())?;
        family.parents.iter().map(|&parent| Ok((full - gain(family.without(parent))?).max(0.0))).collect()
    }
}

/// A missing cell gets the first label, and no fit uses its row.
fn codes_of(levels: &Levels, rows: usize) -> Result<Vec<u32>> {
    let mut codes = memory::filled(0, rows)?;
    for (code, rows) in (0..).zip(&levels.rows) {
        rows.iter().for_each(|&row| codes[row] = code);
    }
    Ok(codes)
}
