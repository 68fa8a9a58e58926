//! Where a tail ends. A tail is data, so far values must lie beyond a gap that it would not jump.
//!
//! The outermost distinct value has place 0 and rank 1.

use super::chance::at_least;
use super::distances::{Distances, Level};

/// A gap runs from some distance to this many times that. The excess keeps whole numbers off the edge,
/// where rounding would decide. `may_have_gap` must let every gap through.
pub const GAP: f64 = 2.5 + 1e-9;
/// A gap this wide divides far cells into groups, so that a typo is judged apart from a rare treatment.
pub const WIDE_GAP: f64 = 10.0 + 1e-9;
/// Beyond repeated levels, a gap is also this many times the step between them.
const LEVEL_SLACK: f64 = 1.25 + 1e-9;
/// Far values have at most this share of the rows. More are a level, such as a top dose.
pub const MOST_ROWS: f64 = 0.15;

/// A tail's pace comes from the rows just inside a gap: twenty, or a share of the rows off the median.
const FEWEST_STEPS: usize = 20;
/// The share reaches past the cells in the wrong unit that fell short of the gap.
const STEPS_SHARE: f64 = 0.04;
/// At that pace, one value jumps the gap with at most this chance.
const JUMP_CHANCE: f64 = 0.1;
/// As many as did jump it do so with at most this chance.
const GAP_CHANCE: f64 = 0.02;

/// How many distinct values may lie beyond a gap that is not wide. More are a population.
pub fn most_values(rows: usize) -> usize {
    ((0.03 * rows as f64) as usize).max(6)
}

/// The distinct values on one side of the median, or on both, from the outermost inward.
pub struct Tail {
    /// Those beyond the quartile, and the next.
    levels: Vec<Level>,
    /// By rank, the rows of the values from the outermost to that one.
    rows_to: Vec<usize>,
    /// The column's third quartile of distances. Any less counts as this.
    quartile: f64,
    column_rows: usize,
    /// How many rows set the pace.
    window: usize,
}

#[derive(Clone, Copy)]
struct Gap {
    /// How many values lie beyond it.
    rank: usize,
    /// How many lie in it or beyond.
    end: usize,
    /// How many rows it may hold.
    stragglers: usize,
}

impl Tail {
    pub fn new(column: &Distances, includes: impl Fn(&Level) -> bool, quartile: f64) -> Self {
        let (mut levels, mut rows_to, mut rows) = (Vec::new(), vec![0], 0);
        for &level in column.levels.iter().filter(|level| includes(level)) {
            rows += level.rows;
            levels.push(level);
            rows_to.push(rows);
            if level.distance <= quartile {
                break;
            }
        }
        let window = FEWEST_STEPS.max((STEPS_SHARE * column.rows_off_median as f64) as usize);
        Self { levels, rows_to, quartile, column_rows: column.rows, window }
    }

    /// How many values lie in or beyond the innermost gap, of those over this distance.
    pub fn count_far(&self, far_from: f64) -> usize {
        let outer = self.count_beyond(far_from);
        let gaps = Vec::from_iter((1..=outer).rev().filter_map(|rank| self.gap_inside(rank)));
        let Some(innermost) = gaps.first() else { return 0 };
        let logs_to = self.logs_to(self.window_end(innermost.end));
        let gap = gaps.into_iter().find(|&gap| self.is_too_light(gap, &logs_to));
        // Some stragglers get right across the gap.
        gap.map_or(0, |gap| gap.end.max(gap.rank + gap.stragglers / 2).min(outer))
    }

    /// The first `count` values, divided at wide gaps, each with the gap inside it.
    pub fn groups(&self, count: usize) -> Vec<(&[Level], f64)> {
        let (mut groups, mut start) = (Vec::new(), 0);
        for rank in 1..=count {
            let gap = self.distance(rank - 1) / self.distance(rank);
            if gap > WIDE_GAP || rank == count {
                groups.push((&self.levels[start..rank], gap));
                start = rank;
            }
        }
        groups
    }

    fn distance(&self, place: usize) -> f64 {
        self.levels.get(place).map_or(self.quartile, |level| level.distance.max(self.quartile))
    }

    fn count_beyond(&self, distance: f64) -> usize {
        self.levels.partition_point(|level| level.distance > distance)
    }

    /// The gap just inside the value of this rank, if there is one.
    fn gap_inside(&self, rank: usize) -> Option<Gap> {
        let nearest = self.levels[rank - 1];
        if rank > most_values(self.column_rows) && nearest.distance / WIDE_GAP <= self.distance(rank) {
            return None;
        }
        let end = self.count_beyond(nearest.distance / GAP).max(rank);
        // Cells in the wrong unit trail into the gap, so it may hold a row per value beyond. Codes do not.
        let stragglers = if nearest.rows == 1 { rank } else { 0 };
        let is_empty = self.rows_to[end] - self.rows_to[rank] <= stragglers;
        let has_few_rows = self.rows_to[end] as f64 <= MOST_ROWS * self.column_rows as f64;
        let is_off_scale = nearest.distance / LEVEL_SLACK > self.distance(end) * self.level_step(end);
        (is_empty && has_few_rows && is_off_scale).then_some(Gap { rank, end, stragglers })
    }

    /// A value's distance over that of the next inward if both repeat, and otherwise 1.
    ///
    /// Levels such as titres lie a factor apart by design, and one more such step is no gap.
    fn level_step(&self, place: usize) -> f64 {
        let repeats = |place: usize| self.levels.get(place).is_some_and(|level| level.rows > 1);
        if repeats(place) && repeats(place + 1) {
            self.distance(place) / self.distance(place + 1)
        } else {
            1.0
        }
    }

    /// On this scale, a tail's steps times their ranks are alike and exponential (Renyi, 1953).
    fn log(&self, place: usize) -> f64 {
        (self.distance(place) + self.quartile).min(f64::MAX).ln()
    }

    /// By rank up to `last`, the sum of `log` over the rows from the outermost value to that one.
    fn logs_to(&self, last: usize) -> Vec<f64> {
        let mut sums = vec![0.0];
        for place in 0..last {
            sums.push(sums[place] + self.levels[place].rows as f64 * self.log(place));
        }
        sums
    }

    /// The place after the values from `start` on whose rows fit in the window.
    fn window_end(&self, start: usize) -> usize {
        self.rows_to.partition_point(|&rows| rows <= self.rows_to[start] + self.window) - 1
    }

    /// Hill's estimate from the window inside a gap: the mean of the steps times their ranks.
    fn pace(&self, Gap { rank, end, .. }: Gap, logs_to: &[f64]) -> f64 {
        let last = self.window_end(end);
        // Inside, ranks count rows, or ties would make a tail look light. A code beyond the gap counts once.
        let rows = self.rows_to[last] - self.rows_to[end];
        let inside = logs_to[last] - logs_to[end] - rows as f64 * self.log(last);
        // A whole bunch in the wrong unit would make any tail look heavy, so its values count only so far.
        let values = rank.min(most_values(self.column_rows)) + end - rank;
        let outside = values as f64 * (self.log(end) - self.log(last));
        (inside + outside) / self.window as f64
    }

    /// Whether the tail inside a gap would hardly have reached the values beyond it.
    fn is_too_light(&self, gap: Gap, logs_to: &[f64]) -> bool {
        let width = self.log(gap.rank - 1) - self.log(gap.end);
        let jump_chance = (-width / self.pace(gap, logs_to).max(1e-9)).exp();
        // Each row counts, so a repeated code stands out from a tail that one value could belong to.
        let (beyond, within) = (self.rows_to[gap.rank], gap.end - gap.rank);
        jump_chance < JUMP_CHANCE && at_least(beyond, beyond + within, jump_chance) < GAP_CHANCE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The upper tail of these values, with a quartile of 1.
    fn upper_tail(values: impl Iterator<Item = f64>) -> Tail {
        let mut values = Vec::from_iter(values);
        values.extend(vec![0.0; values.len() + 1]);
        values.sort_by(f64::total_cmp);
        Tail::new(&Distances::new(&values).unwrap(), |_| true, 1.0)
    }

    /// Evenly spaced quantiles of a Pareto law, whose pace is `power`.
    fn pareto(power: f64) -> impl Iterator<Item = f64> {
        (1..=5000).map(move |rank| 10.0 * (5000.0 / f64::from(rank)).powf(power))
    }

    #[test]
    fn the_pace_is_that_of_the_law() {
        let tail = upper_tail(pareto(0.8));
        let pace = tail.pace(Gap { rank: 3, end: 5, stragglers: 3 }, &tail.logs_to(1000));
        assert!((pace - 0.8).abs() < 0.02, "{pace}");
    }

    #[test]
    fn a_heavy_tail_jumps_a_gap_that_a_light_one_does_not() {
        for (power, count) in [(0.2, 1), (1.0, 0)] {
            let beyond = 5.0 * pareto(power).next().unwrap();
            assert_eq!(upper_tail(pareto(power).chain([beyond])).count_far(5.0), count);
        }
    }

    #[test]
    fn one_more_step_between_levels_is_no_gap() {
        for (top, count) in [(64.0, 0), (999.0, 1)] {
            let levels = [(1.0, 300), (4.0, 100), (16.0, 30), (top, 5)];
            let values = levels.into_iter().flat_map(|(value, rows)| vec![value; rows]);
            assert_eq!(upper_tail(values).count_far(20.0), count);
        }
    }
}
