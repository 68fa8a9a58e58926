//! Bindings for the search for bad cells.

use super::{Floats, Values, detached, views};
use crate::data;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

#[pyclass(frozen, get_all, module = "lingic._core")]
pub struct FarCells {
    column: usize,
    rows: Py<PyArray1<i64>>,
    values: Floats,
    gap: f64,
    code: Option<f64>,
}

/// The bad cells, and the dominant ones.
#[pyfunction]
pub fn judge_cells(
    py: Python,
    columns: Vec<Values>,
    suspects: Vec<usize>,
    labelled: Vec<usize>,
    categories: Vec<usize>,
) -> PyResult<(Vec<FarCells>, Vec<FarCells>)> {
    let columns = views(&columns);
    let verdict = detached(py, || data::judge_cells(&columns, &suspects, &labelled, &categories))?;
    let convert = |data::FarCells { column, rows, values, gap, code }| FarCells {
        column,
        rows: PyArray1::from_iter(py, rows.into_iter().map(|row| row as i64)).unbind(),
        values: values.into_pyarray(py).unbind(),
        gap,
        code,
    };
    Ok((verdict.bad.into_iter().map(convert).collect(), verdict.dominant.into_iter().map(convert).collect()))
}
