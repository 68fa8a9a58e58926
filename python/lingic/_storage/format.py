"""Graphs and bootstrap results as the JSON values of the current format, which docs/saving.md describes."""

import base64
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from lingic._data.labels import Labels
from lingic._data.lags import Lag
from lingic._data.reading import Reading
from lingic._data.typing import Floats, Name
from lingic._discovery.bootstrap_result import BootstrapResult
from lingic._discovery.pc.separating_sets import SeparatingSets, Separations
from lingic._graphs.graph import CausalGraph, Edge
from lingic._graphs.knowledge import Knowledge
from lingic._storage.validation import check_bootstrap, check_graph

Json = Any
_NODE_LISTS = ("near_gaussian", "latents", "unclustered")
_NODE_GROUPS = ("conflicts", "clusters", "confounded")
_PLAIN = ("lags", "robust", "nan_policy", "n", "set_aside", "missing")
_FLAGS = ("directed", "settled", "curved")
_NUMBERS = ("weight", "pvalue", "standardized_weight", "confidence")


def _write_value(value: object) -> Json:
    """A name, a label or a number."""
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or type(value) in (str, int, bool, float):
        return value
    if type(value) is tuple:
        return {"tuple": list(map(_write_value, value))}
    if isinstance(value, Lag):
        return {"lag": _write_value(value.name), "steps": int(value.steps)}
    raise ValueError(
        f"the name or label {value!r} cannot be stored: it is a {type(value).__name__}. Use text, numbers "
        f"or tuples of them"
    )


def _read_value(value: Json) -> Any:
    if isinstance(value, list):
        raise ValueError(f"a name, label or number is the list {value!r:.40}")
    if not isinstance(value, dict):
        return value
    if "lag" in value:
        return Lag(_read_value(value["lag"]), value["steps"])
    return float(value["float"]) if "float" in value else _read_values(value["tuple"])


def _write_values(values: Iterable[object]) -> Json:
    return list(map(_write_value, values))


def _read_values(values: Json) -> tuple[Any, ...]:
    return tuple(map(_read_value, _read_list(values)))


def _read_list(values: Json) -> list[Json]:
    """Text and objects could be iterated too, and would pass for lists."""
    if not isinstance(values, list):
        raise ValueError(f"{values!r:.40} stands where a list should")
    return values


def _read_places(places: Json, size: int) -> list[int]:
    for place in _read_list(places):
        if type(place) is not int or not 0 <= place < size:
            raise ValueError(f"{place!r:.40} is not the place of one of the {size} nodes")
    return list(places)


def write_graph(graph: CausalGraph) -> Json:
    check_graph(graph)
    place, known = graph._positions, graph.knowledge

    def places(names: Iterable[Name]) -> list[int]:
        return [place[name] for name in names]

    edges = {key: places(getattr(edge, key) for edge in graph.edges) for key in ("cause", "effect")}
    edges |= {key: _write_values(getattr(edge, key) for edge in graph.edges) for key in (*_FLAGS, *_NUMBERS)}
    knowledge: Json = None
    if known is not None:
        knowledge = {"exogenous": places(known.exogenous)}
        for key in ("required", "forbidden", "tiers"):
            knowledge[key] = list(map(places, getattr(known, key)))
    return {
        "nodes": _write_values(graph.nodes),
        "edges": edges,
        "order": None if graph.order is None else places(graph.order),
        **{key: places(getattr(graph, key)) for key in _NODE_LISTS},
        **{key: list(map(places, getattr(graph, key))) for key in _NODE_GROUPS},
        "separating_sets": _write_sets(graph.separating_sets, place),
        "knowledge": knowledge,
        "given": _write_values(graph.given),
        "unit": _write_value(graph.unit),
        **{key: _write_value(getattr(graph, key)) for key in _PLAIN},
        "kinds": [[_write_value(name), kind] for name, kind in graph.kinds.items()],
        "labels": [
            [_write_value(name), _write_values(own.values), own.ordered] for name, own in graph.labels.items()
        ],
    }


def read_graph(stored: Json) -> CausalGraph:
    nodes, edges, known = _read_values(stored["nodes"]), stored["edges"], stored["knowledge"]

    def names(places: Json) -> tuple[Any, ...]:
        return tuple(nodes[place] for place in _read_places(places, len(nodes)))

    def groups(lists: Json) -> tuple[tuple[Any, ...], ...]:
        return tuple(map(names, _read_list(lists)))

    columns: dict[str, Sequence[Any]] = {key: names(edges[key]) for key in ("cause", "effect")}
    columns |= {key: _read_list(edges[key]) for key in _FLAGS}
    columns |= {key: _read_values(edges[key]) for key in _NUMBERS}
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    details: dict[str, Any] = {key: names(stored[key]) for key in _NODE_LISTS}
    details |= {key: groups(stored[key]) for key in _NODE_GROUPS}
    knowledge = None
    if known is not None:
        knowledge = Knowledge(
            groups(known["required"]),
            groups(known["forbidden"]),
            groups(known["tiers"]),
            names(known["exogenous"]),
        )
    reading = Reading(
        given=_read_values(stored["given"]),
        unit=_read_value(stored["unit"]),
        kinds={_read_value(name): kind for name, kind in _read_list(stored["kinds"])},
        labels={
            _read_value(name): Labels(_read_values(values), ordered)
            for name, values, ordered in _read_list(stored["labels"])
        },
        **{key: stored[key] for key in _PLAIN},
    )
    graph = CausalGraph(
        nodes,
        tuple(Edge(**row) for row in rows),
        order=None if stored["order"] is None else names(stored["order"]),
        separating_sets=_read_sets(stored["separating_sets"], nodes),
        knowledge=knowledge,
        _reading=reading,
        **details,
    )
    check_graph(graph)
    return graph


def _write_sets(sets: Mapping[tuple[Name, Name], tuple[Name, ...]], place: dict[Name, int]) -> Json:
    """By the size of the set, one flat list of each pair followed by its set."""
    by_size = defaultdict[str, list[int]](list)
    if isinstance(sets, SeparatingSets):
        for block in sets.blocks():
            by_size[str(block.shape[1] - 2)] += block.ravel().tolist()
    else:
        for pair, given in sets.items():
            by_size[str(len(given))] += [place[name] for name in (*pair, *given)]
    return dict(by_size)


def _read_sets(stored: Json, nodes: tuple[Name, ...]) -> Mapping[tuple[Name, Name], tuple[Name, ...]]:
    if stored == {}:
        return {}
    separations = Separations(len(nodes))
    for size, flat in stored.items():
        if not size.isdecimal():
            raise ValueError(f"{size!r} is not the size of a separating set")
        block = np.array(_read_places(flat, len(nodes)), np.int64).reshape(-1, int(size) + 2)
        block[:, :2].sort(axis=1)
        separations.add(block)
    return SeparatingSets(separations, nodes, nodes)


def write_bootstrap(result: BootstrapResult) -> Json:
    check_bootstrap(result)
    unpruned = result._unpruned
    return {
        "graph": write_graph(result.graph),
        "graphs": list(map(write_graph, result.graphs)),
        "resample": result.resample,
        "unpruned": None if unpruned is None else base64.b64encode(unpruned.astype("<f8").tobytes()).decode(),
    }


def read_bootstrap(stored: Json) -> BootstrapResult:
    graph, graphs = read_graph(stored["graph"]), tuple(map(read_graph, stored["graphs"]))
    unpruned: Floats | None = None
    if stored["unpruned"] is not None:
        shape = len(graphs), 2, len(graph.nodes), len(graph.nodes)
        unpruned = np.frombuffer(base64.b64decode(stored["unpruned"], validate=True), "<f8").reshape(shape)
    result = BootstrapResult(graph, graphs, stored["resample"], unpruned)
    check_bootstrap(result)
    return result
