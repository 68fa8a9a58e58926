"""Past values as columns."""

from dataclasses import dataclass

import numpy as np

from lingic._data.typing import Floats, Indices, Name


@dataclass(frozen=True, repr=False)
class Lag:
    """The node for a column's value `steps` rows earlier.

    Examples
    --------
    >>> import lingic
    >>> print(lingic.Lag("rain", 1))
    rain[t-1]
    """

    name: Name
    steps: int

    def __str__(self) -> str:
        return f"{self.name}[t-{self.steps}]"

    def __repr__(self) -> str:
        return f"Lag({self.name!r}, {self.steps})"


def column_of(node: Name) -> Name:
    return node.name if isinstance(node, Lag) else node


def earlier_rows(units: Floats, steps: int) -> Indices:
    """Per row, that of the same unit `steps` before it (or after, if negative), or -1."""
    order, found = np.argsort(units, kind="stable"), np.full(len(units), -1, np.int64)
    early, late = order[: max(len(order) - abs(steps), 0)], order[abs(steps) :]
    same = units[early] == units[late]
    own, other = (late, early) if steps >= 0 else (early, late)
    found[own[same]] = other[same]
    return found


def shifted(column: Floats, rows: Indices) -> Floats:
    return np.where(rows >= 0, column[rows], np.nan)
