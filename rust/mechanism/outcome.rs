//! A node's own column, and the choice among the laws that could have made it.

use super::additive::Shape;
use super::regressors::{Regressor, add_index};
use super::{Mechanism, category, count, draws, ordered};
use crate::data::without;
use crate::runtime::{Result, memory, parallel};
use ndarray::ArrayView1;
use once_cell::race::OnceBox;

/// A discrete column is taken for a sum of discrete noises only if that gains this many times as much. The
/// entropy's gain is rough, and a sum could leave the column's range.
const CLEAR_LEAD: f64 = 1.25;

/// A node's least-squares fit on its parents, from which every law starts.
pub struct LeastSquares<'a> {
    /// The node's standardised column; of a category, one indicator.
    pub response: &'a [f64],
    pub regressors: Vec<Regressor<'a>>,
    pub slopes: Vec<f64>,
    pub rank: usize,
    /// The logarithm of the share of the node's (generalised) variance that is left.
    pub log_left: f64,
    /// The rows that the fit lacks, in rising order.
    pub gaps: Vec<usize>,
}

impl LeastSquares<'_> {
    /// On the rows that the fit has.
    pub fn residual(&self) -> Result<Vec<f64>> {
        let values = self.on_all_rows()?;
        if self.gaps.is_empty() { Ok(values) } else { without(values[..].into(), &self.gaps) }
    }

    fn on_all_rows(&self) -> Result<Vec<f64>> {
        const CHUNK: usize = 8192;
        let mut values = memory::copy(self.response)?;
        let negated = Vec::from_iter(self.slopes.iter().map(|slope| -slope));
        parallel::map_mut(values.chunks_mut(CHUNK), 3000 * self.regressors.len(), |chunk, values| {
            add_index(&self.regressors, &negated, chunk * CHUNK, values);
            Ok(())
        })?;
        Ok(values)
    }
}

/// A discrete column's distinct values in rising order, and the rows of each.
pub struct Levels {
    pub values: Vec<f64>,
    pub rows: Vec<Vec<usize>>,
}

impl Levels {
    pub fn new(column: ArrayView1<f64>) -> Self {
        let mut cells = Vec::from_iter(column.iter().copied().zip(0..).filter(|(value, _)| !value.is_nan()));
        cells.sort_by(|a, b| a.0.total_cmp(&b.0));
        let ties = cells.chunk_by(|a, b| a.0 == b.0);
        let (values, rows) = ties.map(|tie| (tie[0].0, tie.iter().map(|cell| cell.1).collect())).unzip();
        Self { values, rows }
    }

    /// The `gaps` must hold the column's own.
    pub fn without(&self, gaps: &[usize]) -> Self {
        let mut is_gap = vec![false; self.count() + gaps.len()];
        gaps.iter().for_each(|&row| is_gap[row] = true);
        let present = |rows: &Vec<usize>| Vec::from_iter(rows.iter().copied().filter(|&row| !is_gap[row]));
        let levels = self.values.iter().copied().zip(self.rows.iter().map(present));
        let (values, rows) = levels.filter(|(_, rows)| !rows.is_empty()).unzip();
        Self { values, rows }
    }

    pub fn count(&self) -> usize {
        self.rows.iter().map(Vec::len).sum()
    }

    pub fn are_whole(&self) -> bool {
        self.values.iter().all(|value| value.fract() == 0.0)
    }
}

pub struct Discrete {
    pub levels: Levels,
    pub is_category: bool,
    /// The column's linear fit on what is given. It stands for the given terms, which may be thousands.
    background: Vec<Vec<f64>>,
    /// What the background alone gains on all those rows, once that is known.
    baseline: OnceBox<f64>,
}

impl Discrete {
    pub fn new(column: ArrayView1<f64>, is_category: bool, background: Vec<Vec<f64>>) -> Self {
        Self { levels: Levels::new(column), is_category, background, baseline: OnceBox::new() }
    }

    /// The best law for few values. Its regressors are the parents' and then the background. None if the
    /// rows have only one value.
    pub fn fit(&self, fit: &LeastSquares) -> Result<Option<Mechanism>> {
        let fewer = (!fit.gaps.is_empty()).then(|| self.levels.without(&fit.gaps));
        let levels = fewer.as_ref().unwrap_or(&self.levels);
        if levels.values.len() < 2 {
            return Ok(None);
        }
        let background = Vec::from_iter(self.background.iter().map(|values| Regressor::Numbers(values)));
        let ones = vec![1.0; background.len()];
        let (all, guess) = ([&fit.regressors[..], &background].concat(), [&fit.slopes[..], &ones].concat());
        let mut best = best_law(levels, self.is_category, &all, &guess, fit.log_left.exp())?;
        if !background.is_empty() {
            let alone =
                || best_law(levels, self.is_category, &background, &ones, 1.0).map(|own| Box::new(own.gain));
            let is_whole = levels.count() == self.levels.count();
            best.gain -= if is_whole { *self.baseline.get_or_try_init(alone)? } else { *alone()? }.max(0.0);
        }
        best.gain = best.gain.max(0.0);
        Ok(Some(best))
    }
}

/// `guess` and `left` are least squares' slopes and the share of the variance that they leave.
pub fn best_law(
    levels: &Levels,
    is_category: bool,
    regressors: &[Regressor],
    guess: &[f64],
    left: f64,
) -> Result<Mechanism> {
    if is_category {
        return category::fit(levels, regressors);
    }
    let ordered = ordered::fit(levels, regressors, guess, left)?;
    if !count::suits(levels) {
        return Ok(ordered);
    }
    let (count, n) = (count::fit(levels, regressors)?, levels.count() as f64);
    // By BIC, as the ordered fit has a cut for each value.
    let saved = (levels.values.len() - 2) as f64 * n.ln() / n;
    Ok(one_of(count.gain + saved > ordered.gain, count, ordered))
}

pub struct Outcome {
    pub shape: Shape,
    pub discrete: Option<Discrete>,
    /// That of what is given.
    pub given_rank: usize,
}

impl Outcome {
    /// The mechanism, and the gain of the laws for few values alone. Only those have a likelihood ratio.
    pub fn fit(&self, fit: &LeastSquares) -> Result<(Mechanism, f64)> {
        let Some(discrete) = &self.discrete else { return Ok((self.additive(fit)?, 0.0)) };
        let Some(own) = discrete.fit(fit)? else {
            return Ok((Mechanism { gain: 0.0, ..self.additive(fit)? }, 0.0));
        };
        let gain = own.gain;
        if !self.may_be_additive() {
            return Ok((own, gain));
        }
        let additive = self.additive(fit)?;
        Ok((one_of(additive.gain > CLEAR_LEAD * gain + 0.05, additive, own), gain))
    }

    /// Each row's, or NaN; and none for a category. Where many noises would give a row's value, one is drawn
    /// with the seed that `seeds` gives for it.
    pub fn noise(&self, fit: &LeastSquares, seeds: impl FnOnce() -> Result<Vec<u64>>) -> Result<Vec<f64>> {
        let mut values = fit.on_all_rows()?;
        if let Some(discrete) = &self.discrete {
            if discrete.is_category {
                return Ok(Vec::new());
            }
            let mechanism = self.fit(fit)?.0;
            let background = discrete.background.iter().map(|values| Regressor::Numbers(values));
            if !mechanism.is_additive() {
                let regressors = Vec::from_iter(fit.regressors.iter().copied().chain(background));
                let (mut index, seeds) = (memory::filled(0.0, values.len())?, seeds()?);
                add_index(&regressors, &mechanism.slopes.column(0).to_vec(), 0, &mut index);
                for (&value, rows) in discrete.levels.values.iter().zip(&discrete.levels.rows) {
                    for &row in rows {
                        let (index, noise) = (&index[row..=row], &mut values[row..=row]);
                        mechanism.law.noise(index, value, &mut draws(seeds[row]), noise);
                    }
                }
            }
        }
        fit.gaps.iter().for_each(|&row| values[row] = f64::NAN);
        Ok(values)
    }

    pub fn additive(&self, fit: &LeastSquares) -> Result<Mechanism> {
        self.shape.fit(fit, self.given_rank)
    }

    /// A linear effect with discrete noise leaves few values too, but more than two.
    pub fn may_be_additive(&self) -> bool {
        self.discrete.as_ref().is_none_or(|own| !own.is_category && own.levels.values.len() > 2)
    }
}

/// The first mechanism or the second, with the better of their gains, so that a score has no jumps.
fn one_of(is_first: bool, first: Mechanism, second: Mechanism) -> Mechanism {
    let gain = first.gain.max(second.gain);
    Mechanism { gain, ..if is_first { first } else { second } }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mechanism::link::LOGIT;
    use ndarray::{Array1, Array2, Axis, aview1};
    use rand_xoshiro::Xoshiro256PlusPlus;
    use rand_xoshiro::rand_core::{Rng, SeedableRng};

    const N: usize = 20_000;

    fn uniforms(seed: u64) -> Vec<f64> {
        let mut stream = Xoshiro256PlusPlus::seed_from_u64(seed);
        Vec::from_iter((0..N).map(|_| (stream.next_u32() as f64 + 0.5) / 2f64.powi(32)))
    }

    fn fit_discrete(values: &[f64], is_category: bool, regressors: Vec<Regressor>) -> Mechanism {
        let slopes = vec![0.0; regressors.iter().map(Regressor::slope_count).sum()];
        let fit = LeastSquares { response: values, regressors, slopes, rank: 1, log_left: 0.0, gaps: vec![] };
        let discrete = Discrete::new(aview1(values), is_category, vec![]);
        discrete.fit(&fit).unwrap().unwrap()
    }

    /// Fits `make(x, row)`, and compares its counterfactuals for x + 1 with the true ones.
    fn assert_follows(is_category: bool, slope: Option<f64>, make: impl Fn(f64, usize) -> f64) {
        let x = Array1::from_iter(uniforms(0).iter().map(|u| 3.0 * u - 1.5));
        let [y, truth] = [0.0, 1.0].map(|shift| Array1::from_shape_fn(N, |row| make(x[row] + shift, row)));
        let regressors = vec![Regressor::Numbers(x.as_slice().unwrap())];
        let mechanism = fit_discrete(y.as_slice().unwrap(), is_category, regressors);
        assert!(slope.is_none_or(|slope| (mechanism.slopes[[0, 0]] - slope).abs() < 0.05));
        let (old, seeds) = (x.insert_axis(Axis(1)), Array1::from_iter(0..N as u64));
        let moved = |new: &Array2<f64>| {
            let [old, new] = [&old, new].map(|regressors| regressors.dot(&mechanism.slopes));
            Array1::from(mechanism.counterfactuals(old.view(), new.view(), y.view(), seeds.view()).unwrap())
        };
        let (found, change) = (moved(&(&old + 1.0)), (&truth - &y).mean().unwrap());
        assert!((&found - &truth).mean().unwrap().abs() < 0.06 * change.abs());
        // The noise must give the value back, which an index that has not moved would not show.
        assert!((moved(&(&old + 1e-9)) - &y).iter().filter(|error| error.abs() > 0.01).count() < 5);
    }

    #[test]
    fn ordered_outcomes() {
        let noise = Vec::from_iter(uniforms(1).into_iter().map(|u| LOGIT.quantile(u)));
        assert_follows(false, Some(1.5), |x, row| f64::from(1.5 * x + noise[row] > 0.3));
        assert_follows(false, Some(1.5), |x, row| (1.5 * x + noise[row]).clamp(-1.9, 2.0).ceil() + 2.0);
        assert_follows(false, Some(1.5), |x, row| (1.5 * x + noise[row]).max(-1.0));
    }

    #[test]
    fn counts() {
        let noise = uniforms(1);
        assert_follows(false, Some(0.6), |x, row| {
            let (mean, mut count) = ((0.6 * x + 0.5).exp(), 0.0);
            let (mut chance, mut left) = ((-mean).exp(), noise[row]);
            while left > chance {
                (left, count) = (left - chance, count + 1.0);
                chance *= mean / count;
            }
            count
        });
    }

    #[test]
    fn categories() {
        let noise = Vec::from_iter((1..12).map(uniforms));
        assert_follows(true, None, |x, row| {
            let sum = |label: usize| 0.3 * label as f64 * x - (-noise[label][row].ln()).ln();
            (0..11).max_by(|&a, &b| sum(a).total_cmp(&sum(b))).unwrap() as f64
        });
    }

    #[test]
    fn one_category_on_another_gains_their_mutual_information() {
        let codes = Vec::from_iter(uniforms(0).iter().map(|u| (20.0 * u * u) as u32));
        for (labels, is_category) in [(12.0, true), (2.0, false)] {
            let near = |(&code, u): (&u32, f64)| (labels * (0.03 * f64::from(code) + 0.4 * u)).floor();
            let y = Vec::from_iter(codes.iter().zip(uniforms(1)).map(near));
            let mut cells = Array2::<f64>::zeros((20, 12));
            (0..N).for_each(|row| cells[[codes[row] as usize, y[row] as usize]] += 1.0);
            let (across, down) = (cells.sum_axis(Axis(1)), cells.sum_axis(Axis(0)));
            let filled = cells.indexed_iter().filter(|(_, count)| **count > 0.0);
            let exact: f64 =
                filled.map(|((a, b), n)| 2.0 * n * (n * N as f64 / across[a] / down[b]).ln()).sum();
            let found = N as f64 * fit_discrete(&y, is_category, vec![Regressor::Labels(&codes, 20)]).gain;
            assert!((found - exact).abs() < 1e-3 * N as f64, "{found} for {exact}");
        }
    }

    #[test]
    fn a_sum_of_coins_is_additive() {
        let [x, noise] = [0, 1].map(|seed| Vec::from_iter(uniforms(seed).iter().map(|u| (u - 0.5).signum())));
        let y = Vec::from_iter(x.iter().zip(noise).map(|(x, noise)| 0.6 * x + 0.8 * noise));
        let discrete = Discrete::new(aview1(&y), false, vec![]);
        let outcome = Outcome { shape: Shape::new(&y, &y).unwrap(), discrete: Some(discrete), given_rank: 0 };
        let regressors = vec![Regressor::Numbers(&x)];
        let fit = LeastSquares {
            response: &y,
            regressors,
            slopes: vec![0.6],
            rank: 1,
            log_left: 0.64f64.ln(),
            gaps: vec![],
        };
        let (mechanism, by_levels) = outcome.fit(&fit).unwrap();
        assert!(mechanism.is_additive() && mechanism.gain > by_levels);
        let index = aview1(&x).insert_axis(Axis(1)).dot(&mechanism.slopes);
        let residuals = mechanism.residuals(index.view(), aview1(&y)).unwrap();
        assert!(residuals.iter().all(|residual| (residual.abs() - 1.0).abs() < 0.03));
    }
}
