"""From one column of any type to float64, with missing values as NaN."""

from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import numpy as np

from lingic._data.labels import Labels, Unreadable, encode, from_categorical, from_text
from lingic._data.options import is_missing
from lingic._data.typing import Floats

FLOAT64 = np.dtype(np.float64)

#: What was taken from each of a column's numbers so that its floats keep their last digits. Mostly 0.
Origin = int | Fraction


def read_cells(column: Any, any_count: bool, is_identifier: bool = False) -> tuple[Floats, Labels | None]:
    """Copies only a column of another type. `any_count` lifts the limit on labels in text.

    An identifier's integers become labels if floats cannot tell them apart.
    """
    if not isinstance(column, np.ndarray):
        if is_categorical(column):
            return from_categorical(column.to_native() if hasattr(column, "to_native") else column)
        column = to_array(column)
    if column.ndim != 1:
        raise Unreadable(f"an array of shape {column.shape}")
    if column.dtype.kind in "USTO" and {str, bytes, np.str_} & set(map(type, items := column.tolist())):
        return from_text(items, any_count)
    if is_identifier and (integers := large_integers(column)):
        return encode(integers)
    return to_floats(column)[0], None


def type_name(column: Any) -> str:
    return str(getattr(column, "dtype", getattr(column, "type", ""))).lower()


def is_categorical(column: Any) -> bool:
    return type_name(column).startswith(("categor", "enum", "dictionary"))


def to_array(column: Any) -> Any:
    """An array that has rounded no integer."""
    if isinstance(column, np.ndarray):
        return column
    values = np.asarray(column)
    may_hold_integers = isinstance(column, list | tuple) or "int" in type_name(column)
    if may_hold_integers and values.dtype.kind == "f" and _has_large(values):
        # Missing values have turned the integers into floats.
        return np.array(column.to_pylist() if hasattr(column, "to_pylist") else list(column), object)
    return values


def large_integers(column: Any) -> list[int | None] | None:
    """An array's cells, if they are integers that floats would round. A missing one is None."""
    if column.dtype.kind in "iu":
        return column.tolist() if _has_large(np.ma.compressed(column).astype(FLOAT64)) else None
    if column.dtype.kind != "O":
        return None
    cells = [None if is_missing(cell) else cell for cell in column.tolist()]
    present = [cell for cell in cells if cell is not None]
    if not all(isinstance(cell, Integral) for cell in present) or not _has_large(np.array(present, FLOAT64)):
        return None
    return [None if cell is None else int(cell) for cell in cells]


def is_large(values: Any) -> bool:
    """Whether a column lies so far from zero that neighbouring integers would share a float."""
    return values.size > 0 and bool(np.any(np.fmin.reduce(np.abs(values)) >= 2**53))


def _has_large(values: Floats) -> bool:
    return bool((np.abs(values) >= 2**53).any())


def to_floats(column: Any) -> tuple[Floats, Origin]:
    """An array's numbers, less their origin."""
    if hasattr(column, "mask"):
        floats, origin = to_floats(column.filled(column.compressed()[:1].sum()))
        return np.where(column.mask, np.nan, floats), origin
    if column.dtype.kind == "O":
        floats = np.fromiter(map(_to_float, column), np.float64, len(column))
        if not is_large(floats[finite := np.isfinite(floats)]):
            return floats, 0
        exact = [
            Fraction(item if isinstance(item, Decimal | int) else np.asarray(item).item())
            for item in column[finite]
        ]
        origin = sorted(exact)[len(exact) // 2]
        floats[finite] = [float(item - origin) for item in exact]
        return floats, origin
    if column.dtype.kind in "iu" and column.itemsize == 8 and is_large(column):
        middle = np.partition(column, len(column) // 2)[len(column) // 2]
        gaps = (np.maximum(column, middle) - np.minimum(column, middle)).astype(np.uint64).astype(np.float64)
        return np.where(column < middle, -gaps, gaps), int(middle)
    if column.dtype.kind not in "biuf":
        raise Unreadable(
            {"c": "complex numbers", "M": "dates", "m": "durations"}.get(column.dtype.kind, "text")
        )
    if column.dtype != FLOAT64 or not column.flags.aligned:
        column = np.array(column, FLOAT64)
    return column, 0


def _to_float(item: Any) -> float:
    if isinstance(item, Real | Decimal | np.bool_):
        return float(item)
    if (not hasattr(item, "__len__") and is_missing(item)) or type(item).__name__ == "MaskedConstant":
        return np.nan
    raise Unreadable("dates" if hasattr(item, "isoformat") else f"{type(item).__name__} values")
