//! Random draws that a row's own cells decide, so that neither the other rows nor their order matter.

use crate::runtime::{Result, memory};
use ndarray::ArrayView1;
use std::collections::HashMap;

/// A hash of a further value.
#[inline(always)]
pub fn mix(hash: u64, value: u64) -> u64 {
    let product = u128::from(hash.wrapping_add(0x9E37_79B9_7F4A_7C15) ^ value) * 0xBF58_476D_1CE4_E5B9;
    product as u64 ^ (product >> 64) as u64
}

/// The columns must be standardised. Equal rows get different seeds, or they would
/// all change alike.
pub fn row_seeds(columns: &[ArrayView1<f64>]) -> Result<Vec<u64>> {
    let mut seeds = memory::filled(0, columns[0].len())?;
    for column in columns {
        // Rounded, so that a change of units leaves them the same.
        seeds
            .iter_mut()
            .zip(column)
            .for_each(|(seed, cell)| *seed = mix(*seed, (cell * 1e4).round() as i64 as u64));
    }
    let mut repeats = HashMap::new();
    for seed in &mut seeds {
        *seed = mix(*seed, *repeats.entry(*seed).and_modify(|count| *count += 1).or_insert(0));
    }
    Ok(seeds)
}
