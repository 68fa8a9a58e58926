"""A table as least squares sees it: standardised, with categories as indicators and `given` taken out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lingic import _core
from lingic._data.arguments import MIN_ROWS
from lingic._data.sample import Sample
from lingic._data.table import Table
from lingic._data.typing import Floats, Indices
from lingic._models.missing import EM_SHARE, fill_by_em
from lingic._models.regression import negligible

#: A column or a test is thin if it has under this share of the rows in question.
THIN_SHARE = 1 / 3


@dataclass
class Standardized:
    """Of any table. `Linear` is that of a sample."""

    #: One row per column. Node i has row i, and a category has further ones after those of the nodes.
    #: A missing cell holds its expected value.
    values: Floats
    columns: list[list[int]]
    correlations: Floats
    #: Per column, in the data's units; and its rounding error, in standard deviations.
    spreads: Floats
    roundings: Floats
    #: Per node, the rows that it lacks.
    gaps: list[Indices]
    #: The curves and products that were taken out along with the lines of what was given.
    given: _core.Given | None

    @property
    def rank(self) -> int:
        """Of all that was taken out."""
        return 0 if self.given is None else self.given.rank

    @cached_property
    def scales(self) -> Floats:
        """Per column, what one of the data's units comes to. It is 0 for a constant."""
        return 1 / np.where(self.spreads > 0, self.spreads, np.inf)

    @cached_property
    def has_gaps(self) -> bool:
        return any(map(len, self.gaps))

    @cached_property
    def pair_rows(self) -> Floats:
        """Per pair of nodes, the rows that have both."""
        count, lacking = self.values.shape[1], np.array([len(own) for own in self.gaps], np.float64)
        rows: Floats = count - lacking - lacking[:, None]
        nodes = np.flatnonzero(lacking)
        missing = np.zeros((len(nodes), count), np.float32)
        for marks, node in zip(missing, nodes, strict=True):
            marks[self.gaps[node]] = 1
        rows[np.ix_(nodes, nodes)] += missing @ missing.T
        return rows

    @cached_property
    def worth(self) -> Floats:
        """Per pair of nodes, how many rows a partial correlation with both in it is worth at most.

        The diagonal has each node's best pair.
        """
        count, rows = self.values.shape[1], self.pair_rows
        # Where even the fullest column has gaps, whatever is adjusted for has some too.
        worth = np.where(rows < MIN_ROWS, 0, rows) * (1 - self.rank / count) * rows.max() / count
        if len(worth) > 1:
            np.fill_diagonal(worth, 0)
            np.fill_diagonal(worth, worth.max(axis=1))
        return np.asarray(worth)

    @cached_property
    def rows(self) -> float:
        """How many rows the best-informed partial correlation is worth."""
        return max(float(self.worth.max()), 1) if self.has_gaps else float(self.values.shape[1] - self.rank)

    def rows_for(self, sets: Indices) -> Floats:
        """Per row of nodes, how many rows a partial correlation among them is worth."""
        if not self.has_gaps:
            return np.full(len(sets), self.rows)
        return np.asarray(self.worth[sets[:, :, None], sets[:, None, :]].min(axis=(1, 2)))

    def is_thin(self, node: int, beside: int) -> bool:
        """Whether to condition on `node` would cost most of the rows that `beside` has."""
        return self.has_gaps and self.worth[node, beside] < THIN_SHARE * self.worth[beside, beside]

    def is_too_sparse_for_em(self, nodes: list[int]) -> bool:
        """Whether two of them share so few rows that `correlations` understates theirs."""
        return self.has_gaps and self.pair_rows[np.ix_(nodes, nodes)].min() < EM_SHARE * self.values.shape[1]

    def expand(self, nodes: list[int]) -> list[int]:
        return [column for node in nodes for column in self.columns[node]]

    def whole_rows(self, nodes: list[int]) -> Indices | slice:
        gaps = [self.gaps[node] for node in nodes if len(self.gaps[node])]
        return np.delete(np.arange(self.values.shape[1]), np.concatenate(gaps)) if gaps else slice(None)


@dataclass
class Linear(Standardized):
    """A sample as least squares sees it. Making one takes a pass over the rows, or EM, so pass it on."""

    sample: Sample

    @classmethod
    def of(cls, sample: Sample) -> Linear:
        return cls(**vars(linearize(sample.table, sample.size)), sample=sample)

    @cached_property
    def means(self) -> Floats:
        """Per column, in the data's units."""
        means = np.zeros(len(self.values))
        for node, columns in enumerate(self.columns):
            cells = self.sample.table.columns[node][self.whole_rows([node])]
            if len(cells):
                means[columns] = raw_columns(cells, len(columns)).mean(axis=1)
        return means

    def covariances(self, nodes: list[int]) -> tuple[Floats, float]:
        """Of the columns, to be read only among these nodes; and the rows that they are worth.

        Where two of the nodes share too few rows for EM, they come from the rows that have all the nodes.
        """
        if not self.is_too_sparse_for_em(nodes):
            return self.correlations, float(self.rows_for(np.array([nodes]))[0])
        table, columns = self.sample.select(nodes).table, self.expand(nodes)
        rows = table.whole_rows()
        if len(rows) < max(MIN_ROWS, len(columns) + 1):
            return self.correlations, 0
        whole = linearize(table.take(rows), len(nodes))
        if whole.rows <= len(columns):
            return self.correlations, 0
        own = whole.expand(list(range(len(nodes))))
        scales = whole.spreads[own] * self.scales[columns]
        covariances = np.zeros_like(self.correlations)
        covariances[np.ix_(columns, columns)] = whole.correlations[np.ix_(own, own)] * np.outer(
            scales, scales
        )
        return covariances, whole.rows


def raw_columns(cells: Floats, width: int) -> Floats:
    """A node's columns, one to a row: its cells, or an indicator for each of its labels but the first.

    A missing code is missing in each.
    """
    if width == 1:
        return cells[None]
    marks = np.equal.outer(np.arange(1, width + 1), cells).astype(np.float64)
    marks[:, np.isnan(cells)] = np.nan
    return marks


def linearize(table: Table, size: int) -> Standardized:
    """The first `size` columns are the nodes. The others are given, and have no missing cell."""
    raw, columns = table.columns[:size], [[node] for node in range(size)]
    gaps = [np.flatnonzero(np.isnan(column)) if table.has_gaps else np.arange(0) for column in raw]
    for node in table.categories[:size].nonzero()[0].tolist():
        raw[node], *more = raw_columns(raw[node], len(table.labels[node].values) - 1)
        columns[node] += range(len(raw), len(raw) + len(more))
        raw += more
    holes = {column: gaps[node] for node in range(size) for column in columns[node] if len(gaps[node])}
    for column, rows in holes.items():
        raw[column] = raw[column].copy()
        raw[column][rows] = np.nanmean(raw[column]) if len(rows) < table.rows else 0
    values, terms = np.empty((len(raw), table.rows)), None
    spreads, roundings = _core.standardize(raw, values)
    if given := table.columns[size:]:
        categories = table.categories[size:].nonzero()[0].tolist()
        present = {column: np.delete(values[column], rows)[None] for column, rows in holes.items()}
        terms = _core.Given.remove_from(values, given, categories)
        if holes:
            given += terms.regressors(given)
        for column, own in present.items():
            _core.partial_out(own, [np.delete(other, holes[column]) for other in given], categories)
            values[column] = np.insert(own[0], holes[column] - np.arange(len(holes[column])), 0)
        left = np.sqrt(np.einsum("ij,ij->i", values, values) / (table.rows - 1))
        left[left**2 < negligible(0, roundings.max(initial=0))] = np.inf
        values /= left[:, None]
        spreads, roundings = spreads * np.where(left < np.inf, left, 0), roundings / left
    if not holes:
        return Standardized(values, columns, _core.correlations(values), spreads, roundings, gaps, terms)
    covariance = fill_by_em(values, holes)
    sizes = np.where(spreads == 0, 1, np.sqrt(covariance.diagonal()))
    values /= sizes[:, None]
    return Standardized(
        values, columns, covariance / np.outer(sizes, sizes), spreads * sizes, roundings, gaps, terms
    )
