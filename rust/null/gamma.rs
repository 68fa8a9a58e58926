//! Gamma distributions fitted to the null's moments. Python evaluates their tails.

use super::moments::Moments;

/// The arguments `(shape, x)` of the regularised upper incomplete gamma function.
pub type Tail = [f64; 2];

/// A tail of probability 1.
pub const CERTAIN: Tail = [1.0, 0.0];

/// The skewness of chi-squared on one degree of freedom. The limiting null (Theorem 4.5) is a
/// weighted sum of these, and so is never more skewed.
const LIMITING_SKEWNESS: f64 = 2.0 * std::f64::consts::SQRT_2;

/// The gamma with this mean, variance and skewness (Pearson's type III).
fn shifted(statistic: f64, mean: f64, variance: f64, skewness: f64) -> Tail {
    // Below this, the variance is rounding error and every pairing gives the same statistic.
    if !(variance > 1e-10 * mean * mean && mean > 0.0) {
        return CERTAIN;
    }
    let shape = 4.0 / (skewness * skewness);
    [shape, (shape + (statistic - mean) * (shape / variance).sqrt()).max(0.0)]
}

/// The gamma that starts at zero and has this mean and variance.
pub fn two_moment(statistic: f64, mean: f64, variance: f64) -> Tail {
    shifted(statistic, mean, variance, 2.0 * variance.sqrt() / mean)
}

/// Two fits, of which the larger p-value counts.
///
/// A skewness past the limiting one comes from a few pairings of outliers. The gamma then piles up
/// at its lower end and would reject ordinary statistics, which the second fit prevents.
pub fn three_moment(statistic: f64, Moments { mean, variance, third }: Moments) -> [Tail; 2] {
    let skewness = (third / variance.powf(1.5)).max(0.01);
    [skewness, skewness.min(LIMITING_SKEWNESS)].map(|skewness| shifted(statistic, mean, variance, skewness))
}
