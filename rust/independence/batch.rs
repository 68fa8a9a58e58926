//! Many tests among the columns of one table, a test to a thread.

use super::{Outcome, Query, Test};
use crate::data::{Column, Table};
use crate::kernel::variable::Memo;
use crate::runtime::{Result, parallel};
use ndarray::ArrayView2;

/// The third permutation moment divides by `n (n - 1) ... (n - 5)`.
const FEWEST_ROWS: usize = 6;

/// Each row of `queries` lists x, y and the conditioning columns. A test skips the rows that it lacks.
pub fn run_batch(
    test: &dyn Test,
    robust: bool,
    table: &Table,
    queries: ArrayView2<i64>,
) -> Result<Vec<Outcome>> {
    let shares_work = queries.ncols() == 2 && queries.nrows() > 1;
    let memos = Vec::from_iter((0..table.width() * usize::from(shares_work)).map(|_| Memo::default()));
    let run = |all: &[Column], memos| {
        test.run(Query { columns: [&all[..1], &all[1..2], &all[2..]], memos, robust, diagnose: false })
    };
    parallel::map(queries.nrows(), test.nanos(table.rows()) + table.rows() * queries.ncols(), |index| {
        let indices = Vec::from_iter(queries.row(index).iter().map(|&index| index as usize));
        if let Some(columns) = table.whole(&indices) {
            return run(&columns, shares_work.then(|| [0, 1].map(|side| &memos[indices[side]])));
        }
        match table.complete(&indices)? {
            values if values[0].len() < FEWEST_ROWS => {
                Ok(Outcome { rows: values[0].len(), ..Outcome::default() })
            }
            values => {
                let column =
                    |(values, index)| Ok(Column::new(values)?.of_kind(table.categories.contains(index)));
                run(&values.iter().zip(&indices).map(column).collect::<Result<Vec<_>>>()?, None)
            }
        }
    })
}
