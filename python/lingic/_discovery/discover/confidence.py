"""The odds that an arrow is right: by the evidence where the model holds, and elsewhere by the prior."""

import statistics

import numpy as np

from lingic import _core
from lingic._data.typing import Floats, Indices, Mask
from lingic._discovery.discover.search import Found
from lingic._discovery.lingam.edges import LEAST_EVIDENCE, direction_evidence
from lingic._discovery.problem import Problem

#: The evidence, as twice a log-likelihood ratio, that counts as one unit where the model holds.
UNIT = 25.0
#: How many such units each of misfit, on the chi-squared scale, can fake.
FAKED = 10.0
#: A misfit raises no doubt if the edges around it typically have this many times as much evidence. A scale
#: that is a little off leaves such a misfit.
DWARFED = 3.0


def terms_of(problem: Problem, edges: list[_core.FittedEdge], found: Found, lateness: Floats) -> Floats:
    """Per edge: whether the search `found` it this way round, or the other; the prior, as far as the model
    fails near the edge; and the evidence, against what that failure could fake.
    """
    (causes, effects), arrows = _ends(edges), np.zeros((len(lateness), len(lateness)))
    arrows[*_ends(found.edges)] = 1
    is_joined = (arrows + arrows.T + np.eye(len(arrows))) > 0
    is_near = is_joined[causes] | is_joined[effects]
    misfit = is_near @ (found.misfit.by_node * found.misfit.rows.max(axis=1)) / is_near.sum(axis=1)
    if found.is_linear:
        # The table has passed a test, so what a few nodes show is chance.
        misfit[:] = 0
    doubt = misfit.copy()
    doubt[misfit > 0] -= _typical_evidence(found.edges, is_near[misfit > 0]) / DWARFED
    doubt = doubt.clip(0)
    return np.column_stack(
        [
            arrows[causes, effects] - arrows[effects, causes],
            (lateness[effects] - lateness[causes]) * doubt / (1 + doubt),
            np.arcsinh(_beyond_chance(_trusted(problem, edges, found)) / UNIT / (1 + FAKED * misfit)),
        ]
    )


def _ends(edges: list[_core.FittedEdge]) -> Indices:
    return np.array([[edge.cause for edge in edges], [edge.effect for edge in edges]], np.int64)


def _trusted(problem: Problem, edges: list[_core.FittedEdge], found: Found) -> Floats:
    """Each edge's evidence, which counts in its favour only as far as it could settle it."""
    trusted = direction_evidence(problem, edges, found.gaussian)
    return np.array([min(one.evidence, max(trusted.get((one.cause, one.effect), 0), 0)) for one in edges])


def _beyond_chance(evidence: Floats) -> Floats:
    return np.asarray(evidence - evidence.clip(-LEAST_EVIDENCE, LEAST_EVIDENCE))


def _typical_evidence(edges: list[_core.FittedEdge], neighbourhoods: Mask) -> Floats:
    """The median among the edges within each. Those from a past value were never judged, and do not count."""
    judged = [edge for edge in edges if edge.evidence]
    evidence = _beyond_chance(np.array([edge.evidence for edge in judged])).clip(0)
    is_within = neighbourhoods[:, _ends(judged)].all(axis=1)
    return np.array([statistics.median(evidence[own].tolist() or [0]) for own in is_within])
