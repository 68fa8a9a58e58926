//! Whether far cells lie on a line with another column, as with a rare large dose and its effect.

use super::cells::{FarCells, by_value, code, present, tally};
use super::chance::coincide;
use super::far::FEWEST_ROWS;
use super::tail::MOST_ROWS;
use crate::runtime::{Result, memory, parallel};
use ndarray::ArrayView1;

/// A column has at most this many codes, such as 97, 98 and 99.
const MOST_CODES: usize = 4;
/// A line predicts a distance if it is right within this factor, as far cells stretch any error in its slope.
const LINE_FACTOR: f64 = 1.5;

/// The straight lines between columns, in the rows where neither is far out.
pub struct Lines<'a, 'b> {
    columns: &'a [ArrayView1<'a, f64>],
    /// The same with their far cells missing.
    ordinary: &'b [ArrayView1<'b, f64>],
    /// Per column of numbers, the range of its middle rows, which far cells lie outside.
    middles: Vec<Option<[f64; 2]>>,
}

impl<'a, 'b> Lines<'a, 'b> {
    pub fn new(
        columns: &'a [ArrayView1<'a, f64>],
        ordinary: &'b [ArrayView1<'b, f64>],
        categories: &[usize],
    ) -> Result<Self> {
        let middles = parallel::map(columns.len(), 6 * columns[0].len(), |place| {
            let mut values = present(columns[place])?;
            let has_numbers = !values.is_empty() && !categories.contains(&place);
            Ok(has_numbers.then(|| [MOST_ROWS, 1.0 - MOST_ROWS].map(|share| quantile(&mut values, share))))
        })?;
        Ok(Self { columns, ordinary, middles })
    }

    pub fn predict(&self, cells: &FarCells) -> Result<bool> {
        if cells.rows.len() == 1 {
            return Ok(false);
        }
        for place in (0..self.columns.len()).filter(|&place| place != cells.column) {
            let Some([low, high]) = self.middles[place] else { continue };
            let beside = cells.beside(self.columns[place])?;
            // Most columns are ordinary in these rows, and need no fit.
            if 2 * beside.iter().filter(|&&value| value < low || value > high).count() < beside.len() {
                continue;
            }
            // Codes often share rows, and say nothing for each other.
            if are_codes(&cells.values)? && are_codes(&beside)? {
                continue;
            }
            if on_line(self.ordinary[cells.column], self.ordinary[place], &cells.values, &beside)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// With linear interpolation.
fn quantile(values: &mut [f64], share: f64) -> f64 {
    let position = share * (values.len() - 1) as f64;
    let (_, &mut low, above) = values.select_nth_unstable_by(position as usize, by_value);
    let high = above.iter().copied().reduce(f64::min).unwrap_or(low);
    low + position.fract() * (high - low)
}

/// Whether a few values repeat.
fn are_codes(values: &[f64]) -> Result<bool> {
    let tally = tally(values)?;
    Ok(code(&tally, values.len()).is_some() || tally.len() <= MOST_CODES.min(values.len() / 2))
}

/// Whether most far points, and more than chance allows, lie on a line through the points (x, y).
fn on_line(x: ArrayView1<f64>, y: ArrayView1<f64>, far_x: &[f64], far_y: &[f64]) -> Result<bool> {
    let mut points = memory::collect((0..x.len()).map(|row| [x[row], y[row]]))?;
    points.retain(|[x, y]| !x.is_nan() && !y.is_nan());
    if points.len() < FEWEST_ROWS {
        return Ok(false);
    }
    // A constant column, or a fill value that overflows, gives NaN and so lies on no line.
    let (scale_x, scale_y) = (standardizer(&points, 0), standardizer(&points, 1));
    let correlation = points.iter().map(|&[x, y]| scale_x(x) * scale_y(y)).sum::<f64>() / points.len() as f64;
    // Either column may be the cause.
    Ok([correlation, correlation.recip()].into_iter().any(|slope| {
        let expected = || far_x.iter().map(|&x| slope * scale_x(x));
        let hits = expected().zip(far_y).filter(|&(expected, &y)| is_near(scale_y(y), expected)).count();
        if 2 * hits <= far_x.len() {
            return false;
        }
        let nearest = expected().min_by(|a, b| a.abs().total_cmp(&b.abs())).expect("there are hits");
        let ordinary_hits = points.iter().filter(|&&[_, y]| is_near(scale_y(y), nearest)).count();
        coincide(hits, far_x.len(), (ordinary_hits + 1) as f64 / (points.len() + 1) as f64)
    }))
}

/// The map that gives one coordinate of the points a mean of 0 and a variance of 1.
fn standardizer(points: &[[f64; 2]], axis: usize) -> impl Fn(f64) -> f64 {
    let count = points.len() as f64;
    let mean = points.iter().map(|point| point[axis]).sum::<f64>() / count;
    let spread = (points.iter().map(|point| (point[axis] - mean).powi(2)).sum::<f64>() / count).sqrt();
    move |value| (value - mean) / spread
}

fn is_near(value: f64, expected: f64) -> bool {
    let ratio = value / expected;
    ratio > LINE_FACTOR.recip() && ratio < LINE_FACTOR
}

#[cfg(test)]
mod tests {
    use super::super::tests::noise;
    use super::*;

    #[test]
    fn quantiles_interpolate() {
        let quantiles = [0.0, 0.375, 1.0].map(|share| quantile(&mut [8.0, 0.0, 4.0, 1.0, 2.0], share));
        assert_eq!(quantiles, [0.0, 1.5, 8.0]);
    }

    #[test]
    fn codes_repeat() {
        assert!(are_codes(&[97.0, 98.0, 97.0, 98.0]).unwrap() && !are_codes(&[97.0, 98.0, 99.0]).unwrap());
    }

    #[test]
    fn a_line_runs_either_way_but_has_one_slope() {
        let x = noise(500, 2);
        let y = Vec::from_iter(x.iter().zip(noise(500, 3)).map(|(x, noise)| x + noise));
        let fits = |y: &[f64], slope: f64| {
            on_line((&x).into(), y.into(), &[50.0, 60.0], &[50.0 * slope, 60.0 * slope]).unwrap()
        };
        assert_eq!([1.0, 2.0, 5.0, -1.0].map(|slope| fits(&y, slope)), [true, true, false, false]);
        assert!(!fits(&[0.0; 500], 1.0));
    }
}
