//! Bindings for the tests.

use super::{Floats, Values, detached, floats, mirror, views};
use crate::data::Column;
use crate::independence::{self as tests, Query};
use crate::kernel::estimate;
use crate::null::{Resamples, Tail};
use crate::runtime::Result;
use ndarray::ArrayView1;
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

    #[staticmethod]
    fn nonlinear() -> Self {
        Self(Box::new(tests::Nonlinear))
    }

    fn run(
        &self,
        py: Python,
        robust: bool,
        x: Vec<Values>,
        y: Vec<Values>,
        given: Vec<Values>,
        categories: Vec<usize>,
    ) -> PyResult<Outcome> {
        let sides = [views(&x), views(&y), views(&given)];
        detached(py, || {
            with_columns(sides, &categories, |columns| {
                self.0.run(Query { columns, memos: None, robust, diagnose: true })
            })
        })
        .map(Outcome::from)
    }
}

/// `categories` are places among all the columns of the three sides.
pub fn with_columns<T>(
    sides: [Vec<ArrayView1<f64>>; 3],
    categories: &[usize],
    work: impl FnOnce([&[Column]; 3]) -> Result<T>,
) -> Result<T> {
    let column = |(place, values)| Ok(Column::new(values)?.of_kind(categories.contains(&place)));
    let all = sides.iter().flatten().copied().enumerate().map(column).collect::<Result<Vec<_>>>()?;
    let (x, rest) = all.split_at(sides[0].len());
    let (y, given) = rest.split_at(sides[1].len());
    work([x, y, given])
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
    outliers: usize,
    pub curved_pairs: usize,
    doubts: Option<Doubts>,
}

#[pyclass(frozen, get_all, module = "lingic._core")]
#[derive(Clone)]
pub struct Doubts {
    serial: bool,
    repeated: bool,
    /// A side, a column's place in it, and the far-out value that repeats there.
    code: Option<(usize, usize, f64)>,
}

impl From<tests::Outcome> for Outcome {
    fn from(found: tests::Outcome) -> Self {
        let tests::Outcome { statistic, parts, residual_pair, rank, rows, outliers, doubts, .. } = found;
        let (mut tails, mut counted) = (Vec::new(), f64::from(found.tails.is_empty()));
        for tail in found.tails {
            match tail {
                Tail::Gamma { shape, at } => tails.push((shape, at)),
                Tail::Counted(share) => counted = counted.max(share),
            }
        }
        let (correlation, kurtoses) = (found.correlation.value, found.correlation.kurtoses);
        let crate::data::Doubts { serial, repeated, code } = doubts;
        let doubts = (serial || repeated || code.is_some()).then_some(Doubts { serial, repeated, code });
        Self {
            statistic,
            parts,
            tails,
            counted,
            residual_pair,
            correlation,
            kurtoses,
            rank,
            rows,
            outliers,
            curved_pairs: found.curved_pairs,
            doubts,
        }
    }
}

/// What a robust test sees of x and y, in their own units.
#[pyfunction]
pub fn residuals(
    py: Python,
    x: Vec<Values>,
    y: Vec<Values>,
    given: Vec<Values>,
    categories: Vec<usize>,
) -> PyResult<[Floats; 2]> {
    let sides = [views(&x), views(&y), views(&given)];
    let found = detached(py, || with_columns(sides, &categories, crate::regression::residuals))?;
    Ok(found.map(|values| floats(py, values.into_iter())))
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
    robust: bool,
    x: Values,
    y: Values,
    criterion: Criterion,
    unbiased: bool,
    bandwidth: Option<f64>,
) -> PyResult<Estimate> {
    let (x, y) = (x.as_array(), y.as_array());
    let read =
        |values| Column::new(values).and_then(|column| if robust { column.clipped() } else { Ok(column) });
    let found = detached(py, || estimate(&read(x)?, &read(y)?, bandwidth, criterion.into()))?;
    let value = if unbiased { found.unbiased } else { found.biased };
    Ok(Estimate { value, stderr: found.stderr, bandwidth: found.bandwidth })
}
