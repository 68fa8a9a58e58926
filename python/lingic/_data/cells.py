"""From one column of any type to float64, with missing values as NaN."""

from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from lingic._data.labels import Labels, Unreadable, from_categorical, from_text
from lingic._data.options import is_missing
from lingic._data.typing import Floats

FLOAT64 = np.dtype(np.float64)


def read_cells(column: Any, any_count: bool) -> tuple[Floats, Labels | None]:
    """Copies only a column of another type. `any_count` lifts the limit on labels in text."""
    if not isinstance(column, np.ndarray):
        kind = str(getattr(column, "dtype", getattr(column, "type", ""))).lower()
        if kind.startswith(("categor", "enum", "dictionary")):
            return from_categorical(column.to_native() if hasattr(column, "to_native") else column)
        values = np.asarray(column)
        if "int" in kind and values.dtype.kind == "f" and is_large(values):
            # Missing values have turned the integers into floats.
            values = np.array(column.to_pylist() if hasattr(column, "to_pylist") else list(column), object)
        column = values
    if column.ndim != 1:
        raise Unreadable(f"an array of shape {column.shape}")
    if column.dtype.kind in "USTO" and {str, bytes, np.str_} & set(map(type, items := column.tolist())):
        return from_text(items, any_count)
    return _to_floats(column), None


def is_large(values: Any) -> bool:
    """Whether a column lies so far from zero that neighbouring integers would share a float."""
    return values.size > 0 and bool(np.any(np.fmin.reduce(np.abs(values)) >= 2**53))


def _to_floats(column: Any) -> Floats:
    if hasattr(column, "mask"):
        return np.where(column.mask, np.nan, _to_floats(column.filled(column.compressed()[:1].sum())))
    if column.dtype.kind == "O":
        floats = np.fromiter(map(_to_float, column), np.float64, len(column))
        if is_large(floats[finite := np.isfinite(floats)]):
            exact = [
                Fraction(item if isinstance(item, Decimal | int) else np.asarray(item).item())
                for item in column[finite]
            ]
            middle = sorted(exact)[len(exact) // 2]
            floats[finite] = [float(item - middle) for item in exact]
        return floats
    if column.dtype.kind in "iu" and column.itemsize == 8 and is_large(column):
        # No result depends on the offset, which would take up the digits.
        middle = np.partition(column, len(column) // 2)[len(column) // 2]
        gaps = (np.maximum(column, middle) - np.minimum(column, middle)).astype(np.uint64).astype(np.float64)
        return np.asarray(np.where(column < middle, -gaps, gaps))
    if column.dtype.kind not in "biuf":
        raise Unreadable(
            {"c": "complex numbers", "M": "dates", "m": "durations"}.get(column.dtype.kind, "text")
        )
    return np.array(column, FLOAT64) if column.dtype != FLOAT64 or not column.flags.aligned else column


def _to_float(item: Any) -> float:
    if isinstance(item, Real | Decimal | np.bool_):
        return float(item)
    if (not hasattr(item, "__len__") and is_missing(item)) or type(item).__name__ == "MaskedConstant":
        return np.nan
    raise Unreadable("dates" if hasattr(item, "isoformat") else f"{type(item).__name__} values")
