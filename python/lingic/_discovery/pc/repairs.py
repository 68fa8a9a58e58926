"""Two ways in which real tables mislead the search for the skeleton, and their repairs."""

from collections import defaultdict

import numpy as np

from lingic._data.typing import Indices, Mask
from lingic._discovery.pc.judge import Judge
from lingic._discovery.pc.skeleton import Limits, Skeleton, only
from lingic._graphs.algorithms import arrows_of

#: Two columns this correlated may hide each other's edges.
TWINS = 0.98


def retest_triangles(skeleton: Skeleton, testable: Mask, judge: Judge, deepest: int) -> None:
    """A partial correlation may come from a curve in a common neighbour, which only the whole test can
    see.
    """
    adjacent, by_depth = skeleton.adjacent, defaultdict[int, list[list[int]]](list)
    for x, y in arrows_of(np.triu(adjacent & testable)):
        common = np.flatnonzero(adjacent[x] & adjacent[y]).tolist()
        sets = [[neighbour] for neighbour in common[:4]]
        if len(common) > 1:
            sets.append(common)
        for given in sets:
            by_depth[len(given)].append([x, y, *given])
    for depth, listed in sorted(by_depth.items()):
        queries = np.array(listed, np.int64)
        if depth <= deepest:
            queries = queries[adjacent[queries[:, 0], queries[:, 1]]]
            skeleton.record(queries, judge(queries, screen=False))


def restore_twins(skeleton: Skeleton, judge: Judge, limits: Limits) -> None:
    """Where each of two near copies explains the other's link to a third node away, the stronger link
    stays.
    """
    size, separations = len(skeleton.adjacent), skeleton.separations
    twins = np.abs(judge.linear.correlations[:size, :size]) > TWINS
    restored = np.zeros_like(twins)
    for a, b in arrows_of(np.triu(twins, 1)):
        for other in range(size):
            if b in (separations.get(a, other) or ()) and a in (separations.get(b, other) or ()):
                own = min(a, b, key=lambda end: skeleton.pvalues[min(end, other), max(end, other)])
                skeleton.restore(own, other)
                restored[own, other] = restored[other, own] = True

    def has_no_twin(queries: Indices) -> Mask:
        return np.asarray(~twins[queries[:, :2, None], queries[:, None, 2:]].any(axis=(1, 2)))

    if restored.any():
        skeleton.search(
            restored, only(judge, has_no_twin), limits._replace(max_depth=skeleton.depth, allows=None)
        )
