//! The statistic, and its moments when x and y are independent given the conditioning columns.

use super::features::{Features, Side};
use super::smoother::Smoother;
use crate::kernel::criterion::K;
use crate::kernel::gram::invariants::Invariants;
use crate::null::moments::{Moments, moments};
use crate::regression::{Design, Rows, Strip};
use crate::runtime::simd::{dot, vectorized};
use crate::runtime::{Result, memory, parallel};
use ndarray::{Array2, Axis, aview1};
use std::ops::Range;

/// With more products of features, their covariance is too large to form.
const MOST_PRODUCTS: usize = 256;
/// A row that its own fit all but determines has no residual to speak of.
const LEAST_FREEDOM: f64 = 0.02;
/// The rows that rare values must be expected to share, for the products to show their own covariance.
const FEWEST_SHARED: f64 = 5.0;
/// The null's mean is at least this share of what the two sides' own spreads predict.
const LEAST_OF_EXPECTED: f64 = 0.8;
/// The fit links the rows, so even a lone large row leaves this share of the variance.
const LEAST_VARIANCE: f64 = 0.25;

/// The sums of the products of each of `a` with each of `b`.
fn crossed(a: &Features, b: &Features) -> Result<Array2<f64>> {
    let row = |k: usize| Ok(Vec::from_iter(b.iter().map(|other| dot(&a[k], other))));
    let rows = parallel::map(a.len(), b.len() * b[0].len() / 4, row)?;
    Ok(Array2::from_shape_fn((a.len(), b.len()), |(k, l)| rows[k][l]))
}

fn times(a: &[f64], b: &[f64]) -> Result<Vec<f64>> {
    vectorized!(|_| memory::collect(a.iter().zip(b).map(|(a, b)| a * b)))
}

fn each_times(features: &Features, factors: &[f64]) -> Result<Features> {
    features.iter().map(|feature| times(feature, factors)).collect()
}

/// Each row's squared norm.
fn sizes(features: &Features) -> Result<Vec<f64>> {
    let mut sizes = memory::filled(0.0, features[0].len())?;
    vectorized!(|_| for feature in features {
        sizes.iter_mut().zip(feature).for_each(|(size, value)| *size += value * value);
    });
    Ok(sizes)
}

/// `n` times the squared norm of the features' cross-covariance.
pub fn statistic([x, y]: &[Features; 2]) -> Result<f64> {
    Ok(crossed(x, y)?.pow2().sum() / x[0].len() as f64)
}

/// The exact moments over all pairings of the rows. A category's features must be its plain indicators.
pub fn over_pairings(sides: &[Side; 2], features: &[Features; 2]) -> Result<Moments> {
    let n = features[0][0].len();
    let [x, y] = parallel::both(10 * n, |side| match &sides[side].groups {
        // A category's rows come down to one point for each label.
        Some(groups) => {
            let rows = groups.rows();
            let points = features[side].iter().map(|own| rows.iter().map(|rows| own[rows[0]]).collect());
            invariants(&points.collect(), &groups.counts)
        }
        None => invariants(&features[side], &memory::filled(1.0, n)?),
    })?;
    Ok(moments(&x, &y, &[(K, K)], n).times(n as f64))
}

/// Of the matrix of the points' inner products.
fn invariants(points: &Features, weights: &[f64]) -> Result<Invariants> {
    let (weighted, norms) = (each_times(points, weights)?, sizes(points)?);
    let (products, weighted_norms) = (crossed(&weighted, points)?, times(&norms, weights)?);
    let mut sums = Invariants::default();
    sums.trace[K] = dot(weights, &norms);
    sums.product[K] = products.pow2().sum();
    sums.diagonal_product[K] = dot(&weighted_norms, &norms);
    sums.triangle[K] = (products.dot(&products) * &products).sum();
    sums.diagonal_cube[K] = dot(&times(&weighted_norms, &norms)?, &norms);
    sums.bridge[K][K] = weighted.iter().map(|own| dot(own, &norms).powi(2)).sum();
    for (k, first) in weighted.iter().enumerate() {
        parallel::poll()?;
        for (l, second) in points.iter().enumerate().take(k + 1) {
            let (pair, orders) = (times(first, second)?, if l == k { 1.0 } else { 2.0 });
            sums.cube[K] += orders * points.iter().map(|third| dot(&pair, third).powi(2)).sum::<f64>();
            sums.looped_product[K][K] += orders * products[[k, l]] * dot(&pair, &norms);
        }
    }
    Ok(sums)
}

/// Of residual features: a weighted chi-squared, whose weights come from the covariance of their products.
/// That allows for any spread that changes with the conditioning columns.
pub fn given(smoother: &mut Smoother, sides: &[Side; 2], residuals: &[Features; 2]) -> Result<Moments> {
    // With many products the null is narrow, and a small error in its mean matters.
    let has_many_products = residuals[0].len() * residuals[1].len() > MOST_PRODUCTS;
    let freedoms = smoother.freedoms(has_many_products)?;
    let weights = memory::collect(freedoms.iter().map(|free| free.max(LEAST_FREEDOM).sqrt().recip()))?;
    let sizes = [times(&sizes(&residuals[0])?, &weights)?, times(&sizes(&residuals[1])?, &weights)?];
    // That covariance shrinks to nothing when rare values happen never to share a row, and swells when they
    // do. As in a score test, their expected count then stands in for the observed one.
    let mut expected = 0.0;
    if sides.iter().all(|side| side.features.is_some()) {
        // Each row's sizes are predicted from the other rows.
        let (products, degrees) = (times(&sizes[0], &sizes[1])?, aview1(&freedoms).sum().max(1.0));
        let own = aview1(&products).sum() - dot(&products, &freedoms);
        expected = (smoother.product_of_fits(&sizes[0], &sizes[1])? - own) / degrees;
        if sides.iter().all(|side| side.groups.is_none()) && is_sparse(&sizes) {
            let moments = over_pairings(sides, residuals)?;
            return Ok(moments.times((expected / moments.mean).max((weights.len() - 1) as f64 / degrees)));
        }
    }
    let Traces { powers: [first, second, third], of_rows } = if has_many_products {
        Traces::approximate(residuals, &weights)?
    } else {
        Traces::new(residuals, &weights, &sizes)?
    };
    // A row's product with itself is in the mean as it stands, and so adds no variance.
    let kept = (1.0 - of_rows / second).max(LEAST_VARIANCE);
    let moments = Moments { mean: first, variance: 2.0 * kept * second, third: 8.0 * kept.powf(1.5) * third };
    Ok(moments.times((LEAST_OF_EXPECTED * expected / first).max(1.0)))
}

/// Whether few of the rows that are large on one side would by chance be large on the other.
fn is_sparse(sizes: &[Vec<f64>; 2]) -> bool {
    let large_rows = |sizes: &Vec<f64>| aview1(sizes).sum().powi(2) / dot(sizes, sizes);
    large_rows(&sizes[0]) * large_rows(&sizes[1]) < FEWEST_SHARED * sizes[0].len() as f64
}

struct Traces {
    /// Of the first three powers of the products' covariance.
    powers: [f64; 3],
    /// The part of the second that pairs each row with itself.
    of_rows: f64,
}

impl Traces {
    fn new([x, y]: &[Features; 2], weights: &[f64], sizes: &[Vec<f64>; 2]) -> Result<Self> {
        let pairs = Vec::from_iter(x.iter().flat_map(|a| y.iter().map(move |b| (a, b))));
        let fill = |rows: Range<usize>, strips: &mut [Strip]| {
            vectorized!(|_| for (strip, (a, b)) in strips.iter_mut().zip(&pairs) {
                let factors = a[rows.clone()].iter().zip(&b[rows.clone()]).zip(&weights[rows.clone()]);
                strip.0.iter_mut().zip(factors).for_each(|(out, ((a, b), weight))| *out = a * b * weight);
            })
        };
        let n = weights.len() as f64;
        let covariance = Design::new(Rows::all(weights.len()), pairs.len(), fill).products(0)? / n;
        let (square, norms) = (covariance.dot(&covariance), times(&sizes[0], &sizes[1])?);
        Ok(Self {
            powers: [covariance.diag().sum(), square.diag().sum(), (square * covariance).sum()],
            of_rows: dot(&norms, &norms) / (n * n),
        })
    }

    /// From each product's own variance, as if two products were as correlated as their factors.
    fn approximate(sides: &[Features; 2], weights: &[f64]) -> Result<Self> {
        let n = weights.len() as f64;
        let squares = |side: &Features| -> Result<Features> {
            side.iter().map(|feature| times(&times(feature, feature)?, weights)).collect()
        };
        let squared_correlations = |side: &Features| -> Result<Array2<f64>> {
            let products = crossed(side, side)?;
            let norms = products.diag().to_owned();
            Ok(products.pow2() / &norms / norms.view().insert_axis(Axis(1)))
        };
        let [x, y] = [squares(&sides[0])?, squares(&sides[1])?];
        let variances = crossed(&x, &y)? / n;
        let linked = squared_correlations(&sides[0])?.dot(&variances).dot(&squared_correlations(&sides[1])?);
        Ok(Self {
            powers: [variances.sum(), (&variances * &linked).sum(), (&variances * linked.pow2()).sum()],
            of_rows: dot(&sizes(&x)?, &sizes(&y)?) / (n * n),
        })
    }
}
