"""A table's nodes as the core's mechanisms see them, and the edges that they fit."""

import math
from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, fdtrc

from lingic import _core
from lingic._data.typing import Floats
from lingic._graphs.algorithms import Arrow
from lingic._graphs.graph import Edge
from lingic._independence.pvalues import SMALLEST
from lingic._models.linear import Linear, raw_columns

#: The mean degree that the penalty expects of a sparse graph.
SPARSE = 3.5


class Node(NamedTuple):
    columns: list[int]
    gaps: list[int]
    #: If it is discrete: the column as it was read, and each of its columns' fit on what is given.
    values: Floats | None
    background: list[Floats]


class Equation(NamedTuple):
    """What the core needs for a node's final fit. The last two are as in `GivenTerms`."""

    node: int
    parents: list[int]
    cells: Floats
    labels: list[tuple[NDArray[np.uint32], int]]
    numbers: list[Floats]


def mechanisms_of(linear: Linear, causeless: Container[int] = ()) -> _core.Mechanisms:
    """The `causeless` nodes will never be fitted, so their values need no sorting."""
    sample, nodes = linear.sample, []
    for node, columns in enumerate(linear.columns):
        values, fits = None, []
        if sample.is_discrete(node) and (node not in causeless or len(columns) > 1):
            values = sample.table.columns[node]
            if linear.rank:
                centred = raw_columns(values, len(columns)) - linear.means[columns, None]
                fits = list(np.nan_to_num(centred * linear.scales[columns, None] - linear.values[columns]))
        nodes.append(Node(columns, linear.gaps[node].tolist(), values, fits))
    shares = linear.worth / linear.rows if linear.has_gaps else None
    return _core.Mechanisms(linear.values, linear.correlations, nodes, linear.rows, shares, linear.rank)


def edge_penalty(linear: Linear) -> float:
    """BIC's, plus more as the pairs outnumber the edges, since each pair is a chance for a false one."""
    sample, size = linear.sample, max(linear.sample.size, 2)
    penalty = math.log(max(linear.rows, 2)) + max(math.log(size), 2.7 * math.log((size - 1) / SPARSE))
    if sample.reading.lags and sample.reading.unit is not None:
        # Making up for the means of short series adds to the slopes' variance.
        penalty *= 1 + min(2, 14 * linear.rank / sample.table.rows)
    return penalty


def edge_pvalues(linear: Linear, loss: Any, parameters: Any, rows: Any, regressors: Any, by_law: Any) -> Any:
    """From twice the log-likelihood ratio per row for dropping an edge. Each may be an array.

    Least squares has an F test. A law for few values has only the chi-squared limit.
    """
    # Only `rows` with gaps still hold those that `given` used up.
    degrees = np.maximum(rows - regressors - 1 - linear.rank, 1)
    by_squares = fdtrc(parameters, degrees, np.expm1(loss) * degrees / parameters)
    return np.where(by_law, chdtrc(parameters, loss * rows), by_squares) + SMALLEST


def to_edges(linear: Linear, fitted: list[_core.FittedEdge], settled: Container[Arrow]) -> list[Edge]:
    sample = linear.sample
    names, spreads = sample.names, linear.spreads.tolist()
    loss, count, rows, regressors = np.reshape(
        [(one.loss, one.parameters, one.rows, one.regressors) for one in fitted], (-1, 4)
    ).T
    by_law = [sample.is_discrete(one.effect) for one in fitted]
    pvalues = edge_pvalues(linear, loss, count, rows, regressors, by_law)
    edges = []
    for one, pvalue in zip(fitted, pvalues.tolist(), strict=True):
        cause, effect, slope = one.cause, one.effect, None if math.isnan(one.slope) else one.slope
        weight = None if slope is None else slope * spreads[effect] / spreads[cause]
        is_settled = (cause, effect) in settled
        edges.append(
            Edge(names[cause], names[effect], True, weight, pvalue, slope, is_settled, one.is_curved)
        )
    return edges
