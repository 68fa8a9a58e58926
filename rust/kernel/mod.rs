//! Kernel sums: `binned` for one column, `gram` for several.

pub(crate) mod binned;
pub(crate) mod criterion;
pub(crate) mod gram;
pub(crate) mod statistic;
pub(crate) mod variable;

pub use binned::estimate::{Estimate, estimate};
pub use criterion::Criterion;
