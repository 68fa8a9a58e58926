//! LiNGIC and the partial correlation of the same residuals.

use super::{Kernel, Outcome, Query, Test, fisher::with_correlation};
use crate::runtime::Result;

pub struct Combined;

impl Test for Combined {
    fn run(&self, query: Query) -> Result<Outcome> {
        query.linear(|pair| with_correlation(Kernel::LINGIC.judge(pair, query.memos)?, pair))
    }

    fn nanos(&self, rows: usize) -> usize {
        Kernel::LINGIC.nanos(rows)
    }
}
