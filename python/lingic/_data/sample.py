"""A table as discovery, `check` and `fit` read it: bad cells set aside, and each row beside its past."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lingic._data.arguments import MIN_ROWS, check_rows
from lingic._data.bad_cells import Verdict, judge_cells, with_cells
from lingic._data.lags import Lag, column_of, earlier_rows
from lingic._data.options import check_flag
from lingic._data.outliers import FarCells
from lingic._data.profile import Profile, profiles_of
from lingic._data.reading import Reading
from lingic._data.series import read_series, units_of
from lingic._data.table import Table, to_table
from lingic._data.text import counted
from lingic._data.typing import Data, Indices, Name

#: Rows that lost a cell to `robust` are dropped whole if they are no more than this share, which is quicker.
NEGLIGIBLE_SHARE = 0.03


@dataclass
class Sample:
    #: The nodes, and then the conditioning columns.
    table: Table
    size: int
    reading: Reading
    #: Per node.
    profiles: list[Profile]
    #: The table before its lags were stacked, and where each row of `table` lies in it.
    series: Table
    origin: Indices
    #: Those that were set aside, by their rows in `series`.
    bad_cells: Sequence[FarCells] = ()
    #: Those that were kept, though they outweigh the other rows.
    dominant_cells: Sequence[FarCells] = ()

    @property
    def names(self) -> tuple[Name, ...]:
        return self.table.names[: self.size]

    def select(self, nodes: Sequence[int]) -> Sample:
        table = self.table.select([*nodes, *range(self.size, len(self.table.names))])
        return replace(self, table=table, size=len(nodes), profiles=[self.profiles[node] for node in nodes])

    def select_named(self, names: Sequence[Name]) -> Sample:
        return self.select([self.names.index(name) for name in names])

    def take(self, rows: Indices) -> Sample:
        check_rows(len(rows), " without missing values")
        return replace(
            self,
            table=self.table.take(rows),
            origin=self.origin[rows],
            reading=replace(self.reading, n=len(rows)),
        )

    def complete(self) -> Sample:
        return self.take(self.table.whole_rows()) if self.table.has_gaps else self

    def without_only(self, cells: Sequence[FarCells]) -> Sample:
        """All the nodes as read, with just these bad cells set aside and the rest of their rows kept."""
        series = with_cells(self.series, self.bad_cells, as_missing=False)
        return _to_sample(series, profiles_of(series.columns), self.reading, cells, keep_rows=True)

    def is_discrete(self, node: int) -> bool:
        name, kinds = self.names[node], self.reading.kinds
        # A user's own column may be named as a lag.
        return kinds[name if name in kinds else column_of(name)] != "continuous"


def read_sample(data: Data, reading: Reading, only: Sequence[Name] | None = None) -> Sample:
    """The nodes are the columns that are not conditions, or `only` these; and then each lag of them all."""
    series = to_table(read_series(data, reading, only), reading.nan_policy, keep_gaps=True)
    reading = replace(reading, missing=series.missing_cells)
    profiles = profiles_of(series.columns)
    verdict = judge_cells(series, profiles) if check_flag("robust", reading.robust) else Verdict()
    sample = _to_sample(series, profiles, reading, verdict.bad, keep_rows=series.has_gaps)
    return replace(sample, dominant_cells=verdict.dominant)


def _to_sample(
    series: Table,
    profiles: list[Profile],
    reading: Reading,
    bad: Sequence[FarCells],
    *,
    keep_rows: bool,
) -> Sample:
    """Without `keep_rows`, a few rows with a bad cell are dropped whole."""
    size = len(series.names) - len(reading.conditions)
    if bad:
        series = with_cells(series, bad, as_missing=True)
        places = list({series.names.index(cells.column) for cells in bad})
        cleaned = profiles_of([series.columns[place] for place in places])
        for place, profile in zip(places, cleaned, strict=True):
            profiles[place] = profile
    reading = replace(
        reading,
        kinds=_kinds(series, profiles, reading.kinds),
        labels={series.names[place]: labels for place, labels in series.labels.items()},
        n=series.rows,
        set_aside=sum(len(cells.rows) for cells in bad),
    )
    sample = Sample(series, size, reading, profiles[:size], series, np.arange(series.rows), bad)
    if reading.lags:
        sample = _stack(sample)
    if sample.table.has_gaps:
        whole = sample.table.whole_rows()
        if keep_rows or len(whole) < (1 - NEGLIGIBLE_SHARE * (1 + reading.lags)) * sample.table.rows:
            # A row needs all that is given, and two nodes to relate.
            counts = np.isfinite(sample.table.columns[: sample.size]).sum(axis=0)
            whole = np.intersect1d(
                sample.table.whole_rows(sample.size), np.flatnonzero(counts >= min(2, sample.size))
            )
        sample = sample.take(whole)
    return sample


def _kinds(series: Table, profiles: list[Profile], known: Mapping[Name, str]) -> dict[Name, str]:
    """A column of numbers keeps its `known` kind, whatever ties these rows happen to have."""
    kinds = {}
    for name, is_category, profile in zip(series.names, series.categories, profiles, strict=True):
        if is_category:
            kinds[name] = "category"
        elif known.get(name) in ("discrete", "continuous"):
            kinds[name] = known[name]
        elif profile.is_discrete:
            kinds[name] = "discrete"
        else:
            kinds[name] = "continuous"
    return kinds


def _stack(sample: Sample) -> Sample:
    """Each row with its past. Rows that have too short a past serve only as the past of others."""
    series, size, reading = sample.series, sample.size, sample.reading
    units, steps = units_of(series, reading.unit), range(1, reading.lags + 1)
    rows = np.flatnonzero(earlier_rows(units, reading.lags) >= 0)
    spare = len(rows) - (len(np.unique(units[rows])) if reading.unit is not None else 0)
    if spare < max(MIN_ROWS, 2 * reading.lags):
        each = "" if reading.unit is None else f" in the series of {reading.unit!r}, which are too short"
        raise ValueError(
            f"lags={reading.lags} leaves {counted(spare, 'row')} to learn from{each}. Use fewer lags or "
            f"more rows"
        )
    pasts = [earlier_rows(units, step)[rows] for step in steps]
    places = [*range(size)] * (1 + reading.lags) + [*range(size, len(series.names))]
    columns = [column[own] for own in [rows, *pasts] for column in series.columns[:size]]
    columns += [column[rows] for column in series.columns[size:]]
    names = (
        *series.names[:size],
        *(Lag(name, step) for step in steps for name in series.names[:size]),
        *series.names[size:],
    )
    labels = {new: series.labels[old] for new, old in enumerate(places) if old in series.labels}
    table = Table(names, columns, labels, series.has_gaps)
    return Sample(
        table,
        size * (1 + reading.lags),
        replace(reading, n=len(rows)),
        sample.profiles * (1 + reading.lags),
        series,
        rows,
        sample.bad_cells,
    )
