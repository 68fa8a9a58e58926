"""Which far cells are bad: those that nothing else in the table accounts for. The core has the rule."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lingic import _core
from lingic._data.outliers import FarCells
from lingic._data.profile import Profile
from lingic._data.table import Table


class Verdict(NamedTuple):
    #: The cells to set aside.
    bad: Sequence[FarCells] = ()
    #: Those that stay as a population, or beyond a wide gap. They outweigh the other rows.
    dominant: Sequence[FarCells] = ()


def judge_cells(table: Table, profiles: list[Profile]) -> Verdict:
    suspects = [place for place, own in enumerate(profiles) if own.may_have_gap and place not in table.labels]
    if not suspects:
        return Verdict()

    def named(groups: list[_core.FarCells]) -> list[FarCells]:
        return [FarCells(table.names[own.column], own.rows, own.values, own.gap, own.code) for own in groups]

    categories = table.categories.nonzero()[0].tolist()
    bad, dominant = _core.judge_cells(table.columns, suspects, list(table.labels), categories)
    return Verdict(named(bad), named(dominant))


def with_cells(table: Table, cells: Sequence[FarCells], *, as_missing: bool) -> Table:
    """A table in which these cells are missing, or have their values again."""
    columns = list(table.columns)
    for own in cells:
        place = table.names.index(own.column)
        columns[place] = columns[place].copy()
        columns[place][own.rows] = np.nan if as_missing else own.values
    return Table(table.names, columns, table.labels, has_gaps=not _core.is_finite(columns))
