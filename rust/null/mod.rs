//! The statistic's distribution when x and y are independent.

pub mod gamma;
pub mod moments;
pub mod permutation;
