"""Tables as people have them: mixed columns, bad cells, groups, hidden causes and time."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any, Literal

import numpy as np
from scipy.special import pdtr, pdtrik

from lingic._data.lags import Lag
from lingic._data.options import check_choice, check_count, check_number
from lingic._data.typing import Floats, Name, Seed
from lingic._graphs.algorithms import topological_order
from lingic._graphs.graph import CausalGraph, Edge
from lingic.simulate._graphs import draw_confounding, draw_weights, linear_model, random_dag
from lingic.simulate._noise import Noise, sources

type Kind = Literal["binary", "rating", "count", "censored", "category"]
KINDS = ("binary", "rating", "count", "censored", "category")
LABELS, LABEL_EFFECTS = ("a", "b", "c"), (0.0, 1.0, -0.7)


def mixed_model(
    graph: CausalGraph,
    n: int,
    kinds: Mapping[Name, Kind],
    noise: Noise = "laplace",
    *,
    n_groups: int = 0,
    weights: tuple[float, float] = (0.5, 1.0),
    intervention: Mapping[Name, Any] | None = None,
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
    intervention : dict, optional
        By node, a value or label. The rows are those of the same `rng`, had these nodes been set so.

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
    settings = intervention or {}
    if not {*kinds, *settings} <= set(graph.nodes):
        raise ValueError("kinds and intervention must name nodes of the graph")
    generator = np.random.default_rng(rng)
    matrix = linear_model(graph, 1, weights=weights, rng=generator)[1].adjacency
    noises, columns = sources(n, len(graph.nodes), noise, rng=generator), {}
    groups = generator.integers(max(check_count("n_groups", n_groups, 0), 1), size=n)
    confounding = draw_confounding(graph, n, noise, generator, weights)
    # The nodes as their children see them: without the intervention, and with it.
    acting = np.zeros((2, *noises.shape))
    for node in topological_order(graph._marks):
        name, parents = graph.nodes[node], matrix[:, node].nonzero()[0]
        signals = acting[:, :, parents] @ matrix[parents, node]
        if n_groups > 1:
            signals += generator.normal(size=n_groups)[groups]
        signals += confounding.get(node, 0)
        values = _respond(kinds.get(name), signals, noises[:, node], generator)
        if name in settings:
            is_label = kinds.get(name) == "category"
            values[1] = LABELS.index(settings[name]) if is_label else settings[name]
        columns[name] = values[1]
        if kinds.get(name) == "category":
            codes = values.astype(np.int64)
            columns[name], values = np.array(LABELS)[codes[1]], np.array(LABEL_EFFECTS)[codes]
        if name in kinds:
            values = (values - values[0].mean()) / (values[0].std() or 1)
        acting[:, :, node] = values
    data = {name: columns[name] for name in graph.nodes}
    if n_groups > 1:
        data["group"] = np.char.add("g", groups.astype(str))
    arrows = [(edge.cause, edge.effect) for edge in graph.edges]
    return data, CausalGraph.from_edges(arrows, graph.nodes, confounded=graph.confounded)


def _respond(kind: Kind | None, signals: Floats, noise: Floats, generator: np.random.Generator) -> Floats:
    """A node's values for two rows of `signals`, with the same noise. The first row sets any cuts."""
    n = len(noise)
    match kind:
        case None:
            return signals + noise
        case "category":
            sums = signals[:, :, None] * [0, 1.5, -1.5] + generator.gumbel(size=(n, 3))
            return np.asarray(sums.argmax(axis=2), np.float64)
        case "count":
            means = np.exp(0.5 * np.clip(signals / max(signals[0].std(), 1), -6, 6))
            counts = generator.poisson(means[0]).astype(np.float64)
            # Each count keeps its place in its distribution. Another stream leaves the later draws alone.
            below = np.where(counts > 0, pdtr(np.maximum(counts - 1, 0), means[0]), 0)
            places = generator.spawn(1)[0].uniform(below, pdtr(counts, means[0]))
            moved, is_moved = counts.copy(), means[0] != means[1]
            moved[is_moved] = np.ceil(pdtrik(places[is_moved], means[1, is_moved]))
            return np.array([counts, moved])
        case "censored":
            return np.asarray(np.maximum(signals + noise, np.quantile(signals[0] + noise, 0.3)))
    totals = signals + generator.logistic(0, 0.55, n)
    cuts = np.quantile(totals[0], [0.5] if kind == "binary" else [0.1, 0.3, 0.6, 0.85])
    return np.asarray(np.searchsorted(cuts, totals) + (kind == "rating"), np.float64)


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
