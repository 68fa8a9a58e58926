//! The noise behind an ordered outcome: logistic or normal.

use crate::runtime::simd::{exp, splat};
use fearless_simd::{f64x8, prelude::*};

/// The distribution function is the logistic function of `t + cubic t^3`.
#[derive(Clone, Copy)]
pub struct Link {
    cubic: f64,
    /// The standard deviation.
    pub spread: f64,
}

pub const LOGIT: Link = Link { cubic: 0.0, spread: 1.8138 };
/// It is the normal distribution to 1e-4.
pub const PROBIT: Link = Link { cubic: 0.0173, spread: 1.5958 };

impl Link {
    /// The distribution function and its two derivatives.
    #[inline(always)]
    pub fn with_derivatives<S: Simd>(self, simd: S, t: f64x8<S>) -> [f64x8<S>; 3] {
        let (inner, rate) = ((t * t).mul_add(self.cubic, 1.0) * t, (t * t).mul_add(3.0 * self.cubic, 1.0));
        let small = exp(simd, (-inner.abs()).max(-100.0));
        let large = splat(simd, 1.0) / (small + 1.0);
        let (value, density) = (inner.simd_gt(0.0).select(large, small * large), small * large * large);
        let bend = (value.mul_add(-2.0, 1.0) * rate).mul_add(rate, t * (6.0 * self.cubic));
        [value, density * rate, density * bend]
    }

    pub fn chance_below(self, t: f64) -> f64 {
        let t = t.clamp(-1e6, 1e6);
        (1.0 + (-t - self.cubic * t.powi(3)).exp()).recip()
    }

    pub fn quantile(self, chance: f64) -> f64 {
        let logit = (chance / (1.0 - chance)).ln();
        if self.cubic == 0.0 {
            return logit;
        }
        // The one real root of the cubic.
        let root = (3.0 * self.cubic).sqrt();
        2.0 / root * ((1.5 * root * logit).asinh() / 3.0).sinh()
    }

    /// The noise that has this `share` of the chance between `low` and `high` below it.
    pub fn between(self, low: f64, high: f64, share: f64) -> f64 {
        // Chances keep their digits only in the lower tail.
        if low + high > 0.0 {
            return -self.between(-high, -low, 1.0 - share);
        }
        let (below, upto) = (self.chance_below(low), self.chance_below(high));
        let noise = self.quantile(below + share * (upto - below));
        if noise.is_finite() { noise.clamp(low, high) } else { high }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_invert_chances_even_far_out() {
        assert!((PROBIT.chance_below(1.959_964 * PROBIT.spread) - 0.975).abs() < 2e-4);
        for link in [LOGIT, PROBIT] {
            for t in [-20.0, -1.0, 0.0, 0.3, 5.0] {
                assert!((link.quantile(link.chance_below(t)) - t).abs() < 1e-9);
            }
            assert!((60.0..62.0).contains(&link.between(60.0, f64::INFINITY, 0.5)));
        }
    }
}
