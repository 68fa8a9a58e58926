//! The tests at one depth of PC, listed a chunk at a time.

use ndarray::Array2;

pub struct Queries {
    adjacent: Array2<bool>,
    neighbours: Vec<Vec<usize>>,
    /// The ends of the edges that are left, last first, each with its partner.
    ends: Vec<(usize, usize)>,
    /// The next conditioning set, as positions among the end's other neighbours.
    positions: Vec<usize>,
}

impl Queries {
    /// Each testable edge, given each `depth` other neighbours of either end.
    pub fn new(adjacent: Array2<bool>, testable: Array2<bool>, depth: usize) -> Self {
        let size = adjacent.nrows();
        let neighbours: Vec<Vec<usize>> =
            (0..size).map(|node| (0..size).filter(|&other| adjacent[[node, other]]).collect()).collect();
        let edges = (0..size).flat_map(|x| (x + 1..size).map(move |y| (x, y))).filter(|&edge| testable[edge]);
        let ends =
            edges.flat_map(|(x, y)| [(x, y), (y, x)]).filter(|&(end, _)| neighbours[end].len() > depth);
        Self { ends: ends.rev().collect(), adjacent, neighbours, positions: (0..depth).collect() }
    }

    /// Rows that list x, y (with x < y) and the set, and how many there were before repeats went.
    pub fn take(&mut self, most: usize) -> (Array2<i64>, usize) {
        let (depth, mut flat, mut covered) = (self.positions.len(), Vec::new(), 0);
        while covered < most
            && let Some(&(end, partner)) = self.ends.last()
        {
            let neighbours = &self.neighbours[end];
            let given =
                self.positions.iter().map(|&at| neighbours[at + usize::from(neighbours[at] >= partner)]);
            let repeated = partner < end && given.clone().all(|node| self.adjacent[[partner, node]]);
            if !repeated {
                flat.extend(
                    [end.min(partner), end.max(partner)].into_iter().chain(given).map(|node| node as i64),
                );
            }
            covered += 1;
            let slack = neighbours.len() - 1 - depth;
            let (from, lowest) = match (0..depth).rfind(|&slot| self.positions[slot] < slot + slack) {
                Some(slot) => (slot, self.positions[slot] + 1),
                None => {
                    self.ends.pop();
                    (0, 0)
                }
            };
            self.positions[from..].iter_mut().zip(lowest..).for_each(|(position, next)| *position = next);
        }
        let shape = (flat.len() / (depth + 2), depth + 2);
        (Array2::from_shape_vec(shape, flat).expect("every row is whole"), covered)
    }
}
