"""GIN's first step: the sets of columns that measure the same latent variables.

For a set Y of k + 1 columns and the others Z, take the w that makes Yw least correlated with Z. If
Y has only k latent parents, Yw is free of them and so independent of Z (Xie et al., 2020).
"""

from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import combinations, islice
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from lingic._data.feedback import Progress, warn
from lingic._data.table import Table
from lingic._data.typing import Floats, Indices
from lingic._independence.base import Test

#: The most subsets that are tried for one number of latent parents, from 2 on.
BUDGET = 200_000
#: Seeds are tested and ranked this many at a time, since a large cluster has very many.
SEEDS_AT_ONCE = 200
#: The most subsets that a column must pass to join a cluster.
MOST_CHECKS = 30

Subset = tuple[int, ...]


class Cluster(NamedTuple):
    columns: list[int]
    latents: int


def related_columns(table: Table, level: float) -> Indices:
    """Those correlated with the rest (Wilks' test). One of pure noise would pass with any partner."""
    size = len(table.names)
    if size < 2:
        return np.arange(0)
    explained_odds, degrees = table.precision.diagonal() - 1, table.rows - size
    return np.flatnonzero(fdtrc(size - 1, degrees, explained_odds * degrees / (size - 1)) <= level)


def canonical_variates(table: Table, subsets: Indices) -> tuple[Floats, Floats]:
    """Per subset, against all other columns: ``1 / (1 - r**2)`` in rising order, and each r's weights."""
    block = subsets[:, :, None], subsets[:, None, :]
    # A block of the precision matrix is the inverse of those columns' covariance given the others.
    root = np.linalg.cholesky(table.correlations[block]).transpose(0, 2, 1)
    values, vectors = np.linalg.eigh(root @ table.precision[block] @ root.transpose(0, 2, 1))
    return values, np.linalg.solve(root, vectors).transpose(0, 2, 1)


def find_clusters(table: Table, test: Test, level: float, progress: Progress) -> list[Cluster]:
    subsets = _Subsets(table, test, level)
    clusters: list[Cluster] = []
    free, latents = set(range(len(table.names))), 1
    # A cluster of k latents needs 2k columns to be ordered, and each subset needs k others.
    while len(free) > latents and len(table.names) > 2 * latents:
        if latents > 1 and comb(len(free), latents + 1) > BUDGET:
            warn(
                f"gin did not look for clusters of {latents} or more latents: "
                f"{len(free)} columns are left, which is too many"
            )
            break
        ranked = subsets.plausible(list(combinations(sorted(free), latents + 1)))
        for seed in _seeds(ranked, free, subsets, progress):
            # Strong columns join first.
            partners = {column: tuple(sorted([*seed[1:], column])) for column in sorted(free - set(seed))}
            joining = [column for column, subset in partners.items() if subset in ranked]
            joining.sort(key=lambda column: -subsets.pvalue(partners[column]))
            # A cluster of fewer latents may be part of this one, and have passed by chance.
            smaller = [cluster.columns for cluster in clusters if cluster.latents < latents]
            columns = _grow(seed, [[column] for column in joining] + smaller, subsets)
            if len(columns) >= 2 * latents:
                clusters = [cluster for cluster in clusters if cluster.columns[0] not in columns]
                clusters.append(Cluster(sorted(columns), latents))
                free -= set(columns)
        latents += 1
    return clusters


def _seeds(
    ranked: Collection[Subset], free: set[int], subsets: "_Subsets", progress: Progress
) -> Iterator[Subset]:
    """The subsets that pass, best first, while their columns are still `free`."""
    waiting = iter(ranked)
    with progress.stage("GIN, clusters", len(ranked), "set") as advance:
        while block := list(islice(waiting, SEEDS_AT_ONCE)):
            passed = filter(subsets.passes, filter(free.issuperset, block))
            yield from filter(free.issuperset, sorted(passed, key=subsets.pvalue, reverse=True))
            advance(len(block))


def _grow(seed: Subset, groups: list[list[int]], subsets: "_Subsets") -> list[int]:
    """A group of columns joins if the subsets that it forms pass."""
    columns = list(seed)
    for group in groups:
        others = list(combinations(columns, len(seed) - 1))
        others = others[:: -(-len(others) // MOST_CHECKS)]
        if all(subsets.passes(tuple(sorted([*some, column]))) for column in group for some in others):
            columns += group
    return columns


class _Subsets:
    """Tests the GIN condition for a subset against all the other columns."""

    def __init__(self, table: Table, test: Test, level: float) -> None:
        self.table, self.test, self.level = table, test, level
        self.pvalue = lru_cache(BUDGET)(self._pvalue)

    def plausible(self, subsets: list[Subset]) -> dict[Subset, None]:
        """Those that pass the rank test, best first."""
        pvalues = self._rank_test(np.array(subsets))[0]
        best = np.argsort(-pvalues, kind="stable")[: (2 * pvalues > self.level).sum()]
        return dict.fromkeys(subsets[index] for index in best)

    def passes(self, subset: Subset) -> bool:
        return self.pvalue(subset) > self.level

    def _pvalue(self, subset: Subset) -> float:
        (pvalue,), (weights,) = self._rank_test(np.array([subset]))
        return 2 * float(
            min(pvalue, self._independence(subset, weights)) if 2 * pvalue > self.level else pvalue
        )

    def _rank_test(self, subsets: Indices) -> tuple[Floats, Floats]:
        """Bartlett's test that the smallest canonical correlation is zero, and its weights."""
        size, latents = len(self.table.names), subsets.shape[1] - 1
        inflations, weights = canonical_variates(self.table, subsets)
        degrees = size - 2 * latents - 1
        statistics = (self.table.rows - 1 - (size + 1) / 2) * np.log(np.maximum(inflations[:, 0], 1))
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
        return len(others) * float(
            self.test.resolving(self.level / (2 * len(others))).many(pairs, queries)[1].min()
        )
