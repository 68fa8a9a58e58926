"""Which of PC's arrows are settled."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from lingic._data.typing import Mask
from lingic._discovery.pc.arrows import Triple
from lingic._discovery.problem import Problem
from lingic._graphs.algorithms import Arrow
from lingic._graphs.orientation import Orientation
from lingic._models.equations import Equations
from lingic._models.noises import misfit_of

#: A clear collider has this much evidence, and its three noises pass for independent at this level.
CLEAR_GAP, LEVEL = 20.0, 0.01


def settled_arrows(problem: Problem, found: Orientation, colliders: dict[Triple, float]) -> set[Arrow]:
    """What knowledge fixes, and the clear colliders; and where the whole model holds, what follows from both.

    A hidden cause or a missed edge can fake a collider, but tends to leave its noises dependent.
    """
    constraints = problem.constraints
    settled = {arrow for arrow in found.arrows if constraints.fixes(*arrow)}
    strong = [triple for triple, gap in colliders.items() if gap > CLEAR_GAP]
    if settled == found.arrows or not (settled or strong):
        return settled
    arrows, undirected = (_marks(own, problem.sample.size) for own in (found.arrows, found.undirected()))
    equations = Equations(problem.linear, arrows, np.zeros_like(arrows))
    misfit = misfit_of(equations, constraints.is_root, undirected)
    for a, middle, b in strong:
        if all(misfit.pvalue(*pair) > LEVEL for pair in combinations((a, middle, b), 2)):
            settled |= {(a, middle), (b, middle)}
    if not misfit.holds:
        return settled
    implied = Orientation(arrows | arrows.T | undirected, settled, constraints.precedes)
    implied.orient()
    doubted = found.conflicts | {(b, a) for a, b in found.conflicts}
    return settled | ((implied.arrows & found.arrows) - doubted)


def _marks(arrows: Iterable[Arrow], size: int) -> Mask:
    marks = np.zeros((size, size), np.bool_)
    marks.flat[[cause * size + effect for cause, effect in arrows]] = True
    return marks
