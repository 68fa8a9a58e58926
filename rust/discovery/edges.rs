//! From the search's families to edges: the last word on each, and the evidence for its direction.

use super::parents::Selector;
use crate::data::{Column, sorted, without};
use crate::mechanism::{Curves, Family, Fit, Mechanisms, Refit, Term};
use crate::regression::partial_out;
use crate::runtime::simd::dot;
use crate::runtime::{Result, memory};

/// A column has a spike if one row holds this share of its variance.
const SPIKE_SHARE: f64 = 0.05;
/// A curve that gave a line this much evidence the wrong way round would show in the graph's misfit.
const BEYOND_A_BEND: f64 = 300.0;

#[derive(Default)]
pub struct Edge {
    pub cause: usize,
    pub effect: usize,
    /// Of the standardised columns. NaN for a category.
    pub slope: f64,
    /// Then the slope is its mean over the rows.
    pub is_curved: bool,
    /// Twice the log-likelihood ratio for dropping the edge, per row.
    pub loss: f64,
    pub parameters: usize,
    /// The rows that the fit used, and the columns that it has.
    pub rows: f64,
    pub regressors: usize,
    /// Twice the log-likelihood ratio against the two ends changing places.
    pub evidence: f64,
    /// How much of that evidence a curve the other way round would take back. It is 0 where none was tried.
    pub reverse_bend: f64,
}

impl Edge {
    /// As `all_of`, for an equation with curves.
    pub fn of_curves(curves: &Curves, fit: &Fit) -> Result<Vec<Self>> {
        let (width, rows) = (curves.mechanisms.moments.columns[fit.node].len(), curves.whole_rows(fit));
        let edge = |(term, slope): (&Term, f64)| Self {
            cause: term.parent,
            effect: fit.node,
            slope,
            is_curved: curves.is_curved(fit, term),
            loss: term.loss / fit.rows.max(1.0),
            parameters: width * term.parameters.max(1),
            rows,
            regressors: fit.terms.iter().map(|term| term.parameters).sum(),
            ..Self::default()
        };
        Ok(fit.terms.iter().zip(curves.average_slopes(fit)?).map(edge).collect())
    }

    /// Those into a node, before their directions are judged.
    pub fn all_of(mechanisms: &Mechanisms, fit: &Refit) -> Vec<Self> {
        let Refit { family, rows, .. } = fit;
        let edge = |(&cause, &loss): (&usize, &f64)| {
            let parameters = mechanisms.moments.parameters(family.node, cause);
            Self {
                cause,
                effect: family.node,
                slope: if parameters > 1 { f64::NAN } else { fit.slope(cause) },
                is_curved: false,
                loss,
                parameters,
                rows: *rows,
                regressors: family.rank(),
                evidence: 0.0,
                reverse_bend: 0.0,
            }
        };
        family.parents.iter().zip(&fit.losses).map(edge).collect()
    }

    /// Finds `evidence` and `reverse_bend`. `shared` are the parents that both ends get in either direction, so
    /// that the two are equally good for Gaussian noise.
    pub fn judge(&mut self, table: &[&[f64]], mechanisms: &Mechanisms, shared: &[usize]) -> Result<()> {
        let (cause, effect, moments) = (self.cause, self.effect, &mechanisms.moments);
        let with = |parent: usize| sorted([shared, &[parent]].concat());
        let gain = |node: usize, parent: usize| {
            Ok(mechanisms.gain(table, node, &with(parent))? - mechanisms.gain(table, node, shared)?)
        };
        // A gain stands for more rows than a family with gaps has.
        let share = moments.share(effect, &with(cause)) / moments.credit(effect, &with(cause));
        self.evidence = share * (gain(effect, cause)? - gain(cause, effect)?);

        let is_continuous = [cause, effect].iter().all(|&end| mechanisms.levels(end).is_none());
        if is_continuous && (0.0..BEYOND_A_BEND).contains(&self.evidence) {
            self.reverse_bend = bend(table, mechanisms, &moments.family(cause, with(effect))?, effect)?;
        }
        Ok(())
    }
}

/// Twice the log-likelihood that a curve in one parent adds to a family's lines, by least squares.
fn bend(table: &[&[f64]], mechanisms: &Mechanisms, family: &Family, parent: usize) -> Result<f64> {
    let gaps = mechanisms.gaps_of(family);
    let line = without(table[parent].into(), &gaps)?;
    if line.len() < 10 {
        return Ok(0.0);
    }
    // Bounded, or far rows would have the curve to themselves.
    let step = memory::collect(line.iter().map(|value| value / (1.0 + value.abs())))?;
    let bowl = memory::collect(step.iter().map(|value| value * value))?;
    let mut residual = Column::new(&mechanisms.residual(table, family, gaps)?)?.standardized()?;
    let before = dot(&residual, &residual);
    partial_out(&mut residual, &Column::all([&line, &step, &bowl])?)?;
    Ok(line.len() as f64 * (before / dot(&residual, &residual)).ln())
}

pub fn has_spike(values: &[f64]) -> bool {
    let least = SPIKE_SHARE * values.len() as f64;
    values.iter().any(|value| value * value > least)
}

/// Drops the `parents` that do not pay their penalty by the node's own law, on the family's own rows.
pub fn prune(
    table: &[&[f64]],
    mechanisms: &Mechanisms,
    selector: &Selector,
    spiky: &[bool],
    node: usize,
    mut parents: Vec<usize>,
) -> Result<Refit> {
    loop {
        let fit = mechanisms.refit(table, node, parents)?;
        let (family, mut losses) = (&fit.family, fit.losses.clone());
        let share = mechanisms.moments.share(node, &family.parents);
        for (&parent, loss) in family.parents.iter().zip(&mut losses) {
            *loss *= fit.rows;
            if spiky[parent] {
                *loss = loss.min(loss_without_spike(table, mechanisms, family, parent)?.unwrap_or(*loss));
            }
        }
        let loss = |parent: usize| losses[family.parents.partition_point(|&other| other < parent)] / share;
        match selector.weakest(family, loss) {
            Some(parent) => parents = family.without(parent),
            None => return Ok(fit),
        }
    }
}

/// The loss for dropping a parent, without the one row that gives most of their covariance, if one does.
/// Spikes of two heavy-tailed columns often share a row by chance.
fn loss_without_spike(
    table: &[&[f64]],
    mechanisms: &Mechanisms,
    family: &Family,
    parent: usize,
) -> Result<Option<f64>> {
    let (node, moments) = (family.node, &mechanisms.moments);
    // A rare treatment may have nothing else to go by.
    let is_yes_no = mechanisms.levels(parent).is_some_and(|count| count < 3);
    if is_yes_no || mechanisms.levels(node).is_some() || moments.parameters(node, parent) > 1 {
        return Ok(None);
    }
    let residual = |end: usize| {
        mechanisms.residual(table, &moments.family(end, family.without(parent))?, mechanisms.gaps_of(family))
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
