//! The rows of each label of a category.

use super::Column;
use crate::runtime::{Result, memory};
use std::collections::HashMap;

#[derive(Clone)]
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
        Self::of_rows(columns, columns.len() + 1)
    }

    /// The distinct rows of the columns, if there are at `most` so many.
    pub fn of_rows(columns: &[Column], most: usize) -> Option<Self> {
        let (mut firsts, mut groups) = (Vec::new(), Self { codes: Vec::new(), counts: Vec::new() });
        for row in 0..columns[0].rows() {
            let matches =
                |&first: &usize| columns.iter().all(|column| column.raw()[first] == column.raw()[row]);
            let code = firsts.iter().position(matches).unwrap_or(firsts.len());
            if code == most {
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
        for rows in self.rows() {
            let mut sorted = Vec::from_iter(rows.iter().map(|&row| values[row]));
            sorted.sort_unstable_by(f64::total_cmp);
            let median = (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0;
            rows.iter().for_each(|&row| values[row] -= median);
        }
    }

    /// A label for each pair of labels that occurs.
    pub fn crossed(&self, other: &Self) -> Result<Self> {
        let (mut known, mut counts) = (HashMap::new(), Vec::new());
        let codes = memory::collect(self.codes.iter().zip(&other.codes).map(|pair| {
            let code = *known.entry(pair).or_insert(counts.len());
            counts.resize(counts.len().max(code + 1), 0.0);
            counts[code] += 1.0;
            code as u32
        }))?;
        Ok(Self { codes, counts })
    }

    /// How many sets the labels of both fall into, where a row links its two labels.
    pub fn linked_sets(&self, other: &Self) -> usize {
        let (first, mut sets) = (self.counts.len(), self.counts.len() + other.counts.len());
        let mut parents = Vec::from_iter(0..sets);
        let root = |parents: &mut [usize], mut label: usize| {
            while parents[label] != label {
                parents[label] = parents[parents[label]];
                label = parents[label];
            }
            label
        };
        for (&a, &b) in self.codes.iter().zip(&other.codes) {
            let (a, b) = (root(&mut parents, a as usize), root(&mut parents, first + b as usize));
            (parents[a], sets) = (b, sets - usize::from(a != b));
            if sets == 1 {
                break;
            }
        }
        sets
    }

    /// The rows of each label.
    pub fn rows(&self) -> Vec<Vec<usize>> {
        let mut rows = vec![Vec::new(); self.counts.len()];
        self.codes.iter().enumerate().for_each(|(row, &code)| rows[code as usize].push(row));
        rows
    }

    /// One for each label but the first.
    pub fn indicators(&self) -> impl Iterator<Item = Result<Vec<f64>>> {
        (1..self.counts.len() as u32)
            .map(|label| memory::collect(self.codes.iter().map(|&code| f64::from(code == label))))
    }
}
