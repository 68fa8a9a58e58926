//! The numbers that terms turn into, and their sums over the rows.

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
    /// 1 on a row and 0 on padding.
    pub is_row: Vec<f64>,
    /// Each with the place of its slope.
    pub numbers: Vec<(usize, Vec<f64>)>,
    /// Per category, the place of each row's slope.
    pub labels: Vec<Vec<u32>>,
    pub slope_count: usize,
    /// The rows of each level, without the padding.
    pub levels: Vec<Range<usize>>,
}

impl Sorted {
    pub fn new(levels: &[Vec<usize>], regressors: &[Regressor]) -> Result<Self> {
        let (mut ranges, mut length) = (Vec::new(), 0);
        for rows in levels {
            ranges.push(length..length + rows.len());
            length += rows.len().next_multiple_of(LANES);
        }
        let (mut numbers, mut labels, mut place) = (Vec::new(), Vec::new(), 0);
        for regressor in regressors {
            match regressor {
                Regressor::Numbers(values) => {
                    numbers.push((place, gathered(levels, length, 0.0, |row| values[row])?));
                }
                Regressor::Labels(codes, _) => {
                    labels.push(gathered(levels, length, place as u32, |row| place as u32 + codes[row])?);
                }
            }
            place += regressor.slope_count();
        }
        let is_row = gathered(levels, length, 0.0, |_| 1.0)?;
        Ok(Self { is_row, numbers, labels, slope_count: place, levels: ranges })
    }

    pub fn rows(&self) -> f64 {
        self.levels.iter().map(|rows| rows.len() as f64).sum()
    }

    pub fn all(&self) -> Range<usize> {
        0..self.is_row.len()
    }

    /// The log-likelihood with no regressors.
    pub fn marginal(&self) -> f64 {
        let n = self.rows();
        self.levels.iter().map(|rows| rows.len() as f64 * (rows.len() as f64 / n).ln()).sum()
    }

    /// A fit this close to the best log-likelihood is good enough to compare graphs by.
    pub fn tolerance(&self) -> f64 {
        1.0 + 2e-4 * self.rows()
    }

    pub fn index(&self, slopes: &[f64]) -> Result<Vec<f64>> {
        let mut index = memory::filled(0.0, self.is_row.len())?;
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
        for places in &self.labels {
            places[rows.clone()].iter().zip(weights).for_each(|(&place, own)| sums[place as usize] += own);
        }
    }

    /// The regressors' weighted sums of products over these rows, in the corner of a matrix of this `size`.
    pub fn products(&self, rows: Range<usize>, weights: &[f64], size: usize) -> Result<Array2<f64>> {
        let weights = &weights[rows.clone()];
        // Each pair is summed on one side of the diagonal.
        let mut half = memory::filled(0.0, size * size)?;
        let mut weighted = memory::filled(0.0, rows.len())?;
        for (done, (place, values)) in self.numbers.iter().enumerate() {
            poll_if_long(rows.len() * done)?;
            let factors = values[rows.clone()].iter().zip(weights);
            vectorized!(|_| weighted.iter_mut().zip(factors).for_each(|(out, (x, own))| *out = x * own));
            let sums = &mut half[place * size..];
            for (other, values) in &self.numbers[..=done] {
                sums[*other] = dot(&weighted, &values[rows.clone()]);
            }
            self.add_label_sums(rows.clone(), &weighted, sums);
        }
        for (done, places) in self.labels.iter().enumerate() {
            poll_if_long(10 * rows.len() * done)?;
            for others in &self.labels[..=done] {
                let pairs = places[rows.clone()].iter().zip(&others[rows.clone()]);
                pairs.zip(weights).for_each(|((&a, &b), own)| half[a as usize * size + b as usize] += own);
            }
        }
        for (a, b) in (0..self.slope_count).flat_map(|a| (0..a).map(move |b| (a, b))) {
            half[a * size + b] += half[b * size + a];
            half[b * size + a] = half[a * size + b];
        }
        Ok(Array2::from_shape_vec((size, size), half).expect("it is square"))
    }
}

fn poll_if_long(products: usize) -> Result<()> {
    if products > 100_000 { parallel::poll() } else { Ok(()) }
}

fn gathered<T: Copy>(
    levels: &[Vec<usize>],
    length: usize,
    padding: T,
    value: impl Fn(usize) -> T,
) -> Result<Vec<T>> {
    let mut values = memory::reserved(length)?;
    for rows in levels {
        values.extend(rows.iter().map(|&row| value(row)));
        values.resize(values.len().next_multiple_of(LANES), padding);
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::{Array1, Axis, aview1};

    #[test]
    fn labels_sum_as_their_indicators_do() {
        let x = Vec::from_iter((0..21).map(|row| f64::from(row).sin()));
        let [a, b] = [3, 4].map(|count| Vec::from_iter((0..21).map(|row| row * row % 7 % count)));
        let regressors = [Regressor::Labels(&a, 3), Regressor::Numbers(&x), Regressor::Labels(&b, 4)];
        let dense = Array2::from_shape_fn((21, 8), |(row, place)| match place {
            0..3 => f64::from(a[row] == place as u32),
            3 => x[row],
            _ => f64::from(b[row] + 4 == place as u32),
        });
        let sorted = Sorted::new(&[Vec::from_iter(0..21)], &regressors).unwrap();
        let (weights, slopes) = (Array1::linspace(1.0, 2.0, 21), Array1::linspace(-1.0, 2.0, 8));
        let products = sorted.products(0..21, weights.as_slice().unwrap(), 8).unwrap();
        let weighted = &dense * &weights.view().insert_axis(Axis(1));
        assert!((products - weighted.t().dot(&dense)).iter().all(|error| error.abs() < 1e-12));
        let index = sorted.index(slopes.as_slice().unwrap()).unwrap();
        assert!((dense.dot(&slopes) - aview1(&index[..21])).iter().all(|error| error.abs() < 1e-12));
    }
}
