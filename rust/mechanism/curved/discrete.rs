//! A node with few values keeps its own law, and gets curves in that law's index.

use super::basis::VALUE;
use super::continuous::Problem;
use super::regression::{Regression, Source};
use super::{Curves, Fit, Term, terms_of};
use crate::mechanism::Regressor;
use crate::mechanism::outcome::LeastSquares;
use crate::runtime::Result;
use std::ops::Range;

impl Curves {
    pub(super) fn beyond_line(&self, Term { parent, functions, .. }: &Term) -> Range<usize> {
        let line = self.line(*parent);
        if functions.start == line.start { line.end..functions.end } else { functions.clone() }
    }

    /// Least squares proposes the forms. A link bends the mean too, so lines are tried beside its curves.
    pub(super) fn fit_discrete(
        &self,
        table: &[&[f64]],
        mut best: Fit,
        mut problem: Problem,
        mut known: Option<&Regression>,
    ) -> Result<Fit> {
        let (parents, rows) = (best.parents(), problem.rows);
        let response = (Source::Mean(problem.node), problem.node.response_functions(best.scale));
        let mut tried = Vec::new();
        best.gain = f64::NEG_INFINITY;
        for round in 0..3 {
            for (&parent, (_, forms)) in parents.iter().zip(&mut problem.candidates) {
                let line = self.line(parent);
                forms.retain(|form| {
                    round == 0 || form.functions == line || round == 1 && form.functions.len() == 1
                });
            }
            let fresh = || Regression::new(&problem.candidates, response.clone(), rows.marks(), rows.sizes);
            let found = known.take().map_or_else(fresh, |own| Ok(own.clone()))?;
            let (terms, functions) = (
                terms_of(&parents, &found),
                Vec::from_iter(found.chosen.iter().map(|own| own.functions.clone())),
            );
            if tried.contains(&functions) {
                continue;
            }
            let is_plain = terms.iter().all(|term| term.functions == self.line(term.parent));
            let outcome = self.mechanisms.outcome(best.node);
            let per_row =
                self.with_least_squares(table, best.node, &terms, rows.gaps, |fit| {
                    match &outcome.discrete {
                        Some(discrete) if !is_plain => Ok(discrete.fit(fit)?.map_or(0.0, |own| own.gain)),
                        _ => Ok(outcome.fit(fit)?.0.gain),
                    }
                })?;
            if let gain = per_row * rows.sizes.1 - found.cost()
                && gain > best.gain
            {
                (best.gain, best.terms) = (gain, terms);
            }
            if is_plain {
                break;
            }
            tried.push(functions);
        }
        // Turned round, an edge from a skewed parent would pay for its scale. Labels with no order fit either
        // way, so they pay the same, or each treatment would pass for the effect of its outcome.
        let is_unordered = problem.node.size <= VALUE + 1 || problem.node.placed.is_category();
        if is_unordered && problem.parents.iter().any(|parent| parent.scales.len() > 1) {
            best.gain -= self.penalties.edge;
        }
        Ok(best)
    }

    /// The linear fit that a law for few values starts from, with the terms' other functions at no slope.
    pub(super) fn with_least_squares<T>(
        &self,
        table: &[&[f64]],
        node: usize,
        terms: &[Term],
        gaps: &[usize],
        work: impl FnOnce(&LeastSquares) -> Result<T>,
    ) -> Result<T> {
        let (mut lines, mut more) = (Vec::new(), Vec::new());
        for term in terms {
            lines.extend((term.functions.start == self.line(term.parent).start).then_some(term.parent));
            if !self.beyond_line(term).is_empty() {
                more.extend(self.variables[term.parent].functions(self.beyond_line(term))?);
            }
        }
        let family = self.mechanisms.moments.family(node, lines)?;
        let mut fit = self.mechanisms.least_squares(table, &family, gaps.to_vec());
        fit.regressors.extend(more.iter().map(|values| Regressor::Numbers(values)));
        fit.slopes.extend(more.iter().map(|_| 0.0));
        work(&fit)
    }
}
