//! Whether y's least-squares residual on x is independent of x.

use super::{Kernel, Outcome, Query, Test};
use crate::data::Column;
use crate::kernel::criterion::{Criterion, default_bandwidth};
use crate::kernel::statistic::Statistic;
use crate::kernel::variable::{Memo, Variable};
use crate::regression::{self, Basis, without_wild_rows};
use crate::runtime::Result;

pub struct Residual {
    pub bandwidth: Option<f64>,
}

impl Test for Residual {
    fn run(&self, query: Query) -> Result<Outcome> {
        let fitted = |[x, y, _]: [&[Column]; 3], set_aside: usize| {
            let residual = regression::Residual::new(&Basis::new(x)?, &y[0], query.robust)?;
            let outcome =
                Outcome { outliers: set_aside + residual.clipped, ..self.judge(x, residual.column()?)? };
            query.finish(outcome, &x[0], &residual.column()?)
        };
        if query.robust { without_wild_rows(query.columns, 0, fitted) } else { fitted(query.columns, 0) }
    }

    fn nanos(&self, rows: usize) -> usize {
        Kernel::LINGIC.nanos(rows)
    }
}

impl Residual {
    fn judge(&self, x: &[Column], residual: Column) -> Result<Outcome> {
        let (rows, residual) = (residual.rows(), [residual]);
        let run = |bandwidth: f64| {
            let (memos, mut outcome) = (<[Memo; 2]>::default(), Outcome { rows, ..Outcome::default() });
            let [x, y] = [0, 1].map(|side| Variable::new([x, &residual][side], bandwidth, &memos[side]));
            if x.columns.is_empty() || y.columns.is_empty() {
                return Ok((outcome, false));
            }
            let statistic =
                Statistic::quick(&x, &y, Criterion::Lingic, Criterion::Lingic.regression_roles())?;
            outcome.measure(statistic.observed()?);
            // The fit takes degrees of freedom from the residual that its permutations get back.
            let freedom = (1.0 - x.columns.len() as f64 / (rows - 1) as f64).max(0.0);
            outcome.tails = Kernel::LINGIC.tails(&statistic, freedom * outcome.statistic)?;
            outcome.tails.extend(Kernel::LINGIC.tails_against_the_fit(&x, &y)?);
            Ok((outcome, x.is_saturated()?))
        };
        let usual = default_bandwidth(rows, false);
        let (outcome, grouped) = run(self.bandwidth.unwrap_or(usual))?;
        // Each group's residuals are shifted by its own error, which a narrow kernel takes for dependence
        // until the rows are many.
        Ok(if grouped && self.bandwidth.is_none() && rows < 10_000 { run(2.5 * usual)?.0 } else { outcome })
    }
}
