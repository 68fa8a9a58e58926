"""The whole model of a graph, tested on data."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from lingic import _core
from lingic._data.feedback import Progress
from lingic._data.options import check_number
from lingic._data.table import Table
from lingic._data.text import joined
from lingic._data.typing import Data, Floats, Mask, Name
from lingic._graphs.algorithms import descendants, topological_order
from lingic._graphs.graph import CausalGraph
from lingic._graphs.knowledge import Knowledge
from lingic._independence.base import Test
from lingic._independence.combined import Combined
from lingic._independence.kernel import Lingic
from lingic._independence.nonlinear import Nonlinear
from lingic._independence.registry import run_batch
from lingic._independence.residual import Residual
from lingic._models import normality
from lingic._models.base import sample_of
from lingic._models.check_result import GraphCheck, serial_advice
from lingic._models.instruments import instrumented_errors
from lingic._models.latents import Subsets, indicator_table
from lingic._models.linear import Linear

#: A node, another, and the p-value that they are as independent as the graph says.
Finding = tuple[int, int, float]
BATCH = 2000


def check(
    graph: CausalGraph, data: Data, alpha: float, robust: bool | None, nan_policy: str | None
) -> GraphCheck:
    alpha, sample = check_number("alpha", alpha, 0, 1), sample_of(graph, data, robust, nan_policy)
    if graph.latents:
        sample = sample.complete()
        linear = Linear.of(sample)
        found, own, errors = (
            list(_clusters(graph, linear)),
            list[Finding](),
            dict(enumerate(linear.values[: sample.size])),
        )
    else:
        structure = _Structure(graph, Linear.of(sample))
        own, errors = structure.against_parents(), structure.errors
        found = own + structure.against_others()
    names = sample.names
    failed = sorted(
        (finding for finding in found if finding[2] * len(found) <= alpha), key=lambda finding: finding[2]
    )
    by_node = defaultdict[Name, list[float]](list)
    for node, _, pvalue in own:
        by_node[names[node]].append(pvalue)
    gaussian = {
        names[node]: normality.gaussian_pvalue(error[~np.isnan(error)])
        for node, error in errors.items()
        if not sample.is_discrete(node)
    }
    places = _core.serial_columns(
        list(errors.values()), [] if graph.lags else sample.table.columns, each_alone=True
    )
    serial = [node for place, node in enumerate(errors) if place in places]
    dependent = tuple(dict.fromkeys(names[node] for node, _, pvalue in own if pvalue * len(found) <= alpha))
    advice = [serial_advice(graph.lags)] if serial else []
    # Rows that are not independent make any test fail, so they come first.
    if failed and not serial:
        advice += (
            ["A cluster may hold a column with a second cause. Try gin without it."]
            if graph.latents
            else structure.advice(failed)
        )
    return GraphCheck(
        {name: min(1.0, len(pvalues) * min(pvalues)) for name, pvalues in by_node.items()},
        gaussian,
        dependent,
        tuple(name for name, pvalue in gaussian.items() if pvalue > normality.LEVEL),
        graph.edges,
        tuple((names[node], names[other], pvalue * len(found)) for node, other, pvalue in failed),
        tuple(names[node] for node in serial),
        _core.repeated_share(sample.table.columns),
        len(found),
        tuple(advice),
    )


class _Structure:
    """A graph among observed nodes. An undirected one stands for any DAG that agrees with it."""

    def __init__(self, graph: CausalGraph, linear: Linear) -> None:
        sample = linear.sample
        self.graph, self.sample, self.linear = graph, sample, linear
        self.arrows, self.confounded = graph.to_dag()._marks, graph._pair_marks(graph.confounded)
        self.order, self.reach = topological_order(self.arrows), descendants(self.arrows)
        self.is_root = (graph.knowledge or Knowledge())._constraints(graph.nodes).is_root
        self.is_undirected = np.asarray((graph._marks & graph._marks.T).any(axis=0))
        self.varies = linear.spreads[: sample.size] > 0
        weights, variances = instrumented_errors(linear, self.order, self.arrows, self.confounded)
        #: Where the error is known, so that its independence can be asked for.
        self.is_known: Mask = self.varies & np.isfinite(variances[: sample.size]).all(axis=1)
        self.errors: dict[int, Floats] = {}
        for node in np.flatnonzero(
            self.varies & ~self.is_root & ~sample.table.categories[: sample.size]
        ).tolist():
            family = [node, *self.parents(node)]
            columns, error = linear.expand(family), np.full(sample.table.rows, np.nan)
            rows = linear.whole_rows(family)
            error[rows] = (weights[node, columns] @ linear.values[columns])[rows]
            if not np.isnan(error).all():
                self.errors[node] = error

    def parents(self, node: int) -> list[int]:
        return list(self.arrows[:, node].nonzero()[0].tolist())

    def _is_additive(self, node: int) -> bool:
        return (
            node in self.errors
            and bool(self.is_known[node])
            and not (self.sample.is_discrete(node) and self.arrows[:, node].any())
        )

    def _shares_a_cause(self, node: int) -> Mask:
        """The nodes that a hidden cause of this one reaches."""
        return np.asarray(self.confounded[node] | self.reach[self.confounded[node]].any(axis=0))

    def _against_errors(self, test: Test, pairs: list[tuple[int, int]]) -> list[Finding]:
        """Each pair is a node, whose error is tested, and a column; or if negative, the complement of a node
        with an error.
        """
        sample, size = self.sample, self.sample.size
        columns = [*sample.table.columns[:size], *self.errors.values()]
        for node in range(size):
            if self.linear.rank and not sample.table.categories[node]:
                columns[node] = np.where(np.isnan(columns[node]), np.nan, self.linear.values[node])
        labels = {node: own for node, own in sample.table.labels.items() if node < size}
        places = {node: place for place, node in enumerate(self.errors, size)}
        queries = np.reshape(
            [(other if other >= 0 else places[~other], places[node]) for node, other in pairs], (-1, 2)
        ).astype(np.int64)
        pvalues = self._run(
            test, Table(tuple(range(len(columns))), columns, labels, sample.table.has_gaps), queries
        )
        return [
            (node, max(other, ~other), pvalue) for (node, other), pvalue in zip(pairs, pvalues, strict=True)
        ]

    def _run(self, test: Test, table: Table, queries: np.ndarray) -> list[float]:
        pvalues = list[float]()
        with Progress(None).stage("Checking", len(queries), "test") as advance:
            for start in range(0, len(queries), BATCH):
                pvalues += run_batch(
                    test.with_robust(self.sample.reading.robust), table, queries[start : start + BATCH]
                ).pvalues.tolist()
                advance(len(pvalues) - start)
        return pvalues

    def against_parents(self) -> list[Finding]:
        nodes = [node for node in self.errors if self._is_additive(node) and not self.is_undirected[node]]
        pairs = [
            (node, parent)
            for node in nodes
            for parent in np.flatnonzero(self.arrows[:, node] & ~self._shares_a_cause(node)).tolist()
        ]
        return self._against_errors(Residual(), pairs)

    def against_others(self) -> list[Finding]:
        """Each pair that no edge joins is tested once, at the node that comes later."""
        by_errors, by_size = [], defaultdict[tuple[bool, int], list[list[int]]](list)
        given = list(range(self.sample.size, len(self.sample.table.names)))
        for place, node in enumerate(self.order):
            parents, tainted = self.parents(node), self._shares_a_cause(node)
            for other in self.order[:place] if self.varies[node] else ():
                if (
                    other in parents
                    or self.confounded[node, other]
                    or not self.varies[other]
                    or self.is_root[[node, other]].all()
                ):
                    continue
                if tainted[[other, *parents]].any():
                    if self._is_additive(node) and self._is_additive(other):
                        by_errors.append((node, ~other))
                elif self.is_root[node]:
                    own = [other, node, *self.parents(other), *given]
                    by_size[not self._is_additive(other), len(own)].append(own)
                else:
                    own = [node, other, *parents, *given]
                    # Without an error that adds to its causes, a node is tested given them in any shape.
                    by_size[
                        not self._is_additive(node) or bool(self.is_undirected[node] and parents), len(own)
                    ].append(own)
        found = self._against_errors(Combined(), by_errors) if by_errors else []
        for (is_curved, _), queries in by_size.items():
            pvalues = self._run(
                Nonlinear() if is_curved else Combined(), self.sample.table, np.array(queries, np.int64)
            )
            found += [(query[0], query[1], pvalue) for query, pvalue in zip(queries, pvalues, strict=True)]
        return found

    def advice(self, failed: list[Finding]) -> list[str]:
        sample, advice = self.sample, []
        curved = [
            (node, other)
            for node, other, _ in failed[:10]
            if self.arrows[other, node] and self._bends(node, other)
        ]
        if curved:
            pairs = joined(f"{sample.names[other]} -> {sample.names[node]}" for node, other in curved[:3])
            advice.append(
                f'Curved: {pairs}. Try logarithms of positive, skewed columns, or pc(test="nonlinear").'
            )
        elif any(self.arrows[other, node] for node, other, _ in failed):
            advice.append(
                "A spread that grows with a parent would look like this. Try logarithms of positive, skewed "
                "columns."
            )
        if len(curved) < min(len(failed), 10) and self.graph.confounded:
            advice.append("Even with these hidden causes, an edge may be missing or reversed.")
        elif len(curved) < min(len(failed), 10):
            advice.append(
                "A missing edge or a hidden common cause could do it too. Name any groups in given=, "
                "or try direct_lingam(hidden=True)."
            )
        return advice

    def _bends(self, node: int, parent: int) -> bool:
        """Whether a parabola in the parent explains over a twentieth of the residual."""
        error, values = self.errors[node], self.linear.values[parent].clip(-4, 4)
        rows = ~np.isnan(error)
        square = values[rows] ** 2 - values[rows] * (values[rows] ** 3).mean()
        return not self.sample.is_discrete(parent) and abs(np.corrcoef(square, error[rows])[0, 1]) > 0.22


def _clusters(graph: CausalGraph, linear: Linear) -> Iterator[Finding]:
    """GIN's condition, for each set of columns that is one larger than their latent parents."""
    sample = linear.sample
    clusters = defaultdict[frozenset[Name], list[int]](list)
    for node, name in enumerate(sample.names):
        if causes := frozenset(edge.cause for edge in graph.edges if edge.effect == name):
            clusters[causes].append(node)
    members = [node for own in clusters.values() for node in own]
    is_rounded = any(map(sample.is_discrete, members))
    subsets = Subsets(
        indicator_table(linear, members), Lingic().with_robust(sample.reading.robust), 0, is_rounded
    )
    for causes, own in clusters.items():
        for subset in islice(combinations(own, len(causes) + 1), 200 * (len(members) > 2 * len(causes))):
            yield subset[0], subset[1], min(1.0, subsets.pvalue(tuple(map(members.index, subset))))
