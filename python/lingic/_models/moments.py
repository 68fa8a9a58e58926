"""A resample's effects without any choice of edges, so that the bootstrap's intervals cover weak ones too."""

from typing import NamedTuple

import numpy as np

from lingic._data.typing import Floats, Name
from lingic._graphs.algorithms import respecting
from lingic._graphs.graph import CausalGraph
from lingic._graphs.knowledge import Knowledge
from lingic._models.linear import Linear
from lingic._models.regression import invert


class Moments(NamedTuple):
    names: tuple[Name, ...]
    columns: list[list[int]]
    correlations: Floats
    spreads: Floats

    @classmethod
    def of(cls, linear: Linear) -> Moments | None:
        """None if the rows are too few to regress each node on all before it."""
        return (
            cls(linear.sample.names, linear.columns, linear.correlations, linear.spreads)
            if linear.rows > 3 * len(linear.spreads)
            else None
        )

    def unpruned(self, graph: CausalGraph, generator: np.random.Generator) -> Floats:
        """The direct and the total effects among the graph's nodes, in a random causal order that it
        allows.
        """
        places = [graph.nodes.index(name) for name in self.names]
        _, forbidden, precedes, _ = (graph.knowledge or Knowledge())._constraints(self.names)
        order = respecting(
            generator.permutation(len(places)).tolist(), graph._marks[np.ix_(places, places)] | precedes
        )
        columns = [column for node in order for column in self.columns[node]]
        owners = np.array([node for node in order for _ in self.columns[node]], np.int64)
        # Row i of the inverse Cholesky factor holds column i's regression on those before it.
        whitener = np.linalg.inv(
            np.linalg.cholesky(self.correlations[np.ix_(columns, columns)] + 1e-13 * np.eye(len(columns)))
        )
        slopes = np.triu(-(whitener / whitener.diagonal()[:, None]).T, 1)
        for node, own in enumerate(self.columns):
            earlier, inside = (
                np.flatnonzero(np.isin(owners, order[: order.index(node)]))
                if len(own) > 1 or forbidden[:, node].any()
                else None,
                owners == node,
            )
            if earlier is not None:
                allowed = earlier[~forbidden[owners[earlier], node]]
                causes, slopes[:, inside] = [columns[place] for place in allowed], 0
                slopes[np.ix_(allowed, inside)] = (
                    invert(self.correlations[np.ix_(causes, causes)]) @ self.correlations[np.ix_(causes, own)]
                )
        totals = np.triu(np.linalg.inv(np.eye(len(columns)) - slopes), 1)
        first, size = [columns.index(node) for node in range(len(places))], len(graph.nodes)
        spreads = np.where([len(own) > 1 for own in self.columns], np.nan, self.spreads[: len(places)])
        found = np.zeros((2, size, size))
        for out, matrix in zip(found, (slopes, totals), strict=True):
            own_matrix = matrix[np.ix_(first, first)]
            out[np.ix_(places, places)] = np.where(
                own_matrix == 0, 0, own_matrix * spreads / spreads[:, None]
            )
        return found
