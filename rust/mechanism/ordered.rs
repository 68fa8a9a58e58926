//! The value is a rising function of the index plus logistic or normal noise: an ordered logit or probit.
//!
//! That covers yes/no columns and ratings. With many values put in bins, it covers rounded columns and those
//! with a pile of ties, such as zeros.

use super::link::{LOGIT, Link, PROBIT};
use super::maximize::{Curvature, Point, newton};
use super::outcome::Levels;
use super::regressors::{Regressor, Sorted, poll_if_long};
use super::{Draw, Law, Mechanism};
use crate::runtime::simd::{LANES, ln_lanes, load, splat, vectorized};
use crate::runtime::{Result, memory};
use fearless_simd::prelude::*;
use ndarray::Array2;

const MOST_BINS: usize = 20;
/// No row is less likely than this, so that one wrong label cannot take over the fit.
const FLOOR: f64 = 1e-9;

struct Ordered {
    link: Link,
    /// Where the index plus the noise passes from one bin to the next.
    cuts: Vec<f64>,
    /// Each bin's lowest and highest value. If they differ, the value rises along a line between the cuts.
    ranges: Vec<(f64, f64)>,
    is_whole: bool,
}

/// A bin's line: a point on it, and the rise in the value for each unit of index.
struct Line {
    latent: f64,
    value: f64,
    rise: f64,
}

impl Ordered {
    fn bounds(&self, bin: usize) -> (f64, f64) {
        let lower = bin.checked_sub(1).map_or(f64::NEG_INFINITY, |below| self.cuts[below]);
        (lower, self.cuts.get(bin).copied().unwrap_or(f64::INFINITY))
    }

    /// An outer bin has one cut, and goes on as steeply as the few bins inside it.
    fn line(&self, bin: usize) -> Line {
        let last = self.cuts.len() - 1;
        let (from, to) = match bin {
            0 => (0, last.min(4)),
            _ if bin > last => (last.saturating_sub(4), last),
            _ => (bin - 1, bin),
        };
        let (low, high) = self.ranges[bin];
        let rise = if from < to {
            (self.ranges[to].1 - self.ranges[from + 1].0) / (self.cuts[to] - self.cuts[from])
        } else {
            0.0
        };
        let rise = if rise > 0.0 && rise.is_finite() { rise } else { self.overall_rise() };
        if bin == 0 {
            Line { latent: self.cuts[0], value: high, rise }
        } else {
            Line { latent: self.cuts[bin - 1], value: low, rise }
        }
    }

    fn overall_rise(&self) -> f64 {
        let last = self.cuts.len() - 1;
        (self.ranges[last + 1].1 - self.ranges[0].0)
            / (self.cuts[last] - self.cuts[0] + 2.0 * self.link.spread)
    }
}

impl Law for Ordered {
    fn noise(&self, index: &[f64], value: f64, draw: Draw, noise: &mut [f64]) {
        let bin =
            (1..self.ranges.len()).filter(|&bin| self.ranges[bin - 1].1 + self.ranges[bin].0 < 2.0 * value);
        let bin = bin.count();
        let ((low, high), (lower, upper)) = (self.ranges[bin], self.bounds(bin));
        let own = if low < high {
            let line = self.line(bin);
            (line.latent + (value - line.value) / line.rise).clamp(lower, upper) - index[0]
        } else {
            // A value that the fit never saw, such as a rating of 99, lies that much further out.
            self.link.between(lower - index[0], upper - index[0], draw())
                + (value - low) / self.overall_rise()
        };
        noise[0] = own / self.link.spread;
    }

    fn value(&self, index: &[f64], noise: &[f64]) -> f64 {
        let latent = index[0] + self.link.spread * noise[0];
        let bin = self.cuts.partition_point(|&cut| cut < latent);
        let (low, high) = self.ranges[bin];
        if low == high {
            return low;
        }
        let line = self.line(bin);
        let value = line.value + line.rise * (latent - line.latent);
        // Amounts that were never negative stay so.
        let value = if self.ranges[0].0 >= 0.0 { value.max(0.0) } else { value };
        if self.is_whole { value.round() } else { value }
    }

    fn any_noise(&self, draw: Draw, noise: &mut [f64]) {
        noise[0] = self.link.quantile(draw()) / self.link.spread;
    }

    /// Puts each cut where the share of the index plus noise below it is that of the values. The likelihood
    /// says little about the cuts of rare values, and nothing about what lies within the outer bins.
    fn match_marginal(&mut self, levels: &Levels, index: &[f64]) -> Result<()> {
        const GOLDEN: f64 = 0.618_033_988_749_895;
        let mut sorted = memory::collect(levels.rows.concat().iter().map(|&row| index[row]))?;
        sorted.sort_unstable_by(f64::total_cmp);
        let draws = (50_000 / sorted.len()).max(1);
        let latent = |k: usize| sorted[k / draws] + self.link.quantile(((k + 1) as f64 * GOLDEN).fract());
        let mut latents = memory::collect((0..draws * sorted.len()).map(latent))?;
        latents.sort_unstable_by(f64::total_cmp);
        let (bins, ranges) = binned(levels, true);
        let mut below = 0;
        let cut = |rows: &Vec<usize>| {
            below += draws * rows.len();
            latents[below - 1].midpoint(latents[below])
        };
        (self.cuts, self.ranges) = (bins[..bins.len() - 1].iter().map(cut).collect(), ranges);
        Ok(())
    }
}

/// The better of the ordered logit and probit. `guess` has least squares' slopes on the standardised
/// outcome, which leave the share `left` of its variance.
pub fn fit(levels: &Levels, regressors: &[Regressor], guess: &[f64], left: f64) -> Result<Mechanism> {
    let (bins, ranges) = binned(levels, false);
    let data = Sorted::new(&bins, regressors)?;
    let stretch = left.max(0.02).sqrt().recip();
    let mut at = Vec::from_iter(guess.iter().map(|slope| 1.7 * stretch * slope));
    let (n, mut below) = (data.rows(), 0.0);
    for rows in &bins[..bins.len() - 1] {
        below += rows.len() as f64;
        at.push(stretch * (below / (n - below)).ln());
    }

    // On many rows, some of them find the link and the start.
    let fewest = bins.iter().map(Vec::len).min().unwrap_or(0);
    let step = (n as usize / 3000.max(100 * guess.len())).min(fewest / 100);
    let some = |rows: &Vec<usize>| Vec::from_iter(rows.iter().copied().step_by(step));
    let thinned = (step > 1).then(|| Sorted::new(&Vec::from_iter(bins.iter().map(some)), regressors));
    let thinned = thinned.transpose()?;
    let climb = |data: &Sorted, link: Link, at: &mut Vec<f64>| {
        newton(at, data.tolerance(), |at| log_likelihood(data, link, at))
    };
    let logit = climb(thinned.as_ref().unwrap_or(&data), LOGIT, &mut at)?;
    let mut other = Vec::from_iter(at.iter().map(|value| 0.92 * value));
    let probit = climb(thinned.as_ref().unwrap_or(&data), PROBIT, &mut other)?;
    let (link, mut at, mut best) = if logit > probit { (LOGIT, at, logit) } else { (PROBIT, other, probit) };
    if thinned.is_some() {
        best = climb(&data, link, &mut at)?;
    }

    let mut cuts = at.split_off(data.slope_count);
    // The last step was taken unseen, and may have crossed the cuts of a rare value.
    cuts.sort_by(f64::total_cmp);
    Ok(Mechanism {
        law: Box::new(Ordered { link, cuts, ranges, is_whole: levels.are_whole() }),
        slopes: Array2::from_shape_vec((at.len(), 1), at).expect("it is one column"),
        gain: 2.0 * (best - data.marginal()) / n,
    })
}

/// The rows and the range of bins of about equal size that keep each tie whole. They are the same from
/// either end. With `fine_tails` the outer ones are halved again and again, down to a few rows.
fn binned(levels: &Levels, fine_tails: bool) -> (Vec<Vec<usize>>, Vec<(f64, f64)>) {
    if levels.values.len() <= MOST_BINS {
        return (levels.rows.clone(), levels.values.iter().map(|&value| (value, value)).collect());
    }
    let (n, mut below, mut last) = (levels.count() as f64, 0, None);
    let (mut bins, mut ranges) = (Vec::<Vec<usize>>::new(), Vec::new());
    for (&value, rows) in levels.values.iter().zip(&levels.rows) {
        let middle = (below as f64 + rows.len() as f64 / 2.0) / n;
        let number = (middle * MOST_BINS as f64 + 0.5 + 1e-7 * (middle - 0.5)) as usize;
        let from_end = middle.min(1.0 - middle).max(4.0 / n) * MOST_BINS as f64;
        let halvings = if fine_tails { (1e-9 - from_end.log2()).max(0.0) as usize } else { 0 };
        if last.replace((number, halvings)) != Some((number, halvings)) {
            bins.push(Vec::new());
            ranges.push((value, value));
        }
        let bin = bins.len() - 1;
        bins[bin].extend(rows);
        ranges[bin].1 = value;
        below += rows.len();
    }
    (bins, ranges)
}

/// `at` has the slopes and then the cuts.
fn log_likelihood(data: &Sorted, link: Link, at: &[f64]) -> Result<Point<Curvature>> {
    let (slopes, cuts) = at.split_at(data.slope_count);
    let mut gradient = vec![0.0; at.len()];
    if !cuts.is_sorted() {
        return Ok(Point { value: f64::NEG_INFINITY, gradient, curvature: Curvature::default() });
    }
    let mut rows = RowTerms::new(data.index(slopes)?)?;
    let mut sums = Vec::with_capacity(data.levels.len());
    for (level, own) in data.levels.iter().enumerate() {
        poll_if_long(20 * own.len())?;
        sums.push(rows.fill(data, link, cuts, level));
    }
    data.add_sums(data.all(), &rows.by_index, &mut gradient);
    let mut curvature = data.products(&rows.weights, at.len())?;
    for cut in 0..cuts.len() {
        let (place, below, above) = (slopes.len() + cut, &sums[cut], &sums[cut + 1]);
        gradient[place] = below.by_upper + above.by_lower;
        let own = curvature.row(place);
        data.add_sums(data.levels[cut].clone(), &rows.with_upper, own);
        data.add_sums(data.levels[cut + 1].clone(), &rows.with_lower, own);
        own[place] = below.upper_bend + above.lower_bend;
        if cut > 0 {
            own[place - 1] = below.crossed;
        }
    }
    Ok(Point { value: sums.iter().map(|level| level.value).sum(), gradient, curvature })
}

/// Per row, the derivatives of its log-likelihood that involve the index. The second ones are negated.
struct RowTerms {
    /// It holds the index itself until `fill` comes to the row.
    by_index: Vec<f64>,
    weights: Vec<f64>,
    with_upper: Vec<f64>,
    with_lower: Vec<f64>,
}

/// A level's log-likelihood, and its derivatives by the level's two cuts. The second ones are negated.
struct LevelSums {
    value: f64,
    by_upper: f64,
    by_lower: f64,
    upper_bend: f64,
    lower_bend: f64,
    crossed: f64,
}

impl RowTerms {
    fn new(index: Vec<f64>) -> Result<Self> {
        let zeros = || memory::filled(0.0, index.len());
        Ok(Self { weights: zeros()?, with_upper: zeros()?, with_lower: zeros()?, by_index: index })
    }

    fn fill(&mut self, data: &Sorted, link: Link, cuts: &[f64], level: usize) -> LevelSums {
        let (upper, lower) = (cuts.get(level), level.checked_sub(1).map(|below| &cuts[below]));
        let blocks = data.levels[level].start / LANES..data.levels[level].end.div_ceil(LANES);
        let repeats = data.repeats.as_chunks::<LANES>().0;
        let [by_index, weights, with_upper, with_lower] =
            [&mut self.by_index, &mut self.weights, &mut self.with_upper, &mut self.with_lower]
                .map(|values| values.as_chunks_mut::<LANES>().0);
        vectorized!(|simd| {
            let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
            let (mut value, mut sums) = (zero, [zero; 5]);
            for block in blocks {
                let (repeats, index) = (load(simd, &repeats[block]), load(simd, &by_index[block]));
                let [a, a_slope, a_bend] = match upper {
                    Some(&cut) => link.with_derivatives(simd, -index + cut),
                    None => [one, zero, zero],
                };
                let [b, b_slope, b_bend] = match lower {
                    Some(&cut) => link.with_derivatives(simd, -index + cut),
                    None => [zero; 3],
                };
                let chance = a - b + FLOOR;
                value = ln_lanes(simd, chance).mul_add(repeats, value);
                let per_chance = one / chance;
                let (by_a, by_b) = (a_slope * per_chance, -b_slope * per_chance);
                let aa = (by_a * by_a - a_bend * per_chance) * repeats;
                let bb = (by_b * by_b + b_bend * per_chance) * repeats;
                let (ab, by_a, by_b) = (by_a * by_b * repeats, by_a * repeats, by_b * repeats);
                sums = [sums[0] + by_a, sums[1] + by_b, sums[2] + aa, sums[3] + bb, sums[4] + ab];
                (-by_a - by_b).store_array(&mut by_index[block]);
                (aa + ab + ab + bb).store_array(&mut weights[block]);
                (-aa - ab).store_array(&mut with_upper[block]);
                (-bb - ab).store_array(&mut with_lower[block]);
            }
            LevelSums {
                value: value.reduce_sum(),
                by_upper: sums[0].reduce_sum(),
                by_lower: sums[1].reduce_sum(),
                upper_bend: sums[2].reduce_sum(),
                lower_bend: sums[3].reduce_sum(),
                crossed: sums[4].reduce_sum(),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_derivatives_are_those_of_the_formula() {
        let x = Vec::from_iter((0..50).map(|row| f64::from(row).sin()));
        let codes = Vec::from_iter((0..50).map(|row| row % 2));
        let levels = [0..11, 11..30, 30..50].map(Vec::from_iter);
        let data = Sorted::new(&levels, &[Regressor::Numbers(&x), Regressor::Labels(&codes, 2)]).unwrap();
        let at = [0.7, 0.1, -0.4, -0.5, 0.9];
        for link in [LOGIT, PROBIT] {
            let mut point = log_likelihood(&data, link, &at).unwrap();
            let cuts = [f64::NEG_INFINITY, at[3], at[4], f64::INFINITY];
            let of_row = |level: usize, row: usize| {
                let index = at[0] * x[row] + at[1 + row % 2];
                (link.chance_below(cuts[level + 1] - index) - link.chance_below(cuts[level] - index)).ln()
            };
            let expected: f64 =
                (0..3).map(|level| levels[level].iter().map(|&row| of_row(level, row)).sum::<f64>()).sum();
            assert!((point.value - expected).abs() < 1e-6);
            for i in 0..at.len() {
                let mut moved = at;
                moved[i] += 1e-4;
                let next = log_likelihood(&data, link, &moved).unwrap();
                assert!(((next.value - point.value) / 1e-4 - point.gradient[i]).abs() < 1e-2);
                for j in 0..=i {
                    let bend = (point.gradient[j] - next.gradient[j]) / 1e-4;
                    assert!((bend - point.curvature.row(i)[j]).abs() < 1e-2, "{i}, {j}");
                }
            }
        }
    }
}
