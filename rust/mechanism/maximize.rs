//! Two ways to the top of a concave log-likelihood.
//!
//! Each stops once a step would gain under `tolerance`, takes that step unseen, and returns the top's height.

use super::regressors::poll_if_long;
use crate::regression::Sweep;
use crate::runtime::simd::{add_scaled, dot};
use crate::runtime::{Result, parallel};
use ndarray::Array2;

/// Added to the curvature, so that a slope that the data leave open does not run away.
const RIDGE: f64 = 1e-3;

/// A log-likelihood and its derivatives. `curvature` is minus the Hessian, or what stands in for it.
pub struct Point<C> {
    pub value: f64,
    pub gradient: Vec<f64>,
    pub curvature: C,
}

/// Minus the Hessian, of which only the lower triangle is read. The first parameters may be the labels of one
/// category. They share no row, so they need only a `diagonal`, and can be thousands.
#[derive(Default)]
pub struct Curvature {
    pub diagonal: Vec<f64>,
    /// One for each of the other parameters.
    pub rows: Array2<f64>,
}

impl Curvature {
    pub fn row(&mut self, parameter: usize) -> &mut [f64] {
        self.rows.row_mut(parameter - self.diagonal.len()).into_slice().expect("rows are contiguous")
    }

    /// Newton's step, with the labels eliminated first.
    fn solve(&self, gradient: &[f64]) -> Result<Vec<f64>> {
        let (labels, size) = (self.diagonal.len(), self.rows.nrows());
        let crossed = |i: usize| &self.rows.row(i).to_slice().expect("rows are contiguous")[..labels];
        let divided = |values: &[f64]| {
            Vec::from_iter(values.iter().zip(&self.diagonal).map(|(a, b)| a / (b.abs() + RIDGE)))
        };
        let (mut reduced, mut pulls) = (Array2::zeros((size, size)), gradient[labels..].to_vec());
        for i in 0..size {
            poll_if_long(i * labels)?;
            let own = divided(crossed(i));
            pulls[i] -= dot(&own, &gradient[..labels]);
            for j in 0..=i {
                reduced[[i, j]] =
                    self.rows[[i, labels + j]] - if labels > 0 { dot(&own, crossed(j)) } else { 0.0 };
                reduced[[j, i]] = reduced[[i, j]];
            }
            reduced[[i, i]] = reduced[[i, i]].abs() + RIDGE;
        }
        let (mut inverse, norms) = Sweep::normalized(reduced);
        let used = inverse.bring_in_many(0..size, 1e-10)?;
        let (mut step, mut left) = (vec![0.0; size], gradient[..labels].to_vec());
        for &i in &used {
            step[i] = used.iter().map(|&j| inverse.at(i, j) * pulls[j] / norms[j]).sum::<f64>() / norms[i];
            add_scaled(&mut left, -step[i], crossed(i));
        }
        Ok([divided(&left), step].concat())
    }
}

pub fn newton(
    at: &mut Vec<f64>,
    tolerance: f64,
    evaluate: impl Fn(&[f64]) -> Result<Point<Curvature>>,
) -> Result<f64> {
    climb(at, 30, tolerance, evaluate, |_, point| point.curvature.solve(&point.gradient))
}

/// L-BFGS, for too many parameters to have a Hessian. `precondition` turns a gradient into
/// a guess at Newton's step.
pub fn quasi_newton<C>(
    at: &mut Vec<f64>,
    tolerance: f64,
    evaluate: impl Fn(&[f64]) -> Result<Point<C>>,
    precondition: impl Fn(&C, &mut [f64]),
) -> Result<f64> {
    const MEMORY: usize = 10;
    // Each earlier move, the fall in the gradient along it, and their product.
    let mut moves: Vec<(Vec<f64>, Vec<f64>, f64)> = Vec::new();
    let mut last: Option<(Vec<f64>, Vec<f64>)> = None;
    climb(at, 60, tolerance, evaluate, |at, point| {
        if let Some((before, mut fall)) = last.replace((at.to_vec(), point.gradient.clone())) {
            let moved = Vec::from_iter(at.iter().zip(before).map(|(now, before)| now - before));
            add_scaled(&mut fall, -1.0, &point.gradient);
            let product = dot(&moved, &fall);
            moves.extend((product > 1e-12).then_some((moved, fall, product)));
            moves.drain(..moves.len().saturating_sub(MEMORY));
        }
        let (mut step, mut shares) = (point.gradient.clone(), Vec::new());
        for (moved, fall, product) in moves.iter().rev() {
            let share = dot(moved, &step) / product;
            add_scaled(&mut step, -share, fall);
            shares.push(share);
        }
        precondition(&point.curvature, &mut step);
        // The last move shows how far off the guess is in size.
        if let Some((_, fall, product)) = moves.last() {
            let mut guess = fall.clone();
            precondition(&point.curvature, &mut guess);
            let scale = product / dot(fall, &guess);
            step.iter_mut().for_each(|own| *own *= scale);
        }
        for ((moved, fall, product), share) in moves.iter().zip(shares.iter().rev()) {
            let correction = share - dot(fall, &step) / product;
            add_scaled(&mut step, correction, moved);
        }
        Ok(step)
    })
}

/// Takes the steps that `propose` gives, each shortened until it gains.
fn climb<C>(
    at: &mut Vec<f64>,
    most_steps: usize,
    tolerance: f64,
    evaluate: impl Fn(&[f64]) -> Result<Point<C>>,
    mut propose: impl FnMut(&[f64], &Point<C>) -> Result<Vec<f64>>,
) -> Result<f64> {
    let mut point = evaluate(at)?;
    'steps: for _ in 0..most_steps {
        let step = propose(at, &point)?;
        let gain = dot(&step, &point.gradient) / 2.0;
        if gain < tolerance {
            add_scaled(at, 1.0, &step);
            return Ok(point.value + gain);
        }
        for cuts in 0..12 {
            parallel::poll()?;
            let mut next = at.clone();
            add_scaled(&mut next, 0.4f64.powi(cuts), &step);
            let trial = evaluate(&next)?;
            if trial.value > point.value {
                (point, *at) = (trial, next);
                continue 'steps;
            }
        }
        break;
    }
    Ok(point.value)
}
