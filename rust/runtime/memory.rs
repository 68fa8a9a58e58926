//! Vectors that grow with the rows. Rust's own allocations abort the process when they fail.

use super::{Error, Result};

pub fn reserved<T>(length: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(length).map_err(|_| Error::OutOfMemory)?;
    Ok(values)
}

#[inline(always)]
pub fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut values = reserved(items.len())?;
    values.extend(items);
    Ok(values)
}

pub fn filled<T: Clone>(value: T, length: usize) -> Result<Vec<T>> {
    collect(std::iter::repeat_n(value, length))
}

pub fn copy(values: &[f64]) -> Result<Vec<f64>> {
    collect(values.iter().copied())
}
