//! The bindings for the search with curves.

use super::curves::Curves;
use super::lingam::FittedEdge;
use super::mechanism::Mechanisms;
use super::misfit::{Misfit, matrices};
use super::{Matrix, Values, detached, views};
use crate::discovery::{self, Knowledge};
use crate::runtime::Result;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

#[pyclass(module = "lingic._core")]
pub struct Discover {
    mechanisms: Py<Mechanisms>,
    inner: discovery::Discover,
}

impl Discover {
    fn with_table<T: Send>(
        &mut self,
        py: Python,
        work: impl FnOnce(&mut discovery::Discover, &[&[f64]]) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.mechanisms.get().with_table(py, |_, table| work(&mut self.inner, table))
    }
}

#[pymethods]
impl Discover {
    #[new]
    fn new(
        py: Python,
        curves: &Curves,
        required: Vec<Vec<usize>>,
        forbidden: Vec<Vec<usize>>,
        earlier: Vec<Vec<usize>>,
        fixed: usize,
    ) -> PyResult<Self> {
        let (knowledge, own) = (Knowledge { required, forbidden, earlier, fixed }, curves.inner.clone());
        let inner = detached(py, || discovery::Discover::new(own, knowledge))?;
        Ok(Self { mechanisms: curves.mechanisms.clone_ref(py), inner })
    }

    fn start(&mut self, py: Python, order: Vec<usize>) -> PyResult<()> {
        self.with_table(py, |inner, table| inner.start(table, order))
    }

    fn set_prior(&mut self, prior: Matrix) {
        self.inner.set_prior(prior.as_array().to_owned());
    }

    #[getter]
    fn order(&self) -> Vec<usize> {
        self.inner.order().to_vec()
    }

    fn wake_only(&mut self, nodes: Vec<usize>) {
        self.inner.wake_only(&nodes);
    }

    fn sweep(&mut self, py: Python) -> PyResult<usize> {
        self.with_table(py, |inner, table| inner.sweep(table))
    }

    fn shake(&mut self, py: Python, seed: u64) -> PyResult<()> {
        self.with_table(py, |inner, table| inner.shake(table, seed))
    }

    #[getter]
    fn edge_count(&self) -> usize {
        self.inner.edge_count()
    }

    fn misfit(&mut self, py: Python) -> PyResult<Misfit> {
        Ok(matrices(py, self.with_table(py, |inner, table| inner.misfit(table))?))
    }

    fn edges(&mut self, py: Python) -> PyResult<Vec<FittedEdge>> {
        Ok(self
            .with_table(py, |inner, table| inner.edges(table))?
            .into_iter()
            .map(FittedEdge::from)
            .collect())
    }
}

/// The correlations, the kurtoses and the numbers of distinct values.
type Cues = (Py<PyArray2<f64>>, Vec<f64>, Vec<usize>);

#[pyfunction]
pub fn cues(py: Python, columns: Vec<Values>) -> PyResult<Cues> {
    let columns = views(&columns);
    let found = detached(py, || discovery::cues(&columns))?;
    Ok((found.correlations.into_pyarray(py).unbind(), found.kurtoses, found.distinct))
}
