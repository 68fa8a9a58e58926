//! The one pass over the rows: weighted power sums of each row's offset from its bin's centre.

use crate::data::{BATCH, Column, batches};
use crate::runtime::Result;
use crate::runtime::parallel;
use crate::runtime::simd::{LANES, ROUNDER, powers, vectorized};
use fearless_simd::{f64x4, f64x8, prelude::*};
use std::ops::Range;

/// In bandwidths. Powers 0 to 7 then give the features to 6e-10.
pub const BIN_WIDTH: f64 = 0.21;
/// The number of powers that gives the features to 6e-5, in half the time. That is enough to rank by.
pub const COARSE: usize = 4;
/// At most this many bins around zero get a cell before any row needs it.
const CENTRAL_BINS: usize = 512;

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
        let lowest = (column.scale.range.0 / width) as i32 - 2;
        let bins = ((column.scale.range.1 / width) as i32 + 3 - lowest) as usize;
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
pub struct Cell<const W: usize, const P: usize = LANES> {
    /// `sums[w][p]` is the sum over the bin's rows of weight `w` times offset to the power `p`.
    pub sums: [[f64; P]; W],
    /// The same without a weight, for powers 0 to 3. A `COARSE` histogram leaves them at zero.
    pub counts: [f64; 4],
    pub bin: i32,
}

impl<const W: usize, const P: usize> Cell<W, P> {
    pub fn empty(bin: i32) -> Self {
        Self { sums: [[0.0; P]; W], counts: [0.0; 4], bin }
    }
}

/// A buffer of weights for one batch of rows.
pub type Weights<const W: usize> = [[f64; BATCH]; W];

pub struct Histogram<const W: usize, const P: usize = LANES> {
    pub grid: Grid,
    /// The occupied bins, lowest first.
    pub cells: Vec<Cell<W, P>>,
}

impl<const W: usize, const P: usize> Histogram<W, P> {
    /// `weigh` fills in the weights of a batch of rows. Mark it `#[inline(always)]`.
    pub fn new(
        column: &Column,
        bandwidth: f64,
        weigh: impl Fn(Range<usize>, &mut Weights<W>) + Sync,
    ) -> Result<Self> {
        let grid = Grid::new(column, bandwidth);
        let mut parts = parallel::map_rows(column.rows(), 2, |rows| accumulate(column, grid, rows, &weigh))?;
        if parts.len() == 1 {
            return Ok(Self { grid, cells: parts.remove(0) });
        }
        let mut merged = Occupied::<W, P>::new(grid, column.rows());
        vectorized!(|_| for part in parts.iter().flatten() {
            let cell = merged.cell((part.bin - grid.lowest) as usize);
            let sums = cell.sums.as_flattened_mut().iter_mut().zip(part.sums.as_flattened());
            sums.for_each(|(total, sum)| *total += sum);
            cell.counts = std::array::from_fn(|power| cell.counts[power] + part.counts[power]);
        });
        Ok(Self { grid, cells: merged.sorted() })
    }

    /// The sum over rows of the column's value times weight `w`.
    pub fn value_sum(&self, w: usize) -> f64 {
        let in_widths = self.cells.iter().map(|cell| f64::from(cell.bin) * cell.sums[w][0] + cell.sums[w][1]);
        self.grid.width * in_widths.sum::<f64>()
    }
}

impl<const P: usize> Histogram<1, P> {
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

/// The central bins are an array. The others get a cell on first use, so that outliers cost one
/// table entry per empty bin and no more.
struct Occupied<const W: usize, const P: usize> {
    grid: Grid,
    first_central: usize,
    central: Vec<Cell<W, P>>,
    /// Per bin: one more than its index in `outer`, or 0.
    slots: Vec<u32>,
    outer: Vec<Cell<W, P>>,
}

impl<const W: usize, const P: usize> Occupied<W, P> {
    #[inline(always)]
    fn new(grid: Grid, rows: usize) -> Self {
        let (zero, reach) = (-grid.lowest as usize, rows.min(CENTRAL_BINS) / 2);
        let central = zero.saturating_sub(reach)..grid.bins.min(zero + reach);
        Self {
            grid,
            first_central: central.start,
            central: central.map(|index| Cell::empty(grid.lowest + index as i32)).collect(),
            slots: Vec::new(),
            outer: Vec::new(),
        }
    }

    #[inline(always)]
    fn cell(&mut self, index: usize) -> &mut Cell<W, P> {
        let place = index.wrapping_sub(self.first_central);
        if place < self.central.len() { &mut self.central[place] } else { self.outer_cell(index) }
    }

    fn outer_cell(&mut self, index: usize) -> &mut Cell<W, P> {
        if self.slots.is_empty() {
            self.slots = vec![0; self.grid.bins];
        }
        if self.slots[index] == 0 {
            self.outer.push(Cell::empty(self.grid.lowest + index as i32));
            self.slots[index] = self.outer.len() as u32;
        }
        &mut self.outer[self.slots[index] as usize - 1]
    }

    #[inline(always)]
    fn sorted(self) -> Vec<Cell<W, P>> {
        let Self { mut central, mut outer, .. } = self;
        central.retain(|cell| cell.counts[0] > 0.0 || (P == COARSE && cell.sums != [[0.0; P]; W]));
        if outer.is_empty() {
            return central;
        }
        outer.sort_by_cached_key(|cell| cell.bin);
        let (below, above) = outer.split_at(outer.partition_point(|cell| cell.bin < 0));
        [below, &central, above].concat()
    }
}

#[repr(align(64))]
struct Batch<const W: usize> {
    offsets: [f64; BATCH],
    weights: Weights<W>,
    /// Counted from the first central bin.
    places: [u32; BATCH],
}

impl<const W: usize> Batch<W> {
    #[inline(always)]
    fn add_to<S: Simd, const P: usize>(&self, simd: S, row: usize, cell: &mut Cell<W, P>) {
        let powers = powers(simd, self.offsets[row]);
        let (low_powers, _) = powers.split();
        for (sums, weights) in cell.sums.iter_mut().zip(&self.weights) {
            if P == COARSE {
                low_powers.mul_add(weights[row], f64x4::from_slice(simd, sums)).store_slice(sums);
            } else {
                powers.mul_add(weights[row], f64x8::from_slice(simd, sums)).store_slice(sums);
            }
        }
        if P != COARSE {
            (f64x4::load_array_ref(simd, &cell.counts) + low_powers).store_array(&mut cell.counts);
        }
    }
}

fn accumulate<const W: usize, const P: usize>(
    column: &Column,
    grid: Grid,
    rows: Range<usize>,
    weigh: &impl Fn(Range<usize>, &mut Weights<W>),
) -> Vec<Cell<W, P>> {
    vectorized!(|simd| {
        let mut occupied = Occupied::new(grid, rows.len());
        let mut batch = Batch { offsets: [0.0; BATCH], weights: [[0.0; BATCH]; W], places: [0; BATCH] };
        let first = occupied.first_central as u32;
        for rows in batches(rows) {
            let length = rows.len().min(BATCH);
            column.read(rows.clone(), &mut batch.offsets);
            weigh(rows, &mut batch.weights);
            for row in 0..length {
                let (index, offset) = grid.locate(batch.offsets[row]);
                (batch.places[row], batch.offsets[row]) = ((index as u32).wrapping_sub(first), offset);
            }
            let mut row = 0;
            while row < length {
                // The inner loop makes no call, so all that it needs stays in registers.
                let central = &mut occupied.central[..];
                while row < length
                    && let Some(cell) = central.get_mut(batch.places[row] as usize)
                {
                    batch.add_to(simd, row, cell);
                    row += 1;
                }
                if row < length {
                    batch.add_to(
                        simd,
                        row,
                        occupied.outer_cell(batch.places[row].wrapping_add(first) as usize),
                    );
                    row += 1;
                }
            }
        }
        occupied.sorted()
    })
}
