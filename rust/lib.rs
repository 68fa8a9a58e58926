//! The work per row behind the `lingic` Python package. Each folder uses only those listed before
//! it, and only `bindings` knows of Python.

pub mod runtime;

pub mod data;

pub mod regression;

pub mod kernel;

pub mod null;

pub mod independence;

pub mod mechanism;

pub mod discovery;

#[cfg(feature = "python")]
mod bindings;
