//! The pair that a test judges, and what least squares did to it first.

use super::{Basis, correlation};
use crate::data::Column;
use crate::runtime::Result;

/// A fit ties the rows together, so that they are no longer exchangeable. Each null allows for it.
#[derive(Default)]
pub struct Fit {
    /// What was taken out of both sides.
    pub given: Basis,
}

impl Fit {
    /// Residuals on `rank` columns have only `n - 1 - rank` degrees of freedom, but permutations assume
    /// `n - 1`, so a quadratic statistic must shrink by about their ratio. The full correction makes the
    /// tests conservative, so the first tenth of the loss is left alone.
    pub fn freedom(&self, rows: usize) -> f64 {
        ((rows - 1).saturating_sub(self.given.rank()) as f64 / (0.9 * (rows - 1) as f64)).min(1.0)
    }
}

pub struct Pair<'a> {
    pub x: &'a [Column<'a>],
    pub y: &'a [Column<'a>],
    pub fit: &'a Fit,
}

impl Pair<'_> {
    /// Calls `judge` on the residuals of `x` and `y` on `given`, which keep their units.
    pub fn given<T>([x, y, given]: [&[Column]; 3], judge: impl FnOnce(&Pair) -> Result<T>) -> Result<T> {
        let fit = &Fit { given: Basis::new(given)? };
        if fit.given.rank() == 0 {
            return judge(&Pair { x, y, fit });
        }
        let both = || x.iter().chain(y);
        let residuals = both().map(|column| fit.given.residual(column)).collect::<Result<Vec<_>>>()?;
        let mut columns = Column::all(&residuals)?;
        columns.iter_mut().zip(both()).for_each(|(residual, raw)| residual.scale.unit = raw.scale.spread());
        let (x, y) = columns.split_at(x.len());
        judge(&Pair { x, y, fit })
    }

    /// Whether least squares forced the sides' correlations to zero, even if the residual was then
    /// stored in single precision. Chance comes as close once in 100,000 tests.
    pub fn is_residual_pair(&self, known_correlation: Option<f64>) -> Result<bool> {
        for (x, y) in self.x.iter().flat_map(|x| self.y.iter().map(move |y| (x, y))) {
            let value = known_correlation.map_or_else(|| Ok(correlation(x, y)?.value), Ok)?;
            if value.abs() * (x.rows() as f64).sqrt() >= 1e-5 {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
