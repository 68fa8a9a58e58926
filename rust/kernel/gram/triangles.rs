//! The one cubic sum among the invariants: `A_ij B_jk C_ki` over distinct points i, j and k.

use super::matrices::{Gram, Strip, TILE};
use crate::runtime::Result;
use crate::runtime::parallel;
use crate::runtime::simd::{Aligned, LANES, dot, load, splat, vectorized};
use fearless_simd::prelude::*;
use rand_xoshiro::{
    SplitMix64,
    rand_core::{Rng, SeedableRng},
};

/// Indexed by how many of A, B and C are the polynomial matrix. Exact on up to `most` points.
pub fn distinct_triangles(gram: &Gram, most: usize) -> Result<[f64; 4]> {
    if gram.points > most { all_triangles(&sample(gram, most)) } else { all_triangles(gram) }
}

fn all_triangles(gram: &Gram) -> Result<[f64; 4]> {
    // The strict lower triangles, with the roots of the weights folded in. Row j's zeros from
    // column j on restrict the sums below to i > j > k.
    let (m, width) = (gram.points, gram.points.div_ceil(LANES));
    let roots: Vec<f64> = gram.weights.iter().map(|weight| weight.sqrt()).collect();
    let (mut lower, mut strip) = (vec![[Aligned([0.0; LANES]); 2]; m * width], Strip::default());
    for (i, from) in (0..m).flat_map(|i| (0..i).step_by(TILE).map(move |from| (i, from))) {
        let row = gram.fill(i, from, &mut strip);
        let entries = row.gaussian.iter().zip(row.polynomial).zip(roots[from..].as_chunks().0);
        vectorized!(|simd| for (out, ((k, l), root)) in
            lower[i * width + from / LANES..].iter_mut().zip(entries)
        {
            let scale = load(simd, root) * roots[i];
            *out = [Aligned((load(simd, k) * scale).to_array()), Aligned((load(simd, l) * scale).to_array())];
        });
    }
    let shares = parallel::map(m, 20 + m * m / 60, |i| Ok(row_sums(&lower, width, i)))?;
    // Each triple of points stands for six orders, shared among the places of the matrices.
    Ok(std::array::from_fn(|l| [6.0, 2.0, 2.0, 6.0][l] * shares.iter().map(|sums| sums[l]).sum::<f64>()))
}

fn row_sums(lower: &[[Aligned; 2]], width: usize, i: usize) -> [f64; 4] {
    vectorized!(|simd| {
        let [mut kkk, mut kkl, mut kll, mut lll] = [splat(simd, 0.0); 4];
        let row_i = &lower[i * width..][..width];
        for j in 1..i {
            let [mut kk, mut kl, mut lk, mut ll] = [splat(simd, 0.0); 4];
            for ([ki, li], [kj, lj]) in row_i.iter().zip(&lower[j * width..][..j.div_ceil(LANES)]) {
                let (ki, li, kj, lj) =
                    (load(simd, &ki.0), load(simd, &li.0), load(simd, &kj.0), load(simd, &lj.0));
                (kk, kl) = (ki.mul_add(kj, kk), ki.mul_add(lj, kl));
                (lk, ll) = (li.mul_add(kj, lk), li.mul_add(lj, ll));
            }
            let (k, l, mixed) = (row_i[j / LANES][0].0[j % LANES], row_i[j / LANES][1].0[j % LANES], kl + lk);
            (kkk, kkl) = (kk.mul_add(k, kkk), kk.mul_add(l, mixed.mul_add(k, kkl)));
            (lll, kll) = (ll.mul_add(l, lll), ll.mul_add(k, mixed.mul_add(l, kll)));
        }
        [kkk.reduce_sum(), kkl.reduce_sum(), kll.reduce_sum(), lll.reduce_sum()]
    })
}

/// About `size` points, drawn in proportion to their share of the traces and reweighted.
/// The draws follow the points' norms, so the order of rows and columns does not matter.
fn sample(gram: &Gram, size: usize) -> Gram {
    let norms = gram.norms();
    let mut by_norm: Vec<usize> = (0..gram.points).collect();
    by_norm.sort_unstable_by(|&a, &b| norms[a].total_cmp(&norms[b]));
    // Two-valued data can leave a matrix that is zero but for rounding.
    let shares = gram.diagonals().map(|diagonal| {
        let trace = dot(&diagonal, &gram.weights).max(1e-9);
        diagonal
            .iter()
            .zip(&gram.weights)
            .map(|(entry, weight)| entry.abs() * weight / trace)
            .collect::<Vec<_>>()
    });
    let chance = |i: usize| (size as f64 * (shares[0][i] + shares[1][i]) / 2.0).min(1.0);
    let mut stream = SplitMix64::seed_from_u64(0);
    let drawn: Vec<usize> = by_norm
        .iter()
        .copied()
        .filter(|&i| f64::from(stream.next_u32()) < chance(i) * 2f64.powi(32))
        .collect();
    // Hajek's correction for the luck of the sample's size.
    let expected: f64 = (0..gram.points).map(chance).filter(|&chance| chance < 1.0).sum();
    let luck = drawn.iter().filter(|&&i| chance(i) < 1.0).count() as f64 / expected;
    let weights = drawn
        .iter()
        .map(|&i| gram.weights[i] / if chance(i) < 1.0 { chance(i) * luck } else { 1.0 })
        .collect();
    gram.select(&drawn, weights)
}
