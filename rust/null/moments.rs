//! The exact mean, variance and skewness of the statistic over all `n!` pairings of the rows.
//!
//! With `S = sum_t sum_ij A_t[i, j] B_t[pi(i), pi(j)]`, `E[S^k]` is a sum over the partitions `p` of
//! the `2k` index slots of `D_p(A) D_p(B) / (n (n - 1) ... (n - |p| + 1))`, where `D_p` sums over
//! indices that are equal within `p`'s blocks and distinct between them. Moebius inversion writes
//! `D_p` through unrestricted sums, and centring leaves only those listed in `PATTERNS`.

use crate::kernel::gram::invariants::Invariants;
use once_cell::race::OnceBox;

/// Per `k`, the index slots of each unrestricted sum: "aabcbc" is `sum A_aa B_bc C_bc`.
/// `sums` gives their values in the same order.
const PATTERNS: [&[&str]; 3] = [
    &["aa"],
    &["aabb", "abab", "aaaa"],
    &[
        "aabbcc", "abbcca", "ababab", "aaaaaa", "aabcbc", "bcaabc", "bcbcaa", "aabbbb", "bbaabb", "bbbbaa",
        "aaabab", "abaaab", "ababaa", "abaabb", "aaabbb", "aabbab",
    ],
];
const MOST: usize = 16;

fn sums(of: &Invariants, kernels: &[usize]) -> [f64; MOST] {
    let mut sums = [0.0; MOST];
    match *kernels {
        [a] => sums[0] = of.trace[a],
        [a, b] => sums[..3].copy_from_slice(&[
            of.trace[a] * of.trace[b],
            of.product[a + b],
            of.diagonal_product[a + b],
        ]),
        [a, b, c] => {
            let all = a + b + c;
            sums[..4].copy_from_slice(&[
                of.trace[a] * of.trace[b] * of.trace[c],
                of.triangle[all],
                of.cube[all],
                of.diagonal_cube[all],
            ]);
            for (place, &one) in kernels.iter().enumerate() {
                sums[4 + place] = of.trace[one] * of.product[all - one];
                sums[7 + place] = of.trace[one] * of.diagonal_product[all - one];
                sums[10 + place] = of.looped_product[one][all - one];
                sums[13 + place] = of.bridge[one][all - one];
            }
        }
        _ => unreachable!("there are three moments"),
    }
    sums
}

/// Every partition of `size` items, as block labels in order of first appearance.
fn partitions(size: usize) -> Vec<Vec<usize>> {
    (0..size).fold(vec![vec![]], |shorter, _| {
        let extend = |labels: &Vec<usize>| {
            (0..=blocks(labels)).map(|next| [&labels[..], &[next]].concat()).collect::<Vec<_>>()
        };
        shorter.iter().flat_map(extend).collect()
    })
}

fn blocks(labels: &[usize]) -> usize {
    labels.iter().max().map_or(0, |last| last + 1)
}

/// Whether the labels form the pattern, once some of the symmetric matrices are transposed.
fn matches(labels: &[usize], pattern: &str) -> bool {
    let (pattern, slots) = (pattern.as_bytes(), labels.len());
    (0..1 << (slots / 2)).any(|flips: usize| {
        let label = |slot: usize| labels[slot ^ (flips >> (slot / 2) & 1)];
        (0..slots).all(|s| (0..s).all(|t| (label(s) == label(t)) == (pattern[s] == pattern[t])))
    })
}

type Form = [[f64; MOST]; MOST];

/// `forms()[k - 1][b - 1]`: the sum of `D_p(A) D_p(B)` over partitions with `b` blocks, as a bilinear
/// form in A's and B's unrestricted sums.
fn forms() -> [Vec<Form>; 3] {
    let by_size: Vec<_> = (0..=6).map(partitions).collect();
    PATTERNS.map(|patterns| {
        let slots = patterns[0].len();
        let mut forms = vec![[[0.0; MOST]; MOST]; slots];
        for partition in &by_size[slots] {
            let mut coefficients = [0.0; MOST];
            for merging in &by_size[blocks(partition)] {
                let coarser: Vec<usize> = partition.iter().map(|&block| merging[block]).collect();
                if let Some(index) = patterns.iter().position(|pattern| matches(&coarser, pattern)) {
                    // Moebius: a factor (-1)^(c - 1) (c - 1)! for each c blocks merged into one.
                    let earlier =
                        |i: usize| merging[..i].iter().filter(|&&label| label == merging[i]).count();
                    coefficients[index] += (0..merging.len())
                        .map(earlier)
                        .filter(|&c| c > 0)
                        .map(|c| -(c as f64))
                        .product::<f64>();
                }
            }
            for (row, a) in forms[blocks(partition) - 1].iter_mut().zip(coefficients) {
                row.iter_mut().zip(coefficients).for_each(|(entry, b)| *entry += a * b);
            }
        }
        forms
    })
}

/// Of the statistic, `S / n^2`.
#[derive(Clone, Copy, Debug)]
pub struct Moments {
    pub mean: f64,
    pub variance: f64,
    /// The third central moment.
    pub third: f64,
}

impl Moments {
    /// Those of a multiple of the statistic.
    pub fn times(self, factor: f64) -> Self {
        Self {
            mean: factor * self.mean,
            variance: factor.powi(2) * self.variance,
            third: factor.powi(3) * self.third,
        }
    }
}

/// The mean alone, which needs only the traces.
pub fn mean(x_traces: [f64; 2], y_traces: [f64; 2], terms: &[(usize, usize)], rows: usize) -> f64 {
    let n = rows as f64;
    terms.iter().map(|&(a, b)| x_traces[a] * y_traces[b]).sum::<f64>() / ((n - 1.0) * n * n)
}

/// Needs at least six rows.
pub fn moments(x: &Invariants, y: &Invariants, terms: &[(usize, usize)], rows: usize) -> Moments {
    static FORMS: OnceBox<[Vec<Form>; 3]> = OnceBox::new();
    let (n, forms) = (rows as f64, FORMS.get_or_init(|| Box::new(forms())));
    let raw = |k: usize| {
        let size = PATTERNS[k - 1].len();
        let (mut form, mut falling): (Form, f64) = ([[0.0; MOST]; MOST], 1.0);
        for (blocks, part) in forms[k - 1].iter().enumerate() {
            falling /= n - blocks as f64;
            form[..size]
                .as_flattened_mut()
                .iter_mut()
                .zip(part.as_flattened())
                .for_each(|(entry, part)| *entry += part * falling);
        }
        let mut total = 0.0;
        for choice in 0..terms.len().pow(k as u32) {
            let chosen: [_; 3] =
                std::array::from_fn(|place| terms[choice / terms.len().pow(place as u32) % terms.len()]);
            let (of_x, of_y) =
                (sums(x, &chosen.map(|term| term.0)[..k]), sums(y, &chosen.map(|term| term.1)[..k]));
            let mut image = [0.0; MOST];
            for (row, sum) in form[..size].iter().zip(of_x) {
                image.iter_mut().zip(row).for_each(|(image, entry)| *image += sum * entry);
            }
            total += image.iter().zip(of_y).map(|(a, b)| a * b).sum::<f64>();
        }
        total / (n * n).powi(k as i32)
    };
    let (mean, second, third) = (raw(1), raw(2), raw(3));
    Moments { mean, variance: second - mean * mean, third: third - mean * (3.0 * second - 2.0 * mean * mean) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Column;
    use crate::kernel::criterion::{Criterion, Role};
    use crate::kernel::gram::pairing;
    use crate::kernel::variable::{Memo, Variable};

    fn permutations(size: usize) -> Vec<Vec<usize>> {
        (0..size).fold(vec![vec![]], |shorter, item| {
            let insert = |order: &Vec<usize>| {
                (0..=item).map(|at| [&order[..at], &[item], &order[at..]].concat()).collect::<Vec<_>>()
            };
            shorter.iter().flat_map(insert).collect()
        })
    }

    #[test]
    fn moments_match_full_enumeration() {
        let (x, y) = ([0.3, -1.2, 2.5, 0.1, 0.4, -0.7, 5.0], [1.0, 1.0, -2.0, 0.5, 3.0, -0.1, 0.2]);
        let memos = <[Memo; 2]>::default();
        let [x, y] =
            [0, 1].map(|side| Variable::new(&[Column::new([&x, &y][side]).unwrap()], 0.8, &memos[side]));
        for criterion in [Criterion::Lingic, Criterion::OneWay, Criterion::Hsic] {
            for [x_role, y_role] in [[Role::Plain; 2], criterion.regression_roles()] {
                let statistic = |order: &Vec<usize>| {
                    let moved = y.gram(y_role).unwrap().select(order, vec![1.0; 7]);
                    pairing::parts(x.gram(x_role).unwrap(), &moved, criterion).unwrap().iter().sum()
                };
                let all: Vec<f64> = permutations(7).iter().map(statistic).collect();
                let average = all.iter().sum::<f64>() / 5040.0;
                let central = |power| all.iter().map(|s| (s - average).powi(power)).sum::<f64>() / 5040.0;
                let got = moments(
                    x.invariants(x_role).unwrap(),
                    y.invariants(y_role).unwrap(),
                    criterion.terms(),
                    7,
                );
                for (got, expected) in
                    [(got.mean, average), (got.variance, central(2)), (got.third, central(3))]
                {
                    assert!((got / expected - 1.0).abs() < 1e-9, "{got} against {expected}");
                }
            }
        }
    }
}
