"""Operations on Boolean adjacency matrices, indexed [cause, effect]."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np

from lingic._data.typing import Floats, Mask

Arrow = tuple[int, int]


def arrows_of(matrix: Mask) -> list[Arrow]:
    return list(zip(*(indices.tolist() for indices in matrix.nonzero()), strict=True))


def _sorter(arrows: Iterable[Arrow], size: int = 0) -> TopologicalSorter[int]:
    sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(range(size), ()))
    for cause, effect in arrows:
        sorter.add(effect, cause)
    return sorter


def find_cycle(arrows: Iterable[Arrow]) -> list[Arrow]:
    """The arrows of one directed cycle; empty if there is none."""
    try:
        _sorter(arrows).prepare()
    except CycleError as error:
        return list(pairwise(error.args[1]))
    return []


def topological_order(directed: Mask) -> list[int]:
    if find_cycle(arrows_of(directed)):
        raise ValueError("the graph has a directed cycle")
    return list(_sorter(arrows_of(directed), len(directed)).static_order())


def path_sums(weights: Floats) -> Floats:
    """(I - B)^-1 - I by substitution, which keeps exact zeros, is safe in any units, and spreads NaN only
    along paths.
    """
    marks, effects = weights != 0, weights.copy()
    for node in reversed(topological_order(marks)):
        children = marks[node].nonzero()[0]
        onward = effects[children]
        effects[node] += np.where(onward != 0, weights[node, children, None] * onward, 0).sum(axis=0)
    return effects


def respecting(order: list[int], precedes: Mask) -> list[int]:
    """`order`, with each node held back until those that precede it have come."""
    if not precedes.any():
        return order
    waiting, found, rank = precedes.sum(axis=0), [], np.argsort(order)
    for _ in order:
        found.append(node := int(np.argmin(np.where(waiting == 0, rank, len(order)))))
        waiting -= precedes[node]
        waiting[node] = -1
    return found


def reachable(directed: Mask, start: list[int]) -> Mask:
    """The nodes of `start`, and those that a directed path leads to from them."""
    found = np.zeros(len(directed), np.bool_)
    found[start] = True
    new = found
    while (new := directed[new].any(axis=0) & ~found).any():
        found = found | new
    return found


def descendants(directed: Mask) -> Mask:
    """Where a directed path leads from the row's node to the column's, by Warshall's algorithm.

    It is several times quicker than `reachable` from each node, and several times slower than from one.
    """
    reach = directed.copy()
    for via in np.flatnonzero(directed.any(axis=0) & directed.any(axis=1)):
        reach[reach[:, via]] |= reach[via]
    return reach


def drop_cycles(arrows: list[Arrow]) -> list[Arrow]:
    """Breaks each cycle at the arrow that comes last in the list."""
    kept = list(arrows)
    while cycle := find_cycle(kept):
        kept.remove(max(cycle, key=kept.index))
    return kept
