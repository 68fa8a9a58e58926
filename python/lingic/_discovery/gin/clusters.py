"""GIN's first step: the sets of columns that measure the same latent variables."""

from collections.abc import Collection, Iterator
from itertools import combinations, islice
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from lingic._data.feedback import Progress, warn
from lingic._data.table import Table
from lingic._data.typing import Indices
from lingic._models.latents import ALGEBRA, Subset, Subsets, loadings
from lingic._models.regression import invert

#: The most work for clusters of several latents, in rows of one test. It is a few seconds.
MOST_WORK = 2e8
#: Seeds are tested and ranked this many at a time, since a large cluster has very many.
SEEDS_AT_ONCE = 200
#: The most subsets that a column must pass to join a cluster.
MOST_CHECKS = 30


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


def find_clusters(subsets: Subsets, progress: Progress) -> list[Cluster]:
    table, limit = subsets.table, np.inf
    clusters: list[Cluster] = []
    free, latents = set(range(len(table.names))), 1
    # A cluster of k latents needs 2k columns to be ordered, and each subset needs k others.
    while len(free) > latents and len(table.names) > 2 * latents and not (subsets.is_rounded and latents > 1):
        if subsets.work + ALGEBRA * comb(len(free), latents + 1) * (latents + 1) ** 2 > limit:
            warn(
                f"gin stopped looking for clusters of {latents} or more latents: "
                f"{len(free)} columns are left, which is too many"
            )
            break
        ranked = subsets.plausible(list(combinations(sorted(free), latents + 1)))
        for seed in _seeds(ranked, free, subsets, limit, progress):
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
        latents, limit = latents + 1, min(limit, subsets.work + MOST_WORK)
    return clusters


def merge_halves(table: Table, clusters: list[Cluster]) -> list[Cluster]:
    """Rounded items of one latent that lean opposite ways see different halves of it, and pass for two
    clusters.
    """
    skews = (table.standardized**3).mean(axis=1)
    while len(clusters) > 1:
        found, among = loadings(table.correlations, [cluster.columns for cluster in clusters])
        leans = [np.sign(found[own, place]) * skews[own] for place, (own, _) in enumerate(clusters)]
        sides = np.array([np.sign(own[0]) if own.min() > 0.3 or own.max() < -0.3 else 0 for own in leans])
        excess = np.triu(np.abs(among) - np.where(np.outer(sides, sides) * among < 0, 0.7, 0.95), 1)
        if excess.max() <= 0:
            break
        a, b = divmod(int(excess.argmax()), len(clusters))
        clusters[a].columns.extend(clusters.pop(b).columns)
    return clusters


def adopt(table: Table, clusters: list[Cluster], rival_share: float) -> list[Cluster]:
    """A real item seldom fits exactly. So one that was left out joins the latent that clearly leads in it."""
    free = set(range(len(table.names))).difference(*(cluster.columns for cluster in clusters))
    if not free or len(clusters) < 2 or any(cluster.latents > 1 for cluster in clusters):
        return clusters
    found, among = loadings(table.correlations, [cluster.columns for cluster in clusters])
    pattern = np.abs(table.correlations @ found / (found**2).sum(axis=0).clip(1e-12) @ invert(among))
    for column in sorted(free):
        second, first = np.sort(pattern[column])[-2:]
        if first > 0.3 and second < rival_share * first:
            clusters[pattern[column].argmax()].columns.append(column)
    return clusters


def _seeds(
    ranked: Collection[Subset], free: set[int], subsets: Subsets, limit: float, progress: Progress
) -> Iterator[Subset]:
    """The subsets that pass, best first, while their columns are still `free`."""
    waiting = iter(ranked)
    with progress.stage("GIN, clusters", len(ranked), "set") as advance:
        while subsets.work < limit and (block := list(islice(waiting, SEEDS_AT_ONCE))):
            passed = filter(subsets.passes, filter(free.issuperset, block))
            yield from filter(free.issuperset, sorted(passed, key=subsets.pvalue, reverse=True))
            advance(len(block))


def _grow(seed: Subset, groups: list[list[int]], subsets: Subsets) -> list[int]:
    """A group of columns joins if the subsets that it forms pass."""
    columns = list(seed)
    for group in groups:
        others = list(combinations(columns, len(seed) - 1))
        others = others[:: -(-len(others) // MOST_CHECKS)]
        if all(subsets.passes(tuple(sorted([*some, column]))) for column in group for some in others):
            columns += group
    return columns
