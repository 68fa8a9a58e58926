//! On one of its scales, a continuous node is a sum of curves and products, plus noise of any shape times a spread. The
//! spread's logarithm is a sum of curves too: in the parents, and in the node's mean.

use super::choice::{Form, Penalties};
use super::column::Variable;
use super::entropy::deviance;
use super::regression::{Candidate, Regression, Source};
use super::scale::Scale;
use crate::data::without;
use crate::runtime::simd::{bend, dot, exp_each, ln, vectorized};
use crate::runtime::{Result, memory};

/// The spread's logarithm stays this near its mean.
pub const WIDEST: f64 = 3.0;
/// A spread's fit takes this many steps before the mean is fitted again with its weights, and as many after.
const STEPS: usize = 2;
const SPREAD_DEGREE: usize = 3;
/// Products are tried among this many of the strongest parents, and have up to this many functions.
const MOST_FACTORS: usize = 4;
const LARGEST_PRODUCT: usize = 12;

/// The rows of a fit.
pub struct Rows<'a> {
    pub gaps: &'a [usize],
    /// 1 for each row that is no gap; if there are any.
    marks: Option<Vec<f64>>,
    /// How many the table has, and how many the fit is worth.
    pub sizes: (usize, f64),
}

impl<'a> Rows<'a> {
    /// What is given has used up this `share` of them.
    pub fn new(n: usize, gaps: &'a [usize], share: f64) -> Result<Self> {
        let mut marks = (!gaps.is_empty()).then(|| memory::filled(1.0, n)).transpose()?;
        marks.iter_mut().for_each(|marks| gaps.iter().for_each(|&row| marks[row] = 0.0));
        Ok(Self { gaps, marks, sizes: (n, (n - gaps.len()) as f64 * (1.0 - share)) })
    }

    pub fn marks(&self) -> Option<&[f64]> {
        self.marks.as_deref()
    }

    pub fn count(&self) -> f64 {
        (self.sizes.0 - self.gaps.len()) as f64
    }

    fn mean(&self, values: &[f64]) -> f64 {
        self.marks().map_or_else(|| ndarray::aview1(values).sum(), |marks| dot(marks, values)) / self.count()
    }
}

/// The centre and the unit by which a node's mean is squeezed to between -1 and 1.
#[derive(Clone, Copy)]
pub struct Squeeze(f64, f64);

impl Squeeze {
    #[inline(always)]
    pub fn apply(self, mean: f64) -> f64 {
        bend((mean - self.0) * self.1, 1.0)
    }
}

pub struct Spread {
    /// On each parent, and last on the squeezed mean. The forms' losses are those of the first step.
    pub fit: Regression,
    pub squeeze: Squeeze,
    /// Per row.
    logarithms: Vec<f64>,
}

pub struct Continuous {
    /// On each parent, and then on the products of these pairs of them, by their places.
    pub mean: Regression,
    pub products: Vec<[usize; 2]>,
    pub spread: Option<Spread>,
    /// Per row: the response less its mean, and that over its spread.
    pub residual: Vec<f64>,
    pub noise: Vec<f64>,
}

/// What a fit is of.
pub struct Problem<'a> {
    pub node: &'a Variable,
    pub scale: Scale,
    pub parents: Vec<&'a Variable>,
    pub candidates: Vec<Candidate<'a>>,
    pub rows: &'a Rows<'a>,
    pub penalties: Penalties,
}

impl Problem<'_> {
    /// The mean's unweighted fit may be `known`.
    pub fn fit(&mut self, known: Option<&Regression>) -> Result<Continuous> {
        let mut mean = known.map_or_else(|| self.fit_mean(self.rows.marks()), |own| Ok(own.clone()))?;
        let mut residual = self.residual(&mean)?;
        let products = self.add_products(&mean, &residual)?;
        if !products.is_empty() {
            mean = self.fit_mean(self.rows.marks())?;
            residual = self.residual(&mean)?;
        }
        let Some((mut spread, squeezed)) = self.first_spread(&residual)? else {
            return Ok(Continuous {
                mean,
                products,
                spread: None,
                noise: memory::copy(&residual)?,
                residual,
            });
        };
        for _ in 1..STEPS {
            self.improve(&mut spread, &squeezed, &residual)?;
        }
        let mean = self.fit_mean(Some(&self.over_spread(&spread, None)?))?;
        let residual = self.residual(&mean)?;
        for _ in 0..STEPS {
            self.improve(&mut spread, &squeezed, &residual)?;
        }
        let noise = self.over_spread(&spread, Some(&residual))?;
        Ok(Continuous { mean, products, spread: Some(spread), residual, noise })
    }

    /// Twice the log-likelihood that the fit adds on its own rows.
    pub fn gain(&self, Continuous { spread, noise, .. }: &Continuous, has_own_gaps: bool) -> Result<f64> {
        let of = |values: &[f64]| deviance(&mut without(values.into(), self.rows.gaps)?);
        let alone = if has_own_gaps {
            self.node.responses[self.scale as usize].deviance
        } else {
            of(self.node.plain(self.scale))?
        };
        let stretch = spread.as_ref().map_or(0.0, |own| {
            let bounded = Vec::from_iter(own.logarithms.iter().map(|value| value.clamp(-WIDEST, WIDEST)));
            2.0 * self.rows.count() * self.rows.mean(&bounded)
        });
        Ok((alone - of(noise)? - stretch) * self.rows.sizes.1 / self.rows.count())
    }

    fn fit_mean(&self, factors: Option<&[f64]>) -> Result<Regression> {
        let response = Source::Plain(self.node.response(self.scale));
        Regression::new(&self.candidates, (response, 0..1), factors, self.rows.sizes)
    }

    /// Makes candidates of the products that the residual calls for. Without them a treatment whose effect
    /// depends on a baseline fits better with the arrows turned round.
    fn add_products(&mut self, mean: &Regression, residual: &[f64]) -> Result<Vec<[usize; 2]>> {
        let mut factors = Vec::from_iter(0..self.parents.len());
        factors.sort_by(|&a, &b| mean.chosen[b].loss.total_cmp(&mean.chosen[a].loss));
        factors.truncate(MOST_FACTORS);
        let (mut pairs, mut tried) = (Vec::new(), Vec::new());
        for (a, b) in factors.iter().flat_map(|&a| factors.iter().map(move |&b| (a, b))) {
            let (first, second) = (&self.parents[a].placed, &self.parents[b].placed);
            let size = first.product_size(self.parents[a].size);
            if !second.is_category() && (a < b || first.is_category()) && size <= LARGEST_PRODUCT {
                let paid = Form {
                    functions: 0..size,
                    cost: self.penalties.edge,
                    per_function: self.penalties.parameter,
                };
                pairs.push([a, b]);
                tried.push((Source::Product(first, second), vec![Form::free(0..0), paid]));
            }
        }
        if pairs.is_empty() {
            return Ok(pairs);
        }
        let found =
            Regression::new(&tried, (Source::Plain(residual), 0..1), self.rows.marks(), self.rows.sizes)?;
        let wanted = pairs.into_iter().zip(tried).zip(found.chosen).filter(|(_, form)| !form.used.is_empty());
        let (pairs, wanted): (Vec<_>, Vec<_>) = wanted.map(|(own, _)| own).unzip();
        self.candidates.extend(wanted);
        Ok(pairs)
    }

    fn residual(&self, mean: &Regression) -> Result<Vec<f64>> {
        let response = self.node.response(self.scale);
        let mut residual = mean.fitted(&self.candidates, response.len())?;
        vectorized!(|_| residual.iter_mut().zip(response).for_each(|(own, value)| *own = value - *own));
        Ok(residual)
    }

    /// The values, or ones, each over its row's spread. A gap gets 0.
    fn over_spread(&self, spread: &Spread, values: Option<&[f64]>) -> Result<Vec<f64>> {
        let mut found = memory::collect(spread.logarithms.iter().map(|own| -own.clamp(-WIDEST, WIDEST)))?;
        exp_each(&mut found);
        for factors in [values, self.rows.marks()].into_iter().flatten() {
            vectorized!(|_| found.iter_mut().zip(factors).for_each(|(own, factor)| *own *= factor));
        }
        Ok(found)
    }

    /// Each row's size, scaled so that its regression is a Newton step for the spread's logarithm. It grows
    /// as a logarithm does, so that a heavy tail cannot decide the fit.
    fn sizes(&self, mut noise: Vec<f64>) -> Result<Vec<f64>> {
        let mut rates = memory::collect(noise.iter().map(|value| value.abs()))?;
        let per_size = self.rows.mean(&rates).max(1e-12).recip();
        vectorized!(|_| for (value, rate) in noise.iter_mut().zip(&mut rates) {
            let square = 1.0 + (*value * per_size).powi(2);
            (*value, *rate) = (ln(square), 2.0 - 2.0 / square);
        });
        let (mean, per_rate) = (self.rows.mean(&noise), self.rows.mean(&rates).max(0.1).recip());
        vectorized!(|_| noise.iter_mut().for_each(|value| *value = (*value - mean) * per_rate));
        Ok(noise)
    }

    fn spread_sources<'a>(&'a self, squeezed: &'a [f64]) -> impl Iterator<Item = Source<'a>> {
        self.parents.iter().map(|own| Source::Spread(&own.placed)).chain([Source::Polynomials(squeezed)])
    }

    /// With the squeezed mean; or None, if no spread pays its penalty.
    fn first_spread(&self, residual: &[f64]) -> Result<Option<(Spread, Vec<f64>)>> {
        let plain = self.node.plain(self.scale);
        let mut squeezed = memory::collect(plain.iter().zip(residual).map(|(value, own)| value - own))?;
        let centre = self.rows.mean(&squeezed);
        let distance = self.rows.mean(&memory::collect(squeezed.iter().map(|mean| (mean - centre).abs()))?);
        let squeeze = Squeeze(centre, if distance > 1e-9 { 0.5 / distance } else { 0.0 });
        vectorized!(|_| squeezed.iter_mut().for_each(|mean| *mean = squeeze.apply(*mean)));

        let paid = |end: usize| Form { functions: 0..end, cost: 0.0, per_function: self.penalties.parameter };
        let ends = self.parents.iter().map(|own| match own.size {
            size if own.placed.is_category() => vec![size],
            ..3 => vec![1],
            _ => vec![1, SPREAD_DEGREE],
        });
        let forms = ends.chain([vec![1, 2]]).map(|ends| [0].into_iter().chain(ends).map(paid).collect());
        let candidates = Vec::from_iter(self.spread_sources(&squeezed).zip(forms));
        let sizes = self.sizes(memory::copy(residual)?)?;
        let fit =
            Regression::new(&candidates, (Source::Plain(&sizes), 0..1), self.rows.marks(), self.rows.sizes)?;
        let losses: f64 = fit.chosen.iter().map(|form| form.loss).sum();
        if losses < fit.cost() + self.penalties.curve {
            return Ok(None);
        }
        let logarithms = fit.fitted(&candidates, residual.len())?;
        Ok(Some((Spread { fit, squeeze, logarithms }, squeezed)))
    }

    fn improve(&self, spread: &mut Spread, squeezed: &[f64], residual: &[f64]) -> Result<()> {
        let forms = spread.fit.chosen.iter().map(|form| vec![Form::free(form.functions.clone())]);
        let candidates = Vec::from_iter(self.spread_sources(squeezed).zip(forms));
        let sizes = self.sizes(self.over_spread(spread, Some(residual))?)?;
        let step =
            Regression::new(&candidates, (Source::Plain(&sizes), 0..1), self.rows.marks(), self.rows.sizes)?;
        let slopes = spread.fit.slopes.iter_mut().flatten().zip(step.slopes.iter().flatten());
        slopes.for_each(|(slope, change)| *slope += change);
        spread.fit.constant += step.constant;
        spread.logarithms = spread.fit.fitted(&candidates, residual.len())?;
        Ok(())
    }
}
