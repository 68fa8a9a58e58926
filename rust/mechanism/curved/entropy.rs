//! The likelihood of noise of any shape, from the spacings of its sorted values (Vasicek, 1976).
//!
//! A kernel's estimate blurs a sharp edge or peak. That overstates the entropy of a skewed column, and so
//! makes it look like an effect.

use crate::runtime::simd::{ln, vectorized};
use crate::runtime::{Result, memory};
use std::f64::consts::{E, TAU};

/// What a shape must gain over the Gaussian. Chance would otherwise decide among equivalent graphs.
const SHAPE_COST: f64 = 4.0;

/// Twice the number of values times their entropy. It sorts them.
pub fn deviance(values: &mut [f64]) -> Result<f64> {
    let n = values.len() as f64;
    let mean = values.iter().sum::<f64>() / n;
    let variance = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / n).max(1e-16);
    // Integers sort faster, and those of positive floats sort as the floats do.
    let lowest = values.iter().copied().fold(0.0, f64::min);
    let mut keys = memory::collect(values.iter().map(|value| (value - lowest + 0.0).to_bits()))?;
    keys.sort_unstable();
    values.iter_mut().zip(keys).for_each(|(value, key)| *value = f64::from_bits(key));
    let free = 2.0 * (log_spacings(values, 1e-4 * variance.sqrt() / n) + n * (n + 0.5).ln());
    Ok((n * (TAU * E * variance).ln()).min(free + SHAPE_COST))
}

/// The sum over the values of the logarithm of the mean gap around each, which is at least `least`.
fn log_spacings(sorted: &[f64], least: f64) -> f64 {
    let (n, mut sums) = (sorted.len(), [0.0; 8]);
    let widest = ((0.75 * (n as f64).sqrt()) as usize).max(1);
    // The logarithm of a sum of k gaps has the mean digamma(k), which is nearly log(k - 1/2).
    let term = |span: f64, gaps: usize| ln(span / (gaps as f64 - 0.5) + least);
    // The windows narrow towards the ends, where the density changes fastest.
    let outer = (3 * widest).min(n / 2);
    for place in (0..outer).chain(n - outer..n) {
        let reach = (place.min(n - 1 - place) / 3).max(1);
        let (low, high) = (place.saturating_sub(reach), (place + reach).min(n - 1));
        sums[0] += term(sorted[high] - sorted[low], high - low);
    }
    let reach = widest.min(outer);
    let (lows, highs) = (&sorted[outer - reach..n - outer - reach], &sorted[outer + reach..]);
    vectorized!(|_| for (lows, highs) in lows.chunks(8).zip(highs.chunks(8)) {
        for ((sum, low), high) in sums.iter_mut().zip(lows).zip(highs) {
            *sum += term(high - low, 2 * reach);
        }
    });
    sums.iter().sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mechanism::draws;

    #[test]
    fn it_finds_known_entropies() {
        type Quantile = fn(f64) -> f64;
        let laws: [(Quantile, f64); 4] = [
            (|u| u, 0.0),
            (|u| -u.ln(), 1.0),
            (|u| (u / (1.0 - u)).ln(), 2.0),
            (|u| (TAU / 2.0 * (u - 0.5)).tan(), (2.0 * TAU).ln()),
        ];
        for (quantile, entropy) in laws {
            let mut draw = draws(1);
            let mut sample = || deviance(&mut Vec::from_iter((0..1000).map(|_| quantile(draw())))).unwrap();
            let found = (0..100).map(|_| sample()).sum::<f64>() / 200_000.0;
            assert!((found - entropy).abs() < 0.025, "{found} for {entropy}");
        }
    }
}
