"""The stable skeleton search of Colombo and Maathuis (2014), on column indices."""

from collections.abc import Callable
from math import comb
from typing import NamedTuple

import numpy as np

from lingic import _core
from lingic._data.feedback import Progress, warn
from lingic._data.typing import Floats, Indices, Mask
from lingic._discovery.pc.separating_sets import Separations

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
) -> tuple[Mask, Separations]:
    """Removes edges that are not `fixed`. Returns the rest, and what separated the others."""
    adjacent, separations = adjacent.copy(), Separations(len(adjacent))
    for depth in range(limits.max_depth + 1):
        testable = adjacent & ~fixed
        degrees = zip(adjacent.sum(axis=1).tolist(), testable.sum(axis=1).tolist(), strict=True)
        total = sum(edges * comb(degree - 1, depth) for degree, edges in degrees if edges)
        if total == 0:
            break
        if limits.budget and depth >= 2 and total > max(limits.budget, BUDGET_PER_EDGE * testable.sum() // 2):
            warn(
                f"pc stopped after conditioning on up to {depth - 1} columns, since {depth} would take up to "
                f"{total:,} tests; some edges may be indirect. Set max_depth to go deeper or to accept this"
            )
            break
        # Neighbours are copied for the whole depth, so the order of the tests cannot matter.
        waiting = _core.Queries(adjacent, testable, depth)
        with progress.stage(f"PC, depth {depth}", total, "test") as advance:
            for _ in range(0, total, limits.chunk):
                queries, covered = waiting.take(limits.chunk)
                # A pair's tests are consecutive, so only the first can have been settled already.
                if len(queries) and not adjacent[queries[0, 0], queries[0, 1]]:
                    queries = queries[adjacent[queries[:, 0], queries[:, 1]]]
                separated = _best_per_pair(queries, judge(queries), alpha, len(adjacent))
                x, y = separated[:, 0], separated[:, 1]
                adjacent[x, y] = adjacent[y, x] = False
                separations.add(separated)
                advance(covered)
    return adjacent, separations


def pair_ids(queries: Indices, size: int) -> Indices:
    return queries[:, 0] * size + queries[:, 1]


def _best_per_pair(queries: Indices, pvalues: Floats, alpha: float, size: int) -> Indices:
    """For each pair with a p-value above `alpha`, the query with the largest."""
    passed = (pvalues > alpha).nonzero()[0]
    pairs, largest = pair_ids(queries, size)[passed], np.zeros(size * size)
    np.maximum.at(largest, pairs, pvalues[passed])
    return np.asarray(queries.take(passed[pvalues[passed] == largest[pairs]], axis=0))
