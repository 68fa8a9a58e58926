//! A criterion's value on two variables, by the linear route where there is one.

use super::landmarks;
use crate::data::Column;
use crate::kernel::binned::{histogram::Histogram, hsic::hsic, lingic};
use crate::kernel::criterion::{Criterion, Parts, Role};
use crate::kernel::gram::{matrices::MAX_POINTS, pairing};
use crate::kernel::variable::Variable;
use crate::runtime::parallel;
use crate::runtime::{Result, memory};
use std::sync::OnceLock;

/// The linear HSIC holds 512 bytes a cell.
const MAX_JOINT_CELLS: usize = 1 << 22;

pub struct Statistic<'a> {
    pub x: &'a Variable<'a>,
    pub y: &'a Variable<'a>,
    pub criterion: Criterion,
    pub roles: [Role; 2],
    /// The observed correlation, where the statistic's pass over the rows gave it for free.
    pub correlation: OnceLock<f64>,
    linear: bool,
    /// The parts and the null's cumulants, where landmarks stand in for the Gaussian kernel.
    pub approximation: Option<(Parts, [f64; 3])>,
    /// Roughly what one evaluation costs.
    pub nanos: usize,
}

impl<'a> Statistic<'a> {
    pub fn new(x: &'a Variable, y: &'a Variable, criterion: Criterion, roles: [Role; 2]) -> Result<Self> {
        let n = x.rows();
        let quadratic_nanos = n.saturating_mul(n).saturating_mul(2 + (x.columns.len() + y.columns.len()) / 8);
        let linear_nanos = match (x.single().and(y.single()), criterion) {
            (None, _) => None,
            (_, Criterion::Hsic) => {
                let cells = x.marginal()?.joint_cells(y.marginal()?);
                if cells > MAX_JOINT_CELLS && n > MAX_POINTS {
                    return Err(x.too_narrow());
                }
                // Where the rows allow the quadratic route, it is also the way to save memory.
                let is_small = cells <= MAX_JOINT_CELLS / 16 || n > MAX_POINTS;
                Some(15 * n + 60 * cells).filter(|&nanos| nanos < quadratic_nanos && is_small)
            }
            _ => Some(3000 + 4 * n),
        };
        Ok(Self {
            x,
            y,
            criterion,
            roles,
            correlation: OnceLock::new(),
            approximation: None,
            linear: linear_nanos.is_some(),
            nanos: linear_nanos.unwrap_or(quadratic_nanos),
        })
    }

    /// For the moment null: several columns on many rows then take linear time.
    pub fn quick(x: &'a Variable, y: &'a Variable, criterion: Criterion, roles: [Role; 2]) -> Result<Self> {
        let (exact, widest) = (Self::new(x, y, criterion, roles)?, x.columns.len().max(y.columns.len()));
        let is_large = x.rows() > landmarks::EXACT_ROWS && (2..=landmarks::MOST_COLUMNS).contains(&widest);
        Ok(Self {
            approximation: is_large.then(|| landmarks::estimate([x, y], criterion, roles)).transpose()?,
            ..exact
        })
    }

    pub fn observed(&self) -> Result<Parts> {
        if let Some((parts, _)) = self.approximation {
            return Ok(parts);
        }
        if self.linear {
            return self.linear_parts(&self.y.columns[0]);
        }
        pairing::parts(self.x.gram(self.roles[0])?, self.y.gram(self.roles[1])?, self.criterion)
    }

    /// `observed`, for a caller that will ask for both sides' invariants next.
    pub fn observed_for_moments(&self) -> Result<Parts> {
        let Self { x, y, roles, .. } = *self;
        if x.single().or(y.single()).is_some() || self.approximation.is_some() {
            return self.observed();
        }
        let (parts, [of_x, of_y]) =
            pairing::parts_and_invariants(x.gram(roles[0])?, y.gram(roles[1])?, self.criterion)?;
        x.keep(roles[0], of_x);
        y.keep(roles[1], of_y);
        Ok(parts)
    }

    /// The statistic once `shuffle` has reordered y's rows.
    pub fn reordered(&self, shuffle: impl Fn(&mut [f64])) -> Result<f64> {
        let (y, rows) = (&self.y.columns[0], 0..self.y.rows());
        let mut values = match y.raw().as_slice().filter(|_| self.linear) {
            Some(values) => memory::copy(values)?,
            None => memory::collect(rows.map(|row| if self.linear { y.raw()[row] } else { row as f64 }))?,
        };
        shuffle(&mut values);
        let parts = if self.linear {
            self.linear_parts(&y.scale.of(&values))?
        } else {
            let order = Vec::from_iter(values.iter().map(|&row| row as usize));
            let moved = self.y.gram(self.roles[1])?.select(&order, vec![1.0; order.len()]);
            pairing::parts(self.x.gram(self.roles[0])?, &moved, self.criterion)?
        };
        Ok(parts.iter().sum())
    }

    fn linear_parts(&self, y: &Column) -> Result<Parts> {
        let (variables, columns) = ([self.x, self.y], [self.x.columns[0], *y]);
        if self.criterion == Criterion::Hsic {
            let first = usize::from(self.roles[0] == Role::Plain && self.roles[1] != Role::Plain);
            let side = |side: usize| Ok((&columns[side], variables[side].marginal()?));
            let (own, bandwidth) = (variables[first], self.x.bandwidth);
            let mut fits =
                Vec::from_iter(own.slope(self.roles[first])?.map(|slope| (columns[first], slope.to_vec())));
            if self.roles[first] == Role::Conditioned {
                for direction in Column::all(own.given)? {
                    fits.push((direction, lingic::regression_slope(&columns[first], bandwidth, &direction)?));
                }
            }
            return Ok([hsic(side(first)?, side(1 - first)?, bandwidth, &fits)?, 0.0, 0.0, 0.0]);
        }
        let direction = |side: usize| {
            let histogram: Histogram<2> =
                lingic::moment_histogram(&columns[side], &columns[1 - side], self.x.bandwidth)?;
            variables[side].reuse(&histogram);
            if side == 0 {
                self.correlation.get_or_init(|| histogram.value_sum(0) / (y.rows() - 1) as f64);
            }
            Ok(lingic::parts(&histogram, variables[side].slope(self.roles[side])?, y.rows()))
        };
        let [[a, b], [c, d]] = match self.criterion {
            Criterion::OneWay => [direction(0)?, [0.0; 2]],
            _ => parallel::both(self.nanos / 2, direction)?,
        };
        Ok([a, b, c, d])
    }
}
