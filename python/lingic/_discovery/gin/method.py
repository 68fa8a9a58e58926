"""Latent variables by the generalised independent noise condition (Xie et al., 2020)."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice, product
from typing import Any

import numpy as np

from lingic._data.feedback import Progress
from lingic._data.options import check_names, check_number, names_of
from lingic._data.text import listed
from lingic._data.typing import Data, Name, NanPolicy
from lingic._discovery.gin.clusters import Cluster, adopt, find_clusters, merge_halves, related_columns
from lingic._discovery.gin.order import Latents
from lingic._discovery.problem import prepare
from lingic._graphs.graph import CausalGraph, Edge, latent_names
from lingic._independence.registry import TestChoice, find_test
from lingic._models.latents import Subsets, indicator_table, with_loadings


def gin(
    data: Data,
    *,
    test: TestChoice = "lingic",
    alpha: float = 0.01,
    given: Any = None,
    clusters: Mapping[Name, Iterable[Name]] | None = None,
    robust: bool = True,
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
        As for `pc`. It decides the clusters, unless some items are rounded; the order always uses LiNGIC's
        statistic.
    alpha : float
        A set of columns passes as a cluster if its p-value is above ``alpha / d``. An edge between
        two latents needs a p-value of at most `alpha`.
    clusters : dict, optional
        The columns of each latent, if they are known. Only the order and the weights are then found.
    given, robust, nan_policy, progress
        As for `direct_lingam`, but only whole rows are used.

    Returns
    -------
    CausalGraph
        With `clusters` and `latents` ("L1", "L2" and so on) in causal order, and `unclustered`. An edge's
        weight is a loading, for a latent of spread 1.

    References
    ----------
    - Xie et al. (2020), "Generalized independent noise condition for estimating latent variable
      causal graphs", NeurIPS.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> mood, shock, *noise = np.random.default_rng(0).exponential(size=(6, 2000))
    >>> energy = mood + shock
    >>> lingic.gin({"walks": 2 * energy + noise[0], "works": 2 * energy + noise[1],
    ...             "smiles": 2 * mood + noise[2], "jokes": 2 * mood + noise[3]}).clusters
    (('smiles', 'jokes'), ('walks', 'works'))
    """
    chosen, alpha, bars = find_test(test, robust), check_number("alpha", alpha, 0, 1), Progress(progress)
    problem = prepare(data, nan_policy, robust, given, whole_rows=True)
    sample = problem.sample
    if sample.size and sample.table.rows - problem.linear.rank <= sample.size:
        raise ValueError(
            f"gin needs more rows than columns, with one row per observation; got {sample.table.rows} rows "
            f"and {sample.size} columns"
        )
    columns = np.flatnonzero(~sample.table.categories[: sample.size])
    if clusters is None:
        level = alpha / max(len(columns), 1)
        columns = columns[related_columns(indicator_table(problem.linear, columns.tolist()), level)]
        table, is_rounded = (
            indicator_table(problem.linear, columns.tolist()),
            any(map(sample.is_discrete, columns.tolist())),
        )
        found = find_clusters(Subsets(table, chosen, level, is_rounded), bars)
        found = adopt(table, merge_halves(table, found), 0.8) if is_rounded else adopt(table, found, 0.45)
    else:
        scales = _check_scales(clusters, problem.named(columns), problem.nodes)
        columns = np.array([node for node in columns if any(sample.names[node] in own for own in scales)])
        table = indicator_table(problem.linear, columns.tolist())
        found = [Cluster(sorted(map(table.names.index, own)), 1) for own in scales]
    model = Latents(table, found)
    order, unused = model.order(bars), latent_names(problem.nodes)
    latents = {
        index: list(islice(unused, found[index].latents)) if clusters is None else [list(clusters)[index]]
        for index in order
    }
    members = {index: problem.named(columns[found[index].columns]) for index in order}
    edges = []
    for position, index in enumerate(order):
        for cause in model.direct_causes(index, order[:position], alpha):
            settled = model.is_settled(cause, index, order[: order.index(cause)])
            edges += [Edge(*pair, settled=settled) for pair in product(latents[cause], latents[index])]
        edges += [Edge(*pair) for pair in product(latents[index], members[index])]
    clustered = {name for cluster in members.values() for name in cluster}
    graph = problem.graph(
        edges,
        latents=tuple(name for names in latents.values() for name in names),
        clusters=tuple(members.values()),
        unclustered=tuple(name for name in problem.nodes if name not in clustered),
    )
    return replace(graph, edges=with_loadings(graph, problem.linear))


def _check_scales(
    clusters: Mapping[Name, Iterable[Name]], usable: tuple[Name, ...], nodes: tuple[Name, ...]
) -> list[tuple[Name, ...]]:
    if not isinstance(clusters, Mapping) or not clusters:
        raise TypeError(
            'clusters must be a dict from each latent to its columns, as in {"stress": ["s1", "s2"]}'
        )
    scales = [names_of("clusters", own) for own in clusters.values()]
    check_names([*nodes, *clusters], "the latents and the columns have {} names")
    check_names([name for own in scales for name in own], "clusters has {} columns")
    if unknown := [name for own in scales for name in own if name not in usable]:
        raise ValueError(
            f"clusters names {listed(unknown)}, but the numeric columns that vary are {listed(usable, 50)}"
        )
    if short := [name for name, own in zip(clusters, scales, strict=True) if len(own) < 2]:
        raise ValueError(f"each latent needs two columns or more, unlike {listed(short)}")
    return scales
