//! Gram-Schmidt on standardised columns.

use super::{FixedEffects, negligible};
use crate::data::{Column, Groups};
use crate::runtime::simd::{add_scaled, dot};
use crate::runtime::{Result, memory, parallel};

/// With more labels than this, indicators would cost too much.
const MOST_INDICATORS: usize = 16;

/// Takes `direction` out of `values`, and returns the slope. `norm` is the direction's sum of squares.
pub fn remove(values: &mut [f64], direction: &[f64], norm: f64) -> f64 {
    let slope = dot(values, direction) / norm;
    add_scaled(values, -slope, direction);
    slope
}

/// Replaces each standardised variable in `values` with its residual on `given`. Returns their rank.
pub fn partial_out(values: &mut [f64], given: &[Column]) -> Result<usize> {
    let (basis, rows) = (Basis::new(given)?, given[0].rows());
    parallel::map_mut(values.chunks_mut(rows), rows * (2 + basis.directions.len()), |_, values| {
        values.copy_from_slice(&basis.project(memory::copy(values)?, 1e-14)?.values);
        Ok(())
    })?;
    Ok(basis.rank())
}

/// A standardised column's residual, which is exactly zero if the basis determines the column.
pub struct Projection {
    pub values: Vec<f64>,
    /// The root mean square.
    pub size: f64,
    rounding: f64,
    pub slopes: Vec<f64>,
}

/// An orthogonal basis for the span of some columns. Redundant ones add nothing to it.
#[derive(Default)]
pub struct Basis {
    /// Each has mean 0 and mean square 1.
    pub directions: Vec<Vec<f64>>,
    /// The rounding error that each direction carries.
    roundings: Vec<f64>,
    /// The categories of many labels, which have no directions.
    pub effects: Option<FixedEffects>,
}

impl Basis {
    pub fn new(columns: &[Column]) -> Result<Self> {
        let (effects, others) = FixedEffects::split(columns, MOST_INDICATORS)?;
        let mut basis = Self { effects, ..Self::default() };
        for column in others {
            if column.scale.is_category {
                for indicator in Groups::new(column)?.indicators() {
                    basis.add(&Column::new(&indicator?)?)?;
                }
            } else {
                basis.add(column)?;
            }
        }
        Ok(basis)
    }

    fn add(&mut self, column: &Column) -> Result<()> {
        let Projection { mut values, size, rounding, .. } = self.project_out(column)?;
        if size > 0.0 {
            values.iter_mut().for_each(|value| *value *= size.recip());
            self.directions.push(values);
            self.roundings.push(rounding / size);
        }
        Ok(())
    }

    pub fn rank(&self) -> usize {
        self.directions.len() + self.effects.as_ref().map_or(0, |effects| effects.rank)
    }

    /// Each of the rows' weight in its own fit, beyond the constant's.
    pub fn leverages(&self, rows: usize) -> Result<Vec<f64>> {
        let mut leverages =
            self.effects.as_ref().map_or_else(|| memory::filled(0.0, rows), FixedEffects::leverages)?;
        for direction in &self.directions {
            leverages.iter_mut().zip(direction).for_each(|(sum, value)| *sum += value * value / rows as f64);
        }
        Ok(leverages)
    }

    pub fn project_out(&self, column: &Column) -> Result<Projection> {
        self.project(column.standardized()?, column.scale.rounding + 1e-14)
    }

    /// The values must be standardised.
    pub fn project(&self, mut values: Vec<f64>, mut rounding: f64) -> Result<Projection> {
        let (n, mut size, mut slopes) = (values.len() as f64, 1.0, vec![0.0; self.directions.len()]);
        for pass in 0..2 {
            if pass > 0 {
                let mean = values.iter().sum::<f64>() / n;
                values.iter_mut().for_each(|value| *value -= mean);
            }
            if let Some(effects) = &self.effects {
                effects.remove_from(&mut values)?;
            }
            for ((direction, carried), total) in self.directions.iter().zip(&self.roundings).zip(&mut slopes)
            {
                parallel::poll()?;
                let slope = remove(&mut values, direction, n);
                (*total, rounding) = (*total + slope, rounding.hypot(slope * carried));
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
        Ok(Projection { values, size, rounding, slopes })
    }
}
