//! A node's least-squares fit on its parents, from the correlation matrix alone.

use crate::regression::{MATRIX_ROUNDING, Sweep, negligible};
use crate::runtime::Result;
use ndarray::{Array2, Axis, concatenate};
use std::ops::Range;

/// A fit on under this share of the rows is thin.
const TRUSTED_SHARE: f64 = 0.1;

pub struct Moments {
    /// Of the columns. Node i has column i, and a category has further ones after those.
    pub correlations: Array2<f64>,
    pub columns: Vec<Vec<usize>>,
    /// How many rows the best-informed correlation is worth.
    pub rows: f64,
    /// With missing cells: per pair of nodes, the share of `rows` that their correlation is worth.
    pub shares: Option<Array2<f64>>,
}

#[derive(Clone)]
pub struct Family {
    pub node: usize,
    /// In rising order.
    pub parents: Vec<usize>,
    /// The regressors' columns and then the node's own, as `fit` numbers them.
    pub members: Vec<usize>,
    /// The places in `members` of the regressors that are not redundant.
    used: Vec<usize>,
    /// The places of the node's own columns.
    own: Range<usize>,
    fit: Sweep,
    /// The logarithm of the share of the node's (generalised) variance that is left.
    pub log_left: f64,
}

impl Family {
    pub fn rank(&self) -> usize {
        self.used.len()
    }

    /// Of the node's last column on a regressor's. It is 0 if that is redundant.
    pub fn slope(&self, column: usize) -> f64 {
        let place = self.used.iter().find(|&&place| self.members[place] == column);
        place.map_or(0.0, |&place| self.fit.at(place, self.members.len() - 1))
    }

    pub fn without(&self, parent: usize) -> Vec<usize> {
        self.parents.iter().copied().filter(|&other| other != parent).collect()
    }
}

impl Moments {
    pub fn family(&self, node: usize, mut parents: Vec<usize>) -> Result<Family> {
        parents.sort_unstable();
        let members =
            Vec::from_iter(parents.iter().chain([&node]).flat_map(|&node| &self.columns[node]).copied());
        self.family_from(Sweep::new(&self.correlations.view(), &members), node, parents, members)
    }

    /// `fit` holds the correlations of `members`.
    pub fn family_from(
        &self,
        mut fit: Sweep,
        node: usize,
        parents: Vec<usize>,
        members: Vec<usize>,
    ) -> Result<Family> {
        let own = members.len() - self.columns[node].len()..members.len();
        let before = fit.log_determinant(own.clone());
        let used = fit.bring_in_many(0..own.start, negligible(MATRIX_ROUNDING))?;
        let log_left = fit.log_determinant(own.clone()) - before;
        Ok(Family { node, parents, members, used, own, fit, log_left })
    }

    /// Of the edge between them.
    pub fn parameters(&self, node: usize, parent: usize) -> usize {
        self.columns[node].len() * self.columns[parent].len()
    }

    /// The share of `rows` that a fit is worth: that of its thinnest pair, and at least one row.
    pub fn share(&self, node: usize, parents: &[usize]) -> f64 {
        let Some(shares) = &self.shares else { return 1.0 };
        let mut least = shares[[node, node]];
        for (place, &parent) in parents.iter().enumerate() {
            for &other in parents[..place].iter().chain([&node]) {
                least = least.min(shares[[parent, other]]);
            }
        }
        least.max(self.rows.max(1.0).recip())
    }

    /// How far a fit is trusted. A thin one gains much by chance; but to discount every fit by its
    /// share would turn edges round, to keep columns with gaps from being parents.
    pub fn credit(&self, node: usize, parents: &[usize]) -> f64 {
        (self.share(node, parents) / TRUSTED_SHARE).min(1.0)
    }

    /// What `log_left` would grow by without this parent.
    pub fn loss(&self, family: &Family, parent: usize) -> f64 {
        let Family { node, members, used, own, fit, .. } = family;
        let mut places = used.iter().copied().filter(|&place| self.columns[parent].contains(&members[place]));
        if self.parameters(*node, parent) == 1 {
            let loss =
                |k| fit.at(k, own.start).powi(2) / (fit.at(k, k) * fit.at(own.start, own.start).max(1e-16));
            return places.next().map_or(0.0, |place| loss(place).ln_1p());
        }
        let places = Vec::from_iter(places.chain(own.clone()));
        let (mut part, first) = (fit.select(&places), places.len() - own.len());
        let before = part.log_determinant(first..places.len());
        (0..first).for_each(|place| part.toggle(place));
        part.log_determinant(first..places.len()) - before
    }

    pub fn remove(&self, family: &mut Family, parent: usize) {
        family.log_left += self.loss(family, parent);
        family.parents.retain(|&other| other != parent);
        for place in
            family.used.extract_if(.., |place| self.columns[parent].contains(&family.members[*place]))
        {
            family.fit.toggle(place);
        }
    }

    /// The share of what the family leaves that a candidate would explain. It takes no pass over the others.
    pub fn explained(&self, family: &Family, candidate: usize) -> f64 {
        let Family { node, members, used, own, fit, .. } = family;
        let least = negligible(MATRIX_ROUNDING);
        if self.parameters(*node, candidate) == 1 {
            let row = self.correlations.row(candidate);
            let through = |column| used.iter().map(|&i| fit.at(i, column) * row[members[i]]).sum::<f64>();
            let covariance = row[members[own.start]] - through(own.start);
            let variance = 1.0 - used.iter().map(|&i| row[members[i]] * through(i)).sum::<f64>();
            return covariance * covariance / (variance.max(least) * fit.at(own.start, own.start).max(least));
        }
        let (new, own) = (&self.columns[candidate], Vec::from_iter(own.clone()));
        let of_fit =
            |a: &[usize], b: &[usize]| Array2::from_shape_fn((a.len(), b.len()), |(i, j)| fit.at(a[i], b[j]));
        let with_new = |places: &[usize]| {
            Array2::from_shape_fn((new.len(), places.len()), |(i, j)| {
                self.correlations[[new[i], members[places[j]]]]
            })
        };
        let shared = with_new(used);
        let among =
            Array2::from_shape_fn((new.len(), new.len()), |(i, j)| self.correlations[[new[i], new[j]]]);
        let variances = among - shared.dot(&of_fit(used, used)).dot(&shared.t());
        let covariances = with_new(&own) - shared.dot(&of_fit(used, &own));
        let left = concatenate![
            Axis(0),
            concatenate![Axis(1), variances, covariances],
            concatenate![Axis(1), covariances.t(), of_fit(&own, &own)]
        ];
        let (size, left) = (left.nrows(), left.as_standard_layout());
        let mut joint = Sweep::new(&left.view(), &Vec::from_iter(0..size));
        let before = joint.log_determinant(new.len()..size);
        // The subtraction has lost digits.
        joint.bring_in(0..new.len(), 1e-9);
        -(joint.log_determinant(new.len()..size) - before).exp_m1()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn losses_and_gains_are_the_changes_between_fresh_fits() {
        let values = Array2::from_shape_fn((7, 40), |(column, row)| {
            ((column * column + 1) as f64 * (row * row) as f64).sin()
        });
        let products = values.dot(&values.t());
        let correlations = Array2::from_shape_fn((7, 7), |(a, b)| {
            products[[a, b]] / (products[[a, a]] * products[[b, b]]).sqrt()
        });
        let columns = vec![vec![0], vec![1], vec![2, 4], vec![3, 5, 6]];
        let moments = Moments { correlations, columns, rows: 40.0, shares: None };
        for (node, parent) in (0..4).flat_map(|a| (0..4).map(move |b| (a, b))).filter(|(a, b)| a != b) {
            let mut full = moments.family(node, (0..4).filter(|&other| other != node).collect()).unwrap();
            let smaller = moments.family(node, full.without(parent)).unwrap();
            let change = smaller.log_left - full.log_left;
            assert!((moments.loss(&full, parent) - change).abs() < 1e-10);
            moments.remove(&mut full, parent);
            assert!((-(-moments.explained(&full, parent)).ln_1p() - change).abs() < 1e-10);
        }
    }
}
