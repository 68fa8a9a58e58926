//! The rows of each label of a category.

use super::Column;
use crate::runtime::{Result, memory};

/// With more labels than this, indicators would cost too much.
const MOST_INDICATORS: f64 = 16.0;

pub struct Groups {
    /// Per row. Labels that do not occur have no code.
    pub codes: Vec<u32>,
    pub counts: Vec<f64>,
}

impl Groups {
    pub fn new(column: &Column) -> Result<Self> {
        let (raw, mut counts) = (column.raw(), vec![0.0; column.scale.raw_range.1 as usize + 1]);
        raw.iter().for_each(|&label| counts[label as usize] += 1.0);
        let mut next = 0..;
        let codes = Vec::from_iter(
            counts.iter().map(|&count| if count > 0.0 { next.next().unwrap_or(0) } else { 0 }),
        );
        counts.retain(|&count| count > 0.0);
        Ok(Self { codes: memory::collect(raw.iter().map(|&label| codes[label as usize]))?, counts })
    }

    /// The distinct rows of the columns, if a linear fit on them would give each its own mean.
    pub fn marked_by(columns: &[Column]) -> Option<Self> {
        let (mut firsts, mut groups) = (Vec::new(), Self { codes: Vec::new(), counts: Vec::new() });
        for row in 0..columns[0].rows() {
            let matches =
                |&first: &usize| columns.iter().all(|column| column.raw()[first] == column.raw()[row]);
            let code = firsts.iter().position(matches).unwrap_or(firsts.len());
            if code > columns.len() {
                return None;
            } else if code == firsts.len() {
                firsts.push(row);
                groups.counts.push(0.0);
            }
            groups.codes.push(code as u32);
            groups.counts[code] += 1.0;
        }
        Some(groups)
    }

    pub fn subtract_medians(&self, values: &mut [f64]) {
        for code in 0..self.counts.len() as u32 {
            let rows = || (0..self.codes.len()).filter(|&row| self.codes[row] == code);
            let mut sorted = Vec::from_iter(rows().map(|row| values[row]));
            sorted.sort_unstable_by(f64::total_cmp);
            let median = (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0;
            rows().for_each(|row| values[row] -= median);
        }
    }

    /// The category with the most labels, if they are many, and the other columns.
    pub fn split<'a, 'b>(columns: &'b [Column<'a>]) -> Result<(Option<Self>, Vec<&'b Column<'a>>)> {
        let labels =
            |place: &usize| columns[*place].scale.raw_range.1 * f64::from(columns[*place].scale.is_category);
        let largest = (0..columns.len())
            .filter(|place| labels(place) >= MOST_INDICATORS)
            .max_by_key(|place| labels(place) as usize);
        let others = (0..columns.len()).filter(|&place| Some(place) != largest).map(|place| &columns[place]);
        Ok((largest.map(|place| Self::new(&columns[place])).transpose()?, others.collect()))
    }

    /// One for each label but the first.
    pub fn indicators(&self) -> impl Iterator<Item = Result<Vec<f64>>> {
        (1..self.counts.len() as u32)
            .map(|label| memory::collect(self.codes.iter().map(|&code| f64::from(code == label))))
    }

    /// Takes each group's mean out of its rows.
    pub fn centre(&self, values: &mut [f64]) {
        let mut sums = vec![0.0; self.counts.len()];
        self.codes.iter().zip(&*values).for_each(|(&code, value)| sums[code as usize] += value);
        sums.iter_mut().zip(&self.counts).for_each(|(sum, count)| *sum /= count);
        self.codes.iter().zip(values).for_each(|(&code, value)| *value -= sums[code as usize]);
    }
}
