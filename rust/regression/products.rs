//! Which products of two columns two residuals both follow, where the columns are too many to fit them all.

use crate::runtime::simd::{dot, vectorized};
use crate::runtime::{Result, memory, parallel};

pub struct SharedProduct {
    pub columns: (usize, usize),
    /// The normal score of each residual's correlation with it.
    pub scores: [f64; 2],
}

/// Those that are beyond chance for both `residuals`, clearest first. Squares count too. The `columns` must
/// be standardised.
pub fn shared_products(columns: &[&[f64]], residuals: [&[f64]; 2]) -> Result<Vec<SharedProduct>> {
    let (size, n) = (columns.len(), residuals[0].len());
    // Both scores pass this by chance in about one set of products in fifty.
    let least = ((size * (size + 1) / 2) as f64).ln().sqrt() + 0.4;
    let variances = residuals.map(|values| dot(values, values) / n as f64);
    let found = parallel::map(size, size * n / 2, |i| {
        let (mut product, mut found) = (memory::filled(0.0, n)?, Vec::new());
        for j in 0..=i {
            let mean = dot(columns[i], columns[j]) / n as f64;
            let factors = columns[i].iter().zip(columns[j]);
            vectorized!(|_| product.iter_mut().zip(factors).for_each(|(out, (a, b))| *out = a * b - mean));
            let squares = dot(&product, &product);
            let scores =
                [0, 1].map(|k| dot(&product, residuals[k]) / (squares * variances[k] + 1e-12).sqrt());
            if scores.iter().all(|score| score.abs() > least) {
                found.push(SharedProduct { columns: (j, i), scores });
            }
        }
        Ok(found)
    })?;
    let mut found = Vec::from_iter(found.into_iter().flatten());
    found.sort_by(|a, b| b.size().total_cmp(&a.size()));
    Ok(found)
}

impl SharedProduct {
    /// What it adds to the sum of the products of the standardised residuals.
    pub fn size(&self) -> f64 {
        (self.scores[0] * self.scores[1]).abs()
    }
}
