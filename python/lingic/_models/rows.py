"""Any rows, put on the scale of a fitted table, so that its mechanisms apply to them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lingic._data.convert import Columns
from lingic._data.lags import Lag, column_of, earlier_rows, shifted
from lingic._data.typing import Floats, Indices
from lingic._models.equations import Equations
from lingic._models.given import GivenTerms
from lingic._models.linear import Linear, raw_columns


@dataclass
class Rows:
    """The nodes' columns as they were read, and as `Linear.values` has them. A missing cell is NaN."""

    linear: Linear
    cells: list[Floats]
    standardized: Floats
    given: GivenTerms

    @classmethod
    def fitted(cls, linear: Linear) -> Rows:
        values = linear.values
        if linear.has_gaps:
            values = values.copy()
            for columns, rows in zip(linear.columns, linear.gaps, strict=True):
                values[np.ix_(columns, rows)] = np.nan
        return cls(linear, linear.sample.table.columns, values, GivenTerms.fitted(linear))

    def raw(self, node: int) -> Floats:
        return raw_columns(self.cells[node], len(self.linear.columns[node]))

    def index(self, equations: Equations, node: int, *, fill: bool = False) -> Floats:
        """That of the node's mechanism, with a row for each row. With `fill`, whatever is missing is taken to
        be typical.
        """
        parents = self.standardized[self.linear.expand(equations.parents[node])]
        of_given, of_shapes, of_parents = equations.slopes(node)
        index: Floats = np.einsum("pr,pk->rk", np.nan_to_num(parents) if fill else parents, of_parents)
        if len(of_shapes):
            index += equations.shapes(node, self.cells).T @ of_shapes
        if len(of_given):
            offsets = self.given.times(of_given)
            if fill and np.isnan(offsets).any():
                offsets[np.isnan(offsets[:, 0])] = equations.given.times(of_given).mean(axis=0)
            index += offsets
        return index

    def values(self, equations: Equations, node: int) -> Floats:
        """Those that the node's mechanism takes."""
        return self.standardized[node] if equations.mechanism(node).is_additive else self.cells[node]

    def residuals(self, equations: Equations, node: int) -> Floats:
        """The noise of a node that is no category, in standard deviations."""
        if self.linear.spreads[node] == 0:
            return np.full(self.standardized.shape[1], np.nan)
        return equations.mechanism(node).residuals(self.index(equations, node), self.values(equations, node))


class Scale:
    """What `linearize` did to a table's columns, so that it can be done to other rows."""

    def __init__(self, linear: Linear) -> None:
        self.linear = linear

    def apply(self, series: Columns) -> Rows:
        """`series` has the nodes' columns and then the conditioning ones."""
        linear, sample, count = self.linear, self.linear.sample, len(series.values[0])
        by_name, cells = dict(zip(series.names or (), series.values, strict=True)), []
        for name in sample.names:
            column = by_name[column_of(name)]
            cells.append(
                shifted(column, self.earlier(series, name.steps)) if isinstance(name, Lag) else column
            )
        given = GivenTerms(linear, [by_name[name] for name in sample.reading.conditions], count)
        rows = Rows(linear, cells, np.empty((len(linear.values), count)), given)
        for node, columns in enumerate(linear.columns):
            levels = linear.means[columns, None]
            if sample.reading.conditions:
                levels = levels + given.times(self._weights[:, columns]).T
            rows.standardized[columns] = (rows.raw(node) - levels) * linear.scales[columns, None]
        return rows

    def earlier(self, series: Columns, steps: int) -> Indices:
        has_units = self.linear.sample.reading.unit is not None
        return earlier_rows(series.values[-1] if has_units else np.zeros(len(series.values[0])), steps)

    @cached_property
    def _weights(self) -> Floats:
        """Per column, the weights on the given terms that make the part which `linearize` took out."""
        linear, fitted, weights = self.linear, Rows.fitted(self.linear), {}
        for node, columns in enumerate(linear.columns):
            for column, raw in zip(columns, fitted.raw(node), strict=True):
                part = raw - linear.means[column] - linear.spreads[column] * linear.values[column]
                weights[column] = fitted.given.weights_for(part)
        return np.column_stack([weights[column] for column in sorted(weights)])
