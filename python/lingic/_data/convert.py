"""From whatever users hold to float64 columns, with missing values as NaN."""

from collections.abc import Container, Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from lingic._data.cells import is_large, read_cells
from lingic._data.labels import Labels, Unreadable
from lingic._data.options import check_names
from lingic._data.text import listed
from lingic._data.typing import Data, Floats, Name


class Columns(NamedTuple):
    values: list[Floats]
    #: None for a lone column; the positions for an array.
    names: Sequence[Name] | None
    #: By place, for the columns that hold codes.
    labels: Mapping[int, Labels] = {}


def to_columns(
    value: Data,
    argument: str,
    only: Sequence[Name] | None = None,
    groups: Container[Name] = (),
    identifiers: Container[Name] = (),
) -> Columns:
    """Splits a column or a table into columns, copying only those of another type.

    With `only`, a table's other columns are left out, whatever they hold. Text may have any number
    of labels in `groups`, and in the argument "given". In `identifiers`, integers of any size stay distinct.
    """
    raw, names = split(value, argument)
    if only is not None and names is not None:
        position = {name: index for index, name in enumerate(names)}
        check_names([name for name in names if name in only], f"{argument} has {{}} column names")
        if absent := [name for name in only if name not in position]:
            raise ValueError(f"{argument} has no column {listed(absent)}; it has {listed(names)}")
        raw, names = [raw[position[name]] for name in only], only
    values, labels, faults = [], {}, []
    for place, (column, name) in enumerate(zip(raw, names or [None] * len(raw), strict=True)):
        try:
            any_count = argument.startswith("given") or name in groups
            floats, found = read_cells(column, any_count, name in identifiers)
        except Unreadable as fault:
            faults.append(f"{'it' if names is None else f'column {name!r}'} holds {fault}")
            continue
        values.append(floats)
        if found is not None:
            labels[place] = found
    if faults:
        raise TypeError(f"{argument} must be numbers or labels, but {'; '.join(faults[:12])}")
    return Columns(values, names, labels)


def joined(parts: Sequence[Columns]) -> Columns:
    """Side by side, under their places as names."""
    values, labels = list[Floats](), dict[int, Labels]()
    for part in parts:
        labels |= {len(values) + place: own for place, own in part.labels.items()}
        values += part.values
    return Columns(values, range(len(values)), labels)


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


def split(value: Data, argument: str) -> tuple[list[Any], Sequence[Name] | None]:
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
        index = ["__index_level_0__"]
        if hasattr(type(value), "column_names"):
            index += (value.schema.pandas_metadata or {}).get("index_columns", [])
            value = arrow_table(value)
        if hasattr(type(value), "compute") or isinstance(
            value := narwhals.from_native(value, pass_through=True), narwhals.LazyFrame
        ):
            raise TypeError(f"{argument} is a lazy frame. Pass the result of its .compute() or .collect()")
        if isinstance(value, narwhals.DataFrame):
            kept = [column for column in value.iter_columns() if column.name not in index]
            names = [column.name for column in kept]
            if value.implementation.is_pyarrow():
                # narwhals converts these to NumPy by a call that older versions of pyarrow lack.
                return [column.to_native() for column in kept], names
            return kept, names
        if hasattr(value, "type"):
            return [value], None
    if isinstance(value, str) or (
        isinstance(value, list) and 0 < len(value) < 6 and all(isinstance(item, str) for item in value)
    ):
        raise TypeError(f"{argument} must be a column, not text. For names, pass data[{value!r}]")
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
    rounded = array.dtype.kind == "f" and isinstance(value, list | tuple) and is_large(array)
    return np.asarray(value, dtype=object) if array.dtype.kind in "US" or rounded else array


def arrow_table(value: Any) -> Any:
    """Of a table or a record batch. pyarrow 22 can crash when it exports text as a stream."""
    import pyarrow

    return pyarrow.Table.from_arrays(value.columns, schema=value.schema)
