//! The features' means in the bins of each conditioning column, and in the cells that a category forms with
//! each other column.

use super::{BOUND, Explained, FEATURES, OF_A_SIDE, Products, Side, features};
use crate::data::Column;
use crate::runtime::simd::{Aligned, LANES, ROUNDER, bend, load, splat, vectorized};
use crate::runtime::{Result, memory, parallel};
use fearless_simd::{f64x8, prelude::*};
use std::array::from_fn;

const ROWS_PER_BIN: usize = 8;
const MOST_BINS: usize = 48;
/// Those of a column that is crossed with a category.
const COARSE_BINS: usize = 2;
/// On few rows there may be this many cells, since a few common labels can hold most of the rows.
const MOST_SPARE_CELLS: usize = 2500;

/// Each row's cell.
struct Partition {
    cells: Vec<u32>,
    count: usize,
}

/// Whether any of the fits on every `step`-th row `misleads`.
pub fn any(
    given: &[Column],
    sides: [Side; 2],
    step: usize,
    misleads: impl Fn(&Explained) -> bool,
) -> Result<bool> {
    let [x, y] =
        [sides[0].residual.every(step).standardized()?, sides[1].residual.every(step).standardized()?];
    let features = Features::new(x, y);
    for (place, column) in given.iter().enumerate() {
        let own = Partition::new(&column.every(step), (features.x.len() / ROWS_PER_BIN).clamp(2, MOST_BINS))?;
        let alone = features.explained(&own)?;
        if misleads(&alone) {
            return Ok(true);
        }
        for other in (0..given.len()).filter(|&other| column.scale.is_category && other != place) {
            if let Some(crossed) = own.crossed(&Partition::new(&given[other].every(step), COARSE_BINS)?)?
                && misleads(&features.explained(&crossed)?.beyond(&alone))
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

impl Partition {
    /// A category's labels, or bins that are wider in the tails.
    fn new(column: &Column, bins: usize) -> Result<Self> {
        if column.scale.is_category {
            let cells = memory::collect(column.raw().iter().map(|&code| code as u32))?;
            return Ok(Self { cells, count: column.labels() });
        }
        let (values, mut cells) = (column.standardized()?, memory::filled(0, column.rows())?);
        let (per_unit, middle) = (bins as f64 / (2.0 * BOUND), (bins - 1) as f64 / 2.0);
        vectorized!(|_| for (cell, &value) in cells.iter_mut().zip(&values) {
            *cell =
                ((bend(value, BOUND) * per_unit + middle + ROUNDER).to_bits() as u32).min(bins as u32 - 1);
        });
        Ok(Self { cells, count: bins })
    }

    /// `None` if nearly every row would be alone in its cell.
    fn crossed(&self, other: &Self) -> Result<Option<Self>> {
        let count = self.count.saturating_mul(other.count);
        if count > self.cells.len().max(MOST_SPARE_CELLS) {
            return Ok(None);
        }
        let cells = self.cells.iter().zip(&other.cells).map(|(a, b)| a * other.count as u32 + b);
        Ok(Some(Self { cells: memory::collect(cells)?, count }))
    }
}

/// A row's features are the first lanes of a vector, and the next one counts it.
struct Features {
    x: Vec<f64>,
    y: Vec<f64>,
    /// The products of the features' sums, over the rows.
    of_means: Products,
    centred: Products,
}

impl Features {
    fn new(x: Vec<f64>, y: Vec<f64>) -> Self {
        let of_rows = vectorized!(|simd| {
            let mut products = [splat(simd, 0.0); FEATURES];
            for (&x, &y) in x.iter().zip(&y) {
                let (row, own) = (lanes(simd, x, y), [features(x), features(y)]);
                for (k, product) in products.iter_mut().enumerate() {
                    *product = row.mul_add(own[k / OF_A_SIDE][k % OF_A_SIDE], *product);
                }
            }
            products.map(|product| product.to_array())
        });
        let of_means = from_fn(|a| from_fn(|b| of_rows[a][FEATURES] * of_rows[b][FEATURES] / x.len() as f64));
        Self { x, y, of_means, centred: from_fn(|a| from_fn(|b| of_rows[a][b] - of_means[a][b])) }
    }

    fn explained(&self, partition: &Partition) -> Result<Explained> {
        parallel::poll()?;
        let mut cells = memory::filled(Aligned([0.0; LANES]), partition.count)?;
        let mut fitted = self.of_means.map(|row| row.map(|product| -product));
        vectorized!(|simd| {
            for ((&x, &y), &cell) in self.x.iter().zip(&self.y).zip(&partition.cells) {
                let Aligned(sums) = &mut cells[cell as usize];
                (load(simd, sums) + lanes(simd, x, y)).store_array(sums);
            }
            cells.retain(|Aligned(sums)| sums[FEATURES] > 0.0);
            for Aligned(sums) in &cells {
                for (row, sum) in fitted.iter_mut().zip(sums) {
                    let mean = sum / sums[FEATURES];
                    row.iter_mut().zip(sums).for_each(|(product, other)| *product += mean * other);
                }
            }
        });
        Ok(Explained { total: self.centred, fitted, parameters: cells.len() - 1, rows: self.x.len() })
    }
}

#[inline(always)]
fn lanes<S: Simd>(simd: S, x: f64, y: f64) -> f64x8<S> {
    let ([a, b, c], [d, e, f]) = (features(x), features(y));
    load(simd, &[a, b, c, d, e, f, 1.0, 0.0])
}
