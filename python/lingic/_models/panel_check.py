"""The independences of a graph in a panel.

A unit's mean holds all its shocks, so to take it out ties each row to every other. Here an error loses only
the mean of the later ones (forward orthogonal deviations), and what it is tested
against loses only the mean of its past. The two then share no shock.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from lingic._data.series import units_of
from lingic._data.typing import Floats, Indices
from lingic._independence.pvalues import SMALLEST
from lingic._models.instruments import fit_slopes
from lingic._models.linear import Linear
from lingic._models.rows import Rows

FEWEST_RANKED = 100


def deviations(values: Floats, units: Indices) -> Floats:
    """Each cell less the mean of the earlier ones of its unit, scaled to keep the variance. The rows are in
    time order and sorted by unit. A missing cell, and each unit's first, are NaN.
    """
    is_present = ~np.isnan(values)
    parts = np.stack([np.where(is_present, values, 0), is_present])
    before = parts.cumsum(axis=-1) - parts
    is_first = np.diff(units, prepend=-1) != 0
    sums, counts = before - before[..., np.flatnonzero(is_first)[is_first.cumsum() - 1]]
    counts[counts == 0] = np.nan
    return np.asarray((values - sums / counts) * np.sqrt(counts / (counts + 1)))


class Panel:
    def __init__(self, linear: Linear) -> None:
        """The sample must be as it was read, with no correction for its bias."""
        units = units_of(linear.sample.table, linear.sample.reading.unit).astype(np.int64)
        order = np.argsort(units, kind="stable")
        self.linear, self.units = linear, units[order]
        self.values = Rows.fitted(linear).standardized[:, order]
        self.backward = deviations(self.values, self.units)

    def alike_at_every_step(self, column: int) -> Floats:
        """The normal scores of its backward deviations, among the rows at the same step of their series.

        An error's shape changes along a series, as it has fewer later ones. A column that changed too would
        seem to depend on it.
        """
        steps = np.arange(len(self.units)) - np.searchsorted(self.units, self.units)
        rows = np.flatnonzero(~np.isnan(self.backward[column]))
        # With few units, neighbouring steps are ranked together.
        sizes = np.bincount(steps[rows], minlength=1)
        groups = ((sizes.cumsum() - sizes) // FEWEST_RANKED)[steps[rows]]
        scores = np.full(len(steps), np.nan)
        for own in np.split(rows[np.argsort(groups, kind="stable")], np.bincount(groups).cumsum()[:-1]):
            _, places, counts = np.unique(
                self.backward[column, own].round(9), return_inverse=True, return_counts=True
            )
            scores[own] = ndtri((counts.cumsum() - counts / 2) / max(len(own), 1))[places]
        return scores


class PanelEquation:
    """A node's forward deviations on those of its parents, with their backward ones as the instruments."""

    def __init__(self, panel: Panel, node: int, parents: list[int]) -> None:
        self.panel, own, regressors = panel, panel.linear.columns[node], panel.linear.expand(parents)
        family = panel.values[own + regressors]
        family[:, np.isnan(family).any(axis=0)] = np.nan
        forward = deviations(family[:, ::-1], panel.units[::-1])[:, ::-1]
        self.is_used = ~np.isnan(forward[0])
        columns = np.nan_to_num(np.vstack([forward, panel.backward[regressors]])[:, self.is_used])
        places = list(range(len(own), len(family)))
        slopes = fit_slopes(
            columns @ columns.T / max(columns.shape[1], 1),
            list(range(len(own))),
            places,
            np.eye(len(columns))[len(family) :],
        )
        assert slopes.stand_ins is not None
        #: Per column of the node; NaN in the rows that are not used.
        self.errors: Floats = forward[: len(own)] - slopes.values.T @ forward[len(own) :]
        self._regressors = columns[places]
        self._past_errors = panel.backward[own] - slopes.values.T @ panel.backward[regressors]
        #: Each row's pull on the slopes, for an error of 1.
        self._pulls = slopes.covariance @ slopes.stand_ins @ columns / max(columns.shape[1], 1)

    def slope_pvalue(self, other: int) -> float:
        """That another node has no slope here."""
        return self._score_test(self.panel.backward[self.panel.linear.columns[other]])

    def serial_pvalue(self) -> float:
        """That the last step's error has none."""
        last = np.roll(self._past_errors, 1, axis=1)
        last[:, np.diff(self.panel.units, prepend=-1) != 0] = np.nan
        return self._score_test(last)

    def _score_test(self, instruments: Floats) -> float:
        """The fitted slopes' error drops out of it."""
        instruments = np.nan_to_num(instruments[:, self.is_used])
        instruments -= instruments @ self._regressors.T @ self._pulls
        errors = self.errors[:, self.is_used]
        scores = instruments @ errors.T / np.sqrt(instruments**2 @ errors.T**2 + 1e-12)
        return min(1.0, 2 * scores.size * float(ndtr(-np.abs(scores).max())) + SMALLEST)
