//! Signs that the rows are not independent, or that a column holds a code for "missing".

use super::profile::{has_pile, present};
use super::{BATCH, Column, batches};
use crate::runtime::simd::{dot, load, splat, vectorized};
use crate::runtime::{Result, memory, parallel};
use fearless_simd::prelude::*;
use ndarray::ArrayView1;

/// The variance of a correlation grows by twice the product of the two columns' serial correlations.
/// A smaller product hardly moves a p-value.
const LEAST_SERIAL_PRODUCT: f64 = 0.05;
/// Of the rows.
const LEAST_REPEATED_SHARE: f64 = 0.05;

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
        let raw = [columns[0][0].raw(), columns[1][0].raw()];
        let first = serial_correlation(tested[0]);
        let serial = first != 0.0 && {
            let both = [(*tested[0], first), (*tested[1], serial_correlation(tested[1]))];
            !serial_places(&both, &raw, Partner::Another)?.is_empty()
        };
        let mut places = (0..3)
            .filter(|_| robust)
            .flat_map(|side| (0..columns[side].len()).map(move |place| (side, place)));
        let code = places.find_map(|(side, place)| Some((side, place, far_code(&columns[side][place])?)));
        Ok(Self { serial, repeated: might_repeat(&raw) && counted_share(&raw)? > 0.0, code })
    }
}

/// Whose serial correlation a column's own is multiplied by.
#[derive(Clone, Copy, PartialEq)]
pub enum Partner {
    /// The strongest among the other columns.
    Another,
    /// For a residual, which the model says is independent of its own past.
    Itself,
}

/// The places of the columns whose serial correlation matters, and does not come from sorting the rows by
/// one of `sort_keys`. Missing cells are passed over.
pub fn serial_columns(
    columns: &[ArrayView1<f64>],
    sort_keys: &[ArrayView1<f64>],
    partner: Partner,
) -> Result<Vec<usize>> {
    let nanos = 4 * columns.first().map_or(0, ArrayView1::len);
    let values = parallel::map(columns.len(), nanos, |place| present(&columns[place]))?;
    let measured = parallel::map(columns.len(), nanos, |place| {
        let clipped = Column::new(&values[place])?.clipped()?;
        Ok((clipped, serial_correlation(&clipped)))
    })?;
    serial_places(&measured, sort_keys, partner)
}

/// Each column comes with its serial correlation.
fn serial_places(
    columns: &[(Column, f64)],
    sort_keys: &[ArrayView1<f64>],
    partner: Partner,
) -> Result<Vec<usize>> {
    let strength = |place: usize| columns[place].1.abs();
    let those_that_matter = |mut places: Vec<usize>| {
        places.sort_by(|&a, &b| strength(b).total_cmp(&strength(a)));
        let matters = |&place: &usize| {
            let other = match partner {
                Partner::Itself => Some(place),
                Partner::Another => places.iter().copied().find(|&other| other != place),
            };
            other.is_some_and(|other| strength(place) * strength(other) > LEAST_SERIAL_PRODUCT)
        };
        super::sorted(places.iter().copied().filter(matters).collect())
    };
    let found = those_that_matter((0..columns.len()).collect());
    if found.is_empty() || !sort_keys.iter().any(is_sorted) {
        return Ok(found);
    }
    let mut wandering = Vec::new();
    for place in found {
        if wanders(&columns[place].0)? {
            wandering.push(place);
        }
    }
    Ok(those_that_matter(wandering))
}

/// In either direction, or with each of a few values' rows together. A constant is not sorted.
fn is_sorted(column: &ArrayView1<f64>) -> bool {
    let values = || column.iter().copied().filter(|value| !value.is_nan());
    if values().is_sorted() || values().is_sorted_by(|a, b| a >= b) {
        return values().next() != values().next_back();
    }
    let (most_runs, mut runs) = ((column.len() / 5).min(50), Vec::new());
    for value in values() {
        if runs.last() != Some(&value) {
            if runs.len() == most_runs || runs.contains(&value) {
                return false;
            }
            runs.push(value);
        }
    }
    true
}

/// Sorting gives independent noise around a trend, whose successive steps have the correlation -1/2.
fn wanders(column: &Column) -> Result<bool> {
    if is_sorted(&column.raw()) {
        return Ok(false);
    }
    let values = present(&column.raw())?;
    if has_pile(&values) {
        return Ok(false);
    }
    let mut steps = memory::collect(values.windows(2).map(|pair| pair[1] - pair[0]))?;
    // The steps are winsorised, since the ends of a sorted column have a few long ones.
    let (mut ranked, tail) = (memory::copy(&steps)?, steps.len().div_ceil(50));
    let low = *ranked.select_nth_unstable_by(tail, f64::total_cmp).1;
    let high = *ranked.select_nth_unstable_by(steps.len() - 1 - tail, f64::total_cmp).1;
    steps.iter_mut().for_each(|step| *step = step.max(low).min(high));
    let (count, squares) = (steps.len() as f64, dot(&steps, &steps));
    let is_smooth_trend = squares < 0.002 * count * column.scale.raw_moments().1.powi(2);
    let correlation = dot(&steps[1..], &steps[..steps.len() - 1]) / squares;
    Ok(!is_smooth_trend && correlation > -0.45 + 4.0 / count.sqrt())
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

fn mix(hash: u64, value: f64) -> u64 {
    // Adding zero makes -0.0 equal to 0.0.
    let mixed = (hash ^ (value + 0.0).to_bits()).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    mixed ^ mixed >> 29
}

fn hash(columns: &[ArrayView1<f64>], row: usize) -> u64 {
    columns.iter().fold(1, |hash, column| mix(hash, column[row])).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// The repeats in a sample of one row in `stretch`. A sample of `k sqrt(n)` rows has about `k * k` times the
/// share of the rows that repeat another.
fn sampled_repeats(columns: &[ArrayView1<f64>], stretch: usize) -> usize {
    let n = columns[0].len();
    let mut seen = vec![0u32; (4 * n / stretch).next_power_of_two()];
    let mask = seen.len() - 1;
    // Two neighbours from a random place in each stretch, as repeats are often side by side.
    let starts = (0..n / (2 * stretch)).map(|k| {
        2 * stretch * k + ((((k * k) as u32).wrapping_mul(0x9E37_79B9) as usize * (2 * stretch - 1)) >> 32)
    });
    let is_repeat = |&row: &usize| {
        let hash = hash(columns, row);
        std::mem::replace(&mut seen[(hash >> 40) as usize & mask], hash as u32 | 1) == hash as u32 | 1
    };
    starts.flat_map(|row| [row, row + 1]).filter(is_repeat).count()
}

/// Whether a sample of `6 sqrt(n)` rows has repeats that are not ordinary ties. One test is too quick to
/// afford a larger sample, or a count on every discrete pair.
fn might_repeat(pair: &[ArrayView1<f64>; 2]) -> bool {
    let n = pair[0].len();
    let stretch = (n.isqrt() / 6).max(1);
    let whole = sampled_repeats(pair, stretch);
    whole >= 2
        && 2 * whole < n / stretch + 2 * usize::from(stretch == 1)
        && pair.chunks(1).all(|column| sampled_repeats(column, stretch) < 4 * whole)
}

/// The share of a table's rows that repeat another, if it matters and is far more than the columns' ties
/// explain; else 0. The order of the columns has no effect.
pub fn repeated_share(columns: &[ArrayView1<f64>]) -> Result<f64> {
    if columns.len() < 2 {
        return Ok(0.0);
    }
    // At the least share that matters, this sample has about 20 repeats.
    let stretch = (columns[0].len().isqrt() / 20).max(1);
    // Rows repeat no more often than they do in a few of the columns, which clears a wide table quickly.
    let few = &columns[..columns.len().min(6)];
    if sampled_repeats(few, stretch) < 2 || sampled_repeats(columns, stretch) < 2 {
        return Ok(0.0);
    }
    counted_share(columns)
}

/// `repeated_share`, from all the rows.
fn counted_share(columns: &[ArrayView1<f64>]) -> Result<f64> {
    let whole = Tally::new(columns)?;
    let share = whole.repeats as f64 / columns[0].len() as f64;
    if whole.repeats < 5 || whole.distinct < 20 || share <= LEAST_REPEATED_SHARE {
        return Ok(0.0);
    }
    // Ties explain the repeats if either half of the columns would have many more.
    let [first, second] = halves(columns)?;
    let (first, second) = (Tally::new(&first)?.distinct, Tally::new(&second)?.distinct);
    let slack = 0.25 * whole.repeats.min(whole.distinct) as f64;
    let unexplained =
        first.max(second) as f64 > whole.distinct as f64 - slack && first.min(second) * 10 > whole.distinct;
    Ok(if unexplained { share } else { 0.0 })
}

/// Of the rows of some columns.
struct Tally {
    distinct: usize,
    /// Common values, such as a shared zero, are ties and no repeats.
    repeats: usize,
    /// The sum of the squared counts, which grows as they become uneven.
    squares: usize,
}

impl Tally {
    fn new(columns: &[ArrayView1<f64>]) -> Result<Self> {
        let mut hashes = memory::collect((0..columns[0].len()).map(|row| hash(columns, row)))?;
        hashes.sort_unstable();
        let mut tally = Self { distinct: 0, repeats: 0, squares: 0 };
        for count in hashes.chunk_by(|a, b| a == b).map(<[_]>::len) {
            tally.distinct += 1;
            tally.squares += count * count;
            if count <= 10 {
                tally.repeats += count - 1;
            }
        }
        Ok(tally)
    }
}

/// The columns, dealt out in turn from the least varied up. So their values decide, and not their order.
fn halves<'a>(columns: &[ArrayView1<'a, f64>]) -> Result<[Vec<ArrayView1<'a, f64>>; 2]> {
    if let [first, second] = *columns {
        return Ok([vec![first], vec![second]]);
    }
    let mut ranked = parallel::map(columns.len(), 10 * columns[0].len(), |place| {
        let Tally { distinct, squares, .. } = Tally::new(&columns[place..=place])?;
        let checksum = columns[place].iter().copied().fold(1, mix);
        Ok(((distinct, squares, checksum), columns[place]))
    })?;
    ranked.sort_by_key(|&(variety, _)| variety);
    Ok([1, 0].map(|start| ranked.iter().skip(start).step_by(2).map(|&(_, column)| column).collect()))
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
