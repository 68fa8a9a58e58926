"""A resample's effects without any choice of edges, so that the bootstrap's intervals cover weak ones too."""

import math
from collections import defaultdict

import numpy as np

from lingic._data.typing import Floats, Name
from lingic._graphs.algorithms import respecting
from lingic._graphs.graph import CausalGraph, Edge
from lingic._graphs.knowledge import Knowledge
from lingic._models.linear import Linear
from lingic._models.regression import invert


def has_least_squares_weights(graph: CausalGraph, linear: Linear) -> bool:
    """Whether each weight is that of its effect's regression on its parents, in these columns' units."""
    place = {name: node for node, name in enumerate(linear.sample.names)}
    into = defaultdict[Name, list[Edge]](list)
    for edge in graph.edges:
        into[edge.effect].append(edge)
    for name, edges in into.items():
        effect, columns = place[name], linear.expand([place[edge.cause] for edge in edges])
        slopes = invert(linear.correlations[np.ix_(columns, columns)]) @ linear.correlations[columns, effect]
        for edge in edges:
            if edge.weight is None:
                continue
            cause = place[edge.cause]
            expected = slopes[columns.index(cause)] * linear.spreads[effect]
            if not math.isclose(edge.weight * linear.spreads[cause], expected, rel_tol=1e-6):
                return False
    return True


def unpruned_effects(graph: CausalGraph, linear: Linear, generator: np.random.Generator) -> Floats | None:
    """The direct and the total effects among the graph's nodes, in a random causal order that it allows.

    None if the graph has no order or has hidden causes, or the rows are too few to regress each node on all
    before it.
    """
    if graph.order is None or graph.confounded or linear.rows <= 3 * np.count_nonzero(linear.spreads):
        return None
    varying = {
        name: own
        for name, own in zip(linear.sample.names, linear.columns, strict=True)
        if linear.spreads[own].any()
    }
    # The graph's order does not depend on that of the table's columns, so neither does the draw.
    names = [name for name in graph.order if name in varying]
    own_columns, position = [varying[name] for name in names], graph._positions
    places = np.array([position[name] for name in names], np.int64)
    _, forbidden, precedes, _ = (graph.knowledge or Knowledge())._constraints(names)
    shuffled = generator.permutation(len(names)).tolist()
    order = respecting(shuffled, graph._marks[np.ix_(places, places)] | precedes)
    columns = [column for node in order for column in own_columns[node]]
    owners = np.array([node for node in order for _ in own_columns[node]], np.int64)
    correlations = linear.correlations[np.ix_(columns, columns)]

    # Row i of the inverse Cholesky factor holds column i's regression on those before it.
    whitener = np.linalg.inv(np.linalg.cholesky(correlations + 1e-13 * np.eye(len(columns))))
    slopes = np.triu(-(whitener / whitener.diagonal()[:, None]).T, 1)
    first = [columns.index(own[0]) for own in own_columns]
    for node, own in enumerate(own_columns):
        # A category's indicators do not cause each other, and neither does a forbidden parent.
        if len(own) > 1 or forbidden[:, node].any():
            causes = np.flatnonzero(~forbidden[owners[: first[node]], node])
            effects = np.flatnonzero(owners == node)
            slopes[:, effects] = 0
            slopes[np.ix_(causes, effects)] = (
                invert(correlations[np.ix_(causes, causes)]) @ correlations[np.ix_(causes, effects)]
            )
    totals = np.triu(np.linalg.inv(np.eye(len(columns)) - slopes), 1)

    # A category has no single weight.
    spreads = np.array([np.nan if len(own) > 1 else linear.spreads[own[0]] for own in own_columns])
    found = np.zeros((2, len(graph.nodes), len(graph.nodes)))
    for out, matrix in zip(found, (slopes, totals), strict=True):
        of_nodes = matrix[np.ix_(first, first)]
        out[np.ix_(places, places)] = np.where(of_nodes == 0, 0, of_nodes * spreads / spreads[:, None])
    return found
