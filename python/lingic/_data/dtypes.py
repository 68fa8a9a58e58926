"""New values for a column, in the column's own type."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from lingic._data.cells import is_categorical, type_name
from lingic._data.options import is_missing


def typed_like(column: Any, values: Any, order: Sequence[Any] = ()) -> Any:
    """An array as a series or array of `column`'s kind, with its dtype unless a value does not fit.

    Labels that a categorical lacks take their place in `order`, or else come after its own.
    """
    if isinstance(column, list | tuple):
        # A list has no dtype, and the result for one is an array.
        return np.asarray(values.tolist()) if values.dtype == object else values
    name = type_name(column)
    if is_categorical(column):
        return _categorical(column, values.tolist(), order)
    if whole := re.match(r"u?int(8|16|32|64)|bool", name):
        items = _whole_numbers(values.tolist(), np.dtype(whole[0]))
        takes_missing = not isinstance(getattr(column, "dtype", None), np.dtype)
        if items is not None and (takes_missing or None not in items):
            return _series(column, items, keep_dtype=True)
        return _series(column, values, keep_dtype=False)
    is_text = values.dtype == object and all(isinstance(item, str | None) for item in values)
    if is_text:
        # NumPy's text has a fixed width, which would cut a longer label.
        return _series(column, values, keep_dtype="str" in name or name == "object")
    return _series(column, values, keep_dtype=name.startswith(("float", "double", "object")))


def _whole_numbers(items: list[Any], dtype: np.dtype[Any]) -> list[Any] | None:
    """None if a value is fractional or out of range. A missing one becomes None."""
    convert, low, high = (
        (bool, 0, 1) if dtype.kind == "b" else (int, np.iinfo(dtype).min, np.iinfo(dtype).max)
    )
    present = [item for item in items if not is_missing(item)]
    if not all(low <= item <= high and item == int(item) for item in present):
        return None
    return [None if is_missing(item) else convert(item) for item in items]


def _series(column: Any, values: Any, keep_dtype: bool) -> Any:
    if isinstance(values, np.ndarray) and values.dtype == object:
        values = values.tolist()
    if hasattr(column, "iloc"):
        return type(column)(values, column.index, column.dtype if keep_dtype else None)
    if hasattr(column, "to_pylist"):
        import pyarrow

        return pyarrow.chunked_array([pyarrow.array(values, column.type if keep_dtype else None)])
    if hasattr(column, "alias"):
        series = type(column)(values=values)
        return series.cast(column.dtype) if keep_dtype else series
    if keep_dtype and isinstance(column, np.ndarray):
        return np.asarray(values, column.dtype)
    return np.asarray(values)


def _categorical(column: Any, items: list[Any], order: Sequence[Any]) -> Any:
    if hasattr(getattr(column, "dtype", None), "pyarrow_dtype"):
        codes = _categorical(column.array.__arrow_array__(), items, order)
        return type(column)(codes, column.index, column.dtype)
    if hasattr(column, "to_pylist"):
        import pyarrow

        whole = column.combine_chunks() if hasattr(column, "combine_chunks") else column
        places = {
            label: place for place, label in enumerate(_extended(whole.dictionary.to_pylist(), items, order))
        }
        codes = pyarrow.array([places.get(item) for item in items], column.type.index_type)
        labels = pyarrow.array(list(places), column.type.value_type)
        return pyarrow.chunked_array(
            [pyarrow.DictionaryArray.from_arrays(codes, labels, ordered=column.type.ordered)]
        )
    dtype = column.dtype
    if hasattr(dtype, "ordered"):
        import pandas

        if len(labels := _extended(dtype.categories.tolist(), items, order)) > len(dtype.categories):
            dtype = pandas.CategoricalDtype(labels, dtype.ordered)
        return pandas.Series(items, getattr(column, "index", None), dtype)
    if type_name(column).startswith("enum"):
        dtype = type(dtype)(_extended(dtype.categories.to_list(), items, order))
    return type(column)(values=items, dtype=dtype)


def _extended(labels: list[Any], items: list[Any], order: Sequence[Any]) -> list[Any]:
    extended = [label for label in dict.fromkeys([*labels, *items]) if label is not None]
    if len(extended) > len(labels) and set(extended) <= set(order):
        extended.sort(key=order.index)
    return extended
