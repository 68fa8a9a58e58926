"""A graph's table, read as the graph was found."""

from dataclasses import replace

from lingic._data.bad_cell_messages import warn_far_cells
from lingic._data.lags import column_of
from lingic._data.sample import Sample, read_sample
from lingic._data.typing import Data, Name
from lingic._graphs.graph import CausalGraph
from lingic._models.panel import correct_panel_bias


def sample_of(graph: CausalGraph, data: Data, robust: bool | None, nan_policy: str | None) -> Sample:
    """The observed nodes, in the graph's order, ready for least squares."""
    return correct_panel_bias(read_as(graph, data, robust, nan_policy)).select_named(observed(graph))


def observed(graph: CausalGraph) -> list[Name]:
    return [node for node in graph.nodes if node not in graph.latents]


def read_as(graph: CausalGraph, data: Data, robust: bool | None, nan_policy: str | None) -> Sample:
    """The graph's columns, each with every lag."""
    reading = graph._reading
    reading = replace(
        reading,
        robust=reading.robust if robust is None else robust,
        nan_policy=nan_policy or reading.nan_policy,
    )
    sample = read_sample(data, reading, list(dict.fromkeys(map(column_of, observed(graph)))))
    warn_far_cells(sample.bad_cells, sample.dominant_cells)
    return sample
