//! Least squares on many columns that are made a strip of rows at a time, and never stored.

use super::Sweep;
use super::fixed_effects::{FixedEffects, REGRESSOR_TOLERANCE};
use crate::runtime::simd::{Aligned, LANES, load, splat, vectorized};
use crate::runtime::{Result, memory, parallel};
use fearless_simd::prelude::*;
use ndarray::Array2;
use std::ops::Range;

const STRIP: usize = 128;

/// One column's values in a strip of rows.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Strip(pub [f64; STRIP]);

impl Strip {
    pub const ZERO: Self = Self([0.0; STRIP]);

    #[inline(always)]
    pub fn of(values: &[f64]) -> Self {
        let mut strip = Self::ZERO;
        strip.copy(values);
        strip
    }

    #[inline(always)]
    pub fn copy(&mut self, values: &[f64]) {
        self.0[..values.len()].copy_from_slice(values);
    }

    #[inline(always)]
    pub fn map(&self, function: impl Fn(f64) -> f64) -> Self {
        self.zip(
            self,
            #[inline(always)]
            |value, _| function(value),
        )
    }

    #[inline(always)]
    pub fn zip(&self, other: &Self, function: impl Fn(f64, f64) -> f64) -> Self {
        Self(std::array::from_fn(
            #[inline(always)]
            |row| function(self.0[row], other.0[row]),
        ))
    }

    #[inline(always)]
    pub fn set_product(&mut self, a: &Self, b: &Self) {
        (0..STRIP).for_each(|row| self.0[row] = a.0[row] * b.0[row]);
    }

    /// `N` weighted sums of the `columns`. Several at once read each column only once.
    pub fn combinations<const N: usize>(columns: &[Self], weights: &Combinations<N>) -> [Self; N] {
        let mut outs = [Self::ZERO; N];
        vectorized!(|simd| {
            // Four sums are always under way, to hide the latency of each.
            let blocks = 4usize.div_ceil(N);
            for first in (0..STRIP / LANES).step_by(blocks) {
                let mut sums = [[splat(simd, 0.0); N]; 4];
                for (column, weights) in weights {
                    for (sums, block) in
                        sums.iter_mut().zip(&columns[*column].0.as_chunks().0[first..][..blocks])
                    {
                        let values = load(simd, block);
                        (0..N).for_each(|k| sums[k] = values.mul_add(weights[k], sums[k]));
                    }
                }
                for (block, sums) in (first..first + blocks).zip(sums) {
                    (0..N).for_each(|k| sums[k].store_array(&mut outs[k].0.as_chunks_mut().0[block]));
                }
            }
        });
        outs
    }
}

/// Which rows to use: every `step`-th strip of `count` rows.
#[derive(Clone, Copy)]
pub struct Rows {
    pub count: usize,
    pub step: usize,
}

impl Rows {
    pub fn all(count: usize) -> Self {
        Self { count, step: 1 }
    }
}

/// Columns by their places, each with a weight.
pub type Weights = Vec<(usize, f64)>;
/// Columns by their places, each with its weight in `N` sums.
pub type Combinations<const N: usize> = Vec<(usize, [f64; N])>;

/// Writes the values of some rows to the start of each column's strip.
pub trait Fill: Fn(Range<usize>, &mut [Strip]) + Sync {}
impl<F: Fn(Range<usize>, &mut [Strip]) + Sync> Fill for F {}

pub struct Design<'a, F> {
    rows: Rows,
    width: usize,
    fill: F,
    absorbed: Option<Absorbed<'a>>,
}

/// Fixed effects that are taken out of the last columns.
struct Absorbed<'a> {
    effects: &'a FixedEffects,
    from: usize,
    /// Per column, each regressor's effect on it.
    solved: Vec<Vec<f64>>,
}

impl<'a, F: Fill> Design<'a, F> {
    pub fn new(rows: Rows, width: usize, fill: F) -> Self {
        Self { rows, width, fill, absorbed: None }
    }

    /// Takes any `effects` out of the columns from `from` on. Their products with the earlier columns are
    /// then the same as if those had lost them too.
    pub fn without(self, effects: Option<&'a FixedEffects>, from: usize) -> Result<Self> {
        let Some(effects) = effects else { return Ok(self) };
        let sums = (from..self.width).map(|_| memory::filled(0.0, effects.regressors()));
        let (mut solved, mut strips) = (sums.collect::<Result<Vec<_>>>()?, vec![Strip::ZERO; self.width]);
        for start in (0..self.rows.count).step_by(STRIP) {
            parallel::poll()?;
            let rows = self.read(start, &mut strips);
            for (sums, strip) in solved.iter_mut().zip(&strips[from..]) {
                effects.add_products(rows.clone(), &strip.0, sums);
            }
        }
        solved.iter_mut().try_for_each(|sums| effects.solve(sums, REGRESSOR_TOLERANCE))?;
        Ok(Self { absorbed: Some(Absorbed { effects, from, solved }), ..self })
    }

    fn read(&self, start: usize, strips: &mut [Strip]) -> Range<usize> {
        let rows = start..self.rows.count.min(start + STRIP);
        (self.fill)(rows.clone(), &mut strips[..self.width]);
        if let Some(Absorbed { effects, from, solved }) = &self.absorbed {
            for (solved, strip) in solved.iter().zip(&mut strips[*from..]) {
                effects.subtract(rows.clone(), solved, &mut strip.0);
            }
        }
        if rows.len() < STRIP {
            strips.iter_mut().for_each(|strip| strip.0[rows.len()..].fill(0.0));
        }
        rows
    }

    /// Folds the strips into one state per share of the rows, at roughly `nanos` nanoseconds a row.
    pub fn fold<T: Send>(
        &self,
        nanos: usize,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, Range<usize>, &[Strip]) + Sync,
    ) -> Result<Vec<T>> {
        let stride = STRIP * self.rows.step;
        let (count, nanos) = (self.rows.count.div_ceil(stride), STRIP * (nanos + self.width / 2));
        let shares = (count * nanos / 200_000).isqrt().clamp(1, 16).next_power_of_two().min(count);
        parallel::map(shares, count * nanos / shares, |share| {
            let (mut state, mut strips) = (start(), vec![Strip::ZERO; self.width.next_multiple_of(TILE)]);
            for (done, index) in (share * count / shares..(share + 1) * count / shares).enumerate() {
                if done % 64 == 63 {
                    parallel::poll()?;
                }
                visit(&mut state, self.read(index * stride, &mut strips), &strips);
            }
            Ok(state)
        })
    }

    /// The sums of the products of each column from `from` on with every column. The rest is zero.
    pub fn products(&self, from: usize) -> Result<Array2<f64>> {
        let (first, tiles) = (from / TILE, self.width.div_ceil(TILE));
        let pairs = Vec::from_iter((first..tiles).flat_map(|a| (0..=a).map(move |b| (a * TILE, b * TILE))));
        let start = || vec![[[Aligned([0.0; LANES]); TILE]; TILE]; pairs.len()];
        let shares = self.fold(pairs.len() / 2, start, |sums, _, strips| {
            vectorized!(|simd| for (sums, &(a, b)) in sums.iter_mut().zip(&pairs) {
                add_tile(simd, &strips[a..][..TILE], &strips[b..][..TILE], sums);
            });
        })?;
        let mut products = Array2::zeros((self.width, self.width));
        for (index, (a, b)) in pairs.into_iter().enumerate() {
            for (i, j) in
                (a..self.width.min(a + TILE)).flat_map(|i| (b..(i + 1).min(b + TILE)).map(move |j| (i, j)))
            {
                let sum = shares.iter().map(|sums| sums[index][i - a][j - b].0.iter().sum::<f64>()).sum();
                (products[[i, j]], products[[j, i]]) = (sum, sum);
            }
        }
        Ok(products)
    }
}

const TILE: usize = 4;

#[inline(always)]
fn add_tile<S: Simd>(simd: S, a: &[Strip], b: &[Strip], sums: &mut [[Aligned; TILE]; TILE]) {
    // The sums must fit the registers: all 16 under AVX-512, else 8 of the native width at a time.
    let (lanes, height) = (S::f64s::LEN, if S::f64s::LEN == LANES { TILE } else { TILE / 2 });
    let (a, b): (&[Strip; TILE], &[Strip; TILE]) =
        (a.try_into().expect("a whole tile"), b.try_into().expect("a whole tile"));
    for first in (0..TILE).step_by(height) {
        let mut totals = [[S::f64s::splat(simd, 0.0); TILE]; TILE];
        for start in (0..STRIP / lanes).map(|block| block * lanes) {
            for j in 0..TILE {
                let other = S::f64s::from_slice(simd, &b[j].0[start..start + lanes]);
                for i in 0..height {
                    totals[i][j] = S::f64s::from_slice(simd, &a[first + i].0[start..start + lanes])
                        .mul_add(other, totals[i][j]);
                }
            }
        }
        for i in 0..height {
            for (Aligned(sum), total) in sums[first + i].iter_mut().zip(totals[i]) {
                (S::f64s::from_slice(simd, &sum[..lanes]) + total).store_slice(&mut sum[..lanes]);
            }
        }
    }
}

impl Sweep {
    /// From sums of products, scaled so that each column has the norm 1. Returns the norms too.
    pub fn normalized(mut products: Array2<f64>) -> (Self, Vec<f64>) {
        // Against the largest, so that a column of rounding errors stays as small as it is.
        let least = 1e-14 * products.diag().fold(1e-280, |most: f64, &square| most.max(square));
        let norms = Vec::from_iter(products.diag().iter().map(|square| (square + least).sqrt()));
        for (mut row, norm) in products.rows_mut().into_iter().zip(&norms) {
            row.iter_mut().zip(&norms).for_each(|(entry, other)| *entry /= norm * other);
        }
        (Self::new(&products.view(), &Vec::from_iter(0..norms.len())), norms)
    }
}
