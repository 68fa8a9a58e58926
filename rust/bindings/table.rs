//! Bindings for whole tables, and batches of tests on them.

use super::independence::{Outcome, Test, with_columns};
use super::{Floats, Matrix, Values, detached, floats, views};
use crate::{data, independence, regression};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray2, PyReadwriteArray2};
use pyo3::prelude::*;

type Queries<'py> = PyReadonlyArray2<'py, i64>;

#[pyclass(frozen, module = "lingic._core")]
pub struct Table(data::Table);

/// `Outcome`'s fields, as arrays. The tails of all queries are in one list, each with its query.
#[pyclass(frozen, get_all, module = "lingic._core")]
pub struct Outcomes {
    statistic: Floats,
    counted: Floats,
    correlation: Floats,
    kurtoses: Floats,
    rank: Floats,
    rows: Floats,
    curved_pairs: Floats,
    tail_shapes: Floats,
    tail_positions: Floats,
    tail_queries: Py<PyArray1<i64>>,
}

#[pymethods]
impl Table {
    #[new]
    fn new(py: Python, columns: Vec<Values>, categories: Vec<usize>) -> PyResult<Self> {
        let columns = views(&columns);
        detached(py, || data::Table::new(&columns, categories)).map(Self)
    }

    fn run(&self, py: Python, test: &Test, robust: bool, queries: Queries) -> PyResult<Outcomes> {
        let queries = queries.as_array();
        let found = detached(py, || independence::run_batch(&*test.0, robust, &self.0, queries))?;
        let found = Vec::from_iter(found.into_iter().map(Outcome::from));
        let each = |field: fn(&Outcome) -> f64| floats(py, found.iter().map(field));
        let tails =
            || (0..).zip(&found).flat_map(|(query, one)| one.tails.iter().map(move |tail| (query, tail)));
        Ok(Outcomes {
            statistic: each(|one| one.statistic),
            counted: each(|one| one.counted),
            correlation: each(|one| one.correlation),
            kurtoses: each(|one| one.kurtoses),
            rank: each(|one| one.rank as f64),
            rows: each(|one| one.rows as f64),
            curved_pairs: each(|one| one.curved_pairs as f64),
            tail_shapes: floats(py, tails().map(|(_, tail)| tail.0)),
            tail_positions: floats(py, tails().map(|(_, tail)| tail.1)),
            tail_queries: Vec::from_iter(tails().map(|(query, _)| query)).into_pyarray(py).unbind(),
        })
    }
}

/// The correlations, and the conditioning sets' ranks.
#[pyfunction]
pub fn partial_correlations(
    py: Python,
    correlations: Matrix,
    roundings: Values,
    queries: Queries,
) -> PyResult<(Floats, Floats)> {
    let (correlations, roundings, queries) =
        (correlations.as_array(), roundings.as_array(), queries.as_array());
    let found = detached(py, || regression::partial_correlations(correlations, roundings, queries))?;
    Ok((floats(py, found.iter().map(|one| one.0)), floats(py, found.iter().map(|one| one.1))))
}

/// Writes the standardised columns to the rows of `out`. Returns their spreads and rounding errors.
#[pyfunction]
pub fn standardize(
    py: Python,
    columns: Vec<Values>,
    mut out: PyReadwriteArray2<f64>,
) -> PyResult<(Floats, Floats)> {
    let (columns, out) = (views(&columns), out.as_slice_mut()?);
    let found = detached(py, || data::standardize(&columns, out))?;
    Ok((floats(py, found.iter().map(|one| one.0)), floats(py, found.iter().map(|one| one.1))))
}

#[pyfunction]
pub fn is_finite(py: Python, columns: Vec<Values>) -> PyResult<bool> {
    let columns = views(&columns);
    detached(py, || data::is_finite(&columns))
}

/// A dict, from which Python makes a `Profile` that pickles.
#[derive(IntoPyObject)]
pub struct Profile {
    mean: f64,
    spread: f64,
    may_have_gap: bool,
    is_discrete: bool,
    shape: f64,
    serial: f64,
    code: Option<f64>,
}

#[pyfunction]
pub fn profiles(py: Python, columns: Vec<Values>) -> PyResult<Vec<Profile>> {
    let columns = views(&columns);
    let convert = |data::Profile { mean, spread, may_have_gap, is_discrete, shape, serial, code }| Profile {
        mean,
        spread,
        may_have_gap,
        is_discrete,
        shape,
        serial,
        code,
    };
    Ok(detached(py, || data::profiles(&columns))?.into_iter().map(convert).collect())
}

#[pyfunction]
pub fn serial_columns(
    py: Python,
    columns: Vec<Values>,
    sort_keys: Vec<Values>,
    each_alone: bool,
) -> PyResult<Vec<usize>> {
    let (columns, sort_keys) = (views(&columns), views(&sort_keys));
    let partner = if each_alone { data::Partner::Itself } else { data::Partner::Another };
    detached(py, || data::serial_columns(&columns, &sort_keys, partner))
}

#[pyfunction]
pub fn repeated_share(py: Python, columns: Vec<Values>) -> PyResult<f64> {
    let columns = views(&columns);
    detached(py, || data::repeated_share(&columns))
}

#[pyfunction]
pub fn correlations<'py>(py: Python<'py>, values: Matrix) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let values = values.as_array();
    Ok(detached(py, || data::correlations(values))?.into_pyarray(py))
}

#[pyfunction]
pub fn least_variance(py: Python, correlations: Matrix) -> PyResult<f64> {
    let correlations = correlations.as_array();
    detached(py, || regression::least_variance(correlations))
}

#[pyfunction]
pub fn partial_out(
    py: Python,
    mut values: PyReadwriteArray2<f64>,
    given: Vec<Values>,
    categories: Vec<usize>,
) -> PyResult<usize> {
    let (values, sides) = (values.as_slice_mut()?, [vec![], vec![], views(&given)]);
    detached(py, || with_columns(sides, &categories, |[.., given]| regression::partial_out(values, given)))
}

/// The variance under which a residual is only rounding error, if it comes from a correlation matrix.
#[pyfunction]
pub fn negligible_variance(rounding: f64) -> f64 {
    regression::negligible(rounding * rounding + regression::MATRIX_ROUNDING)
}
