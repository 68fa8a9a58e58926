//! LiNGIC as an estimate: its biased and unbiased values, and Theorem 4.6's standard error.

use super::features::Nodes;
use super::histogram::Histogram;
use super::lingic::{moment_histogram, parts};
use crate::data::{BATCH, Column, batches};
use crate::kernel::criterion::{Criterion, default_bandwidth};
use crate::runtime::parallel;
use crate::runtime::simd::{Block, add_scaled, dot, vectorized};
use crate::runtime::{Result, memory};

#[derive(Default)]
pub struct Estimate {
    pub biased: f64,
    pub unbiased: f64,
    pub stderr: f64,
    pub bandwidth: f64,
}

pub fn estimate(x: &Column, y: &Column, bandwidth: Option<f64>, criterion: Criterion) -> Result<Estimate> {
    let bandwidth = bandwidth.unwrap_or(default_bandwidth(x.rows(), false));
    let mut estimate = Estimate { bandwidth, ..Estimate::default() };
    if x.is_constant() || y.is_constant() {
        return Ok(estimate);
    }
    let mut influence = memory::filled(0.0, x.rows())?;
    for (x, y) in [(x, y), (y, x)].into_iter().take(criterion.terms().len()) {
        add_direction(x, y, bandwidth, &mut estimate, &mut influence)?;
    }
    let n = x.rows() as f64;
    estimate.stderr = (dot(&influence, &influence) / (n * (n - 1.0))).sqrt();
    Ok(estimate)
}

/// A polynomial's value and derivative.
#[inline(always)]
fn horner(coefficients: &Block, at: f64) -> (f64, f64) {
    coefficients.iter().rev().fold((0.0, 0.0), |(value, slope), c| (value * at + c, slope * at + value))
}

/// Adds `tr(Kx H Ly H)`'s share of the values, and of each row's influence on the biased one.
fn add_direction(
    x: &Column,
    y: &Column,
    bandwidth: f64,
    estimate: &mut Estimate,
    influence: &mut [f64],
) -> Result<()> {
    let n = x.rows() as f64;
    let mean_square = 1.0 - 1.0 / n;
    let histogram: Histogram<2> = moment_histogram(x, y, bandwidth)?;
    let (grid, ranks, nodes) = (histogram.grid, histogram.ranks(), Nodes::of(&histogram));
    let [mean_part, square_part] = parts(&histogram, None, x.rows());
    let [by_value, by_square] = nodes.feature_sums(&histogram.cells);
    let [by_one] = Histogram::<1>::unweighted(x, bandwidth)?.feature_sums();
    // K w, for the weights w = 1, y and y^2: as functions of x, and their means over the rows.
    let smoothed = [&by_one, &by_value, &by_square].map(|sums| nodes.polynomials(sums));
    let means = [&by_one, &by_value, &by_square].map(|sums| dot(sums, &by_one) / n);

    let chunks = parallel::map_rows(x.rows(), 15, |rows| {
        let (mut row_means, mut sums) = (memory::reserved(rows.len())?, [0.0; 4]);
        let (mut xs, mut ys) = ([0.0; BATCH], [0.0; BATCH]);
        vectorized!(|_| for batch in batches(rows) {
            x.read(batch.clone(), &mut xs);
            y.read(batch.clone(), &mut ys);
            for (&x, &y) in xs.iter().zip(&ys).take(batch.len()) {
                let (bin, offset) = grid.locate(x);
                let [one, value, square] =
                    smoothed.each_ref().map(|w| horner(&w[ranks[bin] as usize], offset));
                let centred = y * y - mean_square;
                row_means.push((2.0 * y * (value.0 - means[1]) + centred * (square.0 - means[2])) / n);
                let (k_diagonal, l_diagonal) =
                    (1.0 + (means[0] - 2.0 * one.0) / n, 2.0 * y * y + centred * centred);
                let stretch = x * (2.0 * y * value.1 + centred * square.1);
                add_to(&mut sums, [k_diagonal, l_diagonal, k_diagonal * l_diagonal, stretch]);
            }
        });
        Ok((row_means, sums))
    })?;
    let chunks = chunks.into_iter().collect::<Result<Vec<_>>>()?;
    let mut totals = [0.0; 4];
    chunks.iter().for_each(|(_, sums)| add_scaled(&mut totals, 1.0, sums));
    let [k_trace, l_trace, diagonals, stretch] = totals;

    let biased = mean_part + square_part;
    estimate.biased += biased;
    // The U-statistic of the paper's appendix D.2.1, through centred matrices.
    let off_diagonal =
        n * n * biased - n / (n - 2.0) * diagonals + k_trace * l_trace / ((n - 1.0) * (n - 2.0));
    estimate.unbiased += off_diagonal / (n * (n - 3.0));

    // A row also moves the means and spreads that standardise x and y. K ignores a shift of x.
    let per_y_shift = 4.0 * dot(&by_value, &by_square) / (n * n);
    let per_y_scale = 2.0 * mean_part + 4.0 * square_part;
    let per_x_scale = 2.0 * stretch / (grid.width * n * n);
    let row_means = chunks.iter().flat_map(|(row_means, _)| row_means);
    for ((influence, row_mean), (x, y)) in
        influence.iter_mut().zip(row_means).zip(x.standardized()?.iter().zip(y.standardized()?))
    {
        let scales = (x * x - mean_square) * per_x_scale + (y * y - mean_square) * per_y_scale;
        *influence += 2.0 * (row_mean - biased) - y * per_y_shift - scales / (2.0 * mean_square);
    }
    Ok(())
}

#[inline(always)]
fn add_to(sums: &mut [f64; 4], terms: [f64; 4]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
