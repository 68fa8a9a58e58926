"""The odds that an arrow is right: by the evidence where the model holds, and elsewhere by the prior."""

import numpy as np

from lingic import _core
from lingic._data.typing import Floats
from lingic._discovery.discover.search import Found

#: Evidence, as twice a log-likelihood ratio: what chance can give, and what counts as one unit.
CHANCE, UNIT = 6.0, 25.0
#: How many units of evidence each of misfit, on the chi-squared scale, can fake.
FAKED = 10.0


def terms_of(edges: list[_core.FittedEdge], found: Found, lateness: Floats) -> Floats:
    """Per edge: whether the search `found` it this way round, or the other; the prior, as far as the model
    fails near the edge; and the evidence, against what that failure could fake.
    """
    arrows = np.zeros((len(lateness), len(lateness)))
    for edge in found.edges:
        arrows[edge.cause, edge.effect] = 1
    causes, effects = np.reshape([(edge.cause, edge.effect) for edge in edges], (-1, 2)).T.astype(np.int64)
    is_near = (arrows + arrows.T + np.eye(len(arrows))) > 0
    is_near = is_near[causes] | is_near[effects]
    misfit = is_near @ (found.misfit.by_node * found.misfit.rows.max(axis=1)) / is_near.sum(axis=1)
    evidence = np.array([edge.evidence for edge in edges])
    evidence -= evidence.clip(-CHANCE, CHANCE)
    return np.column_stack(
        [
            arrows[causes, effects] - arrows[effects, causes],
            (lateness[effects] - lateness[causes]) * misfit / (1 + misfit),
            np.arcsinh(evidence / UNIT / (1 + FAKED * misfit)),
        ]
    )
