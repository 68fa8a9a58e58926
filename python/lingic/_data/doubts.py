"""Rows that are not independent, and codes for "missing"."""

import zlib
from collections.abc import Sequence

import numpy as np

from lingic import _core
from lingic._data.feedback import warn
from lingic._data.typing import Floats

SERIAL_REMEDY = "pass lags= to direct_lingam or pc (and unit= for a panel)"
REPEATED_REMEDY = "Drop the repeats, unless each is an observation of its own"
#: A weaker correlation of each row with the next hardly moves a p-value.
LEAST_SERIAL = 0.2
LEAST_REPEATED = 0.05


def warn_serial(subject: str, series_remedy: str) -> None:
    warn(
        f"{subject} serially correlated: each row resembles the next. That does no harm if independent rows "
        "were only sorted, as by another column. Otherwise it makes p-values too small. If the rows come in "
        f"groups, name those in given=. If they are a time series, {series_remedy}"
    )


def warn_repeated() -> None:
    warn(f"many rows are repeated, which makes p-values too small. {REPEATED_REMEDY}")


def warn_code(subject: str, value: float) -> None:
    warn(
        f"{subject} has the far-out value {value:g} in too many rows to treat as an outlier. If it is a code "
        'for "missing", replace it with NaN and pass nan_policy="omit"'
    )


def repeated_share(columns: list[Floats]) -> float:
    """The share of the rows that repeat another, if that is far more than ties explain; else 0."""
    # Rows repeat no more often than they do in a few of the columns, which clears most tables quickly.
    if len(columns) < 2 or _count_distinct(columns[:6]) >= (1 - LEAST_REPEATED) * len(columns[0]):
        return 0.0
    # The core compares two halves of the columns. Their values deal them out evenly, whatever their order.
    ranked = sorted(columns, key=_variety)
    share = _core.repeated_share(ranked[::2] + ranked[1::2])
    return share if share > LEAST_REPEATED else 0.0


def _count_distinct(columns: list[Floats]) -> int:
    """Of the rows, by a hash. A collision can only lower it."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        # Adding zero makes -0.0 equal to 0.0.
        hashes ^= (column + 0.0).view(np.uint64)
        hashes ^= hashes >> np.uint64(29)
        hashes *= np.uint64(0x9E37_79B9_7F4A_7C15)
    hashes.sort()
    return 1 + int(np.count_nonzero(hashes[1:] != hashes[:-1]))


def _variety(column: Floats) -> tuple[int, int, int]:
    """How many values it has, how uneven they are, and a checksum that breaks ties."""
    counts = np.unique(column, return_counts=True)[1]
    return len(counts), int(counts @ counts), zlib.crc32(column.tobytes())


def serial_columns(columns: Sequence[Floats], sort_keys: Sequence[Floats]) -> dict[int, float]:
    """By place, the correlations with the next row that sorting by one of `sort_keys` does not explain."""
    profiles = _core.profiles(list(columns)) if len(columns) else []
    found = {place: own.serial for place, own in enumerate(profiles) if abs(own.serial) > LEAST_SERIAL}
    if found and any(map(_is_sorted, sort_keys)):
        return {place: value for place, value in found.items() if _wanders(columns[place], profiles[place])}
    return found


def _is_sorted(column: Floats) -> bool:
    """In either direction, or with each value's rows together."""
    steps = np.diff(present := column[~np.isnan(column)])
    changes = np.count_nonzero(steps)
    if changes < min(50, len(column) // 5):
        return bool(0 < changes < len(np.unique(present)))
    return bool((steps >= 0).all() or (steps <= 0).all())


def _wanders(column: Floats, profile: _core.Profile) -> bool:
    """Sorting gives independent noise around a trend, whose successive steps have the correlation -1/2."""
    steps = np.diff(column[~np.isnan(column)])
    steps = np.clip(steps, *np.quantile(steps, [0.02, 0.98]))
    is_trend = (
        profile.is_discrete or _is_sorted(column) or steps @ steps < 0.002 * len(steps) * profile.spread**2
    )
    return not is_trend and bool(steps[1:] @ steps[:-1] / (steps @ steps) > -0.45 + 4 / len(steps) ** 0.5)
