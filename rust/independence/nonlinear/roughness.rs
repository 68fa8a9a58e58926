//! A column that acts in too many ways for bumps and steps, such as an hour of the week or a code. Its values,
//! or narrow bins of them, become a category.

use super::basis::{Basis, Variable};
use crate::data::Groups;
use crate::regression::FixedEffects;
use crate::runtime::simd::dot;
use crate::runtime::{Result, memory};

/// As a normal score.
const LEAST_EVIDENCE: f64 = 2.5;
const FEWEST_ROWS_PER_BIN: usize = 4;

/// The fixed effects with the column that the `residuals` follow most clearly, if any is beyond chance.
pub fn add(basis: &Basis, residuals: [&[f64]; 2]) -> Result<Option<FixedEffects>> {
    let n = residuals[0].len();
    let curved = basis.columns().iter().filter(|column| column.distinct() > column.functions + 2);
    let judged = curved.map(|column| {
        let bins = bins(column);
        (lack_of_fit(&bins, column.functions + 2, residuals), bins)
    });
    let roughest =
        judged.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(evidence, _)| *evidence > LEAST_EVIDENCE);
    let Some((_, bins)) = roughest else { return Ok(None) };
    let mut codes = memory::filled(0, n)?;
    for (code, rows) in (0..).zip(&bins) {
        rows.iter().for_each(|&row| codes[row as usize] = code);
    }
    let mut richer = basis.effects.clone().unwrap_or_default();
    richer.add_category(Groups { codes, counts: bins.iter().map(|rows| rows.len() as f64).collect() })?;
    Ok((2 * (richer.rank + basis.width) < n).then_some(richer))
}

/// The rows of each value, or of each bin if the values are too many.
fn bins(column: &Variable) -> Vec<&[u32]> {
    let (ranks, n) = (&column.ranks, column.scores.len());
    if column.distinct() * FEWEST_ROWS_PER_BIN <= n {
        return ranks.ties().collect();
    }
    // The bins are counted from the middle, and keep ties together.
    let (length, mut start) = ((n.isqrt() / 4).max(FEWEST_ROWS_PER_BIN), 0);
    let mut bins = Vec::new();
    for cut in (n / 2 % length..n).step_by(length).chain([n]) {
        let end = ranks.ends[ranks.ends.partition_point(|&end| (end as usize) < cut)] as usize;
        if end > start {
            bins.push(&ranks.order[start..end]);
            start = end;
        }
    }
    bins
}

/// The squares between the bins, less their mean by chance, in standard deviations. The column's curve has
/// `fitted` so many parameters already.
fn lack_of_fit(bins: &[&[u32]], fitted: usize, residuals: [&[f64]; 2]) -> f64 {
    let score = |values: &[f64]| {
        let sum = |rows: &[u32]| rows.iter().map(|&row| values[row as usize]).sum::<f64>();
        let between: f64 = bins.iter().map(|rows| sum(rows).powi(2) / rows.len() as f64).sum();
        let variance = dot(values, values) / (values.len() - fitted) as f64;
        let degrees = bins.len().saturating_sub(fitted).max(bins.len() / 2).max(1) as f64;
        (between / variance - degrees) / (2.0 * degrees).sqrt()
    };
    // It misleads only if both sides have it.
    2f64.sqrt() * score(residuals[0]).min(score(residuals[1]))
}
