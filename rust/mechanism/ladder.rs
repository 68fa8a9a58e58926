//! The terms that `given` may call for, and the score tests that pick among them.

use super::terms::{Line, Term, regressors_of};
use crate::data::{Column, Ranks};
use crate::regression::Cholesky;
use crate::runtime::simd::dot;
use crate::runtime::{Result, memory, parallel};
use ndarray::{Array1, Array2, ArrayView1};
use std::ops::Range;
use std::sync::Arc;

/// So many terms beyond those that are in get a look.
const LOOK_AHEAD: usize = 3;
/// Products of lines are tried among up to this many columns, and products of curves among so many.
const MOST_FACTORS: usize = 16;
const MOST_CURVED_FACTORS: usize = 4;
const LARGEST_PRODUCT: usize = 12;
/// A step's place is the best of many, so its score must be this much higher.
const STEP_SURCHARGE: f64 = 0.7;

/// Terms of which each makes sense only with those before it. The first `taken` are in.
pub struct Ladder {
    terms: Vec<Term>,
    taken: usize,
    steps: Option<Steps>,
}

/// Steps anywhere along a column, each perhaps times another column.
#[derive(Clone)]
struct Steps {
    along: Line,
    ranks: Arc<Ranks>,
    factor: Option<Line>,
}

/// What a ladder would add, and its best normal score.
pub struct Wish {
    pub score: f64,
    step: Option<Term>,
    /// How many of the ladder's terms should be in.
    end: usize,
}

/// For each column's curve, and for each pair: their product, a slope in one that follows a curve in the
/// other, and a coarse surface.
pub fn ladders(given: &[Column]) -> Result<Vec<Ladder>> {
    let columns = Vec::from_iter(given.iter().map(Column::raw));
    let (mut ladders, mut factors, mut curves) = (Vec::new(), Vec::new(), Vec::new());
    for (place, column) in given.iter().enumerate().filter(|(_, column)| !column.is_constant()) {
        if column.scale.is_category {
            factors.push(Term::Indicators(place, column.labels()));
            continue;
        }
        let along = Line::new(place, column);
        let pieces = along.curve(&columns)?;
        let ranks = Arc::new(Ranks::new(&along.map(&columns, |value| value)?)?);
        factors.push(Term::Line(along));
        curves.push((pieces, Steps { along, ranks, factor: None }));
    }
    for (pieces, steps) in curves.iter().filter(|(pieces, _)| !pieces.is_empty()) {
        let terms = [&[Term::Line(steps.along)], &pieces[..]].concat();
        ladders.push(Ladder { terms, taken: 1, steps: Some(steps.clone()) });
    }
    for (a, b) in pairs(&factors, MOST_FACTORS).filter(|(a, b)| a.times(b).size() <= LARGEST_PRODUCT) {
        ladders.push(Ladder { terms: vec![a.clone(), b.clone(), a.times(b)], taken: 2, steps: None });
    }
    for (a, b) in pairs(&curves, MOST_CURVED_FACTORS) {
        for ((pieces, steps), (_, other)) in [(a, b), (b, a)].into_iter().filter(|(own, _)| !own.0.is_empty())
        {
            let (along, factor) = (Term::Line(steps.along), Term::Line(other.along));
            let mut terms = vec![along.clone(), factor.clone(), along.times(&factor)];
            terms.extend(pieces.iter().map(|piece| piece.times(&factor)));
            let steps = Some(Steps { factor: Some(other.along), ..steps.clone() });
            ladders.push(Ladder { terms, taken: 2, steps });
        }
        if let (Some(first), Some(second)) = (a.0.get(1), b.0.get(1)) {
            let terms = vec![first.clone(), second.clone(), first.times(second)];
            ladders.push(Ladder { terms, taken: 0, steps: None });
        }
    }
    Ok(ladders)
}

/// None if there are over `most` items.
fn pairs<T>(items: &[T], most: usize) -> impl Iterator<Item = (&T, &T)> {
    let items = if items.len() <= most { items } else { &[] };
    items.iter().enumerate().flat_map(|(place, a)| items[..place].iter().map(move |b| (a, b)))
}

impl Ladder {
    /// A step alone, if it explains a residual beyond what the next terms can. Otherwise those of them that
    /// explain any, with one more and the step: a part of a curve that is too faint to see in either of two
    /// nodes can still show in their correlation.
    pub fn wish(
        &self,
        columns: &[ArrayView1<f64>],
        residuals: &[&[f64]],
        degrees: f64,
        least_score: f64,
    ) -> Result<Option<Wish>> {
        let seen = self.terms.len().min(self.taken + LOOK_AHEAD);
        let step = self.steps.as_ref().map(|steps| steps.likeliest(columns, residuals)).transpose()?;
        let terms = Vec::from_iter(self.terms[..seen].iter().chain(&step).cloned());
        if terms.len() == self.taken {
            return Ok(None);
        }
        let scores = scores(&terms, columns, residuals, degrees)?;
        let score = scores[self.taken..].iter().copied().fold(0.0, f64::max);
        if step.is_some() && scores[seen] > least_score + STEP_SURCHARGE {
            return Ok(Some(Wish { score, step, end: self.taken }));
        }
        let last = (self.taken..seen).rfind(|&place| scores[place] > least_score);
        Ok(last.map(|last| Wish { score, step, end: self.terms.len().min(last + 2) }))
    }

    /// Takes in as much of a wish as has `room` for its regressors, and returns the new terms.
    pub fn grant(&mut self, Wish { step, mut end, .. }: Wish, mut room: usize) -> Vec<Term> {
        let first = self.taken;
        if let Some(step) = step.filter(|_| room > 0) {
            self.terms.insert(first, step);
            end += 1;
        }
        while self.taken < end && self.terms[self.taken].size() <= room {
            room -= self.terms[self.taken].size();
            self.taken += 1;
        }
        self.terms[first..self.taken].to_vec()
    }
}

impl Steps {
    /// The one where some residual's cumulative sum peaks.
    fn likeliest(&self, columns: &[ArrayView1<f64>], residuals: &[&[f64]]) -> Result<Term> {
        let Ranks { order, ends } = &*self.ranks;
        let factor = self.factor.map(|line| line.map(columns, |value| value)).transpose()?;
        let (mut highest, mut best) = (0.0, ends[0] as usize);
        for residual in residuals {
            let (per_size, mut sum, mut done) = (dot(residual, residual).max(1e-9).sqrt().recip(), 0.0, 0);
            for &end in &ends[..ends.len() - 1] {
                for &row in &order[done..end as usize] {
                    sum += residual[row as usize] * factor.as_ref().map_or(1.0, |own| own[row as usize]);
                }
                done = end as usize;
                if sum.abs() * per_size > highest {
                    (highest, best) = (sum.abs() * per_size, done);
                }
            }
        }
        let values = self.along.map(columns, |value| value)?;
        let above = order.get(best).unwrap_or(&order[0]);
        let step = Term::Step(self.along, values[order[best - 1] as usize].midpoint(values[*above as usize]));
        Ok(self.factor.map_or(step.clone(), |line| step.times(&Term::Line(line))))
    }
}

/// Per term, the best normal score of what it explains of any residual, beyond the terms before it.
fn scores(
    terms: &[Term],
    columns: &[ArrayView1<f64>],
    residuals: &[&[f64]],
    degrees: f64,
) -> Result<Vec<f64>> {
    let mut regressors = vec![memory::filled(1.0, columns[0].len())?];
    regressors.extend(regressors_of(terms, columns)?);
    let (factor, spans) = orthonormal(&regressors, terms)?;
    let mut scores = vec![0.0f64; terms.len()];
    for residual in residuals {
        parallel::poll()?;
        let sums = Array1::from_iter(regressors.iter().map(|regressor| dot(regressor, residual)));
        let (coordinates, squares) = (factor.coordinates(sums.view()), dot(residual, residual).max(1e-9));
        for (span, score) in spans.iter().zip(&mut scores) {
            let own = &coordinates[span.clone()];
            let explained = (dot(own, own) / squares).min(1.0 - 1e-12);
            *score = score.max(normal_score(-degrees * (-explained).ln_1p(), own.len().max(1) as f64));
        }
    }
    Ok(scores)
}

/// The factor of a constant's and the terms' regressors, and where each term's coordinates lie in it.
fn orthonormal(regressors: &[Vec<f64>], terms: &[Term]) -> Result<(Cholesky, Vec<Range<usize>>)> {
    let mut products = Array2::zeros((regressors.len(), regressors.len()));
    for a in 0..regressors.len() {
        parallel::poll()?;
        for b in 0..=a {
            products[[a, b]] = dot(&regressors[a], &regressors[b]);
            products[[b, a]] = products[[a, b]];
        }
    }
    let (mut factor, mut spans, mut next) = (Cholesky::default(), Vec::new(), 1);
    factor.extend(&products, 0..1, 0.0);
    for term in terms {
        let before = factor.used.len();
        factor.extend(&products, next..next + term.size(), 0.0);
        spans.push(before..factor.used.len());
        next += term.size();
    }
    Ok((factor, spans))
}

/// Of a chi-squared statistic, by Wilson and Hilferty's cube root.
fn normal_score(statistic: f64, degrees: f64) -> f64 {
    let variance = 2.0 / (9.0 * degrees);
    ((statistic / degrees).cbrt() - 1.0 + variance) / variance.sqrt()
}
