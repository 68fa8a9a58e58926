//! The numbers that terms turn into, and their sums over the rows.

use super::maximize::Curvature;
use super::seeds::mix;
use crate::runtime::simd::{LANES, add_scaled, dot, vectorized};
use crate::runtime::{Result, memory, parallel};
use ndarray::Array2;
use std::ops::Range;

#[derive(Clone, Copy)]
pub enum Regressor<'a> {
    /// It has one slope.
    Numbers(&'a [f64]),
    /// Each row's label, and how many labels there are. Each has a slope, as its indicator would.
    Labels(&'a [u32], usize),
}

impl Regressor<'_> {
    pub fn slope_count(&self) -> usize {
        match self {
            Self::Numbers(_) => 1,
            Self::Labels(_, count) => *count,
        }
    }
}

/// Adds the regressors times their `slopes` to `sums`, which begin at the row `first`.
pub fn add_index(regressors: &[Regressor], mut slopes: &[f64], first: usize, sums: &mut [f64]) {
    for regressor in regressors {
        match regressor {
            Regressor::Numbers(values) => add_scaled(sums, slopes[0], &values[first..]),
            Regressor::Labels(codes, _) => {
                sums.iter_mut().zip(&codes[first..]).for_each(|(sum, &code)| *sum += slopes[code as usize]);
            }
        }
        slopes = &slopes[regressor.slope_count()..];
    }
}

/// Regressors on rows that are sorted by the outcome's level, with each level padded to whole blocks.
pub struct Sorted {
    /// How many of the table's rows each one stands for. It is 0 on padding.
    pub repeats: Vec<f64>,
    /// Each with the place of its slope.
    pub numbers: Vec<(usize, Vec<f64>)>,
    /// Per category, the place of each row's slope.
    pub labels: Vec<Vec<u32>>,
    pub slope_count: usize,
    /// How many labels the first regressor has; 0 for numbers.
    leading_labels: usize,
    /// Per level: its rows without the padding, and how many they stand for.
    pub levels: Vec<Range<usize>>,
    pub counts: Vec<f64>,
}

impl Sorted {
    pub fn new(levels: &[Vec<usize>], regressors: &[Regressor]) -> Result<Self> {
        // With categories a fit is slow enough, and repeats are common enough, to look for them.
        let has_labels = regressors.iter().any(|regressor| matches!(regressor, Regressor::Labels(..)));
        let (mut rows, mut repeats, mut ranges) = (Vec::new(), Vec::new(), Vec::new());
        for own in levels {
            poll_if_long(10 * own.len())?;
            let first = rows.len();
            if has_labels {
                for equal in hashed(own, regressors)?.chunk_by(|a, b| a.0 == b.0) {
                    rows.push(equal[0].1);
                    repeats.push(equal.len() as f64);
                }
            } else {
                rows.extend(own);
                repeats.resize(rows.len(), 1.0);
            }
            ranges.push(first..rows.len());
            rows.resize(rows.len().next_multiple_of(LANES), own[0]);
            repeats.resize(rows.len(), 0.0);
        }
        let (mut numbers, mut labels, mut place) = (Vec::new(), Vec::new(), 0);
        for regressor in regressors {
            poll_if_long(10 * rows.len())?;
            match regressor {
                Regressor::Numbers(values) => {
                    numbers.push((place, memory::collect(rows.iter().map(|&row| values[row]))?))
                }
                Regressor::Labels(codes, _) => {
                    labels.push(memory::collect(rows.iter().map(|&row| place as u32 + codes[row]))?)
                }
            }
            place += regressor.slope_count();
        }
        let counts = levels.iter().map(|rows| rows.len() as f64).collect();
        let leading_labels = if let [Regressor::Labels(_, count), ..] = regressors { *count } else { 0 };
        Ok(Self { repeats, numbers, labels, slope_count: place, leading_labels, levels: ranges, counts })
    }

    pub fn rows(&self) -> f64 {
        self.counts.iter().sum()
    }

    pub fn all(&self) -> Range<usize> {
        0..self.repeats.len()
    }

    /// The log-likelihood with no regressors.
    pub fn marginal(&self) -> f64 {
        let n = self.rows();
        self.counts.iter().map(|count| count * (count / n).ln()).sum()
    }

    /// A fit this close to the best log-likelihood is good enough to compare graphs by.
    pub fn tolerance(&self) -> f64 {
        1.0 + 2e-4 * self.rows()
    }

    pub fn index(&self, slopes: &[f64]) -> Result<Vec<f64>> {
        let mut index = memory::filled(0.0, self.repeats.len())?;
        for (place, values) in &self.numbers {
            add_scaled(&mut index, slopes[*place], values);
        }
        for places in &self.labels {
            index.iter_mut().zip(places).for_each(|(sum, &place)| *sum += slopes[place as usize]);
        }
        Ok(index)
    }

    /// Adds each regressor's weighted sum over these rows to its place in `sums`.
    pub fn add_sums(&self, rows: Range<usize>, weights: &[f64], sums: &mut [f64]) {
        let weights = &weights[rows.clone()];
        for (place, values) in &self.numbers {
            sums[*place] += dot(&values[rows.clone()], weights);
        }
        self.add_label_sums(rows, weights, sums);
    }

    /// The `weights` are those of the rows alone.
    fn add_label_sums(&self, rows: Range<usize>, weights: &[f64], sums: &mut [f64]) {
        // Row by row, as a common label's sum would otherwise wait for itself.
        if !self.labels.is_empty() {
            for (row, weight) in rows.zip(weights) {
                self.labels.iter().for_each(|places| sums[places[row] as usize] += weight);
            }
        }
    }

    /// The regressors' weighted sums of products, with room for parameters up to this `size`.
    pub fn products(&self, weights: &[f64], size: usize) -> Result<Curvature> {
        let first = self.leading_labels;
        // Each pair is summed on one side of the diagonal. The leading category's are on the lower one.
        let mut half = memory::filled(0.0, (size - first) * size)?;
        let (mut diagonal, mut weighted) = (vec![0.0; first], memory::filled(0.0, weights.len())?);
        for (done, (place, values)) in self.numbers.iter().enumerate() {
            poll_if_long(weights.len() * done)?;
            let factors = values.iter().zip(weights);
            vectorized!(|_| weighted.iter_mut().zip(factors).for_each(|(out, (x, own))| *out = x * own));
            let sums = &mut half[(place - first) * size..];
            for (other, values) in &self.numbers[..=done] {
                sums[*other] = dot(&weighted, values);
            }
            self.add_label_sums(self.all(), &weighted, sums);
        }
        for (done, places) in self.labels.iter().enumerate() {
            poll_if_long(10 * weights.len() * done)?;
            if done == 0 && first > 0 {
                places.iter().zip(weights).for_each(|(&place, own)| diagonal[place as usize] += own);
                continue;
            }
            // Row by row, as a common pair's sum would otherwise wait for itself.
            for (row, (&place, weight)) in places.iter().zip(weights).enumerate() {
                let sums = &mut half[(place as usize - first) * size..][..size];
                self.labels[..=done].iter().for_each(|others| sums[others[row] as usize] += weight);
            }
        }
        for (a, b) in (first..self.slope_count).flat_map(|a| (first..a).map(move |b| (a, b))) {
            half[(a - first) * size + b] += half[(b - first) * size + a];
        }
        Ok(Curvature {
            diagonal,
            rows: Array2::from_shape_vec((size - first, size), half).expect("it has this size"),
        })
    }
}

/// The work ahead is about this many products.
pub fn poll_if_long(products: usize) -> Result<()> {
    if products > 100_000 { parallel::poll() } else { Ok(()) }
}

/// The rows, each after a hash of its regressors, and sorted by that.
fn hashed(rows: &[usize], regressors: &[Regressor]) -> Result<Vec<(u64, usize)>> {
    let mut keys = memory::collect(rows.iter().map(|&row| (1, row)))?;
    for regressor in regressors {
        match regressor {
            Regressor::Numbers(values) => {
                keys.iter_mut().for_each(|(key, row)| *key = mix(*key, values[*row].to_bits()))
            }
            Regressor::Labels(codes, _) => {
                keys.iter_mut().for_each(|(key, row)| *key = mix(*key, codes[*row].into()))
            }
        }
    }
    keys.sort_unstable_by_key(|(key, _)| *key);
    Ok(keys)
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::{Array1, Axis};

    #[test]
    fn labels_sum_as_their_indicators_do() {
        let x = Vec::from_iter((0..21).map(|row| f64::from(row % 2) - 0.3));
        let [a, b] = [3, 4].map(|count| Vec::from_iter((0..21).map(|row| row * row % 7 % count)));
        let regressors = [Regressor::Labels(&a, 3), Regressor::Numbers(&x), Regressor::Labels(&b, 4)];
        let dense = Array2::from_shape_fn((21, 8), |(row, place)| match place {
            0..3 => f64::from(a[row] == place as u32),
            3 => x[row],
            _ => f64::from(b[row] + 4 == place as u32),
        });
        let sorted = Sorted::new(&[Vec::from_iter(0..21)], &regressors).unwrap();
        assert!(sorted.levels[0].len() < 21);
        let slopes = Array1::linspace(-1.0, 2.0, 8);
        let index = sorted.index(slopes.as_slice().unwrap()).unwrap();
        let weights = Vec::from_iter(index.iter().zip(&sorted.repeats).map(|(a, b)| a * b));
        let weighted = &dense * &dense.dot(&slopes).insert_axis(Axis(1));
        let (mut products, expected) = (sorted.products(&weights, 8).unwrap(), weighted.t().dot(&dense));
        for a in 0..3 {
            assert!((products.diagonal[a] - expected[[a, a]]).abs() < 1e-12);
        }
        for a in 3..8 {
            assert!((0..=a).all(|b| (products.row(a)[b] - expected[[a, b]]).abs() < 1e-12));
        }
    }
}
