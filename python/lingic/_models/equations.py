"""Each node's equation in a given graph: its slopes, its mechanism and its edges."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from lingic import _core
from lingic._data.lags import Lag
from lingic._data.typing import Floats, Mask
from lingic._graphs.algorithms import Arrow, descendants, topological_order
from lingic._graphs.graph import CausalGraph, Edge
from lingic._models.curves import curves_of
from lingic._models.given import GivenTerms
from lingic._models.instruments import Slopes, fit_slopes, wald_loss
from lingic._models.linear import Linear
from lingic._models.mechanisms import Equation, edge_pvalues, mechanisms_of, to_edges
from lingic._models.misfit import Misfit
from lingic._models.regression import invert, negligible

#: The instruments must explain this much of a parent, on the chi-squared scale, to identify its weight.
WEAKEST = 20.0

type Curving = Literal["never", "misfit", "always"]


class _Fit(NamedTuple):
    #: The parents' columns.
    regressors: list[int]
    slopes: Slopes
    #: Per regressor, whether the rows or the instruments leave its slope open.
    is_open: Mask
    #: The covariance of the errors of the node's columns.
    errors: Floats
    #: Per column of the table, in the rows that were used.
    spreads: Floats
    rows: float


class IndexSlopes(NamedTuple):
    """A mechanism's. An additive one has none on what is given, as that is out of all the columns already."""

    given: Floats
    shapes: Floats
    lines: Floats


class Equations:
    """The slopes are least squares'. Where a node shares a hidden cause with an ancestor, the errors of its
    other ancestors are its instruments.

    A node gets curves, a changing spread or another scale as its data call for them: if `curves` is
    "always", or if it is "misfit" and lines leave some. Hidden causes allow only lines.
    """

    def __init__(self, linear: Linear, arrows: Mask, confounded: Mask, curves: Curving = "never") -> None:
        self._curving = "never" if confounded.any() else curves
        self._curved: dict[int, _core.CurvedEquation | None] = {}
        self.linear, self.arrows, self.confounded = linear, arrows, confounded
        self.order, self.reach = topological_order(arrows), descendants(arrows)
        self.parents: list[list[int]] = [column.nonzero()[0].tolist() for column in arrows.T]
        self.is_instrumented: Mask = np.logical_or.reduce(confounded & self.reach, axis=0)
        #: Per column, its error's weights on the columns.
        self._weights = np.eye(len(linear.correlations))
        self._fits: dict[int, _Fit] = {}
        self._slopes: dict[int, IndexSlopes] = {}
        self._mechanisms: dict[int, _core.Mechanism] = {}
        for node in self.order:
            if self.parents[node]:
                self._fits[node] = self._fit(node)

    @classmethod
    def of(cls, graph: CausalGraph, linear: Linear, *, as_claimed: bool = True) -> Equations:
        """An undirected graph stands for any DAG that agrees with it.

        Only `discover`'s graphs, and those with a curved edge, claim more than lines.
        """
        if any(edge.curved for edge in graph.edges):
            curves: Curving = "always"
        elif not as_claimed or any(edge.confidence is not None for edge in graph.edges):
            curves = "misfit"
        else:
            curves = "never"
        return cls(linear, graph.to_dag()._marks, graph._pair_marks(graph.confounded), curves)

    def _fit(self, node: int) -> _Fit:
        """Its ancestors must have been fitted."""
        linear, needed, instruments = self.linear, [*self.parents[node], node], None
        own, regressors = linear.columns[node], linear.expand(self.parents[node])
        if self.is_instrumented[node]:
            ancestors = self.reach[:, node]
            instruments = self._weights[
                linear.expand((ancestors & ~self.confounded[node]).nonzero()[0].tolist())
            ]
            if linear.is_too_sparse_for_em(needed):
                # The instruments must come from the same rows.
                needed = sorted([node, *ancestors.nonzero()[0].tolist()])
        covariances, rows = linear.covariances(needed)
        slopes = fit_slopes(covariances, own, regressors, instruments)
        self._weights[np.ix_(own, regressors)] = -slopes.values.T
        errors = self._weights[own] @ covariances @ self._weights[own].T
        is_open = np.full(len(regressors), rows == 0)
        if instruments is not None:
            plain = invert(covariances[np.ix_(regressors, regressors)]).diagonal()
            is_open |= rows * plain < WEAKEST * slopes.covariance.diagonal()
        return _Fit(regressors, slopes, is_open, errors, np.sqrt(covariances.diagonal()), rows)

    def is_known(self, node: int) -> bool:
        """Whether the data identify its mechanism. No law for few values allows for a hidden cause."""
        is_biased = self.is_instrumented[node] and self.linear.sample.is_discrete(node)
        return not is_biased and not self.has_open_slope(node)

    def has_open_slope(self, node: int) -> bool:
        return node in self._fits and bool(self._fits[node].is_open.any())

    @cached_property
    def core(self) -> _core.Mechanisms:
        return mechanisms_of(self.linear)

    @cached_property
    def curves(self) -> _core.Curves | None:
        is_past = np.array([isinstance(name, Lag) for name in self.linear.sample.names])
        if self._curving == "never" or (
            self._curving == "misfit"
            and Misfit(*self.core.misfit(self.parents)).without_pairs_among(is_past).holds
        ):
            return None
        return curves_of(self.linear, self.core, np.flatnonzero(~self.arrows.any(axis=0)).tolist())

    def curved(self, node: int) -> _core.CurvedEquation | None:
        """None where lines will do. A count keeps its own law, whose link is a curve already."""
        if node not in self._curved:
            self._curved[node] = None
            if (
                self.parents[node]
                and self.linear.spreads[node]
                and self.curves
                and self._has_distinct_parents(node)
            ):
                found = self.curves.equation(node, self.parents[node])
                if found and (self.linear.sample.is_discrete(node) or self._fit_law(node).is_additive):
                    self._curved[node] = found
        return self._curved[node]

    def _has_distinct_parents(self, node: int) -> bool:
        """Whether the rows tell their lines apart. If not, they would tell curves apart by rounding alone."""
        numbers = [parent for parent in self.parents[node] if len(self.linear.columns[parent]) == 1]
        among = self.linear.correlations[np.ix_(numbers, numbers)]
        is_collinear = len(numbers) > 1 and _core.least_variance(among) < negligible(len(numbers), 0)
        return not is_collinear and not self.has_open_slope(node)

    def is_continuous(self, node: int) -> bool:
        """Whether each row has just one noise that gives its value."""
        curved = self.curved(node)
        return self.mechanism(node).is_additive or bool(curved and curved.mechanism)

    def mechanism(self, node: int) -> _core.Mechanism:
        if node not in self._mechanisms:
            curved = self.curved(node)
            self._mechanisms[node] = (curved and curved.mechanism) or self._fit_law(node)
        return self._mechanisms[node]

    def _fit_law(self, node: int) -> _core.Mechanism:
        slopes = self._fits[node].slopes.values[:, -1].tolist() if node in self._fits else []
        return self.core.mechanism(self._equation(node), slopes)

    def slopes(self, node: int) -> IndexSlopes:
        if node not in self._slopes:
            self._slopes[node] = self._split_slopes(node)
        return self._slopes[node]

    def _split_slopes(self, node: int) -> IndexSlopes:
        mechanism, curved = self.mechanism(node), self.curved(node)
        slopes, lines = mechanism.slopes, len(self.linear.expand(self.parents[node]))
        if curved and curved.mechanism:
            # What is given and the constant make up the rest of the mean. They leave the spread alone.
            rest = curved.means - slopes[:, 0] @ self.shapes(node, self.linear.sample.table.columns)
            weights = self.given.weights_for(rest)
            return IndexSlopes(np.column_stack([weights, 0 * weights]), slopes, np.zeros((lines, 2)))
        last = len(slopes) - lines
        first = last - len(curved.shapes.owners) if curved and not mechanism.is_additive else last
        return IndexSlopes(slopes[:first], slopes[first:last], slopes[last:])

    def shapes(self, node: int, cells: Sequence[Floats] | Mapping[int, Floats]) -> Floats:
        """The regressors of its curves, one to a row, from each parent's `cells`."""
        if not (curved := self.curved(node)):
            return np.zeros((0, 0))
        return np.array(curved.shapes.regressors({parent: cells[parent] for parent in self.parents[node]}))

    def bends(self, node: int, parents: list[int]) -> tuple[float, list[float], int]:
        """See the core's `Equation::bends`."""
        return self.core.bends(self._equation(node), parents)

    @cached_property
    def given(self) -> GivenTerms:
        return GivenTerms.fitted(self.linear)

    def _equation(self, node: int) -> Equation:
        cells = self.linear.sample.table.columns[node]
        if self.is_instrumented[node] and not self.linear.sample.is_discrete(node):
            # Only the additive law can use the instruments' slopes, so it must not pass for a count.
            cells = self.linear.values[node]
        numbers = [*self.given.numbers, *self.shapes(node, self.linear.sample.table.columns)]
        return Equation(node, self.parents[node], cells, self.given.labels, numbers)

    def edges_into(self, node: int) -> dict[Arrow, Edge]:
        if node not in self._fits:
            return {}
        if (curved := self.curved(node)) and any(edge.is_curved for edge in curved.edges):
            arrows = [(parent, node) for parent in self.parents[node]]
            return dict(zip(arrows, to_edges(self.linear, curved.edges, arrows), strict=True))
        linear, fit, edges = self.linear, self._fits[node], {}
        names, pvalues = linear.sample.names, self._pvalues(node)
        for parent, pvalue in zip(self.parents[node], pvalues, strict=True):
            weight = standardized = None
            if pvalue is not None and len(linear.expand([parent, node])) == 2:
                slope = float(fit.slopes.values[fit.regressors.index(parent), 0])
                weight = slope * float(linear.spreads[node] / linear.spreads[parent])
                standardized = slope * float(fit.spreads[parent] / fit.spreads[node])
            edges[parent, node] = Edge(names[parent], names[node], True, weight, pvalue, standardized)
        return edges

    def _pvalues(self, node: int) -> list[float | None]:
        """Per parent. It is None where the slopes are open, or either end is constant."""
        linear, fit, pvalues = self.linear, self._fits[node], list[float | None]()
        covariance, by_law = fit.slopes.covariance, {}
        if linear.sample.is_discrete(node) and not self.is_instrumented[node]:
            by_law = {edge.cause: edge for edge in self.core.edges(node, self.parents[node])}
        for parent in self.parents[node]:
            places = [fit.regressors.index(column) for column in linear.columns[parent]]
            loss, parameters = wald_loss(
                fit.slopes.values[places], covariance[np.ix_(places, places)], fit.errors
            )
            if parameters == 0 or fit.is_open[places].any():
                pvalues.append(None)
                continue
            # `edge_pvalues` takes off those that `given` used up.
            rows = fit.rows + linear.rank
            if parent in by_law:
                loss, rows = by_law[parent].loss, by_law[parent].rows
            pvalues.append(
                float(edge_pvalues(linear, loss, parameters, rows, len(fit.regressors), bool(by_law)))
            )
        return pvalues
