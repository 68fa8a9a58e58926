//! A column's distinct values, by their distance from its median.

use crate::runtime::{Result, memory};

/// A distinct value.
#[derive(Clone, Copy)]
pub struct Level {
    pub value: f64,
    pub distance: f64,
    pub rows: usize,
}

pub struct Distances {
    pub median: f64,
    /// From the outermost inward, without the median itself.
    pub levels: Vec<Level>,
    /// Those that are not missing.
    pub rows: usize,
    pub rows_off_median: usize,
}

impl Distances {
    /// From one or more sorted values.
    pub fn new(sorted: &[f64]) -> Result<Self> {
        let rows = sorted.len();
        let median = sorted[(rows - 1) / 2].midpoint(sorted[rows / 2]);
        let (mut levels, mut rest) = (memory::reserved(rows)?, sorted);
        // The outermost value that is left lies at one end or the other.
        while let (Some(&low), Some(&high)) = (rest.first(), rest.last())
            && (low != median || high != median)
        {
            let (value, count);
            if median - low >= high - median {
                (value, count) = (low, rest.iter().take_while(|&&own| own == low).count());
                rest = &rest[count..];
            } else {
                (value, count) = (high, rest.iter().rev().take_while(|&&own| own == high).count());
                rest = &rest[..rest.len() - count];
            }
            levels.push(Level { value, distance: (value - median).abs(), rows: count });
        }
        Ok(Self { median, levels, rows, rows_off_median: rows - rest.len() })
    }

    pub fn distinct_values(&self) -> usize {
        self.levels.len() + usize::from(self.rows > self.rows_off_median)
    }

    /// The third quartile of the distances of the rows off the median.
    pub fn quartile_of_rows(&self) -> f64 {
        self.levels[self.level_of_row(3 * (self.rows_off_median - 1) / 4)].distance
    }

    /// The third quartile of the distances of the levels, without the outermost `skipped`.
    pub fn quartile_of_levels(&self, skipped: usize) -> f64 {
        let last = self.levels.len() - 1;
        self.levels[last - 3 * (last - skipped) / 4].distance
    }

    /// How many levels lie beyond the first gap of this width, past half of the rows.
    pub fn levels_beyond(&self, gap: f64) -> usize {
        let outer_half = &self.levels[..=self.level_of_row(self.rows_off_median / 2)];
        let is_gap = |[outer, inner]: &[Level; 2]| outer.distance / gap > inner.distance;
        outer_half.array_windows().rposition(is_gap).map_or(0, |place| place + 1)
    }

    /// The place of the level of a row, where those off the median are counted outward from 0.
    fn level_of_row(&self, row: usize) -> usize {
        let mut inside = self.rows_off_median;
        let reaches_row = |level: &Level| {
            inside -= level.rows;
            inside <= row
        };
        self.levels.iter().position(reaches_row).expect("no row is inside the last level")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_run_inward_from_both_ends() {
        let found = Distances::new(&[-9.0, 1.0, 1.0, 2.0, 2.0, 3.0, 5.0, 5.0, 900.0, 900.0]).unwrap();
        let levels = Vec::from_iter(found.levels.iter().map(|level| (level.value, level.rows)));
        assert_eq!(levels, [(900.0, 2), (-9.0, 1), (5.0, 2), (1.0, 2), (2.0, 2), (3.0, 1)]);
        assert_eq!((found.median, found.distinct_values()), (2.5, 6));
        assert_eq!([4.0, 10.0, 100.0].map(|gap| found.levels_beyond(gap)), [2, 1, 0]);
        assert_eq!((found.quartile_of_rows(), found.quartile_of_levels(2)), (2.5, 1.5));
    }

    #[test]
    fn the_median_is_no_level() {
        let found = Distances::new(&[0.0, 0.0, 0.0, 1.0]).unwrap();
        assert_eq!((found.levels.len(), found.rows_off_median, found.distinct_values()), (1, 1, 2));
        assert!(Distances::new(&[7.0; 4]).unwrap().levels.is_empty());
    }
}
