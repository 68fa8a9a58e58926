"""A graph with weights that were fitted to data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lingic._data.cells import Origin, large_integers, to_array, to_floats
from lingic._data.convert import Columns
from lingic._data.dtypes import typed_like
from lingic._data.labels import Unreadable, spelled_as
from lingic._data.lags import Lag, column_of
from lingic._data.rows import aligned, columns_of, like
from lingic._data.series import read_series
from lingic._data.table import detached
from lingic._data.text import listed
from lingic._data.typing import Data, Floats, Name
from lingic._graphs.algorithms import Arrow, topological_order
from lingic._graphs.graph import CausalGraph, Edge
from lingic._models.base import sample_of
from lingic._models.effects import Effect, estimate
from lingic._models.equations import Equations
from lingic._models.interventions import intervene
from lingic._models.latents import with_loadings
from lingic._models.linear import Linear
from lingic._models.partial import AdditiveFit, fit_additive
from lingic._models.rows import Scale

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
        self._origins = _origins(data, [name for name in series.names if name not in sample.reading.labels])
        if not graph.latents:
            # The fits wait until they are needed, but a cycle is refused now.
            topological_order(graph.to_dag()._marks)

    @cached_property
    def graph(self) -> CausalGraph:
        found, order = self._found, self._found.order
        if found.latents:
            edges = with_loadings(found, self._linear)
        else:
            edges = self._fitted_edges()
            if order is None and all(edge.directed for edge in edges):
                order = tuple(found.nodes[node] for node in self._equations.order)
        return replace(found, edges=edges, order=order, _reading=self._sample.reading)

    def _fitted_edges(self) -> tuple[Edge, ...]:
        place, fitted = self._found._positions, dict[Arrow, Edge]()
        for node in self._equations.order:
            fitted |= self._equations.edges_into(node)
        return tuple(
            replace(
                fitted[place[edge.cause], place[edge.effect]],
                settled=edge.settled,
                confidence=edge.confidence,
            )
            if edge.directed
            else replace(edge, weight=None, standardized_weight=None)
            for edge in self._found.edges
        )

    @cached_property
    def _linear(self) -> Linear:
        return Linear.of(self._sample)

    @cached_property
    def _equations(self) -> Equations:
        return Equations.of(self._found, self._linear, as_claimed=False)

    @cached_property
    def _scale(self) -> Scale:
        return Scale(self._linear)

    def __getstate__(self) -> dict[str, Any]:
        """The core's objects do not pickle, and are made again."""
        return {key: getattr(self, key) for key in ("_found", "_sample", "_origins")}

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
        past gets NaN. Many noises give a discrete node's value, and this is their median.
        """
        scaled, found = self._scale.apply(self._read(rows)), {}
        for node, name in enumerate(self._sample.names):
            if not isinstance(name, Lag) and not self._sample.table.categories[node]:
                found[name] = scaled.residuals(self._equations, node)
                if self._equations.has_open_slope(node):
                    found[name][:] = np.nan
        return like(rows, found, keep_others=False)

    def intervene(self, rows: Data, values: Mapping[Name, Any]) -> Data:
        """The rows as they would have been, had some nodes been set to these values or labels.

        Each row keeps its own noise. In a time series the change carries on into later rows. Where many
        noises give a discrete node's value, one is drawn by their chances, with the row's cells as the seed.

        A value is one for all rows, or a column. A pandas series is matched to pandas rows by its index.
        Each column keeps its dtype if that can hold the new values.
        """
        series, names = self._read(rows), self._sample.names
        present = [name for name in names if not isinstance(name, Lag)]
        if not isinstance(values, Mapping) or not set(values) <= set(present):
            raise ValueError(f"values must be a dict from some of {listed(present, 50)} to their new values")
        new = {name: self._cells(name, value, rows, len(series.values[0])) for name, value in values.items()}
        settings = {names.index(name): self._codes(name, cells) for name, cells in new.items()}
        earlier = [self._scale.earlier(series, steps) for steps in range(self._found.lags + 1)]
        scaled, columns = self._scale.apply(series), columns_of(rows)
        for node, cells in intervene(self._equations, scaled, earlier, settings).items():
            name = names[node]
            new[name] = self._decoded(name, cells, scaled.cells[node], columns[name])
        orders = {name: labels.values for name, labels in self._sample.reading.labels.items()}
        typed = {name: typed_like(columns[name], new[name], orders.get(name, ())) for name in new}
        return like(rows, typed, keep_others=True)

    def plot(self, node: Name, ax: "Axes | Iterable[Axes] | None" = None) -> NDArray[np.object_]:
        """Draw a panel for each parent of a node: its line or curve, a 95% band, and the partial residuals.

        The curve is the node's mean with that parent set to each value and the other parents as they are,
        from an additive least-squares regression. The band is pointwise, and allows for unequal spread.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, or a list or array of them, optional
            One for each parent, in the order of ``graph.nodes``.

        Returns
        -------
        numpy.ndarray
            The Axes, in one dimension.
        """
        from lingic.plot._partial import panels

        return panels(self._additive_fit(node), ax)

    def __repr__(self) -> str:
        return f"LinearModel of a {self.graph}"

    def _additive_fit(self, node: Name) -> AdditiveFit:
        self._check_directed()
        return fit_additive(self._equations, node, self._origins)

    def _check_directed(self) -> None:
        if self._found.latents or not all(edge.directed for edge in self._found.edges):
            raise ValueError(
                "this needs directed edges among observed nodes. For pc's graph, fit graph.to_dag()"
            )

    def _read(self, rows: Data) -> Columns:
        self._check_directed()
        nodes = list(dict.fromkeys(map(column_of, self._found.nodes)))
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

    def _cells(self, name: Name, value: Any, rows: Data, count: int) -> Any:
        """What a node is set to, as an array with a number or a label for each row."""
        value = aligned(value, rows, f"values[{name!r}]")
        cells = np.asarray(value, object) if name in self._sample.reading.labels else to_array(value)
        if cells.shape not in ((), (1,), (count,)):
            raise ValueError(
                f"values[{name!r}] must be one value, or one for each of the {count:,} rows; "
                f"got shape {cells.shape}"
            )
        return np.broadcast_to(cells, count).copy()

    def _codes(self, name: Name, cells: Any) -> Floats:
        labels = self._sample.reading.labels.get(name)
        if labels is None:
            try:
                return self._rebased(name, *to_floats(cells))
            except Unreadable as fault:
                raise ValueError(f"values[{name!r}] must be numbers, but holds {fault}") from None
        items = spelled_as(labels, cells)
        if unknown := set(items) - set(labels.values):
            raise ValueError(f"{name!r} has the labels {listed(labels.values)}, but not {listed(unknown)}")
        return np.array(list(map(labels.values.index, items)), np.float64)

    def _decoded(self, name: Name, cells: Floats, old: Floats, column: Any) -> Any:
        """A node's new cells as the user's labels or numbers. The `old` ones were read from `column`."""
        if labels := self._sample.reading.labels.get(name):
            choices = np.fromiter([*labels.values, None], object)
            return choices[np.nan_to_num(cells, nan=-1).astype(np.int64)]
        integers = large_integers(to_array(column))
        if integers is None or np.isinf(cells).any():
            return cells + float(self._origins[name])
        # At this size the nearest integer is closer than the nearest float.
        sums = [
            None if cell is None or np.isnan(change) else cell + round(change)
            for cell, change in zip(integers, (cells - old).tolist(), strict=True)
        ]
        return np.array(sums, object)


def _origins(data: Data, names: Sequence[Name]) -> dict[Name, Origin]:
    """Each table has its own, so numbers from two tables can be compared only with both in hand."""
    columns = columns_of(data)
    return {name: to_floats(to_array(columns[name]))[1] for name in names}
