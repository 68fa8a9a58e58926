//! The columns of a table, summarised once for many tests.

use super::column::{Column, Scale};
use crate::runtime::{Error, Result, memory, parallel};
use ndarray::{ArrayView1, s};

pub struct Table {
    values: Vec<Vec<f64>>,
    /// `None` for a column with missing cells.
    scales: Vec<Option<Scale>>,
    clips: Vec<Option<Scale>>,
    /// Per column, the rows that it lacks.
    gaps: Vec<Vec<usize>>,
    pub categories: Vec<usize>,
}

pub(super) fn gathered(values: &ArrayView1<f64>) -> Result<Vec<f64>> {
    values.as_slice().map_or_else(|| memory::collect((0..values.len()).map(|row| values[row])), memory::copy)
}

impl Table {
    pub fn new(columns: &[ArrayView1<f64>], categories: Vec<usize>) -> Result<Self> {
        let read = parallel::map(columns.len(), columns[0].len(), |index| {
            let values = gathered(&columns[index])?;
            let scales = match Column::new(&values).map(|column| column.of_kind(categories.contains(&index)))
            {
                Err(Error::NonFinite) => (None, None),
                Err(error) => return Err(error),
                Ok(column) => (Some(column.scale), Some(column.clipped()?.scale)),
            };
            let gaps = (0..values.len() * usize::from(scales.0.is_none()))
                .filter(|&row| values[row].is_nan())
                .collect();
            Ok(((values, gaps), scales))
        })?;
        let ((values, gaps), (scales, clips)) = read.into_iter().unzip();
        Ok(Self { values, scales, clips, gaps, categories })
    }

    pub fn rows(&self) -> usize {
        self.values[0].len()
    }

    pub fn width(&self) -> usize {
        self.values.len()
    }

    /// The listed columns, if none has a missing cell.
    pub fn whole(&self, indices: &[usize]) -> Option<Vec<Column<'_>>> {
        let column = |&index: &usize| {
            Some(Column {
                known_clip: self.clips[index].as_ref(),
                ..self.scales[index]?.of(&self.values[index])
            })
        };
        indices.iter().map(column).collect()
    }

    /// The listed columns' values in the rows where all of them are present.
    pub fn complete(&self, indices: &[usize]) -> Result<Vec<Vec<f64>>> {
        let gaps = sorted(indices.iter().flat_map(|&index| &self.gaps[index]).copied().collect());
        indices.iter().map(|&index| without(self.values[index].as_slice().into(), &gaps)).collect()
    }
}

pub fn sorted(mut rows: Vec<usize>) -> Vec<usize> {
    rows.sort();
    rows.dedup();
    rows
}

/// A copy without the `sorted` rows.
pub fn without(values: ArrayView1<f64>, rows: &[usize]) -> Result<Vec<f64>> {
    let (mut kept, mut start) = (memory::reserved(values.len() - rows.len())?, 0);
    for &end in rows.iter().chain([&values.len()]) {
        match values.as_slice() {
            Some(values) => kept.extend_from_slice(&values[start..end]),
            None => kept.extend((start..end).map(|row| values[row])),
        }
        start = end + 1;
    }
    Ok(kept)
}

pub fn is_finite(columns: &[ArrayView1<f64>]) -> Result<bool> {
    // By stretches of rows, so that the columns of a row-major table share their cache lines.
    let rows = columns.first().map_or(0, |column| column.len());
    let stretches = parallel::map(rows.div_ceil(1024), 500 * columns.len(), |index| {
        let stretch = s![index * 1024..rows.min(index * 1024 + 1024)];
        Ok(columns
            .iter()
            .all(|column| column.slice(stretch).fold(true, |all, value| all & value.is_finite())))
    })?;
    Ok(!stretches.contains(&false))
}

/// Writes each standardised column to its part of `out`. Returns its spread and its rounding error.
pub fn standardize(columns: &[ArrayView1<f64>], out: &mut [f64]) -> Result<Vec<(f64, f64)>> {
    let rows = out.len() / columns.len().max(1);
    parallel::map_mut(out.chunks_mut(rows.max(1)), 2 * rows, |index, out| {
        // A strided column is gathered once, rather than in each of two passes.
        columns[index].assign_to(&mut *out);
        let scale = Column::new(&*out)?.scale;
        out.iter_mut().for_each(|value| *value = scale.apply(*value));
        Ok((scale.spread(), scale.rounding))
    })
}
