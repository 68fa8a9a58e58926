//! Signs that the rows are not independent, or that a column holds a code for "missing".

use super::{BATCH, Column, batches};
use crate::runtime::simd::{dot, load, splat, vectorized};
use crate::runtime::{Result, memory};
use fearless_simd::prelude::*;
use ndarray::ArrayView1;

#[derive(Default)]
pub struct Doubts {
    pub serial: bool,
    pub repeated: bool,
    /// A side, a column's place in it, and its `far_code`.
    pub code: Option<(usize, usize, f64)>,
}

impl Doubts {
    /// `tested` are x and y as the test saw them.
    pub fn new(columns: [&[Column]; 3], tested: [&Column; 2], robust: bool) -> Result<Self> {
        let raw = [columns[0][0], columns[1][0]];
        let first = serial_correlation(tested[0]);
        // The variance of a correlation grows by twice the product.
        let serial = first != 0.0
            && (first * serial_correlation(tested[1])).abs() > 0.08
            && !raw.iter().any(Column::is_sorted);
        let mut places = (0..3)
            .filter(|_| robust)
            .flat_map(|side| (0..columns[side].len()).map(move |place| (side, place)));
        let code = places.find_map(|(side, place)| Some((side, place, far_code(&columns[side][place])?)));
        let raw = raw.map(|column| column.raw());
        Ok(Self { serial, repeated: might_repeat(&raw) && repeated_share(&raw)? > 0.1, code })
    }
}

impl Column<'_> {
    pub fn is_sorted(&self) -> bool {
        self.raw().iter().is_sorted() || self.raw().iter().is_sorted_by(|a, b| a >= b)
    }
}

/// The correlation of each row with the next, or 0 if chance could explain it.
pub fn serial_correlation(column: &Column) -> f64 {
    // The score is self-normalised, so that two spikes side by side do not pass for a series.
    let over = |rows: std::ops::Range<usize>, least_score: f64| {
        let (mut values, mut products, mut sums) = ([0.0; BATCH], [0.0; BATCH], [0.0; 3]);
        for batch in batches(rows) {
            let last = batch.len() - 1;
            vectorized!(|_| {
                column.read(batch, &mut values);
                (0..last).for_each(|row| products[row] = values[row] * values[row + 1]);
            });
            let (values, products) = (&values[..=last], &products[..last]);
            sums = [
                sums[0] + dot(&values[1..], &values[..last]),
                sums[1] + dot(products, products),
                sums[2] + dot(values, values),
            ];
        }
        let [product, variance, squares] = sums;
        if product.abs() > least_score * variance.max(squares * squares / column.rows() as f64).sqrt() {
            product / squares
        } else {
            0.0
        }
    };
    // Most columns are cleared by their first rows.
    if over(0..column.rows().min(2 * BATCH), 2.0) == 0.0 { 0.0 } else { over(0..column.rows(), 3.5) }
}

fn hash(columns: &[ArrayView1<f64>], row: usize) -> u64 {
    let mix = |hash: u64, column: &ArrayView1<f64>| {
        let mixed = (hash ^ (column[row] + 0.0).to_bits()).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        mixed ^ mixed >> 29
    };
    columns.iter().fold(1, mix).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// Whether a sample of `6 sqrt(n)` rows has repeats that are not ordinary ties. If every row came twice,
/// it would have 18.
fn might_repeat(columns: &[ArrayView1<f64>]) -> bool {
    let n = columns[0].len();
    let stretch = (n.isqrt() / 6).max(1);
    let repeats = |columns: &[ArrayView1<f64>]| {
        let mut seen = vec![0u32; (4 * n / stretch).next_power_of_two()];
        let mask = seen.len() - 1;
        // Two neighbours from a random place in each stretch, as repeats are often side by side.
        let starts = (0..n / (2 * stretch)).map(|k| {
            2 * stretch * k
                + ((((k * k) as u32).wrapping_mul(0x9E37_79B9) as usize * (2 * stretch - 1)) >> 32)
        });
        let is_repeat = |&row: &usize| {
            let hash = hash(columns, row);
            std::mem::replace(&mut seen[(hash >> 40) as usize & mask], hash as u32 | 1) == hash as u32 | 1
        };
        starts.flat_map(|row| [row, row + 1]).filter(is_repeat).count()
    };
    let whole = repeats(columns);
    whole >= 2
        && 2 * whole < n / stretch + 2 * usize::from(stretch == 1)
        && columns.chunks(1).all(|column| repeats(column) < 4 * whole)
}

/// The share of the rows that repeat another, if that is far more than the columns' ties explain; else 0.
pub fn repeated_share(columns: &[ArrayView1<f64>]) -> Result<f64> {
    let n = columns[0].len();
    // The distinct rows, and the repeats. Common values, such as a shared zero, are ties and no repeats.
    let tally = |columns: &[ArrayView1<f64>]| -> Result<(usize, usize)> {
        let mut hashes = memory::collect((0..n).map(|row| hash(columns, row)))?;
        hashes.sort_unstable();
        let runs = || hashes.chunk_by(|a, b| a == b).map(<[_]>::len);
        Ok((runs().count(), runs().filter(|&length| length <= 10).map(|length| length - 1).sum()))
    };
    let (kept, whole) = tally(columns)?;
    if whole < 5 {
        return Ok(0.0);
    }
    // Ties explain the repeats if either half of the columns would have many more.
    let (first, second) = columns.split_at(columns.len() / 2);
    let of_halves = [tally(first)?.0, tally(second)?.0];
    let unexplained = kept >= 20
        && of_halves[0].max(of_halves[1]) as f64 > kept as f64 - 0.25 * whole as f64
        && of_halves[0].min(of_halves[1]) * 10 > kept;
    Ok(if unexplained { whole as f64 / n as f64 } else { 0.0 })
}

/// The column's smallest or largest value, if it lies far from all others and is too common to clip.
pub fn far_code(column: &Column) -> Option<f64> {
    let (low, high) = column.scale.range;
    // Only with the rows in two tight bunches is the variance close to this product.
    if column.scale.is_category || !(1.0 + 1e-9..2.5).contains(&(-low * high)) {
        return None;
    }
    let (mean, spread) = column.scale.raw_moments();
    let is_far = |&code: &f64| {
        vectorized!(|simd| {
            let ([mut count, mut sum, mut squares], mut nearest) =
                ([splat(simd, 0.0); 3], splat(simd, f64::INFINITY));
            column.raw_blocks(
                0..column.rows(),
                code,
                #[inline(always)]
                |block| {
                    let (other, gap) =
                        (!load(simd, block).simd_eq(code), ((load(simd, block) - code) / spread).abs());
                    (count, sum, squares) =
                        (other.select(count + 1.0, count), sum + gap, gap.mul_add(gap, squares));
                    nearest = other.select(nearest.min(gap), nearest);
                },
            );
            let (count, n) = (count.reduce_sum(), column.rows() as f64);
            let variance = squares.reduce_sum() / count - (sum.reduce_sum() / count).powi(2);
            count > 0.3 * n
                && count < n - (0.05 * n).max(2.0)
                && variance > 1e-14
                && nearest.reduce_min().powi(2) > 64.0 * variance
        })
    };
    let (least, most) = column.scale.raw_range;
    (if mean - least > most - mean { [least, most] } else { [most, least] }).into_iter().find(is_far)
}
