//! The bindings for the dependence between the nodes' noises.

use crate::mechanism;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

/// The statistics, their degrees of freedom and their rows.
pub type Misfit = [Py<PyArray2<f64>>; 3];

pub fn matrices(py: Python, mechanism::Misfit { statistics, degrees, rows }: mechanism::Misfit) -> Misfit {
    [statistics, degrees, rows].map(|matrix| matrix.into_pyarray(py).unbind())
}
