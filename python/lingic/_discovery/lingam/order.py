"""DirectLiNGAM's causal order, with roots picked one at a time."""

import math
from collections.abc import Callable
from itertools import permutations
from numbers import Real
from typing import Any, Literal

import numpy as np

from lingic import _core
from lingic._data.feedback import Progress
from lingic._data.typing import Floats
from lingic._discovery.problem import Problem
from lingic._models.regression import regress

type Measure = Literal["lingic", "hsic", "pwling"] | Callable[[Floats, Floats], Any]
MEASURES = {"lingic": _core.Measure.Lingic, "hsic": _core.Measure.Hsic, "pwling": _core.Measure.Pwling}
RULES = ("difference", "sum")


def best_root(scores: Floats, rule: str = "difference") -> int:
    """From every score, where ``scores[i, j]`` is low if i causes j."""
    terms = scores if rule == "sum" else np.maximum(scores - scores.T, 0) ** 2
    return int(terms.sum(axis=1).argmin())


def greedy_order(problem: Problem, measure: Measure, rule: str, progress: Progress) -> list[int]:
    linear, size = problem.linear, problem.sample.size
    _, _, precedes, is_root = problem.constraints
    remaining, order, residuals = np.arange(size), [], linear.values.copy()
    # Until a pair is scored, guess that it matters in proportion to its correlation.
    losses = linear.correlations**2 * 1e-6
    with progress.stage("Ordering", size * (size + 1) // 2, "step") as advance:
        while len(remaining):
            candidates = remaining[precedes[remaining].sum(axis=0)[remaining] == 0]
            if len(candidates) == 1 or is_root[candidates[0]]:
                choice = 0
            elif callable(measure):
                choice = best_root(_call_on_pairs(measure, residuals[candidates]), rule)
            elif rule == "sum":
                choice = best_root(
                    _core.residual_scores(residuals, candidates.tolist(), MEASURES[measure]), rule
                )
            else:
                among = candidates[:, None], candidates
                guesses = losses[among]
                choice = _core.choose_root(residuals, candidates.tolist(), MEASURES[measure], guesses)
                losses[among] = guesses
            order.append(int(candidates[choice]))
            advance(len(remaining))
            remaining = remaining[remaining != order[-1]]
            own = linear.columns[order[-1]]
            for place, column in enumerate(own, 1):
                _core.regress_out(residuals, column, own[place:] + linear.expand(remaining.tolist()))
    return order


def _call_on_pairs(measure: Callable[[Floats, Floats], Any], variables: Floats) -> Floats:
    scores = np.zeros((len(variables), len(variables)))
    for cause, effect in permutations(range(len(variables)), 2):
        x, y = variables[cause], variables[effect]
        residual = regress(y, x[None]).residual
        score = measure(x.copy(), residual / residual.std(ddof=1))
        if isinstance(score, bool) or not isinstance(score, Real) or not math.isfinite(score):
            raise ValueError(
                f"measure must return a finite number that grows with dependence; it returned {score!r}"
            )
        scores[cause, effect] = score
    return scores
