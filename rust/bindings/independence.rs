//! Bindings for the independence tests. A table is a 2-D array with one row per variable.

use super::detached;
use crate::batch;
use crate::column::Column;
use crate::criterion::{Criterion, Parts, default_bandwidth};
use crate::kernel_test::{self as kernel, Null, Outcome, Settings};
use crate::linear::estimate::estimate;
use crate::null::gamma::Tail;
use crate::null::permutation::Resamples;
use crate::regression::{correlation, with_residuals};
use crate::{parallel, scit as similarity};
use ndarray::{Array2, ArrayView1};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2};
use pyo3::prelude::*;
use std::sync::Mutex;

type Values<'py> = PyReadonlyArray1<'py, f64>;
pub type Table<'py> = PyReadonlyArray2<'py, f64>;
type Queries<'py> = PyReadonlyArray2<'py, usize>;
/// `gamma`, `standardize`, whether two-sided, the resamples and their seed.
type ScitOptions = (f64, bool, bool, usize, u64);

fn views<'a>(columns: &'a [Values]) -> Vec<ArrayView1<'a, f64>> {
    columns.iter().map(|column| column.as_array()).collect()
}

/// A standardised table's columns, from the rows of `summaries` that `standardize` gave.
fn columns<'a>(table: &'a Table, summaries: &Table) -> Vec<Column<'a>> {
    let (table, summaries) = (table.as_array(), summaries.as_array());
    let column = |(values, summary): (_, ArrayView1<f64>)| {
        Column::standard(values, (summary[2], summary[3]), summary[1])
    };
    table.into_outer_iter().zip(summaries.rows()).map(column).collect()
}

fn criterion(name: &str) -> Criterion {
    match name {
        "hsic" => Criterion::Hsic,
        "one_way" => Criterion::OneWay,
        _ => Criterion::Lingic,
    }
}

fn scit_settings((gamma, standardize, two_sided, count, seed): ScitOptions) -> similarity::Settings {
    similarity::Settings { gamma, standardize, two_sided, resamples: Resamples { count, seed } }
}

fn fields(Outcome { parts, tails, counted, residual_pair }: Outcome) -> (Parts, Vec<Tail>, f64, bool) {
    (parts, tails, counted, residual_pair)
}

#[pyfunction]
pub fn kernel_test(
    py: Python,
    x: Vec<Values>,
    y: Vec<Values>,
    given: Vec<Values>,
    name: &str,
    bandwidth: Option<f64>,
    null: (String, usize, u64),
) -> PyResult<(Parts, Vec<Tail>, f64, bool)> {
    let (null, count, seed) = null;
    let null = match null.as_str() {
        "permutation" => Null::Permutation(Resamples { count, seed }),
        "asymptotic" => Null::Asymptotic,
        _ => Null::Moments,
    };
    let settings = Settings { criterion: criterion(name), null, bandwidth };
    let (x, y, given) = (views(&x), views(&y), views(&given));
    detached(py, || {
        kernel::test(&Column::all(x)?, &Column::all(y)?, &Column::all(given)?, settings).map(fields)
    })
}

#[pyfunction]
pub fn residual_test(
    py: Python,
    x: Vec<Values>,
    y: Values,
    bandwidth: Option<f64>,
) -> PyResult<(Parts, Vec<Tail>, f64, bool)> {
    let (x, y) = (views(&x), y.as_array());
    detached(py, || kernel::residual_test(&Column::all(x)?, &Column::new(y)?, bandwidth).map(fields))
}

/// The biased and unbiased estimates, the standard error and the bandwidth.
#[pyfunction]
pub fn dependence(
    py: Python,
    x: Values,
    y: Values,
    bandwidth: Option<f64>,
    one_way: bool,
) -> PyResult<[f64; 4]> {
    let (x, y) = (x.as_array(), y.as_array());
    let bandwidth = bandwidth.unwrap_or(default_bandwidth(x.len(), false));
    let found = detached(py, || estimate(&Column::new(x)?, &Column::new(y)?, bandwidth, one_way))?;
    Ok([found.biased, found.unbiased, found.stderr, bandwidth])
}

#[pyfunction]
pub fn scit(
    py: Python,
    x: Values,
    y: Values,
    given: Vec<Values>,
    options: ScitOptions,
) -> PyResult<(f64, f64)> {
    let (x, y, given) = (x.as_array(), y.as_array(), views(&given));
    detached(py, || {
        similarity::scit(&Column::new(x)?, &Column::new(y)?, &Column::all(given)?, scit_settings(options))
    })
}

/// The partial correlation, and the rank of `given`.
#[pyfunction]
pub fn partial_correlation(py: Python, x: Values, y: Values, given: Vec<Values>) -> PyResult<(f64, usize)> {
    let (x, y, given) = (x.as_array(), y.as_array(), views(&given));
    detached(py, || {
        let (x, y) = ([Column::new(x)?], [Column::new(y)?]);
        with_residuals(&x, &y, &Column::all(given)?, |x, y, rank| Ok((correlation(&x[0], &y[0])?, rank)))
    })
}

/// Per query: the statistic, then four gamma tails of which the largest is the p-value.
#[pyfunction]
pub fn kernel_tests<'py>(
    py: Python<'py>,
    table: Table,
    summaries: Table,
    queries: Queries,
    name: &str,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (columns, queries, criterion) = (columns(&table, &summaries), queries.as_array(), criterion(name));
    let outcomes = detached(py, || batch::kernel_tests(&columns, queries, criterion))?;
    let entry = |(query, field): (usize, usize)| {
        let Outcome { parts, tails, .. } = &outcomes[query];
        if field == 0 { parts.iter().sum() } else { tails.as_flattened()[(field - 1) % (2 * tails.len())] }
    };
    Ok(Array2::from_shape_fn((outcomes.len(), 9), entry).into_pyarray(py))
}

#[pyfunction]
pub fn scit_tests(
    py: Python,
    table: Table,
    summaries: Table,
    queries: Queries,
    options: ScitOptions,
) -> PyResult<Vec<(f64, f64)>> {
    let (columns, queries) = (columns(&table, &summaries), queries.as_array());
    detached(py, || batch::scit_tests(&columns, queries, scit_settings(options)))
}

#[pyfunction]
pub fn partial_correlations<'py>(
    py: Python<'py>,
    correlations: Table,
    roundings: Values,
    queries: Queries,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (correlations, roundings, queries) =
        (correlations.as_array(), roundings.as_array(), queries.as_array());
    let found = detached(py, || batch::partial_correlations(correlations, roundings, queries))?;
    Ok(Array2::from(found).into_pyarray(py))
}

/// Writes the standardised columns to the rows of `out`, and returns each one's spread, rounding
/// error, and lowest and highest standardised values.
#[pyfunction]
pub fn standardize(
    py: Python,
    columns: Vec<Values>,
    mut out: PyReadwriteArray2<f64>,
) -> PyResult<Vec<[f64; 4]>> {
    let columns = views(&columns);
    let rows = out.as_array().ncols();
    let out: Vec<_> = out.as_slice_mut()?.chunks_mut(rows).map(Mutex::new).collect();
    detached(py, || {
        parallel::map(columns.len(), 2 * rows, |index| {
            // A strided column is gathered once, rather than in each of two passes.
            let values = columns[index].as_standard_layout();
            let column = Column::new(&values)?;
            column.read(0..rows, &mut out[index].lock().expect("each row is locked once"));
            Ok([column.spread(), column.rounding, column.range.0, column.range.1])
        })
    })
}
