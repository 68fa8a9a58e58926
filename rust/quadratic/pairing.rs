//! Sums over the entries of x's and y's Gram matrices together.

use super::gram::{Gram, Row, map_shares};
use crate::criterion::{Criterion, Parts};
use crate::error::Result;
use crate::simd::{add_scaled, dot, load, splat, vectorized};
use fearless_simd::prelude::*;

/// Twice the total of `sum` over the rows: the sum over both sides of the diagonal.
fn off_diagonal<const N: usize>(
    x: &Gram,
    y: &Gram,
    sum: impl Fn(&Row, &Row) -> [f64; N] + Sync,
) -> Result<[f64; N]> {
    let shares = map_shares(x.points, x.nanos_per_entry() + y.nanos_per_entry(), |rows| {
        let (mut x_row, mut y_row, mut totals) = (Row::default(), Row::default(), [0.0; N]);
        for i in rows {
            let i = i?;
            x.fill(i, &mut x_row);
            y.fill(i, &mut y_row);
            add_scaled(&mut totals, 2.0, &sum(&x_row, &y_row));
        }
        Ok(totals)
    })?;
    Ok(std::array::from_fn(|k| shares.iter().map(|totals| totals[k]).sum()))
}

pub fn parts(x: &Gram, y: &Gram, criterion: Criterion) -> Result<Parts> {
    let sum = |x: &Row, y: &Row| {
        let direction = |own: &Row, other: &Row| {
            let against = |entries: &Vec<_>| dot(own.gaussian.as_flattened(), entries.as_flattened());
            if criterion == Criterion::Hsic {
                return [against(&other.gaussian), 0.0];
            }
            let mean = 2.0 * against(&other.products);
            [mean, against(&other.polynomial) - mean]
        };
        let ([a, b], [c, d]) =
            (direction(x, y), if criterion == Criterion::Lingic { direction(y, x) } else { [0.0; 2] });
        [a, b, c, d]
    };
    let mut totals = off_diagonal(x, y, sum)?;
    add_scaled(&mut totals, 1.0, &sum(&x.diagonal(), &y.diagonal()));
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
                x.gaussian.iter().zip(&x.polynomial).zip(y.gaussian.iter().zip(&y.polynomial))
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
