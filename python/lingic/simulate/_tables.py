"""Tables as people have them: mixed columns, bad cells, groups, hidden causes and time."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any, Literal

import numpy as np

from lingic._data.lags import Lag
from lingic._data.options import check_choice, check_count, check_number
from lingic._data.typing import Floats, Name, Seed
from lingic._graphs.algorithms import topological_order
from lingic._graphs.graph import CausalGraph, Edge
from lingic.simulate._graphs import draw_confounding, draw_weights, linear_model, random_dag
from lingic.simulate._noise import Noise, sources

type Kind = Literal["binary", "rating", "count", "censored", "category"]
KINDS = ("binary", "rating", "count", "censored", "category")


def mixed_model(
    graph: CausalGraph,
    n: int,
    kinds: Mapping[Name, Kind],
    noise: Noise = "laplace",
    *,
    n_groups: int = 0,
    weights: tuple[float, float] = (0.5, 1.0),
    rng: Seed = None,
) -> tuple[dict[Name, Any], CausalGraph]:
    """Draw `n` rows from a DAG in which some nodes are not continuous. Return a dict of columns, and the
    graph.

    A discrete node comes from its parents' sum plus noise, and its children see it as it is recorded.

    Parameters
    ----------
    kinds : dict
        By node: "binary"; "rating" (1 to 5); "count" (Poisson); "censored" (at its 30th percentile); or
        "category" (the text "a", "b" or "c", by a multinomial logit).
    n_groups : int
        If over 1, there is a text column "group", and each group shifts every node.
    noise, weights
        As for `linear_model`. A weight is per standard deviation of a discrete parent.

    Examples
    --------
    >>> import lingic
    >>> dag = lingic.CausalGraph.from_edges([("dose", "died")])
    >>> data, truth = lingic.simulate.mixed_model(dag, 2000, {"died": "binary"}, rng=0)
    >>> lingic.compare(lingic.direct_lingam(data), truth).shd
    0
    """
    for name, kind in kinds.items():
        check_choice(f"the kind of {name!r}", kind, KINDS)
    if not set(kinds) <= set(graph.nodes):
        raise ValueError("kinds must name nodes of the graph")
    generator = np.random.default_rng(rng)
    matrix = linear_model(graph, 1, weights=weights, rng=generator)[1].adjacency
    acting, columns = sources(n, len(graph.nodes), noise, rng=generator), {}
    groups = generator.integers(max(check_count("n_groups", n_groups, 0), 1), size=n)
    confounding = draw_confounding(graph, n, noise, generator, weights)
    for node in topological_order(graph._marks):
        name, parents = graph.nodes[node], matrix[:, node].nonzero()[0]
        signal = acting[:, parents] @ matrix[parents, node] + (
            generator.normal(size=n_groups)[groups] if n_groups > 1 else 0
        )
        signal += confounding.get(node, 0)
        if name in kinds:
            columns[name], values = _discretize(kinds[name], signal, acting[:, node], generator)
            acting[:, node] = (values - values.mean()) / (values.std() or 1)
        else:
            acting[:, node] = columns[name] = signal + acting[:, node]
    data = {name: columns[name] for name in graph.nodes}
    if n_groups > 1:
        data["group"] = np.char.add("g", groups.astype(str))
    arrows = [(edge.cause, edge.effect) for edge in graph.edges]
    return data, CausalGraph.from_edges(arrows, graph.nodes, confounded=graph.confounded)


def _discretize(
    kind: str, signal: Floats, noise: Floats, generator: np.random.Generator
) -> tuple[Any, Floats]:
    """The column as it is recorded, and as it acts."""
    if kind == "category":
        codes = (np.outer(signal, [0, 1.5, -1.5]) + generator.gumbel(size=(len(signal), 3))).argmax(axis=1)
        return np.array(list("abc"))[codes], np.array([0.0, 1.0, -0.7])[codes]
    values: Floats
    if kind == "count":
        values = generator.poisson(np.exp(0.5 * np.clip(signal / max(signal.std(), 1), -6, 6))).astype(
            np.float64
        )
    elif kind == "censored":
        values = np.maximum(signal + noise, np.quantile(signal + noise, 0.3))
    else:
        total = signal + generator.logistic(0, 0.55, len(signal))
        cuts = np.quantile(total, [0.5] if kind == "binary" else [0.1, 0.3, 0.6, 0.85])
        values = np.searchsorted(cuts, total).astype(np.float64)
        if kind == "rating":
            values += 1
    return values, values


def spoil(data: Floats, share: float, value: float = 9999, *, rng: Seed = None) -> Floats:
    """A copy of an array with this share of its cells, and at least one, set to `value`, which may be NaN."""
    spoiled = np.array(data, np.float64)
    count = max(1, round(check_number("share", share, 0, 1, closed=True) * spoiled.size))
    spoiled.flat[np.random.default_rng(rng).choice(spoiled.size, count, replace=False)] = value
    return spoiled


def hidden_model(
    graph: CausalGraph,
    n: int,
    n_hidden: int = 2,
    noise: Noise = "laplace",
    *,
    weights: tuple[float, float] = (0.5, 1.0),
    rng: Seed = None,
) -> tuple[Floats, CausalGraph]:
    """As `linear_model`, with hidden causes of two or three nodes each. The graph lists the `confounded`
    pairs.
    """
    generator, size = np.random.default_rng(rng), check_count("the graph's nodes", len(graph.nodes), 3)
    children = [
        generator.choice(size, generator.integers(2, 4), replace=False).tolist()
        for _ in range(check_count("n_hidden", n_hidden, 0))
    ]
    hidden = [object() for _ in children]
    edges = [
        *graph.edges,
        *(
            Edge(cause, graph.nodes[child])
            for cause, own in zip(hidden, children, strict=True)
            for child in own
        ),
    ]
    extended = CausalGraph.from_edges(edges, [*graph.nodes, *hidden], confounded=graph.confounded)
    data, whole = linear_model(extended, n, noise, weights=weights, rng=generator)
    pairs = [(graph.nodes[a], graph.nodes[b]) for own in children for a, b in combinations(own, 2)]
    pairs += graph.confounded
    return data[:, :size], CausalGraph.from_edges(
        [edge for edge in whole.edges if edge.cause not in hidden], graph.nodes, confounded=pairs
    )


def time_series(
    n_series: int,
    n: int,
    lags: int = 1,
    noise: Noise = "laplace",
    *,
    degree: float = 2.0,
    n_units: int = 1,
    rng: Seed = None,
) -> tuple[Floats, CausalGraph]:
    """Draw `n` steps of a stable structural VAR. Return the rows, and the graph with its `Lag` nodes.

    Same-step edges form a DAG of mean `degree`, with weights from +-U(0.3, 0.7). Each series depends on
    its own last value and on about one other past value, from +-U(0.25, 0.5).

    Parameters
    ----------
    n_units : int
        If over 1, that many series of `n` steps follow each other, each at its own level, and a last
        column numbers them.
    """
    generator, size, lags = (
        np.random.default_rng(rng),
        check_count("n_series", n_series),
        check_count("lags", lags),
    )
    now = linear_model(random_dag(size, degree, rng=generator), 1, weights=(0.3, 0.7), rng=generator)[
        1
    ].adjacency
    past, mixing = np.zeros((lags * size, size)), np.linalg.inv(np.eye(size) - now)
    past[range(size), range(size)] = generator.uniform(0.25, 0.5, size)
    # The first series makes sure that the longest lag occurs.
    for effect, weight in enumerate(draw_weights(generator, size, (0.25, 0.5))):
        first = (lags - 1) * size if effect == 0 else 0
        past[generator.integers(first, lags * size), effect] = weight
    while np.abs(np.linalg.eigvals(np.hstack([past @ mixing, np.eye(lags * size)[:, :-size]]))).max() > 0.9:
        past *= 0.95
    units, warm_up = check_count("n_units", n_units), 100
    values = sources((warm_up + check_count("n", n)) * units, size, noise, rng=generator).reshape(
        -1, units, size
    )
    for step in range(lags, len(values)):
        values[step] = (np.hstack(list(values[step - lags : step][::-1])) @ past + values[step]) @ mixing
    level_spread = 3 if units > 1 else 0
    data = (
        (values[warm_up:] + level_spread * generator.normal(size=(units, size)))
        .transpose(1, 0, 2)
        .reshape(-1, size)
    )
    nodes = [*range(size), *(Lag(series, steps) for steps in range(1, lags + 1) for series in range(size))]
    truth = CausalGraph.from_adjacency(np.pad(np.vstack([now, past]), ((0, 0), (0, lags * size))), nodes)
    if units > 1:
        truth = replace(truth, _reading=replace(truth._reading, unit=size))
        return np.column_stack([data, np.arange(units).repeat(n)]), truth
    return data, truth
