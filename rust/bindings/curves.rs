//! The bindings for equations with curves.

use super::independence::with_columns;
use super::lingam::FittedEdge;
use super::mechanism::{Mechanism, Mechanisms};
use super::{Floats, Values, detached, floats, views};
use crate::discovery::Edge;
use crate::mechanism;
use pyo3::prelude::*;
use std::collections::HashMap;
use std::sync::Arc;

#[pyclass(frozen, module = "lingic._core")]
pub struct Curves {
    pub mechanisms: Py<Mechanisms>,
    pub inner: Arc<mechanism::Curves>,
}

#[pymethods]
impl Curves {
    #[new]
    fn new(
        mechanisms: Bound<Mechanisms>,
        cells: Vec<Values>,
        units: Vec<f64>,
        given: Vec<Values>,
        categories: Vec<usize>,
        causeless: Vec<usize>,
        penalty: f64,
    ) -> PyResult<Self> {
        let (cells, sides) = (views(&cells), [vec![], vec![], views(&given)]);
        let inner = mechanisms.get().with_table(mechanisms.py(), |own, table| {
            with_columns(sides, &categories, |[.., given]| {
                mechanism::Curves::new(table, own.clone(), &cells, &units, given, &causeless, penalty)
            })
        })?;
        Ok(Self { mechanisms: mechanisms.unbind(), inner: Arc::new(inner) })
    }

    fn equation(&self, py: Python, node: usize, parents: Vec<usize>) -> PyResult<Option<CurvedEquation>> {
        let found = self.mechanisms.get().with_table(py, |_, table| {
            let fit = self.inner.best_fit(table, node, &parents)?;
            self.inner.equation(&fit)?.map(|own| Ok((own, Edge::of_curves(&self.inner, &fit)?))).transpose()
        })?;
        let Some((mechanism::CurvedEquation { shapes, mechanism, means }, edges)) = found else {
            return Ok(None);
        };
        Ok(Some(CurvedEquation {
            edges: edges
                .into_iter()
                .map(|edge| Py::new(py, FittedEdge::from(edge)))
                .collect::<PyResult<_>>()?,
            shapes: Py::new(py, Shapes(shapes))?,
            mechanism: mechanism.map(|own| Py::new(py, Mechanism(own))).transpose()?,
            means: floats(py, means.into_iter()),
        }))
    }

    fn shapes_of_mean(&self, py: Python, node: usize, parents: Vec<usize>) -> PyResult<Shapes> {
        detached(py, || self.inner.shapes_of_mean(node, &parents)).map(Shapes)
    }
}

#[pyclass(frozen, get_all, module = "lingic._core")]
pub struct CurvedEquation {
    edges: Vec<Py<FittedEdge>>,
    shapes: Py<Shapes>,
    mechanism: Option<Py<Mechanism>>,
    means: Floats,
}

#[pyclass(frozen, module = "lingic._core")]
pub struct Shapes(mechanism::Shapes);

#[pymethods]
impl Shapes {
    #[getter]
    fn owners(&self) -> Vec<usize> {
        self.0.owners()
    }

    fn regressors(&self, py: Python, cells: HashMap<usize, Values>) -> PyResult<Vec<Floats>> {
        let cells: HashMap<_, _> = cells.iter().map(|(parent, own)| (*parent, own.as_array())).collect();
        let found = detached(py, || self.0.regressors(|parent| cells[&parent].view()))?;
        Ok(found.into_iter().map(|values| floats(py, values.into_iter())).collect())
    }
}
