"""From whatever users hold to float64 columns, with missing values as NaN."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from lingic._data.options import is_missing
from lingic._data.text import listed
from lingic._data.typing import Data, Floats, Name

FLOAT64 = np.dtype(np.float64)


class Columns(NamedTuple):
    values: list[Floats]
    #: None for a lone column; the positions for an array.
    names: Sequence[Name] | None


class NotNumeric(Exception):
    """Carries a few words on what a column holds."""


def to_columns(value: Data, argument: str, only: Sequence[Name] | None = None) -> Columns:
    """Splits a column or a table into columns, copying only those of another type.

    With `only`, a table's other columns are left out, whatever they hold.
    """
    raw, names = _split(value, argument)
    if only is not None and names is not None:
        position = {name: index for index, name in enumerate(names)}
        if absent := [name for name in only if name not in position]:
            raise ValueError(f"{argument} has no column {listed(absent)}; it has {listed(names)}")
        raw, names = [raw[position[name]] for name in only], only
    values, faults = [], []
    for column, name in zip(raw, names or [None] * len(raw), strict=True):
        try:
            values.append(_to_floats(column))
        except NotNumeric as fault:
            faults.append(f"{'it' if names is None else f'column {name!r}'} holds {fault}")
    if faults:
        raise TypeError(f"{argument} must be real numbers, but {'; '.join(faults[:12])}")
    return Columns(values, names)


def check_indexes(parts: Sequence[tuple[str, Data]]) -> None:
    """Refuses pandas objects with different indexes, whether they are parts or are in a dict."""
    indexes = [(name, value.index) for name, value in parts if hasattr(value, "iloc")]
    for name, value in parts:
        if isinstance(value, dict):
            indexes += [
                (f"{name}[{key!r}]", item.index) for key, item in value.items() if hasattr(item, "iloc")
            ]
    for name, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise ValueError(
                f"{indexes[0][0]} and {name} have different pandas indexes, so the pairing of their rows is "
                "ambiguous. Align them, or pass .to_numpy() to pair them by position"
            )


def _split(value: Data, argument: str) -> tuple[list[Any], Sequence[Name] | None]:
    if isinstance(value, PathLike) or (isinstance(value, str) and argument == "data"):
        raise TypeError(
            f"{argument} must be a table, not a path. Read the file first, as with pandas.read_csv"
        )
    if isinstance(value, Mapping):
        check_indexes([(argument, dict(value))])
        return list(value.values()), list(value)
    if isinstance(getattr(value, "dtype", None), np.dtype):
        if value.dtype.names:
            return [value[name] for name in value.dtype.names], value.dtype.names
    elif hasattr(value, "dtype") and len(getattr(value, "shape", ())) == 1:
        return [value], None
    elif not isinstance(value, Sequence):
        import narwhals

        # Arrow holds a pandas frame's index as columns.
        about = (
            getattr(getattr(value, "schema", None), "pandas_metadata", None)
            if hasattr(type(value), "schema")
            else None
        )
        index = ["__index_level_0__", *(about["index_columns"] if about else ())]
        if hasattr(type(value), "column_names"):
            # Any Arrow container, such as a record batch.
            value = narwhals.from_arrow(value, backend="pyarrow")
        if hasattr(type(value), "compute") or isinstance(
            value := narwhals.from_native(value, pass_through=True), narwhals.LazyFrame
        ):
            raise TypeError(f"{argument} is a lazy frame. Pass the result of its .compute() or .collect()")
        if isinstance(value, narwhals.DataFrame):
            kept = [column for column in value.iter_columns() if column.name not in index]
            return kept, [column.name for column in kept]
        if hasattr(value, "type"):
            return [value], None
    if isinstance(value, str) or (
        isinstance(value, list) and 0 < len(value) < 6 and all(isinstance(item, str) for item in value)
    ):
        raise TypeError(
            f"{argument} must be real numbers, but it holds text. For names, pass data[{value!r}]"
        )
    array = _to_array(value, argument)
    if array.ndim == 1:
        return [array], None
    if array.ndim != 2:
        found = f"a {type(value).__name__}" if array.ndim == 0 else f"shape {array.shape}"
        raise ValueError(f"{argument} must be a column or a table of numbers; got {found}")
    return list(array.T), range(array.shape[1])


def _to_array(value: Data, argument: str) -> Any:
    if isinstance(value, np.ndarray) and hasattr(value, "mask"):
        return value
    try:
        if isinstance(value, list | tuple) and any(
            hasattr(kind, "mask") and issubclass(kind, np.ndarray) for kind in set(map(type, value))
        ):
            return np.ma.stack(value)
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"the rows of {argument} have unequal lengths") from error
    # In a list, one word would turn every column into text, and one float would round large integers.
    rounded = array.dtype.kind == "f" and isinstance(value, list | tuple) and _is_large(array)
    return np.asarray(value, dtype=object) if array.dtype.kind in "US" or rounded else array


def _is_large(values: Any) -> bool:
    """Whether a column lies so far from zero that neighbouring integers would share a float."""
    return values.size > 0 and bool(np.any(np.fmin.reduce(np.abs(values)) >= 2**53))


def _to_floats(column: Any) -> Floats:
    if not isinstance(column, np.ndarray):
        kind = str(getattr(column, "dtype", getattr(column, "type", ""))).lower()
        # Categories that happen to be numbers would pass for measurements once converted.
        if kind.startswith(("categor", "enum", "dictionary")):
            raise NotNumeric("categories")
        values = np.asarray(column)
        if "int" in kind and values.dtype.kind == "f" and _is_large(values):
            # Missing values have turned the integers into floats.
            values = np.array(column.to_pylist() if hasattr(column, "to_pylist") else list(column), object)
        column = values
    if hasattr(column, "mask"):
        return np.where(column.mask, np.nan, _to_floats(column.filled(column.compressed()[:1].sum())))
    if column.ndim != 1:
        raise NotNumeric(f"an array of shape {column.shape}")
    if column.dtype.kind == "O":
        floats = np.fromiter(map(_to_float, column), np.float64, len(column))
        if _is_large(floats[finite := np.isfinite(floats)]):
            exact = [
                Fraction(item if isinstance(item, Decimal | int) else np.asarray(item).item())
                for item in column[finite]
            ]
            middle = sorted(exact)[len(exact) // 2]
            floats[finite] = [float(item - middle) for item in exact]
        return floats
    if column.dtype.kind in "iu" and column.itemsize == 8 and _is_large(column):
        # No result depends on the offset, which would take up the digits.
        middle = np.partition(column, len(column) // 2)[len(column) // 2]
        gaps = (np.maximum(column, middle) - np.minimum(column, middle)).astype(np.uint64).astype(np.float64)
        return np.asarray(np.where(column < middle, -gaps, gaps))
    if column.dtype.kind not in "biuf":
        raise NotNumeric(
            {"c": "complex numbers", "M": "dates", "m": "durations"}.get(column.dtype.kind, "text")
        )
    return np.array(column, FLOAT64) if column.dtype != FLOAT64 or not column.flags.aligned else column


def _to_float(item: Any) -> float:
    if isinstance(item, Real | Decimal | np.bool_):
        return float(item)
    if (not hasattr(item, "__len__") and is_missing(item)) or type(item).__name__ == "MaskedConstant":
        return np.nan
    raise NotNumeric(
        f"text ({item[:30]!r})" if isinstance(item, str | bytes) else f"{type(item).__name__} values"
    )
