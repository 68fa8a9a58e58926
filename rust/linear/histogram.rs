//! The one pass over the rows: weighted power sums of each row's offset from its bin's centre.

use crate::column::{BATCH, Column, batches};
use crate::error::Result;
use crate::parallel;
use crate::simd::{Block, LANES, ROUNDER, load, vectorized};
use fearless_simd::{f64x4, mask64x4, prelude::*};
use std::ops::Range;

/// In bandwidths. Powers 0 to 7 then give the features to 6e-10.
pub const BIN_WIDTH: f64 = 0.21;

/// Bin `b` is centred on `b * width`. Offsets are in bin widths, from -1/2 to 1/2.
#[derive(Clone, Copy)]
pub struct Grid {
    pub width: f64,
    per_unit: f64,
    pub lowest: i32,
    pub bins: usize,
}

impl Grid {
    pub fn new(column: &Column, bandwidth: f64) -> Self {
        let width = BIN_WIDTH * bandwidth;
        let lowest = (column.range.0 / width) as i32 - 2;
        let bins = ((column.range.1 / width) as i32 + 3 - lowest) as usize;
        Self { width, per_unit: width.recip(), lowest, bins }
    }

    /// A standardised value's bin, counted from the lowest, and its offset.
    #[inline(always)]
    pub fn locate(&self, value: f64) -> (usize, f64) {
        let (position, rounder) = (value * self.per_unit, ROUNDER - f64::from(self.lowest));
        let rounded = position + rounder;
        (rounded.to_bits() as u32 as usize, position - (rounded - rounder))
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Cell<const W: usize> {
    /// `sums[w][p]` is the sum over the bin's rows of weight `w` times offset to the power `p`.
    pub sums: [Block; W],
    /// The same without a weight, for powers 0 to 3.
    pub counts: [f64; 4],
    pub bin: i32,
}

impl<const W: usize> Cell<W> {
    pub fn empty(bin: i32) -> Self {
        Self { sums: [[0.0; LANES]; W], counts: [0.0; 4], bin }
    }
}

/// A buffer of weights for one batch of rows.
pub type Weights<const W: usize> = [[f64; BATCH]; W];

pub struct Histogram<const W: usize> {
    pub grid: Grid,
    /// The occupied bins, lowest first.
    pub cells: Vec<Cell<W>>,
}

impl<const W: usize> Histogram<W> {
    /// `weigh` fills in the weights of a batch of rows. Mark it `#[inline(always)]`.
    pub fn new(
        column: &Column,
        bandwidth: f64,
        weigh: impl Fn(Range<usize>, &mut Weights<W>) + Sync,
    ) -> Result<Self> {
        let grid = Grid::new(column, bandwidth);
        let mut parts =
            parallel::map_rows(column.rows(), 1 + W, |rows| accumulate(column, grid, rows, &weigh))?;
        if parts.len() == 1 {
            return Ok(Self { grid, cells: parts.remove(0) });
        }
        let mut merged = Occupied::<W>::new(grid, column.rows());
        for part in parts.iter().flatten() {
            let cell = merged.cell((part.bin - grid.lowest) as usize);
            let totals = cell.sums.as_flattened_mut().iter_mut().chain(&mut cell.counts);
            totals
                .zip(part.sums.as_flattened().iter().chain(&part.counts))
                .for_each(|(total, sum)| *total += sum);
        }
        Ok(Self { grid, cells: merged.sorted() })
    }

    /// The sum over rows of the column's value times weight `w`.
    pub fn value_sum(&self, w: usize) -> f64 {
        let in_widths = self.cells.iter().map(|cell| f64::from(cell.bin) * cell.sums[w][0] + cell.sums[w][1]);
        self.grid.width * in_widths.sum::<f64>()
    }
}

impl Histogram<1> {
    pub fn unweighted(column: &Column, bandwidth: f64) -> Result<Self> {
        Self::new(
            column,
            bandwidth,
            #[inline(always)]
            |_, [ones]| ones.fill(1.0),
        )
    }

    pub fn weighted_by(column: &Column, bandwidth: f64, weight: &Column) -> Result<Self> {
        Self::new(
            column,
            bandwidth,
            #[inline(always)]
            |rows, [values]| weight.read(rows, values),
        )
    }
}

/// Cells made on first use, so that outliers cost one table entry per empty bin and no more.
struct Occupied<const W: usize> {
    lowest: i32,
    /// Per bin: one more than its cell's index, or 0.
    slots: Vec<u32>,
    cells: Vec<Cell<W>>,
}

impl<const W: usize> Occupied<W> {
    fn new(grid: Grid, rows: usize) -> Self {
        Self {
            lowest: grid.lowest,
            slots: vec![0; grid.bins],
            cells: Vec::with_capacity(grid.bins.min(rows).min(256)),
        }
    }

    #[inline(always)]
    fn cell(&mut self, index: usize) -> &mut Cell<W> {
        if self.slots[index] == 0 {
            self.cells.push(Cell::empty(self.lowest + index as i32));
            self.slots[index] = self.cells.len() as u32;
        }
        &mut self.cells[self.slots[index] as usize - 1]
    }

    fn sorted(self) -> Vec<Cell<W>> {
        let mut bins: Vec<i32> = self.cells.iter().map(|cell| cell.bin - self.lowest).collect();
        bins.sort_unstable();
        bins.iter().map(|&bin| self.cells[self.slots[bin as usize] as usize - 1]).collect()
    }
}

fn accumulate<const W: usize>(
    column: &Column,
    grid: Grid,
    rows: Range<usize>,
    weigh: &impl Fn(Range<usize>, &mut Weights<W>),
) -> Vec<Cell<W>> {
    let mut occupied = Occupied::new(grid, rows.len());
    let (mut indices, mut offsets, mut weights) = ([0; BATCH], [0.0; BATCH], [[0.0; BATCH]; W]);
    vectorized!(|simd| {
        let one = f64x4::splat(simd, 1.0);
        let odd = mask64x4::simd_from(simd, [0, -1, 0, -1]);
        let upper = mask64x4::simd_from(simd, [0, 0, -1, -1]);
        for batch in batches(rows) {
            let length = batch.len().min(BATCH);
            column.read(batch.clone(), &mut offsets);
            weigh(batch, &mut weights);
            for row in 0..length {
                (indices[row], offsets[row]) = grid.locate(offsets[row]);
            }
            for row in 0..length {
                let offset = f64x4::splat(simd, offsets[row]);
                let square = offset * offset;
                let low_powers = odd.select(offset, one) * upper.select(square, one);
                let powers = low_powers.combine(low_powers * (square * square));
                let cell = occupied.cell(indices[row]);
                (f64x4::load_array_ref(simd, &cell.counts) + low_powers).store_array(&mut cell.counts);
                for (sums, weights) in cell.sums.iter_mut().zip(&weights) {
                    powers.mul_add(weights[row], load(simd, sums)).store_array(sums);
                }
            }
        }
    });
    occupied.sorted()
}
