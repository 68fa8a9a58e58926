//! Random pairings of the rows.

use super::Tail;
use crate::runtime::{Error, Result, parallel};
use rand_xoshiro::{
    Xoshiro256PlusPlus,
    rand_core::{Rng, SeedableRng},
};

/// Permutations are refused past this estimate of their work, an hour on one thread.
const MAX_NANOS: f64 = 3.6e12;

#[derive(Clone, Copy)]
pub struct Resamples {
    pub count: usize,
    pub seed: u64,
}

impl Resamples {
    /// `resample` once per permutation and `extra` times more, at roughly `nanos` nanoseconds each.
    pub fn map<T: Send>(
        self,
        rows: usize,
        nanos: usize,
        extra: usize,
        resample: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let most = (MAX_NANOS / nanos as f64) as usize;
        if self.count > most {
            return Err(Error::TooLarge(format!(
                "n_resamples={} on {rows} rows is over an hour of work: use at most {most}, or lingic.test with null=\"moments\"",
                self.count
            )));
        }
        parallel::map(self.count + extra, nanos, resample)
    }

    /// Shuffles by permutation number `index`, which has its own stream on whichever thread.
    pub fn shuffle(self, index: usize, values: &mut [f64]) {
        let mut up_to = self.draws(index);
        (1..values.len()).for_each(|last| values.swap(last, up_to(last)));
    }

    /// The same within each list of rows.
    pub fn shuffle_within(self, index: usize, values: &mut [f64], strata: &[Vec<usize>]) {
        let mut up_to = self.draws(index);
        for rows in strata {
            (1..rows.len()).for_each(|last| values.swap(rows[last], rows[up_to(last)]));
        }
    }

    /// Those of Fisher and Yates. A 64-bit draw makes the bias of not rejecting, under n / 2^64, immaterial.
    fn draws(self, index: usize) -> impl FnMut(usize) -> usize {
        let mut stream = Xoshiro256PlusPlus::seed_from_u64(self.seed.wrapping_add(index as u64));
        move |last| ((u128::from(stream.next_u64()) * (last as u128 + 1)) >> 64) as usize
    }
}

/// `(1 + count) / (1 + resamples)`, where a tie to rounding counts as at least as extreme.
pub fn tail(observed: f64, resampled: &[f64]) -> Tail {
    let threshold = observed - 1e-9 * observed.abs();
    let count = resampled.iter().filter(|&&value| value >= threshold).count();
    Tail::Counted((1 + count) as f64 / (1 + resampled.len()) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_order_is_equally_likely() {
        let mut counts = std::collections::HashMap::new();
        for index in 0..24_000 {
            let mut order = [0.0, 1.0, 2.0, 3.0];
            Resamples { count: 24_000, seed: 5 }.shuffle(index, &mut order);
            *counts.entry(order.map(f64::to_bits)).or_insert(0) += 1;
        }
        assert_eq!(counts.len(), 24);
        assert!(counts.values().all(|count| (880..1120).contains(count)));
    }
}
