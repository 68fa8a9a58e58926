//! The statistic's distribution when x and y are independent.

pub(crate) mod gamma;
pub(crate) mod moments;
pub(crate) mod permutation;

pub use gamma::Tail;
pub use permutation::Resamples;
