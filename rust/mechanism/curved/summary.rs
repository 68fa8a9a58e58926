//! What a fit says of its edges.

use super::basis::VALUE;
use super::choice::Form;
use super::regression::{Regression, Source};
use super::{Curves, Fit, Scale, Term};
use crate::runtime::Result;

impl Curves {
    /// With those that what is given used up.
    pub fn whole_rows(&self, fit: &Fit) -> f64 {
        (self.n - self.mechanisms.gaps_among(fit.node, &fit.parents()).len()) as f64
    }

    /// Whether the node's value, or the index of its law, is no line in this parent.
    pub fn is_curved(&self, fit: &Fit, term: &Term) -> bool {
        let (parent, is_continuous) =
            (&self.variables[term.parent], self.mechanisms.levels(fit.node).is_none());
        let can_bend = !parent.placed.is_category() && parent.size > VALUE + 1;
        can_bend && (term.functions != self.line(term.parent) || is_continuous && fit.scale != Scale::Values)
    }

    /// Per term, the node's mean slope in the parent, in the units of `table`. NaN for a category.
    pub fn average_slopes(&self, fit: &Fit) -> Result<Vec<f64>> {
        let (node, parents) = (&self.variables[fit.node], fit.parents());
        let gaps = self.mechanisms.gaps_among(fit.node, &parents);
        let (rows, mut candidates) =
            (self.rows(fit.node, &gaps)?, self.candidates(fit.node, Scale::Values, &parents, None));
        for (term, (_, forms)) in fit.terms.iter().zip(&mut candidates) {
            if !self.is_curved(fit, term) {
                *forms = vec![Form::free(self.line(term.parent))];
            }
        }
        let response = (Source::Mean(node), node.response_functions(Scale::Values));
        let found = Regression::new(&candidates, response, rows.marks(), rows.sizes)?;
        let slope = |(&parent, slopes): (&usize, &Vec<f64>)| {
            let unit = |own: usize| {
                self.variables[own].basis.axis().map_or(f64::NAN, |axis| axis.spread / self.units[own])
            };
            Ok(self.variables[parent].basis.average_slope(slopes)? * unit(fit.node) / unit(parent))
        };
        parents.iter().zip(&found.slopes).map(slope).collect()
    }
}
