"""What a graph must be like to be stored. `save` and `load` share it, so that a written file opens."""

import math
from collections import Counter
from collections.abc import Iterable
from numbers import Real

from lingic._data.arguments import NAN_POLICIES
from lingic._data.lags import Lag
from lingic._data.options import check_choice, check_count, check_flag, check_names
from lingic._data.text import listed
from lingic._data.typing import Name
from lingic._discovery.bootstrap_result import BootstrapResult
from lingic._graphs.algorithms import find_cycle
from lingic._graphs.graph import CausalGraph, Edge

KINDS = ("continuous", "discrete", "category")


def check_graph(graph: CausalGraph) -> None:
    check_names(graph.nodes, "the nodes have {} names")
    for node in graph.nodes:
        if isinstance(node, Lag):
            check_count(f"the steps of {node!r}", node.steps, 0)
    for edge in graph.edges:
        _check_edge(edge)
    _check_structure(graph)
    _check_reading(graph)


def check_bootstrap(result: BootstrapResult) -> None:
    """Its graphs are checked one by one."""
    check_choice("resample", result.resample, ("bootstrap", "half"))
    check_count("the number of resamples", len(result.graphs))


def _check_edge(edge: Edge) -> None:
    try:
        check_flag("directed", edge.directed)
        check_flag("settled", edge.settled)
        check_flag("curved", edge.curved)
        for key in ("weight", "standardized_weight", "pvalue", "confidence"):
            if not isinstance(value := getattr(edge, key), Real | None):
                raise ValueError(f"{key} must be a number; got {value!r}")
        if edge.pvalue is not None and not (0 <= edge.pvalue <= 1 or math.isnan(edge.pvalue)):
            raise ValueError(f"pvalue must be from 0 to 1; got {edge.pvalue!r}")
        if edge.confidence is not None and (
            isinstance(edge.confidence, bool) or not 0 <= edge.confidence <= 1
        ):
            raise ValueError(f"confidence must be from 0 to 1; got {edge.confidence!r}")
    except ValueError as error:
        raise ValueError(f"in the edge from {edge.cause!r} to {edge.effect!r}, {error}") from None


def _check_structure(graph: CausalGraph) -> None:
    place = graph._positions
    edges = [(place[edge.cause], place[edge.effect]) for edge in graph.edges]
    for (first, second), count in Counter((min(edge), max(edge)) for edge in edges).items():
        if first == second:
            raise ValueError(f"{graph.nodes[first]!r} has an edge to itself")
        if count > 1:
            raise ValueError(f"{graph.nodes[first]!r} and {graph.nodes[second]!r} are joined twice")
    # A graph drawn by hand may have a cycle. One that was found, fitted or simulated has none.
    if graph.order is not None or graph.n is not None:
        arrows = (pair for pair, edge in zip(edges, graph.edges, strict=True) if edge.directed)
        if cycle := find_cycle(arrows):
            raise ValueError(
                "a graph that was found or fitted has no cycle, but this has one through "
                f"{listed(graph.nodes[cause] for cause, _ in cycle)}"
            )
    if graph.order is not None and Counter(graph.order) != Counter(graph.nodes):
        raise ValueError("order must list each node once")
    for key in ("conflicts", "confounded"):
        if any(len(pair) != 2 for pair in getattr(graph, key)):
            raise ValueError(f"{key} must list pairs")
    for key in ("near_gaussian", "latents", "unclustered", "conflicts", "confounded", "given"):
        _check_distinct(key, getattr(graph, key))


def _check_reading(graph: CausalGraph) -> None:
    check_count("lags", graph.lags, 0)
    check_count("set_aside", graph.set_aside, 0)
    check_count("missing", graph.missing, 0)
    if graph.n is not None:
        check_count("n", graph.n)
    check_flag("robust", graph.robust)
    check_choice("nan_policy", graph.nan_policy, NAN_POLICIES)
    for name, kind in graph.kinds.items():
        check_choice(f"the kind of {name!r}", kind, KINDS)
    for name, labels in graph.labels.items():
        check_flag(f"whether {name!r} is ordered", labels.ordered)
        _check_distinct(f"the list of the labels of {name!r}", labels.values)


def _check_distinct(subject: str, items: Iterable[Name]) -> None:
    if repeated := [item for item, count in Counter(items).items() if count > 1]:
        raise ValueError(f"{subject} repeats {listed(repeated)}")
