//! One round of DirectLiNGAM: find the variable that looks most like a root, and remove its effect.

use super::measure::Scorer;
use crate::data::Column;
use crate::regression::remove;
use crate::runtime::Result;
use crate::runtime::parallel;
use ndarray::{Array2, ArrayViewMut2};

/// Pairs are scored in waves of about this many nanoseconds a thread. Longer waves score needless pairs.
const WAVE: usize = 50_000;

/// `scores[[i, j]]` takes variable i as the cause of j.
pub fn all_scores(scorer: &Scorer) -> Result<Array2<f64>> {
    let size = scorer.variables();
    let pairs: Vec<_> = (0..size).flat_map(|i| (0..i).map(move |j| (i, j))).collect();
    let mut scores = Array2::zeros((size, size));
    for (&(i, j), [forward, back]) in pairs.iter().zip(score_pairs(scorer, &pairs)?) {
        (scores[[i, j]], scores[[j, i]]) = (forward, back);
    }
    Ok(scores)
}

fn score_pairs(scorer: &Scorer, pairs: &[(usize, usize)]) -> Result<Vec<[f64; 2]>> {
    parallel::map(pairs.len(), scorer.nanos(), |index| scorer.both_ways(pairs[index].0, pairs[index].1))
}

/// The i with the smallest sum over j of `max(0, T[i, j] - T[j, i])^2`.
///
/// The terms are not negative, so most pairs need no score: the search always extends the smallest
/// partial sums, and ends when the smallest is complete. `losses` guesses the terms, so that the large
/// ones come first, and is updated with those that were computed. It does not change the answer.
pub fn choose_root(scorer: &Scorer, mut losses: ArrayViewMut2<f64>) -> Result<usize> {
    let size = scorer.variables();
    // The likeliest losses come last, to be popped first.
    let rivals = |i: usize| {
        let mut rivals: Vec<usize> = (0..size).filter(|&j| j != i).collect();
        rivals.sort_unstable_by(|&a, &b| losses[[i, a]].total_cmp(&losses[[i, b]]));
        rivals
    };
    let mut rivals: Vec<_> = (0..size).map(rivals).collect();
    // Summed from the guesses, which order the candidates that have not lost anything yet.
    let expected: Vec<f64> = losses.rows().into_iter().map(|row| row.sum()).collect();
    let (mut sums, mut open, mut asked) = (vec![0u128; size], vec![size - 1; size], vec![0; size]);
    let mut scored = Array2::from_elem((size, size), false);
    let mut ranking: Vec<usize> = (0..size).collect();
    loop {
        // Among equal sums the open ones come first, so that only the index breaks a final tie.
        ranking.sort_by_key(|&i| (sums[i], if open[i] > 0 { expected[i].to_bits() } else { u64::MAX }, i));
        if open[ranking[0]] == 0 {
            return Ok(ranking[0]);
        }
        let mut wave = Vec::new();
        let wanted = WAVE.div_ceil(scorer.nanos()).max(2) * parallel::threads();
        for &i in ranking.iter().take_while(|&&i| open[i] > 0) {
            // A candidate that keeps surviving gets ever more rivals at once.
            let share = wave.len() + 1 + asked[i] / 2;
            while wave.len() < share
                && let Some(j) = rivals[i].pop()
            {
                if !scored[[i, j]] {
                    (scored[[i, j]], scored[[j, i]]) = (true, true);
                    wave.push((i, j));
                    asked[i] += 1;
                }
            }
            if wave.len() >= wanted {
                break;
            }
        }
        for (&(i, j), [forward, back]) in wave.iter().zip(score_pairs(scorer, &wave)?) {
            for (own, rival, excess) in [(i, j, forward - back), (j, i, back - forward)] {
                losses[[own, rival]] = excess.max(0.0).powi(2);
                // Whole numbers add up the same in any order, and drop what is only rounding error.
                sums[own] = sums[own].saturating_add((losses[[own, rival]] * 2f64.powi(80)) as u128);
                open[own] -= 1;
            }
        }
    }
}

/// Replaces each target with its standardised residual on `root`.
pub fn regress_out(root: &[f64], targets: Vec<&mut [f64]>) -> Result<()> {
    const LEAST_SPREAD: f64 = 1e-10;
    parallel::map_mut(targets.into_iter(), root.len(), |_, values| {
        remove(values, root, (root.len() - 1) as f64);
        // Nothing is left of a label that two categories share.
        let spread = Column::new(&*values)?.scale.spread();
        let scale = if spread > LEAST_SPREAD { spread.recip() } else { 0.0 };
        values.iter_mut().for_each(|value| *value *= scale);
        Ok(())
    })?;
    Ok(())
}
