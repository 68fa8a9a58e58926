//! HSIC of two single columns: the squared norm of the covariance of their Gaussian features.
//!
//! The rows are grouped by x's bin and expanded in y's features, then the groups are expanded in
//! x's features. So the work per row is one histogram update.

use super::features::Nodes;
use super::histogram::{Cell, Histogram};
use crate::column::{BATCH, Column, batches};
use crate::error::Result;
use crate::parallel;
use crate::simd::{LANES, add_scaled, dot};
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

/// `slope` is `feature_slope` of x.
pub fn hsic(
    (x, x_marginal): (&Column, &Marginal),
    (y, y_marginal): (&Column, &Marginal),
    bandwidth: f64,
    slope: Option<&[f64]>,
) -> Result<f64> {
    let n = x.rows();
    let (bounds, offsets, partners) = group_by_bin(x, &x_marginal.histogram, y)?;
    let groups = &x_marginal.histogram.cells;
    let expanded = parallel::map(groups.len(), 1500 + 10 * n / groups.len(), |group| {
        let rows = bounds[group]..bounds[group + 1];
        let offsets = &offsets[rows.clone()];
        let histogram = Histogram::<LANES>::new(
            &y.with_values(&partners[rows]),
            bandwidth,
            #[inline(always)]
            |rows, powers| {
                powers[0][..rows.len()].fill(1.0);
                for power in 1..LANES {
                    for (row, offset) in offsets[rows.clone()].iter().enumerate() {
                        powers[power][row] = powers[power - 1][row] * offset;
                    }
                }
            },
        )?;
        Ok(y_marginal.nodes.feature_sums(&histogram.cells))
    })?;

    let y_by_x =
        slope.map(|_| Histogram::<1>::weighted_by(y, bandwidth, x)).transpose()?.map(|h| h.feature_sums());
    let strips = parallel::map(y_marginal.nodes.count / LANES, 100 * groups.len(), |strip| {
        // Each group as a cell of x's histogram whose weights are eight of y's features.
        let touched = groups
            .iter()
            .zip(&expanded)
            .filter(|(_, by_power)| by_power[0].as_chunks::<LANES>().0[strip] != [0.0; LANES]);
        let cells = touched.map(|(group, by_power)| {
            let by_power = by_power.each_ref().map(|sums| sums.as_chunks::<LANES>().0[strip]);
            Cell::<LANES> {
                sums: from_fn(|node| from_fn(|power| by_power[power][node])),
                ..Cell::empty(group.bin)
            }
        });
        let mut total = 0.0;
        for (node, mut covariances) in (strip * LANES..).zip(x_marginal.nodes.feature_sums(cells)) {
            add_scaled(&mut covariances, -y_marginal.feature_sums[node] / n as f64, &x_marginal.feature_sums);
            if let (Some(slope), Some([y_by_x])) = (slope, &y_by_x) {
                add_scaled(&mut covariances, -y_by_x[node], slope);
            }
            total += dot(&covariances, &covariances);
        }
        Ok(total)
    })?;
    Ok(strips.iter().sum::<f64>() / (n as f64).powi(2))
}

/// A counting sort by x's bin: where each group starts, x's offsets, and y's raw values.
fn group_by_bin(
    x: &Column,
    histogram: &Histogram<1>,
    y: &Column,
) -> Result<(Vec<usize>, Vec<f64>, Vec<f64>)> {
    let mut bounds = vec![0];
    for cell in &histogram.cells {
        bounds.push(bounds[bounds.len() - 1] + cell.counts[0] as usize);
    }
    let (mut next, ranks, raw) = (bounds.clone(), histogram.ranks(), y.raw());
    let (mut offsets, mut partners, mut values) = (vec![0.0; x.rows()], vec![0.0; x.rows()], [0.0; BATCH]);
    for batch in batches(0..x.rows()) {
        parallel::poll()?;
        x.read(batch.clone(), &mut values);
        for (row, &value) in batch.zip(&values) {
            let (bin, offset) = histogram.grid.locate(value);
            let place = &mut next[ranks[bin] as usize];
            (offsets[*place], partners[*place]) = (offset, raw[row]);
            *place += 1;
        }
    }
    Ok((bounds, offsets, partners))
}
