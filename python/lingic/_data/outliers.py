"""Bad cells. A tail is data; a bad cell lies beyond a gap, and nothing else in the table accounts for it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import bdtrc

from lingic import _core
from lingic._data.feedback import warn
from lingic._data.table import Table
from lingic._data.text import counted
from lingic._data.typing import Floats, Indices, Mask, Name

#: A gap runs from some distance from the median to this many times that. The excess keeps whole numbers
#: off the edge, where rounding would decide. `may_have_gap` in the core must let every gap through.
GAP = 2.5 + 1e-9
#: Beyond a gap, a value is this many third quartiles of the distances away.
FAR = 2 * GAP
#: Beyond a gap lie at most six values or this share of the rows, and with their repeats the second share.
FEW_VALUES, MOST_VALUES, MOST_ROWS = 6, 0.03, 0.15
#: For each of them, this many other rows lie off the median: a few claims among zeros show no tail.
ROWS_INSIDE = 4
#: A tail's pace comes from the values just inside a gap: twenty, or this share of the rows off the median.
FEWEST_STEPS, STEPS_SHARE = 20, 0.04
#: At that pace, one value jumps the gap with at most the first chance, and as many as did with the second.
JUMP_CHANCE, GAP_CHANCE = 0.1, 0.02
#: Among fewer rows, wide gaps are common.
FEWEST_ROWS = 20
#: Zeros in this share of the rows are true ones.
ZERO_PILE = 0.05
#: Far values are judged in groups, which gaps this wide divide.
WIDE_GAP = 10 + 1e-9
#: Past a gap this wide lie only fill values, such as 1e30.
ABSURD_GAP = 1e6
#: Another column accounts for far cells if it is unusual in more of their rows than this chance allows.
RARE_SHARE, CHANCE = 0.1, 1e-4
MOST_NAMED = 12


@dataclass(frozen=True, eq=False)
class FarCells:
    """Cells of one column that lie together beyond a gap."""

    column: Name
    rows: Indices
    values: Floats
    #: Their least distance from the median, over that of the next value inward.
    gap: float

    @cached_property
    def code(self) -> float | None:
        """The value that most of them have, if there is one."""
        values, counts = np.unique(self.values, return_counts=True)
        return float(values[counts.argmax()]) if 3 * counts.max() >= 2 * len(self.values) else None

    @property
    def is_blatant(self) -> bool:
        """Whether they cannot pass for rare true values, such as claims, which a mean must keep."""
        if self.gap > (WIDE_GAP if len(self.rows) == 1 else ABSURD_GAP):
            return True
        return self.code is not None and bool(re.fullmatch(r"-?9[9.]*[78]?", f"{self.code:.7g}"))


def bad_cells(table: Table, profiles: list[_core.Profile]) -> list[FarCells]:
    """The cells to set aside."""
    far = [
        cells
        for place, profile in enumerate(profiles)
        if profile.may_have_gap and place not in table.labels
        for cells in _beyond_gaps(table.names[place], table.columns[place])
    ]
    bad = []
    for cells in far:
        if _is_shock(cells, table):
            continue
        stays = _accounted_for(cells, table, far)
        if not stays.all():
            bad.append(replace(cells, rows=cells.rows[~stays], values=cells.values[~stays]))
    return bad


def _beyond_gaps(name: Name, column: Floats) -> list[FarCells]:
    present = column[~np.isnan(column)]
    values, counts = np.unique(present, return_counts=True)
    if len(values) < 3 or len(present) < FEWEST_ROWS:
        return []
    offsets = values - np.median(present)
    sizes = np.sort(np.abs(offsets[offsets != 0]))
    quartile = float(sizes[3 * (len(sizes) - 1) // 4])
    if sizes[-1] <= FAR * quartile:
        return []
    sides = np.flatnonzero(offsets < 0), np.flatnonzero(offsets > 0)[::-1]
    # A gap may show on one side only, as with -99 beside a long tail; or only among the values of both.
    both = np.concatenate(sides)
    both = both[np.argsort(-np.abs(offsets[both]), kind="stable")]
    is_far = np.zeros(len(values), np.bool_)
    for some in (*sides, both):
        distances = np.append(np.abs(offsets[some]), 0).clip(quartile)
        is_far[some[: _count_beyond_gap(distances, counts[some], len(present), counts[both].sum())]] = True
    if not is_far.any():
        return []
    found = []
    for side in sides:
        count, distances = is_far[side].sum(), np.append(np.abs(offsets[side]), 0).clip(quartile)
        jumps = distances[:count] / distances[1 : count + 1]
        for group in np.split(np.arange(count), np.flatnonzero(jumps > WIDE_GAP) + 1):
            own = side[group]
            own = own[(values[own] != 0) | (counts[own] < max(ZERO_PILE * len(present), 2))]
            if len(own):
                rows = np.flatnonzero(np.isin(column, values[own]))
                found.append(FarCells(name, rows, column[rows], float(jumps[group[-1]])))
    return found


def _count_beyond_gap(distances: Floats, counts: Indices, rows: int, rows_off_median: int) -> int:
    """How many of some values are far, and lie in or beyond its innermost gap.

    `distances` fall, and end at the third quartile of the distances on both sides.
    """
    quartile = distances[-1]
    outer = distances[: max(FEW_VALUES, int(MOST_VALUES * rows))]
    outer = outer[outer > FAR * quartile]
    if not len(outer):
        return 0
    # Each outer value is tried as the first beyond a gap, which then ends at the value numbered `ends`.
    ranks, ends = np.arange(1, len(outer) + 1), np.searchsorted(-distances, -outer / GAP)
    passed = np.append(0, counts.cumsum())
    # Cells in the wrong unit trail into the gap, so it may hold a row for each value beyond. Codes do not.
    stragglers = np.where(counts[: len(outer)] == 1, ranks, 0)
    is_gap = (
        (passed[ends] - passed[ranks] <= stragglers)
        & (passed[ends] <= max(MOST_ROWS * rows, 1))
        & (rows_off_median - passed[ends] >= ROWS_INSIDE * ranks)
    )
    # On this scale, a tail's steps times their ranks are alike and exponential (Renyi, 1953).
    logs = np.log(distances + quartile)
    steps = -np.diff(logs) * np.arange(1, len(logs))
    window = max(FEWEST_STEPS, int(STEPS_SHARE * rows_off_median))
    for rank, end in zip(ranks[is_gap][::-1], ends[is_gap][::-1], strict=True):
        pace = steps[end : end + window].sum() / window
        jump = math.exp((logs[end] - logs[rank - 1]) / max(pace, 1e-9))
        # Repeats count as further values, unless the tail repeats as well.
        beyond = max(rank, passed[rank] // counts[end : end + FEWEST_STEPS].max(initial=1))
        if jump < JUMP_CHANCE and bdtrc(beyond - 1, beyond + end - rank, jump) < GAP_CHANCE:
            # Some stragglers get right across the gap.
            return int(min(max(end, rank + stragglers[rank - 1] // 2), len(outer)))
    return 0


def _is_shock(cells: FarCells, table: Table) -> bool:
    """Whether a few cells, not very far out, are in another column's most extreme rows.

    A heavy tail passes from a cause to its effects, and a bad cell does not.
    """
    if len(cells.rows) > FEW_VALUES or cells.gap > WIDE_GAP or len(np.unique(cells.values)) < len(cells.rows):
        return False
    is_shared = np.zeros(len(cells.rows), np.bool_)
    for place, column in enumerate(table.columns):
        if table.names[place] != cells.column and place not in table.labels:
            own = column[cells.rows, None]
            ranks = np.minimum((column >= own).sum(axis=1), (column <= own).sum(axis=1))
            is_shared |= (ranks > 0) & (ranks <= len(cells.rows))
        if is_shared.all():
            return True
    return False


def _accounted_for(cells: FarCells, table: Table, far: list[FarCells]) -> Mask:
    """Where another column is far out too, or has a rare value, as with a rare treatment.

    Codes often come in the same rows, or with a flag. So a code stays only beside far values that vary.
    """
    stays = np.zeros(len(cells.rows), np.bool_)
    if len(cells.rows) == 1:
        return stays

    def is_telling(together: Mask, rows: int) -> bool:
        hits = together.sum()
        return bool(hits > 1 and bdtrc(hits - 1, len(together), rows / table.rows) < CHANCE)

    is_own = np.zeros(table.rows, np.bool_)
    is_own[cells.rows] = True
    for other in far:
        if other.column != cells.column and None in (cells.code, other.code) and is_own[other.rows].any():
            together = np.isin(cells.rows, other.rows)
            if is_telling(together, len(other.rows)):
                stays |= together
    if cells.code is not None:
        return stays
    for name, column in zip(table.names, table.columns, strict=True):
        values, counts = np.unique(column[cells.rows], return_counts=True)
        if name == cells.column or counts.max() == 1:
            continue
        for value in values[counts > max(1, RARE_SHARE * len(cells.rows))]:
            together, rows = column[cells.rows] == value, np.count_nonzero(column == value)
            if rows <= RARE_SHARE * table.rows and is_telling(together, int(rows)):
                stays |= together
    return stays


def with_cells(table: Table, cells: Sequence[FarCells], *, as_missing: bool) -> Table:
    """A table in which these cells are missing, or have their values again."""
    columns = list(table.columns)
    for own in cells:
        place = table.names.index(own.column)
        columns[place] = columns[place].copy()
        columns[place][own.rows] = np.nan if as_missing else own.values
    return Table(table.names, columns, table.labels, has_gaps=not _core.is_finite(columns))


def described(cells: Sequence[FarCells]) -> str:
    """As in "-99 in 80 rows of 'age'"."""
    parts = []
    for own in cells[:MOST_NAMED]:
        low, high = own.values.min(), own.values.max()
        values = f"{low:g}" if low == high else f"{low:g} to {high:g}"
        parts.append(f"{values} in {counted(len(own.rows), 'row')} of {own.column!r}")
    if rest := cells[MOST_NAMED:]:
        columns = counted(len({own.column for own in rest}), "column")
        parts.append(f"and {sum(len(own.rows) for own in rest):,} more in {columns}")
    return "; ".join(parts)


def warn_set_aside(cells: Sequence[FarCells]) -> None:
    if cells:
        warn(
            f"these cells lie far beyond the rest of their column, and are set aside as missing: "
            f"{described(cells)}. Pass robust=False to keep them"
        )
