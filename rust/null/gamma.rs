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

/// As a share of the gamma's mean.
const KNEE: f64 = 0.35;

impl Tail {
    /// Roughly the normal score of the probability. A count cannot show more than that it is small.
    pub fn strength(self) -> f64 {
        match self {
            Self::Gamma { shape, at } => {
                (2.0 * (at - shape - shape * (at / shape).ln())).sqrt().copysign(at - shape)
                    + 1.0 / (3.0 * shape.max(0.5).sqrt())
            }
            Self::Counted(share) => f64::from(share < 0.2),
        }
    }
}

/// The gamma with this mean, variance and skewness (Pearson's type III).
fn shifted(statistic: f64, mean: f64, variance: f64, skewness: f64) -> Tail {
    // Below this, the variance is rounding error and every pairing gives the same statistic.
    if !(variance > 1e-10 * mean * mean && mean > 0.0) {
        return Tail::Counted(1.0);
    }
    let shape = 4.0 / (skewness * skewness);
    let slope = (shape / variance).sqrt();
    // The shifted gamma starts above zero, and would give all smaller statistics the p-value 1. So its
    // lowest stretch is bent, with no kink, to start where the statistic does.
    let knee = mean - (1.0 - KNEE) * shape / slope;
    if statistic < knee && mean * slope > shape * (1.0 + 1e-9) {
        let power = knee * slope / (KNEE * shape);
        return Tail::Gamma { shape, at: KNEE * shape * (statistic.max(0.0) / knee).powf(power) };
    }
    Tail::Gamma { shape, at: (shape + (statistic - mean) * slope).max(0.0) }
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
