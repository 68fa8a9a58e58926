"""Latent variables by the generalised independent noise condition (Xie et al., 2020)."""

from itertools import islice, product

from lingic._data.feedback import Progress
from lingic._data.options import check_number
from lingic._data.typing import Data, NanPolicy
from lingic._discovery.gin.clusters import find_clusters, related_columns
from lingic._discovery.gin.order import Latents
from lingic._discovery.problem import prepare
from lingic._graphs.graph import CausalGraph, Edge, latent_names
from lingic._independence.registry import TestChoice, find_test


def gin(
    data: Data,
    *,
    test: TestChoice = "lingic",
    alpha: float = 0.01,
    nan_policy: NanPolicy = "raise",
    progress: bool | None = None,
) -> CausalGraph:
    """Find hidden variables, the columns that measure each, and their causal order.

    It assumes linear effects, non-Gaussian noise, no column that causes another variable, and at
    least 2k columns in a cluster with k latent parents.

    Parameters
    ----------
    data : array-like
        A 2-D array, or a pandas, polars or Arrow table, with more rows than columns.
    test : str or callable
        As for `pc`. It decides the clusters; the order always uses LiNGIC's statistic.
    alpha : float
        A set of columns passes as a cluster if its p-value is above ``alpha / d``. An edge between
        two latents needs a p-value of at most `alpha`.
    nan_policy, progress
        As for `direct_lingam`.

    Returns
    -------
    CausalGraph
        With `clusters` and `latents` ("L1", "L2" and so on) in causal order, and `unclustered`.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> mood, shock, *noise = np.random.default_rng(0).exponential(size=(6, 2000))
    >>> energy = mood + shock
    >>> lingic.gin({"walks": 2 * energy + noise[0], "works": 2 * energy + noise[1],
    ...             "smiles": 2 * mood + noise[2], "jokes": 2 * mood + noise[3]}).clusters
    (('smiles', 'jokes'), ('walks', 'works'))
    """
    chosen = find_test(test)
    alpha, bars = check_number("alpha", alpha, 0, 1), Progress(progress)
    problem = prepare(data, nan_policy)
    level = alpha / max(len(problem.table.names), 1)
    related = related_columns(problem.table, level)
    table = problem.table.select(related)
    clusters = find_clusters(table, chosen, level, bars)
    model = Latents(table, clusters)
    order = model.order(bars)

    unused = latent_names(problem.nodes)
    latents = {index: list(islice(unused, clusters[index].latents)) for index in order}
    members = {index: problem.named(related[clusters[index].columns]) for index in order}
    edges = []
    for position, index in enumerate(order):
        causes = [
            latent
            for cause in model.direct_causes(index, order[:position], alpha)
            for latent in latents[cause]
        ]
        edges += [
            Edge(*pair)
            for pair in [*product(causes, latents[index]), *product(latents[index], members[index])]
        ]
    clustered = {name for cluster in members.values() for name in cluster}
    return problem.graph(
        edges,
        latents=tuple(name for names in latents.values() for name in names),
        clusters=tuple(members.values()),
        unclustered=tuple(name for name in problem.nodes if name not in clustered),
    )
