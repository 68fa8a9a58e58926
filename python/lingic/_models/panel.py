"""The bias of regressions on the past in a panel of short series."""

from dataclasses import replace

import numpy as np

from lingic._data.sample import Sample
from lingic._data.series import units_of
from lingic._data.typing import Floats, Indices


def correct_panel_bias(sample: Sample) -> Sample:
    """With present values on which least squares is unbiased. Only a panel with lags changes.

    The sample must have all its nodes, as it was read. Its `series` and `origin` stay as they are.
    """
    table, lags, unit = sample.table, sample.reading.lags, sample.reading.unit
    if not lags or unit is None:
        return sample
    width = sample.size // (1 + lags)
    present = [
        node for node in range(width) if not sample.is_discrete(node) and sample.profiles[node].spread > 0
    ]
    if not present:
        return sample
    nodes = [node + width * step for step in range(1 + lags) for node in present]
    values = np.array([table.columns[node] for node in nodes])
    is_whole = np.isfinite(values).all(axis=0)
    if is_whole.sum() <= 2 * len(nodes):
        return sample
    spreads = np.nanstd(values[: len(present)], axis=1)
    scaled = values[:, is_whole] / np.tile(spreads, 1 + lags)[:, None]
    units = np.unique(units_of(table, unit)[is_whole], return_inverse=True)[1]
    changes = _short_series_bias(scaled[: len(present)], scaled[len(present) :], units)
    columns = list(table.columns)
    for node, change, spread in zip(present, changes, spreads, strict=True):
        columns[node] = columns[node].copy()
        columns[node][is_whole] += spread * change
    return replace(sample, table=replace(table, columns=columns))


def _short_series_bias(present: Floats, past: Floats, units: Indices) -> Floats:
    """What to add to `present` so that regressions on `past` are right after each unit's mean is removed.

    That mean holds the unit's later shocks, which pulls a series' own lag down by about (1 + slope) / length
    (Nickell, 1981). The arrays have a row per series, and `past` has all series at lag 1, then at lag 2.
    """
    size, lengths = len(present), np.bincount(units)
    y, x = (
        part - np.array([np.bincount(units, row) / lengths for row in part])[:, units]
        for part in (present, past)
    )
    inverse = np.linalg.pinv(x @ x.T, hermitian=True)
    slopes, bias = y @ x.T @ inverse, np.zeros((size, len(past)))
    # Summed over the units: how often a shock lies this many steps before a row, per row of the unit.
    overlaps = (np.maximum(lengths - np.arange(min(int(lengths.max()), 200))[:, None], 0) / lengths).sum(
        axis=1
    )
    for _ in range(6):
        errors, step = y - (slopes - bias) @ x, np.vstack([slopes - bias, np.eye(len(past))[:-size]])
        step /= max(1, np.abs(np.linalg.eigvals(step)).max())
        response, total = np.eye(len(past), size), np.zeros((len(past), size))
        for overlap in overlaps[1:]:
            total, response = total + overlap * response, step @ response
        bias = -(errors @ errors.T / max(len(units) - len(lengths), 1)) @ total.T @ inverse
    return np.asarray(-bias @ x)
