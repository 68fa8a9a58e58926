//! What the test looks at in x and in y.

use crate::data::{Column, Groups, Ranks, is_pile, normal_scores};
use crate::regression::remove;
use crate::runtime::simd::dot;
use crate::runtime::{Error, Result, memory};

/// Centred columns.
pub type Features = Vec<Vec<f64>>;

/// Of the normal score, its size, the rank's cube and a wave in the rank.
const WEIGHTS: [f64; 4] = [1.0, 0.8, 0.3, 0.15];
/// A column with less than this share of its variance left is rounding error.
pub const DETERMINED: f64 = 1e-12;
const MOST_LABELS: usize = 200;

pub struct Side {
    /// The column as numbers to fit: its normal scores, and then its values if it is continuous.
    pub scales: Vec<Vec<f64>>,
    /// `None` for a continuous column, whose features are those of its residual.
    pub features: Option<Features>,
    /// Of a category.
    pub groups: Option<Groups>,
}

impl Side {
    pub fn new(column: &Column, is_conditioned: bool) -> Result<Self> {
        if column.scale.is_category {
            return Self::of_category(Groups::new(column)?);
        }
        let values = column.loosely_clipped(2.0)?.standardized()?;
        let ranks = Ranks::new(&values)?;
        let commonest = ranks.ties().map(<[u32]>::len).max().unwrap_or(0);
        // A discrete column is ranked as it is. The ranks of its tied rows' residuals would follow only the fit.
        if !is_conditioned || is_pile(commonest, values.len()) {
            let features = of_ranks(&ranks)?;
            let scales = Vec::from_iter(features.first().cloned());
            return Ok(Self { scales, features: Some(features), groups: None });
        }
        let scores = Column::new(&ranks.normal_scores()?)?.standardized()?;
        Ok(Self { scales: vec![scores, values], features: None, groups: None })
    }

    /// Indicators, scaled as in Pearson's chi-squared. Rare labels count for less, or two of them that share
    /// one row by chance would outweigh the rest of the table.
    fn of_category(groups: Groups) -> Result<Self> {
        let (labels, n) = (groups.counts.len(), groups.codes.len() as f64);
        if labels > MOST_LABELS {
            return Err(Error::TooLarge(format!(
                "a category may have up to {MOST_LABELS} labels, unless it is in given; got {labels}. \
                 Merge the rare ones"
            )));
        }
        let indicator = |label: usize| {
            let share = groups.counts[label] / n;
            let scale = (share + (labels as f64).recip()).sqrt().recip();
            memory::collect(
                groups.codes.iter().map(|&code| (f64::from(code as usize == label) - share) * scale),
            )
        };
        let features = (0..labels).filter(|_| labels > 1).map(indicator).collect::<Result<_>>()?;
        // Any numbers for the labels will do to find steps and indexes. These ignore the labels' order.
        let counts = memory::collect(groups.codes.iter().map(|&code| groups.counts[code as usize].ln()))?;
        let scales = vec![Column::new(&counts)?.standardized()?];
        Ok(Self { scales, features: Some(features), groups: Some(groups) })
    }
}

/// Ranking a side does not split, so two threads help at any size.
pub fn side_nanos(rows: usize) -> usize {
    40 * rows.min(12_000)
}

/// Up to four uncorrelated functions of the ranks, each with its weight as its spread.
pub fn of_ranks(ranks: &Ranks) -> Result<Features> {
    let ranks = ranks.scaled()?;
    let scores = normal_scores(memory::copy(&ranks)?);
    let sizes = memory::collect(scores.iter().map(|score| score.abs()))?;
    let cubes = memory::collect(ranks.iter().map(|rank| rank.powi(3)))?;
    let wave = |rank: &f64| {
        let side = (2.0 * rank.abs() - 1.0).abs();
        side * side * (3.0 - 2.0 * side)
    };
    let waves = memory::collect(ranks.iter().map(wave))?;

    let mut features = vec![scores, sizes, cubes, waves];
    for values in &mut features {
        let mean = ndarray::aview1(values).sum() / values.len() as f64;
        values.iter_mut().for_each(|value| *value -= mean);
    }
    Ok(whitened(features, 0.0))
}

/// The features made uncorrelated, each with its weight as its spread. One that the others leave under the
/// share `least` of that variance is scaled as if they left that much, and one that they determine goes.
pub fn whitened(features: Features, least: f64) -> Features {
    let mut kept = Features::new();
    for mut values in features {
        for earlier in &kept {
            remove(&mut values, earlier, dot(earlier, earlier));
        }
        let share = dot(&values, &values) / values.len() as f64 / WEIGHTS[kept.len()].powi(2);
        if share > DETERMINED {
            let scale = share.max(least).sqrt().recip();
            values.iter_mut().for_each(|value| *value *= scale);
            kept.push(values);
        }
    }
    kept
}
