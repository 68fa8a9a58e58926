//! How much dependence is left between the nodes' noises. In the true model there is none.
//!
//! Each noise gets three orthonormal polynomials of its rank, and a pair's statistic is chi-squared on their
//! nine correlations.

use crate::regression::{Batch, gram};
use crate::runtime::simd::vectorized;
use crate::runtime::{Result, memory, parallel};
use ndarray::Array2;
use std::array::from_fn;

/// Ranks are read off a histogram, which takes no sort.
const BINS: usize = 256;
/// It is smoothed over this many bins on each side. Where the noise has few values, a slope's sampling error
/// would otherwise rank their rows by the parent.
const BLUR: usize = 16;
/// A polynomial that adds less than this, as with few values, is not scaled up in full.
const LEAST_VARIANCE: f64 = 0.2;

type Square = [[f64; 3]; 3];

pub struct Noise {
    /// NaN where it is missing; or empty, if the node has none to test.
    pub values: Vec<f64>,
    /// Whether it is what fitted slopes leave.
    pub is_fitted: bool,
}

/// Per pair of nodes. The diagonals are 0.
pub struct Misfit {
    pub statistics: Array2<f64>,
    /// About their means under independence, and half their variances.
    pub degrees: Array2<f64>,
    pub rows: Array2<f64>,
}

struct Features {
    /// From -1 to 1, or NaN.
    ranks: Vec<f64>,
    has_gaps: bool,
    /// How fast each polynomial's mean moves as the noise shifts; 0 if no slope was fitted.
    rates: [f64; 3],
}

#[inline(always)]
fn polynomials(u: f64) -> [f64; 3] {
    [3f64.sqrt() * u, 5f64.sqrt() * (1.5 * u * u - 0.5), 7f64.sqrt() * u * (2.5 * u * u - 1.5)]
}

fn derivatives(u: f64) -> [f64; 3] {
    [3f64.sqrt(), 5f64.sqrt() * 3.0 * u, 7f64.sqrt() * (7.5 * u * u - 1.5)]
}

/// The sum of a function of the values that are not missing.
#[inline(always)]
fn sum_of(values: &[f64], each: impl Fn(f64) -> f64) -> f64 {
    let mut sums = [0.0; 16];
    vectorized!(|_| for block in values.chunks(16) {
        for (sum, &value) in sums.iter_mut().zip(block) {
            *sum += if value.is_nan() { 0.0 } else { each(value) };
        }
    });
    sums.iter().sum()
}

impl Features {
    /// None if the noise is absent or constant.
    fn new(Noise { mut values, is_fitted }: Noise) -> Result<Option<Self>> {
        let n = sum_of(&values, |_| 1.0);
        let mean = sum_of(&values, |value| value) / n;
        let spread = (sum_of(&values, |value| (value - mean).powi(2)) / n).sqrt();
        if n < 10.0 || spread < 1e-9 {
            return Ok(None);
        }
        // Far values would put all the others into one bin, but for these weights.
        let weight = |value: f64| (0.05 * spread + (value - mean).abs()).recip();
        let total = sum_of(&values, weight);
        let (centre, unit) = (sum_of(&values, |value| value * weight(value)) / total, 2.0 * n / total);
        let half = BINS as f64 / 2.0;
        vectorized!(|_| for value in &mut values {
            *value = half + (half - 1e-6) * (*value - centre) / (unit + (*value - centre).abs());
        });
        let mut counts = [0u32; BINS];
        values.iter().filter(|place| !place.is_nan()).for_each(|&place| counts[place as usize % BINS] += 1);

        // Per bin, the rank at its start and the rise across it; and each polynomial's mean derivative.
        let (mut ranks, mut rates, mut rank) = (memory::reserved(BINS)?, [0.0; 3], -1.0);
        let mirrored = Vec::from_iter(counts[..BLUR].iter().rev().chain(&counts).chain(counts.iter().rev()));
        let mut near: u32 = mirrored[..2 * BLUR].iter().copied().sum();
        for bin in 0..BINS {
            near += mirrored[bin + 2 * BLUR];
            let rise = 2.0 * f64::from(near) / (n * (2 * BLUR + 1) as f64);
            near -= mirrored[bin];
            let bins_per_unit = (half - (bin as f64 + 0.5 - half).abs()).powi(2) / (half * unit);
            let pairs = rise * f64::from(counts[bin]) / n * bins_per_unit * spread;
            rates.iter_mut().zip(derivatives(rank + rise / 2.0)).for_each(|(sum, own)| *sum += pairs * own);
            ranks.push((rank - rise * bin as f64, rise));
            rank += rise;
        }
        for place in &mut values {
            let (start, rise) = ranks[*place as usize % BINS];
            *place = start + rise * *place;
        }
        let (has_gaps, rates) = (n < values.len() as f64, if is_fitted { rates } else { [0.0; 3] });
        Ok(Some(Self { ranks: values, has_gaps, rates }))
    }

    /// The matrix that makes the polynomials orthonormal, and the sum of their variances after it.
    ///
    /// It also damps the combination that an error in a slope moves. With skewed noise, that one's products
    /// would have over ten times the variance of the others.
    fn mixing(&self, covariances: Square) -> (Square, f64) {
        let covariance = |a: &[f64; 3], b: &[f64; 3]| dot3(a, &covariances.map(|row| dot3(&row, b)));
        let mut rows = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
        for i in 0..3 {
            for earlier in 0..i {
                let done = rows[earlier];
                let shared = covariance(&rows[i], &done);
                rows[i] = from_fn(|k| rows[i][k] - shared * done[k]);
            }
            let spread = covariance(&rows[i], &rows[i]).max(LEAST_VARIANCE).sqrt();
            rows[i] = rows[i].map(|entry| entry / spread);
        }
        let rates = rows.map(|row| dot3(&row, &self.rates));
        let squares = dot3(&rates, &rates).max(2.0);
        let leak: [f64; 3] = from_fn(|k| dot3(&rates, &rows.map(|row| row[k])) / squares);
        let damping = 1.0 - (squares - 1.0).sqrt().recip();
        let rows: Square = from_fn(|i| from_fn(|k| rows[i][k] - damping * rates[i] * leak[k]));
        (rows, rows.iter().map(|row| covariance(row, row)).sum())
    }
}

fn dot3(a: &[f64; 3], b: &[f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// Of `size` nodes on `n` rows.
pub fn misfit(size: usize, n: usize, noise: impl Fn(usize) -> Result<Noise> + Sync) -> Result<Misfit> {
    let all = parallel::map(size, 3000 + 8 * n, |node| Features::new(noise(node)?))?;
    let tested = Vec::from_iter(all.iter().enumerate().filter_map(|(node, own)| Some((node, own.as_ref()?))));
    // After the polynomials come a column of ones, and the marks of the rows that a noise with gaps has.
    let (ones, mut width) = (3 * tested.len(), 3 * tested.len() + 1);
    let marks = Vec::from_iter(tested.iter().map(|(_, own)| {
        width += usize::from(own.has_gaps);
        if own.has_gaps { width - 1 } else { ones }
    }));
    let sums = gram(width, n, |rows, out| {
        out[ones].0.fill(1.0);
        for (place, (_, own)) in tested.iter().enumerate() {
            let ranks = &own.ranks[rows.clone()];
            let [Batch(a), Batch(b), Batch(c), ..] = &mut out[3 * place..] else { unreachable!("they fit") };
            vectorized!(|_| for (((a, b), c), &rank) in a.iter_mut().zip(b).zip(c).zip(ranks) {
                [*a, *b, *c] = if rank.is_nan() { [0.0; 3] } else { polynomials(rank) };
            });
            if own.has_gaps {
                let marks = out[marks[place]].0.iter_mut().zip(ranks);
                marks.for_each(|(mark, rank)| *mark = f64::from(!rank.is_nan()));
            }
        }
    })?;
    let count = |a: usize, b: usize| sums[[marks[a], marks[b]]].max(1.0);
    let covariances = |a: usize, b: usize| -> Square {
        let mean =
            |i: usize, j: usize| sums[[3 * a + i, marks[b]]] * sums[[marks[a], 3 * b + j]] / count(a, b);
        from_fn(|i| from_fn(|j| (sums[[3 * a + i, 3 * b + j]] - mean(i, j)) / count(a, b)))
    };
    let mixings = Vec::from_iter((0..tested.len()).map(|a| tested[a].1.mixing(covariances(a, a))));
    let [mut statistics, mut degrees, mut rows] = [(); 3].map(|()| Array2::zeros((size, size)));
    for (a, b) in (0..tested.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let (shared, (left, right)) = (covariances(a, b), (&mixings[a], &mixings[b]));
        let half = right.0.map(|mixed| shared.map(|row| dot3(&row, &mixed)));
        let squares: f64 = half.iter().flat_map(|own| left.0.map(|mixed| dot3(&mixed, own).powi(2))).sum();
        for pair in [[tested[a].0, tested[b].0], [tested[b].0, tested[a].0]] {
            (statistics[pair], degrees[pair], rows[pair]) =
                (count(a, b) * squares, left.1 * right.1, count(a, b));
        }
    }
    Ok(Misfit { statistics, degrees, rows })
}
