"""Clusters of columns that measure latent variables: their test, and their loadings.

For a set Y of k + 1 columns and the others Z, take the w that makes Yw least correlated with Z. If
Y has only k latent parents, Yw is free of them and so independent of Z (Xie et al., 2020).
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.special import chdtrc, ndtri

from lingic._data.table import Table
from lingic._data.typing import Floats, Indices
from lingic._graphs.graph import CausalGraph, Edge
from lingic._independence.base import Test
from lingic._models.linear import Linear
from lingic._models.regression import invert

#: Rounding bends an item's line in its latent a little. More rows than this would hold that against it.
ROWS_IF_ROUNDED = 220
#: The unit of `Subsets.work` is a row of one test. A subset's own algebra costs this much a squared column.
ALGEBRA = 60

Subset = tuple[int, ...]


def indicator_table(linear: Linear, nodes: Sequence[int]) -> Table:
    """These nodes less what is given, in their own units."""
    sample = linear.sample
    table = Table(
        tuple(sample.names[node] for node in nodes),
        [linear.values[node] * linear.spreads[node] for node in nodes],
    )
    if any(map(sample.is_discrete, nodes)):
        table.correlations = _unrounded(
            table.correlations,
            [sample.table.columns[node] if sample.is_discrete(node) else None for node in nodes],
        )
    return table


def _unrounded(correlations: Floats, items: list[Floats | None]) -> Floats:
    """The correlations before rounding, if each item cuts a normal variable. None stands for a continuous
    column.

    Rounding lowers a correlation most between items of opposite skew, which would split their factor. In
    Hermite's polynomials the observed correlation is a power series in the true one (Mehler's formula).
    """
    terms = np.zeros((len(items), 25))
    for own, item in zip(terms, items, strict=True):
        if item is None:
            own[0] = 1
            continue
        values, counts = np.unique(item, return_counts=True)
        cuts = ndtri(counts.cumsum()[:-1] / len(item))
        before, now = (
            np.zeros_like(cuts),
            np.diff(values) / item.std() * np.exp(-(cuts**2) / 2) / (2 * np.pi) ** 0.5,
        )
        for order in range(len(own)):
            own[order] = now.sum() / (order + 1) ** 0.5
            before, now = now, (cuts * now - order**0.5 * before) / (order + 1) ** 0.5
    series, found = np.einsum("ik,jk->kij", terms, terms), np.zeros_like(correlations)
    for halving in range(1, 31):
        found += (
            np.sign(correlations - found * np.polynomial.polynomial.polyval(found, series, tensor=False))
            * 0.5**halving
        )
    np.fill_diagonal(found, 1)
    values, vectors = np.linalg.eigh(found)
    covariance = vectors * values.clip(0.05) @ vectors.T
    return np.asarray(covariance / np.outer(*[covariance.diagonal() ** 0.5] * 2))


def canonical_variates(table: Table, subsets: Indices) -> tuple[Floats, Floats]:
    """Per subset, against all other columns: ``1 / (1 - r**2)`` in rising order, and each r's weights."""
    block = subsets[:, :, None], subsets[:, None, :]
    # A block of the precision matrix is the inverse of those columns' covariance given the others.
    root = np.linalg.cholesky(table.correlations[block]).transpose(0, 2, 1)
    values, vectors = np.linalg.eigh(root @ table.precision[block] @ root.transpose(0, 2, 1))
    return values, np.linalg.solve(root, vectors).transpose(0, 2, 1)


class Subsets:
    """Tests the GIN condition for a subset against all the other columns."""

    def __init__(self, table: Table, test: Test, level: float, is_rounded: bool) -> None:
        """A rounded item is no linear function of its latent, so only its correlations are held to the
        model.
        """
        self.table, self.test, self.level, self.is_rounded = table, test, level, is_rounded
        self.pvalue, self.work = lru_cache(200_000)(self._pvalue), 0.0

    def plausible(self, subsets: list[Subset]) -> dict[Subset, None]:
        """Those that pass the rank test, best first."""
        pvalues = self._rank_test(np.array(subsets))[0]
        best = np.argsort(-pvalues, kind="stable")[: (2 * pvalues > self.level).sum()]
        return dict.fromkeys(subsets[index] for index in best)

    def passes(self, subset: Subset) -> bool:
        return self.pvalue(subset) > self.level

    def _pvalue(self, subset: Subset) -> float:
        (pvalue,), (weights,) = self._rank_test(np.array([subset]))
        if self.is_rounded or 2 * pvalue <= self.level:
            return 2 * float(pvalue)
        return 2 * float(min(pvalue, self._independence(subset, weights)))

    def _rank_test(self, subsets: Indices) -> tuple[Floats, Floats]:
        """Bartlett's test that the smallest canonical correlation is zero, and its weights."""
        size, latents = len(self.table.names), subsets.shape[1] - 1
        inflations, weights = canonical_variates(self.table, subsets)
        degrees = size - 2 * latents - 1
        self.work += ALGEBRA * (subsets.size * subsets.shape[1] + 300)
        rows = min(self.table.rows, max(ROWS_IF_ROUNDED, 4 * size)) if self.is_rounded else self.table.rows
        statistics = (rows - 1 - (size + 1) / 2) * np.log(np.maximum(inflations[:, 0], 1))
        return chdtrc(degrees, statistics) if degrees else np.ones(len(subsets)), weights[:, 0]

    def _independence(self, subset: Subset, weights: Floats) -> float:
        """Bonferroni's p-value for Yw against each column of Z."""
        table = self.table
        others = [column for column in range(len(table.names)) if column not in subset]
        combined = weights @ table.standardized[list(subset)] * table.spreads[subset[0]]
        pairs = Table(
            (f"a combination of {table.names[subset[0]]} and others", *(table.names[z] for z in others)),
            [combined, *(table.columns[z] for z in others)],
        )
        queries = np.column_stack([np.zeros(len(others), np.int64), np.arange(1, len(others) + 1)])
        self.work += len(others) * (table.rows + 2000) * self.test.weight
        return len(others) * float(
            self.test.resolving(self.level / (2 * len(others))).many(pairs, queries).pvalues.min()
        )


def loadings(correlations: Floats, clusters: Sequence[Sequence[int]]) -> tuple[Floats, Floats]:
    """Per column and cluster, its correlation with that cluster's one latent; and the latents' correlations.

    They fit the correlations between different columns by least squares.
    """
    member = np.zeros((len(correlations), len(clusters)))
    for place, cluster in enumerate(clusters):
        member[list(cluster), place] = 1
    # Signs start from each cluster's first column.
    found = 0.7 * member * np.sign(correlations[:, [cluster[0] for cluster in clusters]])
    off, among = correlations - np.eye(len(correlations)), np.eye(len(clusters))
    for _ in range(60):
        sizes = (found**2).sum(axis=0)
        among = found.T @ off @ found / np.outer(sizes, sizes).clip(1e-12)
        np.fill_diagonal(among, 1)
        implied = found @ among
        before, fitted = found, off @ implied / ((implied**2).sum(axis=0) - implied**2).clip(1e-12)
        found = (found + member * fitted.clip(-1, 1)) / 2
        if np.abs(found - before).max() < 1e-7:
            break
    return found, among


def with_loadings(graph: CausalGraph, linear: Linear) -> tuple[Edge, ...]:
    """The edges, with weights where a cluster has one latent, whose spread is taken as 1."""
    sample = linear.sample
    parents = {name: [edge.cause for edge in graph.edges if edge.effect == name] for name in graph.nodes}
    single = {
        latent: [name for name in sample.names if parents[name] == [latent]] for latent in graph.latents
    }
    # A latent's sign is that of its first column in the user's order.
    single = {latent: sorted(own, key=graph.nodes.index) for latent, own in single.items() if len(own) > 1}
    if not single:
        return graph.edges
    latents = list(single)
    found, among = loadings(
        linear.correlations, [[sample.names.index(name) for name in own] for own in single.values()]
    )
    edges = []
    for edge in graph.edges:
        if edge.effect in single.get(edge.cause, ()):
            slope = float(found[place := sample.names.index(edge.effect), latents.index(edge.cause)])
            edge = replace(edge, weight=slope * float(linear.spreads[place]), standardized_weight=slope)
        elif {edge.effect, *parents[edge.effect]} <= single.keys():
            own = [latents.index(name) for name in parents[edge.effect]]
            slopes = invert(among[np.ix_(own, own)]) @ among[own, latents.index(edge.effect)]
            slope = float(slopes[parents[edge.effect].index(edge.cause)])
            edge = replace(edge, weight=slope, standardized_weight=slope)
        edges.append(edge)
    return tuple(edges)
