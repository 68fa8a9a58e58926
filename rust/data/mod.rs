//! Columns and tables.

mod column;
mod table;

pub use column::Column;
pub(crate) use column::{BATCH, batches};
pub use table::{Table, is_finite, standardize};
