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
///
/// The clearest goes first, so that the order of the columns cannot matter.
pub fn add(
    effects: &FixedEffects,
    columns: &[&[f64]],
    residuals: [&[f64]; 2],
    used: usize,
) -> Result<Option<FixedEffects>> {
    let residuals = [memory::copy(residuals[0])?, memory::copy(residuals[1])?];
    let mut model = Model { effects: effects.clone(), residuals, used, evidence: 0.0 };
    while let Some(crossed) = model.best_crossing()? {
        model = crossed;
    }
    let mut wanted = Vec::new();
    for category in 0..model.effects.categories.len() {
        for &column in columns {
            wanted.extend(model.with_slopes(category, column)?.map(|own| (own.evidence, category, column)));
        }
    }
    wanted.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, category, column) in wanted {
        model = model.with_slopes(category, column)?.unwrap_or(model);
    }
    Ok((model.effects.regressors() != effects.regressors()).then_some(model.effects))
}

struct Model {
    effects: FixedEffects,
    residuals: [Vec<f64>; 2],
    used: usize,
    /// For it, against the model that it came from.
    evidence: f64,
}

impl Model {
    fn best_crossing(&self) -> Result<Option<Self>> {
        let mut best: Option<Self> = None;
        for second in 0..self.effects.categories.len() {
            for first in 0..second {
                let mut categories = self.effects.categories.clone();
                let other = categories.remove(second);
                categories[first] = categories[first].crossed(&other)?;
                let crossed = self.with(FixedEffects::new(categories)?)?;
                best = best.into_iter().chain(crossed).max_by(|a, b| a.evidence.total_cmp(&b.evidence));
            }
        }
        Ok(best)
    }

    fn with_slopes(&self, category: usize, column: &[f64]) -> Result<Option<Self>> {
        let mut richer = self.effects.clone();
        richer.add_slopes(category, column)?;
        self.with(richer)
    }

    /// `None` unless the `richer` effects are worth their parameters.
    fn with(&self, richer: FixedEffects) -> Result<Option<Self>> {
        let n = self.residuals[0].len();
        let Some(left) = n.checked_sub(self.used + richer.rank).filter(|&left| left >= FEWEST_LEFT) else {
            return Ok(None);
        };
        let added = richer.rank.saturating_sub(self.effects.rank) as f64;
        let (mut residuals, mut evidence) = (self.residuals.clone(), 0.0);
        for residual in &mut residuals {
            let before = dot(residual, residual) + 1e-12;
            richer.remove_from(residual)?;
            // By chance, the explained share has a beta distribution.
            let (explained, total) = (1.0 - dot(residual, residual) / before, added + left as f64);
            let chance = added / total;
            evidence += (explained - chance) / (4.0 * chance * (1.0 - chance) / (total + 2.0) + 1e-12).sqrt();
        }
        let is_wanted = added <= CHEAP * n as f64 || evidence > LEAST_EVIDENCE;
        Ok(is_wanted.then_some(Self { effects: richer, residuals, used: self.used, evidence }))
    }
}
