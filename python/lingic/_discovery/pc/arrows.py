"""PC's directions: colliders from the strongest evidence down, and what follows from them."""

from collections.abc import Callable

import numpy as np
from scipy.special import chdtri

from lingic import _core
from lingic._data.typing import Floats, Mask
from lingic._discovery.pc.skeleton import Skeleton, Tests, run_ragged
from lingic._graphs.algorithms import Arrow, arrows_of
from lingic._graphs.knowledge import Constraints
from lingic._graphs.orientation import Orientation
from lingic._models.linear import Linear

Triple = tuple[int, int, int]
#: Per triple, how much more dependent its ends are given the middle, on the chi-squared scale.
Evidence = Callable[[list[Triple], Orientation], Floats]
LEAST_GAP = 4.0


def by_correlations(linear: Linear, triples: list[Triple], graph: Orientation) -> Floats:
    """The best separating set with the middle, against the best without, among all small sets."""
    neighbours = [
        [other for other in sorted(own) if not linear.is_thin(other, node)]
        for node, own in enumerate(graph.neighbours)
    ]
    least = np.reshape(_core.collider_evidence(linear.correlations, neighbours, triples), (-1, 2))
    gaps = np.arctanh(np.minimum(least, 1 - 1e-15) ** 0.5) ** 2 @ [1, -1]
    return np.asarray(gaps * linear.rows_for(np.array(triples)))


def by_tests(tests: Tests, skeleton: Skeleton, triples: list[Triple], _: Orientation) -> Floats:
    """The set that separated the ends, with the middle and without."""
    queries = []
    for a, middle, b in triples:
        others = [node for node in skeleton.separations.get(a, b) or () if node != middle]
        queries += [[a, b, *others, middle], [a, b, *others]]
    pvalues = run_ragged(tests, queries)
    scores = chdtri(1, pvalues.clip(1e-300)).reshape(-1, 2)
    # A permutation test has no small p-values, so a rejection alone must be able to count.
    decisive = (pvalues[::2] <= skeleton.alpha / 5) & (pvalues[1::2] > skeleton.alpha)
    return np.asarray(np.maximum(scores @ [1, -1], np.where(decisive, LEAST_GAP + 1e-3, 0)))


def orient(
    skeleton: Skeleton, constraints: Constraints, evidence: Evidence
) -> tuple[Orientation, dict[Triple, float]]:
    """The graph, and the evidence for each of its colliders that is in no conflict."""
    adjacent, (required, forbidden, precedes, _) = skeleton.adjacent.copy(), constraints
    found, impossible = _known(adjacent, required | (adjacent & forbidden.T), precedes)
    # A pair that knowledge removed was never tested, so it says nothing about a collider.
    triples = [
        (a, middle, b)
        for a, middle, b in found.unshielded_triples()
        if not {(a, middle), (b, middle)} <= found.arrows
        and found.allows(a, middle)
        and found.allows(b, middle)
        and skeleton.separations.get(a, b) is not None
    ]
    gaps = evidence(triples, found) if triples else np.zeros(0)
    colliders = {
        triples[index]: float(gaps[index])
        for index in np.argsort(-gaps.round(6), kind="stable")
        if gaps[index] > LEAST_GAP
    }
    found.orient(colliders)
    doubted = found.conflicts | {(b, a) for a, b in found.conflicts}
    found.conflicts |= impossible
    return found, {
        (a, middle, b): gap
        for (a, middle, b), gap in colliders.items()
        if not {(a, middle), (b, middle)} & doubted
    }


def _known(adjacent: Mask, forced: Mask, precedes: Mask) -> tuple[Orientation, set[Arrow]]:
    """An edge forbidden one way must go the other. If that closes a cycle, it can go neither way, and is
    removed.
    """
    found, impossible = Orientation(adjacent, precedes=precedes), set[Arrow]()
    for a, b in arrows_of(forced):
        if not found.add(a, b):
            impossible.add((a, b))
            adjacent[a, b] = adjacent[b, a] = False
            found.neighbours[a].remove(b)
            found.neighbours[b].remove(a)
    return found, impossible
