//! The entropy behind the lingam package's measure, of a standardised variable and up to a constant.

use crate::data::{BATCH, Column, batches};
use crate::runtime::simd::{LANES, exp, load, splat, vectorized};
use fearless_simd::prelude::*;

/// Hyvarinen's (1998) maximum-entropy approximation, with his constants.
pub fn approximate_entropy(column: &Column) -> f64 {
    let n = column.rows() as f64;
    // The constants assume the spread with `ddof=0`.
    let stretch = (n / (n - 1.0)).sqrt();
    let (mut log_cosh, mut odd) = (0.0, 0.0);
    vectorized!(|simd| for batch in batches(0..column.rows()) {
        // Zeros add nothing to either sum.
        let mut values = [0.0; BATCH];
        column.read(batch.clone(), &mut values);
        // log cosh u = |u| + log((1 + exp(-2 |u|)) / 2), so a batch needs one logarithm.
        let (mut sizes, mut factors, mut odds) = (splat(simd, 0.0), splat(simd, 1.0), splat(simd, 0.0));
        for block in &values.as_chunks().0[..batch.len().div_ceil(LANES)] {
            let u = load(simd, block) * stretch;
            sizes += u.abs();
            factors *= exp(simd, u.abs() * -2.0).mul_add(0.5, 0.5);
            odds = u.mul_add(exp(simd, u * u * -0.5), odds);
        }
        log_cosh += sizes.reduce_sum() + factors.reduce_product().ln();
        odd += odds.reduce_sum();
    });
    -79.047 * (log_cosh / n - 0.37457).powi(2) - 7.4129 * (odd / n).powi(2)
}
