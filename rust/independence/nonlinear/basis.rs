//! Functions of the conditioning columns, rich enough to take out their curves.
//!
//! The set is the same under any order and any signs of the columns.

use crate::data::{Column, Groups, Ranks};
use crate::regression::{FixedEffects, Strip, shared_products};
use crate::runtime::simd::{LANES, bend, exp, load, vectorized};
use crate::runtime::{Result, parallel};
use fearless_simd::prelude::*;
use std::ops::Range;

/// The time per row grows with the square of the number of functions.
const MOST_FUNCTIONS: f64 = 80.0;
/// A category of more labels gets fixed effects, as its indicators' products would use up the budget.
const MOST_INDICATORS: usize = 4;
/// For a lone column, for one of several, and for an index.
const MOST_BUMPS: [usize; 3] = [28, 13, 7];

/// A conditioning column, one label's indicator, or an index: a fit of x or y on all of those.
pub struct Variable {
    pub ranks: Ranks,
    pub scores: Vec<f64>,
    pub values: Vec<f64>,
    /// Which column it comes from. Indicators of one category have no products.
    source: usize,
    /// The distance between its bumps, in normal scores, if it has any.
    pub spacing: f64,
    /// How many functions its curve has.
    pub functions: usize,
}

impl Variable {
    pub fn new(values: Vec<f64>, source: usize) -> Result<Self> {
        let ranks = Ranks::new(&values)?;
        Ok(Self {
            scores: ranks.normal_scores()?,
            ranks,
            values,
            source,
            spacing: f64::INFINITY,
            functions: 0,
        })
    }

    pub fn distinct(&self) -> usize {
        self.ranks.ends.len()
    }

    /// The score of the row that has this many before it.
    pub fn score_at(&self, position: usize) -> f64 {
        self.scores[self.ranks.order[position] as usize]
    }
}

/// The rows from `position` on, in a variable's order.
#[derive(Clone, Copy, PartialEq)]
pub struct Step {
    pub variable: usize,
    pub position: usize,
}

#[derive(PartialEq)]
enum Term {
    Constant,
    Line(usize),
    Product(usize, usize),
    Step(Step),
    /// A line, or another step, on one side of a step only.
    LineAfter(Step, usize),
    StepAfter(Step, Step),
    /// Gaussian bumps in a variable's scores, from the centre of the first.
    Bumps {
        variable: usize,
        count: usize,
        first: f64,
    },
    /// All of `Basis::monomials`.
    Monomials,
}

/// A product of the bent scores of some variables.
struct Monomial {
    factors: Vec<usize>,
    /// The earlier one that has all its factors but the last, if there is one.
    parent: Option<usize>,
}

pub struct Basis {
    pub variables: Vec<Variable>,
    pub effects: Option<FixedEffects>,
    pub width: usize,
    /// The first functions are the constant and the lines.
    pub lines: usize,
    terms: Vec<Term>,
    monomials: Vec<Monomial>,
    /// Those that the data called for.
    found_steps: Vec<Step>,
    has_every_product: bool,
    /// About how many functions the rows can afford.
    budget: usize,
}

impl Basis {
    /// `None` if no column varies.
    pub fn new(given: &[Column], rows: usize) -> Result<Option<Self>> {
        // Beside fixed effects, even a small category is best one of them, as they can be crossed.
        let has_large = given.iter().any(|column| column.labels() > MOST_INDICATORS);
        let (effects, columns) = FixedEffects::split(given, if has_large { 2 } else { MOST_INDICATORS })?;
        let variables = parallel::map(columns.len(), 30 * rows, |source| match columns[source] {
            column if column.scale.is_category => {
                Groups::new(column)?.indicators().map(|values| Variable::new(values?, source)).collect()
            }
            column => Ok(vec![Variable::new(column.standardized()?, source)?]),
        })?;
        let variables = Vec::from_iter(variables.into_iter().flatten().filter(|own| own.distinct() > 1));
        let (count, absorbed) = (variables.len(), effects.as_ref().map_or(0, |effects| effects.rank));
        if count + absorbed == 0 {
            return Ok(None);
        }
        let free = rows.saturating_sub(absorbed) as f64;
        let budget = (0.85 * (free / 5.0).min(4.0 * free.powf(0.45))).min(MOST_FUNCTIONS) as usize;
        let (terms, monomials, found_steps) = Default::default();
        let mut basis = Self {
            variables,
            effects,
            width: 0,
            lines: 1 + count,
            terms,
            monomials,
            found_steps,
            has_every_product: true,
            budget,
        };
        basis.add(Term::Constant);
        (0..count).for_each(|variable| basis.add(Term::Line(variable)));
        basis.add_curves();
        basis.add_products();
        basis.add_monomials();
        Ok(Some(basis))
    }

    fn add(&mut self, term: Term) {
        self.width += self.width_of(&term);
        self.terms.push(term);
    }

    fn width_of(&self, term: &Term) -> usize {
        match term {
            Term::Bumps { count, .. } => *count,
            Term::Monomials => self.monomials.len(),
            _ => 1,
        }
    }

    /// The conditioning columns' variables, without the indexes.
    pub fn columns(&self) -> &[Variable] {
        &self.variables[..self.lines - 1]
    }

    /// A step in a column may switch the other columns' effects too.
    pub fn add_step(&mut self, step: Step) {
        if self.terms.contains(&Term::Step(step)) {
            return;
        }
        self.add(Term::Step(step));
        let (columns, mut products) = (self.columns().len(), Vec::new());
        if step.variable < columns && 12 * (columns - 1) <= self.budget {
            let is_other = |variable: usize| variable != step.variable && variable < columns;
            products.extend(
                (0..columns).filter(|&other| is_other(other)).map(|other| Term::LineAfter(step, other)),
            );
            let earlier = self.found_steps.iter().filter(|other| is_other(other.variable));
            products.extend(earlier.map(|&other| Term::StepAfter(step, other)));
        }
        products.into_iter().for_each(|term| self.add(term));
        self.found_steps.push(step);
    }

    /// Where the budget had no room for every product, adds those that both `residuals` follow.
    pub fn add_shared_products(&mut self, residuals: [&[f64]; 2]) -> Result<()> {
        if self.has_every_product {
            return Ok(());
        }
        let columns = Vec::from_iter(self.columns().iter().map(|column| column.values.as_slice()));
        let room = (residuals[0].len() / 2).saturating_sub(self.width).min(self.budget);
        for product in shared_products(&columns, residuals)?.into_iter().take(room) {
            let term = Term::Product(product.columns.0, product.columns.1);
            if !self.terms.contains(&term) {
                self.add(term);
            }
        }
        Ok(())
    }

    pub fn has_several_columns(&self) -> bool {
        let sources = self.variables.chunk_by(|a, b| a.source == b.source).count();
        sources + self.effects.as_ref().map_or(0, |effects| effects.categories.len()) > 1
    }

    /// Causes that add up and then pass through a curve, as into a coin or a count, leave a curve in the fit.
    pub fn add_index(&mut self, index: Variable) {
        self.variables.push(index);
        self.add_curve(self.variables.len() - 1, (self.budget / 8).min(MOST_BUMPS[2]));
    }

    fn add_curves(&mut self) {
        let curved =
            Vec::from_iter((0..self.variables.len()).filter(|&own| self.variables[own].distinct() > 2));
        let each = (self.budget / 2 / curved.len().max(1)).min(MOST_BUMPS[usize::from(curved.len() > 1)]);
        curved.into_iter().for_each(|variable| self.add_curve(variable, each));
    }

    /// A mean for each value if `count` functions allow that, and otherwise bumps.
    fn add_curve(&mut self, variable: usize, count: usize) {
        let own = &mut self.variables[variable];
        own.functions = count;
        if own.distinct() <= count + 2 {
            let starts = own.ranks.ends[..own.distinct() - 1].to_vec();
            starts
                .iter()
                .for_each(|&start| self.add(Term::Step(Step { variable, position: start as usize })));
        } else if count > 0 {
            let reach = 1.1 + 0.13 * count as f64;
            let (low, high) = (own.score_at(0).max(-reach), own.score_at(own.scores.len() - 1).min(reach));
            own.spacing = (high - low) / count as f64;
            let first = low + own.spacing / 2.0;
            self.add(Term::Bumps { variable, count, first });
        }
    }

    /// Of two variables as they are: all pairs, or only the squares, as far as the budget allows.
    fn add_products(&mut self) {
        let variables = &self.variables;
        let mut pairs = Vec::from_iter((0..variables.len()).flat_map(|i| (0..=i).map(move |j| (j, i))));
        pairs.retain(|&(i, j)| {
            if i == j { variables[i].distinct() > 2 } else { variables[i].source != variables[j].source }
        });
        if pairs.len() > self.budget {
            self.has_every_product = false;
            pairs.retain(|(i, j)| i == j && 3 * variables.len() < self.budget);
        }
        pairs.into_iter().for_each(|(i, j)| self.add(Term::Product(i, j)));
    }

    /// Whole degrees, while they fit the budget. Powers of one variable are left to its curve.
    fn add_monomials(&mut self) {
        let variables = &self.variables;
        let mut last = Vec::from_iter((0..variables.len()).map(|variable| vec![variable]));
        let room = (self.budget + self.budget / 8).saturating_sub(self.width);
        for _degree in 2..=7 {
            let mut next = Vec::new();
            for factors in &last {
                let adds_something = |&new: &usize| {
                    let power = factors.iter().filter(|&&old| variables[old].source == variables[new].source);
                    power.count() + 1 < variables[new].distinct()
                };
                let later = factors[factors.len() - 1]..variables.len();
                next.extend(later.filter(adds_something).map(|new| [factors, &[new][..]].concat()));
            }
            let mixed = next.iter().filter(|factors| factors[0] != factors[factors.len() - 1]);
            if self.monomials.len() + mixed.clone().count() > room {
                break;
            }
            for factors in mixed.cloned() {
                let parent =
                    self.monomials.iter().position(|own| own.factors == factors[..factors.len() - 1]);
                self.monomials.push(Monomial { factors, parent });
            }
            last = next;
        }
        if !self.monomials.is_empty() {
            self.add(Term::Monomials);
        }
    }

    #[inline(always)]
    fn after(&self, step: Step, rows: Range<usize>) -> Strip {
        let own = &self.variables[step.variable];
        let cut = own.score_at(step.position);
        Strip::of(&own.scores[rows]).map(|score| f64::from(score >= cut))
    }

    /// Writes the functions' values in these rows to the first strips.
    pub fn fill(&self, rows: Range<usize>, mut strips: &mut [Strip]) {
        let values = |variable: usize| &self.variables[variable].values[rows.clone()];
        let scores = |variable: usize| &self.variables[variable].scores[rows.clone()];
        vectorized!(|simd| for term in &self.terms {
            let own =
                strips.split_off_mut(..self.width_of(term)).expect("there is a strip for each function");
            match *term {
                Term::Constant => own[0].0.fill(1.0),
                Term::Line(variable) => own[0].copy(values(variable)),
                Term::Product(i, j) => own[0].set_product(&Strip::of(values(i)), &Strip::of(values(j))),
                Term::Step(step) => own[0] = self.after(step, rows.clone()),
                Term::LineAfter(step, line) => {
                    own[0].set_product(&self.after(step, rows.clone()), &Strip::of(values(line)))
                }
                Term::StepAfter(step, other) => {
                    own[0].set_product(&self.after(step, rows.clone()), &self.after(other, rows.clone()))
                }
                Term::Bumps { variable, first, .. } => {
                    let per_step = self.variables[variable].spacing.recip();
                    fill_bumps(
                        simd,
                        &Strip::of(scores(variable)).map(|score| (score - first) * per_step),
                        own,
                    );
                }
                Term::Monomials => {
                    let mut bent = Vec::with_capacity(self.lines);
                    for variable in 0..self.columns().len() {
                        bent.push(Strip::of(scores(variable)).map(|score| bend(score, 2.45)));
                    }
                    fill_monomials(&self.monomials, &bent, own);
                }
            }
        });
    }
}

#[inline(always)]
fn fill_monomials(monomials: &[Monomial], bent: &[Strip], strips: &mut [Strip]) {
    for (place, Monomial { factors, parent }) in monomials.iter().enumerate() {
        let (earlier, [strip, ..]) = strips.split_at_mut(place) else { unreachable!("each has a strip") };
        let (first, rest) = match parent {
            Some(parent) => (&earlier[*parent], &factors[factors.len() - 1..]),
            None => (&bent[factors[0]], &factors[1..]),
        };
        strip.set_product(first, &bent[rest[0]]);
        for &factor in &rest[1..] {
            strip.0.iter_mut().zip(&bent[factor].0).for_each(|(product, value)| *product *= value);
        }
    }
}

/// Gaussian bumps of width 1 at the places 0, 1, 2 and so on.
#[inline(always)]
fn fill_bumps<S: Simd>(simd: S, places: &Strip, strips: &mut [Strip]) {
    let last = strips.len() as f64 - 1.0;
    // Each bump is the one before times a ratio, and each ratio the one before over e.
    for (index, block) in places.0.as_chunks::<LANES>().0.iter().enumerate() {
        let distance = load(simd, block).max(-6.0).min(last + 6.0);
        let (mut bump, mut ratio) =
            (exp(simd, distance * distance * -0.5), exp(simd, distance - 40.5) * 40f64.exp());
        for strip in &mut *strips {
            // Far from its centre a bump is constant, as products of tiny numbers are slow.
            bump.max(1e-40).store_array(&mut strip.0.as_chunks_mut().0[index]);
            (bump, ratio) = (bump * ratio, ratio * (-1f64).exp());
        }
    }
}
