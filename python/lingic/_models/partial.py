"""How a node's mean follows each parent, with the others held: an additive least-squares regression."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.polynomial.legendre import legvander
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
from lingic._models.mechanisms import edge_penalty
from lingic._models.regression import inverse_root

CONFIDENCE_LEVEL = 0.95
#: A curve goes through about this many of its parent's values at most.
GRID_SIZE = 200
#: How many more terms a curve gets in the fit that estimates its bias.
FINER_TERMS = 4

#: Per parent, its regressors, one to a row.
type Shapes = dict[int, Floats]
type Regress = Callable[[Shapes], _Regression]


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
    #: Both are NaN if the other parents, or what is given, leave its effect open.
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

    def regress(shapes: Shapes) -> _Regression:
        return _Regression(name, cells[node], shapes, equations.given, rows)

    found = curves_of(linear, equations.core).shapes_of_mean(node, parents)
    regressors, owners = np.array(found.regressors(cells)), np.array(found.owners)
    fit = regress({parent: regressors[owners == parent] for parent in parents})
    numbers = {parent: cells[parent] for parent in parents if not table.categories[parent]}
    fit = _straightened(fit, numbers, regress, edge_penalty(linear))
    finer = _finer(fit, numbers, regress)
    lines = regress(fit.shapes | {parent: own[None] for parent, own in numbers.items()})

    def origin(place: int) -> float:
        return float(origins.get(column_of(table.names[place]), 0))

    def column(place: int) -> Column:
        return Column(table.names[place], cells[place] + origin(place), table.labels.get(place))

    level, partials = cells[node].mean() + origin(node), []
    for parent in parents:
        own, on_grid = column(parent), _grid_rows(cells[parent], every=parent in table.labels)
        changes = fit.changes(parent)
        errors = fit.errors(parent, on_grid)
        if np.isnan(lines.errors(parent, on_grid)).any():
            # Copies of one column may have got different shapes, but that does not tell them apart.
            errors[:] = np.nan
        elif not np.isnan(finer.errors(parent, on_grid)).any():
            # The shapes only come near the true curve. The finer ones estimate that bias.
            errors = np.hypot(errors, (finer.changes(parent) - changes)[on_grid])
        means = np.where(np.isnan(errors), np.nan, level + changes[on_grid])
        margins = stdtrit(fit.degrees, (1 + CONFIDENCE_LEVEL) / 2) * errors
        partials.append(Partial(own, own.cells[on_grid], means, margins, level + changes + fit.residuals))
    return AdditiveFit(column(node), fit.residuals, partials)


def _straightened(
    fit: _Regression, numbers: Mapping[int, Floats], regress: Regress, penalty: float
) -> _Regression:
    """With a line for each shape that beats it by less than `penalty`.

    A line in the normal scores costs no more parameters than a straight one, so it can win by chance.
    """
    for parent, cells in numbers.items():
        if not _is_line(fit.shapes[parent], cells):
            straight = regress(fit.shapes | {parent: cells[None]})
            if straight.unexplained <= fit.unexplained * np.exp(penalty / fit.degrees):
                fit = straight
    return fit


def _finer(fit: _Regression, numbers: Mapping[int, Floats], regress: Regress) -> _Regression:
    """With polynomials of the next few degrees beside each curve, in the ranks of its parent."""
    finer = {}
    for parent, cells in numbers.items():
        if not _is_line(shape := fit.shapes[parent], cells):
            _, places, counts = np.unique(cells, return_inverse=True, return_counts=True)
            ranks = (2 * counts.cumsum() - counts)[places] / len(cells) - 1
            polynomials = legvander(ranks, len(shape) + FINER_TERMS - 1).T
            finer[parent] = np.vstack([shape, polynomials[-FINER_TERMS:]])
    has_room = fit.degrees > 2 * FINER_TERMS * len(finer)
    return regress(fit.shapes | finer) if finer and has_room else fit


def _is_line(shape: Floats, cells: Floats) -> bool:
    if len(shape) > 1:
        return False
    values = np.empty((2, len(cells)))
    _core.standardize([shape[0], cells], values)
    return np.allclose(values[0], values[1])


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
    """Of a node on shapes that may be collinear, and on these `rows` of what is given."""

    def __init__(self, name: Name, cells: Floats, shapes: Shapes, given: GivenTerms, rows: Indices) -> None:
        self.shapes = shapes
        self._owners = np.array([parent for parent, shape in shapes.items() for _ in shape])
        count, values = len(cells), np.empty((1 + len(self._owners), len(cells)))
        spreads, _ = _core.standardize([cells, *chain(*shapes.values())], values)
        given_rank = _take_out(given, rows, values)
        y, xs = values[0], values[1:]
        self._unit, self._scales = spreads[0], 1 / np.where(spreads[1:] > 0, spreads[1:], np.inf)
        moments = xs @ xs.T / count
        self._root = inverse_root(moments)
        self._projection = self._root @ self._root.T @ moments
        # With the constant these are orthonormal, so that each weight is a plain mean over the rows.
        directions = np.vstack([np.ones(count), self._root.T @ xs])
        self.degrees = count - len(directions) - given_rank
        _check_spare_rows(name, count, self.degrees)
        weights = directions @ y / count
        residuals = y - weights @ directions
        leverages = np.einsum("ij,ij->j", directions, directions) / count
        variances = _row_variances(residuals, leverages, given_rank / count, self.degrees)
        self._covariance = (directions * variances) @ directions.T / count**2
        self._slopes = self._root @ weights[1:]
        self.residuals: Floats = self._unit * residuals
        #: As a share of the node's variance.
        self.unexplained = float(residuals @ residuals / count)

    def _standardized(self, parent: int) -> Floats:
        shape = self.shapes[parent]
        return np.asarray((shape.T - shape.mean(axis=1)) * self._scales[self._owners == parent])

    def changes(self, parent: int) -> Floats:
        """Per row, what this parent adds to the node's overall mean."""
        return np.asarray(self._unit * (self._standardized(parent) @ self._slopes[self._owners == parent]))

    def errors(self, parent: int, rows: Indices) -> Floats:
        """The standard errors of the overall mean plus those changes. They are NaN if the effect is open."""
        contrasts = np.zeros((len(rows), len(self._owners)))
        contrasts[:, self._owners == parent] = self._standardized(parent)[rows]
        if not np.allclose(contrasts @ self._projection, contrasts, atol=1e-4):
            return np.full(len(rows), np.nan)
        pulls = np.column_stack([np.ones(len(rows)), contrasts @ self._root])
        return np.asarray(
            self._unit * np.sqrt(np.einsum("ij,ij->i", pulls @ self._covariance, pulls).clip(0))
        )


def _take_out(given: GivenTerms, rows: Indices, values: Floats) -> int:
    """Leaves the residuals of standardised `values` in their place, and returns the rank of the terms."""
    terms = [codes[rows].astype(np.float64) for codes, _ in given.labels]
    terms += [numbers[rows] for numbers in given.numbers]
    return _core.partial_out(values, terms, list(range(len(given.labels)))) if terms else 0


def _row_variances(residuals: Floats, leverages: Floats, given_leverage: float, degrees: int) -> Floats:
    """HC2's, plus the pooled variance by leverage: a label's only row has no residual, yet is not exact."""
    kept = (1 - leverages - given_leverage).clip(0.05 * (1 - given_leverage))
    return np.asarray(residuals**2 / kept + leverages * (residuals @ residuals) / degrees)
