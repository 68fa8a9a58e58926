//! The value is a Poisson count, and the index is the logarithm of its mean. The noise is the normal score
//! of the count's place in that distribution.

use super::link::PROBIT;
use super::maximize::{Curvature, Point, newton};
use super::outcome::Levels;
use super::regressors::{Regressor, Sorted};
use super::{Draw, Law, Mechanism};
use crate::runtime::simd::{LANES, dot, exp, load, vectorized};
use crate::runtime::{Result, memory};
use fearless_simd::prelude::*;
use ndarray::{Array2, aview1};

const LARGEST_COUNT: f64 = 10_000.0;
const LARGEST_INDEX: f64 = 40.0;
/// Past this mean or this score the chances cannot be summed, and a count's root is taken to be normal.
const LARGEST_MEAN: f64 = 500.0;
const LARGEST_SCORE: f64 = 5.0;

struct Count {
    intercept: f64,
}

impl Count {
    fn mean(&self, index: &[f64]) -> f64 {
        (index[0] + self.intercept).clamp(-LARGEST_INDEX, LARGEST_INDEX).exp()
    }
}

/// Each count from 0 up, with its chance and that of the smaller ones.
fn chances(mean: f64) -> impl Iterator<Item = (f64, f64, f64)> {
    let next = move |&(count, own, below): &(f64, f64, f64)| {
        (count < 2.0 * LARGEST_MEAN).then(|| (count + 1.0, own * mean / (count + 1.0), below + own))
    };
    std::iter::successors(Some((0.0, (-mean).exp(), 0.0)), next)
}

impl Law for Count {
    fn noise(&self, index: &[f64], value: f64, draw: Draw, noise: &mut [f64]) {
        let (mean, share) = (self.mean(index), draw());
        let summed = chances(mean).find(|(count, ..)| *count == value).filter(|_| mean < LARGEST_MEAN);
        let score = summed.map(|(_, own, below)| PROBIT.quantile(below + share * own) / PROBIT.spread);
        noise[0] = score.filter(|score| score.abs() < LARGEST_SCORE).unwrap_or_else(|| {
            let spread_out = value + share;
            2.0 * (spread_out.abs().sqrt().copysign(spread_out) - (mean + 0.25).sqrt())
        });
    }

    fn value(&self, index: &[f64], noise: &[f64]) -> f64 {
        let mean = self.mean(index);
        if mean >= LARGEST_MEAN || noise[0].abs() >= LARGEST_SCORE {
            return ((mean + 0.25).sqrt() + noise[0] / 2.0).max(0.0).powi(2).floor();
        }
        let chance = PROBIT.chance_below(PROBIT.spread * noise[0]);
        chances(mean).take_while(|(.., below)| *below < chance).last().map_or(0.0, |(count, ..)| count)
    }

    fn any_noise(&self, draw: Draw, noise: &mut [f64]) {
        noise[0] = PROBIT.quantile(draw()) / PROBIT.spread;
    }
}

pub fn is_possible(value: f64) -> bool {
    (0.0..LARGEST_COUNT).contains(&value) && value.fract() == 0.0
}

/// Whether the search should try this law beside the ordered one.
pub fn suits(levels: &Levels) -> bool {
    levels.values.len() > 3 && levels.values[0] == 0.0 && levels.values.iter().copied().all(is_possible)
}

/// The gain is over a free chance for each count, as that of an ordered fit is.
pub fn fit(levels: &Levels, regressors: &[Regressor]) -> Result<Mechanism> {
    let data = Sorted::new(&levels.rows, regressors)?;
    // Each row's count times its repeats.
    let (mut counts, mut log_factorials) = (memory::copy(&data.repeats)?, 0.0);
    let (mut reached, mut log_factorial) = (0, 0.0);
    for (level, &count) in levels.values.iter().enumerate() {
        counts[data.levels[level].clone()].iter_mut().for_each(|own| *own *= count);
        log_factorial += (reached + 1..=count as usize).map(|k| (k as f64).ln()).sum::<f64>();
        reached = count as usize;
        log_factorials += data.counts[level] * log_factorial;
    }
    let mut at = vec![0.0; data.slope_count];
    at.push((aview1(&counts).sum() / data.rows()).ln());
    let best = newton(&mut at, data.tolerance(), |at| log_likelihood(&data, &counts, at))? - log_factorials;
    Ok(Mechanism {
        law: Box::new(Count { intercept: at[data.slope_count] }),
        slopes: Array2::from_shape_fn((data.slope_count, 1), |(place, _)| at[place]),
        gain: 2.0 * (best - data.marginal()) / data.rows(),
    })
}

/// Up to a constant. `at` has the slopes and then the intercept.
fn log_likelihood(data: &Sorted, counts: &[f64], at: &[f64]) -> Result<Point<Curvature>> {
    let (last, mut index, mut means) = (data.slope_count, data.index(at)?, memory::copy(&data.repeats)?);
    let blocks = index.as_chunks_mut::<LANES>().0.iter_mut().zip(means.as_chunks_mut::<LANES>().0);
    vectorized!(|simd| for (index, mean) in blocks {
        let bounded = (load(simd, index) + at[last]).min(LARGEST_INDEX).max(-LARGEST_INDEX);
        bounded.store_array(index);
        (exp(simd, bounded) * load(simd, mean)).store_array(mean);
    });
    let (total, mut gradient) = (aview1(&means).sum(), vec![0.0; at.len()]);
    let errors = memory::collect(counts.iter().zip(&means).map(|(count, mean)| count - mean))?;
    data.add_sums(data.all(), &errors, &mut gradient);
    gradient[last] = aview1(&errors).sum();
    let mut curvature = data.products(&means, at.len())?;
    data.add_sums(data.all(), &means, curvature.row(last));
    curvature.row(last)[last] = total;
    Ok(Point { value: dot(counts, &index) - total, gradient, curvature })
}
