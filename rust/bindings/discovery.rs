//! Bindings for discovery. A table is a C-ordered array with one standardised variable per row.

use super::{Matrix, detached, mirror};
use crate::discovery::{self, Scorer};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

mirror!(discovery::Measure { Lingic, Hsic, Pwling });

pub fn variables<'a>(
    table: &'a Matrix,
    indices: impl IntoIterator<Item = usize>,
) -> PyResult<Vec<&'a [f64]>> {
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

#[pyfunction]
pub fn collider_evidence(
    py: Python,
    correlations: Matrix,
    neighbours: Vec<Vec<usize>>,
    triples: Vec<[usize; 3]>,
) -> PyResult<Vec<[f64; 2]>> {
    let correlations = correlations.as_array();
    detached(py, || discovery::collider_evidence(correlations, &neighbours, &triples))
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
