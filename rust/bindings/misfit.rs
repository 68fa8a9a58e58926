//! The bindings for the dependence between the nodes' noises.

use super::{Values, detached, views};
use crate::mechanism::{self, Noise};
use crate::runtime::memory;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

/// The statistics, their degrees of freedom and their rows.
pub type Misfit = [Py<PyArray2<f64>>; 3];

pub fn matrices(py: Python, mechanism::Misfit { statistics, degrees, rows }: mechanism::Misfit) -> Misfit {
    [statistics, degrees, rows].map(|matrix| matrix.into_pyarray(py).unbind())
}

/// Each noise has a value for every row, or none at all.
#[pyfunction]
pub fn misfit(py: Python, noises: Vec<Values>, is_fitted: Vec<bool>) -> PyResult<Misfit> {
    let noises = views(&noises);
    let rows = noises.iter().map(|values| values.len()).max().unwrap_or(0);
    let noise = |node: usize| {
        Ok(Noise { values: memory::collect(noises[node].iter().copied())?, is_fitted: is_fitted[node] })
    };
    Ok(matrices(py, detached(py, || mechanism::misfit(noises.len(), rows, noise))?))
}
