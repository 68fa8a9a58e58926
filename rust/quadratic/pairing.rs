//! Sums over the entries of x's and y's Gram matrices together.

use super::gram::{Gram, Row, Strip, map_shares};
use crate::criterion::{Criterion, Parts};
use crate::error::Result;
use crate::simd::{Block, add_scaled, dot, load, splat, vectorized};
use fearless_simd::prelude::*;

/// Twice the total of `sum` over the rows: the sum over both sides of the diagonal.
fn off_diagonal<const N: usize>(
    x: &Gram,
    y: &Gram,
    sum: impl Fn(&Row, &Row) -> [f64; N] + Sync,
) -> Result<[f64; N]> {
    let shares = map_shares(x.points, x.nanos_per_entry() + y.nanos_per_entry(), |rows| {
        let (mut x_strip, mut y_strip, mut totals) = (Strip::default(), Strip::default(), [0.0; N]);
        for place in rows {
            let (i, from) = place?;
            let sums = sum(&x.fill(i, from, &mut x_strip), &y.fill(i, from, &mut y_strip));
            totals = std::array::from_fn(|k| totals[k] + 2.0 * sums[k]);
        }
        Ok(totals)
    })?;
    Ok(std::array::from_fn(|k| shares.iter().map(|totals| totals[k]).sum()))
}

pub fn parts(x: &Gram, y: &Gram, criterion: Criterion) -> Result<Parts> {
    let sum = |x: &Row, y: &Row| {
        let direction = |own: &Row, other: &Row| {
            let against = |entries: &[Block]| dot(own.gaussian.as_flattened(), entries.as_flattened());
            if criterion == Criterion::Hsic {
                return [against(other.gaussian), 0.0];
            }
            let mean = 2.0 * against(other.products);
            [mean, against(other.polynomial) - mean]
        };
        let ([a, b], [c, d]) =
            (direction(x, y), if criterion == Criterion::Lingic { direction(y, x) } else { [0.0; 2] });
        [a, b, c, d]
    };
    let mut totals = off_diagonal(x, y, sum)?;
    let diagonals = [x, y].map(|gram| (gram.diagonals(), gram.norms()));
    let [x_diagonal, y_diagonal] = diagonals.each_ref().map(|([gaussian, polynomial], norms)| Row {
        gaussian: gaussian.as_chunks().0,
        polynomial: polynomial.as_chunks().0,
        products: norms.as_chunks().0,
    });
    add_scaled(&mut totals, 1.0, &sum(&x_diagonal, &y_diagonal));
    // Each part is a squared norm, so only rounding can make it negative.
    Ok(totals.map(|total| total.max(0.0) / (x.points as f64).powi(2)))
}

/// The off-diagonal sum of `M1 + M2 + M3` in Theorem 4.7, or of `M1` alone for one way.
pub fn squared_products(x: &Gram, y: &Gram, criterion: Criterion) -> Result<f64> {
    let reverse = f64::from(criterion == Criterion::Lingic);
    let [total] = off_diagonal(x, y, |x, y| {
        vectorized!(|simd| {
            let mut total = splat(simd, 0.0);
            for ((kx, lx), (ky, ly)) in
                x.gaussian.iter().zip(x.polynomial).zip(y.gaussian.iter().zip(y.polynomial))
            {
                let product =
                    (load(simd, ky) * load(simd, lx)).mul_add(reverse, load(simd, kx) * load(simd, ly));
                total = product.mul_add(product, total);
            }
            [total.reduce_sum()]
        })
    })?;
    Ok(total)
}
