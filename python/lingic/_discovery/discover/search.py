"""The order that the likelihood prefers: with lines where they fit, and otherwise with curves."""

from collections.abc import Callable, Set
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lingic import _core
from lingic._data.feedback import Progress
from lingic._data.typing import Floats
from lingic._discovery.lingam.edges import LEAST_EVIDENCE, gaussian_nodes, settled_arrows
from lingic._discovery.lingam.order import greedy_order
from lingic._discovery.lingam.search import Search, shake
from lingic._discovery.problem import Problem
from lingic._graphs.algorithms import Arrow
from lingic._models.curves import curves_of
from lingic._models.linear import Linear
from lingic._models.misfit import Misfit

#: On over twice as many rows, these find the order first. All the rows then look again at the edges that have
#: less than this evidence for each of those.
PILOT_ROWS, CLEAR_SHARE = 3000, 0.005
#: A shake with curves takes as long as a search, so only this many may fail in a row.
PATIENCE = 2
#: What settles an arrow. The choices of form and scale make evidence vary more by chance than that of lines.
CURVED_EVIDENCE = 2 * LEAST_EVIDENCE


class Found(NamedTuple):
    order: list[int]
    edges: list[_core.FittedEdge]
    misfit: Misfit
    settled: set[Arrow]
    #: Those of another order, by the same kind of equation.
    edges_of: Callable[[list[int]], list[_core.FittedEdge]]
    #: Whether lines fit; and if so, the nodes whose noise looks Gaussian.
    is_linear: bool = False
    gaussian: Set[int] = frozenset()


def search(problem: Problem, leanings: Floats, progress: Progress) -> Found:
    """An order gains ``leanings[a, b]`` by having a before b."""
    pilot = _pilot(problem)
    for own in filter(None, (pilot, problem)):
        lines = Search(own, progress)
        edges = lines.refine(partial(greedy_order, own, "lingic", "difference", progress), False, True)
        # A law for few values fits almost anything, so it can hide a curve or a spread the other way round.
        if any(own.sample.is_discrete(edge.effect) for edge in edges) or not (misfit := lines.misfit()).holds:
            break
    else:
        if lines.lean(leanings):
            edges, misfit = lines.core.edges(lines.penalty), lines.misfit()
        gaussian = gaussian_nodes(lines.gaussian_pvalues())
        settled = settled_arrows(problem, edges, misfit, gaussian)
        return Found(
            lines.core.order, edges, misfit, settled, partial(lines.keep, prune=True), True, gaussian
        )

    def curves_on(own: Problem) -> _CurvedSearch:
        return _CurvedSearch(lines if own is lines.problem else Search(own, progress), leanings)

    curves = curves_on(pilot or problem)
    found = curves.search_from(lines.core.order)
    return curves_on(problem).confirm(found.order) if pilot else found


class _CurvedSearch:
    def __init__(self, lines: Search, leanings: Floats) -> None:
        self.problem, self.progress = lines.problem, lines.progress
        curves = curves_of(self.problem.linear, lines.mechanisms, lines.roots)
        self.core = _core.Discover(curves, *lines.knowledge)
        self.core.set_prior(leanings)

    def search_from(self, order: list[int]) -> Found:
        self.core.start(order)
        found = self._climb()
        # Noise that is Gaussian on its scale gives the search no slope to follow among equivalent graphs.
        unclear = sum(0 < abs(edge.evidence) < LEAST_EVIDENCE for edge in found.edges)
        if found.misfit.holds and unclear > max(len(found.edges) / 2, 2):
            shake(self.core, PATIENCE, self.progress)
            found = self._climb()
        return found

    def confirm(self, order: list[int]) -> Found:
        """From the pilot's order, in which only the ends of unclear edges try to move."""
        least = CLEAR_SHARE * self.problem.linear.rows
        unclear = [edge for edge in self.edges_of(order) if edge.evidence < least]
        self.core.wake_only([end for edge in unclear for end in (edge.cause, edge.effect)])
        return self._climb()

    def edges_of(self, order: list[int]) -> list[_core.FittedEdge]:
        self.core.start(order)
        return self.core.edges()

    def _climb(self) -> Found:
        """Every move lowers the score, so this ends."""
        with self.progress.stage("Fitting curves", None, "move") as advance:
            while moved := self.core.sweep():
                advance(moved)
        edges = self.core.edges()
        misfit = Misfit(*self.core.misfit()).without_pairs_among(self.problem.constraints.is_root)
        settled = settled_arrows(self.problem, edges, misfit, least=CURVED_EVIDENCE)
        return Found(self.core.order, edges, misfit, settled, self.edges_of)


def _pilot(problem: Problem) -> Problem | None:
    """A few of many rows, picked by their own cells so that their order does not matter. None if they would
    miss all of a column's rare values.
    """
    linear = problem.linear
    if linear.sample.table.rows <= 2 * PILOT_ROWS:
        return None
    seeds = _core.row_seeds(linear.values)
    few = Linear.of(linear.sample.take(np.argpartition(seeds, PILOT_ROWS)[:PILOT_ROWS]))
    is_usable = all(few.spreads[own].any() for own in few.columns) and few.rows > PILOT_ROWS / 4
    return replace(problem, linear=few) if is_usable else None
