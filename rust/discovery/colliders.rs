//! The evidence for PC's colliders, from the correlation matrix.

use crate::regression::Sweep;
use crate::runtime::{Result, parallel};
use ndarray::ArrayView2;

const DEEPEST: usize = 3;
/// Of a hub's neighbours, only those most correlated with both ends are tried.
const MOST_NEIGHBOURS: usize = 12;

/// Per triple `a, middle, b`: the smallest squared partial correlation of a and b over sets of either's
/// neighbours that hold the middle, and over those that do not.
pub fn collider_evidence(
    correlations: ArrayView2<f64>,
    neighbours: &[Vec<usize>],
    triples: &[[usize; 3]],
) -> Result<Vec<[f64; 2]>> {
    parallel::map(triples.len(), 2000, |index| {
        let ([a, middle, b], mut least) = (triples[index], [1.0; 2]);
        for end in [a, b] {
            let strength = |node: &usize| -(correlations[[a, *node]] * correlations[[b, *node]]).abs();
            let mut others = Vec::from_iter(neighbours[end].iter().copied().filter(|&node| node != middle));
            others.sort_by(|x, y| strength(x).total_cmp(&strength(y)));
            others.truncate(MOST_NEIGHBOURS);
            let members = [&[a, b, middle], &others[..]].concat();
            descend(&mut Sweep::new(&correlations, &members), 3..members.len(), 0, &mut least);
        }
        Ok(least)
    })
}

fn descend(fit: &mut Sweep, left: std::ops::Range<usize>, depth: usize, least: &mut [f64; 2]) {
    let squared = |at: &dyn Fn(usize, usize) -> f64| at(0, 1).powi(2) / (at(0, 0) * at(1, 1)).max(1e-300);
    least[1] = least[1].min(squared(&|i, j| fit.at(i, j)));
    if depth < DEEPEST {
        least[0] = least[0]
            .min(squared(&|i, j| fit.at(i, j) - fit.at(i, 2) * fit.at(2, j) / fit.at(2, 2).max(1e-14)));
        for place in left.clone() {
            if fit.at(place, place) > 1e-9 {
                fit.toggle(place);
                descend(fit, place + 1..left.end, depth + 1, least);
                fit.toggle(place);
            }
        }
    }
}
