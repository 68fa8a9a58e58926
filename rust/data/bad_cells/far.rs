//! Far cells in one column, judged without the other columns.

use super::cells::{FarCells, by_value, present};
use super::distances::{Distances, Level};
use super::tail::{GAP, Tail, WIDE_GAP, most_values};
use crate::runtime::Result;
use ndarray::ArrayView1;

/// Among fewer rows, gaps are common.
pub const FEWEST_ROWS: usize = 20;
/// Beyond a gap, a value is this many third quartiles of the distances away.
const FAR: f64 = 2.0 * GAP;
/// A population that stays beyond a gap this wide is worth a warning, as with metres among centimetres.
const POPULATION_GAP: f64 = 4.0 + 1e-9;
/// Zeros in this share of the rows are true ones, such as the earnings of those out of work.
const ZERO_PILE: f64 = 0.05;

#[derive(Default)]
pub struct Search {
    pub far: Vec<FarCells>,
    /// Among the other cells, varied ones beyond a gap that are too many for a tail: a true minority, or a
    /// batch in the wrong unit.
    pub population: Option<FarCells>,
}

/// The distinct values of some far cells, in rising order.
struct Bunch {
    values: Vec<f64>,
    gap: f64,
}

impl Bunch {
    fn contains(&self, value: f64) -> bool {
        let (low, high) = (self.values[0], self.values[self.values.len() - 1]);
        (low..=high).contains(&value) && self.values[self.values.partition_point(|&own| own < value)] == value
    }

    /// `None` without a level.
    fn of<'a>(levels: impl IntoIterator<Item = &'a Level>, gap: f64) -> Option<Self> {
        let mut values = Vec::from_iter(levels.into_iter().map(|level| level.value));
        values.sort_unstable_by(by_value);
        (!values.is_empty()).then_some(Self { values, gap })
    }

    fn cells(&self, place: usize, column: ArrayView1<f64>) -> Result<Option<FarCells>> {
        let cells = column.iter().copied().enumerate().filter(|&(_, value)| self.contains(value));
        FarCells::new(place, cells, self.gap)
    }
}

pub fn search(place: usize, column: ArrayView1<f64>) -> Result<Search> {
    let (mut sorted, mut found) = (present(column)?, Search::default());
    if sorted.len() < FEWEST_ROWS {
        return Ok(found);
    }
    sorted.sort_unstable_by(by_value);
    let mut distances = Distances::new(&sorted)?;
    for bunch in far_bunches(&distances) {
        found.far.extend(bunch.cells(place, column)?);
        sorted.retain(|&value| !bunch.contains(value));
    }
    if !found.far.is_empty() {
        drop(distances);
        distances = Distances::new(&sorted)?;
    }
    if let Some(bunch) = population(&distances) {
        found.population = bunch.cells(place, column)?.filter(|cells| cells.code.is_none());
    }
    Ok(found)
}

fn far_bunches(column: &Distances) -> Vec<Bunch> {
    if column.distinct_values() < 3 {
        return Vec::new();
    }
    // Three codes are a quarter of a rating's values, so those beyond a wide gap must not set the scale.
    let scale = column.quartile_of_levels(column.levels_beyond(WIDE_GAP));
    let far_from = FAR * scale;
    if column.levels[0].distance <= far_from {
        return Vec::new();
    }
    let quartile = column.quartile_of_rows().min(scale);
    let is_true_zero =
        |level: &Level| level.value == 0.0 && level.rows as f64 >= (ZERO_PILE * column.rows as f64).max(2.0);

    // A gap may show on one side only, as with -99 beside a long tail; or only among the values of both.
    let far_among_both = &column.levels[..Tail::new(column, |_| true, quartile).count_far(far_from)];
    let mut bunches = Vec::new();
    for is_above in [false, true] {
        let is_on_side = |level: &Level| (level.value > column.median) == is_above;
        let tail = Tail::new(column, is_on_side, quartile);
        let count =
            tail.count_far(far_from).max(far_among_both.iter().filter(|&own| is_on_side(own)).count());
        for (levels, gap) in tail.groups(count) {
            bunches.extend(Bunch::of(levels.iter().filter(|level| !is_true_zero(level)), gap));
        }
    }
    bunches
}

fn population(column: &Distances) -> Option<Bunch> {
    if column.rows < FEWEST_ROWS || column.levels.is_empty() {
        return None;
    }
    let (beyond, inside) = column.levels.split_at(column.levels_beyond(POPULATION_GAP));
    if beyond.iter().map(|level| level.rows).sum::<usize>() <= most_values(column.rows) {
        return None;
    }
    Bunch::of(beyond, beyond.last()?.distance / inside[0].distance)
}

#[cfg(test)]
mod tests {
    use super::super::tests::noise;
    use super::*;

    /// The search in 1,000 rows of noise that start with these values.
    fn search_with(first: &[f64]) -> Search {
        let mut values = noise(1000, 2);
        values[..first.len()].copy_from_slice(first);
        search(0, (&values).into()).unwrap()
    }

    #[test]
    fn groups_are_divided_by_side_and_at_wide_gaps() {
        let found = search_with(&[20.0, f64::NAN, -99.0, 21.0, 9999.0, -99.0]);
        let groups = Vec::from_iter(found.far.into_iter().map(|cells| (cells.rows, cells.code)));
        assert_eq!(groups, [(vec![2, 5], Some(-99.0)), (vec![4], Some(9999.0)), (vec![0, 3], None)]);
    }

    #[test]
    fn the_largest_floats_are_far() {
        assert_eq!(search_with(&[f64::MAX, f64::MIN]).far.len(), 2);
    }

    #[test]
    fn a_population_leaves_out_the_far_cells() {
        let mut first = Vec::from_iter((0..200).map(|row| 50.0 + f64::from(row) / 100.0));
        first[0] = 1e9;
        let found = search_with(&first);
        assert_eq!(found.far[0].rows, [0]);
        assert_eq!(found.population.unwrap().rows, Vec::from_iter(1..200));
    }

    #[test]
    fn a_pile_of_zeros_stays() {
        for (zeros, groups) in [(10, 1), (60, 0)] {
            let mut values = Vec::from_iter(noise(1000, 2).iter().map(|value| value + 100.0));
            values[..zeros].fill(0.0);
            assert_eq!(search(0, (&values).into()).unwrap().far.len(), groups);
        }
    }
}
