"""Any rows, put on the scale of a fitted table, so that its mechanisms apply to them."""

from functools import cached_property
from typing import Any

import numpy as np

from lingic._data.convert import Columns
from lingic._data.lags import Lag, column_of, earlier_rows, shifted
from lingic._data.typing import Floats, Indices
from lingic._models.equations import Equations
from lingic._models.linear import Linear, raw_columns
from lingic._models.mechanisms import background


class Rows:
    """The nodes' columns as they were read, and as `Linear.values` has them. A missing cell is NaN."""

    def __init__(self, linear: Linear, cells: list[Floats], standardized: Floats) -> None:
        self.linear, self.cells, self.standardized = linear, cells, standardized

    @classmethod
    def fitted(cls, linear: Linear) -> Rows:
        values = linear.values
        if linear.has_gaps:
            values = values.copy()
            for columns, rows in zip(linear.columns, linear.gaps, strict=True):
                values[np.ix_(columns, rows)] = np.nan
        return cls(linear, linear.sample.table.columns, values)

    def raw(self, node: int) -> Floats:
        return raw_columns(self.cells[node], len(self.linear.columns[node]))

    def inputs(self, equations: Equations, node: int) -> tuple[Floats, Floats]:
        """The regressors and the values that the node's mechanism takes."""
        linear = self.linear
        regressors = self.standardized[linear.expand(equations.parents[node])]
        if equations.mechanism(node).is_additive:
            return regressors, self.standardized[node]
        if linear.rank:
            fit = background(linear, node, self.raw(node), self.standardized[linear.columns[node]])
            regressors = np.vstack([regressors, fit])
        return regressors, self.cells[node]

    def residuals(self, equations: Equations, node: int) -> Floats:
        """The noise of a node that is no category, in standard deviations."""
        if self.linear.spreads[node] == 0:
            return np.full(self.standardized.shape[1], np.nan)
        return equations.mechanism(node).residuals(*self.inputs(equations, node))


class Scale:
    """What `linearize` did to a table's columns, so that it can be done to other rows."""

    def __init__(self, linear: Linear) -> None:
        self.linear = linear

    def apply(self, series: Columns) -> Rows:
        """`series` has the nodes' columns and then the conditioning ones."""
        linear, sample = self.linear, self.linear.sample
        by_name, cells = dict(zip(series.names or (), series.values, strict=True)), []
        for name in sample.names:
            column = by_name[column_of(name)]
            cells.append(
                shifted(column, self.earlier(series, name.steps)) if isinstance(name, Lag) else column
            )
        design = self._design([by_name[name] for name in sample.reading.conditions], len(cells[0]))
        rows = Rows(linear, cells, np.empty((len(linear.values), len(cells[0]))))
        for node, columns in enumerate(linear.columns):
            levels = (design @ self._weights[:, columns]).T + linear.means[columns, None]
            rows.standardized[columns] = (rows.raw(node) - levels) * linear.scales[columns, None]
        return rows

    def earlier(self, series: Columns, steps: int) -> Indices:
        has_units = self.linear.sample.reading.unit is not None
        return earlier_rows(series.values[-1] if has_units else np.zeros(len(series.values[0])), steps)

    def _design(self, given: list[Floats], count: int) -> Any:
        """A constant and the terms of `given`, as a sparse matrix. A new label is a missing value."""
        from scipy import sparse

        table, size = self.linear.sample.table, self.linear.sample.size
        numbers, blocks = [np.ones(count)], []
        for place, values in enumerate(given, size):
            labels, fitted = table.labels.get(place), table.columns[place]
            if labels is not None and not labels.ordered:
                is_known = values < len(labels.values)
                cells = np.arange(count), np.where(is_known, values, 0).astype(np.int64)
                blocks.append(
                    sparse.csr_array((np.where(is_known, 1, np.nan), cells), (count, len(labels.values)))
                )
            else:
                numbers.append((values - fitted.mean()) / (fitted.std() or 1))
        if self.linear.given is not None:
            numbers += self.linear.given.regressors(given)
        return sparse.hstack([sparse.csr_array(np.column_stack(numbers)), *blocks], "csr")

    @cached_property
    def _weights(self) -> Floats:
        """Per column, the weights on the design that make the part which `linearize` took out."""
        from scipy.sparse.linalg import lsmr, norm

        linear, table = self.linear, self.linear.sample.table
        design, fitted = self._design(table.columns[linear.sample.size :], table.rows), Rows.fitted(linear)
        sizes = norm(design, axis=0).clip(1)
        design, weights = design / sizes, np.zeros((design.shape[1], len(linear.values)))
        for node, columns in enumerate(linear.columns):
            present = linear.whole_rows([node])
            own = design.tocsr()[present]
            for column, raw in zip(columns, fitted.raw(node), strict=True):
                part = raw - linear.means[column] - linear.spreads[column] * linear.values[column]
                found = lsmr(own, part[present], atol=1e-12, btol=1e-12, conlim=0, maxiter=10_000)[0]
                weights[:, column] = found / sizes
        return weights
