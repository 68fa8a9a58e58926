//! A column of data, read as standardised values without a copy.

use crate::runtime::parallel;
use crate::runtime::simd::{Block, LANES, load, splat, vectorized};
use crate::runtime::{Error, Result, memory};
use fearless_simd::prelude::*;
use ndarray::{ArrayBase, ArrayView1, Ix1, ViewRepr, s};
use std::ops::Range;

/// Rows are read this many at a time, into buffers that stay in the first-level cache.
pub const BATCH: usize = 256;

pub fn batches(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(BATCH).map(move |start| start..rows.end.min(start + BATCH))
}

/// `(value * rescale - pivot) * gain - offset`
///
/// The pivot is one of the values, so a large offset cancels exactly; `rescale` is a power of two
/// that keeps squares within range.
#[derive(Clone, Copy)]
pub struct Scale {
    rescale: f64,
    pivot: f64,
    gain: f64,
    offset: f64,
    /// The smallest and largest standardised values.
    pub range: (f64, f64),
    /// The rounding error of the user's values, in standard deviations.
    pub rounding: f64,
    /// What 1 stands for in the data's own units.
    pub unit: f64,
    /// Whether the values are the codes 0, 1, 2 and so on of unordered labels.
    pub is_category: bool,
    /// The smallest and largest raw values; the limits that they are clipped to; and how many that moves.
    pub raw_range: (f64, f64),
    pub limits: (f64, f64),
    pub clipped: usize,
}

impl Scale {
    #[inline(always)]
    pub fn apply(&self, value: f64) -> f64 {
        let value = (value * self.rescale - self.pivot) * self.gain - self.offset;
        // Unlike `clamp`, these are one instruction each.
        let value = if value > self.range.0 { value } else { self.range.0 };
        if value < self.range.1 { value } else { self.range.1 }
    }

    fn spanning(self, (low, high): (f64, f64)) -> Self {
        let open = Self { range: (f64::NEG_INFINITY, f64::INFINITY), ..self };
        Self { range: (open.apply(low), open.apply(high)), ..self }
    }

    /// The mean and the standard deviation of the raw values, once clipped.
    pub fn raw_moments(&self) -> (f64, f64) {
        let spread = if self.gain == 0.0 { 0.0 } else { self.gain.recip() / self.rescale };
        (self.pivot / self.rescale + self.offset * spread, spread)
    }

    pub(super) fn clipped(self, mean: f64, spread: f64, limits: (f64, f64), clipped: usize) -> Self {
        let rounding = f64::EPSILON * (1.0 + (mean / spread).abs());
        Self {
            rescale: 1.0,
            pivot: mean,
            gain: spread.recip(),
            offset: 0.0,
            rounding,
            limits,
            clipped,
            ..self
        }
        .spanning((limits.0.max(self.raw_range.0), limits.1.min(self.raw_range.1)))
    }

    /// The standard deviation in the data's own units.
    pub fn spread(&self) -> f64 {
        self.unit * self.raw_moments().1
    }

    /// The values must be those that the scale came from, in any order.
    pub fn of(self, values: &[f64]) -> Column<'_> {
        Column { values: values.into(), scale: self, known_clip: None }
    }
}

#[derive(Clone, Copy)]
pub struct Column<'a> {
    /// An `ArrayView1`, spelled out because the alias makes the lifetime invariant.
    pub(super) values: ArrayBase<ViewRepr<&'a f64>, Ix1, f64>,
    pub scale: Scale,
    /// What `clipped` gives, if a table has worked it out.
    pub(super) known_clip: Option<&'a Scale>,
}

struct Summary {
    sum: f64,
    squares: f64,
    low: f64,
    high: f64,
}

impl<'a> Column<'a> {
    /// Standardises to mean 0 and standard deviation 1 (`ddof=1`). A constant reads as zeros.
    pub fn new(values: impl Into<ArrayView1<'a, f64>>) -> Result<Self> {
        let values = values.into();
        let n = values.len();
        let mut candidates = [values[0], values[n / 2], values[n - 1]];
        candidates.sort_by(f64::total_cmp);
        for rescale in [1.0, 2f64.powi(-600), 2f64.powi(600)] {
            let pivot = candidates[1] * rescale;
            let Summary { sum, squares, low, high } = summarise(values, rescale, pivot)?;
            let mean = sum / n as f64;
            let variance = (squares - sum * mean) / (n - 1) as f64;
            let constant = low == high && sum == 0.0;
            if constant || (1e-280..1e280).contains(&variance) {
                let gain = if constant { 0.0 } else { variance.sqrt().recip() };
                let (offset, range) = (mean * gain, (low, high));
                let rounding = f64::EPSILON * (1.0 + (pivot * gain + offset).abs());
                let limits = (f64::NEG_INFINITY, f64::INFINITY);
                let scale = Scale {
                    rescale,
                    pivot,
                    gain,
                    offset,
                    range,
                    rounding,
                    unit: 1.0,
                    is_category: false,
                    raw_range: range,
                    limits,
                    clipped: 0,
                };
                return Ok(Self { values, scale: scale.spanning(range), known_clip: None });
            }
        }
        Err(Error::NonFinite)
    }

    pub fn all<V: Into<ArrayView1<'a, f64>>>(columns: impl IntoIterator<Item = V>) -> Result<Vec<Self>> {
        columns.into_iter().map(Self::new).collect()
    }

    /// Other values of the same kind, such as some of this column's rows.
    pub fn like<'b>(&self, values: &'b [f64]) -> Result<Column<'b>> {
        Ok(Column::new(values)?.of_kind(self.scale.is_category))
    }

    pub fn of_kind(mut self, is_category: bool) -> Self {
        self.scale.is_category = is_category;
        self
    }

    pub(super) fn with_scale(&self, scale: Scale) -> Self {
        Self { values: self.values, scale, known_clip: None }
    }

    /// Visits the raw values of `rows`, with the last block padded.
    #[inline(always)]
    pub fn raw_blocks(&self, rows: Range<usize>, padding: f64, visit: impl FnMut(&Block)) {
        visit_blocks(self.values, rows, padding, visit);
    }

    pub fn raw(&self) -> ArrayView1<'a, f64> {
        self.values
    }

    /// Every `step`-th row, on the scale of them all.
    pub fn every(&self, step: usize) -> Self {
        Self { values: self.values.slice_move(s![..;step]), ..*self }
    }

    pub fn rows(&self) -> usize {
        self.values.len()
    }

    /// How many codes a category's labels span; 0 for numbers.
    pub fn labels(&self) -> usize {
        if self.scale.is_category { self.scale.raw_range.1 as usize + 1 } else { 0 }
    }

    pub fn is_constant(&self) -> bool {
        self.scale.gain == 0.0
    }

    /// Writes the standardised values of `rows` to the start of `out`.
    #[inline(always)]
    pub fn read(&self, rows: Range<usize>, out: &mut [f64]) {
        let scale = self.scale;
        match self.values.as_slice() {
            Some(values) => out.iter_mut().zip(&values[rows]).for_each(|(z, &v)| *z = scale.apply(v)),
            None => out.iter_mut().zip(rows).for_each(|(z, row)| *z = scale.apply(self.values[row])),
        }
    }

    pub fn standardized(&self) -> Result<Vec<f64>> {
        let scale = self.scale;
        vectorized!(|_| match self.values.as_slice() {
            Some(values) => memory::collect(values.iter().map(|&value| scale.apply(value))),
            None => memory::collect((0..self.rows()).map(|row| scale.apply(self.values[row]))),
        })
    }
}

#[inline(always)]
fn visit_blocks(values: ArrayView1<f64>, rows: Range<usize>, padding: f64, mut visit: impl FnMut(&Block)) {
    let mut buffer = [0.0; BATCH];
    for batch in batches(rows) {
        let blocks = match values.as_slice() {
            Some(values) if batch.len() == BATCH => &values[batch],
            _ => {
                let padded = batch.len().next_multiple_of(LANES);
                buffer[batch.len()..padded].fill(padding);
                values.slice(s![batch.clone()]).assign_to(&mut buffer[..batch.len()]);
                &buffer[..padded]
            }
        };
        for block in blocks.as_chunks().0 {
            visit(block);
        }
    }
}

/// The sum and the sum of squares of `value * rescale - pivot`, and the raw values' range.
fn summarise(values: ArrayView1<f64>, rescale: f64, pivot: f64) -> Result<Summary> {
    let parts = parallel::map_rows(values.len(), 1, |rows| {
        vectorized!(|simd| {
            let (mut sum, mut squares) = (splat(simd, 0.0), splat(simd, 0.0));
            let (mut low, mut high) = (splat(simd, values[0]), splat(simd, values[0]));
            // Padding with the pivot adds nothing to the sums and stays in range.
            visit_blocks(
                values,
                rows,
                pivot / rescale,
                #[inline(always)]
                |block| {
                    let raw = load(simd, block);
                    let shifted = raw.mul_sub(rescale, pivot);
                    sum += shifted;
                    squares = shifted.mul_add(shifted, squares);
                    (low, high) = (low.min(raw), high.max(raw));
                },
            );
            Summary {
                sum: sum.reduce_sum(),
                squares: squares.reduce_sum(),
                low: low.reduce_min(),
                high: high.reduce_max(),
            }
        })
    })?;
    let merge = |a: Summary, b: Summary| Summary {
        sum: a.sum + b.sum,
        squares: a.squares + b.squares,
        low: a.low.min(b.low),
        high: a.high.max(b.high),
    };
    Ok(parts.into_iter().reduce(merge).expect("there is at least one range"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_and_offsets_drop_out() {
        let plain: Vec<f64> = (0..300).map(|i| f64::from(i * i % 37)).collect();
        let expected = Column::new(&plain).unwrap().standardized().unwrap();
        for (scale, offset) in [(1e300, 0.0), (1e-300, 0.0), (1e-150, 0.0), (1.0, 1e14)] {
            let moved: Vec<f64> = plain.iter().map(|v| v * scale + offset).collect();
            let got = Column::new(&moved).unwrap().standardized().unwrap();
            assert!(got.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-13), "{scale}");
        }
    }

    #[test]
    fn a_non_finite_value_is_found_in_any_row() {
        for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            for row in 0..300 {
                let mut values = vec![1.0; 300];
                values[row] = bad;
                assert_eq!(Column::new(&values).err(), Some(Error::NonFinite));
            }
            assert_eq!(Column::new(&[bad; 8]).err(), Some(Error::NonFinite));
        }
    }
}
