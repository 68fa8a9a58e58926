//! The inner loops of DirectLiNGAM, PC and the search with curves. A table is a slice of standardised variables.

mod colliders;
mod cues;
mod curved;
mod discover;
mod edges;
mod entropy;
mod errors;
mod lingam;
mod measure;
mod parents;
mod queries;
mod root;
mod search;

pub use colliders::collider_evidence;
pub use cues::{Cues, cues};
pub use discover::Discover;
pub use edges::Edge;
pub use errors::Errors;
pub use lingam::Lingam;
pub use measure::{Measure, Scorer};
pub use parents::Knowledge;
pub use queries::Queries;
pub use root::{all_scores, choose_root, regress_out};
