"""GIN's first step: the sets of columns that measure the same latent variables.

For a set Y of k + 1 columns and the others Z, take the w that makes Yw least correlated with Z. If
Y has only k latent parents, Yw is free of them and so independent of Z (Xie et al., 2020).
"""

from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from lingic._batch import Test, run_batch
from lingic._feedback import Progress, warn
from lingic._table import Table
from lingic._typing import Floats, Indices

#: The most subsets that are tried for one number of latent parents, from 2 on.
BUDGET = 200_000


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
    free, latents = list(range(len(table.names))), 1
    # A cluster of k latents needs 2k columns to be ordered, and each subset needs k others.
    while len(free) > latents and len(table.names) > 2 * latents:
        if latents > 1 and comb(len(free), latents + 1) > BUDGET:
            warn(
                f"gin did not look for clusters of {latents} or more latents: "
                f"{len(free)} columns are left, which is too many"
            )
            break
        seeds = list(combinations(free, latents + 1))
        passed = subsets.passing(seeds, progress)
        for seed in sorted(passed, key=lambda seed: -passed[seed]):
            if not set(seed) <= set(free):
                continue
            columns = list(seed)
            # Strong columns join first. A cluster of fewer latents may be part of this one, passed by chance.
            groups = [[column] for column in free if column not in seed]
            groups.sort(key=lambda group: -passed.get(tuple(sorted([*seed[1:], *group])), 0))
            for group in groups + [cluster.columns for cluster in clusters if cluster.latents < latents]:
                formed = [
                    tuple(sorted([*some, column]))
                    for column in group
                    for some in combinations(columns, latents)
                ]
                if all(subset in passed for subset in formed) or (
                    len(group) > 1 and len(subsets.passing(formed, progress)) == len(formed)
                ):
                    columns += group
            if len(columns) >= 2 * latents:
                clusters = [cluster for cluster in clusters if cluster.columns[0] not in columns]
                clusters.append(Cluster(sorted(columns), latents))
                free = [column for column in free if column not in columns]
        latents += 1
    return clusters


class _Subsets:
    """Tests the GIN condition for subsets of one size against all the other columns."""

    def __init__(self, table: Table, test: Test, level: float) -> None:
        self.table, self.test, self.level = table, test, level

    def passing(self, subsets: list[tuple[int, ...]], progress: Progress) -> dict[tuple[int, ...], float]:
        """The subsets whose p-value is above the level, with that p-value."""
        rank_pvalues, weights = self._rank_test(np.array(subsets))
        candidates, passed = np.flatnonzero(2 * rank_pvalues > self.level), {}
        with progress.stage(f"GIN, sets of {len(subsets[0])}", len(candidates), "set") as advance:
            for index in candidates:
                pvalue = 2 * min(rank_pvalues[index], self._independence(subsets[index], weights[index]))
                if pvalue > self.level:
                    passed[subsets[index]] = float(pvalue)
                advance(1)
        return passed

    def _rank_test(self, subsets: Indices) -> tuple[Floats, Floats]:
        """Bartlett's test that the smallest canonical correlation is zero, and its weights."""
        size, latents = len(self.table.names), subsets.shape[1] - 1
        inflations, weights = canonical_variates(self.table, subsets)
        degrees = size - 2 * latents - 1
        statistics = (self.table.rows - 1 - (size + 1) / 2) * np.log(np.maximum(inflations[:, 0], 1))
        return chdtrc(degrees, statistics) if degrees else np.ones(len(subsets)), weights[:, 0]

    def _independence(self, subset: tuple[int, ...], weights: Floats) -> float:
        """Bonferroni's p-value for Yw against each column of Z."""
        table = self.table
        others = [column for column in range(len(table.names)) if column not in subset]
        combined = weights @ table.standardized[list(subset)] * table.spreads[subset[0]]
        pairs = Table.of(
            (f"a combination of {table.names[subset[0]]} and others", *(table.names[z] for z in others)),
            [combined, *(table.columns[z] for z in others)],
        )
        queries = np.column_stack([np.zeros(len(others), np.intp), np.arange(1, len(others) + 1)])
        return len(others) * float(
            run_batch(pairs, self.test, queries, self.level / (2 * len(others)))[1].min()
        )
