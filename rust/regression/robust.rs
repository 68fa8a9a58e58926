//! Fits that outliers cannot pull.

use super::basis::{Basis, Projection};
use crate::data::{Column, FAR, sorted, without};
use crate::runtime::Result;
use crate::runtime::simd::{add_scaled, vectorized};

const MOST_ROUNDS: usize = 25;
/// Of its column's spread, a residual needs this much to have digits of its own.
const LEAST_SHARE: f64 = 1e-7;
/// Far-out rows that add less than this to a regressor's spread are left to Huber's fit.
const HARMLESS: f64 = 1.05;

/// Calls `work` on the rows where no column of `columns[regressors]` is far out, with the count of the
/// others. One such row can set a slope by itself, and a choice by the regressors alone biases nothing.
pub fn without_wild_rows<T>(
    columns: [&[Column]; 3],
    regressors: usize,
    work: impl FnOnce([&[Column]; 3], usize) -> Result<T>,
) -> Result<T> {
    let mut wild = Vec::new();
    for column in columns[regressors] {
        if let Some((limits, spread)) = column.far_limits(FAR)?
            && column.scale.spread() > HARMLESS * spread
        {
            column.rows_beyond(limits, &mut wild);
        }
    }
    let wild = sorted(wild);
    if wild.is_empty() || 2 * wild.len() > columns[0][0].rows() {
        return work(columns, 0);
    }
    let all = || columns.into_iter().flatten();
    let values = all().map(|column| without(column.raw(), &wild)).collect::<Result<Vec<_>>>()?;
    let kept = all().zip(&values).map(|(column, values)| column.like(values)).collect::<Result<Vec<_>>>()?;
    let (x, rest) = kept.split_at(columns[0].len());
    let (y, given) = rest.split_at(columns[1].len());
    work([x, y, given], wild.len())
}

pub struct Residual {
    pub values: Vec<f64>,
    /// What 1 stands for in the data's own units.
    pub unit: f64,
    /// On the basis's directions, in standard deviations of the column.
    pub slopes: Vec<f64>,
    pub clipped: usize,
}

impl Residual {
    /// By least squares; or if `robust`, Huber's residual: clipped, and still orthogonal to the basis.
    pub fn new(basis: &Basis, column: &Column, robust: bool) -> Result<Self> {
        let plain = || -> Result<Self> {
            let Projection { values, slopes, .. } = basis.project_out(column)?;
            Ok(Self { values, unit: column.scale.spread(), slopes, clipped: 0 })
        };
        if !robust {
            return plain();
        }
        let mut found = plain()?.resist_outliers(basis, 0.0)?;
        let has_shrunk = found.as_ref().is_none_or(|own| own.unit < 0.9 * column.scale.spread());
        if has_shrunk && column.is_mostly_one_value() {
            // Clipping took the rare values, and what is left is the fit's own error: a function of the basis.
            // So the residual is clipped no more tightly than the column would be.
            let (low, high) = column.clipped()?.scale.limits;
            let least_reach = (high - low) / 2.0 / column.scale.raw_moments().1;
            found = if least_reach.is_finite() {
                plain()?.resist_outliers(basis, least_reach)?
            } else {
                Some(plain()?)
            };
        }
        if let Some(found) = found {
            return Ok(found);
        }
        // Either a fill value such as 1e36 has left the other rows no digits, or the basis determines them.
        let tamed = column.loosely_clipped(1e4)?;
        Self::new(basis, &tamed, tamed.scale.clipped > column.scale.clipped)
    }

    /// `least_reach` is in standard deviations of the column. `None` if clipping leaves only rounding error.
    fn resist_outliers(mut self, basis: &Basis, least_reach: f64) -> Result<Option<Self>> {
        let (unit, mut share) = (self.unit, 1.0);
        for round in 0.. {
            let (column, mut outer) = (Column::new(&self.values)?, Vec::new());
            let mut scale = column.clipped()?.scale;
            if share * (scale.limits.1 - scale.limits.0) < 2.0 * least_reach {
                scale = column.within(scale.raw_moments().0, least_reach / share)?.scale;
            }
            if scale.clipped == 0 && round == 0 {
                break;
            }
            if share * scale.raw_moments().1 < LEAST_SHARE {
                return Ok(None);
            }
            column.rows_beyond(scale.limits, &mut outer);
            let (n, (mean, spread)) = (self.values.len() as f64, scale.raw_moments());
            let excess = |&row: &usize| (self.values[row] - mean) / spread - scale.apply(self.values[row]);
            let excesses = Vec::from_iter(outer.iter().map(excess));
            vectorized!(|_| self.values.iter_mut().for_each(|value| *value = scale.apply(*value)));
            let Projection { values, size, slopes, .. } =
                basis.project(self.values, scale.rounding + 1e-14)?;
            share *= spread;
            add_scaled(&mut self.slopes, share, &slopes);
            self = Self { values, unit: unit * share, clipped: scale.clipped, ..self };
            // The fit is done once it moves by less than its standard error.
            if n - 1.0 - n * size * size < 0.5 * basis.rank() as f64 || round == MOST_ROUNDS {
                break;
            }
            outer.iter().zip(excesses).for_each(|(&row, excess)| self.values[row] += excess);
        }
        Ok(Some(self))
    }

    pub fn column(&self) -> Result<Column<'_>> {
        let mut column = Column::new(&self.values)?;
        column.scale.unit = self.unit;
        Ok(column)
    }
}

/// x and y less the robust fit on the conditioning columns, in their own units.
pub fn residuals(columns: [&[Column]; 3]) -> Result<[Vec<f64>; 2]> {
    without_wild_rows(columns, 2, |[x, y, given], _| {
        let basis = Basis::new(given)?;
        let of = |column: &Column| {
            let Residual { values, unit, .. } = Residual::new(&basis, column, true)?;
            Ok(values.into_iter().map(|value| value * unit).collect())
        };
        Ok([of(&x[0])?, of(&y[0])?])
    })
}
