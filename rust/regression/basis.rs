//! Gram-Schmidt on standardised columns.

use super::negligible;
use crate::data::Column;
use crate::runtime::simd::{add_scaled, dot};
use crate::runtime::{Result, parallel};

/// Takes `direction` out of `values`, and returns the slope. `norm` is the direction's sum of squares.
pub fn remove(values: &mut [f64], direction: &[f64], norm: f64) -> f64 {
    let slope = dot(values, direction) / norm;
    add_scaled(values, -slope, direction);
    slope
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

    pub fn rank(&self) -> usize {
        self.directions.len()
    }

    /// The standardised column's residual; exactly zero if the basis determines the column.
    pub fn residual(&self, column: &Column) -> Result<Vec<f64>> {
        Ok(self.project_out(column)?.0)
    }

    /// The residual, its root mean square and its rounding error.
    fn project_out(&self, column: &Column) -> Result<(Vec<f64>, f64, f64)> {
        let n = column.rows() as f64;
        let (mut values, mut size, mut rounding) =
            (column.standardized()?, 1.0, column.scale.rounding + 1e-14);
        for pass in 0..2 {
            if pass > 0 {
                let mean = values.iter().sum::<f64>() / n;
                values.iter_mut().for_each(|value| *value -= mean);
            }
            for (direction, direction_rounding) in self.directions.iter().zip(&self.roundings) {
                parallel::poll()?;
                rounding = rounding.hypot(remove(&mut values, direction, n) * direction_rounding);
            }
            size = (dot(&values, &values) / n).sqrt();
            // Only heavy cancellation loses enough orthogonality to need the second pass.
            if size > 1e-2 {
                break;
            }
        }
        if size * size < negligible(rounding * rounding) {
            values.fill(0.0);
            size = 0.0;
        }
        Ok((values, size, rounding))
    }
}
