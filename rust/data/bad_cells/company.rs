//! Whether other columns are extreme, or have a rare value, in the rows of far cells.

use super::cells::{FarCells, tally};
use super::chance::coincide;
use super::tail::{MOST_ROWS, WIDE_GAP};
use crate::runtime::{Result, memory};
use ndarray::ArrayView1;

/// A shock has at most this many rows. Among more, some other column is too often extreme by chance.
const MOST_SHOCKS: usize = 6;
/// A rare value has at most this share of the rows. A common one, such as a site, may just have more errors.
const RARE_SHARE: f64 = MOST_ROWS;

/// Whether a few cells, not very far out, are in other columns' most extreme rows.
///
/// A heavy tail passes from a cause to its effects, and a bad cell does not.
pub fn is_shock(cells: &FarCells, columns: &[ArrayView1<f64>], labelled: &[usize]) -> bool {
    let count = cells.rows.len();
    let is_repeat = |place: usize| cells.values[..place].contains(&cells.values[place]);
    if count > MOST_SHOCKS || cells.gap > WIDE_GAP || (0..count).any(is_repeat) {
        return false;
    }
    let others = || (0..columns.len()).filter(|place| *place != cells.column && !labelled.contains(place));
    cells.rows.iter().all(|&row| others().any(|place| is_extreme(columns[place], row, count)))
}

/// Whether a row is among the `count` at either end of a column.
fn is_extreme(column: ArrayView1<f64>, row: usize, count: usize) -> bool {
    let own = column[row];
    let is_highest = || column.iter().filter(|&&value| value >= own).nth(count).is_none();
    let is_lowest = || column.iter().filter(|&&value| value <= own).nth(count).is_none();
    !own.is_nan() && (is_highest() || is_lowest())
}

/// Per cell, whether it is beside a rare value that goes with far cells, as with a rare treatment.
pub fn beside_rare_values(cells: &FarCells, ordinary: &[ArrayView1<f64>]) -> Result<Vec<bool>> {
    let count = cells.rows.len();
    let mut stays = memory::filled(false, count)?;
    if cells.code.is_some() {
        // The rare value may be a flag for the code.
        return Ok(stays);
    }
    for column in (0..ordinary.len()).filter(|&place| place != cells.column).map(|place| ordinary[place]) {
        let beside = cells.beside(column)?;
        for (value, together) in tally(&beside)? {
            if together as f64 <= (RARE_SHARE * count as f64).max(1.0) {
                continue;
            }
            let share = column.iter().filter(|&&own| own == value).count() as f64 / column.len() as f64;
            if share <= RARE_SHARE && coincide(together, count, share) {
                stays.iter_mut().zip(&beside).for_each(|(stays, &own)| *stays |= own == value);
            }
        }
    }
    Ok(stays)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_and_missing_cells_are_not_extreme() {
        let column = [9.0, f64::NAN, 3.0, 3.0, 3.0, 1.0, 1.0];
        let extremes = |count| Vec::from_iter((0..7).filter(|&row| is_extreme((&column).into(), row, count)));
        assert_eq!([extremes(1), extremes(2)], [vec![0], vec![0, 5, 6]]);
    }

    #[test]
    fn a_shock_is_near_and_reaches_a_column_of_numbers() {
        let columns = [ArrayView1::from(&[8.0, 0.0, 1.0]), ArrayView1::from(&[-5.0, 1.0, 2.0])];
        let cells = |gap| FarCells::new(0, [(0, 8.0)].into_iter(), gap).unwrap().unwrap();
        assert!(is_shock(&cells(8.0), &columns, &[]));
        assert!(!is_shock(&cells(80.0), &columns, &[]) && !is_shock(&cells(8.0), &columns, &[1]));
    }
}
