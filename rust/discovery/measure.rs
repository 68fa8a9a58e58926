//! How much one variable depends on another's residual on it: low when the first is the cause.

use super::entropy::approximate_entropy;
use crate::data::Column;
use crate::kernel::binned::histogram::COARSE;
use crate::kernel::binned::lingic::{moment_histogram, parts};
use crate::kernel::criterion::{Criterion, Role, default_bandwidth};
use crate::kernel::statistic::Statistic;
use crate::kernel::variable::{Memo, Variable};
use crate::regression::remove;
use crate::runtime::{Result, memory};
use std::sync::OnceLock;

#[derive(Clone, Copy)]
pub enum Measure {
    Lingic,
    Hsic,
    /// The pairwise likelihood ratio of Hyvarinen and Smith (2013).
    Pwling,
}

pub struct Scorer<'a> {
    table: &'a [&'a [f64]],
    columns: Vec<Column<'a>>,
    entropies: Vec<OnceLock<f64>>,
    measure: Measure,
}

impl<'a> Scorer<'a> {
    pub fn new(table: &'a [&'a [f64]], measure: Measure) -> Result<Self> {
        Ok(Self {
            table,
            columns: Column::all(table.iter().copied())?,
            entropies: vec![OnceLock::new(); table.len()],
            measure,
        })
    }

    pub fn variables(&self) -> usize {
        self.table.len()
    }

    /// Roughly what `both_ways` costs.
    pub fn nanos(&self) -> usize {
        (1000 + self.table[0].len()) * if matches!(self.measure, Measure::Hsic) { 100 } else { 5 }
    }

    /// The scores with `a` as the cause, and with `b`.
    pub fn both_ways(&self, a: usize, b: usize) -> Result<[f64; 2]> {
        let score = |cause: usize, effect: usize| {
            let (cause_values, mut values) = (self.table[cause], memory::copy(self.table[effect])?);
            remove(&mut values, cause_values, (cause_values.len() - 1) as f64);
            self.score(cause, &Column::new(&values)?)
        };
        Ok([score(a, b)?, score(b, a)?])
    }

    fn score(&self, cause: usize, residual: &Column) -> Result<f64> {
        let (x, rows) = (&self.columns[cause], residual.rows());
        let bandwidth = default_bandwidth(rows, false);
        match self.measure {
            Measure::Lingic => {
                let direction = |x, y| {
                    Ok(parts(&moment_histogram::<COARSE>(x, y, bandwidth)?, None, rows).iter().sum::<f64>())
                };
                Ok(direction(x, residual)? + direction(residual, x)?)
            }
            Measure::Hsic => {
                let memos = <[Memo; 2]>::default();
                let [x, residual] =
                    [0, 1].map(|side| Variable::new(&[*[x, residual][side]], bandwidth, &memos[side]));
                Ok(Statistic::new(&x, &residual, Criterion::Hsic, [Role::Plain; 2])?.observed()?[0])
            }
            Measure::Pwling => {
                Ok(self.entropies[cause].get_or_init(|| approximate_entropy(x))
                    + approximate_entropy(residual))
            }
        }
    }
}
