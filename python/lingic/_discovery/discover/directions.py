"""The order that the evidence and the prior agree on, and how sure each of its arrows is."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from lingic import _core
from lingic._data.feedback import Progress
from lingic._data.typing import Floats
from lingic._discovery.discover.confidence import terms_of
from lingic._discovery.discover.constants import Constants
from lingic._discovery.discover.prior import Prior
from lingic._discovery.discover.search import search
from lingic._discovery.problem import Problem
from lingic._graphs.algorithms import Arrow, respecting
from lingic._graphs.orientation import Orientation

#: The least that a settled arrow has, and the most that one has which knowledge does not fix.
SETTLED, SUREST = 0.9, 0.999
#: A new order brings new edges, which may be unlikely in their turn.
MOST_ROUNDS = 3


class Directions(NamedTuple):
    order: list[int]
    edges: list[_core.FittedEdge]
    settled: set[Arrow]
    #: Per edge.
    confidences: Floats
    terms: Floats


def directions(problem: Problem, constants: Constants, progress: Progress) -> Directions:
    prior = Prior.of(problem.linear)
    lateness, known = prior.cues @ np.array(constants.cues), problem.constraints
    found = search(problem, prior.leanings(lateness), progress)

    def judged(order: list[int], edges: list[_core.FittedEdge]) -> Directions:
        arrows = [(edge.cause, edge.effect) for edge in edges]
        terms = terms_of(problem, edges, found, lateness)
        is_fixed = [known.fixes(*arrow) for arrow in arrows]
        settled = {arrow for arrow in arrows if arrow in found.settled or known.fixes(*arrow)}
        least = np.where([arrow in settled for arrow in arrows], SETTLED, 1 - SUREST)
        confidences = np.where(is_fixed, 1, expit(terms @ np.array(constants.terms)).clip(least, SUREST))
        return Directions(order, edges, settled, confidences, terms)

    current = judged(found.order, found.edges)
    for _ in range(MOST_ROUNDS):
        if (current.confidences >= 0.5).all() or (order := _overruled(current, problem)) == current.order:
            break
        current = judged(order, found.edges_of(order))
    return current


def _overruled(current: Directions, problem: Problem) -> list[int]:
    """Each edge gets its likelier direction, from the surest down, unless that would close a cycle."""
    precedes = problem.constraints.precedes
    chosen, before = Orientation(np.zeros_like(precedes), precedes=precedes), precedes.copy()
    for place in np.argsort(-np.abs(logit(current.confidences)).round(6), kind="stable"):
        edge = current.edges[place]
        arrow = (edge.cause, edge.effect) if current.confidences[place] >= 0.5 else (edge.effect, edge.cause)
        before[arrow] |= chosen.add(*arrow)
    return respecting(current.order, before)
