"""The order that the likelihood prefers: with lines where they fit, and otherwise with curves."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lingic import _core
from lingic._data.feedback import Progress
from lingic._data.typing import Floats
from lingic._discovery.lingam.edges import gaussian_nodes, settled_arrows
from lingic._discovery.lingam.order import greedy_order
from lingic._discovery.lingam.search import Search
from lingic._discovery.problem import Problem
from lingic._graphs.algorithms import Arrow
from lingic._models.curves import curves_of
from lingic._models.linear import Linear
from lingic._models.mechanisms import mechanisms_of
from lingic._models.misfit import Misfit

#: On over twice as many rows, these find the order first. All the rows then look again at the edges that have
#: less than this evidence for each of those.
PILOT_ROWS, CLEAR_SHARE = 3000, 0.005


class Found(NamedTuple):
    order: list[int]
    edges: list[_core.FittedEdge]
    misfit: Misfit
    settled: set[Arrow]
    #: Those of another order, by the same kind of equation.
    edges_of: Callable[[list[int]], list[_core.FittedEdge]]


def search(problem: Problem, leanings: Floats, progress: Progress) -> Found:
    """An order gains ``leanings[a, b]`` by having a before b."""
    lines = Search(problem, progress)
    edges = lines.refine(partial(greedy_order, problem, "lingic", "difference", progress), False, True)
    # A law for few values fits almost anything, so it can hide a curve or a spread the other way round.
    if any(problem.sample.is_discrete(edge.effect) for edge in edges) or not (misfit := lines.misfit()).holds:
        return _with_curves(problem, lines, leanings, progress)
    if lines.lean(leanings):
        edges, misfit = lines.core.edges(lines.penalty), lines.misfit()
    settled = settled_arrows(problem, edges, misfit, gaussian_nodes(lines.gaussian_pvalues()))
    return Found(lines.core.order, edges, misfit, settled, partial(lines.keep, prune=True))


def _with_curves(problem: Problem, lines: Search, leanings: Floats, progress: Progress) -> Found:
    def started(linear: Linear, mechanisms: _core.Mechanisms, order: list[int]) -> _core.Discover:
        core = _core.Discover(curves_of(linear, mechanisms, lines.roots), *lines.knowledge)
        core.set_prior(leanings)
        core.start(order)
        return core

    def climb(core: _core.Discover) -> None:
        """Every move lowers the score, so this ends."""
        with progress.stage("Fitting curves", None, "move") as advance:
            while moved := core.sweep():
                advance(moved)

    def edges_of(order: list[int]) -> list[_core.FittedEdge]:
        core.start(order)
        return core.edges()

    linear, order = problem.linear, lines.core.order
    if has_pilot := linear.sample.table.rows > 2 * PILOT_ROWS:
        pilot = _pilot(linear)
        climb(core := started(pilot, mechanisms_of(pilot, lines.roots), order))
        order = core.order
    core = started(linear, lines.mechanisms, order)
    if has_pilot:
        unclear = [edge for edge in core.edges() if edge.evidence < CLEAR_SHARE * linear.rows]
        core.wake_only([end for edge in unclear for end in (edge.cause, edge.effect)])
    climb(core)
    edges, is_root = core.edges(), problem.constraints.is_root
    misfit = Misfit(*core.misfit()).without(is_root[:, None] & is_root)
    return Found(core.order, edges, misfit, settled_arrows(problem, edges, misfit), edges_of)


def _pilot(linear: Linear) -> Linear:
    """A few of the rows, picked by their own cells so that their order does not matter."""
    # A category's indicators depend on how its labels sort.
    numbers = [own[0] for own in linear.columns if len(own) == 1]
    seeds = _core.row_seeds(linear.values[numbers or slice(None)])
    return Linear.of(linear.sample.take(np.argpartition(seeds, PILOT_ROWS)[:PILOT_ROWS]))
