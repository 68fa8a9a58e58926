//! The inner loops of DirectLiNGAM and PC. A table is a slice of standardised variables.

mod colliders;
mod entropy;
mod errors;
mod likelihood;
mod lingam;
mod measure;
mod parents;
mod queries;
mod root;
mod search;

pub use colliders::collider_evidence;
pub use errors::Errors;
pub use likelihood::{Discrete, Likelihood};
pub use lingam::{Edge, Lingam};
pub use measure::{Measure, Scorer};
pub use parents::Selector;
pub use queries::Queries;
pub use root::{all_scores, choose_root, regress_out};
