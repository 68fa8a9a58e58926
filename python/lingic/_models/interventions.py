"""Rows as they would have been: each node's noise is found, and makes its value again from new parents."""

import numpy as np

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
        world.set(node, every_row, cells)
    # Rows whose pasts are done can go together.
    batch = np.flatnonzero(earlier[1] < 0) if len(earlier) > 1 else every_row
    while len(batch):
        for node in moved:
            world.set(node, batch, world.respond(node, batch))
        batch = world.later[1][batch] if len(earlier) > 1 else batch[:0]
        batch = batch[batch >= 0]
    return {node: world.cells[node] for node in moved}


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


class _World:
    """The rows under the intervention, as far as it has been followed."""

    def __init__(self, equations: Equations, rows: Rows, earlier: list[Indices], moved: list[int]) -> None:
        self.equations, self.rows, self.linear = equations, rows, rows.linear
        self.cells = {node: np.empty(rows.standardized.shape[1]) for node in moved}
        #: Of the standardised columns. It is NaN where a cell that changed is missing.
        self.changes = np.zeros_like(rows.standardized)
        self.later = [_inverse(own) for own in earlier]
        self.copies: dict[Name, list[tuple[int, int]]] = {}
        for node, name in enumerate(self.linear.sample.names):
            self.copies.setdefault(column_of(name), []).append(
                (node, name.steps if isinstance(name, Lag) else 0)
            )
        self.inputs = {}
        for node in moved:
            regressors, values = rows.inputs(equations, node)
            # A missing cell that does not change is taken to be ordinary. In a sum it cancels.
            is_additive = equations.mechanism(node).is_additive
            self.inputs[node] = np.nan_to_num(regressors), np.nan_to_num(values) if is_additive else values
        self.seeds = _core.row_seeds(rows.standardized)

    def set(self, node: int, batch: Indices, cells: Floats) -> None:
        """Changes a column in these rows, and its lags in the rows that follow them."""
        linear = self.linear
        if node in self.cells:
            self.cells[node][batch] = cells
        width = len(linear.columns[node])
        change = raw_columns(cells, width) - raw_columns(self.rows.cells[node][batch], width)
        for copy, steps in self.copies[linear.sample.names[node]]:
            columns, targets = linear.columns[copy], self.later[steps][batch]
            scaled = change[:, targets >= 0] * linear.scales[columns, None]
            self.changes[np.ix_(columns, targets[targets >= 0])] = scaled

    def respond(self, node: int, batch: Indices) -> Floats:
        linear, mechanism = self.linear, self.equations.mechanism(node)
        parents = linear.expand(self.equations.parents[node])
        old, values = self.inputs[node][0][:, batch], self.inputs[node][1][batch]
        new = old.copy()
        new[: len(parents)] += self.changes[np.ix_(parents, batch)]
        found = mechanism.counterfactuals(old, new, values, self.seeds[batch] + np.uint64(node))
        if not mechanism.is_additive:
            return found
        return self._possible(node, self.rows.cells[node][batch] + (found - values) * linear.spreads[node])

    def _possible(self, node: int, cells: Floats) -> Floats:
        """A sum of whole numbers stays whole, and codes stay those of labels."""
        sample = self.linear.sample
        if node in sample.table.labels:
            return cells.round().clip(0, len(sample.table.labels[node].values) - 1)
        if sample.is_discrete(node) and not (sample.table.columns[node] % 1 > 0).any():
            return cells.round()
        return cells


def _inverse(earlier: Indices) -> Indices:
    later = np.full_like(earlier, -1)
    later[earlier[earlier >= 0]] = np.flatnonzero(earlier >= 0)
    return later
