//! Clipping a column at its own mean plus or minus four standard deviations, until nothing moves.

use super::column::{Column, Scale};
use crate::runtime::simd::{LANES, load, splat, vectorized};
use crate::runtime::{Result, memory, parallel};
use fearless_simd::prelude::*;

const CLIP: f64 = 4.0;
/// A value is far out past limits this many times as wide: five clipped standard deviations.
pub const FAR: f64 = 1.25;
/// A pass sets aside the values beyond this, so that the limits can shrink without another.
const SET_ASIDE: f64 = 3.7;
const SET_ASIDE_IF_HEAVY: f64 = 2.5;
/// The sums of one pass resolve a spread down to this share of its reach.
const LEAST_SHRINK: f64 = 1e-6;
/// Values that differ by this share of their size are one value, computed in two ways.
const ROUNDING: f64 = 8.0 * f64::EPSILON;

/// A column's distances from a centre, in units of `reach`: the sums of those up to 1, and the others.
struct Split {
    reach: f64,
    sums: [f64; 2],
    outer: Vec<f64>,
}

impl Split {
    fn new(column: &Column, centre: f64, reach: f64) -> Result<Self> {
        let per_reach = reach.recip();
        let parts = parallel::map_rows(column.rows(), 1, |rows| {
            vectorized!(|simd| {
                let (mut sum, mut squares, mut outer) = (splat(simd, 0.0), splat(simd, 0.0), Vec::new());
                column.raw_blocks(
                    rows,
                    centre,
                    #[inline(always)]
                    |block| {
                        let mut value = (load(simd, block) - centre) * per_reach;
                        let beyond = value.abs().simd_gt(1.0);
                        if beyond.any_true() {
                            let (mut lanes, values) = (beyond.to_bitmask(), value.to_array());
                            while lanes != 0 {
                                outer.push(values[lanes.trailing_zeros() as usize % LANES]);
                                lanes &= lanes - 1;
                            }
                            value = beyond.select(splat(simd, 0.0), value);
                        }
                        (sum, squares) = (sum + value, value.mul_add(value, squares));
                    },
                );
                ([sum.reduce_sum(), squares.reduce_sum()], outer)
            })
        })?;
        let sums = [0, 1].map(|power| parts.iter().map(|(sums, _)| sums[power]).sum());
        Ok(Self { reach, sums, outer: parts.into_iter().flat_map(|(_, outer)| outer).collect() })
    }

    /// The count, mean and sum of squares of the values within the limits, and how many lie below and above.
    fn inside(&self, rows: usize, (low, high): (f64, f64)) -> ([f64; 3], [f64; 2]) {
        let ([mut sum, mut squares], [mut below, mut above]) = (self.sums, [0.0; 2]);
        for &value in &self.outer {
            (below, above) = (below + f64::from(value < low), above + f64::from(value > high));
            let value = if (low..=high).contains(&value) { value } else { 0.0 };
            (sum, squares) = (sum + value, squares + value * value);
        }
        let count = rows as f64 - below - above;
        ([count, sum / count, (squares - sum * sum / count).max(0.0)], [below, above])
    }
}

impl Column<'_> {
    /// The column with its outliers pulled in, standardised again. It reads the same values.
    pub fn clipped(&self) -> Result<Self> {
        if let Some(&scale) = self.known_clip {
            return Ok(self.with_scale(scale));
        }
        let Scale { range, .. } = self.scale;
        if self.scale.is_category || range.0 >= -CLIP && range.1 <= CLIP {
            return Ok(*self);
        }
        let (n, (mut mean, mut spread)) = (self.rows(), self.scale.raw_moments());
        let is_heavy = range.1.max(-range.0) > 4.0 + 0.75 * (n as f64).ln();
        for pass in 0..200 {
            let aside = if is_heavy || pass > 0 { SET_ASIDE_IF_HEAVY } else { SET_ASIDE };
            let split = Split::new(self, mean, aside * spread)?;
            let (mut centre, mut width) = (0.0, aside.recip());
            let mut earlier = -1.0;
            while (CLIP * width - f64::abs(centre)) >= 1.0 {
                let ([count, inner_mean, squares], [below, above]) =
                    split.inside(n, (centre - CLIP * width, centre + CLIP * width));
                let clipped = below + above;
                if clipped <= earlier {
                    let (mean, spread) = (mean + centre * split.reach, width * split.reach);
                    let limits = (mean - CLIP * spread, mean + CLIP * spread);
                    return Ok(self.with_scale(self.scale.clipped(mean, spread, limits, clipped as usize)));
                }
                // Huber's proposal 2: the mean and spread at which clipping these values changes nothing.
                let lean = CLIP * (above - below) / count;
                let room = (n - 1) as f64 - CLIP * CLIP * clipped - lean * lean * count;
                width = (squares / room.max(1e-9)).sqrt().clamp(LEAST_SHRINK, width);
                (centre, earlier) = (inner_mean + lean * width, clipped);
            }
            (mean, spread) = (mean + centre * split.reach, width * split.reach);
            let is_rounding = spread <= ROUNDING * mean.abs();
            if is_rounding || width <= LEAST_SHRINK && self.has_one_value_within(mean, split.reach) {
                break;
            }
        }
        self.around_the_mode()
    }

    fn has_one_value_within(&self, centre: f64, reach: f64) -> bool {
        let mut inner = self.raw().into_iter().filter(|&value| (value - centre).abs() < 1e-5 * reach);
        inner.next().is_none_or(|first| inner.all(|value| value == first))
    }

    pub fn is_mostly_one_value(&self) -> bool {
        // A majority outlasts every other value when unequal pairs cancel.
        let (leader, _) = self.raw().iter().fold((0.0, 0), |(leader, lead), &value| match lead {
            0 => (value, 1),
            _ => (leader, if value == leader { lead + 1 } else { lead - 1 }),
        });
        5 * self.raw().iter().filter(|&&value| value == leader).count() > 4 * self.rows()
    }

    /// A rare indicator or a mostly zero column would be clipped away. So its limits come from the
    /// other values' distances from the commonest.
    fn around_the_mode(&self) -> Result<Self> {
        let mut values = memory::collect(self.raw().iter().copied())?;
        let mode = median(&mut values);
        values.iter_mut().for_each(|value| *value = (*value - mode).abs());
        values.retain(|&distance| distance > CLIP * ROUNDING * mode.abs());
        if values.is_empty() {
            return Ok(*self);
        }
        self.within(mode, 2.0 * CLIP * median(&mut values))
    }

    /// The column clipped at `reach` from `centre`, both in its raw units.
    pub fn within(&self, centre: f64, reach: f64) -> Result<Self> {
        let (split, n) = (Split::new(self, centre, reach)?, self.rows() as f64);
        if split.outer.is_empty() {
            return Ok(*self);
        }
        let sum = split.sums[0] + split.outer.iter().map(|value| value.signum()).sum::<f64>();
        let variance = (split.sums[1] + split.outer.len() as f64 - sum * sum / n) / (n - 1.0);
        let (mean, spread) = (centre + sum / n * reach, variance.sqrt() * reach);
        Ok(self.with_scale(self.scale.clipped(
            mean,
            spread,
            (centre - reach, centre + reach),
            split.outer.len(),
        )))
    }

    /// The column clipped at limits that are this many times as wide as those of `clipped`.
    pub fn loosely_clipped(&self, times: f64) -> Result<Self> {
        match self.far_limits(times)? {
            Some(((low, high), _)) => self.within((low + high) / 2.0, (high - low) / 2.0),
            None => Ok(*self),
        }
    }

    pub fn rows_beyond(&self, (low, high): (f64, f64), rows: &mut Vec<usize>) {
        let mut first = 0;
        vectorized!(|simd| self.raw_blocks(
            0..self.rows(),
            low,
            #[inline(always)]
            |block| {
                if (load(simd, block).simd_lt(low) | load(simd, block).simd_gt(high)).any_true() {
                    rows.extend(
                        (0..LANES)
                            .filter(|&lane| block[lane] < low || block[lane] > high)
                            .map(|lane| first + lane),
                    );
                }
                first += LANES;
            }
        ));
    }

    /// Limits this many times as wide as those of `clipped`, if any raw value lies beyond them; and
    /// the clipped spread.
    pub fn far_limits(&self, times: f64) -> Result<Option<((f64, f64), f64)>> {
        if self.scale.range.1.max(-self.scale.range.0) <= CLIP {
            return Ok(None);
        }
        let clipped = self.clipped()?.scale;
        let ((low, high), (least, most)) = (clipped.limits, self.scale.raw_range);
        let margin = (times - 1.0) * (high - low) / 2.0;
        let limits = (low - margin, high + margin);
        Ok((least < limits.0 || most > limits.1).then(|| (limits, clipped.spread())))
    }
}

pub fn median(values: &mut [f64]) -> f64 {
    *values.select_nth_unstable_by((values.len() - 1) / 2, f64::total_cmp).1
}
