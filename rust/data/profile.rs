//! What discovery needs to know of each column before it starts.

use super::bad_cells::by_value;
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
        let mut values = present(&columns[index])?;
        let raw = Column::new(&values)?;
        let clipped = raw.clipped()?;
        let (mean, spread) = clipped.scale.raw_moments();
        let (serial, code, scale) = (serial_correlation(&clipped), far_code(&raw), raw.scale);
        let (is_discrete, may_have_gap) = (has_pile(&values), may_have_gap(&values, scale.raw_range));
        vectorized!(|_| values.iter_mut().for_each(|value| *value = scale.apply(*value).abs()));
        let shape = ArrayView1::from(&values).sum() / values.len() as f64;
        Ok(Profile { mean, spread, may_have_gap, is_discrete, shape, serial, code })
    })
}

/// The cells that are not missing. An empty column gives one zero, and so passes for a constant.
pub(super) fn present(column: &ArrayView1<f64>) -> Result<Vec<f64>> {
    let mut values = super::table::gathered(column)?;
    if dot(&values, &values).is_nan() {
        values.retain(|value| !value.is_nan());
    }
    if values.is_empty() {
        values.push(0.0);
    }
    Ok(values)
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
fn may_have_gap(values: &[f64], (least, most): (f64, f64)) -> bool {
    // In bands.
    const STRETCH: usize = 8;
    // In median distances.
    const NEAREST: f64 = 4.5;
    // A float's leading bits are its size, in bands of which eight make a doubling.
    let band_of = |offset: f64| (offset.abs().to_bits() >> 49) as usize;
    let mut sample = Vec::from_iter(sampled(values, 1000));
    let middle = sample.len() / 2;
    let centre = *sample.select_nth_unstable_by(middle, by_value).1;
    sample.iter_mut().for_each(|value| *value = (*value - centre).abs());
    let innermost = band_of(NEAREST * *sample.select_nth_unstable_by(middle, by_value).1);
    if innermost <= STRETCH {
        // Most rows have one value, and the stretch inside the nearest other is empty.
        return least < most;
    }
    // Slot 0 has all that lies inside the innermost stretch.
    let slot_of = |value: f64| band_of(value - centre).saturating_sub(innermost - STRETCH - 1);
    let mut counts = vec![[0; 2]; slot_of(least).max(slot_of(most)) + 1];
    for &value in values {
        counts[slot_of(value)][usize::from(value > centre)] += 1;
    }
    [least, most].into_iter().enumerate().any(|(side, outermost)| {
        let mut beyond = 0;
        for slot in (STRETCH + 1..=slot_of(outermost)).rev() {
            beyond += counts[slot][side];
            if 2 * beyond > values.len() {
                break;
            }
            if counts[slot - STRETCH..slot].iter().map(|both| both[side]).sum::<usize>() <= beyond {
                return true;
            }
        }
        false
    })
}

/// Whether a value that is in `ties` of a column's rows makes the column discrete.
pub fn is_pile(ties: usize, rows: usize) -> bool {
    ties >= FEWEST_TIES && ties as f64 >= TIED_SHARE * rows as f64
}

pub(super) fn has_pile(values: &[f64]) -> bool {
    let n = values.len();
    let mut sample = Vec::from_iter(sampled(values, 200).map(|value| (value + 0.0).to_bits()));
    sample.sort_unstable();
    let mut likely = sample
        .chunk_by(|a, b| a == b)
        .filter(|run| run.len() >= FEWEST_TIES)
        .map(|run| f64::from_bits(run[0]));
    likely.any(|level| is_pile(values.iter().filter(|&&value| value == level).count(), n))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_screen_passes_a_gap_on_either_side_and_beside_a_pile() {
        let passes = |values: &[f64]| profiles(&[values.into()]).unwrap()[0].may_have_gap;
        let even = Vec::from_iter((-50..=50).map(f64::from));
        assert!(!passes(&even) && !passes(&[3.0; 30]));
        for far in [-200.0, 200.0, 1e300] {
            assert!(passes(&[&even[..], &[far]].concat()) && passes(&[&[3.0; 30][..], &[far]].concat()));
        }
    }
}
