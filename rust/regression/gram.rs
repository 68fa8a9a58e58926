//! Sums of products of functions that are made a batch of rows at a time, and never stored.

use crate::data::{BATCH, batches};
use crate::runtime::simd::vectorized;
use crate::runtime::{Result, memory, parallel};
use fearless_simd::{f64x4, prelude::*};
use ndarray::Array2;
use std::ops::Range;

/// One function's values on a batch of rows.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Batch(pub [f64; BATCH]);

impl Batch {
    pub const ZEROS: Self = Self([0.0; BATCH]);
}

/// The functions are multiplied in tiles of this side, whose sums stay in registers.
const TILE: usize = 3;
/// A thread gets at least this many products. The partial sums of all hold about as many numbers at most.
const SHARE: usize = 2_000_000;

/// `fill` writes the first values of each of `width` functions, for up to `BATCH` of the rows.
pub fn gram(
    width: usize,
    rows: usize,
    fill: impl Fn(Range<usize>, &mut [Batch]) + Sync,
) -> Result<Array2<f64>> {
    let (side, squares) = (width.next_multiple_of(TILE), (width * width).max(1));
    let shares = (rows * squares / SHARE).clamp(1, (SHARE / squares).clamp(2, 32));
    let length = rows.div_ceil(shares).next_multiple_of(BATCH).max(1);
    let halves = parallel::map(rows.div_ceil(length), length * squares / 20, |share| {
        let (mut sums, mut values) = (memory::filled(0.0, side * side)?, vec![Batch::ZEROS; side]);
        for batch in batches(share * length..rows.min((share + 1) * length)) {
            if squares > 1000 {
                parallel::poll()?;
            }
            fill(batch.clone(), &mut values[..width]);
            values.iter_mut().for_each(|Batch(own)| own[batch.len()..].fill(0.0));
            add_lower_half(&values, batch.len(), &mut sums);
        }
        Ok(sums)
    })?;
    let sum = |a: usize, b: usize| halves.iter().map(|sums| sums[a.max(b) * side + a.min(b)]).sum();
    let entries = memory::collect((0..width * width).map(|place| sum(place / width, place % width)))?;
    Ok(Array2::from_shape_vec((width, width), entries).expect("it is square"))
}

fn add_lower_half(values: &[Batch], rows: usize, sums: &mut [f64]) {
    let (tiles, steps) = (values.as_chunks::<TILE>().0, rows.div_ceil(4).min(BATCH / 4));
    vectorized!(|simd| for (down, first) in tiles.iter().enumerate() {
        for (across, second) in tiles[..=down].iter().enumerate() {
            let mut tile = [[f64x4::splat(simd, 0.0); TILE]; TILE];
            for step in 0..steps {
                for i in 0..TILE {
                    let a = f64x4::load_array_ref(simd, &first[i].0.as_chunks().0[step]);
                    for j in 0..TILE {
                        let b = f64x4::load_array_ref(simd, &second[j].0.as_chunks().0[step]);
                        tile[i][j] = a.mul_add(b, tile[i][j]);
                    }
                }
            }
            for (i, row) in tile.iter().enumerate() {
                let own = &mut sums[(TILE * down + i) * values.len() + TILE * across..][..TILE];
                for (sum, lanes) in own.iter_mut().zip(row) {
                    *sum += lanes.reduce_sum();
                }
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_matches_a_matrix_product() {
        for (width, rows) in [(1, 5), (4, 257), (50, 3001)] {
            let values = Array2::from_shape_fn((width, rows), |(a, row)| ((a * row + a) as f64).sin());
            let found = gram(width, rows, |batch, out| {
                for (Batch(out), own) in out.iter_mut().zip(values.rows()) {
                    out.iter_mut().zip(batch.clone()).for_each(|(value, row)| *value = own[row]);
                }
            });
            assert!((found.unwrap() - values.dot(&values.t())).iter().all(|error| error.abs() < 1e-9));
        }
    }
}
