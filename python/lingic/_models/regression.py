"""Least squares on standardised variables, one to a row."""

from typing import NamedTuple

import numpy as np

from lingic import _core
from lingic._data.typing import Floats


class Regression(NamedTuple):
    slopes: Floats
    #: The inverse of the regressors' correlations.
    inverse: Floats
    residual: Floats


def negligible(size: int, rounding: float) -> float:
    """The variance under which a combination of `size` variables is only rounding error."""
    return _core.negligible_variance(rounding) + 1e-13 + 2e-15 * size


def inverse_root(correlations: Floats, rounding: float = 0.0) -> Floats:
    """Times its transpose it is the inverse. It has a column for each direction that has any variance."""
    values, vectors = np.linalg.eigh(correlations)
    varies = values > negligible(len(values), rounding)
    return np.asarray(vectors[:, varies] / np.sqrt(values[varies]))


def invert(correlations: Floats, rounding: float = 0.0) -> Floats:
    """Leaves out the directions in which the variables do not vary."""
    root = inverse_root(correlations, rounding)
    return root @ root.T


def regress(y: Floats, xs: Floats, rounding: float = 0.0) -> Regression:
    """The residual is exactly zero if `xs` determine y."""
    inverse = invert(xs @ xs.T / (len(y) - 1), rounding)
    slopes = inverse @ (xs @ y) / (len(y) - 1)
    residual = y - slopes @ xs
    if residual @ residual <= len(y) * negligible(0, rounding):
        residual[:] = 0
    return Regression(slopes, inverse, residual)
