//! The centred Gram matrices of weighted points, produced a row at a time in linear memory.

use crate::kernel::criterion::Role;
use crate::runtime::Result;
use crate::runtime::parallel;
use crate::runtime::simd::{Block, LANES, add_scaled, dot, exp, load, splat, vectorized};
use fearless_simd::prelude::*;

/// The most points on which quadratic work is accepted.
pub const MAX_POINTS: usize = 50_000;
/// The columns that are worked on together. All that they need fits the first-level cache.
pub const TILE: usize = 256;

/// A point of weight `w` counts as `w` equal rows.
pub struct Points {
    /// One vector per dimension.
    pub coordinates: Vec<Vec<f64>>,
    pub weights: Vec<f64>,
}

/// Several values per point, each padded with zeros to whole blocks.
struct Fields {
    count: usize,
    width: usize,
    blocks: Vec<Block>,
}

impl Fields {
    fn new(count: usize, points: usize, value: impl Fn(usize, usize) -> f64) -> Self {
        let width = points.div_ceil(LANES);
        let mut blocks = vec![[0.0; LANES]; count * width];
        for field in 0..count {
            let values = &mut blocks[field * width..].as_flattened_mut()[..points];
            values.iter_mut().enumerate().for_each(|(point, slot)| *slot = value(field, point));
        }
        Self { count, width, blocks }
    }

    #[inline(always)]
    fn values(&self, field: usize) -> &[Block] {
        &self.blocks[field * self.width..][..self.width]
    }

    #[inline(always)]
    fn get(&self, field: usize, point: usize) -> f64 {
        self.values(field).as_flattened()[point]
    }

    fn select(&self, points: &[usize]) -> Self {
        Self::new(self.count, points.len(), |field, i| self.get(field, points[i]))
    }
}

/// Part of one row of each matrix: up to `TILE` entries left of the diagonal, padded with zeros.
#[repr(C, align(64))]
pub struct Strip {
    gaussian: [Block; TILE / LANES],
    polynomial: [Block; TILE / LANES],
    products: [Block; TILE / LANES],
}

impl Default for Strip {
    fn default() -> Self {
        let zeros = [[0.0; LANES]; TILE / LANES];
        Self { gaussian: zeros, polynomial: zeros, products: zeros }
    }
}

pub struct Row<'a> {
    pub gaussian: &'a [Block],
    pub polynomial: &'a [Block],
    /// The plain inner products, which `polynomial` is made from.
    pub products: &'a [Block],
}

pub struct Gram {
    pub points: usize,
    /// Padded with zeros to whole blocks.
    pub weights: Vec<f64>,
    coordinates: Fields,
    /// Half of each point's squared norm.
    half_norms: Fields,
    /// `-1 / (2 s^2)`
    decay: f64,
    /// Pairs of vectors `u, v`. The Gaussian matrix is `K - sum(u v' + v u')`.
    gaussian_terms: Fields,
    /// The polynomial matrix is `L - 1 v' - v 1'`.
    polynomial_term: Fields,
}

impl Gram {
    /// For a `Residual`, `directions` are the coordinates. Otherwise they span what the features are
    /// regressed on, and are orthonormal under the weighted mean.
    pub fn new(points: &Points, bandwidth: f64, role: Role, directions: &[Vec<f64>]) -> Result<Self> {
        let m = points.weights.len();
        let mut weights = points.weights.clone();
        weights.resize(m.next_multiple_of(LANES), 0.0);
        let uncentred = Self {
            points: m,
            weights,
            coordinates: Fields::new(points.coordinates.len(), m, |dimension, i| {
                points.coordinates[dimension][i]
            }),
            half_norms: Fields::new(1, m, |_, i| {
                points.coordinates.iter().map(|values| values[i].powi(2) / 2.0).sum()
            }),
            decay: -0.5 / (bandwidth * bandwidth),
            gaussian_terms: Fields::new(0, m, |_, _| 0.0),
            polynomial_term: Fields::new(1, m, |_, _| 0.0),
        };
        uncentred.centre(role, directions)
    }

    /// The features become `F - sum_k u_k c_k`, where `u_0 = 1` and `c_0` is their mean. With
    /// `e_k = <F, c_k>`, that subtracts `u_k v_k' + v_k u_k'` for `v_k = e_k - sum_l <c_k, c_l> u_l / 2`.
    fn centre(mut self, role: Role, directions: &[Vec<f64>]) -> Result<Self> {
        let (m, total) = (self.points, self.weights.iter().sum::<f64>());
        let mut u = [&[vec![1.0; m]], directions].concat();
        u.iter_mut().for_each(|u| u.resize(self.weights.len(), 0.0));
        let averaging: Vec<Vec<f64>> =
            u.iter().map(|u| u.iter().zip(&self.weights).map(|(u, w)| u * w / total).collect()).collect();
        // K times each averaging vector, then L times the first.
        let mut e = fold_strips([&self], u.len() + 1, |(i, from), [row], totals| {
            let products = averaging
                .iter()
                .map(|average| (row.gaussian, average))
                .chain([(row.polynomial, &averaging[0])]);
            for ((entries, average), total) in products.zip(totals) {
                let entries = entries.as_flattened();
                total[i] += dot(entries, &average[from..][..entries.len()]);
                add_scaled(&mut total[from..], average[i], entries);
            }
        })?;
        let [gaussian_diagonal, polynomial_diagonal] = self.diagonals();
        let mut polynomial_means = e.remove(u.len());
        for i in 0..m {
            e.iter_mut().zip(&averaging).for_each(|(e, average)| e[i] += gaussian_diagonal[i] * average[i]);
            polynomial_means[i] += polynomial_diagonal[i] * averaging[0][i];
        }
        let grand_mean = dot(&polynomial_means, &averaging[0]);
        self.polynomial_term = Fields::new(1, m, |_, i| polynomial_means[i] - grand_mean / 2.0);

        let curvature = -2.0 * self.decay;
        if role == Role::Residual {
            // Here c_k is the features' mean derivative along dimension k.
            for k in 1..u.len() {
                e[k] = (0..u[k].len()).map(|i| curvature * (u[k][i] * e[0][i] - e[k][i])).collect();
            }
        }
        let mean_product = |k: usize, l: usize| dot(&averaging[k], &e[l]);
        let inner = |k: usize, l: usize| match (role, k, l) {
            (Role::Residual, 1.., 1..) => {
                curvature * (f64::from(k == l) * mean_product(0, 0) - 2.0 * mean_product(k, l))
            }
            (Role::Residual, _, _) if k != l => 0.0,
            _ => mean_product(k, l),
        };
        let mut v = e.clone();
        for (k, v) in v.iter_mut().enumerate() {
            u.iter().enumerate().for_each(|(l, u)| add_scaled(v, -inner(k, l) / 2.0, u));
        }
        self.gaussian_terms =
            Fields::new(2 * u.len(), m, |field, i| [&u[field / 2], &v[field / 2]][field % 2][i]);
        Ok(self)
    }

    /// The same matrices on the listed points, under other weights.
    pub fn select(&self, points: &[usize], mut weights: Vec<f64>) -> Self {
        weights.resize(points.len().next_multiple_of(LANES), 0.0);
        Self {
            points: points.len(),
            weights,
            coordinates: self.coordinates.select(points),
            half_norms: self.half_norms.select(points),
            decay: self.decay,
            gaussian_terms: self.gaussian_terms.select(points),
            polynomial_term: self.polynomial_term.select(points),
        }
    }

    /// Roughly what one entry of `fill` costs.
    fn nanos_per_entry(&self) -> usize {
        2 + self.coordinates.count / 4
    }

    /// Row `i` in the tile that starts at column `from`.
    pub fn fill<'a>(&self, i: usize, from: usize, strip: &'a mut Strip) -> Row<'a> {
        let (skip, length) = (from / LANES, (i - from).min(TILE).div_ceil(LANES));
        let Strip { gaussian, polynomial, products } = strip;
        let [gaussian, polynomial, products] =
            [gaussian, polynomial, products].map(|entries| &mut entries[..length]);
        // Short loops of one job each keep more entries in flight than a single long one.
        vectorized!(|simd| {
            // `products` holds the squared distances at first.
            for dimension in 0..self.coordinates.count {
                let own = self.coordinates.get(dimension, i);
                for (distance, others) in
                    products.iter_mut().zip(self.coordinates.values(dimension)[skip..].iter())
                {
                    let difference = load(simd, others) - own;
                    let before = if dimension == 0 { splat(simd, 0.0) } else { load(simd, distance) };
                    difference.mul_add(difference, before).store_array(distance);
                }
            }
            for (entry, distance) in gaussian.iter_mut().zip(&*products) {
                exp(simd, load(simd, distance) * self.decay).store_array(entry);
            }
            for u in (0..self.gaussian_terms.count).step_by(2) {
                let (own_u, own_v) = (self.gaussian_terms.get(u, i), self.gaussian_terms.get(u + 1, i));
                for ((entry, u), v) in gaussian
                    .iter_mut()
                    .zip(self.gaussian_terms.values(u)[skip..].iter())
                    .zip(self.gaussian_terms.values(u + 1)[skip..].iter())
                {
                    load(simd, u)
                        .mul_add(-own_v, load(simd, v).mul_add(-own_u, load(simd, entry)))
                        .store_array(entry);
                }
            }
            let (own_v, own_half_norm) = (self.polynomial_term.get(0, i), self.half_norms.get(0, i));
            let others =
                self.polynomial_term.values(0)[skip..].iter().zip(self.half_norms.values(0)[skip..].iter());
            for ((entry, product), (v, half_norm)) in polynomial.iter_mut().zip(&mut *products).zip(others) {
                let inner = load(simd, product).mul_add(-0.5, load(simd, half_norm) + own_half_norm);
                inner.store_array(product);
                (inner + 1.0).mul_sub(inner + 1.0, load(simd, v) + own_v).store_array(entry);
            }
            let left = load(simd, &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]).simd_lt((i % LANES) as f64);
            for entries in [&mut *gaussian, polynomial, products] {
                if let Some(block) = entries.get_mut(i / LANES - skip) {
                    left.select(load(simd, block), splat(simd, 0.0)).store_array(block);
                }
            }
        });
        Row { gaussian, polynomial, products }
    }

    /// The diagonals of `K` and `L`, padded with zeros.
    pub fn diagonals(&self) -> [Vec<f64>; 2] {
        let [mut gaussian, mut polynomial] = [(); 2].map(|()| vec![0.0; self.weights.len()]);
        for (i, norm) in self.norms().into_iter().take(self.points).enumerate() {
            let term = |u: usize| self.gaussian_terms.get(u, i) * self.gaussian_terms.get(u + 1, i);
            gaussian[i] = 1.0 - 2.0 * (0..self.gaussian_terms.count).step_by(2).map(term).sum::<f64>();
            polynomial[i] = (1.0 + norm).powi(2) - 2.0 * self.polynomial_term.get(0, i);
        }
        [gaussian, polynomial]
    }

    /// The points' squared norms, padded with zeros.
    pub fn norms(&self) -> Vec<f64> {
        self.half_norms.values(0).as_flattened().iter().map(|half| 2.0 * half).collect()
    }
}

/// `count` vectors of one total per point, to which `visit` adds for each strip below the diagonal.
/// It gets the strip's row and first column, and that strip of each of the `grams`.
pub fn fold_strips<const N: usize>(
    grams: [&Gram; N],
    count: usize,
    visit: impl Fn((usize, usize), &[Row; N], &mut [Vec<f64>]) + Sync,
) -> Result<Vec<Vec<f64>>> {
    let points = grams[0].points;
    let nanos = points * points / 2 * grams.iter().map(|gram| gram.nanos_per_entry()).sum::<usize>();
    // Each share has totals of its own, so shares grow in length as well as in number.
    let shares = (nanos / 100_000).isqrt().clamp(1, 32).next_power_of_two();
    let mut shares = parallel::map(shares, nanos / shares, |first| {
        let mut strips = [(); N].map(|()| Strip::default());
        let mut totals = vec![vec![0.0; points.next_multiple_of(LANES)]; count];
        let tile = |from: usize| (from + 1 + first..points).step_by(shares).map(move |i| (i, from));
        for (done, (i, from)) in (0..points).step_by(TILE).flat_map(tile).enumerate() {
            if done % 128 == 127 {
                parallel::poll()?;
            }
            let mut grams = grams.iter();
            let rows =
                strips.each_mut().map(|strip| grams.next().expect("one per strip").fill(i, from, strip));
            visit((i, from), &rows, &mut totals);
        }
        Ok(totals)
    })?;
    let mut totals = shares.swap_remove(0);
    for share in shares {
        totals.iter_mut().zip(share).for_each(|(total, part)| add_scaled(total, 1.0, &part));
    }
    Ok(totals)
}
