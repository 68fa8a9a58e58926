//! SCIT (Zhang, Zhou, Zhang and Guan, 2022): the similarity of two residuals against permutations.

use super::{Outcome, Query, Test};
use crate::data::{Column, Groups};
use crate::null::Tail;
use crate::null::permutation::{self, Resamples};
use crate::regression::{FixedEffects, Pair, remove};
use crate::runtime::simd::{LANES, dot, exp, load, splat, vectorized};
use crate::runtime::{Result, memory};
use fearless_simd::prelude::*;
use std::cmp::Ordering;

pub struct Scit {
    pub gamma: f64,
    pub standardize: bool,
    pub two_sided: bool,
    pub resamples: Resamples,
}

impl Test for Scit {
    fn run(&self, query: Query) -> Result<Outcome> {
        query.linear(|pair| self.judge(pair))
    }

    fn nanos(&self, rows: usize) -> usize {
        4 * rows * self.resamples.count
    }
}

/// Each shuffle is regressed on the `effects` and the orthogonal `columns`, as the observed residual was
/// (Freedman and Lane, 1983). It stays within the `strata`, if there are any.
#[derive(Default)]
struct Refit<'a> {
    effects: Option<&'a FixedEffects>,
    columns: &'a [&'a [f64]],
    strata: Option<&'a [Vec<usize>]>,
}

/// Shuffles among rows with the same conditioning values are exact, however those act. Failing that, they
/// stay within the finest category: a fit on small groups changes the residual's shape.
fn strata(pair: &Pair) -> Option<Vec<Vec<usize>>> {
    const MOST_CELLS: usize = 64;
    let given = pair.source[2];
    if given.is_empty() {
        return None;
    }
    let cells = Groups::of_rows(given, MOST_CELLS.min(pair.x[0].rows() / 5));
    let finest = || pair.fit.given.effects.as_ref()?.categories.iter().max_by_key(|own| own.counts.len());
    cells.as_ref().or_else(finest).map(Groups::rows)
}

impl Scit {
    /// The statistic is equation 18.
    fn judge(&self, pair: &Pair) -> Result<Outcome> {
        let (x, y) = (&pair.x[0], &pair.y[0]);
        let outcome = Outcome { rows: x.rows(), ..Outcome::default() };
        if x.is_constant() || y.is_constant() {
            return Ok(outcome);
        }
        let mut sides = [(x.standardized()?, x.scale), (y.standardized()?, y.scale)];
        // The data decide which side is shuffled, so swapping the arguments changes nothing.
        if compare_shapes(&sides[0].0, &sides[1].0).is_gt() {
            sides.swap(0, 1);
        }
        for (values, scale) in sides.iter_mut().filter(|_| !self.standardize) {
            values.iter_mut().for_each(|value| *value *= scale.spread());
        }
        let [a, b] = sides.each_ref().map(|(values, _)| &values[..]);
        let given = Vec::from_iter(pair.fit.given.directions.iter().map(Vec::as_slice));
        let effects = pair.fit.given.effects.as_ref();
        let strata = strata(pair).filter(|_| self.two_sided);
        let reading = |a: &[f64], b: &[f64], refit: &[&[f64]]| {
            self.permutation_test(a, b, Refit { effects, columns: refit, strata: strata.as_deref() }, 1.0)
        };
        let readings = if !self.two_sided {
            vec![self.permutation_test(a, b, Refit::default(), pair.fit.freedom(a.len()).sqrt())?]
        } else if pair.is_residual_pair(None)? {
            // Either side may be the other's residual, so both readings must reject.
            vec![reading(a, b, &[&given[..], &[a]].concat())?, reading(b, a, &[&given[..], &[b]].concat())?]
        } else {
            vec![reading(a, b, &given)?]
        };
        Ok(Outcome {
            statistic: readings[0].0,
            tails: readings.iter().map(|(_, tail)| *tail).collect(),
            ..outcome
        })
    }

    fn permutation_test(
        &self,
        fixed: &[f64],
        moving: &[f64],
        Refit { effects, columns: refit, strata }: Refit,
        shrink: f64,
    ) -> Result<(f64, Tail)> {
        let Self { gamma, two_sided, resamples, .. } = *self;
        let nanos = (4 + refit.len() / 4) * fixed.len();
        let (size, norms) =
            (dot(moving, moving), Vec::from_iter(refit.iter().map(|column| dot(column, column))));
        // Entry 0 is the observed pairing.
        let similarities = resamples.map(fixed.len(), nanos, 1, |index| {
            let mut values = memory::copy(moving)?;
            if index > 0 {
                match strata {
                    Some(strata) => resamples.shuffle_within(index, &mut values, strata),
                    None => resamples.shuffle(index, &mut values),
                }
                effects.map_or(Ok(()), |effects| effects.remove_from(&mut values))?;
                for (column, &norm) in refit.iter().zip(&norms) {
                    remove(&mut values, column, norm);
                }
                if effects.is_some() || !refit.is_empty() {
                    let stretch = (size / dot(&values, &values)).sqrt().min(1e6);
                    values.iter_mut().for_each(|value| *value *= stretch);
                }
            }
            Ok([
                similarity(fixed, &values, 1.0, gamma),
                if two_sided { similarity(fixed, &values, -1.0, gamma) } else { 0.0 },
            ])
        })?;
        let [same, opposite] =
            [0, 1].map(|sign| z_scores(similarities.iter().map(|pair| pair[sign]).collect()));
        let scores: Vec<f64> = if two_sided {
            same.iter().zip(&opposite).map(|(a, b)| a.abs().max(b.abs())).collect()
        } else {
            same
        };
        Ok((similarities[0][0], permutation::tail(shrink * scores[0], &scores[1..])))
    }
}

/// Orders standardised columns by their first real difference, whatever their signs.
fn compare_shapes(a: &[f64], b: &[f64]) -> Ordering {
    const NOISE: f64 = 1e-4;
    let sign =
        |values: &[f64]| values.iter().find(|value| value.abs() > NOISE).map_or(1.0, |value| value.signum());
    let (a_sign, b_sign) = (sign(a), sign(b));
    let difference =
        a.iter().zip(b).map(|(a, b)| a * a_sign - b * b_sign).find(|difference| difference.abs() > NOISE);
    difference.map_or(Ordering::Equal, |difference| difference.total_cmp(&0.0))
}

/// All zero if the values differ by rounding alone.
fn z_scores(values: Vec<f64>) -> Vec<f64> {
    let informative = |column: &Column| column.scale.rounding < 1e-5;
    Column::new(&values)
        .ok()
        .filter(informative)
        .and_then(|column| column.standardized().ok())
        .unwrap_or_else(|| vec![0.0; values.len()])
}

/// `mean(exp(-gamma (a - sign b)^2))`
fn similarity(a: &[f64], b: &[f64], sign: f64, gamma: f64) -> f64 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    // Infinitely far from zero, the padding adds nothing.
    let (mut a_last, mut b_last) = ([f64::INFINITY; LANES], [0.0; LANES]);
    a_last[..a_rest.len()].copy_from_slice(a_rest);
    b_last[..b_rest.len()].copy_from_slice(b_rest);
    vectorized!(|simd| {
        let mut total = splat(simd, 0.0);
        for (a, b) in a_blocks.iter().zip(b_blocks).chain([(&a_last, &b_last)]) {
            let difference = load(simd, b).mul_add(-sign, load(simd, a));
            total += exp(simd, difference * difference * -gamma);
        }
        total.reduce_sum() / a.len() as f64
    })
}
