"""The skeleton of a time series, in the two phases of PCMCI+ (Runge, 2020)."""

import numpy as np

from lingic._data.lags import Lag
from lingic._data.typing import Floats, Indices, Mask
from lingic._discovery.pc.judge import Judge
from lingic._discovery.pc.skeleton import Limits, Skeleton, only, run_ragged

#: The first phase only has to thin out the past, and deeper tests would lose true edges by chance.
PAST_DEPTH = 2


def search_series(skeleton: Skeleton, testable: Mask, judge: Judge, limits: Limits) -> None:
    """First each node's past is thinned out. Every later test then conditions on what is left of its ends'
    pasts.

    Without that, a path through the past often cancels an edge.
    """
    is_past = np.array([isinstance(name, Lag) for name in judge.sample.names])
    lagged, possible = is_past[:, None] != is_past, skeleton.adjacent.copy()
    skeleton.adjacent &= lagged
    skeleton.search(
        testable,
        only(judge, lambda queries: np.asarray(is_past[queries[:, 2:]].all(axis=1))),
        limits._replace(max_depth=min(PAST_DEPTH, limits.max_depth)),
    )
    pasts = [
        [past for past in np.flatnonzero(row & is_past).tolist() if not judge.linear.is_thin(past, node)]
        for node, row in enumerate(skeleton.adjacent)
    ]
    skeleton.adjacent |= possible & ~lagged

    def with_pasts(queries: Indices) -> Floats:
        extended = [
            [x, y, *given, *sorted({*pasts[x], *pasts[y]} - {x, y})] for x, y, *given in queries.tolist()
        ]
        return run_ragged(judge, extended)

    now = only(with_pasts, lambda queries: np.asarray(~is_past[queries[:, 2:]].any(axis=1)))
    for depth in range(limits.max_depth + 1):
        deepest = (skeleton.adjacent & ~is_past)[~is_past].sum(axis=1).max(initial=0)
        if depth > deepest or not skeleton.search(testable, now, limits._replace(max_depth=depth), depth):
            break
