"""The search for the causal order with the best penalised likelihood."""

import math
from collections.abc import Callable

import numpy as np

from lingic import _core
from lingic._data.feedback import Progress
from lingic._data.typing import Floats
from lingic._discovery.problem import Problem
from lingic._graphs.algorithms import Arrow, respecting
from lingic._models import normality
from lingic._models.mechanisms import edge_penalty, mechanisms_of
from lingic._models.misfit import Misfit

#: Ordering by LiNGIC pays on up to this many nodes if the rows are few, and past this mean degree.
FEW_NODES, FEW_ROWS, DENSE = 12, 2000, 7.0
#: With Gaussian noise, the search is shaken until this many tries in a row have not helped.
PATIENCE = 24


class Search:
    def __init__(self, problem: Problem, progress: Progress) -> None:
        self.problem, self.progress, self.penalty = problem, progress, edge_penalty(problem.linear)
        *matrices, is_root = problem.constraints
        #: The nodes that have no causes, and those that may.
        self.roots, self.free = np.flatnonzero(is_root).tolist(), np.flatnonzero(~is_root).tolist()
        required, forbidden, earlier = (_by_column(matrix & ~is_root) for matrix in matrices)
        #: As the core's searches take it.
        self.knowledge = required, forbidden, earlier, len(self.roots)
        self.mechanisms = mechanisms_of(problem.linear, set(self.roots))
        self.core = _core.Lingam(self.mechanisms, *self.knowledge)

    def keep(self, order: list[int], prune: bool) -> list[_core.FittedEdge]:
        """The edges of an order as it stands."""
        self.core.start(order, self.penalty)
        return self._edges(prune)

    def refine(
        self, ordering: Callable[[], list[int]], is_asked_for: bool, prune: bool
    ) -> list[_core.FittedEdge]:
        """The edges of the best order. `ordering` gives DirectLiNGAM's, which takes most of the time on a
        large sparse graph and is no help there.
        """
        is_sparse = not is_asked_for and not self._is_small() and self._start_sparse()
        if not is_sparse:
            self._start_from(ordering())
        if self._looks_gaussian():
            self._shake()
            return self._edges(prune)
        self._climb(gaussian=False)
        edges = self._edges(prune)
        if prune and is_sparse and self.core.turn(self._suspects(edges)):
            edges = self._edges(prune)
        return edges

    def lean(self, leanings: Floats) -> bool:
        """Searches on, with ``leanings[a, b]`` gained by having a before b. Returns whether a node moved."""
        before = self.core.order
        self.core.set_prior(leanings)
        self._climb(gaussian=self._looks_gaussian())
        return self.core.order != before

    def _is_tall(self) -> bool:
        return self.problem.linear.rows > 2 * self.problem.sample.size

    def _is_small(self) -> bool:
        return len(self.free) <= FEW_NODES and self.problem.sample.table.rows <= FEW_ROWS and self._is_tall()

    def _start_sparse(self) -> bool:
        """Searches as if all noise were Gaussian, which needs no pass over the rows. It gives up, and returns
        False, if the graph is dense.
        """
        self.core.start(respecting(self.roots + self.free, self.problem.constraints.precedes), self.penalty)
        self.core.sweep(gaussian=True)
        degree = 2 * self.core.edge_count / (self.problem.sample.size + len(self.roots))
        if self._is_tall() and degree > DENSE:
            return False
        self._climb(gaussian=True)
        return True

    def _start_from(self, order: list[int]) -> None:
        """In a dense graph some wrong order always saves a few edges, so there the penalty is lowered."""
        self.core.start(order, self.penalty)
        density = self.core.edge_count / max(math.comb(len(order), 2), 1)
        if density > 0.4:
            self.core.start(order, max(0.2, 1.8 - 2 * density) * self.penalty)

    def _climb(self, gaussian: bool) -> None:
        """Every move lowers the score, so this ends."""
        self.core.wake()
        with self.progress.stage("Refining", None, "move") as advance:
            while moved := self.core.sweep(gaussian):
                advance(moved)

    def _shake(self) -> None:
        """Gaussian noise gives the search no slope to follow among equivalent graphs."""
        self._climb(gaussian=True)
        shake(self.core, min(PATIENCE, len(self.free) // 2 + 1), self.progress)

    def _looks_gaussian(self) -> bool:
        if len(self.free) < 2 or any(map(self.problem.sample.is_discrete, self.free)):
            return False
        return normality.all_gaussian(self._shapes().values())

    def _shapes(self) -> dict[int, list[float]]:
        shapes = self.core.shapes()
        return {node: shapes[node] for node in self.free if not self.problem.sample.is_discrete(node)}

    def gaussian_pvalues(self) -> dict[int, float]:
        return {node: normality.pvalue(*shape) for node, shape in self._shapes().items()}

    def misfit(self) -> Misfit:
        """Of the latest edges."""
        return Misfit(*self.core.misfit()).without_pairs_among(self.problem.constraints.is_root)

    def _edges(self, prune: bool) -> list[_core.FittedEdge]:
        return self.core.edges(self.penalty if prune else None)

    def _suspects(self, edges: list[_core.FittedEdge]) -> list[Arrow]:
        """Single moves can end in a tangle of wrong edges. These show by evidence for the other direction.
        The worst come first.
        """
        sample = self.problem.sample
        if sample.table.categories[: sample.size].any():
            # Each suspect costs a search, which categories make slow. Only continuous pairs repay that.
            edges = [edge for edge in edges if not any(map(sample.is_discrete, (edge.cause, edge.effect)))]
        suspects = sorted((edge for edge in edges if edge.evidence < 0), key=lambda edge: edge.evidence)
        return [(edge.cause, edge.effect) for edge in suspects[: 6 + len(self.free) // 10]]


def shake(core: _core.Lingam | _core.Discover, patience: int, progress: Progress) -> None:
    """Until so many tries in a row have saved no edge."""
    fewest, futile = core.edge_count, 0
    with progress.stage("Shaking", None, "try") as advance:
        for seed in range(3 * PATIENCE):
            core.shake(seed)
            futile = 0 if core.edge_count < fewest else futile + 1
            fewest = min(fewest, core.edge_count)
            advance(1)
            if futile == patience:
                break


def _by_column(matrix: np.ndarray) -> list[list[int]]:
    """For each column, the rows that are true."""
    if not matrix.any():
        return [[] for _ in matrix]
    return [column.nonzero()[0].tolist() for column in matrix.T]
