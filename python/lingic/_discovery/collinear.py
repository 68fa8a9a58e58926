"""Columns that others determine, which no method can give a place."""

import numpy as np

from lingic import _core
from lingic._data.lags import column_of
from lingic._data.text import listed
from lingic._data.typing import Floats, Name
from lingic._models.linear import Linear
from lingic._models.regression import negligible


class Degenerate(ValueError):
    """Columns that are constant or collinear where they must not be. Other rows might do."""


def check_collinear(linear: Linear, users_order: tuple[Name, ...]) -> None:
    size = len(linear.correlations)
    if size == 0:
        return
    strengths = np.abs(linear.correlations)
    np.fill_diagonal(strengths, 0)
    tolerance = negligible(size, linear.roundings.max())
    # With no more rows than columns, all are collinear. Only copies are refused then.
    is_tall = linear.sample.table.rows - linear.rank > size
    if strengths.max() > 1 - tolerance or (
        is_tall and _core.least_variance(linear.correlations) < 2 * tolerance
    ):
        _refuse_collinear(linear, users_order, 2 * tolerance, is_tall)


def _refuse_collinear(linear: Linear, users_order: tuple[Name, ...], tolerance: float, is_tall: bool) -> None:
    """Refuses a node that others determine in full. Two categories may share a label."""
    sample = linear.sample
    nodes = [sample.names.index(name) for name in users_order if name in sample.names]
    # The widest go first, since a category can determine a narrower node that does not determine it.
    nodes.sort(key=lambda node: -len(linear.columns[node]))
    find = _determined if is_tall else _copies
    sources = find(linear.correlations, linear.expand(nodes), tolerance)
    redundant = [node for node in nodes if all(column in sources for column in linear.columns[node])]
    if not redundant:
        return
    involved = {redundant[0]}
    for column in linear.columns[redundant[0]]:
        earlier = sources[column]
        slopes = np.linalg.solve(
            linear.correlations[np.ix_(earlier, earlier)], linear.correlations[earlier, column]
        )
        needed = set(np.compress(np.abs(slopes) > 10 * tolerance**0.5, earlier).tolist())
        involved |= {node for node in nodes if needed.intersection(linear.columns[node])}
    raise Degenerate(
        f"the columns {listed(sample.names[node] for node in nodes if node in involved)} are collinear: "
        f"one is a linear function of the others, to about six digits. Drop "
        f"{listed(dict.fromkeys(column_of(sample.names[node]) for node in redundant), 200)}, which the "
        f"other columns determine"
    )


def _determined(correlations: Floats, columns: list[int], tolerance: float) -> dict[int, list[int]]:
    """The columns that those before them determine, each with the earlier ones that are not determined."""
    # A Cholesky factor stays accurate among nearly collinear lags, where an updated inverse does not.
    factor, kept, found = np.zeros((len(columns), len(correlations))), list[int](), {}
    for column in columns:
        done = factor[: len(kept)]
        left = correlations[column] - done[:, column] @ done
        if left[column] > tolerance:
            factor[len(kept)] = left / left[column] ** 0.5
            kept.append(column)
        else:
            found[column] = kept.copy()
    return found


def _copies(correlations: Floats, columns: list[int], tolerance: float) -> dict[int, list[int]]:
    """The columns that copy one before them, each with that one."""
    found = {}
    for place, column in enumerate(columns):
        originals = np.flatnonzero(np.abs(correlations[column, columns[:place]]) > 1 - tolerance)
        if len(originals):
            found[column] = [columns[originals[0]]]
    return found
