//! The terms that are in every node's equation: those of `given`.
//!
//! A curve that two nodes share and that is left out passes for an edge between them, while a needless one
//! costs a few degrees of freedom. So all nodes get the terms that any of them calls for.

use super::terms::{Line, Term, regressors_of};
use crate::data::Column;
use crate::regression::{Cholesky, partial_out};
use crate::runtime::simd::dot;
use crate::runtime::{Result, memory, parallel};
use ndarray::{Array1, Array2, ArrayView1};

/// On linear data, a curve comes in about once in this many tables, or less often.
const RARITY: f64 = 30.0;
/// So many pieces beyond those that are in get a look.
const LOOK_AHEAD: usize = 3;
/// Products are tried among up to this many columns, and with up to this many regressors each.
const MOST_FACTORS: usize = 16;
const LARGEST_PRODUCT: usize = 12;

/// The curves and products. Each column's line or indicators are always in.
#[derive(Default)]
pub struct Given {
    terms: Vec<Term>,
    /// Of all the terms, the lines too.
    pub rank: usize,
}

/// Terms of which each makes sense only with those before it. The first `taken` are in.
struct Ladder {
    terms: Vec<Term>,
    taken: usize,
}

impl Given {
    /// Replaces each standardised variable in `values` with its residual on the terms that they call for.
    pub fn remove_from(values: &mut [f64], given: &[Column]) -> Result<Self> {
        let columns = Vec::from_iter(given.iter().map(Column::raw));
        let (n, mut ladders) = (given[0].rows(), ladders(given)?);
        let mut found = Self { terms: Vec::new(), rank: partial_out(values, given)? };
        let tests = (values.len() / n * ladders.len() * LOOK_AHEAD).max(1);
        let least_score = (2.0 * (RARITY * tests as f64).ln()).sqrt();
        loop {
            let (residuals, degrees) = (Vec::from_iter(values.chunks(n)), n.saturating_sub(found.rank + 1));
            let wanted = parallel::map(ladders.len(), n * (30 + residuals.len()), |index| {
                ladders[index].wanted(&columns, &residuals, degrees as f64, least_score)
            })?;
            // The clearest go first, as the rows may not have room for all.
            let mut wanted =
                Vec::from_iter(ladders.iter_mut().zip(wanted).filter_map(|(a, b)| Some((a, b?))));
            wanted.sort_by(|(_, a), (_, b)| b.1.total_cmp(&a.1));
            let (count, clearest) = (found.terms.len(), wanted.first().map_or(0.0, |(_, own)| own.1));
            // The faint ones may only stand in for the clear, and wait for the next round.
            for (ladder, (end, _)) in wanted.into_iter().filter(|(_, own)| 3.0 * own.1 >= clearest) {
                for term in &ladder.terms[ladder.taken..end] {
                    if 4 * (found.terms.iter().map(Term::size).sum::<usize>() + term.size()) > degrees {
                        break;
                    }
                    found.terms.push(term.clone());
                    ladder.taken += 1;
                }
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

/// One for each column's curve, and one for each pair's product.
fn ladders(given: &[Column]) -> Result<Vec<Ladder>> {
    let columns = Vec::from_iter(given.iter().map(Column::raw));
    let (mut ladders, mut factors) = (Vec::new(), Vec::new());
    for (place, column) in given.iter().enumerate().filter(|(_, column)| !column.is_constant()) {
        if column.scale.is_category {
            factors.push(Term::Indicators(place, column.labels()));
        } else {
            let line = Line::new(place, column);
            factors.push(Term::Line(line));
            ladders
                .push(Ladder { terms: [vec![Term::Line(line)], line.curve(&columns)?].concat(), taken: 1 });
        }
    }
    if factors.len() <= MOST_FACTORS {
        for (a, b) in (0..factors.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let pair = [factors[a].clone(), factors[b].clone()];
            let product = Term::Product(Box::new(pair.clone()));
            if product.size() <= LARGEST_PRODUCT {
                ladders.push(Ladder { terms: [&pair[..], &[product]].concat(), taken: 2 });
            }
        }
    }
    Ok(ladders)
}

impl Ladder {
    /// If a term beyond those that are in explains any residual: how many terms should be in, and the best
    /// normal score. It is one term more than can be seen to help, since a part of a curve that is too faint to
    /// see in either node can still show in their correlation.
    fn wanted(
        &self,
        columns: &[ArrayView1<f64>],
        residuals: &[&[f64]],
        degrees: f64,
        least_score: f64,
    ) -> Result<Option<(usize, f64)>> {
        if self.taken == self.terms.len() {
            return Ok(None);
        }
        let terms = &self.terms[..self.terms.len().min(self.taken + LOOK_AHEAD)];
        let mut regressors = vec![memory::filled(1.0, columns[0].len())?];
        regressors.extend(regressors_of(terms, columns)?);
        let mut products = Array2::zeros((regressors.len(), regressors.len()));
        for (a, b) in (0..regressors.len()).flat_map(|a| (0..=a).map(move |b| (a, b))) {
            products[[a, b]] = dot(&regressors[a], &regressors[b]);
            products[[b, a]] = products[[a, b]];
        }
        // Where each term's orthonormal regressors lie.
        let (mut factor, mut spans, mut next) = (Cholesky::default(), Vec::new(), 1);
        factor.extend(&products, 0..1, 0.0);
        for term in terms {
            let before = factor.used.len();
            factor.extend(&products, next..next + term.size(), 0.0);
            spans.push(before..factor.used.len());
            next += term.size();
        }

        let mut wanted = None;
        for residual in residuals {
            parallel::poll()?;
            let sums = Array1::from_iter(regressors.iter().map(|regressor| dot(regressor, residual)));
            let (coordinates, squares) = (factor.coordinates(sums.view()), dot(residual, residual));
            for (place, span) in spans.iter().enumerate().skip(self.taken) {
                let own = &coordinates[span.clone()];
                let explained = (dot(own, own) / squares.max(1e-9)).min(1.0 - 1e-12);
                let score = normal_score(-degrees * (-explained).ln_1p(), own.len() as f64);
                if score > least_score {
                    let (end, best) = wanted.unwrap_or((0, 0.0));
                    wanted = Some((self.terms.len().min(place + 2).max(end), score.max(best)));
                }
            }
        }
        Ok(wanted)
    }
}

/// Of a chi-squared statistic, by Wilson and Hilferty's cube root.
fn normal_score(statistic: f64, degrees: f64) -> f64 {
    let variance = 2.0 / (9.0 * degrees.max(1.0));
    ((statistic / degrees.max(1.0)).cbrt() - 1.0 + variance) / variance.sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn curves_and_products_come_in_only_where_they_act() {
        let spread_out =
            |factor: f64| Vec::from_iter((0..2000).map(|row| 4.0 * (f64::from(row) * factor).fract() - 2.0));
        let [a, b, noise] = [2f64.sqrt(), 3f64.sqrt(), 5f64.sqrt()].map(spread_out);
        let shapes: [fn(f64, f64) -> f64; 4] =
            [|a, b| a + b, |a, _| a * a, |a, b| a * b, |_, b| (5.0 * b).sin()];
        for (number, shape) in shapes.into_iter().enumerate() {
            let raw = Vec::from_iter((0..2000).map(|row| shape(a[row], b[row]) + 0.2 * noise[row]));
            let mut values = Column::new(&raw).unwrap().standardized().unwrap();
            let given = Given::remove_from(&mut values, &Column::all([&a, &b]).unwrap()).unwrap();
            assert_eq!(given.rank > 2, number > 0);
            assert!(dot(&values, &noise) > 0.99 * (dot(&values, &values) * dot(&noise, &noise)).sqrt());
        }
    }
}
