//! Kernel sums: `binned` for one column, `gram` for several, and `landmarks` for several on many rows.

pub(crate) mod binned;
pub(crate) mod criterion;
pub(crate) mod gram;
mod landmarks;
pub(crate) mod statistic;
pub(crate) mod variable;

pub use binned::estimate::{Estimate, estimate};
pub use criterion::Criterion;
