//! What the prior on the order goes by.

use crate::data::{Column, Ranks};
use crate::regression::gram;
use crate::runtime::simd::dot;
use crate::runtime::{Result, memory, parallel};
use ndarray::{Array2, ArrayView1};

pub struct Cues {
    /// Of the columns' normal scores, which are 0 where a cell is missing.
    pub correlations: Array2<f64>,
    /// Per column.
    pub kurtoses: Vec<f64>,
    pub distinct: Vec<usize>,
}

/// Each column must have two different values.
pub fn cues(columns: &[ArrayView1<f64>]) -> Result<Cues> {
    let n = columns[0].len();
    let read = parallel::map(columns.len(), 1000 + 20 * n, |place| {
        let mut present = memory::reserved(n)?;
        present.extend(columns[place].iter().filter(|cell| !cell.is_nan()));
        let mut values = Column::new(&present)?.standardized()?;
        let ranks = Ranks::new(&values)?;
        values.iter_mut().for_each(|value| *value *= *value);
        let kurtosis = dot(&values, &values) / values.len() as f64;
        let mut scores = Column::new(&ranks.normal_scores()?)?.standardized()?.into_iter();
        let spread_out = columns[place].iter().map(|cell| if cell.is_nan() { None } else { scores.next() });
        Ok((memory::collect(spread_out.map(|score| score.unwrap_or(0.0)))?, kurtosis, ranks.ends.len()))
    })?;
    let mut correlations = gram(columns.len(), n, |rows, out| {
        for (out, (scores, ..)) in out.iter_mut().zip(&read) {
            out.0[..rows.len()].copy_from_slice(&scores[rows.clone()]);
        }
    })?;
    let norms = correlations.diag().mapv(|squares| squares.sqrt().max(1e-12));
    correlations.indexed_iter_mut().for_each(|((a, b), entry)| *entry /= norms[a] * norms[b]);
    let (kurtoses, distinct) = read.into_iter().map(|(_, kurtosis, distinct)| (kurtosis, distinct)).unzip();
    Ok(Cues { correlations, kurtoses, distinct })
}
