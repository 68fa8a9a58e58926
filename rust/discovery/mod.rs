//! The inner loops of DirectLiNGAM and PC. A table is a slice of standardised variables.

mod entropy;
pub mod measure;
pub mod order_search;
mod parents;
pub mod queries;
pub mod root;
