//! One side of a kernel test, with the work that does not depend on the other side done once.

use crate::data::Column;
use crate::kernel::binned::histogram::Histogram;
use crate::kernel::binned::hsic::Marginal;
use crate::kernel::binned::lingic::feature_slope;
use crate::kernel::binned::stand_ins::stand_ins;
use crate::kernel::criterion::{K, Role};
use crate::kernel::gram::invariants::{Invariants, TRIANGLE_ROWS, TRIANGLE_STAND_INS};
use crate::kernel::gram::matrices::{Gram, MAX_POINTS, Points};
use crate::regression::Basis;
use crate::runtime::{Error, Result};
use std::sync::OnceLock;

/// Up to this many rows, the rows themselves are as cheap as stand-ins, and exact.
const FEW_ROWS: usize = 32;
/// Stand-ins for a wider bandwidth would be too coarse for the polynomial kernel.
const WIDEST_STAND_INS: f64 = 1.0;

pub struct Variable<'a> {
    /// None of them is constant.
    pub columns: Vec<Column<'a>>,
    pub bandwidth: f64,
    /// The directions that were regressed out of the columns.
    pub given: &'a [Vec<f64>],
    pub memo: &'a Memo,
}

/// The work that belongs to one variable at one bandwidth.
#[derive(Default)]
pub struct Memo {
    stand_ins: OnceLock<Points>,
    marginal: OnceLock<Marginal>,
    // One per role.
    slopes: [OnceLock<Option<Vec<f64>>>; 4],
    grams: [OnceLock<Gram>; 4],
    invariants: [OnceLock<Invariants>; 4],
}

fn cached<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => compute().map(|value| cell.get_or_init(|| value)),
    }
}

impl<'a> Variable<'a> {
    /// The kernel on `p` columns is `sqrt(p)` times as wide as `bandwidth`.
    pub fn new(columns: &[Column<'a>], bandwidth: f64, memo: &'a Memo) -> Self {
        let columns = Vec::from_iter(columns.iter().filter(|column| !column.is_constant()).copied());
        Self { bandwidth: bandwidth * (columns.len() as f64).sqrt(), columns, given: &[], memo }
    }

    pub fn rows(&self) -> usize {
        self.columns[0].rows()
    }

    pub fn single(&self) -> Option<&Column<'a>> {
        (self.columns.len() == 1).then(|| &self.columns[0])
    }

    /// Saves a pass over the rows by taking the stand-ins from a histogram made for a statistic.
    pub fn reuse<const W: usize>(&self, histogram: &Histogram<W>) {
        if self.bandwidth <= WIDEST_STAND_INS {
            self.memo.stand_ins.get_or_init(|| stand_ins(histogram));
        }
    }

    pub fn marginal(&self) -> Result<&Marginal> {
        cached(&self.memo.marginal, || {
            let histogram = Histogram::unweighted(&self.columns[0], self.bandwidth)?;
            self.reuse(&histogram);
            Ok(Marginal::new(histogram))
        })
    }

    pub fn slope(&self, role: Role) -> Result<Option<&[f64]>> {
        cached(&self.memo.slopes[role as usize], || feature_slope(&self.columns[0], self.bandwidth, role))
            .map(Option::as_deref)
    }

    /// The Gram matrices of the rows.
    pub fn gram(&self, role: Role) -> Result<&Gram> {
        cached(&self.memo.grams[role as usize], || {
            if self.rows() > MAX_POINTS {
                return Err(Error::TooLarge(format!(
                    "null=\"asymptotic\", permutations of several columns, and over 30 columns as x or y take time \
                     quadratic in the rows and are limited to {MAX_POINTS} rows; got {}. Use the default null and \
                     fewer columns, or a random sample of the rows",
                    self.rows()
                )));
            }
            let points = Points {
                coordinates: self.columns.iter().map(Column::standardized).collect::<Result<_>>()?,
                weights: vec![1.0; self.rows()],
            };
            self.gram_of(&points, role)
        })
    }

    fn gram_of(&self, points: &Points, role: Role) -> Result<Gram> {
        let directions = match (role, &points.coordinates[..]) {
            (Role::Plain, _) => Vec::new(),
            (Role::Conditioned, _) => self.given.to_vec(),
            (Role::Residual, coordinates) => coordinates.to_vec(),
            (Role::Regressor, [values]) => {
                let scale = (self.rows() as f64 / (self.rows() - 1) as f64).sqrt();
                vec![values.iter().map(|value| value * scale).collect()]
            }
            (Role::Regressor, _) => Basis::new(&self.columns)?.directions,
        };
        Gram::new(points, self.bandwidth, role, &directions)
    }

    pub fn invariants(&self, role: Role) -> Result<&Invariants> {
        cached(&self.memo.invariants[role as usize], || {
            let Some(column) = self.single().filter(|_| self.rows() > FEW_ROWS) else {
                return Invariants::new(self.gram(role)?, TRIANGLE_ROWS);
            };
            if role == Role::Conditioned {
                // Stand-ins have no conditioning values. The plain null is a little wider, which is safe.
                return self.invariants(Role::Plain).cloned();
            }
            let points = cached(&self.memo.stand_ins, || {
                Ok(stand_ins(&Histogram::<0>::new(column, self.bandwidth.min(WIDEST_STAND_INS), |_, _| ())?))
            })?;
            if points.weights.len() > MAX_POINTS {
                return Err(self.too_narrow());
            }
            Invariants::new(&self.gram_of(points, role)?, TRIANGLE_STAND_INS)
        })
    }

    /// Whether its Gram matrices cost too much to ask about.
    fn is_large(&self) -> bool {
        self.single().is_none() && self.rows() > super::landmarks::EXACT_ROWS
    }

    /// Whether a linear fit leaves nothing of the Gaussian features, as with two values or one-hot columns.
    pub fn is_saturated(&self) -> Result<bool> {
        if self.is_large() {
            return Ok(crate::data::Groups::marked_by(&self.columns).is_some());
        }
        Ok(self.invariants(Role::Regressor)?.trace[K] < 0.01 * self.rows() as f64)
    }

    /// Whether the Gaussian features vary much less than on normal data, as with a spike or heavy tails.
    pub fn is_peaked(&self) -> Result<bool> {
        let normal = 1.0 - (1.0 + 2.0 / self.bandwidth.powi(2)).powf(-0.5 * self.columns.len() as f64);
        Ok(!self.is_large() && self.invariants(Role::Plain)?.trace[K] < 0.85 * normal * self.rows() as f64)
    }

    /// Keeps invariants that came from a statistic's pass over the Gram matrices.
    pub fn keep(&self, role: Role, invariants: Invariants) {
        self.memo.invariants[role as usize].get_or_init(|| invariants);
    }

    /// Roughly what `invariants` costs, once the stand-ins are known.
    pub fn invariant_nanos(&self) -> usize {
        self.memo.stand_ins.get().map_or(0, |points| 5 * points.weights.len().pow(2))
    }

    pub fn too_narrow(&self) -> Error {
        Error::TooLarge(format!(
            "bandwidth={} is too narrow for {} rows: use a wider one, or a random sample of the rows",
            self.bandwidth,
            self.rows()
        ))
    }
}
