//! Binomial chances.

/// Rows coincide if chance would do as much this seldom. It is small, as every column and value gets a try.
const COINCIDENCE: f64 = 1e-4;

/// Whether more of some rows are marked than chance allows, for a mark on this share of all rows.
pub fn coincide(marked: usize, rows: usize, share: f64) -> bool {
    marked > 1 && at_least(marked, rows, share) < COINCIDENCE
}

/// The chance of this many hits or more.
pub fn at_least(hits: usize, trials: usize, chance: f64) -> f64 {
    if chance >= 1.0 {
        return 1.0;
    }
    // In logarithms, since the first masses underflow when the trials are many.
    let (mut log_mass, odds) = (trials as f64 * (-chance).ln_1p(), chance / (1.0 - chance));
    let mut total = 0.0;
    for count in 0..=trials {
        if count >= hits {
            total += log_mass.exp();
        }
        log_mass += (odds * (trials - count) as f64 / (count + 1) as f64).ln();
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tails_match_known_values() {
        for (hits, trials, chance, expected) in [
            (3, 3, 0.1, 0.001),
            (2, 4, 0.5, 11.0 / 16.0),
            (5001, 10_001, 0.5, 0.5),
            (1, 5, 0.0, 0.0),
            (5, 5, 1.0, 1.0),
        ] {
            assert!(
                (at_least(hits, trials, chance) - expected).abs() <= 1e-9 * expected,
                "{hits} of {trials}"
            );
        }
    }

    #[test]
    fn one_row_is_no_coincidence() {
        assert!(!coincide(1, 1, 1e-9) && coincide(2, 2, 0.009) && !coincide(2, 2, 0.011));
    }
}
