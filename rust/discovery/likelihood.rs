//! How well a node's parents account for it, under the model that suits its kind of column.

use super::entropy::{rounding_step, smoothed_entropy};
use super::parents::{Family, Selector};
use crate::data::{Column, correlations, sorted, without};
use crate::regression::{Sorted, Sweep};
use crate::runtime::simd::{add_scaled, dot};
use crate::runtime::{Result, memory, parallel};
use ndarray::{Array2, ArrayView1};
use std::collections::HashMap;
use std::sync::RwLock;

const MOST_LEVELS: usize = 20;
const LARGEST_COUNT: f64 = 1000.0;
/// A column has a spike if one row holds this share of its variance.
const SPIKE_SHARE: f64 = 0.05;

/// A column with few values, or a pile of ties.
pub struct Discrete {
    /// The rows of each value, in rising order of the values.
    by_value: Vec<(f64, Vec<usize>)>,
    is_category: bool,
    /// Its linear fit on what is given.
    offsets: Vec<Vec<f64>>,
}

impl Discrete {
    pub fn new(values: ArrayView1<f64>, is_category: bool, offsets: Vec<Vec<f64>>) -> Self {
        let mut rows = Vec::from_iter((0..values.len()).filter(|&row| !values[row].is_nan()));
        rows.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let by_value = rows
            .chunk_by(|&a, &b| values[a] == values[b])
            .map(|rows| (values[rows[0]], rows.to_vec()))
            .collect();
        Self { by_value, is_category, offsets }
    }

    /// Twice the log-likelihood that the regressors add, per row. `guess` has least-squares slopes.
    fn gain(&self, regressors: &[&[f64]], guess: &[f64], left: f64, gaps: &[usize]) -> f64 {
        let present = |rows: &[usize]| {
            if gaps.is_empty() {
                rows.to_vec()
            } else {
                rows.iter().copied().filter(|row| gaps.binary_search(row).is_err()).collect()
            }
        };
        let (values, exact): (Vec<f64>, Vec<_>) = self
            .by_value
            .iter()
            .map(|(value, rows)| (*value, present(rows)))
            .filter(|(_, rows)| !rows.is_empty())
            .unzip();
        let n: usize = exact.iter().map(Vec::len).sum();
        if exact.len() < 2 {
            return 0.0;
        }
        let all = Vec::from_iter(regressors.iter().copied().chain(self.offsets.iter().map(Vec::as_slice)));
        let over_baseline = |levels: &[Vec<usize>], fit: &dyn Fn(&Sorted, usize) -> f64| {
            let (full, given) = (Sorted::new(levels, &all), &all[regressors.len()..]);
            fit(&full, 0)
                - if given.is_empty() {
                    full.marginal()
                } else {
                    fit(&Sorted::new(levels, given), regressors.len())
                }
        };
        if self.is_category {
            return 2.0 * over_baseline(&exact, &|data, _| data.multinomial()) / n as f64;
        }
        let stretch = left.max(0.02).sqrt().recip();
        let guess = Vec::from_iter(
            guess.iter().map(|slope| 1.7 * stretch * slope).chain(self.offsets.iter().map(|_| 1.7)),
        );
        let ordered =
            |data: &Sorted, from: usize| data.ordered(&guess[from..], if from == 0 { stretch } else { 1.0 });
        let mut gain = if exact.len() > MOST_LEVELS {
            over_baseline(&binned(&exact, n), &ordered)
        } else {
            over_baseline(&exact, &ordered)
        };
        if values.len() > 3
            && values[0] == 0.0
            && values.iter().all(|value| value.fract() == 0.0 && *value < LARGEST_COUNT)
        {
            let full = Sorted::new(&exact, &all);
            let baseline = if self.offsets.is_empty() {
                f64::MIN
            } else {
                Sorted::new(&exact, &all[regressors.len()..]).poisson(&values)
            };
            gain = gain.max(full.poisson(&values) - baseline.max(full.marginal()));
        }
        2.0 * gain.max(0.0) / n as f64
    }
}

/// Bins of about equal size that keep each tie whole. They are the same from either end.
fn binned(levels: &[Vec<usize>], rows: usize) -> Vec<Vec<usize>> {
    let (mut bins, mut below) = (vec![Vec::new(); MOST_LEVELS + 1], 0);
    for level in levels {
        let middle = (below as f64 + level.len() as f64 / 2.0) / rows as f64;
        bins[(middle * MOST_LEVELS as f64 + 0.5 + 1e-7 * (middle - 0.5)) as usize].extend(level);
        below += level.len();
    }
    bins
}

/// The rows behind the correlations. Each call takes the standardised columns as `table`.
pub struct Likelihood {
    /// Per node: the rows that it lacks, its `rounding_step`, whether it has a spike, and its levels if it is discrete.
    gaps: Vec<Vec<usize>>,
    steps: Vec<f64>,
    has_spike: Vec<bool>,
    pub discrete: Vec<Option<Discrete>>,
    /// By parents and then node.
    known: RwLock<HashMap<Vec<usize>, f64>>,
}

impl Likelihood {
    pub fn new(table: &[&[f64]], gaps: Vec<Vec<usize>>, discrete: Vec<Option<Discrete>>) -> Self {
        let has_spike = |values: &&[f64]| {
            let least = SPIKE_SHARE * values.len() as f64;
            values.iter().any(|value| value * value > least)
        };
        Self {
            has_spike: table[..gaps.len()].iter().map(has_spike).collect(),
            steps: table[..gaps.len()].iter().copied().map(rounding_step).collect(),
            gaps,
            discrete,
            known: RwLock::default(),
        }
    }

    fn gaps_of(&self, family: &Family) -> Vec<usize> {
        sorted(
            family.parents.iter().chain([&family.node]).flat_map(|&node| &self.gaps[node]).copied().collect(),
        )
    }

    /// On the rows where the whole family is present.
    pub fn residual(&self, table: &[&[f64]], family: &Family) -> Result<Vec<f64>> {
        let mut values = memory::copy(table[family.members[family.members.len() - 1]])?;
        parallel::map_mut(values.chunks_mut(8192), 3000 * family.used.len(), |index, values| {
            family
                .slopes()
                .for_each(|(column, slope)| add_scaled(values, -slope, &table[column][index * 8192..]));
            Ok(())
        })?;
        self.present(family, values)
    }

    pub fn present(&self, family: &Family, values: Vec<f64>) -> Result<Vec<f64>> {
        let gaps = self.gaps_of(family);
        if gaps.is_empty() { Ok(values) } else { without(values[..].into(), &gaps) }
    }

    /// Minus twice the log-likelihood, up to a constant of the node.
    pub fn deviance(&self, table: &[&[f64]], selector: &Selector, family: &Family) -> Result<f64> {
        let key = [&family.parents[..], &[family.node]].concat();
        if let Some(&known) = self.known.read().expect("no writer fails").get(&key) {
            return Ok(known);
        }
        // From a fresh fit, so that the value does not depend on how the search came here.
        let family = &selector.family(family.node, family.parents.clone());
        let value = if family.parents.is_empty() {
            self.by_entropy(table, selector, family)?.unwrap_or(0.0)
        } else {
            self.with_parents(table, selector, family)?
        };
        self.known.write().expect("no writer fails").insert(key, value);
        Ok(value)
    }

    fn with_parents(&self, table: &[&[f64]], selector: &Selector, family: &Family) -> Result<f64> {
        let alone = || self.deviance(table, selector, &selector.family(family.node, Vec::new()));
        let by_spread = || Ok(alone()? + selector.rows * family.log_left);
        let by_entropy = || self.by_entropy(table, selector, family)?.map_or_else(by_spread, Ok);
        let own = match &self.discrete[family.node] {
            Some(discrete) => {
                let own = alone()? - selector.rows * self.discrete_gain(table, discrete, family);
                // A linear effect with discrete noise leaves few values too.
                if discrete.is_category || discrete.by_value.len() < 3 { own } else { own.min(by_entropy()?) }
            }
            None => by_entropy()?,
        };
        if selector.shares.is_none() {
            return Ok(own);
        }
        // What the model adds to the correlations was seen on the whole rows only.
        let (credit, by_spread) = (selector.credit(family.node, &family.parents), by_spread()?);
        Ok(by_spread + credit * (own - by_spread))
    }

    /// The residual's spread comes from the correlations, which all rows inform, and its shape from the whole
    /// rows. None if those show no shape.
    fn by_entropy(&self, table: &[&[f64]], selector: &Selector, family: &Family) -> Result<Option<f64>> {
        let values = self.residual(table, family)?;
        if values.len() <= 2 * family.used.len() + 5 {
            return Ok(None);
        }
        let residual = Column::new(&values)?;
        if residual.is_constant() {
            return Ok(None);
        }
        let shape = smoothed_entropy(&residual, self.steps[family.node] / residual.scale.spread())?;
        Ok(Some(selector.rows * (family.log_left + 2.0 * shape)))
    }

    fn discrete_gain(&self, table: &[&[f64]], discrete: &Discrete, family: &Family) -> f64 {
        let (regressors, guess): (Vec<_>, Vec<_>) =
            family.slopes().map(|(column, slope)| (table[column], slope)).unzip();
        if regressors.is_empty() {
            0.0
        } else {
            discrete.gain(&regressors, &guess, family.log_left.exp(), &self.gaps_of(family))
        }
    }

    /// The family fitted on its own whole rows; how many those are; and its members' spreads there.
    pub fn refit(
        &self,
        table: &[&[f64]],
        selector: &Selector,
        node: usize,
        parents: Vec<usize>,
    ) -> Result<(Family, f64, Vec<f64>)> {
        let family = selector.family(node, parents);
        let (gaps, size) = (self.gaps_of(&family), family.members.len());
        let rows = table[0].len() - gaps.len();
        if gaps.is_empty() {
            return Ok((family, rows as f64, vec![1.0; size]));
        }
        if rows < size + 5 {
            let worth = selector.rows * selector.share(node, &family.parents);
            return Ok((family, worth, vec![1.0; size]));
        }
        let (mut values, mut spreads) = (memory::reserved(size * rows)?, Vec::new());
        for &member in &family.members {
            let kept = without(table[member].into(), &gaps)?;
            let column = Column::new(&kept)?;
            values.extend(column.standardized()?);
            spreads.push(column.scale.spread());
        }
        let matrix =
            correlations(Array2::from_shape_vec((size, rows), values).expect("the rows are equal").view())?;
        let fit = Sweep::new(&matrix.view(), &Vec::from_iter(0..size));
        Ok((selector.family_from(fit, node, family.parents, family.members), rows as f64, spreads))
    }

    /// Per parent, twice the log-likelihood ratio for dropping it. The family is from `refit`, on `rows` rows.
    pub fn losses(&self, table: &[&[f64]], selector: &Selector, family: &Family, rows: f64) -> Vec<f64> {
        let Some(discrete) = &self.discrete[family.node] else {
            return family.parents.iter().map(|&parent| selector.loss(family, parent, rows)).collect();
        };
        let gain = self.discrete_gain(table, discrete, family);
        let loss = |&parent: &usize| {
            // It keeps the parent's name, and so the same rows.
            let smaller = Family {
                parents: family.parents.clone(),
                ..selector.family(family.node, family.without(parent))
            };
            rows * (gain - self.discrete_gain(table, discrete, &smaller)).max(0.0)
        };
        family.parents.iter().map(loss).collect()
    }

    /// The loss for dropping a parent, without the one row that gives most of their covariance, if one does.
    /// Spikes of two heavy-tailed columns often share a row by chance.
    pub fn loss_without_spike(
        &self,
        table: &[&[f64]],
        selector: &Selector,
        family: &Family,
        parent: usize,
    ) -> Result<Option<f64>> {
        let node = family.node;
        // A rare treatment may have nothing else to go by.
        let is_yes_no = self.discrete[parent].as_ref().is_some_and(|own| own.by_value.len() < 3);
        if !self.has_spike[parent]
            || is_yes_no
            || self.discrete[node].is_some()
            || selector.parameters(node, parent) > 1
        {
            return Ok(None);
        }
        // Both keep the whole family's names, and so the same rows.
        let members = [&family.parents[..], &[node]].concat();
        let residual = |end: usize| {
            let fit = selector.family(end, family.without(parent));
            self.residual(table, &Family { parents: members.clone(), ..fit })
        };
        let (mut x, mut y) = (residual(parent)?, residual(node)?);
        let total = dot(&x, &y);
        let share = |row: usize| x[row] * y[row] / total;
        let largest = (0..x.len()).max_by(|&a, &b| share(a).total_cmp(&share(b)));
        let Some(spike) = largest.filter(|&row| share(row) > 0.5 && x.len() > 3) else { return Ok(None) };
        x.swap_remove(spike);
        y.swap_remove(spike);
        let (x, y) = (Column::new(&x)?.standardized()?, Column::new(&y)?.standardized()?);
        let correlation = dot(&x, &y) / (x.len() - 1) as f64;
        Ok(Some(-(x.len() as f64) * (-correlation.powi(2).min(1.0)).ln_1p()))
    }
}

/// The skewness and the kurtosis.
pub fn shape_moments(values: &[f64]) -> Result<[f64; 2]> {
    let values = Column::new(values)?.standardized()?;
    let (squares, n) = (memory::collect(values.iter().map(|value| value * value))?, values.len() as f64);
    let variance = (n - 1.0) / n;
    Ok([dot(&squares, &values) / n / variance.powf(1.5), dot(&squares, &squares) / n / (variance * variance)])
}
