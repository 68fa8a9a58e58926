"""Far cells in one column. A tail is data, so they must lie beyond a gap that the tail would not jump.

A value's distance is from the column's median. The outermost distinct value has rank 1.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import bdtrc

from lingic._data.typing import Floats, Indices, Name

#: A gap runs from some distance to this many times that. The excess keeps whole numbers off the edge,
#: where rounding would decide. `may_have_gap` in the core must let every gap through.
GAP = 2.5 + 1e-9
#: Beyond a gap, a value is this many third quartiles of the distances away.
FAR = 2 * GAP
#: A gap this wide divides far cells into groups, so that a typo is judged apart from a rare treatment.
WIDE_GAP = 10 + 1e-9
#: A population that stays beyond a gap this wide is worth a warning, as with metres among centimetres.
POPULATION_GAP = 4 + 1e-9
#: Beyond repeated levels, a gap is also this many times the step between them.
LEVEL_SLACK = 1.25 + 1e-9

#: Among fewer rows, gaps are common.
FEWEST_ROWS = 20
#: Beyond a gap that is not wide lie six distinct values at most, or this share of the rows.
#: More are a population.
FEW_VALUES, MOST_VALUES = 6, 0.03
#: With their repeats they have at most this share of the rows. More are a level, such as a top dose.
MOST_ROWS = 0.15
#: Zeros in this share of the rows are true ones, such as the earnings of those out of work.
ZERO_PILE = 0.05

#: A tail's pace comes from the rows just inside a gap: twenty, or this share of the rows off the median.
#: The share reaches past the cells in the wrong unit that fell short of the gap.
FEWEST_STEPS, STEPS_SHARE = 20, 0.04
#: At that pace, one value jumps the gap with at most the first chance, and as many as did with the second.
JUMP_CHANCE, GAP_CHANCE = 0.1, 0.02


@dataclass(frozen=True, eq=False)
class FarCells:
    """Cells of one column that lie together beyond a gap."""

    column: Name
    rows: Indices
    values: Floats
    #: Their least distance, over that of the next value inward.
    gap: float

    @cached_property
    def code(self) -> float | None:
        """The value that most of them have, if there is one."""
        values, counts = np.unique(self.values, return_counts=True)
        return float(values[counts.argmax()]) if 3 * counts.max() >= 2 * len(self.values) else None


def far_cells(name: Name, column: Floats) -> list[FarCells]:
    present = column[~np.isnan(column)]
    values, counts = np.unique(present, return_counts=True)
    if len(values) < 3 or len(present) < FEWEST_ROWS:
        return []
    offsets = values - np.median(present)
    distances, is_off_median = np.abs(offsets), offsets != 0
    by_rows = np.repeat(distances[is_off_median], counts[is_off_median])
    # Three codes are a quarter of a rating's values, so those beyond a wide gap must not set the scale.
    far_from = FAR * _quartile(distances[is_off_median & (distances <= _bulk_reach(by_rows, WIDE_GAP))])
    quartile = min(_quartile(by_rows), far_from / FAR)
    if distances.max() <= far_from:
        return []

    def tail_of(places: Indices) -> _Tail:
        own = np.append(distances[places], 0).clip(quartile)
        return _Tail(own, counts[places], len(present), len(by_rows))

    # A gap may show on one side only, as with -99 beside a long tail; or only among the values of both.
    below, above = np.flatnonzero(offsets < 0), np.flatnonzero(offsets > 0)[::-1]
    both = np.concatenate([below, above])
    both = both[np.argsort(-distances[both], kind="stable")]
    is_far = np.zeros(len(values), np.bool_)
    for places in (below, above, both):
        is_far[places[: tail_of(places).count_far(far_from)]] = True

    is_true_zero = (values == 0) & (counts >= max(ZERO_PILE * len(present), 2))
    found = []
    for side in (below, above):
        for group, gap in tail_of(side).groups(int(is_far[side].sum())):
            places = side[group]
            if len(places := places[~is_true_zero[places]]):
                rows = np.flatnonzero(np.isin(column, values[places]))
                found.append(FarCells(name, rows, column[rows], gap))
    return found


def _quartile(distances: Floats) -> float:
    return float(np.quantile(distances, 0.75, method="lower"))


def _bulk_reach(distances: Floats, gap: float) -> float:
    """The distance at which the first such gap starts, beyond half of the rows; or the greatest."""
    outer_half = np.sort(distances)[len(distances) // 2 :]
    starts_gap = np.append(outer_half[1:] / gap > outer_half[:-1], True)
    return float(outer_half[starts_gap.argmax()])


def distant_population(name: Name, column: Floats) -> list[FarCells]:
    """Varied cells beyond a gap, too many for a tail: a true minority, or a batch in the wrong unit."""
    present = np.count_nonzero(~np.isnan(column))
    if present < FEWEST_ROWS:
        return []
    distances = np.abs(column - np.nanmedian(column))
    if not (distances > 0).any():
        return []
    reach = _bulk_reach(distances[distances > 0], POPULATION_GAP)
    rows = np.flatnonzero(distances > reach)
    if len(rows) <= max(FEW_VALUES, MOST_VALUES * present):
        return []
    cells = FarCells(name, rows, column[rows], float(distances[rows].min()) / reach)
    return [cells] if cells.code is None else []


@dataclass(frozen=True)
class _Tail:
    """The distinct values on one side of the median, or on both, from the outermost inward."""

    #: None is under the column's third quartile of distances, and that follows as one more at the end.
    distances: Floats
    #: Per value, its rows.
    counts: Indices
    #: Those of the whole column.
    rows: int
    rows_off_median: int

    @property
    def quartile(self) -> float:
        return float(self.distances[-1])

    @property
    def most_values(self) -> int:
        return max(FEW_VALUES, int(MOST_VALUES * self.rows))

    @cached_property
    def rows_to(self) -> Indices:
        """By rank, the rows of the values from the outermost to that one."""
        return np.append(0, self.counts.cumsum())

    @cached_property
    def level_steps(self) -> Floats:
        """Per value, its distance over that of the next inward if both repeat, and otherwise 1.

        Levels such as titres lie a factor apart by design, and one more such step is no gap.
        """
        repeats = np.append(self.counts > 1, False)
        steps = np.where(repeats[:-1] & repeats[1:], self.distances[:-1] / self.distances[1:], 1)
        return np.append(steps, 1)

    def count_far(self, far_from: float) -> int:
        """How many values lie in or beyond the innermost gap, of those over this distance."""
        outer = self.distances[self.distances > far_from]
        # Each outer value is tried as the nearest beyond a gap. Then `ends` values lie in or beyond that gap.
        ranks = np.arange(1, len(outer) + 1)
        ends = np.searchsorted(-self.distances, -outer / GAP)
        # Cells in the wrong unit trail into the gap, so it may hold a row per value beyond. Codes do not.
        stragglers = np.where(self.counts[: len(outer)] == 1, ranks, 0)
        is_empty = self.rows_to[ends] - self.rows_to[ranks] <= stragglers
        has_few_rows = self.rows_to[ends] <= MOST_ROWS * self.rows
        is_wide = outer / WIDE_GAP > self.distances[ranks]
        has_few_values = ranks <= self.most_values
        is_off_scale = outer / LEVEL_SLACK > self.distances[ends] * self.level_steps[ends]
        for place in np.flatnonzero(is_empty & has_few_rows & (has_few_values | is_wide) & is_off_scale)[
            ::-1
        ]:
            rank, end = int(ranks[place]), int(ends[place])
            if self._is_too_light(rank, end):
                # Some stragglers get right across the gap.
                return min(max(end, rank + int(stragglers[place]) // 2), len(outer))
        return 0

    def _is_too_light(self, rank: int, end: int) -> bool:
        """Whether the tail inside the first `end` values would hardly have reached the first `rank`."""
        # On this scale, a tail's steps times their ranks are alike and exponential (Renyi, 1953).
        # Their mean, the pace, is Hill's estimate.
        window = max(FEWEST_STEPS, int(STEPS_SHARE * self.rows_off_median))
        logs = np.log(self.distances[end : end + window + 1] + self.quartile)
        # The ranks count rows, or ties would make a tail look light. A code beyond the gap counts once.
        inside = self.counts[end : end + len(logs) - 1].cumsum()
        # A whole bunch in the wrong unit would make any tail look heavy, so its values count only so far.
        outside = min(rank, self.most_values) + end - rank
        pace = -np.diff(logs) @ np.where(inside <= window, outside + inside, 0) / window
        width = math.log(self.distances[rank - 1] + self.quartile) - logs[0]
        jump_chance = math.exp(-width / max(pace, 1e-9))
        # Each row counts, so a repeated code stands out from a tail that one value could belong to.
        beyond, within = self.rows_to[rank], end - rank
        gap_chance = bdtrc(beyond - 1, beyond + within, jump_chance)
        return bool(jump_chance < JUMP_CHANCE and gap_chance < GAP_CHANCE)

    def groups(self, count: int) -> list[tuple[Indices, float]]:
        """The places of the first `count` values, divided at wide gaps, each with the gap inside it."""
        gaps = self.distances[:count] / self.distances[1 : count + 1]
        groups = np.split(np.arange(count), np.flatnonzero(gaps > WIDE_GAP) + 1)
        return [(group, float(gaps[group[-1]])) for group in groups if len(group)]
