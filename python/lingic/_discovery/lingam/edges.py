"""From the search's fits to edges, and which of their directions are settled."""

import numpy as np

from lingic import _core
from lingic._discovery.problem import Problem
from lingic._graphs.graph import Edge
from lingic._graphs.orientation import Orientation
from lingic._models.mechanisms import edge_pvalues

#: Twice the log-likelihood ratio against the reverse direction.
LEAST_EVIDENCE = 12.0
#: Evidence means nothing where the model does not fit. This normal score is a p-value of 0.005.
MOST_MISFIT = 2.6
#: A curve can pass for a line the other way round. An only edge has no others to give it away: p = 0.1.
MOST_MISFIT_ALONE = 1.28
GROSS_MISFIT = 3.5
#: Twice the log-likelihood ratio of an edge that is sure enough to make a collider.
STRONG = 100.0


def to_edges(problem: Problem, fitted: list[_core.FittedEdge], gaussian: set[int]) -> list[Edge]:
    sample, settled = problem.sample, _settled(problem, fitted, gaussian)
    names, spreads = sample.names, problem.linear.spreads.tolist()
    loss, count, rows, regressors = np.reshape(
        [(one.loss, one.parameters, one.rows, one.regressors) for one in fitted], (-1, 4)
    ).T
    by_law = [sample.is_discrete(one.effect) for one in fitted]
    pvalues = edge_pvalues(problem.linear, loss, count, rows, regressors, by_law)
    edges = []
    for one, pvalue in zip(fitted, pvalues.tolist(), strict=True):
        cause, effect, slope = one.cause, one.effect, None if one.parameters > 1 else one.slope
        weight = None if slope is None else slope * spreads[effect] / spreads[cause]
        edges.append(
            Edge(names[cause], names[effect], True, weight, pvalue, slope, (cause, effect) in settled)
        )
    return edges


def _settled(problem: Problem, fitted: list[_core.FittedEdge], gaussian: set[int]) -> set[tuple[int, int]]:
    """What knowledge or the noise's shape fixes, and what follows from that and from strong colliders."""
    _, forbidden, precedes, _ = problem.constraints
    by_pair = {(one.cause, one.effect): one for one in fitted}
    known = {pair for pair in by_pair if precedes[pair] or forbidden[pair[::-1]]}
    tested = [one.misfit for one in fitted if one.misfit]
    if sum(misfit > GROSS_MISFIT for misfit in tested) > max(1, len(tested) / 6):
        # The model fails as a whole, so an edge that happens to pass says nothing either.
        return known
    most = MOST_MISFIT if len(tested) > 1 else MOST_MISFIT_ALONE
    # Among Gaussian residuals even a collider is often wrong: paths that nearly cancel fake one.
    fitting = {
        pair
        for pair, one in by_pair.items()
        if one.misfit < most and one.evidence > -LEAST_EVIDENCE / 2 and not gaussian.issuperset(pair)
    }
    # A fit of many parameters is found less exactly.
    sure = known | {
        pair for pair in fitting if by_pair[pair].evidence > LEAST_EVIDENCE + by_pair[pair].parameters - 1
    }
    if fitting <= sure or not sure:
        return sure
    adjacent = np.zeros_like(precedes)
    adjacent[*np.transpose(list(by_pair))] = True
    strong = {
        pair
        for pair in fitting
        if by_pair[pair].loss * by_pair[pair].rows > STRONG and by_pair[pair].evidence
    }
    implied = Orientation(adjacent | adjacent.T, sure)
    implied.orient(
        (a, middle, b)
        for a, middle, b in implied.unshielded_triples()
        if {(a, middle), (b, middle)} <= strong
    )
    return sure | (implied.arrows & strong)
