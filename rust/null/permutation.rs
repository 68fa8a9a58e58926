//! Random pairings of the rows.

use rand_xoshiro::{
    Xoshiro256PlusPlus,
    rand_core::{Rng, SeedableRng},
};

#[derive(Clone, Copy)]
pub struct Resamples {
    pub count: usize,
    pub seed: u64,
}

impl Resamples {
    /// Shuffles by permutation number `index`, which has its own stream on whichever thread.
    pub fn shuffle<T>(self, index: usize, values: &mut [T]) {
        let mut stream = Xoshiro256PlusPlus::seed_from_u64(self.seed.wrapping_add(index as u64));
        // Fisher-Yates. A 64-bit draw makes the bias of not rejecting, under n / 2^64, immaterial.
        for last in 1..values.len() {
            values.swap(last, ((u128::from(stream.next_u64()) * (last as u128 + 1)) >> 64) as usize);
        }
    }
}

/// `(1 + count) / (1 + resamples)`, where a tie to rounding counts as at least as extreme.
pub fn pvalue(observed: f64, resampled: &[f64]) -> f64 {
    let threshold = observed - 1e-9 * observed.abs();
    (1 + resampled.iter().filter(|&&value| value >= threshold).count()) as f64 / (1 + resampled.len()) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_order_is_equally_likely() {
        let mut counts = std::collections::HashMap::new();
        for index in 0..24_000 {
            let mut order = [0, 1, 2, 3];
            Resamples { count: 24_000, seed: 5 }.shuffle(index, &mut order);
            *counts.entry(order).or_insert(0) += 1;
        }
        assert_eq!(counts.len(), 24);
        assert!(counts.values().all(|count| (880..1120).contains(count)));
    }
}
