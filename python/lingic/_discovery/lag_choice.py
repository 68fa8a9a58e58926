"""The number of lags for ``lags="auto"``."""

from dataclasses import replace

import numpy as np

from lingic._data.lags import column_of
from lingic._data.reading import Reading
from lingic._data.sample import Sample, read_sample
from lingic._data.typing import Data, Floats
from lingic._models.linear import THIN_SHARE, Linear
from lingic._models.panel import correct_panel_bias
from lingic._models.regression import invert

MOST_AUTO_LAGS = 8


def _well_filled(sample: Sample) -> Sample:
    """Without nearly empty columns, whose chance correlations would pass for long lags."""
    if not sample.table.has_gaps:
        return sample
    rows = {
        name: np.isfinite(column).sum()
        for name, column in zip(sample.series.names, sample.series.columns, strict=True)
    }
    counts = np.array([rows[column_of(name)] for name in sample.names])
    return sample.select(np.flatnonzero(counts >= THIN_SHARE * counts.max()).tolist())


def choose_lags(data: Data, reading: Reading) -> int:
    """The longest lag at which the past adds something, by its strongest slope or by all together."""
    first = _well_filled(correct_panel_bias(read_sample(data, replace(reading, lags=1))))
    first_linear = Linear.of(first)
    width = len(first_linear.correlations) // 2
    length = (
        first.table.rows // len(first.reading.labels[reading.unit].values)
        if reading.unit is not None
        else first.table.rows
    )
    most = int(np.clip(min(first_linear.rows / (5 * width), length / 3), 1, MOST_AUTO_LAGS))
    sample = correct_panel_bias(read_sample(data, replace(reading, lags=most)))
    sample = sample.select([node for node, name in enumerate(sample.names) if column_of(name) in first.names])
    linear, size = Linear.of(sample), sample.size // (most + 1)
    columns = [linear.expand(list(range(step * size, (step + 1) * size))) for step in range(most + 1)]
    rows = linear.rows_for(np.arange(sample.size)[None])[0]
    for lags in range(most, 1, -1):
        # The present and the lag in question, given the lags between.
        members = [column for own in (columns[0], columns[lags], *columns[1:lags]) for column in own]
        ends: Floats = invert(invert(linear.correlations[np.ix_(members, members)])[: 2 * width, : 2 * width])
        now, cross, then = ends[:width, :width], ends[width:, :width], invert(ends[width:, width:])
        slopes, degrees = then @ cross, rows - len(members)
        noise = invert(now - cross.T @ slopes)
        # In each series' own shock, a direct effect is one slope and not a chain of them.
        # These are never divided, as the variance that collinear series leave is rounding error.
        squares = np.array([slopes, slopes @ noise]) ** 2
        variances = np.array(
            [np.outer(then.diagonal(), own.diagonal()) for own in (now - cross.T @ slopes, noise)]
        )
        is_clear = degrees * squares > 2 * np.log(200 * most * width**2) * variances.clip(1e-300)
        together = (degrees * np.trace(noise @ cross.T @ slopes) - width**2) / (2**0.5 * width)
        if is_clear.any() or together > 4 + 8 / width:
            return lags
    return 1
