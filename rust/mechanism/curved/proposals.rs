//! Parents and their forms, proposed by least squares on one matrix of all the columns' functions.

use super::choice::{Block, choose};
use super::regression::Regression;
use super::{Curves, Scale, VALUE};
use crate::regression::{Cholesky, Sweep, gram};
use crate::runtime::simd::{add_scaled, vectorized};
use crate::runtime::{Result, parallel};
use ndarray::{Array2, Axis, s};
use std::ops::Range;

pub struct Proposals {
    /// Each node's functions are centred and 0 in its gaps. All but a leading score are orthonormal, or 0.
    correlations: Array2<f64>,
    runs: Vec<Range<usize>>,
    /// Per node, each of those as a sum of a constant, perhaps the marks of its gaps, and its own functions.
    whiteners: Vec<Array2<f64>>,
}

/// What least squares makes of a node on one scale, with some parents.
pub struct Proposal {
    /// It is exact only if the family has no gaps.
    pub mean: Regression,
    /// Per node of the table, about what it would be worth as a further parent.
    pub offers: Vec<f32>,
}

impl Proposals {
    pub fn new(curves: &Curves) -> Result<Self> {
        // After the functions come a column of ones, and the marks of each node's gaps.
        let (mut runs, mut width) = (Vec::new(), 0);
        for variable in &curves.variables {
            runs.push(width..width + variable.size);
            width += variable.size;
        }
        let gaps = Vec::from_iter((0..runs.len()).map(|node| curves.mechanisms.gaps_among(node, &[])));
        let gapped = Vec::from_iter((0..runs.len()).filter(|&node| !gaps[node].is_empty()));
        let mut sums = gram(width + 1 + gapped.len(), curves.n, |rows, out| {
            for (variable, run) in curves.variables.iter().zip(&runs) {
                variable.fill(rows.clone(), &mut out[run.clone()]);
            }
            out[width].0.fill(1.0);
            for (marks, own) in out[width + 1..].iter_mut().zip(gapped.iter().map(|&node| &gaps[node])) {
                marks.0.fill(0.0);
                let later = own[own.partition_point(|&row| row < rows.start)..].iter();
                later.take_while(|&&row| row < rows.end).for_each(|row| marks.0[row - rows.start] = 1.0);
            }
        })?;
        let whiteners = Vec::from_iter(runs.iter().enumerate().map(|(node, run)| {
            let mark = gapped.binary_search(&node).ok().map(|place| width + 1 + place);
            let members = Vec::from_iter([width].into_iter().chain(mark).chain(run.clone()));
            let own = Array2::from_shape_fn([members.len(); 2], |(a, b)| sums[[members[a], members[b]]]);
            (whitener(&own, run.len(), !curves.variables[node].placed.is_category()), members)
        }));
        for _ in 0..2 {
            let mut half = Array2::zeros((sums.ncols(), width));
            for ((whitener, members), run) in whiteners.iter().zip(&runs) {
                parallel::poll()?;
                half.slice_mut(s![.., run.clone()]).assign(&whitener.dot(&sums.select(Axis(0), members)).t());
            }
            sums = half;
        }
        Ok(Self { correlations: sums, runs, whiteners: whiteners.into_iter().map(|(own, _)| own).collect() })
    }

    pub fn of(&self, curves: &Curves, node: usize, scale: Scale, parents: &[usize]) -> Proposal {
        let (mut members, mut blocks, rows) = (Vec::new(), Vec::new(), curves.mechanisms.moments.rows);
        for &parent in parents {
            let forms = curves.forms(node, scale, parent, self.runs[parent].len());
            blocks.push(Block { start: members.len(), forms });
            members.extend(self.runs[parent].clone());
        }
        let first = members.len();
        members
            .extend(curves.variables[node].response_functions(scale).map(|own| self.runs[node].start + own));
        let mut sweep = Sweep::new(&self.correlations.view(), &members);
        let chosen = choose(&mut sweep, &blocks, first..members.len(), rows);
        let used = Vec::from_iter(chosen.iter().flat_map(|form| &form.used).copied());
        let shares = self.explained(&sweep, &members, &used, first..members.len());
        let offer = |candidate: usize| {
            let own = &shares[self.runs[candidate].clone()];
            let forms = curves.forms(node, scale, candidate, own.len());
            let worths = forms.iter().map(|form| {
                let share: f64 = own[form.functions.clone()].iter().sum();
                // It is below the logarithm that it stands for, and far quicker.
                rows * share * (1.0 + share / 2.0) - form.cost_of(form.functions.len())
            });
            worths.fold(0.0, f64::max) as f32
        };
        // Back from the orthonormal functions to the columns' own.
        let (last, response) = (members.len() - 1, &self.whiteners[node]);
        let response = response.row(members[last] - self.runs[node].start);
        let unit =
            response[response.len() - self.runs[node].len() + members[last] - self.runs[node].start].recip();
        let mut mean = Regression { chosen, slopes: Vec::new(), constant: -response[0] * unit };
        for ((form, block), &parent) in mean.chosen.iter().zip(&blocks).zip(parents) {
            let (whitener, mut slopes) = (&self.whiteners[parent], vec![0.0; form.functions.end]);
            for &place in &form.used {
                let (slope, own) = (unit * sweep.at(place, last), whitener.row(place - block.start));
                mean.constant += slope * own[0];
                slopes
                    .iter_mut()
                    .zip(own.iter().skip(own.len() - whitener.nrows()))
                    .for_each(|(sum, own)| *sum += slope * own);
            }
            mean.slopes.push(slopes);
        }
        Proposal { mean, offers: (0..self.runs.len()).map(offer).collect() }
    }

    /// Per function of the table, the share of what the regression leaves that it alone would explain.
    fn explained(
        &self,
        sweep: &Sweep,
        members: &[usize],
        used: &[usize],
        response: Range<usize>,
    ) -> Vec<f64> {
        let row =
            |place: usize| self.correlations.row(members[place]).to_slice().expect("rows are contiguous");
        let width = self.correlations.nrows();
        let (mut variances, mut shares, mut sums) = (vec![1.0; width], vec![0.0; width], vec![0.0; width]);
        for (done, &a) in used.iter().enumerate() {
            sums.fill(0.0);
            add_scaled(&mut sums, sweep.at(a, a), row(a));
            used[..done].iter().for_each(|&b| add_scaled(&mut sums, 2.0 * sweep.at(a, b), row(b)));
            let factors = sums.iter().zip(row(a));
            vectorized!(|_| variances.iter_mut().zip(factors).for_each(|(left, (a, b))| *left -= a * b));
        }
        for own in response {
            sums.copy_from_slice(row(own));
            used.iter().for_each(|&place| add_scaled(&mut sums, -sweep.at(place, own), row(place)));
            let left = sweep.at(own, own).max(1e-12);
            vectorized!(|_| for ((share, covariance), variance) in
                shares.iter_mut().zip(&sums).zip(&variances)
            {
                *share += covariance * covariance / (variance.max(1e-7) * left);
            });
        }
        shares
    }
}

/// The combinations of a node's columns that make its last `size` ones centred and orthonormal, in their
/// order. A leading score is only centred and scaled.
fn whitener(products: &Array2<f64>, size: usize, has_score: bool) -> Array2<f64> {
    let first = products.nrows() - size;
    let mut found = Array2::zeros((size, products.nrows()));
    let split = if has_score { VALUE } else { 0 };
    for run in [0..split, split..size] {
        let mut factor = Cholesky::default();
        factor.extend(products, 0..first, 0.0);
        for function in run {
            let place = first + function;
            factor.extend(products, place..place + 1, 1e-12);
            if factor.used.last() == Some(&place) {
                let last = Vec::from_iter(factor.used.iter().map(|&own| f64::from(own == place)));
                for (&own, slope) in factor.used.iter().zip(factor.slopes(&last)) {
                    found[[function, own]] = slope;
                }
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::super::regression::Source;
    use super::*;
    use crate::data::{Column, correlations};
    use crate::mechanism::{Mechanisms, Moments, Node, draws};
    use ndarray::Array1;
    use std::sync::Arc;

    #[test]
    fn the_matrix_gives_the_fit_that_the_rows_do() {
        let (n, mut draw) = (900, draws(3));
        let [a, b, noise] = [(); 3].map(|()| Array1::from_shape_fn(n, |_| draw()));
        let b = (b + &a).exp();
        let y = a.mapv(|own| (7.0 * own).sin()) + &b + noise;
        let cells = [a.view(), b.view(), y.view()];
        let values = cells.map(|own| Column::new(own).unwrap().standardized().unwrap());
        let table = values.each_ref().map(Vec::as_slice);
        let matrix = correlations(Array2::from_shape_vec((3, n), values.concat()).unwrap().view()).unwrap();
        let moments = Moments {
            correlations: matrix,
            columns: vec![vec![0], vec![1], vec![2]],
            rows: n as f64,
            shares: None,
        };
        let nodes = Vec::from_iter((0..3).map(|_| Node { gaps: vec![], values: None, background: vec![] }));
        let mechanisms = Arc::new(Mechanisms::new(&table, moments, nodes, 0).unwrap());
        let curves = Curves::new(&table, mechanisms, &cells, &[1.0; 3], &[], &[], 8.0).unwrap();

        let proposed = Proposals::new(&curves).unwrap().of(&curves, 2, Scale::Values, &[0, 1]).mean;
        let candidates = curves.candidates(2, Scale::Values, &[0, 1], None);
        let exact =
            Regression::new(&candidates, (Source::Plain(table[2]), 0..1), None, (n, n as f64)).unwrap();
        assert!(exact.chosen[0].used.len() > 2 && exact.chosen[1].used.len() == 1);
        assert!(proposed.worths().zip(exact.worths()).all(|(a, b)| (a - b).abs() < 1e-3));
        let [quick, slow] = [proposed, exact].map(|fit| fit.fitted(&candidates, n).unwrap());
        assert!(quick.iter().zip(slow).all(|(a, b)| (a - b).abs() < 1e-6));
    }
}
