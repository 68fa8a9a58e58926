//! The final equation of a node whose parents are chosen, in a form that applies to any rows.

use super::basis::{Basis, legendre};
use super::column::stored;
use super::continuous::{Continuous, Squeeze, WIDEST};
use super::regression::{Regression, Source};
use super::scale::{Logarithm, Scale};
use super::{Curves, Fit};
use crate::data::{Column, without};
use crate::mechanism::{Draw, Law, Mechanism};
use crate::regression::Batch;
use crate::runtime::{Result, memory};
use ndarray::{Array2, ArrayView1};
use std::ops::Range;
use std::sync::Arc;

/// Functions of some parents' cells.
#[derive(Default)]
pub struct Shapes(Vec<Shape>);

struct Shape {
    parent: usize,
    basis: Arc<Basis>,
    functions: Range<usize>,
    role: Role,
}

enum Role {
    Mean,
    Spread,
    /// With this other parent's line.
    Product(usize, Arc<Basis>),
}

impl Shapes {
    /// The parent of each function.
    pub fn owners(&self) -> Vec<usize> {
        self.0.iter().flat_map(|shape| shape.functions.clone().map(|_| shape.parent)).collect()
    }

    /// `cells` gives a parent's, as they were read. A missing one stands at its column's centre.
    pub fn regressors<'a>(&self, cells: impl Fn(usize) -> ArrayView1<'a, f64>) -> Result<Vec<Vec<f64>>> {
        let mut all = Vec::new();
        for Shape { parent, basis, functions, role } in &self.0 {
            let placed = basis.place(cells(*parent))?;
            let (n, wanted) = (placed.values.len(), functions.clone());
            all.extend(match role {
                Role::Spread => stored(n, wanted, |rows, out| placed.fill_spread(rows, out))?,
                Role::Product(other, basis) => {
                    let other = basis.place(cells(*other))?;
                    stored(n, wanted, |rows, out| placed.fill_products(&other, rows, out))?
                }
                Role::Mean => {
                    let mut own = stored(n, wanted.clone(), |rows, out| placed.fill(rows, out))?;
                    if let Some(axis) = basis.axis() {
                        axis.extend(&placed.values, wanted, &mut own)?;
                    }
                    own
                }
            });
        }
        Ok(all)
    }
}

pub struct CurvedEquation {
    pub shapes: Shapes,
    /// Of a continuous node. Its index has the mean and the spread's logarithm, and its slopes are on the
    /// shapes. A discrete node's law takes the shapes as further regressors, beside the parents' lines.
    pub mechanism: Option<Mechanism>,
    /// Per fitted row, the mean with what is given and the constant in it; or NaN.
    pub means: Vec<f64>,
}

struct LocationScale {
    basis: Arc<Basis>,
    scale: Scale,
    logarithm: Logarithm,
    /// What the spread's logarithm has beside the index: a constant, and polynomials in the squeezed mean.
    constant: f64,
    by_mean: Option<(Squeeze, [f64; 2])>,
    /// The noise's mean and standard deviation.
    moments: (f64, f64),
}

impl LocationScale {
    fn spread(&self, index: &[f64]) -> f64 {
        let by_mean = self.by_mean.map_or(0.0, |(squeeze, slopes)| {
            let mut out = [Batch::ZEROS; 2];
            legendre(&[squeeze.apply(index[0])], &mut out);
            slopes[0] * out[0].0[0] + slopes[1] * out[1].0[0]
        });
        (self.constant + index[1] + by_mean).clamp(-WIDEST, WIDEST).exp()
    }
}

impl Law for LocationScale {
    fn noise(&self, index: &[f64], value: f64, _: Draw, noise: &mut [f64]) {
        let axis = self.basis.axis().expect("the node is continuous");
        let value = (value - axis.centre) / axis.spread;
        let response = match self.scale {
            Scale::Values => value,
            Scale::Scores => axis.score(value),
            Scale::Logarithms => self.logarithm.apply(value),
        };
        noise[0] = ((response - index[0]) / self.spread(index) - self.moments.0) / self.moments.1;
    }

    fn value(&self, index: &[f64], noise: &[f64]) -> f64 {
        let axis = self.basis.axis().expect("the node is continuous");
        let response = index[0] + self.spread(index) * (self.moments.0 + self.moments.1 * noise[0]);
        let value = match self.scale {
            Scale::Values => response,
            Scale::Scores => axis.value(response),
            Scale::Logarithms => self.logarithm.invert(response),
        };
        axis.centre + axis.spread * value
    }

    fn any_noise(&self, _: Draw, noise: &mut [f64]) {
        noise[0] = 0.0;
    }
}

impl Curves {
    /// On the best of the node's scales.
    pub fn best_fit(&self, table: &[&[f64]], node: usize, parents: &[usize]) -> Result<Fit> {
        let gaps = self.mechanisms.gaps_among(node, parents);
        let fits = self.scales(node).iter().map(|&scale| self.fit(table, node, scale, parents, None, &gaps));
        let best = fits.collect::<Result<Vec<_>>>()?.into_iter().max_by(|a, b| a.gain.total_cmp(&b.gain));
        Ok(best.expect("each node has a scale"))
    }

    fn shape(&self, parent: usize, functions: Range<usize>, role: Role) -> Shape {
        Shape { parent, basis: self.variables[parent].basis.clone(), functions, role }
    }

    /// None if lines and one spread will do.
    pub fn equation(&self, fit: &Fit) -> Result<Option<CurvedEquation>> {
        let (node, parents) = (fit.node, fit.parents());
        if self.mechanisms.levels(node).is_some() {
            let beyond_lines =
                fit.terms.iter().map(|term| self.shape(term.parent, self.beyond_line(term), Role::Mean));
            let shapes = Shapes(beyond_lines.filter(|shape| !shape.functions.is_empty()).collect());
            return Ok((!shapes.0.is_empty()).then_some(CurvedEquation {
                shapes,
                mechanism: None,
                means: Vec::new(),
            }));
        }
        if fit.scale == Scale::Values
            && !fit.has_more
            && !fit.terms.iter().any(|term| self.is_curved(fit, term))
        {
            return Ok(None);
        }
        let gaps = self.mechanisms.gaps_among(node, &parents);
        let rows = self.rows(node, &gaps)?;
        let Continuous { mean, products, spread, residual, noise } =
            self.problem(node, fit.scale, &parents, None, &rows).fit(None)?;
        let (mut shapes, mut slopes) = (Shapes::default(), Vec::new());
        let by_mean = parents.iter().map(|&parent| (parent, Role::Mean));
        let basis = |place: usize| self.variables[parents[place]].basis.clone();
        let by_products = products.iter().map(|&[a, b]| (parents[a], Role::Product(parents[b], basis(b))));
        let by_spread = spread
            .iter()
            .flat_map(|own| parents.iter().map(|&parent| (parent, Role::Spread)).zip(&own.fit.slopes));
        for ((parent, role), own) in by_mean.chain(by_products).zip(&mean.slopes).chain(by_spread) {
            let is_for_spread = matches!(role, Role::Spread);
            slopes.extend(own.iter().map(|&slope| if is_for_spread { [0.0, slope] } else { [slope, 0.0] }));
            shapes.0.extend((!own.is_empty()).then(|| self.shape(parent, 0..own.len(), role)));
        }
        let law = LocationScale {
            basis: self.variables[node].basis.clone(),
            scale: fit.scale,
            logarithm: self.variables[node].logarithm,
            constant: spread.as_ref().map_or(0.0, |own| own.fit.constant),
            by_mean: spread.map(|own| {
                let slopes = &own.fit.slopes[parents.len()];
                (own.squeeze, [0, 1].map(|degree| slopes.get(degree).copied().unwrap_or(0.0)))
            }),
            moments: Column::new(&without(noise[..].into(), &gaps)?)?.scale.raw_moments(),
        };
        let plain = self.variables[node].plain(fit.scale).iter();
        let mut means = memory::collect(plain.zip(residual).map(|(value, left)| value - left))?;
        gaps.iter().for_each(|&row| means[row] = f64::NAN);
        let mechanism =
            Mechanism { law: Box::new(law), slopes: Array2::from(slopes), gain: fit.gain / fit.rows };
        Ok(Some(CurvedEquation { shapes, mechanism: Some(mechanism), means }))
    }

    /// Those that least squares calls for in the node's mean, in its own units. A line is a shape too.
    pub fn shapes_of_mean(&self, node: usize, parents: &[usize]) -> Result<Shapes> {
        let (own, gaps) = (&self.variables[node], self.mechanisms.gaps_among(node, parents));
        let (rows, response) =
            (self.rows(node, &gaps)?, (Source::Mean(own), own.response_functions(Scale::Values)));
        let found = Regression::new(
            &self.candidates(node, Scale::Values, parents, None),
            response,
            rows.marks(),
            rows.sizes,
        )?;
        let shapes = parents
            .iter()
            .zip(found.chosen)
            .map(|(&parent, form)| self.shape(parent, form.functions, Role::Mean));
        Ok(Shapes(shapes.collect()))
    }
}
