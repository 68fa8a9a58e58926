//! Columns and tables.

mod bad_cells;
mod clip;
mod column;
mod doubts;
mod groups;
mod profile;
mod ranks;
mod table;

pub use bad_cells::{FarCells, Verdict, WIDE_GAP, judge_cells};
pub(crate) use clip::FAR;
pub use column::Column;
pub(crate) use column::{BATCH, batches};
pub use doubts::{Doubts, Partner, far_code, repeated_share, serial_columns, serial_correlation};
pub(crate) use groups::Groups;
pub(crate) use profile::is_pile;
pub use profile::{Profile, correlations, profiles};
pub(crate) use ranks::{Ranks, normal_scores};
pub use table::{Table, is_finite, standardize};
pub(crate) use table::{sorted, without};
