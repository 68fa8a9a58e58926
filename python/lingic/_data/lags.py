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


def short_series_bias(present: Floats, past: Floats, units: Indices) -> Floats:
    """What to add to `present` so that regressions on `past` are right after each unit's mean is removed.

    That mean holds the unit's later shocks, which pulls a series' own lag down by about (1 + slope) / length
    (Nickell, 1981). The arrays have a row per series, and `past` has all series at lag 1, then at lag 2.
    """
    size, lengths = len(present), np.bincount(units)
    y, x = (
        part - np.array([np.bincount(units, row) / lengths for row in part])[:, units]
        for part in (present, past)
    )
    inverse = np.linalg.pinv(x @ x.T, hermitian=True)
    slopes, bias = y @ x.T @ inverse, np.zeros((size, len(past)))
    # Summed over the units: how often a shock lies this many steps before a row, per row of the unit.
    overlaps = (np.maximum(lengths - np.arange(min(int(lengths.max()), 200))[:, None], 0) / lengths).sum(
        axis=1
    )
    for _ in range(6):
        errors, step = y - (slopes - bias) @ x, np.vstack([slopes - bias, np.eye(len(past))[:-size]])
        step /= max(1, np.abs(np.linalg.eigvals(step)).max())
        response, total = np.eye(len(past), size), np.zeros((len(past), size))
        for overlap in overlaps[1:]:
            total, response = total + overlap * response, step @ response
        bias = -(errors @ errors.T / max(len(units) - len(lengths), 1)) @ total.T @ inverse
    return np.asarray(-bias @ x)
