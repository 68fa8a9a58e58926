"""The rows of the bootstrap's resamples, in the form that a method takes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lingic._data.arguments import MIN_ROWS
from lingic._data.lags import Lag
from lingic._data.rows import columns_of, readable_columns, take_rows
from lingic._data.sample import Sample, read_sample
from lingic._data.typing import Data, Floats, Indices, Name
from lingic._discovery.collinear import Degenerate
from lingic._discovery.rare_labels import pool_rare_labels
from lingic._graphs.graph import CausalGraph
from lingic._models.linear import Linear
from lingic._models.panel import correct_panel_bias
from lingic._models.unpruned import has_least_squares_weights

#: A series is cut into this many blocks. Each cut gives a few rows a false past, so they must be few.
BLOCKS = 16

type Draw = Callable[[np.random.Generator], Indices]


@dataclass(frozen=True)
class Resamples:
    #: A sample for one of our methods, and the user's table for any other.
    data: Sample | Data
    rows: int
    draw: Draw
    with_replacement: bool
    #: The columns that a resample could leave constant.
    rare: list[Floats]
    #: What the unpruned effects are computed from. None if the graphs' own weights must do.
    sample: Sample | None

    def take(self, rows: Indices) -> Sample | Data:
        for column in self.rare:
            drawn = column[rows]
            if len(np.unique(drawn[~np.isnan(drawn)])) < 2:
                raise Degenerate("a column with rare values is constant")
        return self.data.take(rows) if isinstance(self.data, Sample) else take_rows(self.data, rows)

    def linear(self, rows: Indices, taken: Sample | Data) -> Linear | None:
        """Of the resample that `take` made of these rows, for its unpruned effects."""
        if self.sample is None:
            return None
        if not isinstance(taken, Sample):
            # The sample lacks the table's rows that have a bad cell, or too short a past.
            places = np.full(self.rows, -1)
            places[self.sample.origin] = np.arange(len(self.sample.origin))
            kept = places[rows]
            kept = kept[kept >= 0]
            if len(kept) < MIN_ROWS:
                return None
            taken = self.sample.take(kept)
        return Linear.of(pool_rare_labels(taken))


def of_sample(data: Data, whole: CausalGraph, with_replacement: bool, *, unpruned: bool) -> Resamples:
    """For our own methods. The table is read once, as it was for the graph from all the rows.

    In a resample, repeats would pass for ties, and rows would have lost their past.
    """
    sample = correct_panel_bias(read_sample(data, whole._reading))
    table = sample.table
    # To ask for a rare value at every lag too would turn down nearly all resamples.
    present = table.columns[: sample.size // (1 + whole.lags)] + table.columns[sample.size :]
    draw = partial(_draw_rows, table.rows, with_replacement)
    return Resamples(sample, table.rows, draw, with_replacement, _rare(present), sample if unpruned else None)


def of_table(data: Data, whole: CausalGraph, with_replacement: bool) -> Resamples:
    """For a user's function, which gets real rows with all their columns."""
    columns = columns_of(data)
    rows = len(next(iter(columns.values())))
    names = {*whole.nodes, *whole._reading.conditions}
    # A method that renames every column may have read any of them.
    used = readable_columns({name: column for name, column in columns.items() if name in names} or columns)
    draw: Draw = partial(_draw_rows, rows, with_replacement)
    # A past value with no column of its own was read off the order of the rows.
    if any(isinstance(node, Lag) and node not in columns for node in whole.nodes):
        draw, with_replacement = partial(_draw_blocks, rows), False
        if whole.unit is not None and whole.unit in used:
            units = np.unique(used[whole.unit], return_inverse=True)[1]
            if units.max() + 1 >= BLOCKS:
                draw = partial(_draw_groups, units)
    sample = _sample_behind(whole, data, columns)
    return Resamples(data, rows, draw, with_replacement, _rare(used.values()), sample)


def _sample_behind(graph: CausalGraph, data: Data, columns: dict[Name, Any]) -> Sample | None:
    """The graph's nodes in the user's table, unless its weights show that the function transformed them."""
    if graph.order is None or graph.confounded:
        return None
    present = [node for node in graph.nodes if node in columns]
    if not present:
        return None
    try:
        sample = read_sample(data, graph._reading, present)
    except ValueError, TypeError:
        # The function cleaned or converted what we cannot read.
        return None
    if set(sample.names) != set(graph.nodes):
        return None
    sample = correct_panel_bias(sample)
    return sample if has_least_squares_weights(graph, Linear.of(pool_rare_labels(sample))) else None


def _rare(columns: Iterable[Floats]) -> list[Floats]:
    present = (column for column in columns if not np.isnan(column).all())
    # A resample misses 40 given rows less than once in 1e12 times.
    return [
        column for column in present if 0 < np.count_nonzero(np.abs(column - np.nanmedian(column)) > 0) < 40
    ]


def _draw_rows(rows: int, with_replacement: bool, generator: np.random.Generator) -> Indices:
    return generator.choice(rows, rows if with_replacement else rows // 2, replace=with_replacement)


def _draw_blocks(rows: int, generator: np.random.Generator) -> Indices:
    """Half of the blocks, which start at a random row and wrap round the end."""
    blocks = np.arange(rows) * min(BLOCKS, rows) // rows
    return _draw_groups(np.roll(blocks, generator.integers(rows)), generator)


def _draw_groups(groups: Indices, generator: np.random.Generator) -> Indices:
    """The rows of half of the groups, in their order. The groups are numbered from 0."""
    count = int(groups.max()) + 1
    return np.flatnonzero(np.isin(groups, generator.choice(count, count // 2, replace=False)))
