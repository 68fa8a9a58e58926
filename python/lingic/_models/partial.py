"""How a node's mean follows each parent, with the others held: an additive least-squares regression."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from lingic import _core
from lingic._data.arguments import MIN_ROWS
from lingic._data.cells import Origin
from lingic._data.labels import Labels
from lingic._data.lags import column_of
from lingic._data.text import counted, listed
from lingic._data.typing import Floats, Indices, Name
from lingic._models.curves import curves_of
from lingic._models.equations import Equations
from lingic._models.given import GivenTerms
from lingic._models.regression import inverse_root

CONFIDENCE_LEVEL = 0.95
#: A curve goes through about this many of its parent's values at most.
GRID_SIZE = 200


@dataclass(frozen=True)
class Column:
    name: Name
    #: In the rows that have the node and all its parents. They are codes if it has labels.
    cells: Floats
    labels: Labels | None


@dataclass(frozen=True)
class Partial:
    """The node's mean over the rows, were the parent at each value of `grid` in all of them."""

    parent: Column
    #: Rising values that the parent takes.
    grid: Floats
    #: Both are NaN where the other parents, or what is given, leave the mean open.
    means: Floats
    margins: Floats
    #: Per row, the mean at its own value of the parent, plus its residual.
    partial_residuals: Floats


@dataclass(frozen=True)
class AdditiveFit:
    node: Column
    residuals: Floats
    partials: list[Partial]


def fit_additive(equations: Equations, name: Name, origins: Mapping[Name, Origin]) -> AdditiveFit:
    """`origins` has what was taken off each column of numbers when it was read."""
    linear, node = equations.linear, _checked_node(equations, name)
    table, parents = linear.sample.table, equations.parents[node]
    rows = np.arange(table.rows)[linear.whole_rows([node, *parents])]
    _check_spare_rows(name, len(rows), len(rows) - len(linear.expand(parents)) - 1)
    cells = {place: table.columns[place][rows] for place in [node, *parents]}
    shapes = curves_of(linear, equations.core).shapes_of_mean(node, parents)
    regressors, owners = np.array(shapes.regressors(cells)), np.array(shapes.owners)
    regression = _Regression(name, cells[node], regressors, equations.given, rows)

    def origin(place: int) -> float:
        return float(origins.get(column_of(table.names[place]), 0))

    def column(place: int) -> Column:
        return Column(table.names[place], cells[place] + origin(place), table.labels.get(place))

    level, partials = cells[node].mean() + origin(node), []
    for parent in parents:
        is_own = owners == parent
        changes = regressors[is_own] - regressors[is_own].mean(axis=1, keepdims=True)
        on_grid = _grid_rows(cells[parent], every=parent in table.labels)
        contrasts = np.zeros((len(on_grid), len(owners)))
        contrasts[:, is_own] = changes[:, on_grid].T
        heights, margins = level + regression.slopes[is_own] @ changes, regression.margins(contrasts)
        means, own = np.where(np.isnan(margins), np.nan, heights[on_grid]), column(parent)
        partials.append(Partial(own, own.cells[on_grid], means, margins, heights + regression.residuals))
    return AdditiveFit(column(node), regression.residuals, partials)


def _checked_node(equations: Equations, name: Name) -> int:
    sample = equations.linear.sample
    if name not in sample.names:
        raise ValueError(f"{name!r} is no node of the graph; it has {listed(sample.names, 50)}")
    node = sample.names.index(name)
    if not equations.parents[node]:
        raise ValueError(f"{name!r} has no parents in the graph, so there is nothing to plot it against")
    if sample.table.categories[node]:
        raise ValueError(
            f"{name!r} is an unordered category, so it has no mean to plot. Make a yes/no column of one label"
        )
    if equations.is_instrumented[node]:
        sharing = np.flatnonzero(equations.confounded[node] & equations.reach[:, node])
        raise ValueError(
            f"{name!r} shares a hidden cause with {listed([sample.names[other] for other in sharing])}, "
            f"which would bias a plot of its parents' effects. Use model.effect, which looks for instruments"
        )
    return node


def _check_spare_rows(name: Name, rows: int, spare: int) -> None:
    if rows < MIN_ROWS or spare < 1:
        raise ValueError(
            f"{name!r} and all its parents are present in {counted(rows, 'row')}, which is too few to fit "
            f"their effects"
        )


def _grid_rows(cells: Floats, *, every: bool) -> Indices:
    """Rows with distinct, rising values. A curve says nothing of values that no row has."""
    values, rows = np.unique(cells, return_index=True)
    if every or len(values) <= GRID_SIZE:
        return rows
    # Even steps in rank follow the bulk of a skewed column, and even steps in value its tail.
    by_rank = np.linspace(0, len(values) - 1, GRID_SIZE // 2).astype(np.int64)
    by_value = values.searchsorted(np.linspace(values[0], values[-1], GRID_SIZE // 2))
    return np.asarray(rows[np.union1d(by_rank, by_value)])


class _Regression:
    """Of a node on regressors that may be collinear, one to a row, and on these `rows` of what is given."""

    def __init__(
        self, name: Name, cells: Floats, regressors: Floats, given: GivenTerms, rows: Indices
    ) -> None:
        count, values = len(cells), np.empty((1 + len(regressors), len(cells)))
        spreads, _ = _core.standardize([cells, *regressors], values)
        given_rank = _take_out(given, rows, values)
        y, xs = values[0], values[1:]
        self._unit, self._scales = spreads[0], 1 / np.where(spreads[1:] > 0, spreads[1:], np.inf)
        moments = xs @ xs.T / count
        self._root = inverse_root(moments)
        self._projection = self._root @ self._root.T @ moments
        # With the constant these are orthonormal, so that each weight is a plain mean over the rows.
        directions = np.vstack([np.ones(count), self._root.T @ xs])
        self._degrees = count - len(directions) - given_rank
        _check_spare_rows(name, count, self._degrees)
        weights = directions @ y / count
        residuals = y - weights @ directions
        leverages = np.einsum("ij,ij->j", directions, directions) / count
        variances = _row_variances(residuals, leverages, given_rank / count, self._degrees)
        self._covariance = (directions * variances) @ directions.T / count**2
        self.slopes: Floats = self._unit * self._scales * (self._root @ weights[1:])
        self.residuals: Floats = self._unit * residuals

    def margins(self, contrasts: Floats) -> Floats:
        """Per row of changes in the regressors from their means, half the interval for the node's mean."""
        scaled = contrasts * self._scales
        pulls = np.column_stack([np.ones(len(scaled)), scaled @ self._root])
        errors = np.sqrt(np.einsum("ij,ij->i", pulls @ self._covariance, pulls).clip(0))
        is_identified = np.abs(scaled @ self._projection - scaled).max(axis=1) < 1e-4
        score = stdtrit(self._degrees, (1 + CONFIDENCE_LEVEL) / 2)
        return np.where(is_identified, score * self._unit * errors, np.nan)


def _take_out(given: GivenTerms, rows: Indices, values: Floats) -> int:
    """Leaves the residuals of standardised `values` in their place, and returns the rank of the terms."""
    terms = [codes[rows].astype(np.float64) for codes, _ in given.labels]
    terms += [numbers[rows] for numbers in given.numbers]
    return _core.partial_out(values, terms, list(range(len(given.labels)))) if terms else 0


def _row_variances(residuals: Floats, leverages: Floats, given_leverage: float, degrees: int) -> Floats:
    """HC2's, plus the pooled variance by leverage: a label's only row has no residual, yet is not exact."""
    kept = (1 - leverages - given_leverage).clip(0.05 * (1 - given_leverage))
    return np.asarray(residuals**2 / kept + leverages * (residuals @ residuals) / degrees)
