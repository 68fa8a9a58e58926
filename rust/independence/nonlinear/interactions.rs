//! What a category of many labels does together with another column. It takes a parameter for each label or
//! each pair of labels, so it is fitted only where the rows can spare those, or show that it is there.

use crate::regression::FixedEffects;
use crate::runtime::simd::dot;
use crate::runtime::{Result, memory};

/// As a share of the rows, this many parameters cost no power to speak of.
const CHEAP: f64 = 0.02;
/// As a normal score. A missed interaction costs more than a needless one.
const LEAST_EVIDENCE: f64 = 1.5;
/// With fewer degrees of freedom, there would be no test left.
const FEWEST_LEFT: usize = 8;

/// The `effects` with a mean for each pair of labels, and with each label's own slopes on the `columns`, as
/// far as the `residuals` on them and on `used` other regressors call for that. `None` if they do not.
pub fn add(
    effects: &FixedEffects,
    columns: &[&[f64]],
    residuals: [&[f64]; 2],
    used: usize,
) -> Result<Option<FixedEffects>> {
    let residuals = [memory::copy(residuals[0])?, memory::copy(residuals[1])?];
    let mut best = Model { effects: effects.clone(), residuals };
    let mut first = 0;
    while first < best.effects.categories.len() {
        for second in (first + 1..best.effects.categories.len()).rev() {
            let mut categories = best.effects.categories.clone();
            let other = categories.remove(second);
            categories[first] = categories[first].crossed(&other)?;
            best.consider(FixedEffects::new(categories)?, used)?;
        }
        first += 1;
    }
    for category in 0..best.effects.categories.len() {
        for column in columns {
            let mut richer = best.effects.clone();
            richer.add_slopes(category, column)?;
            best.consider(richer, used)?;
        }
    }
    Ok((best.effects.regressors() != effects.regressors()).then_some(best.effects))
}

struct Model {
    effects: FixedEffects,
    residuals: [Vec<f64>; 2],
}

impl Model {
    fn consider(&mut self, richer: FixedEffects, used: usize) -> Result<()> {
        let n = self.residuals[0].len();
        let Some(left) = n.checked_sub(used + richer.rank).filter(|&left| left >= FEWEST_LEFT) else {
            return Ok(());
        };
        let added = richer.rank.saturating_sub(self.effects.rank) as f64;
        let (mut residuals, mut evidence) = (self.residuals.clone(), 0.0);
        for residual in &mut residuals {
            let before = dot(residual, residual) + 1e-12;
            richer.remove_from(residual)?;
            // By chance, the explained share has a beta distribution.
            let (explained, total) = (1.0 - dot(residual, residual) / before, added + left as f64);
            let chance = added / total;
            evidence += (explained - chance) / (4.0 * chance * (1.0 - chance) / (total + 2.0)).sqrt();
        }
        if added <= CHEAP * n as f64 || evidence > LEAST_EVIDENCE {
            *self = Self { effects: richer, residuals };
        }
        Ok(())
    }
}
