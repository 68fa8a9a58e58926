"""Slopes from a covariance matrix: by least squares, or by instrumental variables."""

from typing import NamedTuple

import numpy as np

from lingic._data.typing import Floats
from lingic._models.regression import inverse_root, invert

#: Where the instruments say nothing, this trace of least squares keeps the slopes finite.
TRACE = 1e-9


class Slopes(NamedTuple):
    #: A row for each regressor, and a column for each outcome.
    values: Floats
    #: Times its transpose, it is the slopes' covariance for one row and an error of variance 1.
    root: Floats
    #: Per regressor, its fit on the instruments, as weights on the columns. None for least squares.
    stand_ins: Floats | None

    @property
    def covariance(self) -> Floats:
        return self.root @ self.root.T


def fit_slopes(
    covariances: Floats, outcomes: list[int], regressors: list[int], instruments: Floats | None = None
) -> Slopes:
    """Two-stage least squares, where each instrument is a row of weights on the columns.

    Without instruments, the regressors are their own.
    """
    moments, stand_ins = covariances[regressors], None
    if instruments is not None:
        shared = instruments @ covariances
        first_stage = shared[:, regressors].T @ invert(shared @ instruments.T)
        moments, stand_ins = first_stage @ shared + TRACE * moments, first_stage @ instruments
    root = inverse_root(moments[:, regressors])
    return Slopes(root @ (root.T @ moments[:, outcomes]), root, stand_ins)


def wald_loss(slopes: Floats, covariance: Floats, errors: Floats) -> tuple[float, int]:
    """Wilks's statistic per row that all these slopes are zero, and its degrees of freedom.

    `covariance` is that of the slopes' rows, as in `Slopes`, and `errors` that of the outcomes' errors.
    """
    # A label that no row has adds no degree of freedom.
    scores = inverse_root(covariance).T @ slopes @ inverse_root(errors)
    return float(np.log1p(np.linalg.svdvals(scores) ** 2).sum()), scores.size
