//! What discovery needs to know of each column before it starts.

use super::{Column, far_code, serial_correlation};
use crate::runtime::simd::{dot, vectorized};
use crate::runtime::{Result, memory, parallel};
use ndarray::{Array2, ArrayView1, ArrayView2, s};

/// A column is discrete if its commonest value has this share of the rows, and at least `FEWEST_TIES`.
const TIED_SHARE: f64 = 0.08;
const FEWEST_TIES: usize = 4;

pub struct Profile {
    /// Once clipped.
    pub mean: f64,
    pub spread: f64,
    /// False where the search for bad cells, which needs a sort, would find none.
    pub may_have_gap: bool,
    pub is_discrete: bool,
    /// The mean distance from the mean, in standard deviations. It tells columns apart in any units.
    pub shape: f64,
    pub serial: f64,
    pub code: Option<f64>,
}

/// Missing cells are passed over.
pub fn profiles(columns: &[ArrayView1<f64>]) -> Result<Vec<Profile>> {
    parallel::map(columns.len(), 3000 + 4 * columns[0].len(), |index| {
        let mut values = super::table::gathered(&columns[index])?;
        if dot(&values, &values).is_nan() {
            values.retain(|value| !value.is_nan());
        }
        if values.is_empty() {
            values.push(0.0);
        }
        let raw = Column::new(&values)?;
        let clipped = raw.clipped()?;
        let (mean, spread) = clipped.scale.raw_moments();
        let (serial, code, scale) = (serial_correlation(&clipped), far_code(&raw), raw.scale);
        let (is_discrete, may_have_gap) = (has_pile(&values), may_have_gap(&values));
        vectorized!(|_| values.iter_mut().for_each(|value| *value = scale.apply(*value).abs()));
        let shape = ArrayView1::from(&values).sum() / values.len() as f64;
        Ok(Profile { mean, spread, may_have_gap, is_discrete, shape, serial, code })
    })
}

/// Up to `most` of the values. The golden ratio spreads them evenly, whatever period the rows have.
fn sampled(values: &[f64], most: usize) -> impl Iterator<Item = f64> {
    let (n, count) = (values.len(), values.len().min(most));
    let row = move |k: usize| {
        if count == n { k } else { ((k as f64 * 0.618_033_988_749_895).fract() * n as f64) as usize }
    };
    (0..count).map(move |k| values[row(k)])
}

/// Whether some stretch of distances from the median holds no more rows than lie beyond it.
///
/// The stretch is narrower and may lie nearer than a gap in `bad_cells`, so rough medians will do.
fn may_have_gap(values: &[f64]) -> bool {
    // A float's leading bits are its sign and its size, in bands of which eight make a doubling.
    const SHIFT: u32 = 49;
    const BANDS: usize = 1 << (63 - SHIFT);
    const STRETCH: usize = 8;
    // In median distances.
    const NEAREST: f64 = 4.5;
    let mut sample = Vec::from_iter(sampled(values, 1000));
    let middle = sample.len() / 2;
    let centre = *sample.select_nth_unstable_by(middle, f64::total_cmp).1;
    sample.iter_mut().for_each(|value| *value = (*value - centre).abs());
    let nearest = NEAREST * *sample.select_nth_unstable_by(middle, f64::total_cmp).1;
    let innermost = ((nearest.to_bits() >> SHIFT) as usize).max(STRETCH);
    let mut counts = vec![0u32; 2 * BANDS];
    for value in values {
        counts[((value - centre).to_bits() >> SHIFT) as usize] += 1;
    }
    counts.chunks(BANDS).any(|side| {
        let outermost = side.iter().rposition(|&count| count > 0).unwrap_or(0);
        let mut beyond = 0;
        for band in (innermost..=outermost).rev() {
            beyond += side[band];
            if 2 * beyond as usize > values.len() {
                break;
            }
            if side[band - STRETCH..band].iter().sum::<u32>() <= beyond {
                return true;
            }
        }
        false
    })
}

fn has_pile(values: &[f64]) -> bool {
    let n = values.len();
    let mut sample = Vec::from_iter(sampled(values, 200).map(|value| (value + 0.0).to_bits()));
    sample.sort_unstable();
    let mut likely = sample
        .chunk_by(|a, b| a == b)
        .filter(|run| run.len() >= FEWEST_TIES)
        .map(|run| f64::from_bits(run[0]));
    likely.any(|level| values.iter().filter(|&&value| value == level).count() as f64 >= TIED_SHARE * n as f64)
}

/// The correlations of standardised variables, one to a row. BLAS would leave its own threads spinning.
pub fn correlations(values: ArrayView2<f64>) -> Result<Array2<f64>> {
    const SIDE: usize = 96;
    let (size, n) = values.dim();
    let blocks =
        Vec::from_iter((0..size).step_by(SIDE).flat_map(|a| (0..=a).step_by(SIDE).map(move |b| (a, b))));
    let length = n.div_ceil((n / 4096).clamp(1, (64 / blocks.len().max(1)).max(1))).max(1);
    let (shares, side) = (n.div_ceil(length), |from: usize| from..size.min(from + SIDE));
    let products = parallel::map(blocks.len() * shares, size.min(SIDE).pow(2) * length / 12, |index| {
        let ((a, b), start) = (blocks[index / shares], index % shares * length);
        let rows = start..n.min(start + length);
        Ok(values.slice(s![side(a), rows.clone()]).dot(&values.slice(s![side(b), rows]).t()))
    })?;
    let mut total =
        Array2::from_shape_vec((size, size), memory::filled(0.0, size * size)?).expect("it is square");
    for (index, product) in products.iter().enumerate() {
        let (a, b) = blocks[index / shares];
        total.slice_mut(s![side(a), side(b)]).scaled_add(1.0 / (n - 1) as f64, product);
        if a != b {
            total.slice_mut(s![side(b), side(a)]).scaled_add(1.0 / (n - 1) as f64, &product.t());
        }
    }
    Ok(total)
}
