"""The checks on a test's arguments: shapes, pairing and missing values."""

from collections.abc import Callable

import numpy as np

from lingic import _core
from lingic._data.cells import FLOAT64
from lingic._data.convert import Columns, check_indexes, joined, to_columns
from lingic._data.labels import is_category
from lingic._data.options import check_choice
from lingic._data.text import listed, plural
from lingic._data.typing import Data, Floats, Mask

Variable = list[Floats]

#: The third permutation moment divides by n (n - 1) ... (n - 5).
MIN_ROWS = 6
NAN_POLICIES = ("raise", "omit")
_NOTHING = Columns([], None)


def run_test[T](
    compute: Callable[[Variable, Variable, Variable, list[int]], T],
    x: Data,
    y: Data,
    given: Data,
    nan_policy: str,
    single: str = "",
    takes_categories: bool = False,
) -> tuple[T, int]:
    """`compute` on the checked arguments and the categories' places among their columns; and the rows used.

    `single` names the one-column sides.
    """
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    if given is None and _is_ready(x) and _is_ready(y) and len(x) == len(y) >= MIN_ROWS:
        arguments, categories = {"x": Columns([x], None), "y": Columns([y], None), "given": _NOTHING}, []
    else:
        arguments = _convert({"x": x, "y": y, "given": given}, single)
        categories = _categories(arguments, takes_categories)
    xs, ys, givens = (columns.values for columns in arguments.values())
    try:
        # Rust's first pass over a column finds any NaN, so clean data are not read twice.
        return compute(xs, ys, givens, categories), len(xs[0])
    except _core.NonFinite:
        pass
    keep = complete_rows(arguments, nan_policy)
    rows = check_rows(int(keep.sum()), " without missing values")
    xs, ys, givens = ([column[keep] for column in columns] for columns in (xs, ys, givens))
    return compute(xs, ys, givens, categories), rows


def _categories(arguments: dict[str, Columns], allowed: bool) -> list[int]:
    places, start = [], 0
    for name, columns in arguments.items():
        for place, labels in columns.labels.items():
            if is_category(labels) and name != "given" and not allowed:
                raise TypeError(
                    f"{name} holds unordered categories ({listed(labels.values, 4)}), which this test cannot "
                    "take. Use lingic.nonlinear_test, or an ordered categorical if they have an order"
                )
            if is_category(labels):
                places.append(start + place)
        start += len(columns.values)
    return places


def _is_ready(value: Data) -> bool:
    return type(value) is np.ndarray and value.dtype is FLOAT64 and value.ndim == 1 and value.flags.aligned


def _is_nested(value: Data) -> bool:
    return (
        isinstance(value, list | tuple)
        and len(value) > 0
        and hasattr(value[0], "__len__")
        and not isinstance(value[0], str)
    )


def _convert(arguments: dict[str, Data], single: str) -> dict[str, Columns]:
    converted = {
        name: Columns([value], None) if _is_ready(value) else to_columns(value, name)
        for name, value in arguments.items()
        if not _is_nested(value) and not (name == "given" and is_empty(value))
    }
    lengths = [len(columns.values[0]) for columns in converted.values() if columns.values]
    parts = list(arguments.items())
    for name, value in arguments.items():
        if not _is_nested(value):
            continue
        # A list of lists may hold rows or columns; the other arguments' length tells which.
        if len(value) != (lengths[0] if lengths else max(len(value), len(value[0]))):
            items = [(f"{name}[{position}]", item) for position, item in enumerate(value)]
            converted[name] = joined([to_columns(item, label) for label, item in items])
            parts += items
        else:
            converted[name] = to_columns(value, name)
    converted = {name: converted.get(name, _NOTHING) for name in arguments}
    for name in "xy":
        count = len(converted[name].values)
        if count == 0 or (count > 1 and name in single):
            raise ValueError(
                f"{name} must be {'one column' if name in single else 'one column or more'}; got {count}"
            )
    check_rows(common_length(converted))
    check_indexes(parts)
    return converted


def is_empty(given: Data) -> bool:
    return (
        given is None
        or (isinstance(given, list | tuple) and not given)
        or getattr(given, "shape", None) == (0,)
    )


def common_length(arguments: dict[str, Columns]) -> int:
    lengths = dict.fromkeys(
        (name, len(column)) for name, columns in arguments.items() for column in columns.values
    )
    if len({length for _, length in lengths}) > 1:
        raise ValueError(
            "unequal lengths: " + ", ".join(f"{name} has {length} rows" for name, length in lengths)
        )
    return next(iter(lengths))[1]


def check_rows(rows: int, which: str = "") -> int:
    if rows < MIN_ROWS:
        raise ValueError(f"at least {MIN_ROWS} rows{which} are needed; got {rows}")
    return rows


def complete_rows(arguments: dict[str, Columns], nan_policy: str) -> Mask:
    """Which rows have no missing value. Infinity is an error under either policy."""
    _refuse(arguments, np.isinf, "infinite", "Replace them with NaN to treat them as missing")
    if nan_policy == "raise":
        _refuse(arguments, np.isnan, "missing (NaN)", 'Pass nan_policy="omit" to drop those rows')
    keep = np.ones(common_length(arguments), dtype=np.bool_)
    for argument, columns in arguments.items():
        for column, name in zip(columns.values, columns.names or [None] * len(columns.values), strict=True):
            keep &= (present := ~np.isnan(column))
            if not present.any():
                where = "" if name is None else f" in column {name!r}"
                raise ValueError(f"{argument} has only missing values{where}")
    return keep


def _refuse(arguments: dict[str, Columns], is_bad: np.ufunc, kind: str, advice: str) -> None:
    faults = []
    for argument, (values, names, _) in arguments.items():
        counts = [int(is_bad(column).sum()) for column in values]
        if total := sum(counts):
            fault = f"{argument} has {total} {kind} {plural('value', total)}"
            if names is not None:
                bad = [name for name, count in zip(names, counts, strict=True) if count]
                fault += f" in {plural('column', len(bad))} {listed(bad)}"
            faults.append(fault)
    if faults:
        raise ValueError(f"{'; '.join(faults)}. {advice}")
