//! Several columns in linear time. The Gaussian kernel is replaced by its projection on the bumps at
//! some landmark rows (Nystrom's method), so that both kernels have short feature vectors.

use super::criterion::{Criterion, Parts, Role};
use super::variable::Variable;
use crate::regression::{Design, Rows, Strip, Sweep};
use crate::runtime::simd::{LANES, exp, load, splat, vectorized};
use crate::runtime::{Result, memory};
use fearless_simd::prelude::*;
use ndarray::{Array2, Axis, s};
use std::ops::Range;

/// Up to this many rows, the exact kernel is used.
pub const EXACT_ROWS: usize = 10_000;
const LANDMARKS: usize = 160;
const LANDMARKS_OF_ONE_COLUMN: usize = 48;
/// With more columns, the polynomial kernel has too many features.
pub const MOST_COLUMNS: usize = 30;

/// A variable's features: the bumps, its columns, and their products.
struct Side<'a> {
    variable: &'a Variable<'a>,
    centres: Vec<Vec<f64>>,
    pairs: Vec<(usize, usize)>,
}

impl<'a> Side<'a> {
    /// The landmarks are spread evenly over the rows' norms, which ignores the order of rows and columns.
    fn new(variable: &'a Variable<'a>, criterion: Criterion) -> Result<Self> {
        let (columns, n) = (&variable.columns, variable.rows());
        let point = |row: usize| columns.iter().map(move |column| column.scale.apply(column.raw()[row]));
        let mut by_norm =
            memory::collect((0..n).map(|row| (point(row).map(|value| value * value).sum::<f64>(), row)))?;
        by_norm.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let count = if columns.len() == 1 { LANDMARKS_OF_ONE_COLUMN } else { LANDMARKS };
        // More of them lie far out, where each row has fewer neighbours.
        let place = |k: usize| (1.0 - (1.0 - (k as f64 + 0.5) / count as f64).powf(1.5)) * n as f64;
        let centres = (0..count).map(|k| point(by_norm[place(k) as usize].1).collect()).collect();
        let size = if criterion == Criterion::Hsic { 0 } else { columns.len() };
        Ok(Self { variable, centres, pairs: (0..size).flat_map(|i| (0..=i).map(move |j| (i, j))).collect() })
    }

    fn linear(&self) -> Range<usize> {
        self.centres.len()..self.centres.len() + self.variable.columns.len()
    }

    fn width(&self) -> usize {
        self.linear().end + self.pairs.len()
    }

    fn fill(&self, rows: Range<usize>, strips: &mut [Strip]) {
        let (bumps, rest) = strips.split_at_mut(self.centres.len());
        let (linear, products) = rest.split_at_mut(self.variable.columns.len());
        vectorized!(|simd| {
            linear
                .iter_mut()
                .zip(&self.variable.columns)
                .for_each(|(strip, column)| column.read(rows.clone(), &mut strip.0));
            products
                .iter_mut()
                .zip(&self.pairs)
                .for_each(|(strip, &(i, j))| strip.set_product(&linear[i], &linear[j]));
            for (strip, centre) in bumps.iter_mut().zip(&self.centres) {
                for (block, out) in strip.0.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                    let mut distance = splat(simd, 0.0);
                    for (values, &own) in linear.iter().zip(centre) {
                        let gap = load(simd, &values.0.as_chunks().0[block]) - own;
                        distance = gap.mul_add(gap, distance);
                    }
                    exp(simd, (distance * (-0.5 / self.variable.bandwidth.powi(2))).max(-100.0))
                        .store_array(out);
                }
            }
        });
    }

    /// Per kernel, the matrix M for which it is `f(a)' M f(b)`, as far as its mean part and the rest.
    /// `covariance` and `means` are those of the features.
    fn metrics(&self, role: Role, covariance: &Array2<f64>, means: &[f64]) -> [Array2<f64>; 3] {
        let (count, linear, variance) = (self.centres.len(), self.linear(), self.variable.bandwidth.powi(2));
        let kernel = |(a, b): (usize, usize)| {
            let distance: f64 =
                self.centres[a].iter().zip(&self.centres[b]).map(|(a, b)| (a - b).powi(2)).sum();
            (-0.5 * distance / variance).exp()
        };
        // The bumps less their slopes on the columns, as `Role` describes.
        let mut change = Array2::eye(self.width()).slice_move(s![..count, ..]);
        let crossed = covariance.slice(s![..count, linear.clone()]);
        match role {
            Role::Regressor => {
                let slopes =
                    crossed.dot(&inverse(covariance.slice(s![linear.clone(), linear.clone()]).to_owned()));
                change.slice_mut(s![.., linear.clone()]).assign(&-slopes);
            }
            Role::Residual => {
                let slope =
                    |(k, i): (usize, usize)| (crossed[[k, i]] - self.centres[k][i] * means[k]) / variance;
                change.slice_mut(s![.., linear.clone()]).assign(&Array2::from_shape_fn(crossed.dim(), slope));
            }
            Role::Plain | Role::Conditioned => {}
        }
        let gaussian = change.t().dot(&inverse(Array2::from_shape_fn((count, count), kernel))).dot(&change);
        let [mut mean, mut square] = [(); 2].map(|()| Array2::zeros(covariance.dim()));
        linear.clone().for_each(|i| mean[[i, i]] = 2.0);
        (linear.end..)
            .zip(&self.pairs)
            .for_each(|(k, (i, j))| square[[k, k]] = if i == j { 1.0 } else { 2.0 });
        [gaussian, mean, square]
    }
}

fn inverse(products: Array2<f64>) -> Array2<f64> {
    let (mut fit, norms) = Sweep::normalized(products);
    let (used, mut inverse) = (fit.bring_in(0..norms.len(), 1e-4), Array2::zeros((norms.len(), norms.len())));
    for (&i, &j) in used.iter().flat_map(|i| used.iter().map(move |j| (i, j))) {
        inverse[[i, j]] = fit.at(i, j) / (norms[i] * norms[j]);
    }
    inverse
}

/// The statistic's parts, and the first three cumulants of its limiting null, a weighted chi-squared.
pub fn estimate(
    variables: [&Variable; 2],
    criterion: Criterion,
    roles: [Role; 2],
) -> Result<(Parts, [f64; 3])> {
    let (sides, n) =
        ([Side::new(variables[0], criterion)?, Side::new(variables[1], criterion)?], variables[0].rows());
    let (middle, end) = (sides[0].width(), sides[0].width() + sides[1].width());
    let fill = |rows: Range<usize>, strips: &mut [Strip]| {
        sides[0].fill(rows.clone(), &mut strips[..middle]);
        sides[1].fill(rows, &mut strips[middle..end]);
        strips[end].0.fill(1.0);
    };
    let products = Design::new(Rows::all(n), end + 1, fill).products(0)? / n as f64;
    let means = products.row(end).insert_axis(Axis(0));
    let covariance = &products - &means.t().dot(&means);
    let [of_x, of_y] = [(0, 0..middle), (1, middle..end)].map(|(side, own)| {
        let block = covariance.slice(s![own.clone(), own.clone()]).to_owned();
        let metrics = sides[side].metrics(roles[side], &block, &means.slice(s![0, own]).to_vec());
        let operators = [metrics[0].dot(&block), (&metrics[1] + &metrics[2]).dot(&block)];
        (metrics, operators)
    });
    let crossed = covariance.slice(s![..middle, middle..end]);
    let part = |(a, b): (usize, usize)| (of_x.0[a].dot(&crossed) * crossed.dot(&of_y.0[b])).sum().max(0.0);
    let parts = match criterion {
        Criterion::Hsic => [part((0, 0)), 0.0, 0.0, 0.0],
        Criterion::OneWay => [part((0, 1)), part((0, 2)), 0.0, 0.0],
        Criterion::Lingic => [(0, 1), (0, 2), (1, 0), (2, 0)].map(part),
    };
    // Traces of products of one, two and three operators, by how many of them are the polynomial one.
    let [x, y] = [&of_x.1, &of_y.1].map(|[k, l]| {
        let (kk, ll, trace) = (k.dot(k), l.dot(l), |a: &Array2<f64>, b: &Array2<f64>| (a * &b.t()).sum());
        [
            vec![k.diag().sum(), l.diag().sum()],
            vec![trace(k, k), trace(k, l), trace(l, l)],
            vec![trace(&kk, k), trace(&kk, l), trace(&ll, k), trace(&ll, l)],
        ]
    });
    let (terms, mut choices) = (criterion.terms(), vec![(0, 0)]);
    let cumulants = [(0, 1.0), (1, 2.0), (2, 8.0)].map(|(order, factor)| {
        choices = choices
            .iter()
            .flat_map(|(a, b)| terms.iter().map(move |term| (a + term.0, b + term.1)))
            .collect();
        factor * choices.iter().map(|&(a, b)| x[order][a] * y[order][b]).sum::<f64>()
            / (n as f64).powi(order as i32 + 1)
    });
    Ok((parts, cumulants))
}
