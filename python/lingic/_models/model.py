"""A graph with weights that were fitted to data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lingic._data.cells import Origin, large_integers, to_array, to_floats
from lingic._data.convert import Columns
from lingic._data.dtypes import typed_like
from lingic._data.labels import Unreadable, is_category, spelled_as
from lingic._data.lags import Lag, column_of, earlier_rows, shifted
from lingic._data.rows import aligned, columns_of, like
from lingic._data.series import read_series
from lingic._data.table import detached
from lingic._data.text import listed
from lingic._data.typing import Data, Floats, Name
from lingic._graphs.algorithms import reachable, topological_order
from lingic._graphs.graph import CausalGraph
from lingic._models.base import sample_of
from lingic._models.effects import Effect, estimate
from lingic._models.instruments import instrumented_edges, instrumented_errors
from lingic._models.latents import with_loadings
from lingic._models.linear import Linear, indicators


class _Level(NamedTuple):
    """What a node's equation has beyond its parents: a constant, and the effects of the conditioning
    columns.
    """

    slopes: Floats
    spread: float


class LinearModel:
    """A graph fitted to a table, from `CausalGraph.fit`.

    Attributes
    ----------
    graph : CausalGraph
        With weights. That of an undirected edge, or of one that hidden causes leave open, is None.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> a, b, c = np.random.default_rng(0).uniform(-1, 1, (3, 2000))
    >>> data = {"rain": a, "mud": 2 * a + b, "mess": 2 * a + b + c}
    >>> model = lingic.direct_lingam(data).fit(data)
    >>> round(model.effect("rain", "mess").value, 1)
    2.0
    >>> model.intervene({"rain": [0.0], "mud": [0.5], "mess": [1.0]}, {"rain": 1})["mess"].round(1)
    array([3.])
    """

    def __init__(
        self, graph: CausalGraph, data: Data, robust: bool | None = None, nan_policy: str | None = None
    ) -> None:
        sample = sample_of(graph, data, robust, nan_policy)
        table, series = detached(sample.table, sample.series)
        self._found, self._sample = graph, replace(sample, table=table, series=series)
        self._linear = Linear.of(self._sample)
        self._origins = _origins(data, [name for name in series.names if name not in sample.reading.labels])
        if graph.latents:
            edges = with_loadings(graph, self._linear)
        else:
            self._arrows, self._confounded = graph.to_dag()._marks, graph._pair_marks(graph.confounded)
            self._order, place = topological_order(self._arrows), graph._positions
            fitted = instrumented_edges(self._linear, self._order, self._arrows, self._confounded)
            edges = tuple(
                replace(fitted[place[edge.cause], place[edge.effect]], settled=edge.settled)
                if edge.directed
                else replace(edge, weight=None, standardized_weight=None)
                for edge in graph.edges
            )
        order = graph.order or (
            None
            if graph.latents or not all(edge.directed for edge in edges)
            else tuple(graph.nodes[node] for node in self._order)
        )
        self.graph = replace(graph, edges=edges, order=order, _reading=self._sample.reading)

    def effect(
        self, cause: Name, effect: Name, *, levels: Sequence[Name] | None = None, lag: int = 0
    ) -> Effect:
        """The total effect of one node on another, with its standard error.

        For a yes/no outcome it is a difference in probability.

        Parameters
        ----------
        levels : (start, end), optional
            Two labels or values of the cause. An unordered category needs them.
        lag : int
            In a time series, the response this many steps later.

        Notes
        -----
        The value comes from a regression that adjusts for the cause's parents, and not from the weights
        along the paths. So it does not hang on whether a weak edge was kept.
        """
        return estimate(self._found, self._sample, cause, effect, levels, lag)

    def residuals(self, rows: Data) -> Data:
        """Each node's own noise in these rows, in its standard deviations. The largest marks where a shock
        came in.

        The result is the same kind of table, without unordered categories. A row that lacks a needed cell or
        past gets NaN.
        """
        series, found = self._read(rows), {}
        design = self._design(series)
        for name, level in self._levels.items():
            found[name] = (self._unexplained(name, series) - design @ level.slopes) / level.spread
        return like(rows, found, keep_others=False)

    def intervene(self, rows: Data, values: Mapping[Name, Any]) -> Data:
        """The rows as they would have been, had some nodes been set to these values or labels.

        Each row keeps its own noise. In a time series the change carries on into later rows.

        A value is one for all rows, or a column. A pandas series is matched to pandas rows by its index.
        Each column keeps its dtype if that can hold the new values.
        """
        graph, series = self.graph, self._read(rows)
        present = [name for name in graph.nodes if not isinstance(name, Lag)]
        if not isinstance(values, Mapping) or not set(values) <= set(present):
            raise ValueError(f"values must be a dict from some of {listed(present, 50)} to their new values")
        links = np.zeros((len(present), len(present)), np.bool_)
        for edge in graph.edges:
            links[present.index(column_of(edge.cause)), present.index(edge.effect)] |= (
                edge.effect not in values
            )
        reached = reachable(links, list(map(present.index, values)))
        moved = [
            graph.nodes[node]
            for node in self._order
            if graph.nodes[node] in present
            and reached[present.index(graph.nodes[node])]
            and graph.nodes[node] not in values
        ]
        if stuck := [name for name in moved if graph.kinds[name] != "continuous"]:
            raise ValueError(
                f"{listed(stuck)} would change but is not continuous, so its rows have no noise to keep. "
                f"Use effect instead"
            )
        if unknown := [
            name for name in moved if any(np.isnan(slopes).any() for slopes in self._slopes[name].values())
        ]:
            raise ValueError(f"hidden causes leave a weight into {listed(unknown)} open")

        count = len(series.values[0])
        old = dict(zip(series.names or (), series.values, strict=True))
        new = {name: self._cells(name, value, rows, count) for name, value in values.items()}
        changes = {
            name: self._expand(name, self._codes(name, cells)) - self._expand(name, old[name])
            for name, cells in new.items()
        }
        changes |= {name: np.zeros((1, count)) for name in moved}
        earlier = [earlier_rows(self._units(series), steps) for steps in range(graph.lags + 1)]
        # Rows whose pasts are done can go together.
        batch = np.flatnonzero(earlier[1] < 0) if graph.lags else np.arange(count)
        following = earlier_rows(self._units(series), -1) if graph.lags else np.full(count, -1)
        while len(batch):
            for name in moved:
                for parent, slopes in self._slopes[name].items():
                    if column_of(parent) in changes:
                        source = earlier[parent.steps if isinstance(parent, Lag) else 0][batch]
                        changes[name][0, batch] += np.where(
                            source >= 0, slopes @ changes[column_of(parent)][:, source], 0
                        )
            batch = (batch := following[batch])[batch >= 0]
        columns = columns_of(rows)
        new |= {name: _moved(to_array(columns[name]), changes[name][0]) for name in moved}
        return like(rows, {name: typed_like(columns[name], new[name]) for name in new}, keep_others=True)

    def __repr__(self) -> str:
        return f"LinearModel of a {self.graph}"

    def _read(self, rows: Data) -> Columns:
        if self.graph.latents or not all(edge.directed for edge in self.graph.edges):
            raise ValueError(
                "this needs directed edges among observed nodes. For pc's graph, fit graph.to_dag()"
            )
        nodes = list(dict.fromkeys(map(column_of, self.graph.nodes)))
        series = read_series(rows, self._sample.reading, nodes, fewest=1)
        names = list(series.names or ())
        if labelled := [names[place] for place in series.labels if names[place] in self._origins]:
            raise ValueError(
                f"the model was fitted to numbers in {listed(labelled)}, but these rows have labels"
            )
        for name, origin in _origins(rows, list(self._origins)).items():
            series.values[names.index(name)] = self._rebased(name, series.values[names.index(name)], origin)
        return series

    def _rebased(self, name: Name, values: Floats, origin: Origin) -> Floats:
        """Numbers that were read from another origin, as the fitted table would have them."""
        shift = origin - self._origins[name]
        return values + float(shift) if shift else values

    def _units(self, series: Columns) -> Floats:
        return np.zeros(len(series.values[0])) if self.graph.unit is None else series.values[-1]

    def _cells(self, name: Name, value: Any, rows: Data, count: int) -> Any:
        """What a node is set to, as an array with a number or a label for each row."""
        value = aligned(value, rows, f"values[{name!r}]")
        cells = np.asarray(value, object) if name in self.graph.labels else to_array(value)
        if cells.shape not in ((), (1,), (count,)):
            raise ValueError(
                f"values[{name!r}] must be one value, or one for each of the {count:,} rows; "
                f"got shape {cells.shape}"
            )
        return np.broadcast_to(cells, count).copy()

    def _codes(self, name: Name, cells: Any) -> Floats:
        labels = self.graph.labels.get(name)
        if labels is None:
            try:
                return self._rebased(name, *to_floats(cells))
            except Unreadable as fault:
                raise ValueError(f"values[{name!r}] must be numbers, but holds {fault}") from None
        items = spelled_as(labels, cells)
        if unknown := set(items) - set(labels.values):
            raise ValueError(f"{name!r} has the labels {listed(labels.values)}, but not {listed(unknown)}")
        return np.array(list(map(labels.values.index, items)), np.float64)

    def _expand(self, name: Name, values: Floats) -> Floats:
        labels = self.graph.labels.get(column_of(name))
        return np.array(
            indicators(values, len(labels.values)) if labels and is_category(labels) else [values]
        )

    @cached_property
    def _slopes(self) -> dict[Name, dict[Name, Floats]]:
        """By node and parent, for each of the parent's columns, in the data's units."""
        linear, names = self._linear, self._sample.names
        weights, variances = instrumented_errors(self._linear, self._order, self._arrows, self._confounded)
        slopes = np.where(
            np.isinf(variances),
            np.nan,
            -weights * linear.spreads[:, None] / np.where(linear.spreads > 0, linear.spreads, np.inf),
        )
        return {
            name: {
                names[parent]: slopes[node, linear.columns[parent]]
                for parent in self._arrows[:, node].nonzero()[0]
            }
            for node, name in enumerate(names)
            if not isinstance(name, Lag) and not self._sample.table.categories[node]
        }

    def _unexplained(self, name: Name, series: Columns) -> Floats:
        columns = dict(zip(series.names or (), series.values, strict=True))
        rest = columns[name]
        for parent, slopes in self._slopes[name].items():
            values = columns[column_of(parent)]
            values = (
                shifted(values, earlier_rows(self._units(series), parent.steps))
                if isinstance(parent, Lag)
                else values
            )
            rest = rest - slopes @ self._expand(parent, values)
        return rest

    def _design(self, series: Columns) -> Any:
        """A constant and the conditioning columns, as a sparse matrix. A new label is a missing value."""
        from scipy import sparse

        count, fitted = len(series.values[0]), self._sample.table
        blocks = [sparse.csr_array(np.ones((count, 1)))]
        for name in self.graph._reading.conditions:
            values = series.values[list(series.names or ()).index(name)]
            if name in self.graph.labels and not self.graph.labels[name].ordered:
                known = values < (size := len(self.graph.labels[name].values))
                places = np.arange(count), np.where(known, values, 0).astype(np.int64)
                blocks.append(sparse.csr_array((np.where(known, 1, np.nan), places), (count, size)))
            else:
                own = fitted.columns[fitted.names.index(name)]
                blocks.append(sparse.csr_array((values[:, None] - own.mean()) / (own.std() or 1)))
        return sparse.hstack(blocks, "csr")

    @cached_property
    def _levels(self) -> dict[Name, _Level]:
        from scipy.sparse.linalg import lsqr

        series = Columns(self._sample.series.columns, self._sample.series.names)
        design, levels = self._design(series), {}
        for name in self._slopes:
            rest = self._unexplained(name, series)
            if len(rows := np.flatnonzero(np.isfinite(rest + design @ np.ones(design.shape[1])))) == 0:
                levels[name] = _Level(np.full(design.shape[1], np.nan), np.nan)
                continue
            centre = rest[rows].mean()
            slopes = lsqr(design[rows], rest[rows] - centre, atol=1e-12, btol=1e-12)[0]
            slopes[0] += centre
            degrees = max(len(rows) - 1 - self._linear.rank - len(self._slopes[name]), 1)
            levels[name] = _Level(
                slopes, float(np.linalg.norm(rest[rows] - design[rows] @ slopes)) / degrees**0.5 or np.nan
            )
        return levels


def _origins(data: Data, names: Sequence[Name]) -> dict[Name, Origin]:
    """Each table has its own, so numbers from two tables can be compared only with both in hand."""
    columns = columns_of(data)
    return {name: to_floats(to_array(columns[name]))[1] for name in names}


def _moved(column: Any, changes: Floats) -> Any:
    integers = large_integers(column)
    if integers is None or np.isinf(changes).any():
        values, origin = to_floats(column)
        return values + changes + float(origin)
    # At this size the nearest integer is closer than the nearest float.
    sums = [
        None if cell is None or np.isnan(change) else cell + round(change)
        for cell, change in zip(integers, changes.tolist(), strict=True)
    ]
    return np.array(sums, object)
