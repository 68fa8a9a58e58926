"""Tables in the kind that the user holds them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from lingic._data.arguments import common_length
from lingic._data.cells import large_integers, read_cells, to_array
from lingic._data.convert import Columns, arrow_table, split
from lingic._data.labels import Unreadable
from lingic._data.options import is_missing
from lingic._data.text import listed
from lingic._data.typing import Data, Floats, Indices, Name


def _as_frame(data: Data) -> Any:
    import narwhals

    if hasattr(type(data), "column_names"):
        return narwhals.from_native(arrow_table(data), eager_only=True)
    return (
        narwhals.from_native(data, eager_only=True) if narwhals.dependencies.is_into_dataframe(data) else None
    )


def take_rows(data: Data, rows: Indices) -> Data:
    """The same kind of frame; or else an array, or a dict of columns."""
    if isinstance(data, np.ndarray):
        return data[rows]
    if hasattr(data, "iloc"):
        return data.iloc[rows].reset_index(drop=True)
    if isinstance(data, Mapping):
        return {name: take_rows(column, rows) for name, column in data.items()}
    if hasattr(type(data), "column_names"):
        import pyarrow

        columns = [_take_arrow(column, rows) for column in data.columns]
        return pyarrow.Table.from_arrays(columns, schema=data.schema)
    if (frame := _as_frame(data)) is not None:
        return frame[rows].to_native()
    if isinstance(data, list | tuple):
        return [data[row] for row in rows.tolist()]
    if hasattr(data, "to_pylist"):
        return _take_arrow(data, rows)
    return data.take(rows) if hasattr(data, "take") else data[rows]


def _take_arrow(column: Any, rows: Indices) -> Any:
    # Arrow cannot take rows from its view types, in which polars hands over text.
    if plain := {"string_view": "large_string", "binary_view": "large_binary"}.get(str(column.type)):
        return column.cast(plain).take(rows).cast(column.type)
    return column.take(rows)


def columns_of(data: Data) -> dict[Name, Any]:
    """A table's columns, each as its own library holds it."""
    raw, names = split(data, "data")
    native = (column.to_native() if hasattr(column, "to_native") else column for column in raw)
    return dict(zip(names or range(len(raw)), native, strict=True))


def readable_columns(columns: Mapping[Name, Any]) -> dict[Name, Floats]:
    """Those that hold numbers or labels. A user's own method may convert or skip the others."""
    found = {}
    for name, column in columns.items():
        with suppress(Unreadable):
            found[name] = read_cells(column, any_count=True)[0]
    return found


def whole_rows(data: Data) -> Indices:
    """Those with no missing cell, whatever the columns hold."""
    columns = columns_of(data)
    numbers = readable_columns(columns)
    gaps = [
        np.isnan(numbers[name])
        if name in numbers
        else np.array(list(map(is_missing, to_array(column).tolist())))
        for name, column in columns.items()
    ]
    common_length({"data": Columns(gaps, None)})
    return np.flatnonzero(~np.any(gaps, axis=0))


def aligned(value: Any, data: Data, argument: str) -> Any:
    """A pandas series in the order of the table's index, if that has one."""
    parts = data.values() if isinstance(data, Mapping) else [data]
    index = next((part.index for part in parts if hasattr(part, "iloc")), None)
    if index is None or not hasattr(value, "iloc") or value.index.equals(index):
        return value
    if not value.index.is_unique:
        fault = "repeats labels in its index"
    elif not (known := index.isin(value.index)).all():
        fault = f"has no value for the rows {listed(index[~known], 4)}"
    else:
        return value.reindex(index)
    raise ValueError(
        f"{argument} {fault}. Align it with the rows, or pass .to_numpy() to pair them by position"
    )


def like(data: Data, columns: Mapping[Name, Any], keep_others: bool) -> Data:
    """A table of `data`'s kind with these arrays or series, beside or in place of its own columns."""
    if hasattr(data, "iloc"):
        frame = data.copy() if keep_others else data.iloc[:, :0].copy()
        for name, values in columns.items():
            frame[name] = values
        return frame
    if (frame := _as_frame(data)) is not None:
        import narwhals

        series = [
            narwhals.new_series(str(name), values, backend=frame.implementation)
            if isinstance(values, np.ndarray)
            else narwhals.from_native(values, series_only=True).alias(str(name))
            for name, values in columns.items()
        ]
        return (frame.with_columns(*series) if keep_others else frame.select(*series)).to_native()
    raw, names = split(data, "rows")
    merged = (dict(zip(names or (), raw, strict=True)) if keep_others else {}) | dict(columns)
    if not isinstance(names, range):
        return merged
    parts = list(merged.values())
    if len({part.dtype for part in parts}) > 1 and any(map(large_integers, parts)):
        # The common dtype would be a float, and round them.
        parts = [part.astype(object) for part in parts]
    return np.column_stack(parts)
