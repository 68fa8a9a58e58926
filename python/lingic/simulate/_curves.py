"""Data from causal graphs whose effects are curved."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from lingic._data.options import check_choice, check_count
from lingic._data.typing import Floats, Seed
from lingic._graphs.algorithms import topological_order
from lingic._graphs.graph import CausalGraph, Edge
from lingic.simulate._graphs import check_dag, draw_confounding, draw_weights
from lingic.simulate._noise import Noise, sources

type Kind = Literal["smooth", "half", "monotone", "bent"]
KINDS = ("smooth", "half", "monotone", "bent")
WEIGHTS, NOISE_SPREADS = (0.5, 1.0), (0.4, 0.8)
WAVES = 30
BENDS: tuple[Callable[[Floats], Floats], ...] = (np.exp, np.tanh, lambda values: values**3)
RISES: tuple[Callable[[Floats], Floats], ...] = (
    lambda values: np.tanh(2 * values),
    lambda values: np.logaddexp(0, 3 * values),
    lambda values: values * np.abs(values),
    lambda values: np.arcsinh(4 * values),
)


def curved_model(
    graph: CausalGraph, n: int, kind: Kind = "smooth", noise: Noise = "gaussian", *, rng: Seed = None
) -> tuple[Floats, CausalGraph]:
    """Draw `n` rows from a DAG with curved effects. Return them, in the order of ``graph.nodes``, and the
    graph with its `curved` edges marked.

    Each parent's effect has a spread from U(0.5, 1) and a random sign, and the noise has one from
    U(0.4, 0.8). Each column is standardised as it is made, so its variance does not give its place away.

    Parameters
    ----------
    kind : {"smooth", "half", "monotone", "bent"}
        "smooth": each effect is drawn from a Gaussian process of length scale 1. "half": so is each with
        chance one half, and the others are lines. "monotone": each effect only rises or falls, and the
        noise's spread follows a parent. "bent": all are lines, and each column then goes through exp,
        tanh or a cube.
    noise : str or callable
        See `sources`.

    Examples
    --------
    >>> import lingic
    >>> data, truth = lingic.simulate.curved_model(lingic.simulate.random_dag(8, rng=0), 1000, rng=0)
    >>> lingic.compare(lingic.discover(data), truth).shd
    0
    """
    check_dag(graph)
    check_choice("kind", kind, KINDS)
    generator, marks = np.random.default_rng(rng), graph._marks
    order, edges = topological_order(marks), []
    data = sources(check_count("n", n, 2), len(order), noise, rng=generator)
    confounding = draw_confounding(graph, n, noise, generator, WEIGHTS)
    for node in order:
        parents = np.flatnonzero(marks[:, node])
        values = data[:, node] * generator.uniform(*NOISE_SPREADS)
        if kind == "monotone" and len(parents):
            values *= np.exp(
                draw_weights(generator, 1, (0.4, 0.8)) * np.tanh(data[:, generator.choice(parents)])
            )
        for parent, weight in zip(parents, draw_weights(generator, len(parents), WEIGHTS), strict=True):
            is_line = kind == "bent" or (kind == "half" and generator.random() < 0.5)
            cause = data[:, parent]
            values += weight * _standardized(cause if is_line else _curve(kind, cause, generator))
            edges.append(Edge(graph.nodes[parent], graph.nodes[node], curved=kind == "bent" or not is_line))
        data[:, node] = _standardized(values + confounding.get(node, 0))
    if kind == "bent":
        for column in data.T:
            column[:] = _standardized(BENDS[generator.integers(len(BENDS))](column))
    truth = CausalGraph.from_edges(edges, graph.nodes, confounded=graph.confounded)
    return data, replace(truth, order=tuple(graph.nodes[node] for node in order))


def _curve(kind: Kind, cause: Floats, generator: np.random.Generator) -> Floats:
    if kind == "monotone":
        return RISES[generator.integers(len(RISES))](cause - generator.uniform(-0.5, 0.5))
    waves = zip(generator.normal(size=WAVES), generator.uniform(0, 2 * np.pi, WAVES), strict=True)
    return np.asarray(sum(np.cos(frequency * cause + phase) for frequency, phase in waves))


def _standardized(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / (values.std() or 1))
