//! The choice of instruction set, and the vector arithmetic that the kernels share.

use fearless_simd::{Level, f64x4, f64x8, mask64x4, prelude::*, u64x8};
use std::sync::LazyLock;

/// Every kernel works on eight lanes, which narrower instruction sets split over registers.
pub const LANES: usize = 8;
pub type Block = [f64; LANES];

/// A block that fills one cache line. One that straddles two takes twice as long to update.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Aligned(pub Block);

/// Adding this rounds a double to a whole number, which then stands in its low bits.
pub const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// The instruction sets of this processor, best first.
pub fn available_levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    let levels = [
        #[cfg(target_arch = "x86_64")]
        ("avx512", best.as_avx512().map(Level::Avx512)),
        #[cfg(target_arch = "x86_64")]
        ("avx2", best.as_avx2().map(Level::Avx2)),
        #[cfg(target_arch = "x86_64")]
        ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
        #[cfg(target_arch = "aarch64")]
        ("neon", best.as_neon().map(Level::Neon)),
        ("baseline", Some(Level::baseline())),
    ];
    levels.into_iter().filter_map(|(name, level)| Some((name, level?))).collect()
}

/// The level that `LINGIC_SIMD` names if the processor has it, else the best one.
pub static CHOSEN: LazyLock<(&str, Level)> = LazyLock::new(|| {
    let (levels, wanted) = (available_levels(), std::env::var("LINGIC_SIMD").unwrap_or_default());
    *levels.iter().find(|(name, _)| *name == wanted).unwrap_or(&levels[0])
});

/// Compiles the body once per instruction set and runs the chosen one.
/// Whatever the body calls must be inlined, or it runs on the baseline set.
macro_rules! vectorized {
    (|$simd:pat_param| $body:expr) => {
        fearless_simd::dispatch!($crate::runtime::CHOSEN.1, $simd => $body)
    };
}
pub(crate) use vectorized;

#[inline(always)]
pub fn load<S: Simd>(simd: S, block: &Block) -> f64x8<S> {
    f64x8::load_array_ref(simd, block)
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> f64x8<S> {
    f64x8::splat(simd, value)
}

/// Powers 0 to 7.
#[inline(always)]
pub fn powers<S: Simd>(simd: S, value: f64) -> f64x8<S> {
    let (odd, upper) = (mask64x4::simd_from(simd, [0, -1, 0, -1]), mask64x4::simd_from(simd, [0, 0, -1, -1]));
    let (one, value) = (f64x4::splat(simd, 1.0), f64x4::splat(simd, value));
    let square = value * value;
    let low = odd.select(value, one) * upper.select(square, one);
    low.combine(low * (square * square))
}

/// `exp(x)` for `x <= 700`: within 1e-11, to rounding near 0, and 0 where it would be a slow subnormal.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: f64x8<S>) -> f64x8<S> {
    const LOWEST: f64 = -700.0;
    const TAYLOR: [f64; 10] = {
        let (mut terms, mut k) = ([1.0; 10], 1);
        while k < terms.len() {
            terms[k] = terms[k - 1] / k as f64;
            k += 1;
        }
        terms
    };
    let rounded = x.mul_add(std::f64::consts::LOG2_E, ROUNDER);
    let rest = (rounded - ROUNDER).mul_add(-std::f64::consts::LN_2, x);
    // Estrin's scheme, whose dependency chain is half as long as Horner's.
    let (c, square) = (TAYLOR, rest * rest);
    let fourth = square * square;
    let low = rest.mul_add(c[3], c[2]).mul_add(square, rest + c[0]);
    let middle = rest.mul_add(c[7], c[6]).mul_add(square, rest.mul_add(c[5], c[4]));
    let series = rest.mul_add(c[9], c[8]).mul_add(fourth, middle).mul_add(fourth, low);
    let scaled = series.bitcast::<u64x8<S>>() + (rounded.bitcast::<u64x8<S>>() << 52);
    x.simd_gt(LOWEST).select(scaled.bitcast(), splat(simd, 0.0))
}

/// Replaces each value with its `exp`.
pub fn exp_each(values: &mut [f64]) {
    let (blocks, rest) = values.as_chunks_mut::<LANES>();
    vectorized!(|simd| for block in blocks {
        exp(simd, load(simd, block)).store_array(block);
    });
    rest.iter_mut().for_each(|value| *value = value.exp());
}

/// The logarithm of a normal float, within 1e-10. Unlike `f64::ln`, a loop over it is vectorised.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const FRACTION: u64 = (1 << 52) - 1;
    const LOWEST: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    // Into a power of two, and a factor within the root of two of 1.
    let shifted = x.to_bits() + (1f64.to_bits() - LOWEST);
    let power = f64::from_bits(ROUNDER.to_bits() + (shifted >> 52)) - ROUNDER - 1023.0;
    let factor = f64::from_bits((shifted & FRACTION) + LOWEST);
    let ratio = (factor - 1.0) / (factor + 1.0);
    let series = [11.0, 9.0, 7.0, 5.0, 3.0, 1.0].iter().fold(0.0, |sum, odd| sum * ratio * ratio + 2.0 / odd);
    power * std::f64::consts::LN_2 + ratio * series
}

#[inline(always)]
pub fn ln_lanes<S: Simd>(simd: S, values: f64x8<S>) -> f64x8<S> {
    let mut block = values.to_array();
    for value in &mut block {
        *value = ln(*value);
    }
    load(simd, &block)
}

/// About the identity near zero, and within `bound` of it.
#[inline(always)]
pub fn bend(value: f64, bound: f64) -> f64 {
    // Single precision is several times as quick at roots, and any such curve will do.
    value * f64::from((1.0 + (value * value * (bound * bound).recip()) as f32).sqrt().recip())
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<{ 2 * LANES }>(), b.as_chunks::<{ 2 * LANES }>());
    vectorized!(|simd| {
        let (mut low, mut high) = (splat(simd, 0.0), splat(simd, 0.0));
        for (a, b) in a.iter().zip(b) {
            let (a, b) = (a.as_chunks().0, b.as_chunks().0);
            low = load(simd, &a[0]).mul_add(load(simd, &b[0]), low);
            high = load(simd, &a[1]).mul_add(load(simd, &b[1]), high);
        }
        (low + high).reduce_sum() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
    })
}

/// `target += factor * source`
pub fn add_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
    vectorized!(|_| target.iter_mut().zip(source).for_each(|(t, s)| *t += factor * s));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_matches_the_scalar_one_at_every_level() {
        for (name, level) in available_levels() {
            for step in -7000..7000 {
                let x = -0.0999 * f64::from(step);
                let got = fearless_simd::dispatch!(level, simd => exp(simd, splat(simd, x))[3]);
                assert!(
                    (got / x.exp() - 1.0).abs() < if x.abs() < 0.1 { 4e-16 } else { 1e-11 },
                    "{name} at {x}"
                );
            }
            for x in [-701.0, f64::NEG_INFINITY] {
                assert_eq!(fearless_simd::dispatch!(level, simd => exp(simd, splat(simd, x))[0]), 0.0);
            }
        }
    }

    #[test]
    fn ln_matches_the_scalar_one() {
        for step in -3000..3000 {
            let expected = 0.0123 * f64::from(step);
            assert!((ln(expected.exp()) - expected).abs() < 1e-10, "at {expected}");
        }
    }

    #[test]
    fn dot_covers_every_remainder() {
        for length in 0..50 {
            let a: Vec<f64> = (1..=length).map(f64::from).collect();
            assert_eq!(dot(&a, &a), f64::from(length * (length + 1) * (2 * length + 1) / 6));
        }
    }
}
