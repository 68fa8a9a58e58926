//! A criterion's value on two variables, by the linear route where there is one.

use crate::column::Column;
use crate::criterion::{Criterion, Parts, Role};
use crate::error::{Error, Result};
use crate::linear::{histogram::Histogram, hsic::hsic, lingic};
use crate::null::permutation::Resamples;
use crate::parallel;
use crate::quadratic::{gram::MAX_POINTS, pairing};
use crate::variable::Variable;
use std::sync::OnceLock;

/// The linear HSIC holds 512 bytes a cell.
const MAX_JOINT_CELLS: usize = 1 << 22;
/// Permutations are refused past this estimate of their work, an hour on one thread.
const MAX_NANOS: f64 = 3.6e12;

pub struct Statistic<'a> {
    pub x: &'a Variable<'a>,
    pub y: &'a Variable<'a>,
    pub criterion: Criterion,
    pub roles: [Role; 2],
    /// The observed correlation, where the statistic's pass over the rows gave it for free.
    pub correlation: OnceLock<f64>,
    linear: bool,
    /// Roughly what one evaluation costs.
    nanos: usize,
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
            linear: linear_nanos.is_some(),
            nanos: linear_nanos.unwrap_or(quadratic_nanos),
        })
    }

    pub fn observed(&self) -> Result<Parts> {
        if self.linear {
            return self.linear_parts(&self.y.columns[0]);
        }
        pairing::parts(self.x.gram(self.roles[0])?, self.y.gram(self.roles[1])?, self.criterion)
    }

    /// `observed`, for a caller that will ask for both sides' invariants next.
    pub fn observed_for_moments(&self) -> Result<Parts> {
        let Self { x, y, roles, .. } = *self;
        if x.single().or(y.single()).is_some() {
            return self.observed();
        }
        let (parts, [of_x, of_y]) =
            pairing::parts_and_invariants(x.gram(roles[0])?, y.gram(roles[1])?, self.criterion)?;
        x.keep(roles[0], of_x);
        y.keep(roles[1], of_y);
        Ok(parts)
    }

    /// The statistic with y's rows shuffled, once per resample.
    pub fn permuted(&self, resamples: Resamples) -> Result<Vec<f64>> {
        refuse_past_limit(resamples, self.x.rows(), self.nanos)?;
        parallel::map(resamples.count, self.nanos, |index| {
            let parts = if self.linear {
                let y = &self.y.columns[0];
                let mut values = y.raw().to_vec();
                resamples.shuffle(index, &mut values);
                self.linear_parts(&y.with_values(&values))?
            } else {
                let mut order: Vec<usize> = (0..self.y.rows()).collect();
                resamples.shuffle(index, &mut order);
                let moved = self.y.gram(self.roles[1])?.select(&order, vec![1.0; order.len()]);
                pairing::parts(self.x.gram(self.roles[0])?, &moved, self.criterion)?
            };
            Ok(parts.iter().sum())
        })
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

pub fn refuse_past_limit(resamples: Resamples, rows: usize, nanos: usize) -> Result<()> {
    let most = (MAX_NANOS / nanos as f64) as usize;
    if resamples.count > most {
        return Err(Error::TooLarge(format!(
            "n_resamples={} on {rows} rows is over an hour of work: use at most {most}, or lingic.test with null=\"moments\"",
            resamples.count
        )));
    }
    Ok(())
}
