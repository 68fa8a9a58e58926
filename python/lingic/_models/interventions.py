"""Rows as they would have been: each node's noise is found, and makes its value again from new parents."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lingic import _core
from lingic._data.lags import Lag, column_of
from lingic._data.text import listed
from lingic._data.typing import Floats, Indices, Name
from lingic._graphs.algorithms import reachable
from lingic._models.equations import Equations
from lingic._models.linear import raw_columns
from lingic._models.rows import Rows


def intervene(
    equations: Equations, rows: Rows, earlier: list[Indices], settings: dict[int, Floats]
) -> dict[int, Floats]:
    """The new cells of the nodes that the `settings` move. ``earlier[k]`` has each row's k-th before it."""
    moved = _moved(equations, list(settings))
    if unknown := [rows.linear.sample.names[node] for node in moved if not equations.is_known(node)]:
        raise ValueError(f"hidden causes leave a weight into {listed(unknown)} open")
    world = _World(equations, rows, earlier, moved)
    every_row = np.arange(rows.standardized.shape[1])
    for node, cells in settings.items():
        world.set(node, cells)
    # Rows whose pasts are done can go together.
    batch = np.flatnonzero(earlier[1] < 0) if len(earlier) > 1 else every_row
    while len(batch):
        for node in moved:
            world.respond(node, batch)
        batch = world.later[1][batch] if len(earlier) > 1 else batch[:0]
        batch = batch[batch >= 0]
    return {node: np.where(np.isnan(rows.cells[node]), np.nan, world.cells[node]) for node in moved}


def _moved(equations: Equations, settings: list[int]) -> list[int]:
    """The present nodes that a path from the settings reaches, through time too, in causal order."""
    names = equations.linear.sample.names
    links = equations.arrows.copy()
    links[:, settings] = False
    for node, name in enumerate(names):
        if isinstance(name, Lag):
            links[names.index(name.name), node] = True
    is_reached = reachable(links, settings)
    return [
        node
        for node in equations.order
        if is_reached[node] and node not in settings and not isinstance(names[node], Lag)
    ]


class _Bounds(NamedTuple):
    """A discrete node that is a sum stays whole, not negative, or among its labels, if it was. A curved node
    stays not negative.
    """

    lowest: float
    highest: float
    is_whole: bool

    def apply(self, cells: Floats) -> Floats:
        return (cells.round() if self.is_whole else cells).clip(self.lowest, self.highest)


@dataclass
class _Before:
    """A moved node without the intervention."""

    #: The parents' columns.
    parents: list[int]
    #: What the mechanism takes, and the cells that its values stand for.
    index: Floats
    values: Floats
    cells: Floats
    seeds: NDArray[np.uint64]
    bounds: _Bounds


class _World:
    """The rows under the intervention, as far as it has been followed.

    A missing cell is taken to have been typical, so that a change can pass through it.
    """

    def __init__(self, equations: Equations, rows: Rows, earlier: list[Indices], moved: list[int]) -> None:
        self.equations, self.rows, self.linear = equations, rows, rows.linear
        self.later, self.seeds = [_inverse(own) for own in earlier], _core.row_seeds(rows.standardized)
        self.nodes = {node: self._before(node) for node in moved}
        #: The moved nodes' new cells, and the changes in all the standardised columns.
        self.cells = {node: own.cells.copy() for node, own in self.nodes.items()}
        self.changes = np.zeros_like(rows.standardized)
        #: The cells of the parents of curved nodes, without the intervention and with it.
        shaped = {parent for node in moved if equations.curved(node) for parent in equations.parents[node]}
        self.cells_before = {parent: rows.cells[parent].copy() for parent in shaped}
        self.cells_after = {parent: rows.cells[parent].copy() for parent in shaped}
        #: By column, its nodes and how many steps back they lie.
        self.copies = defaultdict[Name, list[tuple[int, int]]](list)
        for node, name in enumerate(self.linear.sample.names):
            self.copies[column_of(name)].append((node, name.steps if isinstance(name, Lag) else 0))

    def _before(self, node: int) -> _Before:
        mechanism, seeds = self.equations.mechanism(node), self.seeds + np.uint64(node)
        index, values = (
            self.rows.index(self.equations, node, fill=True),
            self.rows.values(self.equations, node),
        )
        if np.isnan(values).any():
            values = np.where(np.isnan(values), mechanism.draw(index, seeds), values)
        cells = (
            np.nan_to_num(self.rows.cells[node], nan=self.linear.means[node])
            if mechanism.is_additive
            else values
        )
        parents = self.linear.expand(self.equations.parents[node])
        return _Before(parents, index, values, cells, seeds, self._bounds(node))

    def _bounds(self, node: int) -> _Bounds:
        sample = self.linear.sample
        fitted = sample.table.columns[node]
        if node in sample.table.labels:
            return _Bounds(0, len(sample.table.labels[node].values) - 1, is_whole=True)
        lowest = -np.inf if (fitted < 0).any() else 0
        if not sample.is_discrete(node):
            return _Bounds(lowest if self.equations.curved(node) else -np.inf, np.inf, is_whole=False)
        return _Bounds(lowest, np.inf, is_whole=not (fitted % 1 > 0).any())

    def set(self, node: int, cells: Floats) -> None:
        """A cell that was missing, and is set to be so, has not changed."""
        columns, old = self.linear.columns[node], self.rows.raw(node)
        typical = np.where(np.isnan(old), self.linear.means[columns, None], old)
        change = raw_columns(cells, len(columns)) - typical
        change[:, np.isnan(cells) & np.isnan(old[0])] = 0
        self._pass_on(node, np.arange(len(cells)), change, self.rows.cells[node], cells)

    def respond(self, node: int, batch: Indices) -> None:
        own, mechanism = self.nodes[node], self.equations.mechanism(node)
        index, values, old = own.index[batch], own.values[batch], own.cells[batch]
        slopes = self.equations.slopes(node)
        shift = np.einsum("pr,pk->rk", self.changes[np.ix_(own.parents, batch)], slopes.lines)
        if len(slopes.shapes):
            shift += self._change_of_shapes(node, batch).T @ slopes.shapes
        new = mechanism.counterfactuals(index, index + shift, values, own.seeds[batch])
        if mechanism.is_additive:
            new = np.where(
                new == values, old, own.bounds.apply(old + (new - values) * self.linear.spreads[node])
            )
        elif self.equations.is_continuous(node):
            new = np.where(new == values, old, own.bounds.apply(new))
        self.cells[node][batch] = new
        width = len(self.linear.columns[node])
        self._pass_on(node, batch, raw_columns(new, width) - raw_columns(old, width), old, new)

    def _change_of_shapes(self, node: int, batch: Indices) -> Floats:
        before, after = (
            self.equations.shapes(node, {own: cells[own][batch] for own in self.equations.parents[node]})
            for cells in (self.cells_before, self.cells_after)
        )
        return after - before

    def _pass_on(self, node: int, batch: Indices, change: Floats, old: Floats, new: Floats) -> None:
        """To the node's columns and cells in these rows, and to its lags in the rows that follow them."""
        linear = self.linear
        for copy, steps in self.copies[linear.sample.names[node]]:
            columns, targets = linear.columns[copy], self.later[steps][batch]
            scaled = change[:, targets >= 0] * linear.scales[columns, None]
            self.changes[np.ix_(columns, targets[targets >= 0])] = scaled
            if copy in self.cells_after:
                self.cells_before[copy][targets[targets >= 0]] = old[targets >= 0]
                self.cells_after[copy][targets[targets >= 0]] = new[targets >= 0]


def _inverse(earlier: Indices) -> Indices:
    later = np.full_like(earlier, -1)
    later[earlier[earlier >= 0]] = np.flatnonzero(earlier >= 0)
    return later
