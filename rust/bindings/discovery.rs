//! Bindings for discovery. A table is a C-ordered array with one standardised variable per row.

use super::detached;
use super::table::Table;
use crate::discovery::measure::{Measure, Scorer};
use crate::discovery::order_search::{self, Selector};
use crate::discovery::{queries, root};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

fn measure(name: &str) -> Measure {
    match name {
        "hsic" => Measure::Hsic,
        "pwling" => Measure::Pwling,
        _ => Measure::Lingic,
    }
}

fn variables<'a>(table: &'a Table, indices: impl IntoIterator<Item = usize>) -> PyResult<Vec<&'a [f64]>> {
    let (values, rows) = (table.as_slice()?, table.shape()[1]);
    Ok(indices.into_iter().map(|index| &values[index * rows..][..rows]).collect())
}

/// The root's position in `candidates`, by the difference rule.
#[pyfunction]
pub fn choose_root(
    py: Python,
    table: Table,
    candidates: Vec<usize>,
    name: &str,
    mut losses: PyReadwriteArray2<f64>,
) -> PyResult<usize> {
    let (table, measure, losses) = (variables(&table, candidates)?, measure(name), losses.as_array_mut());
    detached(py, || root::choose_root(&Scorer::new(&table, measure)?, losses))
}

#[pyfunction]
pub fn residual_scores<'py>(
    py: Python<'py>,
    table: Table,
    candidates: Vec<usize>,
    name: &str,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (table, measure) = (variables(&table, candidates)?, measure(name));
    Ok(detached(py, || root::all_scores(&Scorer::new(&table, measure)?))?.into_pyarray(py))
}

#[pyfunction]
pub fn regress_out(
    py: Python,
    mut table: PyReadwriteArray2<f64>,
    root: usize,
    targets: Vec<usize>,
) -> PyResult<()> {
    let rows = table.shape()[1];
    let mut all: Vec<_> = table.as_slice_mut()?.chunks_mut(rows).collect();
    let mut take = |index: usize| std::mem::take(&mut all[index]);
    let (root, targets) = (take(root), targets.into_iter().map(take).collect());
    detached(py, || root::regress_out(root, targets))
}

#[pyclass(module = "lingic._core")]
pub struct OrderSearch(order_search::OrderSearch);

#[pymethods]
impl OrderSearch {
    #[new]
    fn new(
        table: Table,
        correlations: Table,
        required: PyReadonlyArray2<bool>,
        forbidden: PyReadonlyArray2<bool>,
        penalty: f64,
    ) -> PyResult<Self> {
        let rows = table.shape()[1];
        Ok(Self(order_search::OrderSearch::new(
            &variables(&table, 0..table.shape()[0])?,
            Selector {
                correlations: correlations.as_array().as_standard_layout().into_owned(),
                required: required.as_array().to_owned(),
                forbidden: forbidden.as_array().to_owned(),
                rows,
                penalty,
            },
        )))
    }

    fn parents(&self, node: usize, predecessors: Vec<usize>) -> Vec<usize> {
        self.0.parents(node, &predecessors)
    }

    fn best_position(
        &mut self,
        py: Python,
        table: Table,
        node: usize,
        others: Vec<usize>,
        current: usize,
        allowed: (usize, usize),
    ) -> PyResult<usize> {
        let table = variables(&table, 0..table.shape()[0])?;
        detached(py, || self.0.best_position(&table, node, &others, current, allowed.0..=allowed.1))
    }
}

#[pyclass(module = "lingic._core")]
pub struct Queries(queries::Queries);

#[pymethods]
impl Queries {
    #[new]
    fn new(adjacent: PyReadonlyArray2<bool>, testable: PyReadonlyArray2<bool>, depth: usize) -> Self {
        Self(queries::Queries::new(adjacent.as_array().to_owned(), testable.as_array().to_owned(), depth))
    }

    fn take<'py>(&mut self, py: Python<'py>, most: usize) -> (Bound<'py, PyArray2<usize>>, usize) {
        let (queries, covered) = self.0.take(most);
        (queries.into_pyarray(py), covered)
    }
}
