//! Whether a linear fit is enough. A curve in the conditioning columns, or a spread that changes with
//! them, misleads a test only if x and y share it.
//!
//! Two quick fits of both residuals' `features` look for that: `polynomials` find a gentle curve in
//! few rows, and `cells` find any other shape.

mod cells;
mod polynomials;

use super::{Nonlinear, Outcome};
use crate::data::Column;
use crate::regression::{Pair, shared_products};
use crate::runtime::Result;
use std::array::from_fn;

/// Weaker evidence, about a p-value of 0.2, misleads nobody.
const LEAST_STRENGTH: f64 = 0.8;
/// What is shared must shift the normal score by this much, and by this share of the evidence.
const LEAST_SHIFT: f64 = 0.3;
const LEAST_SHARE: f64 = 0.25;
/// What shifts it by this much need stand out from chance only by this score.
const LARGE_SHIFT: f64 = 0.85;
const SCORE_IF_LARGE: f64 = 2.0;
/// As a normal score. A fit can have misled the test only about features that are this correlated.
const LEAST_CORRELATION: f64 = 1.25;

/// Both fits pull a column's tails in to this many standard deviations.
const BOUND: f64 = 1.42;

/// Those of x, then those of y.
const FEATURES: usize = 2 * OF_A_SIDE;
const OF_A_SIDE: usize = 3;
type Products = [[f64; FEATURES]; FEATURES];

/// A standardised residual, its size, and its sign softened. The last shows a skew that changes, as a coin's
/// does with its chance.
#[inline(always)]
fn features(residual: f64) -> [f64; OF_A_SIDE] {
    [residual, residual.abs(), residual.clamp(-0.5, 0.5)]
}

/// A column, its residual, and its slopes on the directions of the conditioning columns.
#[derive(Clone, Copy)]
struct Side<'a> {
    column: &'a Column<'a>,
    residual: &'a Column<'a>,
    slopes: &'a [f64],
}

/// A fit of the features on some of the rows.
struct Explained {
    /// The centred sums of products of the features, and of their fits.
    total: Products,
    fitted: Products,
    parameters: usize,
    rows: usize,
}

/// Two features' correlation, with the sign that makes it positive.
struct Shared {
    whole: f64,
    /// What lies in their fits, and that as a normal score.
    part: f64,
    score: f64,
}

/// The linear test's outcome, or the nonlinear test's p-value in it if a shared curve may have misled it.
pub fn allow_for(pair: &Pair, linear: Outcome) -> Result<Outcome> {
    let [x, y, given] = pair.source;
    let pairs = || (0..x.len()).flat_map(|i| (0..y.len()).map(move |j| (i, j)));
    let (strength, mut is_misled) = (linear.strength(), false);
    for (i, j) in pairs().filter(|_| strength > LEAST_STRENGTH) {
        let sides = [
            Side { column: &x[i], residual: &pair.x[i], slopes: &pair.fit.slopes[i] },
            Side { column: &y[j], residual: &pair.y[j], slopes: &pair.fit.slopes[x.len() + j] },
        ];
        is_misled = is_misled || share_a_curve(pair, sides, strength)?;
    }
    if !is_misled {
        return Ok(linear);
    }
    let mut outcomes = Vec::new();
    for (i, j) in pairs() {
        outcomes.push(Nonlinear.judge(&x[i], &y[j], given)?.0);
    }
    let curved_pairs = outcomes.len();
    let strongest = outcomes.into_iter().max_by(|a, b| a.strength().total_cmp(&b.strength()));
    let tails = strongest.map(|outcome| outcome.tails).unwrap_or_default();
    Ok(Outcome { tails, curved_pairs, ..linear })
}

fn share_a_curve(pair: &Pair, sides: [Side; 2], strength: f64) -> Result<bool> {
    let n = sides[0].residual.rows();
    // Only a large curve could explain strong evidence, and a few of the rows show that.
    let step = ((strength * strength / 100.0) as usize).clamp(1, n / 700 + 1);
    let (least_shift, root) = (LEAST_SHIFT.max(LEAST_SHARE * strength), (n as f64).sqrt());
    // A curve that can mislead stands out from chance more clearly the more rows and evidence there are.
    let least_score = (0.25 + 0.4 * (n as f64).ln() + 0.2 * (strength - 2.0).max(0.0)).min(3.3);
    let misleads = |fit: &Explained, features: usize| {
        let is_large = |Shared { whole, part, score }| {
            let stands_out = score > least_score || (part * root > LARGE_SHIFT && score > SCORE_IF_LARGE);
            stands_out && part * root > least_shift && whole * root > LEAST_CORRELATION
        };
        (0..features).any(|a| (0..features).any(|b| is_large(fit.shared(a, OF_A_SIDE + b))))
    };
    let (whole, parts) = polynomials::fit(pair, sides, step)?;
    Ok(misleads(&whole, OF_A_SIDE)
        || parts.iter().any(|fit| misleads(fit, 1))
        || share_a_product(pair.source[2], sides, step, least_shift)?
        || cells::any(pair.source[2], sides, step, |fit| misleads(fit, OF_A_SIDE))?)
}

/// Among more columns than `polynomials` takes, whether a product or a square shifts the score this much.
fn share_a_product(given: &[Column], sides: [Side; 2], step: usize, least_shift: f64) -> Result<bool> {
    let numeric = Vec::from_iter(given.iter().filter(|column| !column.scale.is_category));
    if numeric.len() <= polynomials::MOST_COLUMNS {
        return Ok(false);
    }
    let read = |column: &Column| column.every(step).standardized();
    let columns = numeric.into_iter().map(read).collect::<Result<Vec<_>>>()?;
    let (x, y) = (read(sides[0].residual)?, read(sides[1].residual)?);
    let found = shared_products(&Vec::from_iter(columns.iter().map(Vec::as_slice)), [&x, &y])?;
    let shared = found.iter().map(|product| product.size()).sum::<f64>() / x.len() as f64;
    Ok(shared * (sides[0].residual.rows() as f64).sqrt() > least_shift)
}

impl Explained {
    /// What it explains of what a `smaller` fit within it leaves.
    fn beyond(&self, smaller: &Self) -> Self {
        let less = |products: &Products| from_fn(|a| from_fn(|b| products[a][b] - smaller.fitted[a][b]));
        Self {
            total: less(&self.total),
            fitted: less(&self.fitted),
            parameters: self.parameters - smaller.parameters,
            rows: self.rows - smaller.parameters,
        }
    }

    fn shared(&self, a: usize, b: usize) -> Shared {
        let scaled = |products: &Products, a: usize, b: usize| {
            products[a][b] / (self.total[a][a] * self.total[b][b]).sqrt().max(1e-12)
        };
        let (whole, fitted) = (scaled(&self.total, a, b), |a, b| scaled(&self.fitted, a, b));
        // What a fit explains of a real dependence by chance is no curve.
        let left = self.rows.saturating_sub(self.parameters + 1).max(1);
        let chance = self.parameters as f64 / left as f64 * (whole - fitted(a, b));
        let part = (fitted(a, b) - chance) * whole.signum();
        let by_chance = self.parameters.max(1) as f64 / self.rows as f64;
        let variance = fitted(a, a).max(fitted(b, b)).max(by_chance) / left as f64;
        Shared { whole: whole.abs(), part, score: part / variance.sqrt() }
    }
}
