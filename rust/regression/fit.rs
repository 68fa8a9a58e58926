//! The pair that a test judges, and what least squares did to it first.

use super::{Basis, Residual, correlation, without_wild_rows};
use crate::data::Column;
use crate::runtime::Result;

/// Outliers are gross if clipping leaves less than this share of the spread.
const GROSS: f64 = 0.5;

/// A fit ties the rows together, so that they are no longer exchangeable. Each null allows for it.
#[derive(Default)]
pub struct Fit {
    /// What was taken out of both sides.
    pub given: Basis,
    /// The values that were clipped and the rows that were set aside.
    pub outliers: usize,
    /// Whether a side now depends on the other, or on the conditioning columns.
    pub is_joint: bool,
    /// Of each column of x and then y, on the directions.
    pub slopes: Vec<Vec<f64>>,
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
    /// x, y and the conditioning columns before the fit, on the same rows.
    pub source: [&'a [Column<'a>]; 3],
}

impl Pair<'_> {
    /// Calls `judge` on the residuals of x and y on the conditioning columns, which keep their units.
    /// This is the one stage at which `robust` limits the pull of outliers.
    pub fn prepare<T>(
        columns: [&[Column]; 3],
        robust: bool,
        judge: impl FnOnce(&Pair) -> Result<T>,
    ) -> Result<T> {
        let fitted = |source: [&[Column]; 3], set_aside: usize| {
            let [x, y, given] = source;
            let (given, both) = (Basis::new(given)?, || x.iter().chain(y));
            let (residuals, mut sides): (Vec<Residual>, Vec<Column>);
            let mut is_joint = true;
            if given.rank() > 0 {
                residuals =
                    both().map(|column| Residual::new(&given, column, robust)).collect::<Result<_>>()?;
                sides = residuals.iter().map(Residual::column).collect::<Result<_>>()?;
            } else {
                sides = both()
                    .map(|column| if robust { column.clipped() } else { Ok(*column) })
                    .collect::<Result<_>>()?;
                is_joint = sides.iter().any(|side| side.scale.clipped > 0) && are_uncorrelated(x, y, None)?;
                residuals = if is_joint { keep_uncorrelated(x, y, &mut sides)? } else { Vec::new() };
                let refitted = if residual_side(x, y) == 0 { 0 } else { x.len() };
                for (side, residual) in sides[refitted..].iter_mut().zip(&residuals) {
                    *side = residual.column()?;
                }
            }
            let clipped =
                sides.iter().map(|side| side.scale.clipped).chain(residuals.iter().map(|one| one.clipped));
            let fit = &Fit {
                given,
                is_joint,
                slopes: residuals.iter().map(|one| one.slopes.clone()).collect(),
                outliers: set_aside + clipped.sum::<usize>(),
            };
            judge(&Pair { x: &sides[..x.len()], y: &sides[x.len()..], fit, source })
        };
        if robust { without_wild_rows(columns, 2, fitted) } else { fitted(columns, 0) }
    }

    pub fn is_residual_pair(&self, known_correlation: Option<f64>) -> Result<bool> {
        are_uncorrelated(self.x, self.y, known_correlation)
    }
}

/// Clipping makes a regressor and its least-squares residual correlated. So such a pair stays as it is,
/// unless outliers make up most of a spread. Then the slope is fitted again, and these residuals result.
fn keep_uncorrelated<'a>(
    x: &[Column<'a>],
    y: &[Column<'a>],
    sides: &mut Vec<Column<'a>>,
) -> Result<Vec<Residual>> {
    let both = || x.iter().chain(y);
    if both().zip(&*sides).all(|(raw, side)| side.scale.spread() > GROSS * raw.scale.spread()) {
        *sides = both().copied().collect();
        return Ok(Vec::new());
    }
    let (responses, regressors) =
        if residual_side(x, y) == 0 { (x, &sides[x.len()..]) } else { (y, &sides[..x.len()]) };
    let basis = Basis::new(regressors)?;
    responses.iter().map(|response| Residual::new(&basis, response, true)).collect()
}

/// A residual has mean zero.
fn residual_side(x: &[Column], y: &[Column]) -> usize {
    usize::from(off_centre(&y[0]) <= off_centre(&x[0]).max(1e-6))
}

/// The mean, in standard errors.
fn off_centre(column: &Column) -> f64 {
    let (mean, spread) = column.scale.raw_moments();
    (mean / spread).abs() * (column.rows() as f64).sqrt()
}

/// Whether least squares forced the correlations to zero, even if the residual was then stored in single
/// precision or rounded to some decimals. Chance comes as close once in 100,000 tests.
fn are_uncorrelated(x: &[Column], y: &[Column], known_correlation: Option<f64>) -> Result<bool> {
    for (x, y) in x.iter().flat_map(|x| y.iter().map(move |y| (x, y))) {
        let value = known_correlation.map_or_else(|| Ok(correlation(x, y)?.value), Ok)?;
        let size = value.abs() * (x.rows() as f64).sqrt();
        let explains = |side: &Column| {
            let size = size.max(off_centre(side));
            size < 0.1 && size < 1.2 * decimal_step(side) / side.scale.raw_moments().1
        };
        if size >= 1e-5 && !explains(x) && !explains(y) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The last decimal place that the first values use, or 0.
fn decimal_step(column: &Column) -> f64 {
    let fits = |step: &f64| {
        column.raw().iter().take(30).all(|value| (value / step - (value / step).round()).abs() < 1e-2)
    };
    (1..8).map(|places| 0.1f64.powi(places)).find(fits).unwrap_or(0.0)
}
