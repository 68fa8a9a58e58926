//! The value is the label whose index plus Gumbel noise is the largest: a multinomial logit.

use super::maximize::{Point, quasi_newton};
use super::outcome::Levels;
use super::regressors::{Regressor, Sorted};
use super::{Draw, Law, Mechanism};
use crate::runtime::simd::{LANES, add_scaled, dot, exp, ln, load, splat, vectorized};
use crate::runtime::{Result, parallel};
use fearless_simd::prelude::*;
use ndarray::Array2;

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
    let width = labels.next_multiple_of(LANES);
    let mut at = vec![0.0; (last + 1) * width];
    at[last * width..].fill(NEVER);
    at[last * width..].iter_mut().zip(&data.counts).for_each(|(intercept, count)| *intercept = count.ln());
    let observed = Sums::observed(&data, width);
    let best = quasi_newton(
        &mut at,
        // These steps fall short of Newton's, and so understate what is left to gain.
        data.tolerance() / 4.0,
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
    const BATCH: usize = 64;
    let blocks = data.levels.len().div_ceil(LANES);
    let (slopes, mut expected) = (at.as_chunks::<LANES>().0, vec![[0.0; LANES]; at.len() / LANES]);
    let mut squares = expected.clone();
    let (last, mut value) = (data.slope_count * blocks, dot(at, &observed.plain));
    let batches = data
        .levels
        .iter()
        .flat_map(|rows| rows.clone().step_by(BATCH).map(|first| first..rows.end.min(first + BATCH)));
    vectorized!(|simd| {
        // Per block of labels and row of a batch: first the index, and then the chance.
        let mut cells = vec![[splat(simd, 0.0); BATCH]; blocks];
        for (done, rows) in batches.enumerate() {
            if done % 256 == 255 {
                parallel::poll()?;
            }
            for (block, cells) in cells.iter_mut().enumerate() {
                cells[..rows.len()].fill(load(simd, &slopes[last + block]));
                for (place, values) in &data.numbers {
                    let slope = load(simd, &slopes[place * blocks + block]);
                    for (cell, &value) in cells.iter_mut().zip(&values[rows.clone()]) {
                        *cell = slope.mul_add(value, *cell);
                    }
                }
                for places in &data.labels {
                    for (cell, &place) in cells.iter_mut().zip(&places[rows.clone()]) {
                        *cell += load(simd, &slopes[place as usize * blocks + block]);
                    }
                }
            }

            let (mut largest, mut totals) = ([NEVER; BATCH], [0.0; BATCH]);
            for cells in &cells {
                for (most, cell) in largest.iter_mut().zip(&cells[..rows.len()]) {
                    *most = most.max(cell.reduce_max());
                }
            }
            for cells in &mut cells {
                for ((cell, &most), total) in cells[..rows.len()].iter_mut().zip(&largest).zip(&mut totals) {
                    *cell = exp(simd, *cell - most);
                    *total += cell.reduce_sum();
                }
            }
            let (repeats, mut logs, mut scales) = (&data.repeats[rows.clone()], [0.0; BATCH], [0.0; BATCH]);
            for row in 0..rows.len() {
                (logs[row], scales[row]) = (largest[row] + ln(totals[row]), repeats[row] / totals[row]);
            }
            value -= dot(&logs[..rows.len()], repeats);

            for (block, cells) in cells.iter_mut().enumerate() {
                let mut sum = load(simd, &expected[last + block]);
                for (cell, &scale) in cells[..rows.len()].iter_mut().zip(&scales) {
                    *cell *= scale;
                    sum += *cell;
                }
                sum.store_array(&mut expected[last + block]);
                for (place, values) in &data.numbers {
                    let place = place * blocks + block;
                    let (mut sum, mut square) = (load(simd, &expected[place]), load(simd, &squares[place]));
                    for (cell, &value) in cells.iter().zip(&values[rows.clone()]) {
                        (sum, square) = (cell.mul_add(value, sum), cell.mul_add(value * value, square));
                    }
                    sum.store_array(&mut expected[place]);
                    square.store_array(&mut squares[place]);
                }
                for (cell, row) in cells.iter().zip(rows.clone()) {
                    for places in &data.labels {
                        let own = &mut expected[places[row] as usize * blocks + block];
                        (load(simd, own) + *cell).store_array(own);
                    }
                }
            }
        }
        Ok(())
    })?;
    let mut gradient = observed.plain.clone();
    add_scaled(&mut gradient, -1.0, expected.as_flattened());
    let curvature = Sums { plain: expected.into_flattened(), squares: squares.into_flattened() };
    Ok(Point { value, gradient, curvature })
}
