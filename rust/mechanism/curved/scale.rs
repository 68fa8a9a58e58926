//! The scales on which a continuous node can be a sum.

use super::basis::{SCORE, VALUE};

/// A column may have a floor if its lowest value is within this many standard deviations of its mean, and its
/// highest beyond so many.
const FLOOR_NEAR: f64 = 1.7;
const CEILING_FAR: f64 = 2.5;
/// The floor lies below the lowest value by the mean of this many of the lowest gaps.
const LOWEST_GAPS: usize = 9;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scale {
    Scores,
    Values,
    /// Where the parents multiply skewed noise, only this one makes a sum. Were the arrow turned round, a
    /// logit would fit better than either of the others.
    Logarithms,
}

impl Scale {
    /// The scale on which least squares proposes its parents.
    pub fn guide(self) -> Self {
        if self == Self::Values { self } else { Self::Scores }
    }

    /// The guide's function.
    pub fn line(self) -> usize {
        if self == Self::Values { VALUE } else { SCORE }
    }
}

/// That of the height above a floor, so that a shift of the column changes nothing. Below the lowest value it
/// goes on straight.
#[derive(Clone, Copy, Default)]
pub struct Logarithm {
    lowest: f64,
    /// The lowest value's.
    height: f64,
}

impl Logarithm {
    /// None unless the standardised values are skewed up from a floor.
    pub fn new(mut values: Vec<f64>) -> Option<Self> {
        let highest = values.iter().copied().reduce(f64::max).filter(|_| values.len() > 2 * LOWEST_GAPS)?;
        let (below, &mut next, _) = values.select_nth_unstable_by(LOWEST_GAPS, f64::total_cmp);
        let lowest = below.iter().copied().fold(next, f64::min);
        let height = ((next - lowest) / LOWEST_GAPS as f64).max(1e-6);
        (lowest > -FLOOR_NEAR && highest > CEILING_FAR).then_some(Self { lowest, height })
    }

    pub fn apply(self, value: f64) -> f64 {
        let rise = (value - self.lowest) / self.height;
        self.height.ln() + if rise > 0.0 { rise.ln_1p() } else { rise }
    }

    pub fn invert(self, logarithm: f64) -> f64 {
        let rise = logarithm - self.height.ln();
        self.lowest + self.height * if rise > 0.0 { rise.exp_m1() } else { rise }
    }
}
