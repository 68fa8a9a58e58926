//! The columns of a table, summarised once for many tests.

use super::column::{Column, Scale};
use crate::runtime::{Error, Result, memory, parallel};
use ndarray::{ArrayView1, s};

pub struct Table {
    values: Vec<Vec<f64>>,
    /// `None` for a column with missing cells.
    scales: Vec<Option<Scale>>,
}

fn gathered(values: &ArrayView1<f64>) -> Result<Vec<f64>> {
    values.as_slice().map_or_else(|| memory::collect((0..values.len()).map(|row| values[row])), memory::copy)
}

impl Table {
    pub fn new(columns: &[ArrayView1<f64>]) -> Result<Self> {
        let read = parallel::map(columns.len(), columns[0].len(), |index| {
            let values = gathered(&columns[index])?;
            match Column::new(&values).map(|column| column.scale) {
                Err(Error::NonFinite) => Ok((values, None)),
                scale => Ok((values, Some(scale?))),
            }
        })?;
        let (values, scales) = read.into_iter().unzip();
        Ok(Self { values, scales })
    }

    pub fn rows(&self) -> usize {
        self.values[0].len()
    }

    pub fn width(&self) -> usize {
        self.values.len()
    }

    /// The listed columns, if none has a missing cell.
    pub fn whole(&self, indices: &[usize]) -> Option<Vec<Column<'_>>> {
        indices.iter().map(|&index| Some(self.scales[index]?.of(&self.values[index]))).collect()
    }

    /// The listed columns' values in the rows where all of them are present.
    pub fn complete(&self, indices: &[usize]) -> Result<Vec<Vec<f64>>> {
        let mut present = memory::filled(true, self.rows())?;
        for &index in indices {
            present.iter_mut().zip(&self.values[index]).for_each(|(keep, value)| *keep &= !value.is_nan());
        }
        indices.iter().map(|&index| kept(&self.values[index], &present)).collect()
    }
}

fn kept(values: &[f64], keep: &[bool]) -> Result<Vec<f64>> {
    let (mut out, mut count) = (memory::copy(values)?, 0);
    for (&value, &keep) in values.iter().zip(keep) {
        out[count] = value;
        count += usize::from(keep);
    }
    out.truncate(count);
    Ok(out)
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
