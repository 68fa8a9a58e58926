//! Bindings for single independence tests.

use super::detached;
use crate::column::Column;
use crate::criterion::{Criterion, Parts, default_bandwidth};
use crate::kernel_test::{self as kernel, Null, Outcome, Settings};
use crate::linear::estimate::estimate;
use crate::null::gamma::Tail;
use crate::null::permutation::Resamples;
use crate::{regression, scit as similarity};
use ndarray::ArrayView1;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

pub type Values<'py> = PyReadonlyArray1<'py, f64>;
/// `gamma`, `standardize`, whether two-sided, the resamples and their seed.
pub type ScitOptions = (f64, bool, bool, usize, u64);

pub fn views<'a>(columns: &'a [Values]) -> Vec<ArrayView1<'a, f64>> {
    columns.iter().map(|column| column.as_array()).collect()
}

pub fn criterion(name: &str) -> Criterion {
    match name {
        "hsic" => Criterion::Hsic,
        "one_way" => Criterion::OneWay,
        _ => Criterion::Lingic,
    }
}

pub fn scit_settings((gamma, standardize, two_sided, count, seed): ScitOptions) -> similarity::Settings {
    similarity::Settings { gamma, standardize, two_sided, resamples: Resamples { count, seed } }
}

fn fields(Outcome { parts, tails, counted, residual_pair }: Outcome) -> (Parts, Vec<Tail>, f64, bool) {
    (parts, tails, counted, residual_pair)
}

#[pyfunction]
pub fn kernel_test(
    py: Python,
    x: Vec<Values>,
    y: Vec<Values>,
    given: Vec<Values>,
    name: &str,
    bandwidth: Option<f64>,
    null: (String, usize, u64),
) -> PyResult<(Parts, Vec<Tail>, f64, bool)> {
    let (null, count, seed) = null;
    let null = match null.as_str() {
        "permutation" => Null::Permutation(Resamples { count, seed }),
        "asymptotic" => Null::Asymptotic,
        _ => Null::Moments,
    };
    let settings = Settings { criterion: criterion(name), null, bandwidth };
    let (x, y, given) = (views(&x), views(&y), views(&given));
    detached(py, || {
        kernel::test(&Column::all(x)?, &Column::all(y)?, &Column::all(given)?, settings).map(fields)
    })
}

#[pyfunction]
pub fn residual_test(
    py: Python,
    x: Vec<Values>,
    y: Values,
    bandwidth: Option<f64>,
) -> PyResult<(Parts, Vec<Tail>, f64, bool)> {
    let (x, y) = (views(&x), y.as_array());
    detached(py, || kernel::residual_test(&Column::all(x)?, &Column::new(y)?, bandwidth).map(fields))
}

/// The biased and unbiased estimates, the standard error and the bandwidth.
#[pyfunction]
pub fn dependence(
    py: Python,
    x: Values,
    y: Values,
    bandwidth: Option<f64>,
    one_way: bool,
) -> PyResult<[f64; 4]> {
    let (x, y) = (x.as_array(), y.as_array());
    let bandwidth = bandwidth.unwrap_or(default_bandwidth(x.len(), false));
    let found = detached(py, || estimate(&Column::new(x)?, &Column::new(y)?, bandwidth, one_way))?;
    Ok([found.biased, found.unbiased, found.stderr, bandwidth])
}

#[pyfunction]
pub fn scit(
    py: Python,
    x: Values,
    y: Values,
    given: Vec<Values>,
    options: ScitOptions,
) -> PyResult<(f64, f64)> {
    let (x, y, given) = (x.as_array(), y.as_array(), views(&given));
    detached(py, || {
        similarity::scit(&Column::new(x)?, &Column::new(y)?, &Column::all(given)?, scit_settings(options))
    })
}

#[pyfunction]
pub fn partial_correlation(py: Python, x: Values, y: Values, given: Vec<Values>) -> PyResult<[f64; 3]> {
    let (x, y, given) = (x.as_array(), y.as_array(), views(&given));
    detached(py, || regression::partial_correlation(&Column::new(x)?, &Column::new(y)?, &Column::all(given)?))
}
