"""Data from causal graphs."""

from dataclasses import replace

import numpy as np

from lingic._data.options import check_count, check_number
from lingic._data.typing import Floats, Name, Seed
from lingic._graphs.algorithms import topological_order
from lingic._graphs.graph import CausalGraph
from lingic.simulate._noise import Noise, sources


def random_dag(n_nodes: int, degree: float = 3.5, *, rng: Seed = None) -> CausalGraph:
    """Draw a DAG on 0..n_nodes-1 in a random order, with `degree` edges per node on average."""
    generator, size = np.random.default_rng(rng), check_count("n_nodes", n_nodes)
    chance = check_number("degree", degree, 0, np.inf, closed=True) / max(size - 1, 1)
    order = generator.permutation(size)
    return CausalGraph.from_adjacency(
        np.triu(generator.random((size, size)) < chance, 1)[np.ix_(order, order)]
    )


def check_dag(graph: CausalGraph) -> None:
    if not isinstance(graph, CausalGraph) or not all(edge.directed for edge in graph.edges):
        raise ValueError("graph must be a CausalGraph with directed edges only")


def draw_weights(
    generator: np.random.Generator, size: int, bounds: tuple[float, float], signs: bool = True
) -> Floats:
    return generator.uniform(*bounds, size) * (generator.choice([-1, 1], size) if signs else 1)


def draw_confounding(
    graph: CausalGraph,
    n: int,
    noise: Noise,
    generator: np.random.Generator,
    bounds: tuple[float, float],
    signs: bool = True,
) -> dict[int, Floats]:
    """By the node's place, what hidden causes add to it. Each confounded pair has a cause of its own."""
    added: dict[int, Floats] = {}
    for pair in graph.confounded:
        cause = sources(n, 1, noise, rng=generator)[:, 0]
        for name, weight in zip(pair, draw_weights(generator, 2, bounds, signs), strict=True):
            node = graph.nodes.index(name)
            added[node] = added.get(node, 0) + weight * cause
    return added


def linear_model(
    graph: CausalGraph,
    n: int,
    noise: Noise = "laplace",
    *,
    weights: tuple[float, float] = (0.3, 1.0),
    signs: bool = True,
    noise_scale: float = 1.0,
    rng: Seed = None,
) -> tuple[Floats, CausalGraph]:
    """Draw `n` rows from a DAG. Return them, in the order of ``graph.nodes``, and the weighted graph.

    Each `confounded` pair gets a hidden cause of its own, with the same kind of noise and weights.
    A curved edge is drawn as a line with its average slope, and is not curved in the graph returned.

    Parameters
    ----------
    noise : str or callable
        See `sources`.
    weights, signs
        An edge without a weight gets one uniformly from this range, with a random sign if `signs`.
    noise_scale : float
        The spread of the noise in a node that has parents. That of a root is 1.

    Examples
    --------
    >>> import lingic
    >>> dag = lingic.simulate.random_dag(8, rng=0)
    >>> data, truth = lingic.simulate.linear_model(dag, 1000, "uniform", rng=0)
    >>> lingic.compare(lingic.direct_lingam(data), truth).shd
    0
    """
    check_dag(graph)
    generator = np.random.default_rng(rng)
    drawn = zip(graph.edges, draw_weights(generator, len(graph.edges), weights, signs).tolist(), strict=True)
    edges = tuple(
        replace(edge, weight=weight if edge.weight is None else edge.weight, curved=False, confidence=None)
        for edge, weight in drawn
    )
    order = topological_order(graph._marks)
    truth = CausalGraph(
        graph.nodes, edges, order=tuple(graph.nodes[node] for node in order), confounded=graph.confounded
    )
    data, matrix = sources(n, len(order), noise, rng=generator), truth.adjacency
    confounding = draw_confounding(graph, n, noise, generator, weights, signs)
    for node in order:
        if len(parents := np.flatnonzero(matrix[:, node])):
            data[:, node] = noise_scale * data[:, node] + data[:, parents] @ matrix[parents, node]
        if node in confounding:
            data[:, node] += confounding[node]
    return data, truth


def latent_model(
    n: int,
    n_clusters: int = 3,
    n_indicators: int = 3,
    noise: Noise = "laplace",
    *,
    first_latents: int = 1,
    n_unrelated: int = 0,
    rng: Seed = None,
) -> tuple[Floats, CausalGraph]:
    """Draw `n` rows from a chain of latent variables. Return the columns, shuffled, and the graph.

    Each cluster's latent causes the next one's and `n_indicators` columns. Weights are from
    +-U(0.5, 2), each latent is scaled to unit spread, and an indicator's noise has half that spread.

    Parameters
    ----------
    noise : str or callable
        See `sources`.
    first_latents : int
        How many independent latents the first cluster has. It gets two more indicators for each extra.
    n_unrelated : int
        Columns of pure noise.

    Examples
    --------
    >>> import lingic
    >>> data, truth = lingic.simulate.latent_model(1000, noise="exponential", rng=0)
    >>> lingic.gin(data).clusters == truth.clusters
    True
    """
    generator = np.random.default_rng(rng)
    counts = [check_count("first_latents", first_latents)] + [1] * (check_count("n_clusters", n_clusters) - 1)
    sizes = [check_count("n_indicators", n_indicators) + 2 * (count - 1) for count in counts]
    columns = generator.permutation(sum(sizes) + check_count("n_unrelated", n_unrelated, 0)).tolist()
    names = [f"L{index + 1}" for index in range(sum(counts))]
    noises = sources(n, len(columns) + len(names), noise, rng=generator).T
    values: dict[Name, Floats] = dict(zip([*columns, *names], noises, strict=True))
    edges: list[tuple[Name, Name, float]] = []

    def add(node: Name, parents: list[str], noise_spread: float, unit_spread: bool) -> None:
        slopes = draw_weights(generator, len(parents), (0.5, 2))
        total = noise_spread * values[node] + sum(
            slope * values[p] for slope, p in zip(slopes, parents, strict=True)
        )
        scale = total.std() if unit_spread else 1.0
        values[node] = total / scale
        edges.extend((parent, node, slope / scale) for parent, slope in zip(parents, slopes, strict=True))

    clusters, previous, unused = [], list[str](), names
    for count, size in zip(counts, sizes, strict=True):
        latents, unused, cluster, columns = unused[:count], unused[count:], columns[:size], columns[size:]
        for latent in latents:
            add(latent, previous, 1.0, unit_spread=True)
        for column in cluster:
            add(column, latents, 0.5, unit_spread=False)
        clusters.append(tuple(sorted(cluster)))
        previous = latents
    observed = range(len(values) - len(names))
    graph = CausalGraph.from_edges(edges, [*observed, *names])
    truth = replace(graph, latents=tuple(names), clusters=tuple(clusters), unclustered=tuple(sorted(columns)))
    return np.column_stack([values[column] for column in observed]), truth
