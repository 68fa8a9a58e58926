//! A conditional test for curved effects, in linear time.
//!
//! Each side gives a few features of its residual's ranks, less what a smooth basis of the conditioning
//! columns explains. The statistic is the squared norm of the features' cross products. Its null is a
//! weighted chi-squared, whose weights come from the products' own covariance.

mod basis;

use super::{Outcome, Query, Test};
use crate::data::{Column, Groups, Ranks, normal_score};
use crate::null::gamma::three_moment;
use crate::null::moments::Moments;
use crate::regression::{Design, Fill, Rows, Strip, Sweep, Weights, remove, without_wild_rows};
use crate::runtime::simd::{dot, vectorized};
use crate::runtime::{Error, Result, memory, parallel};
use basis::{Basis, OWN_BUMPS};
use ndarray::Array2;
use std::ops::Range;

/// Of the normal score, its size, the rank's cube and a wave in the rank.
const WEIGHTS: [f64; 4] = [1.0, 0.8, 0.3, 0.15];
/// A side with no more values than this is ranked as it is. Its residual's ranks would add only noise.
const FEW_VALUES: usize = 8;
/// A function that adds less than this share of its variance is left out.
const REDUNDANT: f64 = 1e-7;
/// With more products, their covariance is taken as diagonal.
const MOST_PRODUCTS: usize = 64;
const MOST_LABELS: usize = 200;

pub struct Nonlinear;

impl Test for Nonlinear {
    fn run(&self, query: Query) -> Result<Outcome> {
        without_wild_rows(query.columns, 2, |[x, y, given], outliers| {
            let (outcome, tested) = self.judge(&x[0], &y[0], given)?;
            match &tested {
                Some([x, y]) => {
                    query.finish(Outcome { outliers, ..outcome }, &Column::new(x)?, &Column::new(y)?)
                }
                None => Ok(outcome),
            }
        })
    }

    fn nanos(&self, rows: usize) -> usize {
        20_000 + 300 * rows
    }
}

/// The smooth basis, swept once for each side.
struct Smoother<'a> {
    basis: &'a Basis,
    directions: Vec<Vec<(usize, f64)>>,
    rows: usize,
    width: usize,
    /// Per side and function in use, its row of the inverse of the functions' products.
    inverses: [Vec<(usize, Weights)>; 2],
}

impl<'a> Smoother<'a> {
    /// Replaces `values`, which are the standardised `sides`, with their residuals.
    fn new(basis: &'a Basis, sides: [&Column; 2], values: &mut [Vec<Vec<f64>>; 2]) -> Result<Self> {
        let directions = basis.directions(sides)?;
        let width = basis.width + OWN_BUMPS * directions.len();
        let mut smoother =
            Self { basis, directions, rows: sides[0].rows(), width, inverses: Default::default() };
        let products = smoother.design(&[&values[0][0], &values[1][0]])?.products(0)?;
        let (mut shared, norms) = Sweep::normalized(products.clone());
        let common = shared.bring_in(0..basis.width, REDUNDANT);
        smoother.inverses = [0, 1].map(|side| {
            let (mut fit, own) = (shared.clone(), (basis.width + side * OWN_BUMPS..width).take(OWN_BUMPS));
            let used = [&common[..], &fit.bring_in(own, REDUNDANT)].concat();
            let row =
                |&i: &usize| (i, used.iter().map(|&j| (j, fit.at(i, j) / (norms[i] * norms[j]))).collect());
            used.iter().map(row).collect()
        });
        smoother.remove_from(values, Some(products))?;
        Ok(smoother)
    }

    /// The functions, and then `extra` columns.
    fn design(&self, extra: &[&[f64]]) -> Result<Design<'a, impl Fill>> {
        Design::new(
            Rows::all(self.rows),
            self.width + extra.len(),
            self.basis.groups.as_ref(),
            move |rows: Range<usize>, strips: &mut [Strip]| {
                self.basis.fill(rows.clone(), strips, &self.directions);
                strips[self.width..]
                    .iter_mut()
                    .zip(extra)
                    .for_each(|(strip, values)| strip.copy(&values[rows.clone()]));
            },
        )
    }

    /// Replaces each side's columns with their residuals.
    fn remove_from(&self, sides: &mut [Vec<Vec<f64>>; 2], products: Option<Array2<f64>>) -> Result<()> {
        let columns = Vec::from_iter(sides.iter().flatten().map(Vec::as_slice));
        let design = self.design(&columns)?;
        let products = products.map_or_else(|| design.products(self.width), Ok)?;
        let weights = Vec::from_iter((0..columns.len()).map(|column| {
            let (place, inverse) =
                (self.width + column, &self.inverses[usize::from(column >= sides[0].len())]);
            let slope = |row: &[(usize, f64)]| {
                row.iter().map(|&(j, entry)| entry * products[[place, j]]).sum::<f64>()
            };
            Vec::from_iter(inverse.iter().map(|(i, row)| (*i, -slope(row))).chain([(place, 1.0)]))
        }));
        let start = || vec![Vec::new(); weights.len()];
        let shares = design.fold(self.width * weights.len() / 16, start, |out, rows, strips| {
            out.iter_mut()
                .zip(&weights)
                .for_each(|(out, weights)| out.extend(&Strip::combination(strips, weights).0[..rows.len()]));
        })?;
        drop(design);
        for (column, values) in sides.iter_mut().flatten().enumerate() {
            values.clear();
            shares.iter().for_each(|share| values.extend(&share[column]));
        }
        Ok(())
    }

    /// Per row, one less its leverage.
    fn freedoms(&self) -> Result<Vec<f64>> {
        let (inverse, n) = (&self.inverses[0], self.rows);
        // With many rows to a function, the mean does as well and saves most of the time.
        let mut freedoms = if n > 25 * inverse.len() {
            memory::filled(1.0 - inverse.len() as f64 / n as f64, n)?
        } else {
            let halves = Vec::from_iter(inverse.iter().map(|(i, row)| {
                (
                    *i,
                    Vec::from_iter(
                        row.iter()
                            .filter(|(j, _)| j <= i)
                            .map(|&(j, entry)| (j, entry * if j < *i { 2.0 } else { 1.0 })),
                    ),
                )
            }));
            let shares = self.design(&[])?.fold(
                inverse.len().pow(2) / 32,
                Vec::new,
                |out: &mut Vec<f64>, rows, strips| {
                    let mut left = Strip::ZERO.map(|_| 1.0);
                    vectorized!(|_| for (i, row) in &halves {
                        left = left
                            .zip(&Strip::combination(strips, row).zip(&strips[*i], |a, b| a * b), |a, b| {
                                a - b
                            });
                    });
                    out.extend(&left.0[..rows.len()]);
                },
            )?;
            shares.concat()
        };
        if let Some(groups) = &self.basis.groups {
            freedoms
                .iter_mut()
                .zip(&groups.codes)
                .for_each(|(free, &code)| *free -= groups.counts[code as usize].recip());
        }
        Ok(freedoms)
    }
}

impl Nonlinear {
    /// With the outcome come the first feature of each side, unless one has none.
    pub(super) fn judge(
        &self,
        x: &Column,
        y: &Column,
        given: &[Column],
    ) -> Result<(Outcome, Option<[Vec<f64>; 2]>)> {
        let (n, sides) = (x.rows(), [x.loosely_clipped(2.0)?, y.loosely_clipped(2.0)?]);
        let mut outcome = Outcome { rows: n, ..Outcome::default() };
        let basis = Basis::new(given, n)?;
        let is_given = basis.width > 1 || basis.groups.is_some();
        let mut values = [vec![sides[0].standardized()?], vec![sides[1].standardized()?]];
        let smoother = Smoother::new(&basis, sides.each_ref(), &mut values)?;
        if values.iter().any(|side| dot(&side[0], &side[0]) < 1e-12 * n as f64) {
            return Ok((outcome, None));
        }
        let mut features =
            parallel::both(40 * n.min(12_000), |side| features(&sides[side], &values[side][0]))?;
        let sizes =
            features.each_ref().map(|side| Vec::from_iter(side.iter().map(|values| dot(values, values))));
        smoother.remove_from(&mut features, None)?;
        let [x, y] = [0, 1].map(|side| {
            orthonormal(std::mem::take(&mut features[side]), &sizes[side], sides[side].scale.is_category)
        });
        if x.is_empty() || y.is_empty() {
            return Ok((outcome, None));
        }
        let pairs = Vec::from_iter(x.iter().flat_map(|a| y.iter().map(move |b| (a, b))));
        outcome.statistic = pairs.iter().map(|(a, b)| dot(a, b).powi(2)).sum::<f64>() / n as f64;
        let freedoms = smoother.freedoms()?;
        let [first, second, third] = if is_given && pairs.len() <= MOST_PRODUCTS {
            let fill = |rows: Range<usize>, strips: &mut [Strip]| {
                vectorized!(|_| {
                    let mut scales = Strip::ZERO;
                    scales.copy(&freedoms[rows.clone()]);
                    let scales = scales.map(|free| free.max(0.02).sqrt().recip());
                    for (strip, (a, b)) in strips.iter_mut().zip(&pairs) {
                        let terms = a[rows.clone()].iter().zip(&b[rows.clone()]).zip(&scales.0);
                        strip.0.iter_mut().zip(terms).for_each(|(out, ((a, b), scale))| *out = a * b * scale);
                    }
                })
            };
            let covariance: Array2<f64> =
                Design::new(Rows::all(n), pairs.len(), None, fill)?.products(0)? / n as f64;
            let square = covariance.dot(&covariance);
            [covariance.diag().sum(), square.diag().sum(), (square * covariance).sum()]
        } else {
            // The features are uncorrelated, so their products nearly are. Their sizes may still go together.
            let sizes = |side: &[Vec<f64>]| {
                Vec::from_iter((0..n).map(|row| side.iter().map(|values| values[row].powi(2)).sum::<f64>()))
            };
            let traces = |power: i32| {
                [&x, &y]
                    .map(|side| {
                        side.iter().map(|values| (dot(values, values) / n as f64).powi(power)).sum::<f64>()
                    })
                    .iter()
                    .product::<f64>()
            };
            let observed = || {
                sizes(&x)
                    .iter()
                    .zip(sizes(&y))
                    .zip(&freedoms)
                    .map(|((a, b), free)| a * b / free.max(0.02))
                    .sum::<f64>()
                    / n as f64
            };
            let factor = if is_given { observed() / traces(1) } else { n as f64 / (n - 1) as f64 };
            [1, 2, 3].map(|power| traces(power) * factor.powi(power))
        };
        outcome.tails = three_moment(
            outcome.statistic,
            Moments { mean: first, variance: 2.0 * second, third: 8.0 * third },
        );
        outcome.tails.truncate(1);
        Ok((outcome, x.into_iter().zip(y).next().map(<[_; 2]>::from)))
    }
}

fn features(column: &Column, residual: &[f64]) -> Result<Vec<Vec<f64>>> {
    if column.scale.is_category {
        let groups = Groups::new(column)?;
        if groups.counts.len() > MOST_LABELS {
            return Err(Error::TooLarge(format!(
                "a category may have up to {MOST_LABELS} labels, unless it is in given; got {}. Merge the rare ones",
                groups.counts.len()
            )));
        }
        return groups.indicators().collect();
    }
    let ranks = if column.levels(FEW_VALUES).is_some() {
        Ranks::new(&column.standardized()?)?
    } else {
        Ranks::new(residual)?
    }
    .values;
    let scores = memory::collect(ranks.iter().map(|&rank| normal_score(rank)))?;
    let wave = |rank: &f64| {
        let side = (2.0 * rank.abs() - 1.0).abs();
        side * side * (3.0 - 2.0 * side)
    };
    let sizes = memory::collect(scores.iter().map(|score| score.abs()))?;
    Ok(vec![
        scores,
        sizes,
        memory::collect(ranks.iter().map(|rank| rank.powi(3)))?,
        memory::collect(ranks.iter().map(wave))?,
    ])
}

/// Uncorrelated features, each with its weight as its spread. `sizes` are their sums of squares before any fit.
fn orthonormal(features: Vec<Vec<f64>>, sizes: &[f64], is_category: bool) -> Vec<Vec<f64>> {
    let mut kept: Vec<(Vec<f64>, f64)> = Vec::new();
    for (index, mut values) in features.into_iter().enumerate() {
        for (earlier, norm) in &kept {
            remove(&mut values, earlier, *norm);
        }
        let (squares, weight) = (dot(&values, &values), if is_category { 1.0 } else { WEIGHTS[index] });
        if squares > 1e-9 * sizes[index] {
            let norm = weight * weight * values.len() as f64;
            let scale = (norm / squares).sqrt();
            values.iter_mut().for_each(|value| *value *= scale);
            kept.push((values, norm));
        }
    }
    kept.into_iter().map(|(values, _)| values).collect()
}
