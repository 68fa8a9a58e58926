//! Many tests among the columns of one table, a test to a thread.

use crate::column::Column;
use crate::criterion::{Criterion, default_bandwidth};
use crate::error::Result;
use crate::kernel_test::{self, Null, Outcome};
use crate::regression::{negligible, partial_correlation};
use crate::variable::Variable;
use crate::{parallel, scit};
use ndarray::{ArrayView1, ArrayView2};

/// Each row lists the indices of x, y and then the conditioning columns.
pub type Queries<'a> = ArrayView2<'a, usize>;

fn given<'a>(columns: &[Column<'a>], query: ArrayView1<usize>) -> Vec<Column<'a>> {
    query.iter().skip(2).map(|&index| columns[index]).collect()
}

pub fn kernel_tests(columns: &[Column], queries: Queries, criterion: Criterion) -> Result<Vec<Outcome>> {
    let rows = columns[0].rows();
    let settings = kernel_test::Settings { criterion, null: Null::Moments, bandwidth: None };
    let variables: Vec<_> =
        columns.iter().map(|&column| Variable::new(vec![column], default_bandwidth(rows, false))).collect();
    parallel::map(queries.nrows(), 8000 + 3 * rows * queries.ncols(), |index| {
        let query = queries.row(index);
        match query.len() {
            2 => kernel_test::test_variables(&variables[query[0]], &variables[query[1]], settings),
            _ => kernel_test::test(
                &[columns[query[0]]],
                &[columns[query[1]]],
                &given(columns, query),
                settings,
            ),
        }
    })
}

pub fn scit_tests(columns: &[Column], queries: Queries, settings: scit::Settings) -> Result<Vec<(f64, f64)>> {
    parallel::map(queries.nrows(), 4 * columns[0].rows() * settings.resamples.count, |index| {
        let query = queries.row(index);
        scit::scit(&columns[query[0]], &columns[query[1]], &given(columns, query), settings)
    })
}

/// `partial_correlation` per query.
pub fn correlation_tests(columns: &[Column], queries: Queries) -> Result<Vec<[f64; 3]>> {
    parallel::map(queries.nrows(), 500 + columns[0].rows() * queries.ncols(), |index| {
        let query = queries.row(index);
        partial_correlation(&columns[query[0]], &columns[query[1]], &given(columns, query))
    })
}

/// From the correlation matrix alone: per query, the partial correlation (0 where x or y is
/// determined) and the conditioning set's rank.
pub fn partial_correlations(
    correlations: ArrayView2<f64>,
    roundings: ArrayView1<f64>,
    queries: Queries,
) -> Result<Vec<[f64; 2]>> {
    // A correlation matrix holds half as many digits as the rows do.
    let varies = |variance: f64, squared_error: f64| {
        variance > 1e-4 || variance > negligible(squared_error.sqrt()).powi(2).max(1e-14)
    };
    let size = queries.ncols();
    let chunks = parallel::map(queries.nrows().div_ceil(256), 256 * size.pow(3), |chunk| {
        // The lower triangle, and each column's squared rounding error.
        let (mut lower, mut errors) = (vec![0.0; size * size], vec![0.0; size]);
        let partial = |query: ArrayView1<usize>| {
            for i in 0..size {
                errors[i] = roundings[query[i]].powi(2);
                for j in 0..=i {
                    lower[i * size + j] = correlations[[query[i], query[j]]];
                }
            }
            let mut rank = 0.0;
            for pivot in (2..size).rev() {
                let (rest, row) = lower.split_at_mut(pivot * size);
                if varies(row[pivot], errors[pivot]) {
                    rank += 1.0;
                    for i in 0..pivot {
                        let slope = row[i] / row[pivot];
                        (0..=i).for_each(|j| rest[i * size + j] -= slope * row[j]);
                        errors[i] += slope * slope * errors[pivot];
                    }
                }
            }
            let (x, y) = (lower[0], lower[size + 1]);
            let free = varies(x, errors[0]) && varies(y, errors[1]);
            [if free { (lower[size] / (x * y).sqrt()).clamp(-1.0, 1.0) } else { 0.0 }, rank]
        };
        Ok((chunk * 256..queries.nrows().min(chunk * 256 + 256))
            .map(|index| queries.row(index))
            .map(partial)
            .collect::<Vec<_>>())
    })?;
    Ok(chunks.concat())
}
