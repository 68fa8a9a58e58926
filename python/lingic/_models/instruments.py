"""Weights that hidden causes do not bias."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from lingic._data.typing import Floats, Mask
from lingic._graphs.algorithms import Arrow, descendants
from lingic._graphs.graph import Edge
from lingic._independence.pvalues import SMALLEST
from lingic._models.linear import Linear
from lingic._models.regression import invert

#: The instruments must explain this much of a parent, on the chi-squared scale, to identify its weight.
WEAKEST = 20.0


class _Fit(NamedTuple):
    #: The covariance of a node's slopes on its parents' columns, for one row and an error of variance 1.
    of_slopes: Floats
    #: The covariance of its columns' errors.
    of_errors: Floats
    #: Per column, in the rows that were used.
    spreads: Floats
    rows: float


class _Equations(NamedTuple):
    #: Per column, its error's weights on the columns.
    weights: Floats
    #: Of each slope; infinite if it is not identified.
    variances: Floats
    #: For each node that has parents.
    fits: dict[int, _Fit]


def instrumented_errors(
    linear: Linear, order: list[int], arrows: Mask, confounded: Mask
) -> tuple[Floats, Floats]:
    """The `weights` and `variances` of the graph's equations."""
    equations = _solve(linear, order, arrows, confounded)
    return equations.weights, equations.variances


def _solve(linear: Linear, order: list[int], arrows: Mask, confounded: Mask) -> _Equations:
    """The instruments of a node are the errors of those ancestors that share no hidden cause with it."""
    reach = descendants(arrows)
    weights, variances = np.eye(len(linear.correlations)), np.zeros(linear.correlations.shape)
    fits = {}
    for node in order:
        causes = arrows[:, node].nonzero()[0].tolist()
        if not (parents := linear.expand(causes)):
            continue
        is_confounded = (confounded[node] & reach[:, node]).any()
        needed = [*causes, node]
        if is_confounded and linear.is_too_sparse_for_em(needed):
            # The instruments must come from the same rows.
            needed = sorted({node, *reach[:, node].nonzero()[0].tolist()})
        covariances, rows = linear.covariances(needed)
        own, plain = linear.columns[node], covariances[np.ix_(parents, parents)]
        moments, explained = covariances[parents], plain
        if is_confounded:
            instruments = weights[linear.expand((reach[:, node] & ~confounded[node]).nonzero()[0].tolist())]
            shared = instruments @ covariances
            moments = shared[:, parents].T @ invert(shared @ instruments.T) @ shared
            explained = moments[:, parents]
        # Where the instruments say nothing, this trace of least squares keeps the error finite.
        inverse = invert(explained + 1e-9 * plain)
        weights[np.ix_(own, parents)] = -(
            inverse @ (moments[:, own] + 1e-9 * covariances[np.ix_(parents, own)])
        ).T
        errors = weights[own] @ covariances @ weights[own].T
        fits[node] = _Fit(inverse, errors, np.sqrt(covariances.diagonal()), rows)
        is_weak = (explained is not plain) & (rows * invert(plain).diagonal() < WEAKEST * inverse.diagonal())
        variances[np.ix_(own, parents)] = np.where(
            is_weak | (rows == 0), np.inf, np.outer(errors.diagonal(), inverse.diagonal()) / max(rows, 1)
        )
    return _Equations(weights, variances, fits)


def instrumented_edges(linear: Linear, order: list[int], arrows: Mask, confounded: Mask) -> dict[Arrow, Edge]:
    sample, edges = linear.sample, {}
    equations = _solve(linear, order, arrows, confounded)
    for cause, effect in np.argwhere(arrows).tolist():
        edge = Edge(sample.names[cause], sample.names[effect])
        if len(linear.expand([cause, effect])) > 2:
            edge = replace(edge, pvalue=_joint_pvalue(linear, equations, arrows, cause, effect))
        elif 0 < (variance := equations.variances[effect, cause]) < np.inf:
            slope, spreads = float(-equations.weights[effect, cause]), equations.fits[effect].spreads
            edge = replace(
                edge,
                weight=slope * float(linear.spreads[effect] / linear.spreads[cause]),
                pvalue=float(chdtrc(1, slope**2 / variance)) + SMALLEST,
                standardized_weight=slope * float(spreads[cause] / spreads[effect]),
            )
        edges[cause, effect] = edge
    return edges


def _joint_pvalue(
    linear: Linear, equations: _Equations, arrows: Mask, cause: int, effect: int
) -> float | None:
    """Wald's test that all the slopes of a category's edge are zero."""
    causes, effects = linear.columns[cause], linear.columns[effect]
    if np.isinf(equations.variances[np.ix_(effects, causes)]).any():
        return None
    parents = linear.expand(arrows[:, effect].nonzero()[0].tolist())
    places = [parents.index(column) for column in causes]
    fit = equations.fits[effect]
    of_slopes, of_errors = fit.of_slopes[np.ix_(places, places)], fit.of_errors
    slope_precision, error_precision = invert(of_slopes), invert(of_errors)
    # These traces are ranks: a label that no row has adds no degree of freedom.
    degrees = round(np.trace(slope_precision @ of_slopes)) * round(np.trace(error_precision @ of_errors))
    if degrees == 0:
        return None
    slopes = equations.weights[np.ix_(effects, causes)]
    spare_rows = max(fit.rows - len(parents) - 1, 1)
    statistic = spare_rows * np.trace(error_precision @ slopes @ slope_precision @ slopes.T)
    return float(chdtrc(degrees, max(statistic, 0))) + SMALLEST
