//! The work per row behind the `lingic` Python package. Only `bindings` knows of Python.

pub mod batch;
#[cfg(feature = "python")]
mod bindings;
pub mod column;
pub mod criterion;
pub mod discovery;
pub mod error;
pub mod kernel_test;
pub mod linear;
pub mod null;
pub mod parallel;
pub mod quadratic;
pub mod regression;
pub mod scit;
pub mod simd;
pub mod statistic;
pub mod variable;
