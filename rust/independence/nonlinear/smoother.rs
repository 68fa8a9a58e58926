//! Least squares on a basis that may grow between fits.

use super::basis::Basis;
use crate::regression::{Cholesky, Combinations, Design, Fill, FixedEffects, Rows, Strip};
use crate::runtime::simd::{add_scaled, dot, vectorized};
use crate::runtime::{Result, memory};
use ndarray::Array1;
use std::array::from_fn;
use std::ops::Range;
use std::sync::Mutex;

/// The fits that are evaluated together, as many as the registers hold.
const BATCH: usize = 4;

pub struct Smoother {
    pub basis: Basis,
    rows: usize,
    factor: Cholesky,
    /// How many of the functions the factor has seen.
    seen: usize,
}

/// A column's fit.
pub struct Fit<'a> {
    pub column: &'a [f64],
    coordinates: Vec<f64>,
    /// The residual's sum of squares.
    pub unexplained: f64,
}

impl Smoother {
    pub fn new(basis: Basis, rows: usize) -> Self {
        Self { basis, rows, factor: Cholesky::default(), seen: 0 }
    }

    /// Other fixed effects leave other parts of the functions, so the fit starts again.
    pub fn set_effects(&mut self, effects: FixedEffects) {
        (self.basis.effects, self.factor, self.seen) = (Some(effects), Cholesky::default(), 0);
    }

    /// Since the last fit.
    pub fn has_grown(&self) -> bool {
        self.basis.width > self.seen
    }

    /// How many functions are in use.
    pub fn size(&self) -> usize {
        self.factor.used.len()
    }

    /// The functions, and then the `columns`.
    fn design(&self, columns: &[&[f64]]) -> Design<'_, impl Fill> {
        let fill = move |rows: Range<usize>, strips: &mut [Strip]| {
            let (functions, rest) = strips.split_at_mut(self.basis.width);
            self.basis.fill(rows.clone(), functions);
            rest.iter_mut().zip(columns).for_each(|(strip, values)| strip.copy(&values[rows.clone()]));
        };
        Design::new(Rows::all(self.rows), self.basis.width + columns.len(), fill)
    }

    pub fn fit<'a>(&mut self, columns: &[&'a [f64]]) -> Result<Vec<Fit<'a>>> {
        let design = self.design(columns).without(self.basis.effects.as_ref(), self.seen)?;
        let (products, width) = (design.products(self.seen)?, self.basis.width);
        drop(design);
        // The lines go first, so that they have a fit of their own.
        for end in [self.basis.lines.max(self.seen), width] {
            self.factor.extend(&products, self.seen..end, 1e-12 * self.rows as f64);
            self.seen = end;
        }
        let fit = |(place, &column): (usize, &&'a [f64])| {
            let coordinates = self.factor.coordinates(products.row(place));
            Fit {
                column,
                unexplained: products[[place, place]] - dot(&coordinates, &coordinates),
                coordinates,
            }
        };
        Ok((width..).zip(columns).map(fit).collect())
    }

    /// How many of the functions in use are the constant or lines.
    fn lines(&self) -> usize {
        self.factor.used.iter().take_while(|&&place| place < self.basis.lines).count()
    }

    /// A centred column's fit on the lines, if it explains this share more than chance would. It takes no pass
    /// over the other functions.
    pub fn linear_trend(&self, column: &[f64], least_share: f64) -> Result<Option<Vec<f64>>> {
        let (mut within, lines) = (memory::copy(column)?, self.basis.columns());
        self.basis.effects.as_ref().map_or(Ok(()), |effects| effects.remove_from(&mut within))?;
        let mut products = Array1::zeros(self.basis.width);
        (1..).zip(lines).for_each(|(place, line)| products[place] = dot(&line.values, &within));
        let coordinates = &self.factor.coordinates(products.view())[..self.lines()];
        let by_chance = lines.len() as f64 / self.rows as f64;
        if dot(coordinates, coordinates) <= (least_share + by_chance) * dot(column, column) {
            return Ok(None);
        }
        let mut trend = memory::filled(0.0, self.rows)?;
        for (&place, slope) in self.factor.used.iter().zip(self.factor.slopes(coordinates)) {
            if place > 0 {
                add_scaled(&mut trend, slope, &lines[place - 1].values);
            }
        }
        Ok(Some(trend))
    }

    /// The same column's fit on the lines alone.
    pub fn linear<'a>(&self, fit: &Fit<'a>) -> Fit<'a> {
        let (kept, dropped) = fit.coordinates.split_at(self.lines());
        Fit { coordinates: kept.to_vec(), unexplained: fit.unexplained + dot(dropped, dropped), ..*fit }
    }

    /// The slopes of the fits that have these coordinates, a batch of fits at a time.
    fn weights(&self, fits: &[&[f64]]) -> Vec<Combinations<BATCH>> {
        let of_batch = |batch: &[&[f64]]| {
            let slopes = Vec::from_iter(batch.iter().map(|coordinates| self.factor.slopes(coordinates)));
            let slope =
                |fit: usize, k: usize| slopes.get(fit).and_then(|own| own.get(k)).copied().unwrap_or(0.0);
            let longest = slopes.iter().map(Vec::len).max().unwrap_or(0);
            (0..longest).map(|k| (self.factor.used[k], from_fn(|fit| slope(fit, k)))).collect()
        };
        fits.chunks(BATCH).map(of_batch).collect()
    }

    /// The degrees of freedom that a fit leaves.
    pub fn degrees(&self, fit: &Fit) -> f64 {
        let absorbed = self.basis.effects.as_ref().map_or(0, |effects| effects.rank + 1);
        self.rows as f64 - (fit.coordinates.len() + absorbed) as f64
    }

    pub fn residuals(&self, fits: &[&Fit]) -> Result<Vec<Vec<f64>>> {
        let weights = self.weights(&Vec::from_iter(fits.iter().map(|fit| fit.coordinates.as_slice())));
        let residuals = fits.iter().map(|fit| memory::copy(fit.column).map(Mutex::new));
        let residuals = residuals.collect::<Result<Vec<_>>>()?;
        let subtract = |_: &mut (), rows: Range<usize>, strips: &[Strip]| {
            for (residuals, weights) in residuals.chunks(BATCH).zip(&weights) {
                for (residual, fitted) in residuals.iter().zip(&Strip::combinations(strips, weights)) {
                    add_scaled(
                        &mut residual.lock().expect("no thread panics")[rows.clone()],
                        -1.0,
                        &fitted.0,
                    );
                }
            }
        };
        self.design(&[]).fold(self.basis.width * fits.len() / 16, || (), subtract)?;
        // The fixed effects are quicker taken out of the results than out of every function.
        let finish = |residual: Mutex<Vec<f64>>| {
            let mut values = residual.into_inner().expect("no thread panics");
            if let Some(effects) = &self.basis.effects {
                effects.remove_from(&mut values)?;
            }
            Ok(values)
        };
        residuals.into_iter().map(finish).collect()
    }

    pub fn remove_from(&mut self, columns: &[&[f64]]) -> Result<Vec<Vec<f64>>> {
        let fits = self.fit(columns)?;
        self.residuals(&Vec::from_iter(&fits))
    }

    /// The sum of the products of two columns' fits.
    pub fn product_of_fits(&mut self, a: &[f64], b: &[f64]) -> Result<f64> {
        let fits = self.fit(&[a, b])?;
        let mut product = dot(&fits[0].coordinates, &fits[1].coordinates);
        if let Some(effects) = &self.basis.effects {
            let mut within = memory::copy(a)?;
            effects.remove_from(&mut within)?;
            product += dot(a, b) - dot(&within, b);
        }
        Ok(product)
    }

    /// Per row, one less its leverage.
    pub fn freedoms(&self, is_exact: bool) -> Result<Vec<f64>> {
        let (size, n) = (self.size(), self.rows);
        // With many rows to a function, the mean does as well and saves most of the time.
        let mut freedoms = if n > 25 * size && !is_exact {
            memory::filled(1.0 - size as f64 / n as f64, n)?
        } else {
            self.exact_freedoms()?
        };
        if let Some(effects) = &self.basis.effects {
            add_scaled(&mut freedoms, -1.0, &effects.leverages()?);
        }
        Ok(freedoms)
    }

    fn exact_freedoms(&self) -> Result<Vec<f64>> {
        let size = self.size();
        let units =
            Vec::from_iter((0..size).map(|last| Vec::from_iter((0..=last).map(|k| f64::from(k == last)))));
        let orthonormal = self.weights(&Vec::from_iter(units.iter().map(Vec::as_slice)));
        let design = self.design(&[]).without(self.basis.effects.as_ref(), 0)?;
        let shares = design.fold(size * size / 16, Vec::new, |out: &mut Vec<f64>, rows, strips| {
            let mut left = vec![1.0; rows.len()];
            vectorized!(|_| for weights in &orthonormal {
                for values in &Strip::combinations(strips, weights) {
                    left.iter_mut().zip(&values.0).for_each(|(left, value)| *left -= value * value);
                }
            });
            out.extend(left);
        })?;
        Ok(shares.concat())
    }
}
