"""A whole table of variables, checked and standardised."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lingic import _core
from lingic._convert import Columns, listed, to_columns
from lingic._input import NAN_POLICIES, check_rows, common_length, complete_rows
from lingic._options import check_choice
from lingic._typing import Data, Floats, Indices, Mask, Name


@dataclass(frozen=True)
class Table:
    names: tuple[Name, ...]
    #: In the data's own units.
    columns: list[Floats]
    #: One row per variable. A constant is all zeros.
    standardized: Floats
    #: One row per variable: its spread, its rounding error and its range once standardised.
    summaries: Floats

    @classmethod
    def of(cls, names: tuple[Name, ...], columns: list[Floats], room: Floats | None = None) -> "Table":
        """The standardised values go into the first rows of `room`, if it is given."""
        standardized = np.empty((len(columns), len(columns[0]))) if room is None else room[: len(columns)]
        summaries = np.reshape(_core.standardize(columns, standardized), (-1, 4))
        return cls(names, columns, standardized, summaries)

    @property
    def spreads(self) -> Floats:
        return self.summaries[:, 0]

    @property
    def roundings(self) -> Floats:
        """The rounding error of each variable's values, in standard deviations."""
        return self.summaries[:, 1]

    @property
    def rows(self) -> int:
        return int(self.standardized.shape[1])

    @cached_property
    def correlations(self) -> Floats:
        return self.standardized @ self.standardized.T / (self.rows - 1)

    @cached_property
    def precision(self) -> Floats:
        return np.asarray(np.linalg.inv(self.correlations), np.float64)

    def select(self, indices: Indices, *, in_place: bool = False) -> "Table":
        """`in_place` saves a copy of the values, and leaves this table unusable."""
        room = self.standardized if in_place else np.empty((len(indices), self.rows))
        return Table.of(tuple(self.names[i] for i in indices), [self.columns[i] for i in indices], room)

    @contextmanager
    def scratch(self) -> Iterator[Floats]:
        """Lends the standardised values to be overwritten, and restores them afterwards."""
        yield self.standardized
        _core.standardize(self.columns, self.standardized)


def read_columns(
    data: Data, nan_policy: str, only: Sequence[Name] | None = None
) -> tuple[tuple[Name, ...], list[Floats]]:
    """The names and the columns, which may still hold NaN or infinity."""
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    if isinstance(data, list | tuple) and data and all(hasattr(item, "iloc") for item in data):
        raise TypeError(
            "data is a list of pandas objects, which may be rows or columns; join them with pandas.concat"
        )
    columns = to_columns(data, "data", only)
    if not columns.names:
        raise ValueError("data must be a table with one column per variable: a 2-D array or a data frame")
    if repeated := [name for name, count in Counter(columns.names).items() if count > 1]:
        raise ValueError(f"data has repeated column names: {listed(repeated)}")
    check_rows(common_length({"data": columns}))
    return tuple(columns.names), columns.values


def read_table(data: Data, nan_policy: str, only: Sequence[Name] | None = None) -> Table:
    """Rows with a missing value are an error, or are dropped whole."""
    names, columns = read_columns(data, nan_policy, only)
    try:
        return Table.of(names, columns)
    except _core.NonFinite:
        pass
    return Table.of(names, _drop_incomplete(names, columns, nan_policy)[0])


def read_complete_columns(data: Data, nan_policy: str) -> tuple[tuple[Name, ...], list[Floats], Mask]:
    """The names, the columns without incomplete rows, and which rows were kept."""
    names, columns = read_columns(data, nan_policy)
    return names, *_drop_incomplete(names, columns, nan_policy)


def _drop_incomplete(
    names: tuple[Name, ...], columns: list[Floats], nan_policy: str
) -> tuple[list[Floats], Mask]:
    keep = complete_rows({"data": Columns(columns, names)}, nan_policy)
    check_rows(int(keep.sum()), " without missing values")
    return [column[keep] for column in columns], keep
