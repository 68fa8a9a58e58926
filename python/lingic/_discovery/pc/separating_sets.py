"""PC's separating sets. There is one for nearly every pair, so they stay in arrays until asked for."""

from collections.abc import Iterator, Mapping

import numpy as np

from lingic._data.typing import Indices, Name


class Separations:
    """By column index."""

    def __init__(self, size: int) -> None:
        self._blocks: list[Indices] = []
        #: Per pair, the block and the row that hold its set, or -1.
        self._places = np.full((size, size, 2), -1, np.int32)

    def add(self, queries: Indices) -> None:
        if not len(queries):
            return
        x, y = queries[:, 0], queries[:, 1]
        self._places[x, y, 0], self._places[x, y, 1] = len(self._blocks), np.arange(len(queries))
        self._blocks.append(queries[:, 2:].copy())

    def remove(self, x: int, y: int) -> None:
        self._places[min(x, y), max(x, y)] = -1

    def get(self, x: int, y: int) -> list[int] | None:
        block, row = self._places[min(x, y), max(x, y)].tolist()
        return None if block < 0 else self._blocks[block][row].tolist()

    def blocks(self) -> Iterator[Indices]:
        """Rows of x, y and the set."""
        for index, sets in enumerate(self._blocks):
            if len(pairs := np.argwhere(self._places[..., 0] == index)):
                yield np.hstack([pairs, sets[self._places[*pairs.T, 1]]])

    def pairs(self) -> Indices:
        return np.argwhere(self._places[..., 0] >= 0)


class SeparatingSets(Mapping[tuple[Name, Name], tuple[Name, ...]]):
    """By name, with each pair in both orders. `names` are the indices', and `nodes` has the user's order."""

    def __init__(self, separations: Separations, names: tuple[Name, ...], nodes: tuple[Name, ...]) -> None:
        self._separations, self._names, self._nodes = separations, names, nodes
        self._indices = {name: index for index, name in enumerate(names)}

    def blocks(self) -> Iterator[Indices]:
        """`Separations.blocks`, as places among the nodes."""
        places = np.array(
            [*map({name: place for place, name in enumerate(self._nodes)}.__getitem__, self._names)]
        )
        return (places[block] for block in self._separations.blocks())

    def __getitem__(self, pair: tuple[Name, Name]) -> tuple[Name, ...]:
        known = isinstance(pair, tuple) and len(pair) == 2 and all(name in self._indices for name in pair)
        given = self._separations.get(self._indices[pair[0]], self._indices[pair[1]]) if known else None
        if given is None:
            raise KeyError(pair)
        return tuple(sorted((self._names[index] for index in given), key=self._nodes.index))

    def __iter__(self) -> Iterator[tuple[Name, Name]]:
        for x, y in self._separations.pairs().tolist():
            yield from [(self._names[x], self._names[y]), (self._names[y], self._names[x])]

    def __len__(self) -> int:
        return 2 * len(self._separations.pairs())

    def __repr__(self) -> str:
        return repr(dict(self))
