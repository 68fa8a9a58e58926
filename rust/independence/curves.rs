//! Whether a linear fit is enough. A curve in the conditioning columns, or a spread that changes with
//! them, misleads a test only if x and y share it.

use super::Nonlinear;
use crate::data::{Column, Groups};
use crate::null::Tail;
use crate::regression::{Design, Pair, Rows, Strip, Sweep};
use crate::runtime::Result;
use crate::runtime::simd::{dot, vectorized};

/// Weaker evidence, about a p-value of 0.2, misleads nobody.
const LEAST_STRENGTH: f64 = 0.8;
/// What is shared must shift the normal score by this much, and by this share of the evidence.
const LEAST_SHIFT: f64 = 0.3;
const LEAST_SHARE: f64 = 0.12;
/// With more conditioning columns, only the two linear fits get curves and products.
const MOST_COLUMNS: usize = 8;

/// The nonlinear test's smallest tail and the number of them, if the linear test's evidence is in doubt.
pub fn floor(pair: &Pair, strength: f64) -> Result<Option<(Tail, usize)>> {
    let [x, y, given] = pair.source;
    let pairs = || (0..x.len()).flat_map(|i| (0..y.len()).map(move |j| (i, j)));
    let mut doubted = false;
    for (i, j) in pairs().filter(|_| strength > LEAST_STRENGTH) {
        doubted = doubted
            || share_a_curve(
                pair,
                [(&pair.fit.slopes[i], &pair.x[i]), (&pair.fit.slopes[x.len() + j], &pair.y[j])],
                strength,
            )?;
    }
    let tails = pairs().filter(|_| doubted).map(|(i, j)| Ok(Nonlinear.judge(&x[i], &y[j], given)?.0.tails));
    let tails = tails.collect::<Result<Vec<_>>>()?.concat();
    let strongest = tails.iter().max_by(|a, b| a.strength().total_cmp(&b.strength()));
    Ok(doubted.then(|| (strongest.copied().unwrap_or(Tail::Counted(1.0)), tails.len())))
}

/// Each side is a column's slopes and its residual.
fn share_a_curve(pair: &Pair, sides: [(&[f64], &Column); 2], strength: f64) -> Result<bool> {
    let (basis, n) = (&pair.fit.given, sides[0].1.rows());
    let numeric = Vec::from_iter(pair.source[2].iter().filter(|column| !column.scale.is_category));
    let curved = if numeric.len() > MOST_COLUMNS { &[][..] } else { &numeric[..] };
    // Each side's linear fit, as weights of norm 1 on the directions.
    let fits = sides.iter().take(if basis.directions.len() > 1 && !numeric.is_empty() { 2 } else { 0 });
    let norm = |slopes: &[f64]| dot(slopes, slopes).sqrt().max(1e-100);
    let fits = Vec::from_iter(
        fits.map(|(slopes, _)| Vec::from_iter(slopes.iter().map(|slope| slope / norm(slopes)).enumerate())),
    );
    let (linear, bent) = (1 + basis.directions.len(), curved.len() + fits.len());
    let products = Vec::from_iter((0..curved.len()).flat_map(|i| (0..i).map(move |j| (i, j))));
    let first = linear + 3 * bent + products.len();

    let fill = |rows: std::ops::Range<usize>, strips: &mut [Strip]| {
        vectorized!(|_| {
            strips[0].0.fill(1.0);
            strips[1..]
                .iter_mut()
                .zip(&basis.directions)
                .for_each(|(strip, values)| strip.copy(&values[rows.clone()]));
            for (k, fit) in fits.iter().enumerate() {
                strips[linear + 3 * k] = Strip::combination(&strips[1..], fit);
            }
            let place = |k: usize| linear + 3 * (fits.len() + k);
            for (k, column) in curved.iter().enumerate() {
                column.read(rows.clone(), &mut strips[place(k)].0);
            }
            for (k, &(i, j)) in products.iter().enumerate() {
                strips[linear + 3 * bent + k] = strips[place(i)].zip(&strips[place(j)], |a, b| a * b);
            }
            for powers in strips[linear..][..3 * bent].as_chunks_mut::<3>().0 {
                // Single precision is several times as quick at roots, and any such curve will do.
                powers[0] = powers[0].map(|t| t * f64::from((1.0 + 0.5 * (t * t) as f32).sqrt().recip()));
                powers[1] = powers[0].map(|s| s * s);
                powers[2] = powers[0].map(|s| s * s * s);
            }
            for ((_, residual), features) in sides.iter().zip(strips[first..].as_chunks_mut::<2>().0) {
                residual.read(rows.clone(), &mut features[0].0);
                features[1] = features[0].map(f64::abs);
            }
        })
    };
    // Only a large curve could explain strong evidence, and a few of the rows show that.
    let step = ((strength * strength / 400.0) as usize).clamp(1, n / 700 + 1);
    let (mut fit, _) =
        Sweep::normalized(Design::new(Rows { count: n, step }, first + 4, None, fill)?.products(0)?);
    fit.toggle(0);
    let before = fit.clone();
    let columns = fit.bring_in((1..first).take(n / 5), 1e-6).len();
    let (used, least) = ((n / step) as f64, LEAST_SHIFT.max(LEAST_SHARE * strength));
    let explained = |a: usize, b: usize| {
        (before.at(a, b) - fit.at(a, b)) / (before.at(a, a) * before.at(b, b)).sqrt().max(1e-12)
    };
    let is_shared = |(a, b): (usize, usize)| {
        // What the fit explains of a real dependence by chance is no curve.
        let chance =
            columns as f64 / used * fit.at(a, b) / (before.at(a, a) * before.at(b, b)).sqrt().max(1e-12);
        let shared = (explained(a, b) - chance).abs();
        shared * used.sqrt() > 2.0 * explained(a, a).max(explained(b, b)).sqrt()
            && shared * (n as f64).sqrt() > least
    };
    let in_columns =
        [(0, 2), (0, 3), (1, 2), (1, 3)].map(|(a, b)| (first + a, first + b)).into_iter().any(is_shared);
    Ok(in_columns
        || basis.groups.as_ref().map_or(Ok(false), |groups| share_a_spread(groups, sides, least))?)
}

/// The same for the many groups that have no columns.
fn share_a_spread(groups: &Groups, sides: [(&[f64], &Column); 2], least: f64) -> Result<bool> {
    let mut sizes = [sides[0].1.standardized()?, sides[1].1.standardized()?];
    sizes.iter_mut().flatten().for_each(|value| *value = value.abs());
    let correlation = |[a, b]: &[Vec<f64>; 2]| {
        Ok(crate::regression::correlation(&Column::new(a)?, &Column::new(b)?)?.value)
    };
    let overall = correlation(&sizes)?;
    sizes.iter_mut().for_each(|values| groups.centre(values));
    Ok((overall - correlation(&sizes)?).abs() * (groups.codes.len() as f64).sqrt() > least)
}
