"""From a skeleton and its colliders to a partially directed graph, by Meek's (1995) rules."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from lingic._data.typing import Mask
from lingic._graphs.algorithms import Arrow, arrows_of, find_cycle


class Orientation:
    """A skeleton that gains arrows, and never a cycle or a path against `precedes`, which is transitive."""

    def __init__(self, adjacent: Mask, arrows: Iterable[Arrow] = (), precedes: Mask | None = None) -> None:
        self.neighbours: list[set[int]] = [set() for _ in adjacent]
        for a, b in arrows_of(adjacent):
            self.neighbours[a].add(b)
        self.arrows: set[Arrow] = set()
        #: The edges that a collider would have turned round.
        self.conflicts: set[Arrow] = set()
        # Per node, as bits, those that must come after it.
        rows = (
            () if precedes is None or not precedes.any() else np.packbits(precedes, axis=1, bitorder="little")
        )
        self._later = [int.from_bytes(row.tobytes(), "little") for row in rows] or [0] * len(adjacent)
        for arrow in arrows:
            self.add(*arrow)

    def allows(self, cause: int, effect: int) -> bool:
        return not self._later[effect] >> cause & 1

    def add(self, cause: int, effect: int) -> bool:
        if not self.allows(cause, effect):
            return False
        self.arrows.add((cause, effect))
        if (new := self._later[effect] | 1 << effect) & ~self._later[cause]:
            bit = 1 << cause
            self._later = [later | new if later & bit else later for later in self._later]
            self._later[cause] |= new
        return True

    def unshielded_triples(self) -> Iterator[tuple[int, int, int]]:
        for middle, neighbours in enumerate(self.neighbours):
            for a, b in combinations(sorted(neighbours), 2):
                if b not in self.neighbours[a]:
                    yield a, middle, b

    def is_undirected(self, a: int, b: int) -> bool:
        return b in self.neighbours[a] and (a, b) not in self.arrows and (b, a) not in self.arrows

    def undirected(self) -> list[Arrow]:
        """Each undirected edge, in both orders."""
        return [
            (a, b)
            for a, neighbours in enumerate(self.neighbours)
            for b in neighbours
            if self.is_undirected(a, b)
        ]

    def orient(self, colliders: Iterable[tuple[int, int, int]] = ()) -> None:
        """Adds each collider that the arrows before it allow, then all that Meek's rules imply."""
        for a, middle, b in colliders:
            if opposed := [(middle, end) for end in (a, b) if not self.allows(end, middle)]:
                self.conflicts.update(opposed)
            else:
                self.add(a, middle)
                self.add(b, middle)
        waiting, count = sorted(self.undirected()), -1
        while count < len(self.arrows):
            waiting, count = [edge for edge in waiting if self.is_undirected(*edge)], len(self.arrows)
            for edge in waiting:
                if self.is_undirected(*edge) and self._implied(*edge):
                    self.add(*edge)

    def _implied(self, a: int, b: int) -> bool:
        """Whether a - b must be a -> b. The test for a cycle covers the second of the four rules."""
        arrows, neighbours = self.arrows, self.neighbours
        if not self.allows(b, a) or any((c, a) in arrows for c in neighbours[a] - neighbours[b] - {b}):
            return True
        parents = [c for c in neighbours[a] & neighbours[b] if (c, b) in arrows]
        if not parents:
            return False
        if any(
            d not in neighbours[c]
            for c, d in combinations([c for c in parents if self.is_undirected(a, c)], 2)
        ):
            return True
        strangers = [d for d in neighbours[a] - neighbours[b] - {b} if self.is_undirected(a, d)]
        return any((d, c) in arrows for d in strangers for c in parents)


def equivalence_class(marks: Mask) -> Mask:
    """The CPDAG with this graph's skeleton and colliders. An undirected edge sets both entries."""
    arrows = set(arrows_of(marks & ~marks.T))
    if find_cycle(arrows):
        raise ValueError("a graph with a directed cycle has no equivalence class")
    orientation = Orientation(marks | marks.T)
    orientation.orient(
        (a, m, b) for a, m, b in orientation.unshielded_triples() if {(a, m), (b, m)} <= arrows
    )
    result = marks | marks.T
    for cause, effect in orientation.arrows:
        result[effect, cause] = False
    return result


def extension(marks: Mask, precedes: Mask) -> set[Arrow]:
    """The arrows of a DAG that directs each undirected edge, and follows up each choice by Meek's rules."""
    arrows = arrows_of(marks & ~marks.T)
    if find_cycle(arrows):
        raise ValueError("the graph has a directed cycle")
    orientation = Orientation(marks | marks.T, arrows, precedes)
    orientation.orient()
    while left := orientation.undirected():
        a, b = min(left)
        orientation.add(*((a, b) if orientation.allows(a, b) else (b, a)))
        orientation.orient()
    return orientation.arrows
