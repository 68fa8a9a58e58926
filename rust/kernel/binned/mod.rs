//! Kernel sums for single columns, in time linear in the rows.
//!
//! In one dimension the Gaussian kernel is an inner product of features `g(a - u)` over a grid of
//! nodes `u`. `histogram` reduces the rows to power sums per bin, and `features` turns those into
//! sums of features. Everything else here is a few such sums.

pub mod estimate;
pub mod features;
pub mod histogram;
pub mod hsic;
pub mod lingic;
pub mod stand_ins;
