"""Tables in the kind that the user holds them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lingic._data.convert import split
from lingic._data.typing import Data, Indices, Name


def _as_frame(data: Data) -> Any:
    import narwhals

    if hasattr(type(data), "column_names"):
        return narwhals.from_arrow(data, backend="pyarrow")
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
    if (frame := _as_frame(data)) is not None:
        return frame[rows].to_native()
    if isinstance(data, list | tuple):
        return [data[row] for row in rows.tolist()]
    return data.take(rows) if hasattr(data, "take") else data[rows]


def like(data: Data, columns: Mapping[Name, Any], keep_others: bool) -> Data:
    """A table of `data`'s kind with these columns, beside or in place of its own."""
    if hasattr(data, "iloc"):
        frame = data.copy() if keep_others else data.iloc[:, :0].copy()
        for name, values in columns.items():
            frame[name] = values
        return frame
    if (frame := _as_frame(data)) is not None:
        import narwhals

        series = [
            narwhals.new_series(
                str(name), values.tolist() if values.dtype == object else values, backend=frame.implementation
            )
            for name, values in columns.items()
        ]
        return (frame.with_columns(*series) if keep_others else frame.select(*series)).to_native()
    raw, names = split(data, "rows")
    merged = (dict(zip(names or (), raw, strict=True)) if keep_others else {}) | dict(columns)
    return np.column_stack(list(merged.values())) if isinstance(names, range) else merged
