//! Which cells are bad: those that lie beyond a gap, and that nothing else in the table accounts for.

mod cells;
mod chance;
mod company;
mod distances;
mod far;
mod lines;
mod tail;

pub use cells::FarCells;
pub(super) use cells::by_value;
pub use tail::WIDE_GAP;

use crate::runtime::{Result, parallel};
use company::{beside_rare_values, is_shock};
use lines::Lines;
use ndarray::ArrayView1;

#[derive(Default)]
pub struct Verdict {
    /// The cells to set aside.
    pub bad: Vec<FarCells>,
    /// Those that stay as a population, or beyond a wide gap. They outweigh the other rows.
    pub dominant: Vec<FarCells>,
}

/// Judges the cells of the `suspects`. These and the other lists are places among the columns.
///
/// The `labelled` columns hold the codes of labels. In `categories`, the codes mean nothing as numbers.
pub fn judge_cells(
    columns: &[ArrayView1<f64>],
    suspects: &[usize],
    labelled: &[usize],
    categories: &[usize],
) -> Result<Verdict> {
    let rows = columns[0].len();
    let searches = parallel::map(suspects.len(), 25 * rows, |index| {
        far::search(suspects[index], columns[suspects[index]])
    })?;
    let (mut far, mut verdict) = (Vec::new(), Verdict::default());
    for search in searches {
        far.extend(search.far);
        verdict.dominant.extend(search.population);
    }
    let blanked = parallel::map(columns.len(), rows * far.len() / columns.len(), |place| {
        cells::blanked(columns[place], far.iter().filter(|cells| cells.column == place))
    })?;
    let ordinary = Vec::from_iter(blanked.iter().map(|column| column.view()));
    far.retain(|cells| !is_shock(cells, columns, labelled));
    if far.iter().all(|cells| cells.rows.len() == 1) {
        // One cell proves no line and no rare value.
        verdict.bad = far;
        return Ok(verdict);
    }

    let lines = Lines::new(columns, &ordinary, categories)?;
    let judged = parallel::map(far.len(), 5 * rows, |index| {
        let cells = &far[index];
        let (is_on_line, is_beside_rare) = (lines.predict(cells)?, beside_rare_values(cells, &ordinary)?);
        let stays = |cell: usize| is_on_line || is_beside_rare[cell];
        Ok((cells.only(|cell| !stays(cell))?, cells.only(stays)?))
    })?;
    for (bad, kept) in judged {
        verdict.bad.extend(bad);
        verdict.dominant.extend(kept.filter(|cells| cells.gap > WIDE_GAP));
    }
    Ok(verdict)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Values spread evenly from -1 to 1, in an order that depends on the seed.
    pub fn noise(rows: usize, seed: u32) -> Vec<f64> {
        Vec::from_iter((0..rows).map(|row| 2.0 * (row as f64 * f64::from(seed).sqrt()).fract() - 1.0))
    }

    /// The rows that are bad, and those that are dominant, in the first column.
    fn judged(x: &[f64], y: &[f64]) -> [Vec<usize>; 2] {
        let verdict = judge_cells(&[x.into(), y.into()], &[0, 1], &[], &[]).unwrap();
        [verdict.bad, verdict.dominant].map(|found| {
            found.into_iter().filter(|cells| cells.column == 0).flat_map(|cells| cells.rows).collect()
        })
    }

    #[test]
    fn far_cells_stay_only_with_their_effect() {
        let (mut x, unrelated) = (noise(500, 2), noise(500, 3));
        x[..3].copy_from_slice(&[300.0, 320.0, 340.0]);
        let effect = Vec::from_iter(x.iter().zip(&unrelated).map(|(x, noise)| x + noise));
        assert_eq!(judged(&x, &unrelated), [vec![0, 1, 2], vec![]]);
        assert_eq!(judged(&x, &effect), [vec![], vec![0, 1, 2]]);
    }

    #[test]
    fn a_rare_treatment_keeps_only_its_own_rows() {
        let (mut x, mut treated) = (noise(500, 2), vec![0.0; 500]);
        x[..5].copy_from_slice(&[20.0, 21.0, 22.0, 23.0, 24.0]);
        treated[..4].fill(1.0);
        assert_eq!(judged(&x, &treated), [vec![4], vec![0, 1, 2, 3]]);
    }
}
