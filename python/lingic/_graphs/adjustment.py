"""Which nodes to adjust for, so that a regression gives a causal effect."""

from collections.abc import Iterator
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from lingic._data.typing import Mask
from lingic._graphs.algorithms import Arrow, reachable

#: With more doubtful edges at the cause, the readings are not listed.
MOST_DOUBTFUL = 8


class Recipe(NamedTuple):
    adjusted: list[int]
    #: If there are any, they stand in for the cause.
    instruments: list[int]


def _separated(arrows: Mask, confounded: Mask, a: int, b: int, given: list[int]) -> bool:
    """By d-separation, with a hidden parent for each confounded pair."""
    opens, seen, waiting = reachable(arrows.T, given), set[tuple[int, bool]](), [(a, False)]
    while waiting:
        node, by_arrowhead = state = waiting.pop()
        if node == b:
            return False
        if state not in seen:
            seen.add(state)
            if node not in given:
                waiting += [(child, True) for child in arrows[node].nonzero()[0].tolist()]
            if opens[node] if by_arrowhead else node not in given:
                waiting += [(parent, False) for parent in arrows[:, node].nonzero()[0].tolist()]
                waiting += [(partner, True) for partner in confounded[node].nonzero()[0].tolist()]
    return True


def recipe(arrows: Mask, confounded: Mask, cause: int, effect: int, unsafe: Mask) -> Recipe | None:
    """None if hidden causes leave the effect open. `unsafe` nodes may be descendants of the cause.

    The cause's parents make the set valid even if a weak edge is missing. The other parents of the nodes
    between cause and effect only make it more precise.
    """
    below, parents = reachable(arrows, [cause]), arrows[:, cause]
    between = below & reachable(arrows.T, [effect])
    between[cause], between[effect] = False, True
    others, district = arrows[:, between].any(axis=1) & ~unsafe, reachable(confounded & ~below, [cause])
    cut = arrows.copy()
    cut[cause] = False

    def listed(nodes: Mask) -> list[int]:
        return [node for node in np.flatnonzero(nodes & ~below).tolist() if node != effect]

    for nodes in [
        parents | others,
        parents,
        others,
        parents | others | district | arrows[:, district].any(axis=1),
    ]:
        if _separated(cut, confounded, cause, effect, listed(nodes)):
            return Recipe(listed(nodes), [])
    for nodes in [others, np.zeros_like(others)]:
        if instruments := [
            node
            for node in listed(parents & ~nodes)
            if _separated(cut, confounded, node, effect, listed(nodes))
        ]:
            return Recipe(listed(nodes), instruments)
    return None


def doubtful_at(marks: Mask, doubtful: Mask, confounded: Mask, cause: int, effect: int) -> list[Arrow]:
    """The doubtful edges at the cause whose other end has a way of its own to the effect."""
    skeleton = marks | marks.T | confounded
    skeleton[:, cause] = False
    return [
        (cause, other) for other in np.flatnonzero(doubtful[cause] & reachable(skeleton, [effect])).tolist()
    ]


def readings(arrows: Mask, open_edges: list[Arrow]) -> Iterator[Mask]:
    """The graph with these edges at one node directed in every way."""
    for inward in chain.from_iterable(combinations(open_edges, size) for size in range(len(open_edges) + 1)):
        own = arrows.copy()
        for node, other in open_edges:
            own[other, node], own[node, other] = (node, other) in inward, (node, other) not in inward
        for node, other in inward:
            # A parent is no descendant, whatever the guesses further on.
            own[reachable(own, [node]), other] = False
        yield own
