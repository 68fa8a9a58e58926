//! The tests, a file each.

mod batch;
mod combined;
mod curves;
mod fisher;
mod kernel;
mod nonlinear;
mod residual;
mod scit;

pub use batch::run_batch;
pub use combined::Combined;
pub use fisher::Fisher;
pub use kernel::{Kernel, Null};
pub use nonlinear::Nonlinear;
pub use residual::Residual;
pub use scit::Scit;

use crate::data::{Column, Doubts};
use crate::kernel::{criterion::Parts, variable::Memo};
use crate::null::gamma::Tail;
use crate::regression::{Correlation, Pair};
use crate::runtime::Result;

#[derive(Clone, Copy)]
pub struct Query<'a> {
    /// x, y and the conditioning columns.
    pub columns: [&'a [Column<'a>]; 3],
    /// What other queries have found out about x and about y, if nothing is given.
    pub memos: Option<[&'a Memo; 2]>,
    pub robust: bool,
    /// Whether to look for signs that the rows are not independent.
    pub diagnose: bool,
}

impl Query<'_> {
    /// What every linear test does: fit, `judge` the residuals, and see whether a curve explains them.
    fn linear(&self, judge: impl FnOnce(&Pair) -> Result<Outcome>) -> Result<Outcome> {
        Pair::prepare(self.columns, self.robust, |pair| {
            let mut outcome = Outcome { outliers: pair.fit.outliers, ..judge(pair)? };
            if self.robust && pair.fit.given.rank() > 0 {
                outcome = curves::allow_for(pair, outcome)?;
            }
            self.finish(outcome, &pair.x[0], &pair.y[0])
        })
    }

    /// `x` and `y` are what the test compared.
    fn finish(&self, outcome: Outcome, x: &Column, y: &Column) -> Result<Outcome> {
        Ok(Outcome {
            doubts: if self.diagnose {
                Doubts::new(self.columns, [x, y], self.robust)?
            } else {
                Doubts::default()
            },
            ..outcome
        })
    }
}

pub trait Test: Send + Sync {
    fn run(&self, query: Query) -> Result<Outcome>;
    /// Roughly what a run costs.
    fn nanos(&self, rows: usize) -> usize;
}

/// What Python makes a result from. The default stands for no evidence at all.
#[derive(Default)]
pub struct Outcome {
    pub statistic: f64,
    pub parts: Parts,
    /// The p-value is the largest of these; 1 if there are none.
    pub tails: Vec<Tail>,
    /// Whether x and y were read as a regressor and its residual.
    pub residual_pair: bool,
    /// Of the residuals on the conditioning columns, whose rank is `rank`.
    pub correlation: Correlation,
    pub rank: usize,
    pub rows: usize,
    pub outliers: usize,
    /// Where x and y share a curve in the conditioning columns, how many pairs of their columns the nonlinear
    /// test judged. The p-value is then that of `tails` alone, times this count.
    pub curved_pairs: usize,
    pub doubts: Doubts,
}

impl Outcome {
    /// The evidence, roughly as a normal score.
    pub(crate) fn strength(&self) -> f64 {
        let of_tails = self.tails.iter().map(|tail| tail.strength()).reduce(f64::min).unwrap_or(0.0);
        of_tails.max(self.correlation.value.abs() * (self.rows as f64).sqrt() - 0.5)
    }
}
