//! Threads, instruction sets, memory and errors.

mod error;
pub(crate) mod memory;
pub(crate) mod parallel;
pub(crate) mod simd;

pub use error::{Error, Result};
pub use parallel::{INTERRUPT_CHECK, set_threads, threads};
pub use simd::{CHOSEN, available_levels};
