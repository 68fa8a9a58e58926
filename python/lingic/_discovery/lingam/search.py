"""The search for the causal order with the best penalised likelihood."""

import math
from collections.abc import Callable

import numpy as np

from lingic import _core
from lingic._data.feedback import Progress
from lingic._discovery.problem import Problem
from lingic._graphs.algorithms import respecting
from lingic._models import normality
from lingic._models.mechanisms import mechanisms_of

#: Ordering by LiNGIC pays on up to this many nodes if the rows are few, and past this mean degree.
FEW_NODES, FEW_ROWS, DENSE = 12, 2000, 7.0
#: The mean degree that the penalty expects of a sparse graph.
SPARSE = 3.5
#: With Gaussian noise, the search is shaken until this many tries in a row have not helped.
PATIENCE = 24
REPAIRS = 3


class Search:
    def __init__(self, problem: Problem, progress: Progress) -> None:
        self.problem, self.progress, sample, linear = problem, progress, problem.sample, problem.linear
        required, forbidden, precedes, self.is_root = problem.constraints
        roots = set(np.flatnonzero(self.is_root).tolist())
        self.free = sample.size - len(roots)
        self.repairs = 0
        self.is_mixed = any(sample.is_discrete(node) for node in range(sample.size) if node not in roots)
        parents, barred, earlier = (
            _by_column(own & ~self.is_root) for own in (required, forbidden, precedes)
        )
        self.core = _core.Lingam(mechanisms_of(linear, roots), parents, barred, earlier, len(roots))
        # Each pair is a chance for a false edge, so the penalty grows with the ratio of pairs to edges.
        size = max(sample.size, 2)
        self.dense_penalty = math.log(max(linear.rows, 2) * size)
        self.penalty = max(
            self.dense_penalty, math.log(max(linear.rows, 2)) + 2.7 * math.log((size - 1) / SPARSE)
        )
        if sample.reading.lags and sample.reading.unit is not None:
            # Making up for the means of short series adds to the slopes' variance.
            inflation = 1 + min(2, 14 * linear.rank / sample.table.rows)
            self.penalty, self.dense_penalty = inflation * self.penalty, inflation * self.dense_penalty

    def start(self, order: list[int], share: float = 1.0) -> None:
        self.core.start(order, share * self.penalty)

    def refine(self, ordering: Callable[[], list[int]], is_asked_for: bool) -> None:
        """`ordering` is most of the time on a large sparse graph, and no help there."""
        sample = self.problem.sample
        is_tall = self.problem.linear.rows > 2 * sample.size
        is_small = self.free <= FEW_NODES and sample.table.rows <= FEW_ROWS
        chain = [node for node in self.problem.chain if node < sample.size]
        chain = respecting(
            sorted(chain, key=lambda node: not self.is_root[node]), self.problem.constraints.precedes
        )
        if is_asked_for or (is_small and is_tall):
            self._start_dense(ordering())
        else:
            self.start(chain)
            self.core.sweep(gaussian=True)
            if is_tall and self._is_dense():
                self.core.sweep(gaussian=True)
            if is_tall and self._is_dense():
                self._start_dense(ordering())
            else:
                self._climb(gaussian=True)
                self.repairs = REPAIRS
        if self.free > 1 and not self.is_mixed and normality.all_gaussian(self._shapes().values()):
            self._shake()
        else:
            self._climb(gaussian=False)

    def _is_dense(self) -> bool:
        return 2 * self.core.edge_count > DENSE * (2 * self.problem.sample.size - self.free)

    def _start_dense(self, order: list[int]) -> None:
        """In a dense graph some wrong order always saves a few edges, and the full penalty would prefer
        it.
        """
        self.start(order)
        share = self.core.edge_count / max(math.comb(len(order), 2), 1)
        if share > 0.15:
            self.penalty = self.dense_penalty
            self.start(order, min(1.0, max(0.2, 1.8 - 2 * share)))

    def _climb(self, gaussian: bool) -> None:
        """Every move lowers the score, so this ends."""
        self.core.wake()
        with self.progress.stage("Refining", None, "move") as advance:
            while moved := self.core.sweep(gaussian):
                advance(moved)

    def _shake(self) -> None:
        """Gaussian noise gives the search no slope to follow among equivalent graphs."""
        self._climb(gaussian=True)
        self.repairs = 0
        fewest, futile = self.core.edge_count, 0
        with self.progress.stage("Shaking", None, "try") as advance:
            for seed in range(3 * PATIENCE):
                self.core.shake(seed)
                futile, fewest = (
                    (0, self.core.edge_count) if self.core.edge_count < fewest else (futile + 1, fewest)
                )
                advance(1)
                if futile == min(PATIENCE, self.free // 2 + 1):
                    break

    def _shapes(self) -> dict[int, list[float]]:
        sample = self.problem.sample
        return {
            node: shape
            for node, shape in enumerate(self.core.shapes())
            if not self.is_root[node] and not sample.is_discrete(node)
        }

    def edges(self, prune: bool) -> list[_core.FittedEdge]:
        """Single moves can end in a tangle of wrong edges. These show by their misfit, and are turned
        round.
        """
        fitted, tried = self.core.edges(self.penalty if prune else None), set[tuple[int, int]]()
        for _ in range(self.repairs * prune):
            doubts = {(one.cause, one.effect): max(one.misfit - 3, -one.evidence / 8) for one in fitted}
            suspects = sorted(
                (pair for pair, doubt in doubts.items() if doubt > 0 and pair not in tried),
                key=lambda pair: -doubts[pair],
            )
            tried.update(suspects := suspects[: 6 + self.free // 10])
            if not self.core.turn(suspects):
                break
            fitted = self.core.edges(self.penalty)
        return fitted

    def gaussian_pvalues(self) -> dict[int, float]:
        return {node: normality.pvalue(*shape) for node, shape in self._shapes().items()}


def _by_column(matrix: np.ndarray) -> list[list[int]]:
    """For each column, the rows that are true."""
    found: list[list[int]] = [[] for _ in matrix]
    if matrix.any():
        found = [column.nonzero()[0].tolist() for column in matrix.T]
    return found
