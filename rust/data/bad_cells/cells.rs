//! A group of far cells, and counts of its values.

use crate::data::table::gathered;
use crate::runtime::{Result, memory};
use ndarray::{Array1, ArrayView1, CowArray, Ix1};
use std::cmp::Ordering;

/// Cells of one column that lie together beyond a gap.
pub struct FarCells {
    pub column: usize,
    pub rows: Vec<usize>,
    pub values: Vec<f64>,
    /// Their least distance, over that of the next value inward.
    pub gap: f64,
    /// The value that most of them have, if there is one.
    pub code: Option<f64>,
}

impl FarCells {
    /// From pairs of a row and its value. `None` if there are none.
    pub(super) fn new(
        column: usize,
        cells: impl Iterator<Item = (usize, f64)>,
        gap: f64,
    ) -> Result<Option<Self>> {
        let (rows, values): (Vec<_>, Vec<_>) = cells.unzip();
        let code = code(&tally(&values)?, values.len());
        Ok((!rows.is_empty()).then_some(Self { column, rows, values, gap, code }))
    }

    /// Those whose place in the group passes a test.
    pub(super) fn only(&self, test: impl Fn(usize) -> bool) -> Result<Option<Self>> {
        let places = (0..self.rows.len()).filter(|&place| test(place));
        Self::new(self.column, places.map(|place| (self.rows[place], self.values[place])), self.gap)
    }

    /// Another column's values in the same rows.
    pub(super) fn beside(&self, column: ArrayView1<f64>) -> Result<Vec<f64>> {
        memory::collect(self.rows.iter().map(|&row| column[row]))
    }
}

/// The column with these cells missing.
pub fn blanked<'a, 'b>(
    column: ArrayView1<'a, f64>,
    groups: impl Iterator<Item = &'b FarCells>,
) -> Result<CowArray<'a, f64, Ix1>> {
    let mut rows = groups.flat_map(|cells| &cells.rows).peekable();
    if rows.peek().is_none() {
        return Ok(column.into());
    }
    let mut values = gathered(&column)?;
    rows.for_each(|&row| values[row] = f64::NAN);
    Ok(Array1::from(values).into())
}

/// The order of values that are not missing. It sorts faster than `total_cmp`.
pub fn by_value(a: &f64, b: &f64) -> Ordering {
    a.partial_cmp(b).unwrap_or(Ordering::Equal)
}

/// A copy without the missing cells.
pub fn present(column: ArrayView1<f64>) -> Result<Vec<f64>> {
    let mut values = gathered(&column)?;
    values.retain(|value| !value.is_nan());
    Ok(values)
}

/// The distinct values, each with its count. A missing cell is no value.
pub fn tally(values: &[f64]) -> Result<Vec<(f64, usize)>> {
    let mut sorted = present(values.into())?;
    sorted.sort_unstable_by(by_value);
    Ok(sorted.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect())
}

/// The value in a tally that two thirds of the cells have.
pub fn code(tally: &[(f64, usize)], cells: usize) -> Option<f64> {
    tally.iter().find(|&&(_, count)| 3 * count >= 2 * cells).map(|&(value, _)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tally_joins_the_zeros_and_skips_missing_cells() {
        assert_eq!(tally(&[2.0, 0.0, f64::NAN, -0.0, -f64::NAN]).unwrap(), [(0.0, 2), (2.0, 1)]);
    }

    #[test]
    fn a_part_has_its_own_code() {
        let cells = FarCells::new(0, [99.0, 99.0, 50.0, 60.0].into_iter().enumerate(), 5.0).unwrap().unwrap();
        assert_eq!(cells.code, None);
        assert_eq!(cells.only(|place| place < 3).unwrap().unwrap().code, Some(99.0));
        assert!(cells.only(|_| false).unwrap().is_none());
    }
}
