"""From a skeleton and its colliders to a partially directed graph, by Meek's (1995) rules."""

from collections.abc import Iterable, Iterator
from itertools import combinations

from lingic._data.typing import Mask
from lingic._graphs.algorithms import Arrow, arrows_of, find_cycle


class Orientation:
    """A skeleton that gains arrows, and never a cycle."""

    def __init__(self, adjacent: Mask, arrows: Iterable[Arrow] = ()) -> None:
        self.neighbours = [set(row.nonzero()[0].tolist()) for row in adjacent]
        self.arrows = set(arrows)
        #: Edges that stay undirected because the evidence disagrees, in both orders.
        self.conflicts: set[Arrow] = set()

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

    def orient(self, colliders: Iterable[tuple[int, int, int]]) -> None:
        """Adds the colliders that the present arrows allow, then all that Meek's rules imply."""
        allowed = [
            (a, middle, b) for a, middle, b in colliders if not {(middle, a), (middle, b)} & self.arrows
        ]
        self._add(
            {(end, middle) for a, middle, b in allowed for end in (a, b)} - self.arrows - self.conflicts
        )
        while implied := {
            edge for edge in self.undirected() if edge not in self.conflicts and self._implied(*edge)
        }:
            self._add(implied)

    def _add(self, proposed: set[Arrow]) -> None:
        """Adds all at once, so their order cannot matter. Those that close a cycle become conflicts."""
        refused = {(a, b) for a, b in proposed if (b, a) in proposed}
        while cycle := find_cycle(sorted(self.arrows | (proposed - refused))):
            refused |= proposed.intersection(cycle)
        self.arrows |= proposed - refused
        self.conflicts |= refused | {(b, a) for a, b in refused}

    def _implied(self, a: int, b: int) -> bool:
        """Whether one of the four rules turns a - b into a -> b."""
        arrows, neighbours = self.arrows, self.neighbours
        if any((c, a) in arrows for c in neighbours[a] - neighbours[b] - {b}):
            return True
        parents = [c for c in neighbours[a] & neighbours[b] if (c, b) in arrows]
        if any((a, c) in arrows for c in parents):
            return True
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
