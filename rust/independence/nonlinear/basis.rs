//! Smooth functions of the conditioning columns, rich enough to take out their curves.
//!
//! The set is the same under any order and any signs of the columns.

use crate::data::{Column, Groups, Ranks, normal_score};
use crate::regression::{Design, Rows, Strip, Sweep, Weights};
use crate::runtime::simd::{LANES, exp, load, vectorized};
use crate::runtime::{Result, parallel};
use fearless_simd::prelude::*;
use std::ops::Range;

/// The time per row grows with the square of the number of functions.
const MOST_FUNCTIONS: f64 = 100.0;
const MOST_BUMPS: usize = 28;
/// Along the direction in which one side changes most.
pub const OWN_BUMPS: usize = 8;

struct Variable {
    values: Vec<f64>,
    /// Normal scores, and how far they reach.
    scores: Vec<f64>,
    reach: f64,
    distinct: usize,
    /// Which column it comes from. Indicators of one category have no products.
    source: usize,
}

pub struct Basis {
    variables: Vec<Variable>,
    bumps: Vec<usize>,
    /// Products of two variables as they are.
    pairs: Vec<(usize, usize)>,
    /// Products of powers of the bent scores, each an earlier one times a variable. The first are the
    /// variables themselves. Those of one variable only are steps, and no functions of the basis.
    monomials: Vec<(usize, usize)>,
    mixed: Vec<usize>,
    pub groups: Option<Groups>,
    pub width: usize,
}

impl Variable {
    fn new(values: Vec<f64>, source: usize) -> Result<Self> {
        let Ranks { values: mut scores, distinct } = Ranks::new(&values)?;
        scores.iter_mut().for_each(|rank| *rank = normal_score(*rank));
        let reach = scores.iter().fold(0.0, |most: f64, score| most.max(score.abs()));
        Ok(Self { values, scores, reach, distinct, source })
    }
}

impl Basis {
    pub fn new(given: &[Column], rows: usize) -> Result<Self> {
        let (groups, columns) = Groups::split(given)?;
        let variables = parallel::map(columns.len(), 30 * rows, |source| match columns[source] {
            column if column.scale.is_category => {
                Groups::new(column)?.indicators().map(|values| Variable::new(values?, source)).collect()
            }
            column => Ok(vec![Variable::new(column.standardized()?, source)?]),
        })?;
        let variables =
            Vec::from_iter(variables.into_iter().flatten().filter(|variable| variable.distinct > 1));
        let free = (rows - groups.as_ref().map_or(0, |groups| groups.counts.len())) as f64;
        let budget = (0.85 * (free / 5.0).min(4.0 * free.powf(0.45))).min(MOST_FUNCTIONS) as usize;

        let smooth = variables.iter().filter(|variable| variable.distinct > 2).count().max(1);
        let each = (budget / 2 / smooth).min(MOST_BUMPS).min(if smooth > 1 { 13 } else { MOST_BUMPS });
        let bumps = Vec::from_iter(
            variables
                .iter()
                .map(|variable| if variable.distinct > 2 { each.min(variable.distinct + 2) } else { 0 }),
        );
        let all = || 0..variables.len();
        let mut pairs = Vec::from_iter(all().flat_map(|i| (0..=i).map(move |j| (i, j))));
        pairs.retain(|&(i, j)| {
            if i == j { variables[i].distinct > 2 } else { variables[i].source != variables[j].source }
        });
        if 2 * pairs.len() > budget {
            pairs.retain(|(i, j)| i == j && 3 * variables.len() < budget);
        }
        let width = 1 + variables.len() + bumps.iter().sum::<usize>() + pairs.len();
        let monomials = all().map(|variable| (variable, variable)).collect();
        let mut basis = Self { variables, bumps, pairs, monomials, mixed: Vec::new(), groups, width };
        basis.add_monomials(budget);
        Ok(basis)
    }

    /// Whole degrees, while they fit the budget.
    fn add_monomials(&mut self, budget: usize) {
        let variables = &self.variables;
        let mut factors = Vec::from_iter((0..variables.len()).map(|variable| vec![variable]));
        let mut last = 0..factors.len();
        for _degree in 2..=7 {
            let mut next = Vec::new();
            for (earlier, own) in last.clone().zip(&factors[last.clone()]) {
                let fits = |&new: &usize| {
                    own.iter().filter(|&&old| variables[old].source == variables[new].source).count() + 1
                        < variables[new].distinct
                };
                next.extend((own[own.len() - 1]..variables.len()).filter(fits).map(|new| (earlier, new)));
            }
            let is_mixed = |&(earlier, new): &(usize, usize)| factors[earlier][0] != new;
            let count = next.iter().filter(|monomial| is_mixed(monomial)).count();
            if count == 0 || self.width + count > budget + budget / 8 {
                break;
            }
            last = last.end..last.end + next.len();
            self.mixed.extend(
                last.clone().zip(&next).filter(|(_, monomial)| is_mixed(monomial)).map(|(index, _)| index),
            );
            self.width += count;
            for &(earlier, new) in &next {
                factors.push([&factors[earlier][..], &[new]].concat());
            }
            self.monomials.extend(next);
        }
    }

    /// The constant, the variables and their pairs. Returns how many strips that took.
    #[inline(always)]
    fn fill_quadratic(&self, rows: Range<usize>, strips: &mut [Strip]) -> usize {
        strips[0].0.fill(1.0);
        strips[1..]
            .iter_mut()
            .zip(&self.variables)
            .for_each(|(strip, variable)| strip.copy(&variable.values[rows.clone()]));
        for (place, &(i, j)) in (1 + self.variables.len()..).zip(&self.pairs) {
            strips[place] = strips[1 + i].zip(&strips[1 + j], |a, b| a * b);
        }
        1 + self.variables.len() + self.pairs.len()
    }

    /// The shared functions, then `OWN_BUMPS` along each of the `directions`.
    pub fn fill(&self, rows: Range<usize>, strips: &mut [Strip], directions: &[Weights]) {
        vectorized!(|simd| {
            let mut place = self.fill_quadratic(rows.clone(), strips);
            let (mut scores, mut monomials) = (Strip::ZERO, Vec::with_capacity(self.monomials.len()));
            for (variable, &count) in self.variables.iter().zip(&self.bumps) {
                scores.copy(&variable.scores[rows.clone()]);
                fill_bumps(
                    simd,
                    &scores,
                    variable.reach.min(1.1 + 0.13 * count as f64),
                    &mut strips[place..][..count],
                );
                monomials.push(scores.map(bend));
                place += count;
            }
            // The highest degree is a factor of no other, and so goes straight to its strip.
            let factors =
                self.monomials.last().map_or(0, |&(earlier, _)| earlier + 1).max(self.variables.len());
            for &(earlier, variable) in &self.monomials[self.variables.len()..factors] {
                monomials.push(monomials[earlier].zip(&monomials[variable], |a, b| a * b));
            }
            for (strip, &index) in strips[place..].iter_mut().zip(&self.mixed) {
                let (earlier, variable) = self.monomials[index];
                strip.set_product(&monomials[earlier], &monomials[variable]);
            }
            for (direction, place) in directions.iter().zip((self.width..).step_by(OWN_BUMPS)) {
                let along = Strip::combination(&strips[1..], direction).map(bend);
                fill_bumps(simd, &along, 1.7, &mut strips[place..][..OWN_BUMPS]);
            }
        });
    }

    /// Per side, the direction in which its quadratic fit changes most, with unit variance.
    pub fn directions(&self, sides: [&Column; 2]) -> Result<Vec<Weights>> {
        let (size, n) = (self.variables.len(), sides[0].rows());
        if self.variables.iter().filter(|variable| variable.distinct > 2).count() < 2 || n < 150 {
            return Ok(Vec::new());
        }
        let width = 1 + size + self.pairs.len();
        let fill = |rows: Range<usize>, strips: &mut [Strip]| {
            vectorized!(|_| {
                self.fill_quadratic(rows.clone(), strips);
                sides
                    .iter()
                    .zip(&mut strips[width..])
                    .for_each(|(side, strip)| side.read(rows.clone(), &mut strip.0));
            })
        };
        let products = Design::new(Rows::all(n), width + 2, self.groups.as_ref(), fill)?.products(0)?;
        let covariance = products.slice(ndarray::s![1..=size, 1..=size]).to_owned() / n as f64;
        let (mut fit, norms) = Sweep::normalized(products);
        let used = fit.bring_in(0..width, 1e-7);
        let direction = |side: usize| {
            let slope = |place: usize| {
                if used.contains(&place) { fit.at(place, width + side) / norms[place] } else { 0.0 }
            };
            let (linear, mut hessian) = (
                ndarray::Array2::from_shape_fn((size, 1), |(i, _)| slope(1 + i)),
                ndarray::Array2::zeros((size, size)),
            );
            for (place, &(i, j)) in (1 + size..).zip(&self.pairs) {
                hessian[[i, j]] += slope(place);
                hessian[[j, i]] += slope(place);
            }
            // The mean outer product of the gradient. Squaring leaves only its top direction.
            let mut outer = linear.dot(&linear.t()) + hessian.dot(&covariance).dot(&hessian);
            for _ in 0..12 {
                outer /= outer.diag().sum().max(1e-300);
                outer = outer.dot(&outer);
            }
            let top =
                outer.row((0..size).max_by(|&a, &b| outer[[a, a]].total_cmp(&outer[[b, b]])).unwrap_or(0));
            let spread = top.dot(&covariance.dot(&top)).sqrt().max(1e-100);
            top.iter().map(|weight| weight / spread).enumerate().collect()
        };
        Ok(vec![direction(0), direction(1)])
    }
}

/// About the identity near zero, and bounded by 2.4.
#[inline(always)]
fn bend(score: f64) -> f64 {
    score / (1.0 + score * score / 6.0).sqrt()
}

/// Gaussian bumps that overlap, evenly spaced within `reach` of zero.
#[inline(always)]
fn fill_bumps<S: Simd>(simd: S, values: &Strip, reach: f64, strips: &mut [Strip]) {
    let (count, per_step) = (strips.len() as f64, strips.len() as f64 / (2.0 * reach));
    // Each bump is the one before times a ratio, and each ratio the one before over e.
    for (index, block) in values.0.as_chunks::<LANES>().0.iter().enumerate() {
        let distance = load(simd, block).mul_add(per_step, (count - 1.0) / 2.0).max(-6.0).min(count + 5.0);
        let (mut bump, mut ratio) =
            (exp(simd, distance * distance * -0.5), exp(simd, distance - 40.5) * 40f64.exp());
        for strip in &mut *strips {
            // Far from its centre a bump is constant, as products of tiny numbers are slow.
            bump.max(1e-40).store_array(&mut strip.0.as_chunks_mut().0[index]);
            (bump, ratio) = (bump * ratio, ratio * (-1f64).exp());
        }
    }
}
