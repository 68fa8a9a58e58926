//! Categories of many labels as regressors, without their indicators.

use crate::data::{Column, Groups};
use crate::runtime::{Result, memory, parallel};
use ndarray::{Array1, aview_mut1, aview1};
use std::ops::Range;

/// The share of a column's fit, in squares, that may be left in it: as a response, and as a regressor, whose
/// errors the next fit may magnify.
const RESPONSE_TOLERANCE: f64 = 1e-14;
pub const REGRESSOR_TOLERANCE: f64 = 1e-22;

/// A regressor for each label of a category: its indicator, perhaps times a column.
#[derive(Clone)]
struct Block {
    category: usize,
    /// Where its regressors lie among those of all the blocks.
    places: Range<usize>,
    /// The column, less its fit on the category's earlier blocks.
    slope_of: Option<Vec<f64>>,
}

#[derive(Clone, Default)]
pub struct FixedEffects {
    pub categories: Vec<Groups>,
    blocks: Vec<Block>,
    /// Each regressor's sum of squares; infinite if it has none.
    squares: Vec<f64>,
    /// The sums of products of two categories' regressors. Those of one category are orthogonal.
    links: Vec<(u32, u32, f64)>,
    /// Beyond the constant.
    pub rank: usize,
}

impl FixedEffects {
    /// Those of the categories with over `most` labels, if there are any; and the other columns.
    pub fn split<'a, 'b>(
        columns: &'b [Column<'a>],
        most: usize,
    ) -> Result<(Option<Self>, Vec<&'b Column<'a>>)> {
        let is_large = |column: &&Column| column.labels() > most;
        let (large, others): (Vec<_>, Vec<_>) = columns.iter().partition(is_large);
        let categories = large.into_iter().map(Groups::new).collect::<Result<Vec<_>>>()?;
        Ok(((!categories.is_empty()).then(|| Self::new(categories)).transpose()?, others))
    }

    pub fn new(categories: Vec<Groups>) -> Result<Self> {
        let mut effects = Self::default();
        categories.into_iter().try_for_each(|category| effects.add_category(category))?;
        Ok(effects)
    }

    /// A mean for each label. The rank is exact for up to two categories, and may be a little high for more.
    pub fn add_category(&mut self, category: Groups) -> Result<()> {
        let redundant = self.categories.iter().map(|other| category.linked_sets(other)).max().unwrap_or(1);
        let counts = category.counts.clone();
        self.rank += counts.len() - redundant;
        self.categories.push(category);
        self.add(self.categories.len() - 1, None, counts)
    }

    /// Gives each label of a category its own slope on a standardised column.
    pub fn add_slopes(&mut self, category: usize, column: &[f64]) -> Result<()> {
        let (mut values, mut slopes) = (memory::copy(column)?, vec![0.0; self.squares.len()]);
        for block in self.blocks.iter().filter(|block| block.category == category) {
            self.add_products_of(block, 0..values.len(), &values, &mut slopes);
            block.places.clone().for_each(|place| slopes[place] /= self.squares[place]);
            self.subtract_of(block, 0..values.len(), &slopes, &mut values);
        }
        let groups = &self.categories[category];
        let mut squares = vec![0.0; groups.counts.len()];
        groups.codes.iter().zip(&values).for_each(|(&code, value)| squares[code as usize] += value * value);
        squares.iter_mut().filter(|square| **square < 1e-12).for_each(|square| *square = f64::INFINITY);
        self.rank += squares.iter().filter(|square| square.is_finite()).count();
        self.add(category, Some(values), squares)
    }

    fn add(&mut self, category: usize, slope_of: Option<Vec<f64>>, squares: Vec<f64>) -> Result<()> {
        let block =
            Block { category, places: self.squares.len()..self.squares.len() + squares.len(), slope_of };
        for other in self.blocks.iter().filter(|other| other.category != category) {
            let links = self.links_of(&block, other)?;
            self.links.extend(links);
        }
        self.squares.extend(squares);
        self.blocks.push(block);
        Ok(())
    }

    /// One for each row, or for each pair of labels if those are fewer.
    fn links_of(&self, a: &Block, b: &Block) -> Result<Vec<(u32, u32, f64)>> {
        let (rows, width) = (self.rows(), b.places.len());
        let by_row = (0..rows).map(|row| (self.entry(a, row), self.entry(b, row)));
        if a.places.len() * width > rows {
            return memory::collect(by_row.map(|((i, own), (j, other))| (i as u32, j as u32, own * other)));
        }
        let pairs = a.places.clone().flat_map(|i| b.places.clone().map(move |j| (i as u32, j as u32, 0.0)));
        let mut links = Vec::from_iter(pairs);
        for ((i, own), (j, other)) in by_row {
            links[(i - a.places.start) * width + j - b.places.start].2 += own * other;
        }
        Ok(links)
    }

    /// The one regressor of the block that is not zero in a row, and its value.
    fn entry(&self, block: &Block, row: usize) -> (usize, f64) {
        let code = self.categories[block.category].codes[row] as usize;
        (block.places.start + code, block.slope_of.as_ref().map_or(1.0, |values| values[row]))
    }

    fn rows(&self) -> usize {
        self.categories[0].codes.len()
    }

    pub fn regressors(&self) -> usize {
        self.squares.len()
    }

    /// Each row's weight in its own fit. They are exact for one category, and for several that are balanced.
    pub fn leverages(&self) -> Result<Vec<f64>> {
        let used = self.squares.iter().filter(|square| square.is_finite()).count();
        let overlap = (self.rank + 1) as f64 / used as f64;
        memory::collect((0..self.rows()).map(|row| {
            let entries = self.blocks.iter().map(|block| self.entry(block, row));
            overlap * entries.map(|(place, value)| value * value / self.squares[place]).sum::<f64>()
        }))
    }

    /// Takes the fit out of a column.
    pub fn remove_from(&self, values: &mut [f64]) -> Result<()> {
        let mut effects = vec![0.0; self.regressors()];
        self.add_products(0..values.len(), values, &mut effects);
        self.solve(&mut effects, RESPONSE_TOLERANCE)?;
        self.subtract(0..values.len(), &effects, values);
        Ok(())
    }

    /// Adds to `sums` each regressor's products with the `values` of these rows.
    pub fn add_products(&self, rows: Range<usize>, values: &[f64], sums: &mut [f64]) {
        self.blocks.iter().for_each(|block| self.add_products_of(block, rows.clone(), values, sums));
    }

    fn add_products_of(&self, block: &Block, rows: Range<usize>, values: &[f64], sums: &mut [f64]) {
        let (codes, sums) =
            (&self.categories[block.category].codes[rows.clone()], &mut sums[block.places.clone()]);
        let entries = codes.iter().map(|&code| code as usize).zip(values);
        match &block.slope_of {
            None => entries.for_each(|(code, value)| sums[code] += value),
            Some(column) => {
                entries.zip(&column[rows]).for_each(|((code, value), own)| sums[code] += own * value)
            }
        }
    }

    /// Takes the fit that has these `effects` out of the `values` of these rows.
    pub fn subtract(&self, rows: Range<usize>, effects: &[f64], values: &mut [f64]) {
        self.blocks.iter().for_each(|block| self.subtract_of(block, rows.clone(), effects, values));
    }

    fn subtract_of(&self, block: &Block, rows: Range<usize>, effects: &[f64], values: &mut [f64]) {
        let (codes, effects) =
            (&self.categories[block.category].codes[rows.clone()], &effects[block.places.clone()]);
        let entries = codes.iter().map(|&code| effects[code as usize]).zip(values);
        match &block.slope_of {
            None => entries.for_each(|(effect, value)| *value -= effect),
            Some(column) => {
                entries.zip(&column[rows]).for_each(|((effect, value), own)| *value -= own * effect)
            }
        }
    }

    /// Turns the regressors' products with a column into their effects on it, by conjugate gradients. Each
    /// category's own solution preconditions them, so one category takes one step.
    pub fn solve(&self, products: &mut [f64], tolerance: f64) -> Result<()> {
        let (squares, mut left) = (aview1(&self.squares), aview1(products).to_owned());
        let (mut effects, mut direction) = (aview_mut1(products), &left / &squares);
        let mut size = left.dot(&direction);
        let enough = tolerance * size;
        effects.fill(0.0);
        for _ in 0..4 * self.regressors() {
            if size <= enough {
                break;
            }
            parallel::poll()?;
            let image = self.products_of_fit(direction.as_slice().expect("it is contiguous"));
            let step = size / direction.dot(&image);
            effects.scaled_add(step, &direction);
            left.scaled_add(-step, &image);
            let guess = &left / &squares;
            let before = std::mem::replace(&mut size, left.dot(&guess));
            direction = guess + direction * (size / before);
        }
        Ok(())
    }

    /// The regressors' products with the column that these `effects` make.
    fn products_of_fit(&self, effects: &[f64]) -> Array1<f64> {
        let own = |(effect, square): (&f64, &f64)| if square.is_finite() { effect * square } else { 0.0 };
        let mut sums = Vec::from_iter(effects.iter().zip(&self.squares).map(own));
        for &(a, b, product) in &self.links {
            sums[a as usize] += product * effects[b as usize];
            sums[b as usize] += product * effects[a as usize];
        }
        sums.into()
    }
}
