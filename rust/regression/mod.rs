//! Least squares with an intercept: on the rows in `basis`, on a correlation matrix in `moments`.

mod basis;
mod cholesky;
mod correlation;
mod design;
mod fit;
mod fixed_effects;
mod gram;
mod moments;
mod products;
mod robust;

pub use basis::partial_out;
pub(crate) use basis::{Basis, remove};
pub(crate) use cholesky::Cholesky;
pub use correlation::Correlation;
pub(crate) use correlation::correlation;
pub(crate) use design::{Combinations, Design, Fill, Rows, Strip, Weights};
pub(crate) use fit::Pair;
pub(crate) use fixed_effects::FixedEffects;
pub(crate) use gram::{Batch, gram};
pub(crate) use moments::{Forward, Sweep};
pub use moments::{MATRIX_ROUNDING, least_variance, partial_correlations};
pub(crate) use products::shared_products;
pub use robust::residuals;
pub(crate) use robust::{Residual, without_wild_rows};

/// The variance under which a standardised column's residual is only rounding error, of this variance.
#[inline(always)]
pub fn negligible(rounding: f64) -> f64 {
    // A large offset can make the bound exceed what a column that still varies may lose.
    (256.0 * rounding).min(1e-4)
}
