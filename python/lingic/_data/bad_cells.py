"""Which far cells are bad: those that nothing else in the table accounts for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from lingic import _core
from lingic._data.outliers import FEWEST_ROWS, MOST_ROWS, WIDE_GAP, FarCells, distant_population, far_cells
from lingic._data.profile import Profile
from lingic._data.table import Table
from lingic._data.typing import Floats, Mask

#: A shock has at most this many rows. Among more, some other column is too often extreme by chance.
MOST_SHOCKS = 6
#: A rare value has at most this share of the rows. A common one, such as a site, may just have more errors.
RARE_SHARE = MOST_ROWS
#: Rows coincide if chance would do as much this seldom. It is small, as every column and value gets a try.
CHANCE = 1e-4
#: A column has at most this many codes, such as 97, 98 and 99.
MOST_CODES = 4
#: A line predicts a distance if it is right within this factor, as far cells stretch any error in its slope.
LINE_FACTOR = 1.5


class Verdict(NamedTuple):
    #: The cells to set aside.
    bad: Sequence[FarCells] = ()
    #: Those that stay as a population, or beyond a wide gap. They outweigh the other rows.
    dominant: Sequence[FarCells] = ()


def judge_cells(table: Table, profiles: list[Profile]) -> Verdict:
    screened = [place for place, own in enumerate(profiles) if own.may_have_gap and place not in table.labels]
    far = [cells for place in screened for cells in far_cells(table.names[place], table.columns[place])]
    ordinary = with_cells(table, far, as_missing=True) if far else table
    lines = _Lines(table, ordinary)
    bad = []
    dominant = [
        cells
        for place in screened
        for cells in distant_population(table.names[place], ordinary.columns[place])
    ]
    for cells in far:
        if _is_shock(cells, table):
            continue
        stays = _beside_rare_values(cells, ordinary) | lines.predict(cells)
        if not stays.all():
            bad.append(replace(cells, rows=cells.rows[~stays], values=cells.values[~stays]))
        if stays.any() and cells.gap > WIDE_GAP:
            dominant.append(replace(cells, rows=cells.rows[stays], values=cells.values[stays]))
    return Verdict(bad, dominant)


def _is_shock(cells: FarCells, table: Table) -> bool:
    """Whether a few cells, not very far out, are in other columns' most extreme rows.

    A heavy tail passes from a cause to its effects, and a bad cell does not.
    """
    count = len(cells.rows)
    if count > MOST_SHOCKS or cells.gap > WIDE_GAP or len(np.unique(cells.values)) < count:
        return False
    is_shared = np.zeros(count, np.bool_)
    for place, column in enumerate(table.columns):
        if table.names[place] != cells.column and place not in table.labels:
            own = column[cells.rows, None]
            # From the nearer end of the column. A missing cell gets 0.
            ranks = np.minimum((column >= own).sum(axis=1), (column <= own).sum(axis=1))
            is_shared |= (ranks > 0) & (ranks <= count)
        if is_shared.all():
            return True
    return False


@dataclass(frozen=True)
class _Lines:
    """The straight lines between columns, in the rows where neither is far out."""

    table: Table
    #: The same with its far cells missing.
    ordinary: Table

    @cached_property
    def middles(self) -> dict[int, Floats]:
        """Per column of numbers, the range of its middle rows, which far cells lie outside."""
        return {
            place: np.nanquantile(column, [MOST_ROWS, 1 - MOST_ROWS])
            for place, column in enumerate(self.table.columns)
            if not self.table.categories[place] and not np.isnan(column).all()
        }

    def predict(self, cells: FarCells) -> bool:
        """Whether the cells lie on a line with another column, as with a rare large dose and its effect."""
        if len(cells.rows) == 1:
            return False
        own = self.table.names.index(cells.column)
        for place, (low, high) in self.middles.items():
            beside = self.table.columns[place][cells.rows]
            # Most columns are ordinary in these rows, and need no fit.
            if place == own or 2 * np.count_nonzero((beside < low) | (beside > high)) < len(beside):
                continue
            if not _are_codes(cells, beside) and _on_line(
                self.ordinary.columns[own], self.ordinary.columns[place], cells.values, beside
            ):
                return True
        return False


def _are_codes(cells: FarCells, beside: Floats) -> bool:
    """Whether both columns repeat a few values. Codes often share rows, and say nothing for each other."""
    most = min(MOST_CODES, len(beside) // 2)
    both = cells, replace(cells, values=beside)
    return all(own.code is not None or len(np.unique(own.values)) <= most for own in both)


def _on_line(x: Floats, y: Floats, far_x: Floats, far_y: Floats) -> bool:
    """Whether most far points, and more than chance allows, lie on a line through the points (x, y)."""
    is_whole = ~np.isnan(x) & ~np.isnan(y)
    x, y = x[is_whole], y[is_whole]
    if len(x) < FEWEST_ROWS:
        return False
    # A constant column, or a fill value that overflows, gives NaN and so lies on no line.
    with np.errstate(all="ignore"):
        x, far_x = ((values - x.mean()) / x.std() for values in (x, far_x))
        y, far_y = ((values - y.mean()) / y.std() for values in (y, far_y))
        correlation = np.mean(x * y)
        # Either column may be the cause.
        for slope in (correlation, 1 / correlation):
            expected = slope * far_x
            together = _is_near(far_y, expected)
            share = (_is_near(y, min(expected, key=abs)).sum() + 1) / (len(y) + 1)
            if together.mean() > 0.5 and _coincide(together, share):
                return True
    return False


def _is_near(values: Floats, expected: Floats) -> Mask:
    ratios = values / expected
    return (ratios > 1 / LINE_FACTOR) & (ratios < LINE_FACTOR)


def _beside_rare_values(cells: FarCells, table: Table) -> Mask:
    """Where another column has a rare value, as with a rare treatment."""
    stays = np.zeros(len(cells.rows), np.bool_)
    if cells.code is not None:
        # The rare value may be a flag for the code.
        return stays
    for name, column in zip(table.names, table.columns, strict=True):
        if name == cells.column:
            continue
        values, counts = np.unique(column[cells.rows], return_counts=True)
        for value in values[counts > max(1, RARE_SHARE * len(cells.rows))]:
            together, share = column[cells.rows] == value, float(np.mean(column == value))
            if share <= RARE_SHARE and _coincide(together, share):
                stays |= together
    return stays


def _coincide(together: Mask, share: float) -> bool:
    """Whether more of some rows are marked than chance allows, for a mark on this share of all rows."""
    hits = together.sum()
    return bool(hits > 1 and bdtrc(hits - 1, len(together), share) < CHANCE)


def with_cells(table: Table, cells: Sequence[FarCells], *, as_missing: bool) -> Table:
    """A table in which these cells are missing, or have their values again."""
    columns = list(table.columns)
    for own in cells:
        place = table.names.index(own.column)
        columns[place] = columns[place].copy()
        columns[place][own.rows] = np.nan if as_missing else own.values
    return Table(table.names, columns, table.labels, has_gaps=not _core.is_finite(columns))
