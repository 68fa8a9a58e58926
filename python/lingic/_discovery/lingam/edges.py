"""Which of the search's directions are settled."""

from collections.abc import Set

import numpy as np

from lingic import _core
from lingic._discovery.problem import Problem
from lingic._graphs.algorithms import Arrow
from lingic._graphs.orientation import Orientation
from lingic._models import normality
from lingic._models.misfit import Misfit

#: Twice the log-likelihood ratio against the reverse direction.
LEAST_EVIDENCE = 12.0
#: What the two further parameters of a curve cost on that scale, as in AIC.
CURVE_COST = 4.0
#: Twice the log-likelihood ratio of an edge that is sure enough for Meek's rules to direct it.
STRONG = 100.0
#: A reverse fit into a column of few values can miss this share of an edge's log-likelihood. So can one where
#: the edge gains this much a row, at an R squared of 0.98, as rounding is then much of the noise.
ROUGH_SHARE, NEARLY_EXACT = 0.15, 4.0
FEWEST_ROWS = 30


def gaussian_nodes(pvalues: dict[int, float]) -> set[int]:
    """The level is strict, since each node is a chance to take Gaussian noise for something else."""
    return {node for node, pvalue in pvalues.items() if pvalue > normality.LEVEL / 20}


def settled_arrows(
    problem: Problem,
    fitted: list[_core.FittedEdge],
    misfit: Misfit,
    gaussian: Set[int] = frozenset(),
    least: float = LEAST_EVIDENCE,
) -> set[Arrow]:
    """What knowledge fixes; and where the model holds, what the evidence fixes and what follows from both."""
    arrows = {(one.cause, one.effect) for one in fitted}
    settled = {arrow for arrow in arrows if problem.constraints.fixes(*arrow)}
    if settled == arrows or not misfit.holds:
        return settled
    evidence = direction_evidence(problem, fitted, gaussian)
    settled |= {arrow for arrow, own in evidence.items() if own > least}
    # Among Gaussian noises even the edges are often wrong: paths that nearly cancel hide some.
    strong = {
        (one.cause, one.effect)
        for one in fitted
        if one.loss * one.rows > STRONG
        and one.evidence > -LEAST_EVIDENCE / 2
        and not {one.cause, one.effect} <= gaussian
    }
    if strong <= settled:
        return settled
    adjacent = np.zeros_like(problem.constraints.precedes)
    adjacent[*np.transpose(list(arrows))] = True
    implied = Orientation(adjacent | adjacent.T, settled)
    implied.orient()
    return settled | (implied.arrows & strong)


def direction_evidence(
    problem: Problem, fitted: list[_core.FittedEdge], gaussian: Set[int]
) -> dict[Arrow, float]:
    """Against the reverse, as a line or as a curve. It means nothing unless the model holds.

    A law for few values fits almost anything, so an arrow into such a node has none. Nor has a line between
    two nodes with `gaussian` noise, or a fit on a handful of rows.
    """
    return {
        (one.cause, one.effect): one.evidence - _explicable(problem, one)
        for one in fitted
        if one.rows >= FEWEST_ROWS
        and not problem.sample.is_discrete(one.effect)
        and not {one.cause, one.effect} <= gaussian
    }


def _explicable(problem: Problem, one: _core.FittedEdge) -> float:
    """The evidence that the reverse would get back, were it fitted more freely or more exactly."""
    is_rough = problem.sample.is_discrete(one.cause) or one.loss > NEARLY_EXACT
    by_rounding = ROUGH_SHARE * one.loss * one.rows if is_rough else 0
    return max(one.reverse_bend - CURVE_COST, 0) + one.parameters - 1 + by_rounding
