//! Ranks, with ties sharing their mean.

use crate::runtime::simd::{ln, vectorized};
use crate::runtime::{Result, memory};

pub struct Ranks {
    /// The rows, from the smallest value up.
    pub order: Vec<u32>,
    /// Where each distinct value's rows end in `order`.
    pub ends: Vec<u32>,
}

impl Ranks {
    /// The values must be about standardised. Those within 1e-7 tie, so that rounding decides nothing.
    pub fn new(values: &[f64]) -> Result<Self> {
        let key = |value: f64| (value.clamp(-200.0, 200.0) * 1e7 + 2f64.powi(31) + 0.5) as u64;
        let mut keys =
            memory::collect(values.iter().enumerate().map(|(row, &value)| key(value) << 32 | row as u64))?;
        keys.sort_unstable();
        let (mut ends, mut end) = (memory::reserved(keys.len())?, 0);
        for tied in keys.chunk_by(|a, b| a >> 32 == b >> 32) {
            end += tied.len() as u32;
            ends.push(end);
        }
        Ok(Self { order: memory::collect(keys.iter().map(|&key| key as u32))?, ends })
    }

    /// Each distinct value's rows, from the smallest up.
    pub fn ties(&self) -> impl Iterator<Item = &[u32]> {
        let starts = [0].iter().chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.order[start as usize..end as usize])
    }

    /// Per row, its rank scaled to lie between -1 and 1.
    pub fn scaled(&self) -> Result<Vec<f64>> {
        let (mut ranks, mut before) = (memory::filled(0.0, self.order.len())?, 0);
        let per_row = (ranks.len() as f64).recip();
        for tied in self.ties() {
            let rank = (2 * before + tied.len()) as f64 * per_row - 1.0;
            tied.iter().for_each(|&row| ranks[row as usize] = rank);
            before += tied.len();
        }
        Ok(ranks)
    }

    pub fn normal_scores(&self) -> Result<Vec<f64>> {
        Ok(normal_scores(self.scaled()?))
    }
}

/// Polya's approximation, from scaled ranks.
pub fn normal_scores(mut ranks: Vec<f64>) -> Vec<f64> {
    vectorized!(|_| for rank in &mut ranks {
        *rank = (-std::f64::consts::FRAC_PI_2 * ln(1.0 - *rank * *rank)).abs().sqrt().copysign(*rank);
    });
    ranks
}
