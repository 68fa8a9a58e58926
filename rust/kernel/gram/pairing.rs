//! Sums over the entries of x's and y's Gram matrices together.

use super::invariants::{Invariants, TOTALS, TRIANGLE_ROWS, Tally};
use super::matrices::{Gram, Row, fold_strips};
use crate::kernel::criterion::{Criterion, Parts};
use crate::runtime::Result;
use crate::runtime::simd::{load, splat, vectorized};
use fearless_simd::prelude::*;

pub fn parts(x: &Gram, y: &Gram, criterion: Criterion) -> Result<Parts> {
    let totals = fold_strips([x, y], 1, |_, [x, y], totals| add_products(x, y, criterion, &mut totals[0]))?;
    Ok(finish(x, y, criterion, &totals[0]))
}

/// `parts` and both sides' invariants, from one pass over the entries.
pub fn parts_and_invariants(x: &Gram, y: &Gram, criterion: Criterion) -> Result<(Parts, [Invariants; 2])> {
    let tallies = [x, y].map(Tally::new);
    let totals = fold_strips([x, y], 2 * TOTALS + 1, |place, rows, totals| {
        for ((tally, row), totals) in tallies.iter().zip(rows).zip(totals.chunks_mut(TOTALS)) {
            tally.add(place, row, totals);
        }
        add_products(&rows[0], &rows[1], criterion, &mut totals[2 * TOTALS]);
    })?;
    let invariants =
        [tallies[0].finish(&totals, TRIANGLE_ROWS)?, tallies[1].finish(&totals[TOTALS..], TRIANGLE_ROWS)?];
    Ok((finish(x, y, criterion, &totals[2 * TOTALS]), invariants))
}

/// Adds to the first four `sums`: x's Gaussian entries against y's inner products and polynomial
/// entries, and the reverse. HSIC sets both Gaussians against each other in the second.
fn add_products(x: &Row, y: &Row, criterion: Criterion, sums: &mut [f64]) {
    let facing_x = if criterion == Criterion::Hsic { y.gaussian } else { y.polynomial };
    vectorized!(|simd| {
        let sides = [(x.gaussian, y.products, facing_x), (y.gaussian, x.products, x.polynomial)];
        for ((gaussian, products, facing), sums) in
            sides.into_iter().zip(sums.chunks_mut(2)).take(criterion.terms().len())
        {
            let [mut inner, mut whole] = [splat(simd, 0.0); 2];
            for ((entry, product), facing) in gaussian.iter().zip(products).zip(facing) {
                inner = load(simd, entry).mul_add(load(simd, product), inner);
                whole = load(simd, entry).mul_add(load(simd, facing), whole);
            }
            sums[0] += inner.reduce_sum();
            sums[1] += whole.reduce_sum();
        }
    });
}

/// From the sums of `add_products` below the diagonal.
fn finish(x: &Gram, y: &Gram, criterion: Criterion, below: &[f64]) -> Parts {
    let diagonals = [x, y].map(|gram| (gram.diagonals(), gram.norms()));
    let [x_diagonal, y_diagonal] = diagonals.each_ref().map(|([gaussian, polynomial], norms)| Row {
        gaussian: gaussian.as_chunks().0,
        polynomial: polynomial.as_chunks().0,
        products: norms.as_chunks().0,
    });
    let mut sums: [f64; 4] = std::array::from_fn(|k| 2.0 * below[k]);
    add_products(&x_diagonal, &y_diagonal, criterion, &mut sums);
    let parts = match (criterion, sums) {
        (Criterion::Hsic, [_, whole, ..]) => [whole, 0.0, 0.0, 0.0],
        (_, [a, b, c, d]) => [2.0 * a, b - 2.0 * a, 2.0 * c, d - 2.0 * c],
    };
    // Each part is a squared norm, so only rounding can make it negative.
    parts.map(|part| part.max(0.0) / (x.points as f64).powi(2))
}

/// The off-diagonal sum of `M1 + M2 + M3` in Theorem 4.7, or of `M1` alone for one way.
pub fn squared_products(x: &Gram, y: &Gram, criterion: Criterion) -> Result<f64> {
    let reverse = f64::from(criterion == Criterion::Lingic);
    let totals = fold_strips([x, y], 1, |_, [x, y], totals| {
        totals[0][0] += vectorized!(|simd| {
            let mut total = splat(simd, 0.0);
            for ((kx, lx), (ky, ly)) in
                x.gaussian.iter().zip(x.polynomial).zip(y.gaussian.iter().zip(y.polynomial))
            {
                let product =
                    (load(simd, ky) * load(simd, lx)).mul_add(reverse, load(simd, kx) * load(simd, ly));
                total = product.mul_add(product, total);
            }
            total.reduce_sum()
        });
    })?;
    Ok(2.0 * totals[0][0])
}
