"""The stable skeleton search of Colombo and Maathuis (2014), on column indices."""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations, islice
from math import comb
from typing import NamedTuple

import numpy as np

from lingic._feedback import Progress, warn
from lingic._typing import Floats, Indices, Mask

#: The budget grows with the graph, so that only hubs exhaust it.
BUDGET_PER_EDGE = 500

#: Takes rows that list x, y (with x < y) and the conditioning columns, and returns p-values. Once
#: a pair is separated, it may return 0 for the pair's other rows.
Judge = Callable[[Indices], Floats]


class Limits(NamedTuple):
    max_depth: int
    #: The most tests at a depth from 2 on, or None.
    budget: int | None = None
    #: Roughly how many tests the judge gets at a time.
    chunk: int = 100_000


def find_skeleton(
    adjacent: Mask, fixed: Mask, judge: Judge, alpha: float, limits: Limits, progress: Progress
) -> tuple[Mask, dict[tuple[int, int], list[int]]]:
    """Removes edges that are not `fixed`. Returns the rest, and the separating sets by (lower, higher)."""
    adjacent = adjacent.copy()
    separating_sets: dict[tuple[int, int], list[int]] = {}
    for depth in range(limits.max_depth + 1):
        # Neighbours are frozen for the whole depth, so the order of the tests cannot matter.
        frozen, testable = adjacent.copy(), adjacent & ~fixed
        degrees = zip(frozen.sum(axis=1).tolist(), testable.sum(axis=1).tolist(), strict=True)
        total = sum(edges * comb(degree - 1, depth) for degree, edges in degrees if edges)
        if total == 0:
            break
        if limits.budget and depth >= 2 and total > max(limits.budget, BUDGET_PER_EDGE * testable.sum() // 2):
            warn(
                f"pc stopped after conditioning on up to {depth - 1} columns, since {depth} would take up to "
                f"{total:,} tests; some edges may be indirect. Set max_depth to go deeper or to accept this"
            )
            break
        with progress.stage(f"PC, depth {depth}", total, "test") as advance:
            for queries, covered in _chunks(_queries(frozen, testable, depth, limits.chunk), limits.chunk):
                queries = queries[adjacent[queries[:, 0], queries[:, 1]]]
                separated = _best_per_pair(queries, judge(queries), alpha, len(adjacent))
                adjacent[separated[:, 0], separated[:, 1]] = adjacent[separated[:, 1], separated[:, 0]] = (
                    False
                )
                separating_sets.update(
                    zip(map(tuple, separated[:, :2].tolist()), separated[:, 2:].tolist(), strict=True)
                )
                advance(covered)
    return adjacent, separating_sets


def pair_ids(queries: Indices, size: int) -> Indices:
    return queries[:, 0] * size + queries[:, 1]


def _best_per_pair(queries: Indices, pvalues: Floats, alpha: float, size: int) -> Indices:
    """For each pair with a p-value above `alpha`, the query with the largest."""
    queries, pvalues = queries[pvalues > alpha], pvalues[pvalues > alpha]
    pairs, largest = pair_ids(queries, size), np.zeros(size * size)
    np.maximum.at(largest, pairs, pvalues)
    return queries[np.flatnonzero(pvalues == largest[pairs])]


def _queries(adjacent: Mask, testable: Mask, depth: int, most: int) -> Iterator[tuple[Indices, int]]:
    """Each edge given each `depth` other neighbours of either end; and the count before repeats go."""
    if depth == 0:
        pairs = np.argwhere(np.triu(testable))
        yield from (
            (pairs[start : start + most], 2 * len(pairs[start : start + most]))
            for start in range(0, len(pairs), most)
        )
        return
    for node in np.flatnonzero(testable.any(axis=1)):
        neighbours = np.flatnonzero(adjacent[node])
        partners = np.flatnonzero(testable[node, neighbours])[:, None, None]
        subsets = combinations(range(len(neighbours) - 1), depth)
        while some := list(islice(subsets, most // len(partners) + 1)):
            # Positions among the other neighbours skip the partner's own.
            positions = np.array(some)
            given, partner = neighbours[positions + (positions >= partners)], neighbours[partners]
            queries = np.empty((*given.shape[:2], depth + 2), np.intp)
            queries[..., :1], queries[..., 1:2], queries[..., 2:] = (
                np.minimum(partner, node),
                np.maximum(partner, node),
                given,
            )
            asked_by_partner = (partner < node)[..., 0] & adjacent[partner, given].all(axis=2)
            yield queries[~asked_by_partner], asked_by_partner.size


def _chunks(pieces: Iterable[tuple[Indices, int]], size: int) -> Iterator[tuple[Indices, int]]:
    held, covered = [], 0
    for queries, count in pieces:
        held.append(queries)
        covered += count
        if covered >= size:
            yield np.concatenate(held), covered
            held, covered = [], 0
    if held:
        yield np.concatenate(held), covered
