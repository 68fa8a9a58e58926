//! The inner loops of DirectLiNGAM and PC. A table is a slice of standardised variables.

mod entropy;
mod measure;
mod order_search;
mod parents;
mod queries;
mod root;

pub use measure::{Measure, Scorer};
pub use order_search::OrderSearch;
pub use parents::Selector;
pub use queries::Queries;
pub use root::{all_scores, choose_root, regress_out};
