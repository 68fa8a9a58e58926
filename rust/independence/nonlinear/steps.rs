//! Jumps, which no smooth basis follows. What it leaves of one grows with the rows, faster than the noise.

use super::basis::{Basis, Step, Variable};
use crate::regression::shared_products;
use crate::runtime::simd::{dot, vectorized};
use crate::runtime::{Result, memory, parallel};
use std::array::from_fn;
use std::f64::consts::PI;

/// What was fitted before the search.
#[derive(Clone, Copy)]
pub enum After {
    Lines,
    Curves,
}

/// A row's residuals. They are read in no order, so in single precision more of them stay in the cache.
type Row = [f32; 4];

/// A line resolves about this distance in normal scores.
const SPACING_OF_A_LINE: f64 = 4.0;

/// Adds along each variable the step that explains most of the four `residuals`, if that is more than chance.
///
/// The signs of the steps in x and in y play no part, so the choice does not make them look dependent.
pub fn add(basis: &mut Basis, residuals: [&[f64]; 4], after: After) -> Result<()> {
    let (n, rows) = (residuals[0].len(), by_row(residuals)?);
    let found =
        parallel::map(basis.variables.len(), 3 * n, |variable| Ok(find(basis, variable, &rows, after)))?;
    found.into_iter().flatten().for_each(|step| basis.add_step(step));
    Ok(())
}

/// Adds the steps at which one column's slope jumps along another. Those leave the means alone, but they show
/// in the two columns' product. The `residuals` are those of x and y on the lines.
pub fn add_in_slopes(basis: &mut Basis, residuals: [&[f64]; 2]) -> Result<()> {
    const MOST_PAIRS: usize = 3;
    let columns = Vec::from_iter(basis.columns().iter().map(|variable| variable.values.as_slice()));
    let pairs = shared_products(&columns, residuals)?.into_iter().map(|product| product.columns);
    let mut found = Vec::new();
    for (a, b) in pairs.filter(|(a, b)| a != b).take(MOST_PAIRS) {
        for (along, factor) in [(a, b), (b, a)] {
            let times = |own: &[f64]| memory::collect(own.iter().zip(columns[factor]).map(|(a, b)| a * b));
            let (x, y, none) =
                (times(residuals[0])?, times(residuals[1])?, memory::filled(0.0, residuals[0].len())?);
            found.extend(find(basis, along, &by_row([&x, &y, &none, &none])?, After::Lines));
        }
    }
    found.into_iter().for_each(|step| basis.add_step(step));
    Ok(())
}

/// Each with spread 1.
fn by_row(residuals: [&[f64]; 4]) -> Result<Vec<Row>> {
    let scales = residuals.map(|values| (dot(values, values) / values.len() as f64 + 1e-12).sqrt().recip());
    let [a, b, c, d] = residuals;
    let rows = a.iter().zip(b).zip(c).zip(d).map(|(((a, b), c), d)| [a, b, c, d]);
    memory::collect(rows.map(|row| from_fn(|k| (row[k] * scales[k]) as f32)))
}

fn find(basis: &Basis, variable: usize, rows: &[Row], after: After) -> Option<Step> {
    let own = &basis.variables[variable];
    // A missed step costs more than a needless one. But each round after the first costs a whole fit.
    let (spacing, least_gain) = match after {
        After::Lines => (SPACING_OF_A_LINE, 20.0),
        After::Curves => (own.spacing.min(SPACING_OF_A_LINE), 36.0),
    };
    let best = largest_cusum(own, rows).filter(|cut| gain(own, rows, cut, spacing) > least_gain);
    best.map(|cut| Step { variable, position: cut.position })
}

/// A place in a variable's order, and the residuals' sums up to it.
struct Cut {
    position: usize,
    sums: [f64; 4],
}

fn largest_cusum(variable: &Variable, rows: &[Row]) -> Option<Cut> {
    let (mut sums, mut position, mut best, mut largest) = ([0.0; 4], 0, None, 0.0);
    let inner_values = if variable.distinct() > 2 { variable.distinct() - 1 } else { 0 };
    vectorized!(|_| for tied in variable.ranks.ties().take(inner_values) {
        for &row in tied {
            sums = from_fn(|k| sums[k] + f64::from(rows[row as usize][k]));
        }
        position += tied.len();
        let squares: f64 = sums.iter().map(|sum| sum * sum).sum();
        let variance = (position * (rows.len() - position)) as f64;
        if squares > largest * variance {
            (best, largest) = (Some(Cut { position, sums }), squares / variance);
        }
    });
    best
}

/// About the chi-squared of the step. A fit that resolves `spacing` leaves of it as much as the rows within
/// that distance hold, over 2 pi^2. Their own squares allow for spikes and a spread that changes.
fn gain(variable: &Variable, rows: &[Row], cut: &Cut, spacing: f64) -> f64 {
    let middle = (variable.score_at(cut.position - 1) + variable.score_at(cut.position)) / 2.0;
    let order = &variable.ranks.order;
    let below = |score: f64| order.partition_point(|&row| variable.scores[row as usize] < score);
    let near = &order[below(middle - spacing)..below(middle + spacing)];
    let squares = near
        .iter()
        .fold([0.0; 4], |sums, &row| from_fn(|k| sums[k] + f64::from(rows[row as usize][k]).powi(2)));
    (0..4).map(|k| cut.sums[k].powi(2) / (0.25 + squares[k] / (2.0 * PI * PI))).sum()
}
