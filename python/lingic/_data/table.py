"""A whole table of variables."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from lingic import _core
from lingic._data.arguments import MIN_ROWS, NAN_POLICIES, check_rows, common_length, complete_rows
from lingic._data.convert import Columns, to_columns
from lingic._data.labels import Labels, is_category
from lingic._data.options import check_choice, check_names
from lingic._data.typing import Data, Floats, Indices, Mask, Name


@dataclass
class Table:
    names: tuple[Name, ...]
    #: In the data's own units.
    columns: list[Floats]
    #: By place, for the columns that hold codes.
    labels: Mapping[int, Labels] = field(default_factory=dict)
    has_gaps: bool = False

    @property
    def rows(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def missing_cells(self) -> int:
        if not self.has_gaps:
            return 0
        return sum(int(np.count_nonzero(np.isnan(column))) for column in self.columns)

    @cached_property
    def core(self) -> _core.Table:
        return _core.Table(self.columns, self.categories.nonzero()[0].tolist())

    @cached_property
    def categories(self) -> Mask:
        marks = np.zeros(len(self.columns), np.bool_)
        marks[[place for place, labels in self.labels.items() if is_category(labels)]] = True
        return marks

    @cached_property
    def is_plain(self) -> bool:
        """Whether the correlation matrix says all that least squares needs."""
        return not self.has_gaps and not self.categories.any()

    @cached_property
    def _standard(self) -> tuple[Floats, Floats, Floats]:
        values = np.empty((len(self.columns), self.rows))
        return values, *_core.standardize(self.columns, values)

    @property
    def standardized(self) -> Floats:
        """One row per variable. A constant is all zeros."""
        return self._standard[0]

    @property
    def spreads(self) -> Floats:
        return self._standard[1]

    @property
    def roundings(self) -> Floats:
        """The rounding error of each variable's values, in standard deviations."""
        return self._standard[2]

    @cached_property
    def correlations(self) -> Floats:
        return _core.correlations(self.standardized)

    @cached_property
    def precision(self) -> Floats:
        return np.asarray(np.linalg.inv(self.correlations), np.float64)

    def partial_correlations(self, queries: Indices) -> tuple[Floats, Floats]:
        """The correlations, and the conditioning sets' ranks. They take no pass over the rows."""
        return _core.partial_correlations(self.correlations, self.roundings, np.asarray(queries, np.int64))

    def select(self, places: Sequence[int]) -> Table:
        labels = {new: self.labels[old] for new, old in enumerate(places) if old in self.labels}
        return Table(
            tuple(self.names[i] for i in places), [self.columns[i] for i in places], labels, self.has_gaps
        )

    def take(self, rows: Indices) -> Table:
        columns = [column[rows] for column in self.columns]
        return Table(self.names, columns, self.labels, self.has_gaps and not _core.is_finite(columns))

    def whole_rows(self, first: int = 0) -> Indices:
        """Those with no missing cell in the columns from `first` on."""
        keep = np.ones(self.rows, np.bool_)
        for column in self.columns[first:]:
            keep &= ~np.isnan(column)
        return np.flatnonzero(keep)

    def __getstate__(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("names", "columns", "labels", "has_gaps")}


def detached(*tables: Table) -> list[Table]:
    """Copies to keep after a call returns, as a column may be a view of the user's data.

    A column that the tables share is copied once.
    """
    columns = {id(column): column for table in tables for column in table.columns}
    copies = {key: column.copy() for key, column in columns.items()}
    return [replace(table, columns=[copies[id(column)] for column in table.columns]) for table in tables]


def read_columns(
    data: Data,
    nan_policy: str,
    only: Sequence[Name] | None = None,
    groups: Container[Name] = (),
    fewest: int = MIN_ROWS,
    identifiers: Container[Name] = (),
) -> Columns:
    """Named columns of one length, which may still hold NaN or infinity."""
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    if isinstance(data, list | tuple) and data and all(hasattr(item, "iloc") for item in data):
        raise TypeError(
            "data is a list of pandas objects, which may be rows or columns; join them with pandas.concat"
        )
    columns = to_columns(data, "data", only, groups, identifiers)
    if not columns.names:
        raise ValueError("data must be a table with one column per variable: a 2-D array or a data frame")
    check_names(columns.names, "data has {} column names")
    if (rows := common_length({"data": columns})) < fewest:
        check_rows(rows)
    return columns


def read_table(
    data: Data, nan_policy: str, only: Sequence[Name] | None = None, *, keep_gaps: bool = False
) -> Table:
    """Rows with a missing value are an error, or are dropped whole, or stay."""
    return to_table(read_columns(data, nan_policy, only), nan_policy, keep_gaps=keep_gaps)


def to_table(columns: Columns, nan_policy: str, *, keep_gaps: bool = False) -> Table:
    values, names, labels = columns.values, tuple(columns.names or ()), columns.labels
    if _core.is_finite(values):
        return Table(names, values, labels)
    keep = complete_rows({"data": columns}, nan_policy)
    if keep_gaps:
        return Table(names, values, labels, has_gaps=True)
    check_rows(int(keep.sum()), " without missing values")
    return Table(names, [column[keep] for column in values], labels)
