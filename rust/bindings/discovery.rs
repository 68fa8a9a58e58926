//! Bindings for discovery. A table is a C-ordered array with one standardised variable per row.

use super::{Matrix, detached, mirror};
use crate::discovery::{self, Scorer, Selector};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

mirror!(discovery::Measure { Lingic, Hsic, Pwling });

fn variables<'a>(table: &'a Matrix, indices: impl IntoIterator<Item = usize>) -> PyResult<Vec<&'a [f64]>> {
    let (values, rows) = (table.as_slice()?, table.shape()[1]);
    Ok(indices.into_iter().map(|index| &values[index * rows..][..rows]).collect())
}

/// The root's position in `candidates`, by the difference rule.
#[pyfunction]
pub fn choose_root(
    py: Python,
    table: Matrix,
    candidates: Vec<usize>,
    measure: Measure,
    mut losses: PyReadwriteArray2<f64>,
) -> PyResult<usize> {
    let (table, measure, losses) = (variables(&table, candidates)?, measure.into(), losses.as_array_mut());
    detached(py, || discovery::choose_root(&Scorer::new(&table, measure)?, losses))
}

#[pyfunction]
pub fn residual_scores<'py>(
    py: Python<'py>,
    table: Matrix,
    candidates: Vec<usize>,
    measure: Measure,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (table, measure) = (variables(&table, candidates)?, measure.into());
    Ok(detached(py, || discovery::all_scores(&Scorer::new(&table, measure)?))?.into_pyarray(py))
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
    detached(py, || discovery::regress_out(root, targets))
}

#[pyclass(module = "lingic._core")]
pub struct OrderSearch(discovery::OrderSearch);

#[pymethods]
impl OrderSearch {
    #[new]
    fn new(
        table: Matrix,
        correlations: Matrix,
        required: PyReadonlyArray2<bool>,
        forbidden: PyReadonlyArray2<bool>,
        penalty: f64,
    ) -> PyResult<Self> {
        let rows = table.shape()[1];
        Ok(Self(discovery::OrderSearch::new(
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
        table: Matrix,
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
pub struct Queries(discovery::Queries);

#[pymethods]
impl Queries {
    #[new]
    fn new(adjacent: PyReadonlyArray2<bool>, testable: PyReadonlyArray2<bool>, depth: usize) -> Self {
        Self(discovery::Queries::new(adjacent.as_array().to_owned(), testable.as_array().to_owned(), depth))
    }

    fn take<'py>(&mut self, py: Python<'py>, most: usize) -> (Bound<'py, PyArray2<i64>>, usize) {
        let (queries, covered) = self.0.take(most);
        (queries.into_pyarray(py), covered)
    }
}
