//! The ways in which a column can enter an equation. A term gives its regressors on any rows.

use crate::data::Column;
use crate::runtime::{Result, memory};
use ndarray::ArrayView1;

/// A curve has up to this many pieces. The last makes 64 intervals.
const MOST_PIECES: usize = 6;

#[derive(Clone, Copy)]
pub struct Line {
    column: usize,
    centre: f64,
    spread: f64,
}

impl Line {
    pub fn new(column: usize, values: &Column) -> Self {
        let (centre, spread) = values.scale.raw_moments();
        Self { column, centre, spread: if spread > 0.0 { spread } else { 1.0 } }
    }

    pub fn map(&self, columns: &[ArrayView1<f64>], shape: impl Fn(f64) -> f64) -> Result<Vec<f64>> {
        let per_spread = self.spread.recip();
        memory::collect(columns[self.column].iter().map(|value| shape((value - self.centre) * per_spread)))
    }

    /// The pieces of a curve in the column, from the smoothest to the finest. Together with the line they
    /// make a cubic plus a linear spline.
    pub fn curve(self, columns: &[ArrayView1<f64>]) -> Result<Vec<Term>> {
        let mut sorted = self.map(columns, |value| value)?;
        sorted.sort_unstable_by(f64::total_cmp);
        let (n, range) = (sorted.len(), (sorted[0], sorted[sorted.len() - 1]));
        let distinct = Vec::from_iter(sorted.chunk_by(|a, b| a == b).map(|tie| tie[0]));
        let (mut pieces, mut size) = (vec![Term::Powers(self, range)], 4);
        if distinct.len() < 3 {
            return Ok(Vec::new());
        }
        // Knots are even in the mean of the rank and the value, so that both the bulk and the tails get some.
        // The ranks are among the distinct values, or a pile of ties would take them all.
        let position = |(rank, value): (usize, &f64)| {
            (rank as f64 / (distinct.len() - 1) as f64).midpoint((value - range.0) / (range.1 - range.0))
        };
        let positions = memory::collect(distinct.iter().enumerate().map(position))?;
        for depth in 2..=MOST_PIECES {
            let parts = 1 << depth;
            if size >= 2 * distinct.len() || 8 * parts > n {
                break;
            }
            let knot = |place: usize| {
                let share = place as f64 / parts as f64;
                let above =
                    positions.partition_point(|&position| position < share).clamp(1, distinct.len() - 1);
                let is_below = share < positions[above - 1].midpoint(positions[above]) - 1e-9;
                distinct[above - usize::from(is_below)]
            };
            let new = (1..parts).filter(|place| depth == 2 || place % 2 == 1);
            let hats = new.map(|place| [knot(place - 1), knot(place), knot(place + 1)]);
            let hats = Vec::from_iter(hats.filter(|[left, top, right]| left < top && top < right));
            size += hats.len();
            pieces.extend((!hats.is_empty()).then_some(Term::Hats(self, hats)));
        }
        Ok(pieces)
    }
}

#[derive(Clone)]
pub enum Term {
    Line(Line),
    /// A category's column, and how many labels it has. The first has no indicator.
    Indicators(usize, usize),
    /// The square and the cube, which go on straight beyond this range.
    Powers(Line, (f64, f64)),
    /// Each rises from its first knot to 1 at the second, and falls to the third.
    Hats(Line, Vec<[f64; 3]>),
    /// It is 1 above this value.
    Step(Line, f64),
    Product(Box<[Term; 2]>),
}

impl Term {
    pub fn times(&self, other: &Self) -> Self {
        Self::Product(Box::new([self.clone(), other.clone()]))
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Line(_) | Self::Step(..) => 1,
            Self::Indicators(_, labels) => labels - 1,
            Self::Powers(..) => 2,
            Self::Hats(_, hats) => hats.len(),
            Self::Product(factors) => factors[0].size() * factors[1].size(),
        }
    }

    pub fn regressors(&self, columns: &[ArrayView1<f64>]) -> Result<Vec<Vec<f64>>> {
        match self {
            Self::Line(line) => Ok(vec![line.map(columns, |value| value)?]),
            Self::Indicators(column, labels) => {
                let marks = |label| columns[*column].iter().map(move |&code| f64::from(code == label as f64));
                (1..*labels).map(|label| memory::collect(marks(label))).collect()
            }
            Self::Powers(line, (low, high)) => {
                let inside = |value: f64| value.clamp(*low, *high);
                let square = line.map(columns, |value| inside(value) * (2.0 * value - inside(value)))?;
                let cube = |value: f64| inside(value).powi(2) * (3.0 * value - 2.0 * inside(value));
                Ok(vec![square, line.map(columns, cube)?])
            }
            Self::Hats(line, hats) => {
                let hat = |&[left, top, right]: &[f64; 3]| {
                    let (rise, fall) = ((top - left).recip(), (right - top).recip());
                    line.map(columns, |value| ((value - left) * rise).min((right - value) * fall).max(0.0))
                };
                hats.iter().map(hat).collect()
            }
            Self::Step(line, cut) => Ok(vec![line.map(columns, |value| f64::from(value > *cut))?]),
            Self::Product(factors) => {
                let (first, second) = (factors[0].regressors(columns)?, factors[1].regressors(columns)?);
                let pairs = first.iter().flat_map(|a| second.iter().map(move |b| a.iter().zip(b)));
                pairs.map(|pair| memory::collect(pair.map(|(a, b)| a * b))).collect()
            }
        }
    }
}

pub fn regressors_of(terms: &[Term], columns: &[ArrayView1<f64>]) -> Result<Vec<Vec<f64>>> {
    let mut all = Vec::new();
    for term in terms {
        all.extend(term.regressors(columns)?);
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::aview1;

    #[test]
    fn a_curve_goes_on_straight_beyond_its_rows() {
        let values = Vec::from_iter((0..1000).map(f64::from));
        let pieces = Line::new(0, &Column::new(&values).unwrap()).curve(&[aview1(&values)]).unwrap();
        assert_eq!(Vec::from_iter(pieces.iter().map(Term::size)), [2, 3, 4, 8, 16, 32]);
        for far in regressors_of(&pieces, &[aview1(&[1000.0, 2000.0, 3000.0])]).unwrap() {
            assert!((far[0] + far[2] - 2.0 * far[1]).abs() < 1e-9);
        }
    }
}
