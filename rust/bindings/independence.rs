//! Bindings for the tests.

use super::{Values, detached, mirror, views};
use crate::data::Column;
use crate::independence::{self as tests, Query};
use crate::kernel::estimate;
use crate::null::{Resamples, Tail};
use pyo3::prelude::*;

mirror!(kernel::Criterion { Lingic, OneWay, Hsic });

#[pyclass(frozen, module = "lingic._core", from_py_object)]
#[derive(Clone)]
pub enum Null {
    Moments {},
    Asymptotic {},
    Permutation { count: usize, seed: u64 },
}

/// A test with its settings.
#[pyclass(frozen, module = "lingic._core")]
pub struct Test(pub Box<dyn tests::Test>);

#[pymethods]
impl Test {
    #[staticmethod]
    fn kernel(criterion: Criterion, null: Null, bandwidth: Option<f64>) -> Self {
        let null = match null {
            Null::Moments {} => tests::Null::Moments,
            Null::Asymptotic {} => tests::Null::Asymptotic,
            Null::Permutation { count, seed } => tests::Null::Permutation(Resamples { count, seed }),
        };
        Self(Box::new(tests::Kernel { criterion: criterion.into(), null, bandwidth }))
    }

    #[staticmethod]
    fn scit(gamma: f64, standardize: bool, two_sided: bool, count: usize, seed: u64) -> Self {
        Self(Box::new(tests::Scit { gamma, standardize, two_sided, resamples: Resamples { count, seed } }))
    }

    #[staticmethod]
    fn residual(bandwidth: Option<f64>) -> Self {
        Self(Box::new(tests::Residual { bandwidth }))
    }

    #[staticmethod]
    fn fisher() -> Self {
        Self(Box::new(tests::Fisher))
    }

    #[staticmethod]
    fn combined() -> Self {
        Self(Box::new(tests::Combined))
    }

    fn run(&self, py: Python, x: Vec<Values>, y: Vec<Values>, given: Vec<Values>) -> PyResult<Outcome> {
        let (x, y, given) = (views(&x), views(&y), views(&given));
        let run = || {
            self.0.run(Query {
                columns: [&Column::all(x)?, &Column::all(y)?, &Column::all(given)?],
                memos: None,
            })
        };
        detached(py, run).map(Outcome::from)
    }
}

#[pyclass(frozen, get_all, module = "lingic._core")]
pub struct Outcome {
    pub statistic: f64,
    parts: [f64; 4],
    /// The p-value is the largest of `counted` and these gamma tails, each a shape and a position.
    pub tails: Vec<(f64, f64)>,
    pub counted: f64,
    residual_pair: bool,
    pub correlation: f64,
    pub kurtoses: f64,
    pub rank: usize,
    pub rows: usize,
}

impl From<tests::Outcome> for Outcome {
    fn from(
        tests::Outcome { statistic, parts, tails: all, residual_pair, correlation, rank, rows }: tests::Outcome,
    ) -> Self {
        let (mut tails, mut counted) = (Vec::new(), f64::from(all.is_empty()));
        for tail in all {
            match tail {
                Tail::Gamma { shape, at } => tails.push((shape, at)),
                Tail::Counted(share) => counted = counted.max(share),
            }
        }
        let (correlation, kurtoses) = (correlation.value, correlation.kurtoses);
        Self { statistic, parts, tails, counted, residual_pair, correlation, kurtoses, rank, rows }
    }
}

#[pyclass(frozen, get_all, module = "lingic._core")]
pub struct Estimate {
    value: f64,
    stderr: f64,
    bandwidth: f64,
}

#[pyfunction]
pub fn dependence(
    py: Python,
    x: Values,
    y: Values,
    criterion: Criterion,
    unbiased: bool,
    bandwidth: Option<f64>,
) -> PyResult<Estimate> {
    let (x, y) = (x.as_array(), y.as_array());
    let found = detached(py, || estimate(&Column::new(x)?, &Column::new(y)?, bandwidth, criterion.into()))?;
    let value = if unbiased { found.unbiased } else { found.biased };
    Ok(Estimate { value, stderr: found.stderr, bandwidth: found.bandwidth })
}
