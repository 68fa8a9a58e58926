//! Bindings for whole tables, and batches of tests on them. A table has one row per variable.

use super::detached;
use super::independence::{ScitOptions, Values, criterion, scit_settings, views};
use crate::column::Column;
use crate::kernel_test::Outcome;
use crate::{batch, parallel};
use ndarray::{Array2, ArrayView1};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2, PyReadwriteArray2};
use pyo3::prelude::*;
use std::sync::Mutex;

pub type Table<'py> = PyReadonlyArray2<'py, f64>;
type Queries<'py> = PyReadonlyArray2<'py, usize>;

/// A standardised table's columns, from the rows of `summaries` that `standardize` gave.
fn columns<'a>(table: &'a Table, summaries: &Table) -> Vec<Column<'a>> {
    let (table, summaries) = (table.as_array(), summaries.as_array());
    let column = |(values, summary): (_, ArrayView1<f64>)| {
        Column::standard(values, (summary[2], summary[3]), summary[1])
    };
    table.into_outer_iter().zip(summaries.rows()).map(column).collect()
}

#[pyfunction]
pub fn correlation_tests<'py>(
    py: Python<'py>,
    table: Table,
    summaries: Table,
    queries: Queries,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (columns, queries) = (columns(&table, &summaries), queries.as_array());
    Ok(Array2::from(detached(py, || batch::correlation_tests(&columns, queries))?).into_pyarray(py))
}

/// Per query: the statistic, then gamma tails of which the largest is the p-value. Short lists repeat.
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
    let most = outcomes.iter().map(|outcome| outcome.tails.len()).max().unwrap_or(1);
    Ok(Array2::from_shape_fn((outcomes.len(), 1 + 2 * most), entry).into_pyarray(py))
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
