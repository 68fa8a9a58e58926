//! Gamma distributions fitted to the null's moments. Python evaluates their tails.

use super::moments::Moments;

#[derive(Clone, Copy, PartialEq)]
pub enum Tail {
    /// The arguments of the regularised upper incomplete gamma function.
    Gamma { shape: f64, at: f64 },
    /// A probability as it stands.
    Counted(f64),
}

/// The skewness of chi-squared on one degree of freedom. The limiting null (Theorem 4.5) is a
/// weighted sum of these, and so is never more skewed.
const LIMITING_SKEWNESS: f64 = 2.0 * std::f64::consts::SQRT_2;

/// The gamma with this mean, variance and skewness (Pearson's type III).
fn shifted(statistic: f64, mean: f64, variance: f64, skewness: f64) -> Tail {
    // Below this, the variance is rounding error and every pairing gives the same statistic.
    if !(variance > 1e-10 * mean * mean && mean > 0.0) {
        return Tail::Counted(1.0);
    }
    let shape = 4.0 / (skewness * skewness);
    Tail::Gamma { shape, at: (shape + (statistic - mean) * (shape / variance).sqrt()).max(0.0) }
}

/// The gamma that starts at zero and has this mean and variance.
pub fn two_moment(statistic: f64, mean: f64, variance: f64) -> Tail {
    shifted(statistic, mean, variance, 2.0 * variance.sqrt() / mean)
}

/// Two fits, of which the larger p-value counts.
///
/// A skewness past the limiting one comes from a few pairings of outliers. The gamma then piles up
/// at its lower end and would reject ordinary statistics, which the second fit prevents.
pub fn three_moment(statistic: f64, Moments { mean, variance, third }: Moments) -> Vec<Tail> {
    let skewness = (third / variance.powf(1.5)).max(0.01);
    let fits = [skewness].into_iter().chain((skewness > LIMITING_SKEWNESS).then_some(LIMITING_SKEWNESS));
    fits.map(|skewness| shifted(statistic, mean, variance, skewness)).collect()
}
