//! The features' fit on cubics in each conditioning column and each side's linear fit, and on products.

use super::{BOUND, Explained, FEATURES, OF_A_SIDE, Products, Side, features};
use crate::data::Column;
use crate::regression::{Basis, Combinations, Design, Pair, Rows, Strip, Sweep};
use crate::runtime::Result;
use crate::runtime::simd::{add_scaled, bend, dot, vectorized};
use std::array::from_fn;
use std::ops::Range;

/// With more conditioning columns, only the indexes get curves.
pub const MOST_COLUMNS: usize = 8;
const DEGREE: usize = 3;
/// Under this many rows, a fit of all the functions at once is mostly noise. Each curve, product and step is
/// then tried alone too.
const FEW_ROWS: usize = 300;
/// Of the steps, in standard deviations.
const CUTS: [f64; 9] = [-1.3, -0.9, -0.55, -0.27, 0.0, 0.27, 0.55, 0.9, 1.3];

/// A function of all the conditioning columns, with spread 1.
enum Index {
    /// On the directions, which saves a pass over all the rows.
    Weights(Combinations<1>),
    Values(Vec<f64>),
}

impl Index {
    /// A side's linear fit.
    fn of(side: &Side, basis: &Basis) -> Result<Self> {
        if basis.effects.is_none() {
            let norm = dot(side.slopes, side.slopes).sqrt().max(1e-100);
            return Ok(Self::Weights(side.slopes.iter().map(|slope| [slope / norm]).enumerate().collect()));
        }
        let column = side.column.clipped()?;
        let mut fit = column.standardized()?;
        add_scaled(&mut fit, -1.0, &basis.project_out(&column)?.values);
        Ok(Self::Values(Column::new(&fit)?.standardized()?))
    }
}

/// The constant and the lines; the cubics; then the products and the steps.
struct Functions<'a> {
    directions: &'a [Vec<f64>],
    indexes: Vec<Index>,
    columns: Vec<&'a Column<'a>>,
    products: Vec<(usize, usize)>,
    cuts: &'a [f64],
}

impl<'a> Functions<'a> {
    fn new(pair: &'a Pair, sides: [Side; 2]) -> Result<Self> {
        let basis = &pair.fit.given;
        let mut columns = Vec::from_iter(pair.source[2].iter().filter(|column| !column.scale.is_category));
        if columns.len() > MOST_COLUMNS {
            columns.clear();
        }
        // A lone direction is its own fit.
        let has_fits = basis.directions.len() > 1 || basis.effects.is_some();
        let fits = sides.iter().filter(|_| has_fits).map(|side| Index::of(side, basis));
        let mut indexes = fits.collect::<Result<Vec<_>>>()?;
        if pair.source[2].iter().any(|column| column.scale.is_category) {
            // The fit shrinks both residuals of a rare label, which is a shared spread too.
            let leverages = basis.leverages(sides[0].residual.rows())?;
            indexes.push(Index::Values(Column::new(&leverages)?.standardized()?));
        }
        Ok(Self {
            directions: &basis.directions,
            indexes,
            products: (0..columns.len()).flat_map(|i| (0..i).map(move |j| (i, j))).collect(),
            columns,
            cuts: if sides[0].residual.rows() < FEW_ROWS { &CUTS } else { &[] },
        })
    }

    /// Where the lines, the cubics, the products and the steps end.
    fn ends(&self) -> [usize; 4] {
        let lines = 1 + self.directions.len();
        let cubics = lines + DEGREE * (self.indexes.len() + self.columns.len());
        let products = cubics + self.products.len();
        [lines, cubics, products, products + self.cuts.len() * self.columns.len()]
    }

    #[inline(always)]
    fn fill(&self, rows: Range<usize>, strips: &mut [Strip]) {
        let [lines, cubics, products, _] = self.ends();
        strips[0].0.fill(1.0);
        for (strip, values) in strips[1..].iter_mut().zip(self.directions) {
            strip.copy(&values[rows.clone()]);
        }
        for (k, index) in self.indexes.iter().enumerate() {
            strips[lines + DEGREE * k] = match index {
                Index::Weights(weights) => Strip::combinations(&strips[1..], weights)[0],
                Index::Values(values) => Strip::of(&values[rows.clone()]),
            };
        }
        let place = |k: usize| lines + DEGREE * (self.indexes.len() + k);
        for (k, column) in self.columns.iter().enumerate() {
            column.read(rows.clone(), &mut strips[place(k)].0);
            for (step, &cut) in (products + k * self.cuts.len()..).zip(self.cuts) {
                strips[step] = strips[place(k)].map(|value| f64::from(value > cut));
            }
        }
        for (product, &(i, j)) in (cubics..).zip(&self.products) {
            strips[product] = strips[place(i)].zip(&strips[place(j)], |a, b| a * b);
        }
        for powers in strips[lines..cubics].as_chunks_mut::<DEGREE>().0 {
            powers[0] = powers[0].map(|value| bend(value, BOUND));
            powers[1] = powers[0].map(|s| s * s);
            powers[2] = powers[0].map(|s| s * s * s);
        }
    }
}

/// On every `step`-th strip of the rows: the fit on all the smooth functions, and any fits on a few of them.
pub fn fit(pair: &Pair, sides: [Side; 2], step: usize) -> Result<(Explained, Vec<Explained>)> {
    let functions = Functions::new(pair, sides)?;
    let [lines, cubics, products, width] = functions.ends();
    let fill = |rows: Range<usize>, strips: &mut [Strip]| {
        vectorized!(|_| {
            functions.fill(rows.clone(), strips);
            for (side, strips) in sides.iter().zip(strips[width..].as_chunks_mut::<OF_A_SIDE>().0) {
                let mut residual = Strip::ZERO;
                side.residual.read(rows.clone(), &mut residual.0);
                for (k, strip) in strips.iter_mut().enumerate() {
                    *strip = residual.map(|value| features(value)[k]);
                }
            }
        })
    };
    let sums =
        Design::new(Rows { count: sides[0].residual.rows(), step }, width + FEATURES, fill).products(0)?;
    let (rows, (mut sweep, _)) = (sums[[0, 0]] as usize, Sweep::normalized(sums));
    let left = |sweep: &Sweep| -> Products { from_fn(|a| from_fn(|b| sweep.at(width + a, width + b))) };
    sweep.toggle(0);
    let total = left(&sweep);
    let rank = sweep.bring_in(1..lines, 1e-6).len();
    let beside_lines = |places: Range<usize>, rank: usize| {
        let mut own = sweep.select(&Vec::from_iter(places.clone().chain(width..width + FEATURES)));
        let parameters = rank + own.bring_in(0..places.len(), 1e-6).len();
        let fitted = from_fn(|a| from_fn(|b| total[a][b] - own.at(places.len() + a, places.len() + b)));
        Explained { total, fitted, parameters, rows }
    };
    let curves = (lines..cubics).step_by(DEGREE).map(|first| first..first + DEGREE);
    let alone = curves.chain((cubics..width).map(|place| place..place + 1)).filter(|_| rows < FEW_ROWS);
    // Only whole sets of functions are left out, so that the columns' order cannot matter.
    let affordable = [products, cubics].into_iter().find(|end| 2 * end < rows).unwrap_or(lines);
    Ok((beside_lines(lines..affordable, rank), alone.map(|places| beside_lines(places, 0)).collect()))
}
