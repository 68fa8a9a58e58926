"""Weights that hidden causes do not bias."""

import numpy as np
from scipy.special import chdtrc

from lingic._data.reading import Sample
from lingic._data.regression import invert
from lingic._data.typing import Floats, Mask
from lingic._graphs.algorithms import Arrow, descendants
from lingic._graphs.graph import Edge
from lingic._independence.pvalues import SMALLEST

#: The instruments must explain this much of a parent, on the chi-squared scale, to identify its weight.
WEAKEST = 20.0


def instrumented_errors(
    sample: Sample, order: list[int], arrows: Mask, confounded: Mask
) -> tuple[Floats, Floats]:
    """Per column, its error's weights on the columns; and each slope's variance, infinite if it is not
    identified.

    The instruments of a node are the errors of those ancestors that share no hidden cause with it.
    """
    linear, reach = sample.linear, descendants(arrows)
    correlations = linear.correlations
    weights, variances = np.eye(len(correlations)), np.zeros(correlations.shape)
    for node in order:
        if not (parents := linear.expand(arrows[:, node].nonzero()[0].tolist())):
            continue
        own, plain = linear.columns[node], correlations[np.ix_(parents, parents)]
        moments, explained = correlations[parents], plain
        if (confounded[node] & reach[:, node]).any():
            instruments = weights[linear.expand((reach[:, node] & ~confounded[node]).nonzero()[0].tolist())]
            shared = instruments @ correlations
            moments = shared[:, parents].T @ invert(shared @ instruments.T) @ shared
            explained = moments[:, parents]
        # Where the instruments say nothing, this trace of least squares keeps the error finite.
        inverse = invert(explained + 1e-9 * plain)
        weights[np.ix_(own, parents)] = -(
            inverse @ (moments[:, own] + 1e-9 * correlations[np.ix_(parents, own)])
        ).T
        left = ((weights[own] @ correlations) * weights[own]).sum(axis=1)
        is_weak = (explained is not plain) & (
            linear.rows * invert(plain).diagonal() < WEAKEST * inverse.diagonal()
        )
        variances[np.ix_(own, parents)] = np.where(
            is_weak, np.inf, np.outer(left, inverse.diagonal()) / linear.rows
        )
    return weights, variances


def instrumented_edges(sample: Sample, order: list[int], arrows: Mask, confounded: Mask) -> dict[Arrow, Edge]:
    linear, edges = sample.linear, {}
    weights, variances = instrumented_errors(sample, order, arrows, confounded)
    for cause, effect in np.argwhere(arrows).tolist():
        edge = Edge(sample.names[cause], sample.names[effect])
        if len(linear.expand([cause, effect])) == 2 and 0 < variances[effect, cause] < np.inf:
            slope = float(-weights[effect, cause])
            pvalue = float(chdtrc(1, slope**2 / variances[effect, cause])) + SMALLEST
            edge = Edge(
                edge.cause,
                edge.effect,
                True,
                slope * float(linear.spreads[effect] / linear.spreads[cause]),
                pvalue,
                slope,
            )
        edges[cause, effect] = edge
    return edges
