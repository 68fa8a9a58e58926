//! The form in which each parent enters a regression, chosen on its sums of products.

use super::basis::{CURVE_ENDS, SCORE, VALUE};
use crate::regression::Sweep;
use std::ops::Range;

/// A function that keeps less than this share of its squares, given the others, is left out.
const REDUNDANT: f64 = 1e-9;
const MOST_PASSES: usize = 4;

/// Some of a column's functions, and what they cost beyond the edge itself: once, and for each that counts.
#[derive(Clone)]
pub struct Form {
    pub functions: Range<usize>,
    pub cost: f64,
    pub per_function: f64,
}

impl Form {
    pub fn free(functions: Range<usize>) -> Self {
        Self { functions, cost: 0.0, per_function: 0.0 }
    }

    pub fn cost_of(&self, functions: usize) -> f64 {
        self.cost + self.per_function * functions as f64
    }
}

/// On the scale of twice the log-likelihood.
#[derive(Clone, Copy)]
pub struct Penalties {
    pub edge: f64,
    pub parameter: f64,
    /// For looking for a curve in each of the columns.
    pub curve: f64,
}

impl Penalties {
    /// Those of a parent with `size` functions, the plainest first. One `line` is free, and the other has a
    /// `cost`. The node has `width` columns.
    pub fn forms(&self, size: usize, (line, cost): (usize, f64), width: usize) -> Vec<Form> {
        let other = SCORE + VALUE - line;
        let lines = [Form::free(line..line + 1), Form { cost, ..Form::free(other..other + 1) }];
        let per_function = self.parameter + 2.5 * (width - 1) as f64;
        let curve = |end| Form { functions: VALUE..end, cost: self.curve - per_function, per_function };
        lines.into_iter().chain(CURVE_ENDS.into_iter().filter(|&end| end <= size).map(curve)).collect()
    }
}

/// A run of a regression's columns from `start`, and the forms that it can take.
pub struct Block {
    pub start: usize,
    pub forms: Vec<Form>,
}

#[derive(Clone)]
pub struct Chosen {
    pub functions: Range<usize>,
    /// The regression's columns that are in, without the redundant ones.
    pub used: Vec<usize>,
    pub cost: f64,
    /// Twice the log-likelihood that dropping it would lose.
    pub loss: f64,
}

/// Gives each block in turn its best form, given the others', until none changes. The `sweep` ends with them
/// in. Its columns must have begun with squares of 1.
pub fn choose(sweep: &mut Sweep, blocks: &[Block], response: Range<usize>, rows: f64) -> Vec<Chosen> {
    let places =
        |block: &Block, form: &Form| block.start + form.functions.start..block.start + form.functions.end;
    let mut chosen = Vec::from_iter(blocks.iter().map(|block| {
        let used = sweep.bring_in(places(block, &block.forms[0]), REDUNDANT);
        Chosen { functions: block.forms[0].functions.clone(), used, cost: 0.0, loss: 0.0 }
    }));
    // So many blocks in a row have seen the others as they now are.
    let mut unchanged = 0;
    for turn in (0..blocks.len()).cycle().take(MOST_PASSES * blocks.len()) {
        let (block, own) = (&blocks[turn], &mut chosen[turn]);
        let best = best_form(sweep, block, &own.used, response.clone(), rows);
        if best.functions != own.functions {
            own.used.iter().for_each(|&place| sweep.toggle(place));
            own.used = sweep.bring_in(places(block, &Form::free(best.functions.clone())), REDUNDANT);
            unchanged = 0;
        }
        (own.functions, own.cost, own.loss, unchanged) =
            (best.functions, best.cost, best.loss, unchanged + 1);
        if unchanged == blocks.len() {
            break;
        }
    }
    chosen
}

/// The columns that are `used` are the block's present form.
fn best_form(sweep: &Sweep, block: &Block, used: &[usize], response: Range<usize>, rows: f64) -> Chosen {
    let size = block.forms.iter().map(|form| form.functions.end).max().unwrap_or(0);
    let mut alone = sweep.select(&Vec::from_iter((block.start..block.start + size).chain(response.clone())));
    used.iter().for_each(|place| alone.toggle(place - block.start));
    let response = size..size + response.len();
    let before = alone.log_determinant(response.clone());
    let mut best = Chosen { functions: 0..0, used: Vec::new(), cost: f64::INFINITY, loss: 0.0 };
    let (mut trial, mut done, mut count) = (alone.clone(), 0..0, 0);
    for form in &block.forms {
        // A form that extends the one before goes on from it.
        if form.functions.start != done.start || form.functions.end < done.end {
            (done, count) = (form.functions.start..form.functions.start, 0);
            trial.clone_from(&alone);
        }
        count += trial.bring_in(done.end..form.functions.end, REDUNDANT).len();
        done = form.functions.clone();
        let (loss, cost) = (rows * (before - trial.log_determinant(response.clone())), form.cost_of(count));
        if loss - cost > best.loss - best.cost + 1e-6 {
            best = Chosen { functions: done.clone(), used: Vec::new(), cost, loss };
        }
    }
    best
}
