//! The binding for DirectLiNGAM's refinement.

use super::discovery::variables;
use super::{Matrix, Values, detached};
use crate::discovery::{self, Likelihood, Selector};
use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;

/// One variable of the search.
#[derive(FromPyObject)]
pub struct Node<'py> {
    columns: Vec<usize>,
    required: Vec<usize>,
    forbidden: Vec<usize>,
    earlier: Vec<usize>,
    gaps: Vec<usize>,
    /// The raw values if they are discrete, and their linear fits on what is given.
    levels: Option<Values<'py>>,
    offsets: Vec<Values<'py>>,
}

#[pyclass(frozen, get_all, module = "lingic._core")]
pub struct FittedEdge {
    cause: usize,
    effect: usize,
    slope: f64,
    loss: f64,
    parameters: usize,
    rows: f64,
    regressors: usize,
    evidence: f64,
    misfit: f64,
}

#[pyclass(module = "lingic._core")]
pub struct Lingam {
    table: Py<PyArray2<f64>>,
    inner: discovery::Lingam,
}

impl Lingam {
    fn with_table<T: Send>(
        &mut self,
        py: Python,
        work: impl FnOnce(&mut discovery::Lingam, &[&[f64]]) -> crate::runtime::Result<T> + Send,
    ) -> PyResult<T> {
        let table = self.table.bind(py).readonly();
        let (table, inner) = (variables(&table, 0..table.shape()[0])?, &mut self.inner);
        detached(py, || work(inner, &table))
    }
}

#[pymethods]
impl Lingam {
    #[new]
    fn new(
        py: Python,
        table: Py<PyArray2<f64>>,
        correlations: Matrix,
        nodes: Vec<Node>,
        rows: f64,
        shares: Option<Matrix>,
        fixed: usize,
    ) -> PyResult<Self> {
        let each = |field: for<'a> fn(&'a Node) -> &'a Vec<usize>| {
            Vec::from_iter(nodes.iter().map(|node| field(node).clone()))
        };
        let (columns, required, forbidden) =
            (each(|node| &node.columns), each(|node| &node.required), each(|node| &node.forbidden));
        let correlations = correlations.as_array().as_standard_layout().into_owned();
        let shares = shares.map(|shares| shares.as_array().to_owned());
        let selector = Selector { correlations, columns, required, forbidden, rows, shares, penalty: 0.0 };
        let discrete = nodes.iter().map(|node| {
            let offsets = node.offsets.iter().map(|values| values.as_array().to_vec()).collect();
            Some(discovery::Discrete::new(node.levels.as_ref()?.as_array(), node.columns.len() > 1, offsets))
        });
        let values = table.bind(py).readonly();
        let likelihood = Likelihood::new(
            &variables(&values, 0..nodes.len())?,
            each(|node| &node.gaps),
            discrete.collect(),
        );
        let earlier = each(|node| &node.earlier);
        let inner = detached(py, || discovery::Lingam::new(selector, likelihood, fixed, earlier))?;
        drop(values);
        Ok(Self { table, inner })
    }

    fn start(&mut self, py: Python, order: Vec<usize>, penalty: f64) -> PyResult<()> {
        detached(py, || self.inner.start(order, penalty))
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

    fn turn(&mut self, py: Python, edges: Vec<(usize, usize)>, penalty: f64) -> PyResult<bool> {
        self.with_table(py, |inner, table| inner.turn(table, &edges, penalty))
    }

    fn shapes(&mut self, py: Python) -> PyResult<Vec<[f64; 3]>> {
        self.with_table(py, |inner, table| inner.shapes(table))
    }

    fn edges(&mut self, py: Python, penalty: Option<f64>) -> PyResult<Vec<FittedEdge>> {
        let convert = |discovery::Edge {
                           cause,
                           effect,
                           slope,
                           loss,
                           parameters,
                           rows,
                           regressors,
                           evidence,
                           misfit,
                       }| FittedEdge {
            cause,
            effect,
            slope,
            loss,
            parameters,
            rows,
            regressors,
            evidence,
            misfit,
        };
        Ok(self
            .with_table(py, |inner, table| inner.edges(table, penalty))?
            .into_iter()
            .map(convert)
            .collect())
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
