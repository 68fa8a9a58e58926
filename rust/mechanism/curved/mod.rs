//! Equations with curves, a spread that changes, and a node on one of several scales.
//!
//! As in `Mechanisms`, a call takes the standardised columns, less what is given, as `table`.

mod basis;
mod choice;
mod column;
mod continuous;
mod discrete;
mod entropy;
mod equation;
mod proposals;
mod regression;
mod scale;
mod summary;

pub use choice::Penalties;
pub use equation::{CurvedEquation, Shapes};
pub use proposals::{Proposal, Proposals};
pub use scale::Scale;

use super::outcome::LeastSquares;
use super::{Mechanisms, Noise};
use crate::data::Column;
use crate::runtime::{Result, parallel};
use basis::{CURVE_ENDS, SCORE, VALUE};
use choice::Form;
use column::{Cells, Variable};
use continuous::{Problem, Rows};
use ndarray::ArrayView1;
use regression::{Candidate, Regression, Source};
use std::ops::Range;
use std::sync::Arc;

/// A curve gets no more functions than one for this many rows, and than the table has room for in all.
const ROWS_PER_FUNCTION: usize = 10;
const MOST_FUNCTIONS: usize = 3600;
/// A parameter must also explain this share of the noise's variance. No curve is exact, and on many rows other
/// columns would come in to make up for what it misses.
const LEAST_SHARE: f64 = 5e-4;
/// What the other of its two lines costs, if a parent is skewed. At the full price of a parameter, a skewed
/// cause of several nodes would do better as their effect, which pays for its scale once.
const EITHER_LINE: f64 = 2.0;

pub struct Curves {
    pub mechanisms: Arc<Mechanisms>,
    pub penalties: Penalties,
    variables: Vec<Variable>,
    /// Per node, what 1 in `table` is in the data's own units.
    units: Vec<f64>,
    n: usize,
}

/// A parent, and the run of its functions that it enters by.
#[derive(Clone)]
pub struct Term {
    pub parent: usize,
    pub functions: Range<usize>,
    /// Twice the log-likelihood that dropping it would lose, in the mean and the spread; and the parameters
    /// and penalties, beyond the edge's own, that it would save.
    pub loss: f64,
    pub parameters: usize,
    pub cost: f64,
}

#[derive(Clone)]
pub struct Fit {
    pub node: usize,
    pub scale: Scale,
    pub terms: Vec<Term>,
    /// Whether it has a product, or a spread that changes.
    pub has_more: bool,
    /// Twice the log-likelihood that the equation adds on its own rows, less all penalties but the edges'.
    pub gain: f64,
    pub rows: f64,
}

impl Curves {
    /// `cells` are the nodes' columns as they were read. A node that is `causeless` will never be fitted.
    pub fn new(
        table: &[&[f64]],
        mechanisms: Arc<Mechanisms>,
        cells: &[ArrayView1<f64>],
        units: &[f64],
        given: &[Column],
        causeless: &[usize],
        edge: f64,
    ) -> Result<Self> {
        let (n, size, rows) = (table[0].len(), cells.len(), mechanisms.moments.rows);
        let room = (rows as usize / ROWS_PER_FUNCTION).min(MOST_FUNCTIONS / size);
        let most = CURVE_ENDS.into_iter().rfind(|&end| end <= room).unwrap_or(CURVE_ENDS[0]);
        let variables = parallel::map(size, 5000 + 50 * n, |node| {
            let width = mechanisms.moments.columns[node].len();
            let own = Cells {
                cells: cells[node].view(),
                gaps: &mechanisms.gaps_among(node, &[]),
                labels: (width > 1).then_some(width + 1),
                is_discrete: mechanisms.levels(node).is_some(),
                may_be_effect: !causeless.contains(&node),
            };
            Variable::new(own, given, most, || mechanisms.seeds(table, node))
        })?;
        let slack = LEAST_SHARE * rows;
        let penalties = Penalties {
            edge: edge + slack,
            parameter: rows.max(2.0).ln() + slack,
            curve: (size.max(2) as f64).ln(),
        };
        Ok(Self { mechanisms, penalties, variables, units: units.to_vec(), n })
    }

    pub fn scales(&self, node: usize) -> &[Scale] {
        &self.variables[node].scales
    }

    /// Those that a parent can take, if it has `size` of its functions.
    fn forms(&self, node: usize, scale: Scale, parent: usize, size: usize) -> Vec<Form> {
        let own = &self.variables[parent];
        if own.placed.is_category() {
            return vec![Form::free(0..own.size)];
        }
        let (is_straight, is_discrete) =
            (own.scales == [Scale::Values], self.mechanisms.levels(node).is_some());
        let line = if is_straight || is_discrete { VALUE } else { scale.line() };
        let other = if own.is_skewed { EITHER_LINE } else { self.penalties.parameter };
        let mut forms =
            self.penalties.forms(size, (line, other), self.mechanisms.moments.columns[node].len());
        forms.retain(|form| !is_straight || form.functions.start != SCORE);
        forms
    }

    /// Each parent with the functions up to `sizes`, or with all.
    fn candidates(
        &self,
        node: usize,
        scale: Scale,
        parents: &[usize],
        sizes: Option<&[usize]>,
    ) -> Vec<Candidate<'_>> {
        let candidate = |(place, &parent): (usize, &usize)| {
            let own = &self.variables[parent];
            let size = sizes.map_or(own.size, |sizes| sizes[place].max(VALUE + 1));
            (Source::Mean(own), self.forms(node, scale, parent, size))
        };
        parents.iter().enumerate().map(candidate).collect()
    }

    fn rows<'a>(&self, node: usize, gaps: &'a [usize]) -> Result<Rows<'a>> {
        Rows::new(self.n, gaps, self.mechanisms.outcome(node).given_rank as f64 / self.n as f64)
    }

    fn problem<'a>(
        &'a self,
        node: usize,
        scale: Scale,
        parents: &[usize],
        sizes: Option<&[usize]>,
        rows: &'a Rows,
    ) -> Problem<'a> {
        Problem {
            node: &self.variables[node],
            scale,
            parents: parents.iter().map(|&parent| &self.variables[parent]).collect(),
            candidates: self.candidates(node, scale, parents, sizes),
            rows,
            penalties: self.penalties,
        }
    }

    /// On all rows but the `gaps`. The `parents` are in rising order, and use no more functions than are `proposed`.
    pub fn fit(
        &self,
        table: &[&[f64]],
        node: usize,
        scale: Scale,
        parents: &[usize],
        proposed: Option<&Proposal>,
        gaps: &[usize],
    ) -> Result<Fit> {
        let (rows, mechanisms) = (self.rows(node, gaps)?, &self.mechanisms);
        let line = |&parent: &usize| Term {
            parent,
            functions: self.line(parent),
            loss: 0.0,
            parameters: 1,
            cost: 0.0,
        };
        let mut fit = Fit {
            node,
            scale,
            terms: parents.iter().map(line).collect(),
            has_more: false,
            gain: 0.0,
            rows: rows.sizes.1,
        };
        let is_discrete = mechanisms.levels(node).is_some();
        let is_alone = parents.is_empty() && (is_discrete || mechanisms.outcome(node).given_rank == 0);
        if is_alone || rows.sizes.1 < (2 * parents.len() + 6) as f64 {
            return Ok(fit);
        }
        let sizes = proposed.map(|own| Vec::from_iter(own.mean.slopes.iter().map(Vec::len)));
        let mut problem = self.problem(node, scale, parents, sizes.as_deref(), &rows);
        let known = proposed.map(|own| &own.mean).filter(|_| gaps.is_empty() && scale == scale.guide());
        if is_discrete {
            return self.fit_discrete(table, fit, problem, known);
        }
        let found = problem.fit(known)?;
        fit.terms = terms_of(parents, &found.mean);
        fit.gain =
            problem.gain(&found, gaps.len() == mechanisms.gaps_among(node, &[]).len())? - found.mean.cost();
        for (places, form) in found.products.iter().zip(&found.mean.chosen[parents.len()..]) {
            fit.has_more |= !form.used.is_empty();
            places.iter().for_each(|&place| fit.terms[place].add(form));
        }
        if let Some(spread) = &found.spread {
            fit.has_more = true;
            fit.gain -= spread.fit.cost() + self.penalties.curve;
            fit.terms.iter_mut().zip(&spread.fit.chosen).for_each(|(term, form)| term.add(form));
        }
        if scale != Scale::Values {
            fit.gain -= self.penalties.edge;
        }
        Ok(fit)
    }

    /// The functions of a plain edge from it.
    fn line(&self, parent: usize) -> Range<usize> {
        self.variables[parent].response_functions(Scale::Values)
    }

    pub fn noise(&self, table: &[&[f64]], fit: &Fit) -> Result<Noise> {
        let (node, parents, mechanisms) = (fit.node, fit.parents(), &self.mechanisms);
        let gaps = mechanisms.gaps_among(node, &parents);
        let values = if mechanisms.levels(node).is_some() {
            let noise =
                |own: &LeastSquares| mechanisms.outcome(node).noise(own, || mechanisms.seeds(table, node));
            self.with_least_squares(table, node, &fit.terms, &gaps, noise)?
        } else {
            let rows = self.rows(node, &gaps)?;
            let mut values =
                self.problem(node, fit.scale, &parents, Some(&fit.sizes()), &rows).fit(None)?.noise;
            gaps.iter().for_each(|&row| values[row] = f64::NAN);
            values
        };
        Ok(Noise { values, is_fitted: !parents.is_empty() })
    }
}

impl Term {
    fn add(&mut self, form: &choice::Chosen) {
        self.loss += form.loss;
        self.cost += form.cost;
        self.parameters += form.used.len();
    }
}

impl Fit {
    pub fn parents(&self) -> Vec<usize> {
        self.terms.iter().map(|term| term.parent).collect()
    }

    fn sizes(&self) -> Vec<usize> {
        self.terms.iter().map(|term| term.functions.end).collect()
    }
}

fn terms_of(parents: &[usize], fit: &Regression) -> Vec<Term> {
    let term = |(&parent, form): (&usize, &choice::Chosen)| Term {
        parent,
        functions: form.functions.clone(),
        loss: form.loss,
        parameters: form.used.len(),
        cost: form.cost,
    };
    parents.iter().zip(&fit.chosen).map(term).collect()
}
