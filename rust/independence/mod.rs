//! The tests, a file each.

mod batch;
mod combined;
mod fisher;
mod kernel;
mod residual;
mod scit;

pub use batch::run_batch;
pub use combined::Combined;
pub use fisher::Fisher;
pub use kernel::{Kernel, Null};
pub use residual::Residual;
pub use scit::Scit;

use crate::data::Column;
use crate::kernel::{criterion::Parts, variable::Memo};
use crate::null::gamma::Tail;
use crate::regression::Correlation;
use crate::runtime::Result;

#[derive(Clone, Copy)]
pub struct Query<'a> {
    /// x, y and the conditioning columns.
    pub columns: [&'a [Column<'a>]; 3],
    /// What other queries have found out about x and about y, if nothing is given.
    pub memos: Option<[&'a Memo; 2]>,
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
}
