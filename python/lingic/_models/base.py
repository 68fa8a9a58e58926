"""A graph's table, read as the graph was found."""

from dataclasses import replace

from lingic._data.bad_cell_messages import warn_far_cells
from lingic._data.lags import column_of
from lingic._data.sample import Sample, read_sample
from lingic._data.typing import Data
from lingic._graphs.graph import CausalGraph
from lingic._models.panel import correct_panel_bias


def sample_of(graph: CausalGraph, data: Data, robust: bool | None, nan_policy: str | None) -> Sample:
    """The observed nodes, in the graph's order."""
    reading = graph._reading
    reading = replace(
        reading,
        robust=reading.robust if robust is None else robust,
        nan_policy=nan_policy or reading.nan_policy,
    )
    nodes = [node for node in graph.nodes if node not in graph.latents]
    sample = read_sample(data, reading, list(dict.fromkeys(map(column_of, nodes))))
    warn_far_cells(sample.bad_cells, sample.dominant_cells)
    return correct_panel_bias(sample).select_named(nodes)
