//! Pearson's correlation.

use crate::data::{BATCH, Column, batches};
use crate::runtime::simd::{load, splat, vectorized};
use crate::runtime::{Result, parallel};
use fearless_simd::prelude::*;

#[derive(Clone, Copy, Default)]
pub struct Correlation {
    /// 0 if a column is constant.
    pub value: f64,
    /// The product of the two excess kurtoses, where both are positive.
    pub kurtoses: f64,
}

pub fn correlation(x: &Column, y: &Column) -> Result<Correlation> {
    let shares = parallel::map_rows(x.rows(), 1, |rows| {
        vectorized!(|simd| {
            let [mut products, mut x_fourths, mut y_fourths] = [splat(simd, 0.0); 3];
            let (mut xs, mut ys) = ([0.0; BATCH], [0.0; BATCH]);
            for batch in batches(rows) {
                xs[batch.len()..].fill(0.0);
                ys[batch.len()..].fill(0.0);
                x.read(batch.clone(), &mut xs);
                y.read(batch.clone(), &mut ys);
                for (x, y) in xs.as_chunks().0.iter().zip(ys.as_chunks().0) {
                    let (x, y) = (load(simd, x), load(simd, y));
                    products = x.mul_add(y, products);
                    (x_fourths, y_fourths) =
                        ((x * x).mul_add(x * x, x_fourths), (y * y).mul_add(y * y, y_fourths));
                }
            }
            [products.reduce_sum(), x_fourths.reduce_sum(), y_fourths.reduce_sum()]
        })
    })?;
    let mean = |k: usize| shares.iter().map(|sums| sums[k]).sum::<f64>() / (x.rows() - 1) as f64;
    let excess = |k: usize| (mean(k) - 3.0).max(0.0);
    Ok(Correlation { value: mean(0).clamp(-1.0, 1.0), kurtoses: excess(1) * excess(2) })
}
