//! The functions of a column that lines and curves are made of.
//!
//! A column of numbers has, in this order: its normal score z; its value x; z again; and Legendre polynomials
//! in u, the mean of its rank and its value. So a line in z is the first, and any curve is a run from the
//! second. A category has an indicator for each label but the first.

use crate::data::{Column, Ranks, normal_scores, without};
use crate::regression::Batch;
use crate::runtime::simd::vectorized;
use crate::runtime::{Result, memory};
use ndarray::ArrayView1;
use std::ops::Range;

pub const SCORE: usize = 0;
pub const VALUE: usize = 1;
/// Where the functions of a curve may end.
pub const CURVE_ENDS: [usize; 4] = [4, 6, 9, 12];
/// The rows in each stretch of normal scores this long make one knot.
const KNOT_SPACING: f64 = 0.2;
/// Beyond its knots, the normal score goes on as steeply as over this many of the outermost.
const OUTER_KNOTS: usize = 4;
/// A curve can hook towards its last few rows. So beyond them it follows a secant that ends this far inside,
/// and is this long, in u.
const HOOK: f64 = 0.04;
const SECANT: f64 = 0.3;

#[derive(Clone, Copy)]
struct Knot {
    value: f64,
    score: f64,
    /// From -1 to 1.
    rank: f64,
}

/// The rising map from a column's standardised values to their normal scores, which is linear between knots.
pub struct Axis {
    pub centre: f64,
    pub spread: f64,
    knots: Vec<Knot>,
    distinct: usize,
    /// Of the standardised values.
    range: (f64, f64),
}

impl Axis {
    fn new(column: &Column, values: &[f64], ranks: &Ranks) -> Result<Self> {
        let (centre, spread) = column.scale.raw_moments();
        let scaled = ranks.scaled()?;
        let scores = normal_scores(memory::copy(&scaled)?);
        let stretch = |&row: &u32| (scores[row as usize] / KNOT_SPACING).round_ties_even();
        let knot = |rows: &[u32]| {
            let mean = |of: &[f64]| rows.iter().map(|&row| of[row as usize]).sum::<f64>() / rows.len() as f64;
            Knot { value: mean(values), score: mean(&scores), rank: mean(&scaled) }
        };
        let mut knots = Vec::from_iter(ranks.order.chunk_by(|a, b| stretch(a) == stretch(b)).map(knot));
        if knots.len() < 2 {
            knots = [-1.0, 1.0].map(|end| Knot { value: end, score: end, rank: end }).to_vec();
        }
        Ok(Self {
            centre,
            spread: if spread > 0.0 { spread } else { 1.0 },
            knots,
            distinct: ranks.ends.len(),
            range: column.scale.range,
        })
    }

    /// The point of the map at which one coordinate is `at`.
    fn find(&self, at: f64, coordinate: impl Fn(&Knot) -> f64) -> Knot {
        let (above, last) = (self.knots.partition_point(|knot| coordinate(knot) < at), self.knots.len() - 1);
        let (from, towards) = match above {
            0 => (0, last.min(OUTER_KNOTS)),
            _ if above > last => (last, last.saturating_sub(OUTER_KNOTS)),
            _ => (above - 1, above),
        };
        let (a, b) = (&self.knots[from], &self.knots[towards]);
        let share = (at - coordinate(a)) / (coordinate(b) - coordinate(a));
        let between = |a: f64, b: f64, share: f64| a + share * (b - a);
        Knot {
            value: between(a.value, b.value, share),
            score: between(a.score, b.score, share),
            rank: between(a.rank, b.rank, share.max(0.0)),
        }
    }

    pub fn score(&self, value: f64) -> f64 {
        self.find(value, |knot| knot.value).score
    }

    pub fn value(&self, score: f64) -> f64 {
        self.find(score, |knot| knot.score).value
    }

    /// Polynomials go wild beyond their rows, so u stops at the outer knots.
    #[inline(always)]
    fn blend(&self, point: &Knot) -> f64 {
        let (low, high) = (self.knots[0].value, self.knots[self.knots.len() - 1].value);
        point.rank.midpoint(2.0 * (point.value.clamp(low, high) - low) / (high - low) - 1.0)
    }

    fn place(&self, values: Vec<f64>) -> Result<Placed> {
        let (mut scores, mut blends) = (memory::reserved(values.len())?, memory::reserved(values.len())?);
        for &value in &values {
            let point = self.find(value, |knot| knot.value);
            scores.push(point.score);
            blends.push(self.blend(&point));
        }
        Ok(Placed { values, scores, blends })
    }

    /// The values at the ends of the secant on the side of this `sign`.
    fn secant(&self, sign: f64) -> [f64; 2] {
        let mut inward = Vec::from_iter(self.knots.iter().map(|knot| (sign * self.blend(knot), knot.value)));
        inward.sort_by(|a, b| b.0.total_cmp(&a.0));
        let outer = (inward.partition_point(|own| own.0 >= inward[0].0 - HOOK) - 1).min(inward.len() - 2);
        let inner = inward.partition_point(|own| own.0 > inward[outer].0 - SECANT).min(inward.len() - 1);
        [inward[outer].1, inward[inner].1]
    }

    /// Makes `functions`, which are the `wanted` ones at these `values`, go on straight beyond the fitted rows.
    pub fn extend(&self, values: &[f64], wanted: Range<usize>, functions: &mut [Vec<f64>]) -> Result<()> {
        for (sign, edge) in [(-1.0, self.range.0), (1.0, self.range.1)] {
            let ([outer, inner], mut ends) = (self.secant(sign), vec![Batch::ZEROS; wanted.end]);
            self.place(vec![outer, inner])?.fill(0..2, &mut ends);
            for (row, value) in values.iter().enumerate().filter(|(_, value)| sign * (*value - edge) > 1e-9) {
                for (function, Batch(end)) in functions.iter_mut().zip(&ends[wanted.start..]) {
                    function[row] = end[0] + (end[0] - end[1]) * (value - outer) / (outer - inner);
                }
            }
        }
        Ok(())
    }
}

pub enum Basis {
    Numbers(Axis),
    /// How many there are.
    Labels(usize),
}

/// Some rows of a column, from which its functions are quick to make. A missing cell stands at the centre.
pub struct Placed {
    /// Standardised; or a category's codes, which have no scores or blends.
    pub values: Vec<f64>,
    pub scores: Vec<f64>,
    blends: Vec<f64>,
}

impl Basis {
    /// The ranks are those of the cells outside the `gaps`.
    pub fn of_numbers(cells: ArrayView1<f64>, gaps: &[usize]) -> Result<(Self, Ranks)> {
        let mut present = without(cells, gaps)?;
        present.resize(present.len().max(1), 0.0);
        let column = Column::new(&present)?;
        let values = column.standardized()?;
        let ranks = Ranks::new(&values)?;
        Ok((Self::Numbers(Axis::new(&column, &values, &ranks)?), ranks))
    }

    pub fn axis(&self) -> Option<&Axis> {
        if let Self::Numbers(axis) = self { Some(axis) } else { None }
    }

    /// How many of its functions are worth making, if a curve may end no later than `most`.
    pub fn size(&self, most: usize) -> usize {
        match self {
            Self::Labels(count) => count - 1,
            Self::Numbers(axis) if axis.distinct < 3 => VALUE + 1,
            Self::Numbers(axis) => {
                CURVE_ENDS.into_iter().find(|&end| end > axis.distinct || end >= most).unwrap_or(most)
            }
        }
    }

    pub fn place(&self, cells: ArrayView1<f64>) -> Result<Placed> {
        let (centre, spread) = self.axis().map_or((0.0, 1.0), |axis| (axis.centre, axis.spread));
        let standardized = |cell: &f64| if cell.is_nan() { 0.0 } else { (cell - centre) / spread };
        let values = memory::collect(cells.iter().map(standardized))?;
        match self {
            Self::Numbers(axis) => axis.place(values),
            Self::Labels(_) => Ok(Placed { values, scores: Vec::new(), blends: Vec::new() }),
        }
    }

    /// The mean over the rows of a curve's slope in the standardised value. A category has none.
    ///
    /// The curve is taken to be straight between knots, as one through few values says nothing of what lies between them.
    pub fn average_slope(&self, weights: &[f64]) -> Result<f64> {
        let Self::Numbers(axis @ Axis { knots, .. }) = self else { return Ok(f64::NAN) };
        let mut functions = vec![Batch::ZEROS; weights.len()];
        axis.place(knots.iter().map(|knot| knot.value).collect())?.fill(0..knots.len(), &mut functions);
        let height = |knot: usize| {
            functions.iter().zip(weights).map(|(own, weight)| own.0[knot] * weight).sum::<f64>()
        };
        let [low, high] = [-1.0, 1.0].map(|sign| axis.secant(sign)[0]);
        // The hooks stay out, unless there is nothing else.
        let inside = Vec::from_iter(
            (0..knots.len()).filter(|&k| low >= high || (low..=high).contains(&knots[k].value)),
        );
        let (first, last) = (inside[0], inside[inside.len() - 1]);
        let slope = |k: usize| {
            let mut from = k.clamp(first, last - 1);
            let mut to = from + 1;
            // Close knots would give a noisy slope.
            while axis.blend(&knots[to]) - axis.blend(&knots[from]) < SECANT / 3.0 && to - from < last - first
            {
                (from, to) = (from.saturating_sub(1).max(first), (to + 1).min(last));
            }
            (height(to) - height(from)) / (knots[to].value - knots[from].value)
        };
        let sum: f64 =
            knots.array_windows().enumerate().map(|(k, [a, b])| slope(k) * (b.rank - a.rank)).sum();
        Ok(sum / (knots[knots.len() - 1].rank - knots[0].rank))
    }
}

impl Placed {
    pub fn is_category(&self) -> bool {
        self.scores.is_empty()
    }

    /// Writes as many of its functions as `out` has room for.
    pub fn fill(&self, rows: Range<usize>, out: &mut [Batch]) {
        if self.is_category() {
            return self.fill_spread(rows, out);
        }
        let (lines, curves) = out.split_at_mut(out.len().min(3));
        for (Batch(out), line) in lines.iter_mut().zip([&self.scores, &self.values, &self.scores]) {
            out[..rows.len()].copy_from_slice(&line[rows.clone()]);
        }
        // The parabola comes first, as the lines nearly make up the first degree.
        match curves {
            [] => {}
            [Batch(only)] => {
                vectorized!(|_| only
                    .iter_mut()
                    .zip(&self.blends[rows])
                    .for_each(|(out, u)| *out = parabola(*u)))
            }
            _ => {
                legendre(&self.blends[rows], curves);
                curves.swap(0, 1);
            }
        }
    }

    /// How many functions `fill_products` has, if this one has `size`.
    pub fn product_size(&self, size: usize) -> usize {
        if self.is_category() { size } else { 1 }
    }

    /// Its line or its indicators, times the `other`'s line.
    pub fn fill_products(&self, other: &Self, rows: Range<usize>, out: &mut [Batch]) {
        match out {
            [Batch(only)] if !self.is_category() => {
                only[..rows.len()].copy_from_slice(&self.values[rows.clone()])
            }
            _ => self.fill(rows.clone(), out),
        }
        vectorized!(|_| for Batch(own) in out {
            own.iter_mut().zip(&other.values[rows.clone()]).for_each(|(value, factor)| *value *= factor);
        });
    }

    /// Those that a spread may follow. They are bounded, so that far rows cannot decide it.
    pub fn fill_spread(&self, rows: Range<usize>, out: &mut [Batch]) {
        if !self.is_category() {
            return legendre(&self.blends[rows], out);
        }
        vectorized!(|_| for (label, Batch(out)) in (1..).zip(out) {
            let codes = &self.values[rows.clone()];
            out.iter_mut().zip(codes).for_each(|(mark, &code)| *mark = f64::from(code == f64::from(label)));
        });
    }
}

#[inline(always)]
fn parabola(u: f64) -> f64 {
    1.5 * u * u - 0.5
}

/// The polynomials from the first degree up.
pub fn legendre(u: &[f64], out: &mut [Batch]) {
    vectorized!(|_| for degree in 1..=out.len() {
        let (lower, [Batch(own), ..]) = out.split_at_mut(degree - 1) else { unreachable!("it is in range") };
        match lower {
            [] => own[..u.len()].copy_from_slice(u),
            [_] => own.iter_mut().zip(u).for_each(|(out, u)| *out = parabola(*u)),
            [.., Batch(before), Batch(last)] => {
                let fall = 1.0 - (degree as f64).recip();
                for (((out, u), last), before) in own.iter_mut().zip(u).zip(last).zip(before) {
                    *out = (1.0 + fall) * u * *last - fall * *before;
                }
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::Array1;

    #[test]
    fn the_polynomials_are_legendres() {
        let (u, mut out) = ([-0.7, 0.2, 1.0], [Batch::ZEROS; 5]);
        legendre(&u, &mut out);
        for (u, found) in u.into_iter().zip(out[4].0) {
            assert!((found - (63.0 * u.powi(5) - 70.0 * u.powi(3) + 15.0 * u) / 8.0).abs() < 1e-12);
        }
    }

    #[test]
    fn scores_straighten_a_logarithm_and_invert_beyond_the_rows() {
        let normal =
            normal_scores(Vec::from_iter((0..2000).map(|row| (f64::from(row) + 0.5) / 1000.0 - 1.0)));
        let cells = Array1::from_iter(normal.iter().map(|value| value.exp()));
        let basis = Basis::of_numbers(cells.view(), &[]).unwrap().0;
        let scores = basis.place(cells.view()).unwrap().scores;
        assert!(scores.iter().zip(&normal).all(|(found, exact)| (found - exact).abs() < 0.02));
        let axis = basis.axis().unwrap();
        assert!([-9.0, 0.3, 50.0].iter().all(|&value| (axis.value(axis.score(value)) - value).abs() < 1e-9));
        assert!((basis.average_slope(&[0.0, 2.0]).unwrap() - 2.0).abs() < 1e-9);
    }
}
