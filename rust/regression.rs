//! Least squares with an intercept, by Gram-Schmidt on standardised columns.

use crate::column::{BATCH, Column, batches};
use crate::error::Result;
use crate::parallel;
use crate::simd::{add_scaled, dot, load, splat, vectorized};
use fearless_simd::prelude::*;

/// A standardised column's residual is zero below this size, given its rounding error.
pub fn negligible(rounding: f64) -> f64 {
    // A large offset can make the bound exceed what a column that still varies may lose.
    (16.0 * rounding).min(1e-2)
}

/// An orthogonal basis for the span of some columns. Redundant ones add nothing to it.
#[derive(Default)]
pub struct Basis {
    /// Each has mean 0 and mean square 1.
    pub directions: Vec<Vec<f64>>,
    /// The rounding error that each direction carries.
    roundings: Vec<f64>,
}

impl Basis {
    pub fn new(columns: &[Column]) -> Result<Self> {
        let mut basis = Self::default();
        for column in columns {
            let (mut values, size, rounding) = basis.project_out(column)?;
            if size > 0.0 {
                values.iter_mut().for_each(|value| *value *= size.recip());
                basis.directions.push(values);
                basis.roundings.push(rounding / size);
            }
        }
        Ok(basis)
    }

    /// The standardised column's residual; exactly zero if the basis determines the column.
    pub fn residual(&self, column: &Column) -> Result<Vec<f64>> {
        Ok(self.project_out(column)?.0)
    }

    /// The residual, its root mean square and its rounding error.
    fn project_out(&self, column: &Column) -> Result<(Vec<f64>, f64, f64)> {
        let n = column.rows() as f64;
        let (mut values, mut size, mut rounding) = (column.standardized(), 1.0, column.rounding + 1e-14);
        for pass in 0..2 {
            if pass > 0 {
                let mean = values.iter().sum::<f64>() / n;
                values.iter_mut().for_each(|value| *value -= mean);
            }
            for (direction, direction_rounding) in self.directions.iter().zip(&self.roundings) {
                parallel::poll()?;
                let slope = dot(&values, direction) / n;
                add_scaled(&mut values, -slope, direction);
                rounding = rounding.hypot(slope * direction_rounding);
            }
            size = (dot(&values, &values) / n).sqrt();
            // Only heavy cancellation loses enough orthogonality to need the second pass.
            if size > 1e-2 {
                break;
            }
        }
        if size < negligible(rounding) {
            values.fill(0.0);
            size = 0.0;
        }
        Ok((values, size, rounding))
    }
}

/// Pearson's correlation, or 0 if a column is constant.
pub fn correlation(x: &Column, y: &Column) -> Result<f64> {
    Ok(correlation_and_kurtoses(x, y)?.0)
}

fn correlation_and_kurtoses(x: &Column, y: &Column) -> Result<(f64, [f64; 2])> {
    let shares = parallel::map_rows(x.rows(), 1, |rows| {
        vectorized!(|simd| {
            let [mut products, mut x_fourths, mut y_fourths] = [splat(simd, 0.0); 3];
            for batch in batches(rows) {
                let (mut xs, mut ys) = ([0.0; BATCH], [0.0; BATCH]);
                x.read(batch.clone(), &mut xs);
                y.read(batch.clone(), &mut ys);
                for (x, y) in xs.as_chunks().0.iter().zip(ys.as_chunks().0) {
                    let (x, y) = (load(simd, x), load(simd, y));
                    products = x.mul_add(y, products);
                    (x_fourths, y_fourths) =
                        ((x * x).mul_add(x * x, x_fourths), (y * y).mul_add(y * y, y_fourths));
                }
            }
            [products.reduce_sum(), x_fourths.reduce_sum(), y_fourths.reduce_sum()]
        })
    })?;
    let mean = |k: usize| shares.iter().map(|sums| sums[k]).sum::<f64>() / (x.rows() - 1) as f64;
    Ok((mean(0).clamp(-1.0, 1.0), [mean(1) - 3.0, mean(2) - 3.0]))
}

/// The partial correlation, the rank of `given`, and the product of the residuals' excess kurtoses.
pub fn partial_correlation(x: &Column, y: &Column, given: &[Column]) -> Result<[f64; 3]> {
    with_residuals(&[*x], &[*y], given, |x, y, given| {
        let (correlation, kurtoses) = correlation_and_kurtoses(&x[0], &y[0])?;
        Ok([correlation, given.len() as f64, kurtoses[0].max(0.0) * kurtoses[1].max(0.0)])
    })
}

/// Whether least squares forced this correlation, even if the residual was then stored in single
/// precision. Chance comes as close to zero once in 100,000 tests.
pub fn is_uncorrelated(correlation: f64, rows: usize) -> bool {
    correlation.abs() * (rows as f64).sqrt() < 1e-5
}

/// Calls `test` with the residuals of `x` and `y` on `given`, and the `Basis` directions of `given`.
pub fn with_residuals<T>(
    x: &[Column],
    y: &[Column],
    given: &[Column],
    test: impl FnOnce(&[Column], &[Column], &[Vec<f64>]) -> Result<T>,
) -> Result<T> {
    let basis = Basis::new(given)?;
    if basis.directions.is_empty() {
        return test(x, y, &[]);
    }
    let residuals =
        |columns: &[Column]| columns.iter().map(|column| basis.residual(column)).collect::<Result<Vec<_>>>();
    let (x, y) = (residuals(x)?, residuals(y)?);
    test(&Column::all(&x)?, &Column::all(&y)?, &basis.directions)
}

/// y less its median in each group, if `groups` has just two values.
pub fn less_group_medians(groups: &Column, y: &Column) -> Option<Vec<f64>> {
    let labels = groups.raw();
    let other = labels.iter().find(|&&label| label != labels[0])?;
    if labels.iter().any(|label| *label != labels[0] && label != other) {
        return None;
    }
    let mut values = y.standardized();
    for group in [&labels[0], other] {
        let rows = || (0..labels.len()).filter(|&row| labels[row] == *group);
        let mut sorted: Vec<f64> = rows().map(|row| values[row]).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let median = (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0;
        rows().for_each(|row| values[row] -= median);
    }
    Some(values)
}

/// Residuals on `rank` columns have only `n - 1 - rank` degrees of freedom, but permutations assume
/// `n - 1`, so a quadratic statistic must shrink by about their ratio. The full correction makes the
/// tests conservative, so the first tenth of the loss is left alone.
pub fn freedom_factor(rows: usize, rank: usize) -> f64 {
    ((rows - 1).saturating_sub(rank) as f64 / (0.9 * (rows - 1) as f64)).min(1.0)
}
