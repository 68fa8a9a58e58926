"""Which far cells are bad: those that nothing else in the table accounts for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import bdtrc

from lingic import _core
from lingic._data.outliers import WIDE_GAP, FarCells, far_cells
from lingic._data.table import Table
from lingic._data.typing import Mask

#: A shock has at most this many rows. Among more, some other column is too often extreme by chance.
MOST_SHOCKS = 6
#: A rare value has at most this share of the rows. A common one, such as a site, may just have more errors.
RARE_SHARE = 0.1
#: Rows coincide if chance would do as much this seldom. It is small, as every column and value gets a try.
CHANCE = 1e-4


def bad_cells(table: Table, profiles: list[_core.Profile]) -> list[FarCells]:
    """The cells to set aside."""
    far = [
        cells
        for place, profile in enumerate(profiles)
        if profile.may_have_gap and place not in table.labels
        for cells in far_cells(table.names[place], table.columns[place])
    ]
    bad = []
    for cells in far:
        if _is_shock(cells, table):
            continue
        stays = _beside_far_cells(cells, table, far) | _beside_rare_values(cells, table)
        if not stays.all():
            bad.append(replace(cells, rows=cells.rows[~stays], values=cells.values[~stays]))
    return bad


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


def _beside_far_cells(cells: FarCells, table: Table, far: list[FarCells]) -> Mask:
    """Where another column is far out too, as with a rare large dose and its effect."""
    stays = np.zeros(len(cells.rows), np.bool_)
    is_own = np.zeros(table.rows, np.bool_)
    is_own[cells.rows] = True
    for other in far:
        # Codes often come in the same rows, so they say nothing for each other.
        are_codes = cells.code is not None and other.code is not None
        if other.column != cells.column and not are_codes and is_own[other.rows].any():
            together = np.isin(cells.rows, other.rows)
            if _coincide(together, len(other.rows) / table.rows):
                stays |= together
    return stays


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
