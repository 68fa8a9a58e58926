//! The value is the label whose index plus Gumbel noise is the largest: a multinomial logit.

use super::maximize::{Point, quasi_newton};
use super::outcome::Levels;
use super::regressors::{Regressor, Sorted};
use super::{Draw, Law, Mechanism};
use crate::runtime::simd::{LANES, add_scaled, dot, exp, ln, load, splat, vectorized};
use crate::runtime::{Result, parallel};
use fearless_simd::{f64x4, prelude::*};
use ndarray::Array2;
use std::ops::Range;

/// Labels are worked on this many at a time, and rows this many.
const GROUP: usize = 4;
const BATCH: usize = 64;
type Group = [f64; GROUP];

const LARGEST_INDEX: f64 = 600.0;
/// The index of the lanes that no label fills.
const NEVER: f64 = -1e4;
/// Added to each curvature, so that a slope that the data leave open does not run away.
const RIDGE: f64 = 0.05;

struct Category {
    codes: Vec<f64>,
    intercepts: Vec<f64>,
}

impl Law for Category {
    /// The largest sum is drawn first, and the others below it.
    fn noise(&self, index: &[f64], value: f64, draw: Draw, noise: &mut [f64]) {
        let means = Vec::from_iter(index.iter().zip(&self.intercepts).map(|(own, other)| own + other));
        let largest = gumbel(draw()) + means.iter().copied().fold(f64::NEG_INFINITY, log_of_sum);
        for ((noise, mean), code) in noise.iter_mut().zip(means).zip(&self.codes) {
            let sum = if *code == value { largest } else { -log_of_sum(-largest, -mean - gumbel(draw())) };
            *noise = sum - mean;
        }
    }

    fn value(&self, index: &[f64], noise: &[f64]) -> f64 {
        let sum = |label: usize| index[label] + self.intercepts[label] + noise[label];
        self.codes[(0..index.len()).max_by(|&a, &b| sum(a).total_cmp(&sum(b))).unwrap_or(0)]
    }

    fn any_noise(&self, draw: Draw, noise: &mut [f64]) {
        noise.fill_with(|| gumbel(draw()));
    }
}

fn gumbel(chance: f64) -> f64 {
    -(-chance.ln()).ln()
}

/// Of the exponentials.
fn log_of_sum(a: f64, b: f64) -> f64 {
    a.max(b) + (-(a - b).abs()).exp().ln_1p()
}

pub fn fit(levels: &Levels, regressors: &[Regressor]) -> Result<Mechanism> {
    let data = Sorted::new(&levels.rows, regressors)?;
    let (labels, last) = (data.levels.len(), data.slope_count);
    // The parameters have a row for each regressor and then for the intercept, with a lane for each label.
    let width = labels.next_multiple_of(GROUP);
    let mut at = vec![0.0; (last + 1) * width];
    at[last * width..].fill(NEVER);
    at[last * width..].iter_mut().zip(&data.counts).for_each(|(intercept, count)| *intercept = count.ln());
    let observed = Sums::observed(&data, width);
    // These steps fall short of Newton's, and so understate what is left to gain. But the more parameters
    // there are, the more the best likelihood itself varies by chance.
    let tolerance = data.tolerance() / 4.0 + 0.1 * ((last * labels) as f64).sqrt();
    let best = quasi_newton(
        &mut at,
        tolerance,
        |at| log_likelihood(&data, &observed, at),
        |expected, step| precondition(&data, [&observed, expected], step),
    )?;
    Ok(Mechanism {
        law: Box::new(Category {
            codes: levels.values.clone(),
            intercepts: at[last * width..][..labels].to_vec(),
        }),
        slopes: Array2::from_shape_fn((last, labels), |(place, label)| at[place * width + label]),
        gain: 2.0 * (best - data.marginal()) / data.rows(),
    })
}

/// Each regressor's sum over the rows of each label, or over all rows weighted by the label's chance. They
/// are laid out as the parameters are.
struct Sums {
    plain: Vec<f64>,
    /// Of the regressors that are numbers.
    squares: Vec<f64>,
}

impl Sums {
    fn observed(data: &Sorted, width: usize) -> Self {
        let size = (data.slope_count + 1) * width;
        let (mut plain, mut squares) = (vec![0.0; size], vec![0.0; size]);
        for (label, rows) in data.levels.iter().enumerate() {
            let mut own = vec![0.0; data.slope_count + 1];
            data.add_sums(rows.clone(), &data.repeats, &mut own);
            own[data.slope_count] = data.counts[label];
            own.iter().enumerate().for_each(|(place, &sum)| plain[place * width + label] = sum);
            for (place, values) in &data.numbers {
                squares[place * width + label] =
                    rows.clone().map(|row| data.repeats[row] * values[row] * values[row]).sum();
            }
        }
        Self { plain, squares }
    }
}

/// Divides a gradient by each parameter's own curvature, with numbers centred on each label's rows.
///
/// The curvature is the mean of the observed and the expected one. That makes a cell's step about the
/// logarithm of its two counts' ratio, and finite where either is zero.
fn precondition(data: &Sorted, [observed, expected]: [&Sums; 2], step: &mut [f64]) {
    let width = step.len() / (data.slope_count + 1);
    let sum = |place: usize| (observed.plain[place] + expected.plain[place]) / 2.0;
    let gradient = step.to_vec();
    step.iter_mut().enumerate().for_each(|(place, own)| *own /= sum(place).abs() + RIDGE);
    for label in 0..data.levels.len() {
        let intercept = data.slope_count * width + label;
        for (place, _) in &data.numbers {
            let place = place * width + label;
            let mean = sum(place) / sum(intercept);
            let squares = (observed.squares[place] + expected.squares[place]) / 2.0 - mean * sum(place);
            step[place] = (gradient[place] - mean * gradient[intercept]) / (squares + RIDGE);
            step[intercept] -= mean * step[place];
        }
    }
}

fn log_likelihood(data: &Sorted, observed: &Sums, at: &[f64]) -> Result<Point<Sums>> {
    let mut expected = Sums { plain: vec![0.0; at.len()], squares: vec![0.0; at.len()] };
    let (mut value, mut batch) = (dot(at, &observed.plain), Batch::new(data));
    vectorized!(|simd| {
        // Padding has no repeats, and so adds nothing.
        for (done, first) in data.all().step_by(BATCH).enumerate() {
            if done % 256 == 255 {
                parallel::poll()?;
            }
            batch.rows = first..data.all().end.min(first + BATCH);
            batch.find_indexes(simd, at.as_chunks().0);
            value -= batch.turn_into_chances(simd);
            batch.add_to(simd, &mut expected);
        }
        Ok(())
    })?;
    let mut gradient = observed.plain.clone();
    add_scaled(&mut gradient, -1.0, &expected.plain);
    Ok(Point { value, gradient, curvature: expected })
}

/// A few rows, with a number for each label.
struct Batch<'a> {
    data: &'a Sorted,
    rows: Range<usize>,
    /// By group of labels and then by row.
    cells: Vec<[Group; BATCH]>,
}

impl<'a> Batch<'a> {
    fn new(data: &'a Sorted) -> Self {
        Self { data, rows: 0..0, cells: vec![[[0.0; GROUP]; BATCH]; data.levels.len().div_ceil(GROUP)] }
    }

    #[inline(always)]
    fn find_indexes<S: Simd>(&mut self, simd: S, slopes: &[Group]) {
        let (data, groups) = (self.data, self.cells.len());
        for (group, cells) in self.cells.iter_mut().enumerate() {
            cells.fill(slopes[data.slope_count * groups + group]);
            for (place, values) in &data.numbers {
                let slope = lanes(simd, &slopes[place * groups + group]);
                for (cell, &value) in cells.iter_mut().zip(&values[self.rows.clone()]) {
                    slope.mul_add(value, lanes(simd, cell)).store_array(cell);
                }
            }
            for places in &data.labels {
                for (cell, &place) in cells.iter_mut().zip(&places[self.rows.clone()]) {
                    (lanes(simd, cell) + lanes(simd, &slopes[place as usize * groups + group]))
                        .store_array(cell);
                }
            }
        }
    }

    /// Each is times its row's repeats. Returns the sum of the logarithms of the rows' total odds, which is
    /// infinite if those would overflow.
    #[inline(always)]
    fn turn_into_chances<S: Simd>(&mut self, simd: S) -> f64 {
        let (count, repeats) = (self.rows.len(), &self.data.repeats[self.rows.clone()]);
        let (mut sums, mut largest) = ([[f64::MIN_POSITIVE; GROUP]; BATCH], splat(simd, 0.0));
        for cells in &mut self.cells {
            let blocks = cells[..count].as_flattened_mut().as_chunks_mut::<LANES>().0;
            for (block, sum) in blocks.iter_mut().zip(sums.as_flattened_mut().as_chunks_mut::<LANES>().0) {
                largest = largest.max(load(simd, block));
                let odds = exp(simd, load(simd, block).min(LARGEST_INDEX));
                odds.store_array(block);
                (load(simd, sum) + odds).store_array(sum);
            }
        }
        let (mut logs, mut scales) = ([0.0; BATCH], [0.0; BATCH]);
        for (row, repeats) in repeats.iter().enumerate().take(BATCH) {
            let total = (sums[row][0] + sums[row][1]) + (sums[row][2] + sums[row][3]);
            (logs[row], scales[row]) = (ln(total), repeats / total);
        }
        for cells in &mut self.cells {
            for (cell, &scale) in cells[..count].iter_mut().zip(&scales) {
                (lanes(simd, cell) * scale).store_array(cell);
            }
        }
        if largest.reduce_max() > LARGEST_INDEX { f64::INFINITY } else { dot(&logs[..count], repeats) }
    }

    #[inline(always)]
    fn add_to<S: Simd>(&self, simd: S, Sums { plain, squares }: &mut Sums) {
        let (data, groups) = (self.data, self.cells.len());
        let (plain, squares) = (plain.as_chunks_mut::<GROUP>().0, squares.as_chunks_mut::<GROUP>().0);
        for (group, cells) in self.cells.iter().enumerate() {
            let intercept = &mut plain[data.slope_count * groups + group];
            let mut sum = lanes(simd, intercept);
            for cell in &cells[..self.rows.len()] {
                sum += lanes(simd, cell);
            }
            sum.store_array(intercept);
            for (place, values) in &data.numbers {
                let place = place * groups + group;
                let (mut sum, mut square) = (lanes(simd, &plain[place]), lanes(simd, &squares[place]));
                for (cell, &value) in cells.iter().zip(&values[self.rows.clone()]) {
                    let weighted = lanes(simd, cell) * value;
                    (sum, square) = (sum + weighted, weighted.mul_add(value, square));
                }
                sum.store_array(&mut plain[place]);
                square.store_array(&mut squares[place]);
            }
            for places in &data.labels {
                for (cell, &place) in cells.iter().zip(&places[self.rows.clone()]) {
                    let own = &mut plain[place as usize * groups + group];
                    (lanes(simd, own) + lanes(simd, cell)).store_array(own);
                }
            }
        }
    }
}

#[inline(always)]
fn lanes<S: Simd>(simd: S, group: &Group) -> f64x4<S> {
    f64x4::load_array_ref(simd, group)
}
