//! The binding for DirectLiNGAM's refinement.

use super::discovery::variables;
use super::mechanism::Mechanisms;
use super::misfit::{Misfit, matrices};
use super::{Matrix, Values, detached};
use crate::discovery::{self, Knowledge};
use crate::runtime::Result;
use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;

#[pyclass(frozen, get_all, module = "lingic._core")]
pub struct FittedEdge {
    cause: usize,
    effect: usize,
    slope: f64,
    is_curved: bool,
    loss: f64,
    parameters: usize,
    rows: f64,
    regressors: usize,
    evidence: f64,
    reverse_bend: f64,
}

impl From<discovery::Edge> for FittedEdge {
    fn from(edge: discovery::Edge) -> Self {
        let discovery::Edge {
            cause,
            effect,
            slope,
            is_curved,
            loss,
            parameters,
            rows,
            regressors,
            evidence,
            reverse_bend,
        } = edge;
        Self { cause, effect, slope, is_curved, loss, parameters, rows, regressors, evidence, reverse_bend }
    }
}

#[pyclass(module = "lingic._core")]
pub struct Lingam {
    mechanisms: Py<Mechanisms>,
    inner: discovery::Lingam,
}

impl Lingam {
    fn with_table<T: Send>(
        &mut self,
        py: Python,
        work: impl FnOnce(&mut discovery::Lingam, &[&[f64]]) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.mechanisms.get().with_table(py, |_, table| work(&mut self.inner, table))
    }
}

#[pymethods]
impl Lingam {
    #[new]
    fn new(
        py: Python,
        mechanisms: Py<Mechanisms>,
        required: Vec<Vec<usize>>,
        forbidden: Vec<Vec<usize>>,
        earlier: Vec<Vec<usize>>,
        fixed: usize,
    ) -> PyResult<Self> {
        let knowledge = Knowledge { required, forbidden, earlier, fixed };
        let inner = mechanisms
            .get()
            .with_table(py, |own, table| discovery::Lingam::new(table, own.clone(), knowledge))?;
        Ok(Self { mechanisms, inner })
    }

    fn start(&mut self, py: Python, order: Vec<usize>, penalty: f64) -> PyResult<()> {
        detached(py, || self.inner.start(order, penalty))
    }

    fn set_prior(&mut self, prior: Matrix) {
        self.inner.set_prior(prior.as_array().to_owned());
    }

    #[getter]
    fn order(&self) -> Vec<usize> {
        self.inner.order().to_vec()
    }

    #[getter]
    fn edge_count(&self) -> usize {
        self.inner.edge_count()
    }

    fn wake(&mut self) {
        self.inner.wake();
    }

    fn sweep(&mut self, py: Python, gaussian: bool) -> PyResult<usize> {
        self.with_table(py, |inner, table| inner.sweep((!gaussian).then_some(table)))
    }

    fn shake(&mut self, py: Python, seed: u64) -> PyResult<()> {
        detached(py, || self.inner.shake(seed))
    }

    fn turn(&mut self, py: Python, edges: Vec<(usize, usize)>) -> PyResult<bool> {
        self.with_table(py, |inner, table| inner.turn(table, &edges))
    }

    fn shapes(&mut self, py: Python) -> PyResult<Vec<[f64; 3]>> {
        self.with_table(py, |inner, table| inner.shapes(table))
    }

    fn misfit(&mut self, py: Python) -> PyResult<Misfit> {
        Ok(matrices(py, self.with_table(py, |inner, table| inner.misfit(table))?))
    }

    fn edges(&mut self, py: Python, penalty: Option<f64>) -> PyResult<Vec<FittedEdge>> {
        let edges = self.with_table(py, |inner, table| inner.edges(table, penalty))?;
        Ok(edges.into_iter().map(FittedEdge::from).collect())
    }
}

#[pyclass(module = "lingic._core")]
pub struct Errors {
    table: Py<PyArray2<f64>>,
    gaps: Vec<Vec<usize>>,
    inner: discovery::Errors,
}

#[pymethods]
impl Errors {
    #[new]
    fn new(table: Py<PyArray2<f64>>, gaps: Vec<Vec<usize>>) -> Self {
        Self { table, gaps, inner: discovery::Errors::default() }
    }

    /// The error lacks the rows that any of the `nodes` lacks.
    fn add(&mut self, weights: Values, reach: Vec<f64>, leaks: Matrix, nodes: Vec<usize>) {
        self.inner.add(
            weights.as_array(),
            reach,
            leaks.as_array().to_owned(),
            nodes.iter().flat_map(|&node| &self.gaps[node]).copied().collect(),
        );
    }

    fn statistics<'py>(
        &mut self,
        py: Python<'py>,
        errors: Vec<usize>,
        is_tested: PyReadonlyArray1<bool>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (table, is_tested) = (self.table.bind(py).readonly(), is_tested.as_array());
        let (table, inner) = (variables(&table, 0..table.shape()[0])?, &mut self.inner);
        Ok(detached(py, || inner.statistics(&table, &errors, is_tested))?.into_pyarray(py))
    }
}
