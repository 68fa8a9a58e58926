//! A node's column as curved equations see it: as a parent, and as a response on each of its scales.

use super::basis::{Basis, Placed, VALUE};
use super::entropy::deviance;
use super::scale::{Logarithm, Scale};
use crate::data::{BATCH, Column, Ranks, batches, normal_scores, without};
use crate::mechanism::draws;
use crate::regression::{self, Batch};
use crate::runtime::simd::dot;
use crate::runtime::{Result, memory};
use ndarray::ArrayView1;
use std::ops::Range;
use std::sync::Arc;

/// Normal scores are a scale of their own if they leave this many rows' worth of the values' variance
/// unexplained. A normal column has about 2.
const LEAST_BEND: f64 = 6.0;
/// A column is skewed if they leave this share of it. A uniform or a Laplace column has under half as much.
const SKEWED_BEND: f64 = 0.1;

pub struct Variable {
    pub basis: Arc<Basis>,
    pub placed: Placed,
    /// How many functions it has.
    pub size: usize,
    pub scales: Vec<Scale>,
    pub is_skewed: bool,
    /// If that is one of them.
    pub logarithm: Logarithm,
    /// Its functions less their fits on what is given, if anything is.
    adjusted: Vec<Vec<f64>>,
    /// By scale, if it is a continuous effect.
    pub responses: [Response; 3],
}

#[derive(Default)]
pub struct Response {
    /// Unless they are the placed values. Ties are spread out, as their comb would pass for a sharp density.
    values: Option<Vec<f64>>,
    /// Less its fit on what is given, if anything is.
    adjusted: Option<Vec<f64>>,
    /// With no parents, on all the rows that it has.
    pub deviance: f64,
}

/// What a `Variable` is made from.
pub struct Cells<'a> {
    pub cells: ArrayView1<'a, f64>,
    pub gaps: &'a [usize],
    /// How many a category has.
    pub labels: Option<usize>,
    pub is_discrete: bool,
    pub may_be_effect: bool,
}

impl Variable {
    /// A curve ends no later than `most`. The `seeds` are asked for if there are ties.
    pub fn new(
        Cells { cells, gaps, labels, is_discrete, may_be_effect }: Cells,
        given: &[Column],
        most: usize,
        seeds: impl FnOnce() -> Result<Vec<u64>>,
    ) -> Result<Self> {
        let (basis, ranks) = match labels {
            Some(count) => (Basis::Labels(count), None),
            None => Basis::of_numbers(cells, gaps).map(|(basis, ranks)| (basis, Some(ranks)))?,
        };
        let (placed, size) = (basis.place(cells)?, basis.size(most));
        let bend = if size <= VALUE + 1 || labels.is_some() { 0.0 } else { bend(&placed, gaps)? };
        let scales = if bend * ((cells.len() - gaps.len()) as f64) < LEAST_BEND {
            vec![Scale::Values]
        } else if is_discrete {
            // Its law is the same on any scale, and its scores are the better guide to its parents.
            vec![Scale::Scores]
        } else {
            vec![Scale::Values, Scale::Scores]
        };
        let (basis, (logarithm, responses)) = (Arc::new(basis), Default::default());
        let mut own = Self {
            basis,
            placed,
            size,
            scales,
            is_skewed: bend > SKEWED_BEND,
            logarithm,
            adjusted: Vec::new(),
            responses,
        };
        if let Some(ranks) = ranks.filter(|_| may_be_effect && !is_discrete && cells.len() > gaps.len() + 1) {
            let seeds = (ranks.ends.len() < ranks.order.len()).then(seeds).transpose()?.unwrap_or_default();
            own.add_responses(&ranks, gaps, &seeds)?;
        }
        if !given.is_empty() && cells.len() > gaps.len() + 1 {
            own.adjust(given, gaps)?;
        }
        Ok(own)
    }

    /// There are `seeds` if there are ties.
    fn add_responses(&mut self, ranks: &Ranks, gaps: &[usize], seeds: &[u64]) -> Result<()> {
        if !seeds.is_empty() {
            self.responses[Scale::Values as usize].values =
                Some(untied(&self.placed.values, ranks, gaps, seeds)?);
        }
        if self.scales.contains(&Scale::Scores) {
            let scores = exact_scores(self.placed.values.len(), ranks, gaps, seeds)?;
            self.responses[Scale::Scores as usize].values = Some(scores);
            if let Some(logarithm) = Logarithm::new(without(self.plain(Scale::Values).into(), gaps)?) {
                let values =
                    memory::collect(self.plain(Scale::Values).iter().map(|&own| logarithm.apply(own)))?;
                (self.responses[Scale::Logarithms as usize].values, self.logarithm) =
                    (Some(values), logarithm);
                self.scales.push(Scale::Logarithms);
            }
        }
        for &scale in &self.scales {
            self.responses[scale as usize].deviance =
                deviance(&mut without(self.plain(scale).into(), gaps)?)?;
        }
        Ok(())
    }

    fn adjust(&mut self, given: &[Column], gaps: &[usize]) -> Result<()> {
        let present = given.iter().map(|column| without(column.raw(), gaps)).collect::<Result<Vec<_>>>()?;
        let columns = Column::all(&present)?.into_iter().zip(given);
        let basis = regression::Basis::new(&Vec::from_iter(
            columns.map(|(own, whole)| own.of_kind(whole.scale.is_category)),
        ))?;
        let adjusted = |mut values: Vec<f64>| {
            let present = without(values[..].into(), gaps)?;
            let column = Column::new(&present)?;
            let (left, spread) = (basis.project_out(&column)?.values, column.scale.spread());
            values.fill(0.0);
            whole_rows(values.len(), gaps).zip(left).for_each(|(row, left)| values[row] = spread * left);
            Ok(values)
        };
        self.adjusted = self.functions(0..self.size)?.into_iter().map(adjusted).collect::<Result<_>>()?;
        for response in &mut self.responses {
            response.adjusted =
                response.values.as_deref().map(|own| adjusted(memory::copy(own)?)).transpose()?;
        }
        Ok(())
    }

    /// As the response of a regression, with what is given still in it.
    pub fn plain(&self, scale: Scale) -> &[f64] {
        self.responses[scale as usize].values.as_ref().unwrap_or(&self.placed.values)
    }

    pub fn response(&self, scale: Scale) -> &[f64] {
        let adjusted = self.responses[scale as usize].adjusted.as_ref().or(self.adjusted.get(VALUE));
        adjusted.map_or(self.plain(scale), |values| values)
    }

    /// The functions that stand for it as a response, where ties may stay.
    pub fn response_functions(&self, scale: Scale) -> Range<usize> {
        if self.placed.is_category() { 0..self.size } else { scale.line()..scale.line() + 1 }
    }

    /// Writes as many of its functions, less what is given, as `out` has room for.
    pub fn fill(&self, rows: Range<usize>, out: &mut [Batch]) {
        if self.adjusted.is_empty() {
            return self.placed.fill(rows, out);
        }
        for (Batch(out), values) in out.iter_mut().zip(&self.adjusted) {
            out[..rows.len()].copy_from_slice(&values[rows.clone()]);
        }
    }

    pub fn functions(&self, wanted: Range<usize>) -> Result<Vec<Vec<f64>>> {
        stored(self.placed.values.len(), wanted, |rows, out| self.fill(rows, out))
    }
}

/// The `wanted` ones of the functions that `fill` writes, on all `n` rows.
pub fn stored(
    n: usize,
    wanted: Range<usize>,
    fill: impl Fn(Range<usize>, &mut [Batch]),
) -> Result<Vec<Vec<f64>>> {
    let mut all = wanted.clone().map(|_| memory::reserved(n)).collect::<Result<Vec<_>>>()?;
    let mut out = vec![Batch([0.0; BATCH]); wanted.end];
    for rows in batches(0..n) {
        fill(rows.clone(), &mut out);
        all.iter_mut().zip(&out[wanted.start..]).for_each(|(own, batch)| own.extend(&batch.0[..rows.len()]));
    }
    Ok(all)
}

fn whole_rows(n: usize, gaps: &[usize]) -> impl Iterator<Item = usize> {
    let mut gaps = gaps.iter().peekable();
    (0..n).filter(move |row| gaps.next_if_eq(&row).is_none())
}

/// One less Shapiro and Francia's statistic. A constant has none.
fn bend(placed: &Placed, gaps: &[usize]) -> Result<f64> {
    let (values, scores) = (&placed.values, without(placed.scores[..].into(), gaps)?);
    let shared = dot(values, &placed.scores).powi(2) / (dot(values, values) * dot(&scores, &scores));
    Ok(if shared.is_finite() { 1.0 - shared } else { 0.0 })
}

/// Each row's own normal score, with ties broken at random. Those on the knots keep the column's finest peaks.
fn exact_scores(n: usize, ranks: &Ranks, gaps: &[usize], seeds: &[u64]) -> Result<Vec<f64>> {
    let (mut scaled, rows, mut below) = (memory::filled(0.0, n)?, Vec::from_iter(whole_rows(n, gaps)), 0);
    for own in ranks.ties() {
        for row in own.iter().map(|&place| rows[place as usize]) {
            let within = if own.len() > 1 { draws(seeds[row])() * (own.len() - 1) as f64 } else { 0.0 };
            scaled[row] = (2.0 * (below as f64 + within) + 1.0) / rows.len() as f64 - 1.0;
        }
        below += own.len();
    }
    Ok(normal_scores(scaled))
}

/// With each tied row at a random place between its neighbours.
fn untied(values: &[f64], ranks: &Ranks, gaps: &[usize], seeds: &[u64]) -> Result<Vec<f64>> {
    let (rows, ties) = (Vec::from_iter(whole_rows(values.len(), gaps)), Vec::from_iter(ranks.ties()));
    let (mut moved, level) = (memory::copy(values)?, |tie: usize| values[rows[ties[tie][0] as usize]]);
    for (tie, own) in ties.iter().enumerate().filter(|(_, own)| own.len() > 1) {
        // The nearer neighbour shows the rounding. The other may lie across a true gap.
        let beside = [tie.wrapping_sub(1), tie + 1].into_iter().filter(|&other| other < ties.len());
        let step = beside.map(|other| (level(other) - level(tie)).abs()).reduce(f64::min).unwrap_or(0.0);
        for row in own.iter().map(|&place| rows[place as usize]) {
            moved[row] += step * (draws(seeds[row])() - 0.5);
        }
    }
    Ok(moved)
}
