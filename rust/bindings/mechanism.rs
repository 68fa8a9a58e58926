//! The bindings for the nodes' mechanisms.

use super::discovery::variables;
use super::independence::with_columns;
use super::lingam::FittedEdge;
use super::misfit::{Misfit, matrices};
use super::{Floats, Matrix, Values, detached, floats, views};
use crate::discovery::Edge;
use crate::mechanism::{self, Moments, Regressor};
use crate::runtime::Result;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadwriteArray2};
use pyo3::prelude::*;
use std::sync::Arc;

#[derive(FromPyObject)]
pub struct Node<'py> {
    columns: Vec<usize>,
    gaps: Vec<usize>,
    values: Option<Values<'py>>,
    background: Vec<Values<'py>>,
}

#[derive(FromPyObject)]
pub struct Equation<'py> {
    node: usize,
    parents: Vec<usize>,
    cells: Values<'py>,
    labels: Vec<(PyReadonlyArray1<'py, u32>, usize)>,
    numbers: Vec<Values<'py>>,
}

#[pyclass(frozen, module = "lingic._core")]
pub struct Mechanisms {
    table: Py<PyArray2<f64>>,
    inner: Arc<mechanism::Mechanisms>,
}

impl Mechanisms {
    pub fn with_table<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Arc<mechanism::Mechanisms>, &[&[f64]]) -> Result<T> + Send,
    ) -> PyResult<T> {
        let table = self.table.bind(py).readonly();
        let table = variables(&table, 0..self.inner.moments.correlations.nrows())?;
        detached(py, || work(&self.inner, &table))
    }

    fn with_equation<T: Send>(
        &self,
        py: Python,
        Equation { node, parents, cells, labels, numbers }: Equation,
        work: impl FnOnce(mechanism::Equation) -> Result<T> + Send,
    ) -> PyResult<T> {
        let mut given = Vec::new();
        for (codes, count) in &labels {
            given.push(Regressor::Labels(codes.as_slice()?, *count));
        }
        for values in &numbers {
            given.push(Regressor::Numbers(values.as_slice()?));
        }
        let cells = cells.as_array();
        self.with_table(py, |mechanisms, table| {
            let family = mechanisms.moments.family(node, parents)?;
            work(mechanism::Equation { mechanisms, table, family, cells: cells.view(), given: given.clone() })
        })
    }
}

#[pymethods]
impl Mechanisms {
    #[new]
    fn new(
        table: Bound<PyArray2<f64>>,
        correlations: Matrix,
        nodes: Vec<Node>,
        rows: f64,
        shares: Option<Matrix>,
        given_rank: usize,
    ) -> PyResult<Self> {
        let moments = Moments {
            correlations: correlations.as_array().as_standard_layout().into_owned(),
            columns: nodes.iter().map(|node| node.columns.clone()).collect(),
            rows,
            shares: shares.map(|shares| shares.as_array().to_owned()),
        };
        let nodes = Vec::from_iter(nodes.iter().map(|node| mechanism::Node {
            gaps: node.gaps.clone(),
            values: node.values.as_ref().map(|values| values.as_array()),
            background: views(&node.background),
        }));
        let values = table.readonly();
        let columns = variables(&values, 0..nodes.len())?;
        let inner =
            detached(table.py(), || mechanism::Mechanisms::new(&columns, moments, nodes, given_rank))?;
        Ok(Self { table: table.unbind(), inner: Arc::new(inner) })
    }

    fn mechanism(&self, py: Python, equation: Equation, slopes: Vec<f64>) -> PyResult<Mechanism> {
        self.with_equation(py, equation, |equation| equation.mechanism(slopes)).map(Mechanism)
    }

    fn bends(&self, py: Python, equation: Equation, tried: Vec<usize>) -> PyResult<(f64, Vec<f64>, usize)> {
        self.with_equation(py, equation, |equation| equation.bends(&tried))
    }

    fn misfit(&self, py: Python, parents: Vec<Vec<usize>>) -> PyResult<Misfit> {
        Ok(matrices(
            py,
            self.with_table(py, |inner, table| inner.misfit(table, |node| parents[node].clone()))?,
        ))
    }

    fn edges(&self, py: Python, node: usize, parents: Vec<usize>) -> PyResult<Vec<FittedEdge>> {
        let fit = self.with_table(py, |inner, table| inner.refit(table, node, parents))?;
        let edges = Edge::all_of(&self.inner, &fit);
        Ok(edges.into_iter().map(FittedEdge::from).collect())
    }
}

#[pyclass(frozen, module = "lingic._core")]
pub struct Mechanism(pub mechanism::Mechanism);

#[pymethods]
impl Mechanism {
    #[getter]
    fn is_additive(&self) -> bool {
        self.0.is_additive()
    }

    #[getter]
    fn slopes<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f64>> {
        self.0.slopes.clone().into_pyarray(py)
    }

    fn residuals(&self, py: Python, index: Matrix, values: Values) -> PyResult<Floats> {
        let (index, values) = (index.as_array(), values.as_array());
        Ok(detached(py, || self.0.residuals(index, values))?.into_pyarray(py).unbind())
    }

    fn noises(
        &self,
        py: Python,
        index: Matrix,
        values: Values,
        seeds: PyReadonlyArray1<u64>,
        label: usize,
    ) -> PyResult<Floats> {
        let (index, values, seeds) = (index.as_array(), values.as_array(), seeds.as_array());
        Ok(detached(py, || self.0.noises(index, values, seeds, label))?.into_pyarray(py).unbind())
    }

    fn draw(&self, py: Python, index: Matrix, seeds: PyReadonlyArray1<u64>) -> PyResult<Floats> {
        let (index, seeds) = (index.as_array(), seeds.as_array());
        Ok(detached(py, || self.0.draw(index, seeds))?.into_pyarray(py).unbind())
    }

    fn counterfactuals(
        &self,
        py: Python,
        old: Matrix,
        new: Matrix,
        values: Values,
        seeds: PyReadonlyArray1<u64>,
    ) -> PyResult<Floats> {
        let (old, new, values, seeds) = (old.as_array(), new.as_array(), values.as_array(), seeds.as_array());
        Ok(detached(py, || self.0.counterfactuals(old, new, values, seeds))?.into_pyarray(py).unbind())
    }
}

#[pyfunction]
pub fn row_seeds<'py>(py: Python<'py>, table: Matrix) -> PyResult<Bound<'py, PyArray1<u64>>> {
    let table = table.as_array();
    Ok(detached(py, || mechanism::row_seeds(&Vec::from_iter(table.rows())))?.into_pyarray(py))
}

#[pyclass(frozen, module = "lingic._core")]
pub struct Given(mechanism::Given);

#[pymethods]
impl Given {
    /// Takes the terms out of `values` as it chooses them.
    #[staticmethod]
    fn remove_from(
        py: Python,
        mut values: PyReadwriteArray2<f64>,
        given: Vec<Values>,
        categories: Vec<usize>,
    ) -> PyResult<Self> {
        let (values, sides) = (values.as_slice_mut()?, [vec![], vec![], views(&given)]);
        detached(py, || {
            with_columns(sides, &categories, |[.., given]| mechanism::Given::remove_from(values, given))
        })
        .map(Self)
    }

    #[getter]
    fn rank(&self) -> usize {
        self.0.rank
    }

    fn regressors(&self, py: Python, given: Vec<Values>) -> PyResult<Vec<Floats>> {
        let given = views(&given);
        let found = detached(py, || self.0.regressors(&given))?;
        Ok(found.into_iter().map(|values| floats(py, values.into_iter())).collect())
    }
}
