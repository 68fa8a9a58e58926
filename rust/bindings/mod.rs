//! `lingic._core`. Each binding converts its arguments, releases the GIL and calls the core.

mod discovery;
mod independence;
mod table;

use crate::error::{Error, Result};
use crate::{parallel, simd};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pyo3::create_exception!(lingic._core, NonFinite, PyValueError);

fn detached<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    py.detach(work).map_err(|error| match error {
        Error::Interrupted => PyErr::fetch(py),
        Error::NonFinite => NonFinite::new_err("the data hold NaN or infinity"),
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
    use super::discovery::{OrderSearch, Queries, choose_root, regress_out, residual_scores};
    #[pymodule_export]
    use super::independence::{dependence, kernel_test, partial_correlation, residual_test, scit};
    #[pymodule_export]
    use super::table::{correlation_tests, kernel_tests, partial_correlations, scit_tests, standardize};

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        parallel::INTERRUPT_CHECK.get_or_init(|| interrupted);
        module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
        module.add("SIMD_LEVEL", simd::CHOSEN.0)?;
        module.add("SIMD_LEVELS", simd::available_levels().iter().map(|(name, _)| *name).collect::<Vec<_>>())
    }

    #[pyfunction]
    fn set_threads(count: usize) {
        parallel::set_threads(count);
    }

    #[pyfunction]
    fn threads() -> usize {
        parallel::threads()
    }
}
