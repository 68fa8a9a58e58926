//! `lingic._core`. Each binding converts its arguments, releases the GIL and calls the core.

mod bad_cells;
mod curves;
mod discover;
mod discovery;
mod independence;
mod lingam;
mod mechanism;
mod misfit;
mod table;

use crate::runtime::{self, Error, Result};
use ndarray::ArrayView1;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};

type Floats = Py<PyArray1<f64>>;
type Values<'py> = PyReadonlyArray1<'py, f64>;
type Matrix<'py> = PyReadonlyArray2<'py, f64>;

pyo3::create_exception!(lingic._core, NonFinite, PyValueError);

/// A Python enum of the same name as one in the core.
macro_rules! mirror {
    ($folder:ident::$name:ident { $($variant:ident),* }) => {
        #[pyclass(frozen, module = "lingic._core", from_py_object)]
        #[derive(Clone, Copy)]
        pub enum $name { $($variant),* }

        impl From<$name> for crate::$folder::$name {
            fn from(choice: $name) -> Self {
                match choice { $($name::$variant => Self::$variant),* }
            }
        }
    };
}
use mirror;

fn floats(py: Python, values: impl Iterator<Item = f64>) -> Floats {
    PyArray1::from_iter(py, values).unbind()
}

fn views<'a>(columns: &'a [Values]) -> Vec<ArrayView1<'a, f64>> {
    columns.iter().map(|column| column.as_array()).collect()
}

fn detached<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    // The columns are read in place, so a value can leave the range that an earlier pass found.
    let changed = "lingic failed a check of its own. Did another thread change the data during the call?";
    let result =
        py.detach(|| catch_unwind(AssertUnwindSafe(work))).map_err(|_| PyRuntimeError::new_err(changed))?;
    result.map_err(|error| match error {
        Error::Interrupted => PyErr::fetch(py),
        Error::NonFinite => NonFinite::new_err("the data hold NaN or infinity"),
        Error::OutOfMemory => PyMemoryError::new_err("there is not enough memory for this many rows"),
        Error::TooLarge(advice) => PyValueError::new_err(advice),
    })
}

/// Runs Python's signal handlers, and leaves any exception for `detached` to pick up.
fn interrupted() -> bool {
    Python::try_attach(|py| py.check_signals().map_err(|error| error.restore(py)).is_err()).unwrap_or(false)
}

#[pymodule(name = "_core")]
mod core {
    use super::*;

    #[pymodule_export]
    use super::NonFinite;
    #[pymodule_export]
    use super::bad_cells::{FarCells, judge_cells};
    #[pymodule_export]
    use super::discovery::{Measure, Queries, choose_root, collider_evidence, regress_out, residual_scores};
    #[pymodule_export]
    use super::independence::{Criterion, Doubts, Estimate, Null, Outcome, Test, dependence, residuals};
    #[pymodule_export]
    use super::table::{
        Outcomes, Table, correlations, is_finite, least_variance, negligible_variance, partial_correlations,
        partial_out, profiles, repeated_share, serial_columns, standardize,
    };

    #[pymodule_export]
    use super::curves::{CurvedEquation, Curves, Shapes};
    #[pymodule_export]
    use super::discover::{Discover, cues};
    #[pymodule_export]
    use super::lingam::{Errors, FittedEdge, Lingam};
    #[pymodule_export]
    use super::mechanism::{Given, Mechanism, Mechanisms, row_seeds};
    #[pymodule_export]
    use super::misfit::misfit;

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        // Each of these sets itself up under a lock on first use. A fork must not find one held.
        drop(crossbeam_epoch::pin());
        drop(numpy::PyArrayMethods::readonly(floats(module.py(), std::iter::empty()).bind(module.py())));
        runtime::INTERRUPT_CHECK.get_or_init(|| interrupted);
        module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
        module.add("WIDE_GAP", crate::data::WIDE_GAP)?;
        module.add("SIMD_LEVEL", runtime::CHOSEN.0)?;
        module
            .add("SIMD_LEVELS", runtime::available_levels().iter().map(|(name, _)| *name).collect::<Vec<_>>())
    }

    #[pyfunction]
    fn set_threads(count: usize) {
        runtime::set_threads(count);
    }

    #[pyfunction]
    fn threads() -> usize {
        runtime::threads()
    }
}
