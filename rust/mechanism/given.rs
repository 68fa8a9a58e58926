//! The terms that are in every node's equation: those of `given`.
//!
//! A curve that two nodes share and that is left out passes for an edge between them, while a needless one
//! costs a few degrees of freedom. So all nodes get the terms that any of them calls for.

use super::ladder::ladders;
use super::terms::{Term, regressors_of};
use crate::data::Column;
use crate::regression::partial_out;
use crate::runtime::{Result, parallel};
use ndarray::ArrayView1;

/// On linear data, a needless term comes in for about one table in this many.
const RARITY: f64 = 100.0;

/// The curves and products. Each column's line or indicators are always in.
#[derive(Default)]
pub struct Given {
    terms: Vec<Term>,
    /// Of all the terms, the lines too.
    pub rank: usize,
}

impl Given {
    /// Replaces each standardised variable in `values` with its residual on the terms that they call for.
    pub fn remove_from(values: &mut [f64], given: &[Column]) -> Result<Self> {
        let columns = Vec::from_iter(given.iter().map(Column::raw));
        let (n, mut ladders) = (given[0].rows(), ladders(given)?);
        let mut found = Self { terms: Vec::new(), rank: partial_out(values, given)? };
        let tests = (values.len() / n * ladders.len()).max(1);
        let least_score = (2.0 * (RARITY * tests as f64).ln()).sqrt();
        loop {
            let (residuals, degrees) = (Vec::from_iter(values.chunks(n)), n.saturating_sub(found.rank + 1));
            let wishes = parallel::map(ladders.len(), n * (30 + residuals.len()), |index| {
                ladders[index].wish(&columns, &residuals, degrees as f64, least_score)
            })?;
            // The clearest go first, as the rows may not have room for all.
            let mut wishes =
                Vec::from_iter(ladders.iter_mut().zip(wishes).filter_map(|(a, b)| Some((a, b?))));
            wishes.sort_by(|(_, a), (_, b)| b.score.total_cmp(&a.score));
            let (count, clearest) = (found.terms.len(), wishes.first().map_or(0.0, |(_, wish)| wish.score));
            // The faint ones may only stand in for the clear, and wait for the next round.
            for (ladder, wish) in wishes.into_iter().filter(|(_, wish)| 1.5 * wish.score >= clearest) {
                let room = (degrees / 4).saturating_sub(found.terms.iter().map(Term::size).sum());
                found.terms.extend(ladder.grant(wish, room));
            }
            if found.terms.len() == count {
                return Ok(found);
            }
            let curves = found.regressors(&columns)?;
            found.rank = partial_out(values, &[given, &Column::all(&curves)?].concat())?;
        }
    }

    /// Those of the curves and products, on any rows of the given columns.
    pub fn regressors(&self, columns: &[ArrayView1<f64>]) -> Result<Vec<Vec<f64>>> {
        regressors_of(&self.terms, columns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::simd::dot;

    #[test]
    fn curves_and_products_come_in_only_where_they_act() {
        let spread_out =
            |factor: f64| Vec::from_iter((0..2000).map(|row| 4.0 * (f64::from(row) * factor).fract() - 2.0));
        let [a, b, noise] = [2f64.sqrt(), 3f64.sqrt(), 5f64.sqrt()].map(spread_out);
        let shapes: [fn(f64, f64) -> f64; 6] = [
            |a, b| a + b,
            |a, _| a * a,
            |a, b| a * b,
            |_, b| (5.0 * b).sin(),
            |a, _| 3.0 * f64::from(a > 0.37),
            |a, b| f64::from(a > 0.37) * b,
        ];
        for (number, shape) in shapes.into_iter().enumerate() {
            let raw = Vec::from_iter((0..2000).map(|row| shape(a[row], b[row]) + 0.2 * noise[row]));
            let mut values = Column::new(&raw).unwrap().standardized().unwrap();
            let given = Given::remove_from(&mut values, &Column::all([&a, &b]).unwrap()).unwrap();
            assert_eq!(given.rank > 2, number > 0);
            assert!(dot(&values, &noise) > 0.99 * (dot(&values, &values) * dot(&noise, &noise)).sqrt());
        }
    }
}
