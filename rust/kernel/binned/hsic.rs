//! HSIC of two single columns: the squared norm of the covariance of their Gaussian features.
//!
//! The rows are grouped by x's bin and expanded in y's features, then the groups are expanded in
//! x's features. So the work per row is 24 vector updates.

use super::features::{Nodes, REACH};
use super::histogram::{Cell, Histogram};
use super::lingic::weighted_features;
use crate::data::{BATCH, Column, batches};
use crate::runtime::parallel;
use crate::runtime::simd::{Aligned, LANES, add_scaled, dot, load, powers, vectorized};
use crate::runtime::{Result, memory};
use fearless_simd::prelude::*;
use std::array::from_fn;

/// What HSIC needs of one column, whatever the other.
pub struct Marginal {
    histogram: Histogram<1>,
    nodes: Nodes,
    feature_sums: Vec<f64>,
}

impl Marginal {
    pub fn new(histogram: Histogram<1>) -> Self {
        let nodes = Nodes::of(&histogram);
        let [feature_sums] = nodes.feature_sums(&histogram.cells);
        Self { histogram, nodes, feature_sums }
    }

    /// The cells that `hsic` holds, which its time and memory follow.
    pub fn joint_cells(&self, other: &Self) -> usize {
        self.histogram.cells.len() * other.nodes.count / LANES
    }
}

/// Each of the `fits` is a column u and a vector c, and changes x's features to `F(x) - c u`.
pub fn hsic(
    (x, x_marginal): (&Column, &Marginal),
    (y, y_marginal): (&Column, &Marginal),
    bandwidth: f64,
    fits: &[(Column, Vec<f64>)],
) -> Result<f64> {
    let n = x.rows();
    let (bounds, pairs) = group_by_bin(x, &x_marginal.histogram, y)?;
    let groups = &x_marginal.histogram.cells;
    let (y_grid, y_ranks) = (y_marginal.histogram.grid, y_marginal.histogram.ranks());
    // Per group and node of y, the sums of that feature times the powers of x's offset.
    let expanded = parallel::map(groups.len(), 200 + 12 * n / groups.len(), |group| {
        let mut sums = memory::filled(Aligned([0.0; LANES]), y_marginal.nodes.count)?;
        let mut features = [(0, [0.0; REACH]); LANES];
        // A few rows' features at a time, so that their long chains of operations overlap.
        vectorized!(|simd| for rows in pairs[bounds[group]..bounds[group + 1]].chunks(LANES) {
            for (features, &[_, y]) in features.iter_mut().zip(rows) {
                let (bin, offset) = y_grid.locate(y);
                *features = y_marginal.nodes.features(simd, y_ranks[bin] as usize, offset);
            }
            for ((start, features), &[x_offset, _]) in features.iter().zip(rows) {
                let powers = powers(simd, x_offset);
                for (Aligned(sum), &feature) in sums[*start..][..REACH].iter_mut().zip(features) {
                    powers.mul_add(feature, load(simd, sum)).store_array(sum);
                }
            }
        });
        Ok(sums)
    })?;

    let y_sums =
        fits.iter().map(|(column, _)| weighted_features(y, bandwidth, column)).collect::<Result<Vec<_>>>()?;
    let strips = parallel::map(y_marginal.nodes.count / LANES, 100 * groups.len(), |strip| {
        // Each group as a cell of x's histogram whose weights are eight of y's features.
        let cells = groups.iter().zip(&expanded).map(|(group, sums)| Cell::<LANES> {
            sums: from_fn(|node| sums[strip * LANES + node].0),
            ..Cell::empty(group.bin)
        });
        // Features are positive, so a group that reaches this strip has a sum of power 0.
        let cells = cells.filter(|cell| cell.sums.iter().any(|sums| sums[0] != 0.0));
        let mut total = 0.0;
        for (node, mut covariances) in (strip * LANES..).zip(x_marginal.nodes.feature_sums(cells)) {
            add_scaled(&mut covariances, -y_marginal.feature_sums[node] / n as f64, &x_marginal.feature_sums);
            for ((_, slope), y_sums) in fits.iter().zip(&y_sums) {
                add_scaled(&mut covariances, -y_sums[node], slope);
            }
            total += dot(&covariances, &covariances);
        }
        Ok(total)
    })?;
    Ok(strips.iter().sum::<f64>() / (n as f64).powi(2))
}

/// A counting sort by x's bin: where each group starts, and each row's offset in x and value of y.
fn group_by_bin(x: &Column, histogram: &Histogram<1>, y: &Column) -> Result<(Vec<usize>, Vec<[f64; 2]>)> {
    let mut bounds = vec![0];
    for cell in &histogram.cells {
        bounds.push(bounds[bounds.len() - 1] + cell.counts[0] as usize);
    }
    let (mut next, ranks) = (bounds.clone(), histogram.ranks());
    let (mut pairs, mut xs, mut ys) = (memory::filled([0.0; 2], x.rows())?, [0.0; BATCH], [0.0; BATCH]);
    for batch in batches(0..x.rows()) {
        parallel::poll()?;
        x.read(batch.clone(), &mut xs);
        y.read(batch.clone(), &mut ys);
        for (&x, &y) in xs[..batch.len()].iter().zip(&ys) {
            let (bin, offset) = histogram.grid.locate(x);
            let place = &mut next[ranks[bin] as usize];
            pairs[*place] = [offset, y];
            *place += 1;
        }
    }
    Ok((bounds, pairs))
}
