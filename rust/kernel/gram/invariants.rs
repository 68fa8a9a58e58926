//! The sums over one variable's centred Gram matrices that fix the permutation moments.

use super::matrices::{Gram, Row, fold_strips};
use super::triangles::distinct_triangles;
use crate::kernel::criterion::{K, L};
use crate::runtime::Result;
use crate::runtime::simd::{load, splat, vectorized};
use fearless_simd::prelude::*;

/// A, B and C are each `K` (0) or `L` (1). Where their order does not matter, the index is their sum.
#[derive(Clone, Default)]
pub struct Invariants {
    /// `tr A`
    pub trace: [f64; 2],
    /// `tr(AB)`
    pub product: [f64; 3],
    /// `sum A_ii B_ii`
    pub diagonal_product: [f64; 3],
    /// `tr(ABC)`
    pub triangle: [f64; 4],
    /// `sum A_ij B_ij C_ij`
    pub cube: [f64; 4],
    /// `sum A_ii B_ii C_ii`
    pub diagonal_cube: [f64; 4],
    /// `sum A_ii (BC)_ii`, indexed `[A][B + C]`
    pub looped_product: [[f64; 3]; 2],
    /// `sum B_ii A_ij C_jj`, indexed `[A][B + C]`
    pub bridge: [[f64; 3]; 2],
}

// Where `Tally` keeps each point's weighted sums over the other points j.
/// `B_ij C_ij`, at `B + C`
const PRODUCTS: usize = 0;
/// `A_ij B_ij C_ij` for j < i, at `A + B + C`
const CUBES: usize = 3;
/// `A_ij C_jj` for j < i, at `2 A + C`
const AGAINST_DIAGONAL: usize = 7;
pub const TOTALS: usize = 11;

/// `tr(ABC)` takes cubic time, so it is estimated from this many of the rows if there are more.
pub const TRIANGLE_ROWS: usize = 200;
/// The same for stand-ins, which pass it only under a narrow bandwidth.
pub const TRIANGLE_STAND_INS: usize = 1024;

impl Invariants {
    pub fn new(gram: &Gram, triangle_points: usize) -> Result<Self> {
        let tally = Tally::new(gram);
        let totals = fold_strips([gram], TOTALS, |place, [row], totals| tally.add(place, row, totals))?;
        tally.finish(&totals, triangle_points)
    }
}

/// Builds the invariants from the strips of a pass over the matrices.
pub struct Tally<'a> {
    gram: &'a Gram,
    diagonals: [Vec<f64>; 2],
}

impl<'a> Tally<'a> {
    pub fn new(gram: &'a Gram) -> Self {
        Self { gram, diagonals: gram.diagonals() }
    }

    pub fn finish(&self, totals: &[Vec<f64>], triangle_points: usize) -> Result<Invariants> {
        let Self { gram, diagonals } = self;
        let mut sums =
            Invariants { triangle: distinct_triangles(gram, triangle_points)?, ..Invariants::default() };
        for (i, &w) in gram.weights[..gram.points].iter().enumerate() {
            let own = [diagonals[K][i], diagonals[L][i]];
            let product = |b: usize, c: usize| totals[PRODUCTS + b + c][i] + w * own[b] * own[c];
            let against_diagonal = |a: usize, c: usize| totals[AGAINST_DIAGONAL + 2 * a + c][i];
            for a in [K, L] {
                sums.trace[a] += w * own[a];
            }
            for (b, c) in [(K, K), (K, L), (L, L)] {
                sums.product[b + c] += w * product(b, c);
                sums.diagonal_product[b + c] += w * own[b] * own[c];
                for a in [K, L] {
                    sums.looped_product[a][b + c] += w * own[a] * product(b, c);
                    sums.bridge[a][b + c] += w
                        * (own[b] * against_diagonal(a, c)
                            + own[c] * against_diagonal(a, b)
                            + w * own[a] * own[b] * own[c]);
                }
            }
            for (a, b, c) in [(K, K, K), (K, K, L), (K, L, L), (L, L, L)] {
                let diagonal_cube = own[a] * own[b] * own[c];
                sums.cube[a + b + c] += w * (2.0 * totals[CUBES + a + b + c][i] + w * diagonal_cube);
                sums.diagonal_cube[a + b + c] += w * diagonal_cube;
                // The triangles with two or three corners on this point.
                let looped = own[a] * product(b, c) + own[b] * product(a, c) + own[c] * product(a, b);
                sums.triangle[a + b + c] += w * w * (looped - 2.0 * w * diagonal_cube);
            }
        }
        Ok(sums)
    }

    pub fn add(&self, (i, from): (usize, usize), row: &Row, totals: &mut [Vec<f64>]) {
        let (weights, diagonals) = (&self.gram.weights, &self.diagonals);
        let entries = || row.gaussian.iter().zip(row.polynomial).zip(weights[from..].as_chunks().0);
        let [kk_totals, kl_totals, ll_totals, ..] = totals else { unreachable!("there are TOTALS vectors") };
        let columns = kk_totals[from..]
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(kl_totals[from..].as_chunks_mut().0)
            .zip(ll_totals[from..].as_chunks_mut().0);
        // Three loops, so that each one's sums fit in the registers.
        let sums = vectorized!(|simd| {
            let [mut kk, mut kl, mut ll, mut k_k, mut k_l] = [splat(simd, 0.0); 5];
            let [mut kkk, mut kkl, mut kll, mut lll, mut l_k, mut l_l] = [splat(simd, 0.0); 6];
            let (own_weight, diagonals) = (
                weights[i],
                diagonals[K][from..].as_chunks().0.iter().zip(diagonals[L][from..].as_chunks().0),
            );
            for (((k, l), w), ((kk_column, kl_column), ll_column)) in entries().zip(columns) {
                let (k, l, w) = (load(simd, k), load(simd, l), load(simd, w));
                (kk, kl, ll) = ((k * k).mul_add(w, kk), (k * l).mul_add(w, kl), (l * l).mul_add(w, ll));
                for (product, column) in [(k * k, kk_column), (k * l, kl_column), (l * l, ll_column)] {
                    product.mul_add(own_weight, load(simd, column)).store_array(column);
                }
            }
            for ((k, l), w) in entries() {
                let (k, l, w) = (load(simd, k), load(simd, l), load(simd, w));
                let (wkk, wll) = (w * k * k, w * l * l);
                (kkk, kkl) = (wkk.mul_add(k, kkk), wkk.mul_add(l, kkl));
                (kll, lll) = (wll.mul_add(k, kll), wll.mul_add(l, lll));
            }
            for (((k, l), w), (dk, dl)) in entries().zip(diagonals) {
                let (wk, wl) = (load(simd, w) * load(simd, k), load(simd, w) * load(simd, l));
                (k_k, k_l) = (wk.mul_add(load(simd, dk), k_k), wk.mul_add(load(simd, dl), k_l));
                (l_k, l_l) = (wl.mul_add(load(simd, dk), l_k), wl.mul_add(load(simd, dl), l_l));
            }
            [kk, kl, ll, kkk, kkl, kll, lll, k_k, k_l, l_k, l_l].map(
                #[inline(always)]
                |sum| sum.reduce_sum(),
            )
        });
        totals.iter_mut().zip(sums).for_each(|(total, sum)| total[i] += sum);
    }
}
