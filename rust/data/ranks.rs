//! Ranks, with ties sharing their mean.

use crate::runtime::{Result, memory};

pub struct Ranks {
    /// Per row, its rank scaled to lie between -1 and 1.
    pub values: Vec<f64>,
    pub distinct: usize,
}

impl Ranks {
    /// The values must be about standardised. Those within 1e-7 tie, so that rounding decides nothing.
    pub fn new(values: &[f64]) -> Result<Self> {
        let key = |value: f64| (value.clamp(-200.0, 200.0) * 1e7 + 2f64.powi(31) + 0.5) as u64;
        let mut keys =
            memory::collect(values.iter().enumerate().map(|(row, &value)| key(value) << 32 | row as u64))?;
        keys.sort_unstable();
        let (mut ranks, mut before, mut distinct) = (memory::filled(0.0, values.len())?, 0, 0);
        let per_row = (values.len() as f64).recip();
        for tied in keys.chunk_by(|a, b| a >> 32 == b >> 32) {
            let rank = (2 * before + tied.len()) as f64 * per_row - 1.0;
            tied.iter().for_each(|&key| ranks[key as u32 as usize] = rank);
            (before, distinct) = (before + tied.len(), distinct + 1);
        }
        Ok(Self { values: ranks, distinct })
    }
}

/// Polya's approximation, from a scaled rank.
pub fn normal_score(rank: f64) -> f64 {
    (-std::f64::consts::FRAC_PI_2 * (1.0 - rank * rank).ln()).sqrt().copysign(rank)
}
