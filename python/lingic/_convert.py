"""From whatever users hold to float64 columns, with missing values as NaN."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from lingic._typing import Data, Floats, Name

FLOAT64 = np.dtype(np.float64)


class Columns(NamedTuple):
    values: list[Floats]
    #: None for a lone column; the positions for an array.
    names: Sequence[Name] | None


class NotNumeric(Exception):
    """Carries a few words on what a column holds."""


def listed(names: Iterable[object], most: int = 12) -> str:
    shown = [repr(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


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

        if hasattr(value, "column_names"):
            # Any Arrow container, such as a record batch.
            value = narwhals.from_arrow(value, backend="pyarrow")
        value = narwhals.from_native(value, eager_only=True, pass_through=True)
        if isinstance(value, narwhals.DataFrame):
            return list(value.iter_columns()), value.columns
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
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"the rows of {argument} have unequal lengths") from error
    # One word in a nested list would turn every column into text.
    return np.asarray(value, dtype=object) if array.dtype.kind in "US" else array


def _to_floats(column: Any) -> Floats:
    if not isinstance(column, np.ndarray):
        kind = str(getattr(column, "dtype", getattr(column, "type", ""))).lower()
        # Categories that happen to be numbers would pass for measurements once converted.
        if kind.startswith(("categor", "enum", "dictionary")):
            raise NotNumeric("categories")
        column = np.asarray(column)
    if hasattr(column, "mask"):
        return np.where(column.mask, np.nan, _to_floats(column.filled(0)))
    if column.ndim != 1:
        raise NotNumeric(f"an array of shape {column.shape}")
    if column.dtype.kind == "O":
        return np.fromiter(map(_to_float, column), np.float64, len(column))
    if column.dtype.kind not in "biuf":
        raise NotNumeric(
            {"c": "complex numbers", "M": "dates", "m": "durations"}.get(column.dtype.kind, "text")
        )
    return np.array(column, FLOAT64) if column.dtype != FLOAT64 or not column.flags.aligned else column


def _to_float(item: Any) -> float:
    if isinstance(item, Real | Decimal | np.bool_):
        return float(item)
    if item is None or type(item).__name__ in ("NAType", "MaskedConstant"):
        return np.nan
    raise NotNumeric(
        f"text ({item[:30]!r})" if isinstance(item, str | bytes) else f"{type(item).__name__} values"
    )
