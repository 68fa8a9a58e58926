//! A few weighted points that stand in for a column when its null moments are computed.

use super::histogram::{Cell, Histogram};
use crate::kernel::gram::matrices::Points;

/// This many bins make a group about one bandwidth wide. An odd number keeps the groups
/// symmetric about zero, so a change of sign changes nothing.
const GROUP: i32 = 5;

/// Two points per group, which keep its count, mean, variance and third moment (Gauss's rule).
pub fn stand_ins<const W: usize>(histogram: &Histogram<W>) -> Points {
    let group = |cell: &Cell<W>| (cell.bin + GROUP / 2).div_euclid(GROUP);
    let (mut values, mut weights) = (Vec::new(), Vec::new());
    for cells in histogram.cells.chunk_by(|a, b| group(a) == group(b)) {
        let origin = cells[0].bin;
        let [mut count, mut first, mut second, mut third] = [0.0; 4];
        for cell in cells {
            let (shift, [c0, c1, c2, c3]) = (f64::from(cell.bin - origin), cell.counts);
            count += c0;
            first += c1 + shift * c0;
            second += c2 + shift * (2.0 * c1 + shift * c0);
            third += c3 + shift * (3.0 * c2 + shift * (3.0 * c1 + shift * c0));
        }
        let mean = first / count;
        let variance = second / count - mean * mean;
        let mut place = |offset: f64, share: f64| {
            values.push((f64::from(origin) + mean + offset) * histogram.grid.width);
            weights.push(count * share);
        };
        if variance < 1e-9 {
            place(0.0, 1.0);
        } else {
            let lean = (third / count - mean * (3.0 * variance + mean * mean)) / (2.0 * variance);
            let radius = (lean * lean + variance).sqrt();
            place(lean - radius, (radius + lean) / (2.0 * radius));
            place(lean + radius, (radius - lean) / (2.0 * radius));
        }
    }
    Points { coordinates: vec![values], weights }
}
