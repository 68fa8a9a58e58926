"""Simulated tables on which the prior's cues point the wrong way, or say nothing."""

from collections.abc import Callable

import numpy as np
from lingic import CausalGraph
from lingic.simulate import curved_model, linear_model, mixed_model, random_dag, sources

Case = tuple[dict, CausalGraph]


def columns(data: np.ndarray, truth: CausalGraph) -> Case:
    return dict(enumerate(data.T)), truth


def star(causes: int, effects: int) -> CausalGraph:
    return CausalGraph.from_edges([(a, causes + b) for a in range(causes) for b in range(effects)])


def hubs(n: int, rng: np.random.Generator) -> Case:
    noise = rng.choice(["gaussian", "laplace", "uniform"])
    return columns(*linear_model(star(1, 6), n, str(noise), weights=(0.5, 1), rng=rng))


def skewed_causes(n: int, rng: np.random.Generator) -> Case:
    """Lognormal causes act through their values or their logarithms, and the noise is normal."""
    causes = rng.lognormal(0, rng.uniform(0.5, 1), (n, 2))
    acting = np.log(causes) if rng.random() < 0.5 else causes
    effects = (acting / acting.std(axis=0)) @ rng.uniform(0.4, 1, (2, 2)) + rng.normal(size=(n, 2))
    return columns(np.hstack([causes, effects]), star(2, 2))


def outcomes(kind: str) -> Callable[[int, np.random.Generator], Case]:
    def draw(n: int, rng: np.random.Generator) -> Case:
        graph = random_dag(6, 2, rng=rng)
        last = {edge.effect for edge in graph.edges} - {edge.cause for edge in graph.edges}
        noise = str(rng.choice(["gaussian", "laplace", "exponential"]))
        return mixed_model(graph, n, dict.fromkeys(last, kind), noise, rng=rng)

    return draw


def income_and_rating(n: int, rng: np.random.Generator) -> Case:
    income = rng.lognormal(10, rng.uniform(0.5, 1), n)
    acting = np.log(income) if rng.random() < 0.5 else income
    liking = (acting - acting.mean()) / acting.std() + sources(n, 1, "gaussian", rng=rng)[:, 0]
    rating = 1 + np.searchsorted(np.quantile(liking, [0.1, 0.3, 0.6, 0.85]), liking)
    return {0: income, 1: rating}, star(1, 1)


def lines(noise: str) -> Callable[[int, np.random.Generator], Case]:
    return lambda n, rng: columns(*linear_model(random_dag(10, 3, rng=rng), n, noise, rng=rng))


def curves(kind: str, noise: str) -> Callable[[int, np.random.Generator], Case]:
    return lambda n, rng: columns(*curved_model(random_dag(10, 3, rng=rng), n, kind, noise, rng=rng))


#: Each draws a table of `n` rows.
KINDS = {
    "hubs": hubs,
    "skewed causes": skewed_causes,
    "yes/no outcomes": outcomes("binary"),
    "rating outcomes": outcomes("rating"),
    "an income and a rating": income_and_rating,
    "Gaussian noise": lines("gaussian"),
    "lines": lines("mixed"),
    "smooth curves": curves("smooth", "gaussian"),
    "monotone curves": curves("monotone", "gaussian"),
    "bent columns": curves("bent", "laplace"),
}
