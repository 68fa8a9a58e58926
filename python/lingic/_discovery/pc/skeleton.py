"""The stable skeleton search of Colombo and Maathuis (2014), on column indices."""

from collections.abc import Callable
from math import comb
from typing import NamedTuple

import numpy as np

from lingic import _core
from lingic._data.feedback import Progress, warn
from lingic._data.typing import Floats, Indices, Mask
from lingic._discovery.pc.separating_sets import Separations

#: Takes rows that list x, y (with x < y) and the conditioning columns, and returns p-values. Once
#: a pair is separated, it may return 0 for the pair's other rows.
Tests = Callable[[Indices], Floats]


class Limits(NamedTuple):
    max_depth: int
    #: Whether a depth may be tried, from its number, its tests and its edges. None allows any.
    allows: Callable[[int, int, int], bool] | None = None
    #: Roughly how many tests the judge gets at a time.
    chunk: int = 100_000


class Skeleton:
    def __init__(self, adjacent: Mask, alpha: float, progress: Progress) -> None:
        self.adjacent, self.alpha, self.progress = adjacent.copy(), alpha, progress
        self.separations = Separations(len(adjacent))
        #: Per pair, with the lower index first, the largest p-value so far.
        self.pvalues = np.zeros(adjacent.shape)
        #: The most columns that were conditioned on.
        self.depth = -1

    def search(self, testable: Mask, tests: Tests, limits: Limits, first_depth: int = 0) -> bool:
        """Removes each `testable` edge that some neighbours of an end separate. False if the budget ran
        out.
        """
        for depth in range(first_depth, limits.max_depth + 1):
            open_edges = self.adjacent & testable
            degrees = zip(self.adjacent.sum(axis=1).tolist(), open_edges.sum(axis=1).tolist(), strict=True)
            total = sum(edges * comb(degree - 1, depth) for degree, edges in degrees if edges)
            if total == 0:
                break
            if limits.allows and not limits.allows(depth, total, int(open_edges.sum()) // 2):
                warn(
                    f"pc stopped after conditioning on up to {depth - 1} columns, since {depth} would take "
                    f"up to "
                    f"{total:,} tests; some edges may be indirect. Set max_depth to go deeper or to accept "
                    f"this"
                )
                return False
            # Neighbours are copied for the whole depth, so the order of the tests cannot matter.
            waiting, self.depth = _core.Queries(self.adjacent, open_edges, depth), max(depth, self.depth)
            with self.progress.stage(f"PC, depth {depth}", total, "test") as advance:
                for _ in range(0, total, limits.chunk):
                    queries, covered = waiting.take(limits.chunk)
                    # A pair's tests are consecutive, so only the first can have been settled already.
                    if len(queries) and not self.adjacent[queries[0, 0], queries[0, 1]]:
                        queries = queries[self.adjacent[queries[:, 0], queries[:, 1]]]
                    self.record(queries, tests(queries))
                    advance(covered)
        return True

    def record(self, queries: Indices, pvalues: Floats) -> None:
        """Removes each pair with a p-value above `alpha`, and keeps the set with the largest."""
        pairs, largest = pair_ids(queries, len(self.adjacent)), self.pvalues.ravel()
        np.maximum.at(largest, pairs, pvalues)
        passed = (pvalues > self.alpha).nonzero()[0]
        separated = queries.take(passed[pvalues[passed] == largest[pairs[passed]]], axis=0)
        x, y = separated[:, 0], separated[:, 1]
        self.adjacent[x, y] = self.adjacent[y, x] = False
        self.separations.add(separated)

    def restore(self, x: int, y: int) -> None:
        self.adjacent[x, y] = self.adjacent[y, x] = True
        self.pvalues[min(x, y), max(x, y)] = 0
        self.separations.remove(x, y)


def pair_ids(queries: Indices, size: int) -> Indices:
    return queries[:, 0] * size + queries[:, 1]


def run_ragged(tests: Tests, queries: list[list[int]]) -> Floats:
    """`tests` on queries whose conditioning sets differ in size."""
    pvalues, sizes = np.zeros(len(queries)), np.array(list(map(len, queries)))
    for size in np.unique(sizes):
        own = np.flatnonzero(sizes == size)
        pvalues[own] = tests(np.array([queries[index] for index in own], np.int64))
    return pvalues


def only(tests: Tests, is_usable: Callable[[Indices], Mask]) -> Tests:
    """`tests`, where the queries that are not usable get the p-value 0."""

    def run(queries: Indices) -> Floats:
        usable, pvalues = is_usable(queries), np.zeros(len(queries))
        pvalues[usable] = tests(queries[usable])
        return pvalues

    return run
