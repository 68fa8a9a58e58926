//! Maximum likelihood for an outcome with few values: ordered logit and probit, Poisson, multinomial logit.

use super::Sweep;
use crate::runtime::simd::{Block, LANES, add_scaled, dot, exp, load, splat, vectorized};
use fearless_simd::{f64x8, prelude::*};
use ndarray::Array2;

/// The logistic function of `t + PROBIT t^3` is the normal distribution function to 1e-4.
const PROBIT: f64 = 0.0173;
/// No row is less likely than this, so that one wrong label cannot take over the fit.
const FLOOR: f64 = 1e-9;
const RIDGE: f64 = 1e-3;

/// A log-likelihood, its gradient, and the lower triangle of minus its Hessian.
struct Point(f64, Vec<f64>, Array2<f64>);

impl Point {
    fn zero(size: usize) -> Self {
        Self(0.0, vec![0.0; size], Array2::zeros((size, size)))
    }
}

/// Newton's method. It stops once a step would gain under `tolerance`, and counts that gain in.
fn maximize(at: &mut Vec<f64>, tolerance: f64, evaluate: impl Fn(&[f64]) -> Point) -> f64 {
    let (size, mut point) = (at.len(), evaluate(at));
    for _ in 0..30 {
        let Point(value, gradient, lower) = &point;
        let entry = |(i, j): (usize, usize)| {
            if i == j { lower[[i, i]].abs() + RIDGE } else { lower[[i.max(j), i.min(j)]] }
        };
        let (mut inverse, norms) = Sweep::normalized(Array2::from_shape_fn((size, size), entry));
        let (used, mut step) = (inverse.bring_in(0..size, 1e-10), vec![0.0; size]);
        for &i in &used {
            step[i] = used.iter().map(|&j| inverse.at(i, j) * gradient[j] / (norms[i] * norms[j])).sum();
        }
        let (gain, value) = (dot(&step, gradient) / 2.0, *value);
        if gain < tolerance {
            add_scaled(at, 1.0, &step);
            return value + gain;
        }
        let attempt = |halvings: i32| {
            let mut next = at.clone();
            add_scaled(&mut next, 0.5f64.powi(halvings), &step);
            Some((evaluate(&next), next)).filter(|(point, _)| point.0 > value)
        };
        let Some(better) = (0..12).find_map(attempt) else { break };
        (point, *at) = better;
    }
    point.0
}

/// Regressors on rows that are sorted by the outcome's level, with each level padded to whole blocks.
pub struct Sorted {
    /// The first is 1 on a row and 0 on padding.
    columns: Vec<Vec<f64>>,
    /// Per level, its first block and its rows.
    levels: Vec<(usize, usize)>,
}

impl Sorted {
    pub fn new(levels: &[Vec<usize>], regressors: &[&[f64]]) -> Self {
        let column = |value: &dyn Fn(&[usize], &mut Vec<f64>)| {
            let mut out = Vec::with_capacity(levels.iter().map(|rows| rows.len() + LANES).sum());
            for rows in levels {
                value(rows, &mut out);
                out.resize(out.len().next_multiple_of(LANES), 0.0);
            }
            out
        };
        let mut columns = vec![column(&|rows, out| out.extend(rows.iter().map(|_| 1.0)))];
        columns.extend(
            regressors
                .iter()
                .map(|values| column(&|rows, out| out.extend(rows.iter().map(|&row| values[row])))),
        );
        let mut next = 0;
        let place = |rows: &Vec<usize>| {
            next += rows.len().div_ceil(LANES);
            (next - rows.len().div_ceil(LANES), rows.len())
        };
        Self { columns, levels: levels.iter().filter(|rows| !rows.is_empty()).map(place).collect() }
    }

    fn rows(&self) -> f64 {
        self.levels.iter().map(|level| level.1 as f64).sum()
    }

    fn tolerance(&self) -> f64 {
        1.0 + 2e-4 * self.rows()
    }

    /// The log-likelihood with no regressors.
    pub fn marginal(&self) -> f64 {
        self.levels.iter().map(|&(_, count)| count as f64 * (count as f64 / self.rows()).ln()).sum()
    }

    /// The better of the ordered logit's and probit's log-likelihoods. `guess` has slopes on the logit's scale.
    pub fn ordered(&self, guess: &[f64], stretch: f64) -> f64 {
        let (n, mut below) = (self.rows(), 0.0);
        let cuts = self.levels[..self.levels.len() - 1].iter().map(|&(_, count)| {
            below += count as f64;
            stretch * (below / (n - below)).ln()
        });
        let mut at = Vec::from_iter(guess.iter().copied().chain(cuts));
        // On many rows, some of them find the link and the start.
        let step = (n as usize / 3000)
            .clamp(1, self.levels.iter().map(|level| level.1 / 100).min().unwrap_or(1).max(1));
        let fit = |at: &mut Vec<f64>, cubic: f64, step: usize| {
            maximize(at, 1.0 + 2e-4 * n / step as f64, |at| self.ordered_point(at, cubic, step))
        };
        let logit = fit(&mut at, 0.0, step);
        let mut other = Vec::from_iter(at.iter().map(|value| 0.92 * value));
        let probit = fit(&mut other, PROBIT, step);
        match step {
            1 => logit.max(probit),
            _ if logit > probit => fit(&mut at, 0.0, 1),
            _ => fit(&mut other, PROBIT, 1),
        }
    }

    fn ordered_point(&self, at: &[f64], cubic: f64, step: usize) -> Point {
        let (k, mut point) = (self.columns.len() - 1, Point::zero(at.len()));
        let (slopes, cuts) = at.split_at(k);
        if !cuts.is_sorted() {
            return Point(f64::NEG_INFINITY, point.1, point.2);
        }
        let blocks = Vec::from_iter(self.columns.iter().map(|column| column.as_chunks::<LANES>().0));
        vectorized!(|simd| {
            let zero = splat(simd, 0.0);
            let (mut x, mut shared) = (vec![zero; k], vec![zero; k * (k + 3) / 2]);
            for (level, &(first, count)) in self.levels.iter().enumerate() {
                let (upper, lower) = (cuts.get(level), level.checked_sub(1).map(|level| &cuts[level]));
                let (mut own, mut crossed, mut product) = ([zero; 5], vec![[zero; 2]; k], zero + 1.0);
                for (done, block) in (first..first + count.div_ceil(LANES)).step_by(step).enumerate() {
                    let (live, mut index) = (load(simd, &blocks[0][block]), zero);
                    for ((x, column), &slope) in x.iter_mut().zip(&blocks[1..]).zip(slopes) {
                        *x = load(simd, &column[block]);
                        index = x.mul_add(slope, index);
                    }
                    let [a, a_slope, a_bend] = if let Some(&cut) = upper {
                        link(simd, -index + cut, cubic)
                    } else {
                        [zero + 1.0, zero, zero]
                    };
                    let [b, b_slope, b_bend] =
                        if let Some(&cut) = lower { link(simd, -index + cut, cubic) } else { [zero; 3] };
                    let chance = a - b + FLOOR;
                    let per_chance = live / chance;
                    product *= (chance - 1.0).mul_add(live, 1.0);
                    if done % 32 == 31 {
                        point.0 += std::mem::replace(&mut product, zero + 1.0)
                            .to_array()
                            .map(f64::ln)
                            .iter()
                            .sum::<f64>();
                    }
                    let (ga, gb) = (a_slope * per_chance, -b_slope * per_chance);
                    let (aa, bb, ab) =
                        (ga * ga - a_bend * per_chance, gb * gb + b_bend * per_chance, ga * gb);
                    own = [own[0] + ga, own[1] + gb, own[2] + aa, own[3] + bb, own[4] + ab];
                    let (of_a, of_b, mut sums) = (aa + ab, bb + ab, shared.iter_mut());
                    for (i, crossed) in crossed.iter_mut().enumerate() {
                        *crossed = [x[i].mul_add(of_a, crossed[0]), x[i].mul_add(of_b, crossed[1])];
                        let weighted = x[i] * (of_a + of_b);
                        for (&other, sum) in x[..=i].iter().zip(&mut sums) {
                            *sum = weighted.mul_add(other, *sum);
                        }
                        if let Some(sum) = sums.next() {
                            *sum -= x[i] * (ga + gb);
                        }
                    }
                }
                point.0 += product.to_array().map(f64::ln).iter().sum::<f64>();
                for side in (0..2).filter(|&side| [upper, lower][side].is_some()) {
                    let place = k + level - side;
                    point.1[place] += own[side].reduce_sum();
                    point.2[[place, place]] += own[2 + side].reduce_sum();
                    (0..k).for_each(|i| point.2[[place, i]] -= crossed[i][side].reduce_sum());
                }
                if upper.and(lower).is_some() {
                    point.2[[k + level, k + level - 1]] += own[4].reduce_sum();
                }
            }
            let mut sums = shared.iter().map(|sum| sum.reduce_sum());
            for i in 0..k {
                (0..=i).zip(&mut sums).for_each(|(j, sum)| point.2[[i, j]] = sum);
                point.1[i] = sums.next().unwrap_or(0.0);
            }
        });
        point
    }

    /// `exp` of the linear index with these weights, the constant's first; 0 on padding. Also the index.
    fn odds(&self, weights: &[f64]) -> [Vec<f64>; 2] {
        const MOST: f64 = 40.0;
        let mut index = vec![0.0; self.columns[0].len()];
        self.columns.iter().zip(weights).for_each(|(column, &weight)| add_scaled(&mut index, weight, column));
        let mut odds = self.columns[0].clone();
        vectorized!(|simd| for (out, index) in
            odds.as_chunks_mut().0.iter_mut().zip(index.as_chunks_mut::<LANES>().0)
        {
            let bounded = load(simd, index).min(MOST).max(-MOST);
            bounded.store_array(index);
            (exp(simd, bounded - MOST) * MOST.exp() * load(simd, out as &Block)).store_array(out);
        });
        [odds, index]
    }

    fn weighted(&self, weights: &[f64]) -> Vec<Vec<f64>> {
        self.columns.iter().map(|column| column.iter().zip(weights).map(|(x, w)| x * w).collect()).collect()
    }

    fn stretch_of(&self, level: usize) -> std::ops::Range<usize> {
        let (first, count) = self.levels[level];
        first * LANES..first * LANES + count
    }

    /// Each level must be one count, which `counts` lists.
    pub fn poisson(&self, counts: &[f64]) -> f64 {
        let (mut y, mut constant) = (vec![0.0; self.columns[0].len()], 0.0);
        for (level, &count) in counts.iter().enumerate() {
            y[self.stretch_of(level)].fill(count);
            constant -=
                self.levels[level].1 as f64 * (1..=count as usize).map(|k| (k as f64).ln()).sum::<f64>();
        }
        let mut at = vec![0.0; self.columns.len()];
        at[0] = (dot(&y, &self.columns[0]) / self.rows()).ln();
        constant
            + maximize(&mut at, self.tolerance(), |at| {
                let ([means, index], mut point) = (self.odds(at), Point::zero(at.len()));
                point.0 = dot(&y, &index) - dot(&means, &self.columns[0]);
                for (i, weighted) in self.weighted(&means).iter().enumerate() {
                    point.1[i] = dot(&y, &self.columns[i]) - dot(&means, &self.columns[i]);
                    (0..=i).for_each(|j| point.2[[i, j]] = dot(weighted, &self.columns[j]));
                }
                point
            })
    }

    pub fn multinomial(&self) -> f64 {
        let k = self.columns.len();
        let odds = |level: &(usize, usize)| (level.1 as f64 / self.levels[0].1 as f64).ln();
        let mut at = Vec::from_iter(
            self.levels[1..].iter().flat_map(|level| (0..k).map(|i| if i == 0 { odds(level) } else { 0.0 })),
        );
        maximize(&mut at, self.tolerance(), |at| {
            let (each, mut point) =
                (Vec::from_iter(at.chunks(k).map(|weights| self.odds(weights))), Point::zero(at.len()));
            let mut totals = vec![1.0; self.columns[0].len()];
            each.iter().for_each(|[odds, _]| add_scaled(&mut totals, 1.0, odds));
            point.0 = -totals.chunks(LANES).map(|some| some.iter().product::<f64>().ln()).sum::<f64>();
            let chances = each
                .iter()
                .map(|[odds, _]| Vec::from_iter(odds.iter().zip(&totals).map(|(odds, total)| odds / total)));
            let weighted = Vec::from_iter(chances.flat_map(|chances| self.weighted(&chances)));
            for (a, own) in weighted.iter().enumerate() {
                let (level, rows) = (a / k, self.stretch_of(a / k + 1));
                point.0 += if a % k == 0 { each[level][1][rows.clone()].iter().sum() } else { 0.0 };
                point.1[a] = self.columns[a % k][rows].iter().sum::<f64>() - dot(own, &self.columns[0]);
                for (b, other) in weighted[..=a].iter().enumerate() {
                    let within = if b / k == level { dot(own, &self.columns[b % k]) } else { 0.0 };
                    point.2[[a, b]] = within - dot(own, other);
                }
            }
            point
        })
    }
}

/// The logistic function of `t + cubic t^3`, and its two derivatives.
#[inline(always)]
fn link<S: Simd>(simd: S, t: f64x8<S>, cubic: f64) -> [f64x8<S>; 3] {
    let (inner, rate) = ((t * t).mul_add(cubic, 1.0) * t, (t * t).mul_add(3.0 * cubic, 1.0));
    let small = exp(simd, (-inner.abs()).max(-100.0));
    let large = splat(simd, 1.0) / (small + 1.0);
    let (value, spread) = (inner.simd_gt(0.0).select(large, small * large), small * large * large);
    [value, spread * rate, spread * (value.mul_add(-2.0, 1.0) * rate).mul_add(rate, t * (6.0 * cubic))]
}
