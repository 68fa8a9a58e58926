//! From a histogram to sums of the Gaussian kernel's features, and back.
//!
//! With lengths in bandwidths, `g(t) = exp(-t^2)` and nodes `u` spaced `h` apart,
//! `exp(-(a - b)^2 / 2) = h sqrt(2 / pi) sum_u g(a - u) g(b - u)`. Nodes are two bins apart, where
//! this holds to 1e-11.

use super::histogram::{BIN_WIDTH, Cell, Histogram};
use crate::runtime::simd::{Block, LANES, dot, load, vectorized};
use fearless_simd::prelude::*;
use once_cell::race::OnceBox;
use std::borrow::Borrow;

/// How many nodes a row touches.
pub const REACH: usize = 24;

/// By power and node, the features of a row as polynomials in its offset.
#[repr(align(64))]
struct Taylor([[f64; REACH]; LANES]);

/// For even and for odd bins.
fn taylor() -> &'static [Taylor; 2] {
    // Without a lock, which a fork could leave held.
    static TAYLOR: OnceBox<[Taylor; 2]> = OnceBox::new();
    let table = |parity: f64| {
        let scale = (2.0 * BIN_WIDTH * std::f64::consts::FRAC_2_PI.sqrt()).sqrt();
        let mut table = [[0.0; REACH]; LANES];
        for node in 0..REACH {
            let distance = (parity + REACH as f64 - 2.0 - 2.0 * node as f64) * BIN_WIDTH;
            let (mut before, mut term) = (0.0, scale * (-distance * distance).exp());
            for (power, coefficients) in table.iter_mut().enumerate() {
                coefficients[node] = term * BIN_WIDTH.powi(power as i32);
                // Hermite's recurrence, from g' = -2 t g.
                (before, term) = (term, -2.0 * (distance * term + before) / (power + 1) as f64);
            }
        }
        Taylor(table)
    };
    TAYLOR.get_or_init(|| Box::new([0.0, 1.0].map(table)))
}

/// The nodes that a column touches, with the stretches between outliers left out.
pub struct Nodes {
    /// Each occupied bin, with the index of its first node.
    starts: Vec<(i32, usize)>,
    /// A multiple of `LANES`.
    pub count: usize,
}

impl Nodes {
    pub fn of<const W: usize, const P: usize>(histogram: &Histogram<W, P>) -> Self {
        let (mut previous, mut start) = (histogram.cells.first().map_or(0, |cell| cell.bin), 0);
        let advance = |cell: &Cell<W, P>| {
            start += REACH.min(((cell.bin >> 1) - (previous >> 1)) as usize);
            previous = cell.bin;
            (cell.bin, start)
        };
        let starts = histogram.cells.iter().map(advance).collect();
        Self { starts, count: (start + REACH).next_multiple_of(LANES) }
    }

    /// Per weight, the weighted sum of the rows' features. The cells are sorted bins of this column.
    pub fn feature_sums<const W: usize, const P: usize>(
        &self,
        cells: impl IntoIterator<Item: Borrow<Cell<W, P>>>,
    ) -> [Vec<f64>; W] {
        let mut totals = std::array::from_fn(|_| vec![0.0; self.count]);
        let (mut starts, taylor) = (self.starts.iter(), taylor());
        vectorized!(|simd| {
            for cell in cells {
                let cell: &Cell<W, P> = cell.borrow();
                let (_, start) = starts.find(|(bin, _)| *bin == cell.bin).expect("the bin is occupied");
                let table = &taylor[(cell.bin & 1) as usize].0;
                for (total, &sums) in totals.iter_mut().zip(&cell.sums) {
                    let window: &mut [Block] = total[*start..start + REACH].as_chunks_mut().0;
                    for (index, block) in window.iter_mut().enumerate() {
                        let mut sum = load(simd, &table[0].as_chunks().0[index]) * sums[0];
                        for power in 1..P {
                            sum = load(simd, &table[power].as_chunks().0[index]).mul_add(sums[power], sum);
                        }
                        (sum + load(simd, block)).store_array(block);
                    }
                }
            }
        });
        totals
    }

    /// The first node and the features of a row in the occupied bin of this rank.
    #[inline(always)]
    pub fn features<S: Simd>(&self, simd: S, rank: usize, offset: f64) -> (usize, [f64; REACH]) {
        let ((bin, start), mut features) = (self.starts[rank], [0.0; REACH]);
        let table = &taylor()[(bin & 1) as usize].0;
        for (index, block) in features.as_chunks_mut().0.iter_mut().enumerate() {
            let mut value = load(simd, &table[LANES - 1].as_chunks().0[index]);
            for coefficients in table[..LANES - 1].iter().rev() {
                value = value.mul_add(offset, load(simd, &coefficients.as_chunks().0[index]));
            }
            value.store_array(block);
        }
        (start, features)
    }

    /// Per occupied bin, the inner product of a row's features with `vector`, as a polynomial in
    /// the row's offset.
    pub fn polynomials(&self, vector: &[f64]) -> Vec<Block> {
        let of_bin = |&(bin, start): &(i32, usize)| {
            taylor()[(bin & 1) as usize]
                .0
                .each_ref()
                .map(|coefficients| dot(coefficients, &vector[start..start + REACH]))
        };
        self.starts.iter().map(of_bin).collect()
    }
}

impl<const W: usize, const P: usize> Histogram<W, P> {
    pub fn feature_sums(&self) -> [Vec<f64>; W] {
        Nodes::of(self).feature_sums(&self.cells)
    }

    /// Makes `feature_sums` give the sums of the features' derivatives.
    pub fn differentiate(mut self) -> Self {
        for sums in self.cells.iter_mut().flat_map(|cell| &mut cell.sums) {
            *sums =
                std::array::from_fn(|power| power as f64 * sums[power.saturating_sub(1)] / self.grid.width);
        }
        self
    }

    /// Per bin of the grid, its index among the occupied ones.
    pub fn ranks(&self) -> Vec<u32> {
        let mut ranks = vec![0; self.grid.bins];
        for (rank, cell) in self.cells.iter().enumerate() {
            ranks[(cell.bin - self.grid.lowest) as usize] = rank as u32;
        }
        ranks
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Column;

    #[test]
    fn features_reproduce_the_kernel() {
        let mut values: Vec<f64> = (0..200).map(|i| f64::from(i).sin().powi(3)).collect();
        values[7] = 40.0;
        let column = Column::new(&values).unwrap();
        let z = column.standardized().unwrap();
        for bandwidth in [0.002, 0.3, 20.0] {
            let kernel = |a: f64, b: f64| (-0.5 * ((a - b) / bandwidth).powi(2)).exp();
            let dense: f64 = z.iter().flat_map(|&a| z.iter().map(move |&b| a * b * kernel(a, b))).sum();
            let [sums] = Histogram::<1>::weighted_by(&column, bandwidth, &column).unwrap().feature_sums();
            assert!((dot(&sums, &sums) / dense - 1.0).abs() < 1e-9, "{bandwidth}");
        }
    }
}
