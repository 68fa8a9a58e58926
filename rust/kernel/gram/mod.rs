//! Kernel sums over every pair of points, a few rows of the Gram matrices at a time.
//!
//! The points are the rows of several columns, or the few that stand in for a single column.

pub mod invariants;
pub mod matrices;
pub mod pairing;
mod triangles;
