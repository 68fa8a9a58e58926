//! SCIT (Zhang, Zhou, Zhang and Guan, 2022): the similarity of two residuals against permutations.

use crate::column::Column;
use crate::error::Result;
use crate::null::permutation::{self, Resamples};
use crate::parallel;
use crate::regression::{correlation, freedom_factor, is_uncorrelated, with_residuals};
use crate::simd::{LANES, add_scaled, dot, exp, load, splat, vectorized};
use crate::statistic::refuse_past_limit;
use fearless_simd::prelude::*;
use std::cmp::Ordering;

#[derive(Clone, Copy)]
pub struct Settings {
    pub gamma: f64,
    pub standardize: bool,
    pub two_sided: bool,
    pub resamples: Resamples,
}

/// Equation 18 and its p-value.
pub fn scit(x: &Column, y: &Column, given: &[Column], settings: Settings) -> Result<(f64, f64)> {
    let units = [x.spread(), y.spread()];
    with_residuals(&[*x], &[*y], given, |x, y, given| {
        if x[0].is_constant() || y[0].is_constant() {
            return Ok((0.0, 1.0));
        }
        let mut pair = [(&x[0], units[0]), (&y[0], units[1])].map(|(residual, unit)| {
            let scale = if given.is_empty() { unit } else { unit * residual.spread() };
            (residual.standardized(), if settings.standardize { 1.0 } else { scale })
        });
        // The data decide which side is shuffled, so swapping the arguments changes nothing.
        if compare_shapes(&pair[0].0, &pair[1].0).is_gt() {
            pair.swap(0, 1);
        }
        let [a, b] =
            pair.map(|(values, scale)| values.into_iter().map(|value| value * scale).collect::<Vec<_>>());
        if !settings.two_sided {
            return permutation_test(&a, &b, &[], freedom_factor(a.len(), given.len()).sqrt(), settings);
        }
        let given: Vec<&[f64]> = given.iter().map(Vec::as_slice).collect();
        if !is_uncorrelated(correlation(&x[0], &y[0])?, a.len()) {
            return permutation_test(&a, &b, &given, 1.0, settings);
        }
        // Either side may be the other's residual, so both readings must reject.
        let reading = |a: &[f64], b| permutation_test(a, b, &[&given[..], &[a]].concat(), 1.0, settings);
        let (statistic, pvalue) = reading(&a, &b)?;
        Ok((statistic, pvalue.max(reading(&b, &a)?.1)))
    })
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

/// Each shuffle is regressed on the orthogonal columns `refit`, as the observed residual was
/// (Freedman and Lane, 1983).
fn permutation_test(
    fixed: &[f64],
    moving: &[f64],
    refit: &[&[f64]],
    shrink: f64,
    settings: Settings,
) -> Result<(f64, f64)> {
    let Settings { gamma, two_sided, resamples, .. } = settings;
    let nanos = (4 + refit.len() / 4) * fixed.len();
    refuse_past_limit(resamples, fixed.len(), nanos)?;
    let (size, norms) = (dot(moving, moving), Vec::from_iter(refit.iter().map(|column| dot(column, column))));
    // Entry 0 is the observed pairing.
    let similarities = parallel::map(resamples.count + 1, nanos, |index| {
        let mut values = moving.to_vec();
        if index > 0 {
            resamples.shuffle(index, &mut values);
            for (column, norm) in refit.iter().zip(&norms) {
                let slope = dot(&values, column) / norm;
                add_scaled(&mut values, -slope, column);
            }
            if !refit.is_empty() {
                let stretch = (size / dot(&values, &values)).sqrt().min(1e6);
                values.iter_mut().for_each(|value| *value *= stretch);
            }
        }
        Ok([
            similarity(fixed, &values, 1.0, gamma),
            if two_sided { similarity(fixed, &values, -1.0, gamma) } else { 0.0 },
        ])
    })?;
    let [same, opposite] = [0, 1].map(|sign| z_scores(similarities.iter().map(|pair| pair[sign]).collect()));
    let scores: Vec<f64> = if two_sided {
        same.iter().zip(&opposite).map(|(a, b)| a.abs().max(b.abs())).collect()
    } else {
        same
    };
    Ok((similarities[0][0], permutation::pvalue(shrink * scores[0], &scores[1..])))
}

/// All zero if the values differ by rounding alone.
fn z_scores(values: Vec<f64>) -> Vec<f64> {
    let informative = |column: &Column| column.rounding < 1e-5;
    Column::new(&values)
        .ok()
        .filter(informative)
        .map_or_else(|| vec![0.0; values.len()], |column| column.standardized())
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
