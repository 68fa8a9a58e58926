"""How messages name bad cells."""

from collections.abc import Sequence

from lingic._data.feedback import warn
from lingic._data.outliers import FarCells
from lingic._data.text import counted

MOST_NAMED = 12


def described(cells: Sequence[FarCells]) -> str:
    """As in "-99 in 80 rows of 'age'"."""
    parts = []
    for own in cells[:MOST_NAMED]:
        low, high = own.values.min(), own.values.max()
        values = f"{low:g}" if low == high else f"{low:g} to {high:g}"
        parts.append(f"{values} in {counted(len(own.rows), 'row')} of {own.column!r}")
    if rest := cells[MOST_NAMED:]:
        columns = counted(len({own.column for own in rest}), "column")
        parts.append(f"and {sum(len(own.rows) for own in rest):,} more in {columns}")
    return "; ".join(parts)


def warn_far_cells(bad: Sequence[FarCells], dominant: Sequence[FarCells]) -> None:
    if bad:
        warn(
            f"these cells lie far beyond the rest of their column, and are set aside as missing: "
            f"{described(bad)}. Pass robust=False to keep them"
        )
    if dominant:
        warn(
            f"these cells lie far beyond the rest of their column, but are kept, as they are many or "
            f"another column accounts for them: {described(dominant)}. They outweigh the other rows, so "
            f"check their units. If they are errors, correct them or replace them with NaN"
        )
