"""The independences that a graph among observed nodes implies, each put to a test."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from lingic import _core
from lingic._data.feedback import Progress
from lingic._data.sample import Sample
from lingic._data.table import Table
from lingic._data.typing import Floats, Mask
from lingic._graphs.graph import CausalGraph
from lingic._graphs.knowledge import Knowledge
from lingic._independence.base import Test
from lingic._independence.combined import Combined
from lingic._independence.nonlinear import Nonlinear
from lingic._independence.pvalues import SMALLEST
from lingic._independence.registry import run_batch
from lingic._independence.residual import Residual
from lingic._models.equations import Equations
from lingic._models.linear import Linear
from lingic._models.misfit import Misfit
from lingic._models.noises import misfit_of
from lingic._models.panel_check import Panel, PanelEquation
from lingic._models.rows import Rows

BATCH = 2000
MOST_LABELS = 20
#: A discrete node's link is no part of the graph's claim. A wrong one lets a curve add up to this share of
#: what the parents explain.
LINK_SHARE = 0.08
SERIAL_LEVEL = 1e-3

Pair = tuple[int, int]


class Finding(NamedTuple):
    """The p-value that two nodes are as independent as the graph says."""

    node: int
    other: int
    pvalue: float


def serial_nodes(sample: Sample, errors: dict[int, Floats]) -> list[int]:
    """Those whose error resembles that of the next row."""
    sort_keys = [] if sample.reading.lags else sample.table.columns
    places = _core.serial_columns(list(errors.values()), sort_keys, each_alone=True)
    return [node for place, node in enumerate(errors) if place in places]


class Implications:
    """An undirected graph stands for any DAG that agrees with it."""

    def __init__(self, graph: CausalGraph, linear: Linear) -> None:
        self.linear, self.sample, self.equations = linear, linear.sample, Equations.of(graph, linear)
        self.is_root = (graph.knowledge or Knowledge())._constraints(graph.nodes).is_root
        self._undirected = graph._marks & graph._marks.T
        self.is_undirected: Mask = np.logical_or.reduce(self._undirected, axis=0)
        self.varies = [bool(linear.spreads[columns].any()) for columns in linear.columns]
        self.rows = Rows.fitted(linear)
        #: The noise of the nodes that have any, and are no category.
        self.errors: dict[int, Floats] = {}
        for node in range(self.sample.size):
            if self.varies[node] and not self.is_root[node] and not self.sample.table.categories[node]:
                error = self._error(node)
                if not np.isnan(error).all():
                    self.errors[node] = error

    def _error(self, node: int) -> Floats:
        return self.rows.residuals(self.equations, node)

    def is_additive(self, node: int) -> bool:
        """Whether it is the sum of its parents' effects and an error that is known."""
        has_levels = self.sample.is_discrete(node) and bool(self.equations.parents[node])
        if node not in self.errors or has_levels or not self.equations.is_known(node):
            return False
        return self.sample.is_discrete(node) or self.equations.mechanism(node).is_additive

    def _tainted(self, node: int) -> Mask:
        """The nodes that a hidden cause of this one reaches."""
        partners = self.equations.confounded[node]
        return np.asarray(partners | self.equations.reach[partners].any(axis=0))

    def _parent_pairs(self) -> Iterator[Pair]:
        """Each node with the parents that its noise must be independent of."""
        for node, parents in enumerate(self.equations.parents):
            if self.varies[node] and self.equations.is_known(node) and not self.is_undirected[node]:
                tainted = self._tainted(node)
                yield from (
                    (node, parent) for parent in parents if self.varies[parent] and not tainted[parent]
                )

    def _other_pairs(self) -> Iterator[tuple[int, int, bool]]:
        """Each pair that no edge joins, the later node first, and whether a hidden cause links them."""
        equations = self.equations
        order = [node for node in equations.order if self.varies[node]]
        for place, node in enumerate(order):
            tainted, is_joined = self._tainted(node), equations.arrows[:, node] | equations.confounded[node]
            has_tainted_parent = tainted[equations.parents[node]].any()
            for other in order[:place]:
                if not is_joined[other] and not (self.is_root[node] and self.is_root[other]):
                    yield node, other, bool(has_tainted_parent or tainted[other])

    def against_parents(self) -> list[Finding]:
        by_errors, by_curves = [], defaultdict[int, list[int]](list)
        for node, parent in self._parent_pairs():
            if node in self.errors and self.equations.is_continuous(node):
                by_errors.append((node, parent))
            elif self._can_bend(parent) and (node in self.errors or self.sample.table.categories[node]):
                by_curves[node].append(parent)
        found = self._against_columns(Residual(), by_errors, self._columns())
        return found + [one for node, parents in by_curves.items() for one in self._curves(node, parents)]

    def _can_bend(self, parent: int) -> bool:
        cells = self.sample.table.columns[parent]
        is_between = (cells > np.nanmin(cells)) & (cells < np.nanmax(cells))
        return not self.sample.table.categories[parent] and bool(is_between.any())

    def _curves(self, node: int, parents: list[int]) -> Iterator[Finding]:
        """Likelihood ratio tests of a discrete node's lines. Its noise is too rough for `Residual`."""
        explained, gains, parameters = self.equations.bends(node, parents)
        for parent, added in zip(parents, gains, strict=True):
            beyond_link = max(0.0, added**0.5 - (LINK_SHARE * explained) ** 0.5) ** 2
            yield Finding(node, parent, float(chdtrc(parameters, beyond_link)) + SMALLEST)

    def against_others(self) -> list[Finding]:
        by_errors, by_shape = [], defaultdict[tuple[bool, int], list[list[int]]](list)
        given, parents = range(self.sample.size, len(self.sample.table.names)), self.equations.parents
        for node, other, is_tainted in self._other_pairs():
            if is_tainted:
                if self.is_additive(node) and self.is_additive(other):
                    by_errors.append((node, other))
                continue
            if self.is_root[node]:
                node, other = other, node
            query = [node, other, *parents[node], *given]
            # Without an error that adds to its causes, a node is tested given them in any shape.
            is_curved = not self.is_additive(node) or bool(self.is_undirected[node] and parents[node])
            by_shape[is_curved, len(query)].append(query)
        found = self._against_columns(
            Combined(), by_errors, {node: [own] for node, own in self.errors.items()}
        )
        for (is_curved, _), queries in by_shape.items():
            pvalues = self._run(Nonlinear() if is_curved else Combined(), self.sample.table, queries)
            found += [
                Finding(query[0], query[1], pvalue) for query, pvalue in zip(queries, pvalues, strict=True)
            ]
        return found

    def serial(self) -> list[int]:
        return serial_nodes(self.sample, self.errors)

    def misfit(self) -> Misfit:
        return misfit_of(self.equations, self.is_root, self._undirected)

    def _columns(self) -> dict[int, list[Floats]]:
        """The nodes, less what is given. A category has the indicators of its commonest labels."""
        table, columns = self.sample.table, {}
        for node in range(self.sample.size):
            columns[node] = [self.rows.standardized[node]]
            if table.categories[node]:
                cells = table.columns[node]
                codes, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
                commonest = codes[np.argsort(-counts, kind="stable")[:MOST_LABELS]]
                columns[node] = [np.where(np.isnan(cells), np.nan, cells == code) for code in commonest]
        return columns

    def _against_columns(
        self, test: Test, pairs: list[Pair], columns: dict[int, list[Floats]]
    ) -> list[Finding]:
        """Tests the first node's error against each of the second node's columns."""
        if not pairs:
            return []
        values, of_errors, of_columns = list(self.errors.values()), list(self.errors), {}
        for node, own in columns.items():
            of_columns[node] = range(len(values), len(values) + len(own))
            values += own
        table = Table(tuple(range(len(values))), values, has_gaps=not _core.is_finite(values))
        queries = [[place, of_errors.index(node)] for node, other in pairs for place in of_columns[other]]
        pvalues, found = iter(self._run(test, table, queries)), []
        for node, other in pairs:
            count = len(of_columns[other])
            found.append(Finding(node, other, min(1.0, count * min(islice(pvalues, count)))))
        return found

    def _run(self, test: Test, table: Table, queries: list[list[int]]) -> list[float]:
        test, pvalues = test.with_robust(self.sample.reading.robust), list[float]()
        with Progress(None).stage("Checking", len(queries), "test") as advance:
            for start in range(0, len(queries), BATCH):
                pvalues += run_batch(
                    test, table, np.array(queries[start : start + BATCH], np.int64)
                ).pvalues.tolist()
                advance(len(pvalues) - start)
        return pvalues


class PanelImplications(Implications):
    """Each node's slopes on the others are tested, and an additive node's noise for any other dependence."""

    def __init__(self, graph: CausalGraph, linear: Linear) -> None:
        self.panel = Panel(linear)
        self._fits: dict[int, PanelEquation] = {}
        super().__init__(graph, linear)

    def _fit(self, node: int) -> PanelEquation:
        if node not in self._fits:
            self._fits[node] = PanelEquation(self.panel, node, self.equations.parents[node])
        return self._fits[node]

    def _error(self, node: int) -> Floats:
        return np.asarray(self._fit(node).errors[0])

    def serial(self) -> list[int]:
        """Short series give rough slopes, whose error makes the residuals look serial too."""
        return [node for node in super().serial() if self._fit(node).serial_pvalue() < SERIAL_LEVEL]

    def misfit(self) -> Misfit:
        """Of the forward deviations of the additive nodes' errors, and the backward ones of the roots."""
        noises = [np.zeros(0)] * self.sample.size
        for node in range(self.sample.size):
            if self.is_root[node] and not self.sample.table.categories[node]:
                noises[node] = self.panel.alike_at_every_step(node)
            elif self.is_additive(node) and not self.equations.is_instrumented[node]:
                noises[node] = self.errors[node]
        return misfit_of(self.equations, self.is_root, self._undirected, noises)

    def _by_shape(self, pairs: list[Pair]) -> list[Finding]:
        is_category, is_instrumented = self.sample.table.categories, self.equations.is_instrumented
        pairs = [
            (node, other)
            for node, other in pairs
            if self.is_additive(node)
            and not (is_category[other] or is_instrumented[node] or self.is_undirected[node])
        ]
        columns = {other: [self.panel.alike_at_every_step(other)] for other in {other for _, other in pairs}}
        return self._against_columns(Residual(), pairs, columns)

    def against_parents(self) -> list[Finding]:
        return self._by_shape(list(self._parent_pairs()))

    def against_others(self) -> list[Finding]:
        pairs = [
            (other, node) if self.is_root[node] else (node, other)
            for node, other, is_tainted in self._other_pairs()
            if not is_tainted
        ]
        by_slope = [Finding(node, other, self._fit(node).slope_pvalue(other)) for node, other in pairs]
        return by_slope + self._by_shape(pairs)
