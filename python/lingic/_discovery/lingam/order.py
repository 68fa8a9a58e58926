"""A causal order: roots picked one at a time, then single moves that improve the likelihood."""

import math
from collections.abc import Callable
from itertools import permutations
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from lingic import _core
from lingic._data.feedback import Progress
from lingic._data.regression import regress
from lingic._data.table import Table
from lingic._data.typing import Floats, Mask

Measure: TypeAlias = Literal["lingic", "hsic", "pwling"] | Callable[[Floats, Floats], Any]
MEASURES = {"lingic": _core.Measure.Lingic, "hsic": _core.Measure.Hsic, "pwling": _core.Measure.Pwling}
RULES = ("difference", "sum")


def best_root(scores: Floats, rule: str = "difference") -> int:
    """From every score, where ``scores[i, j]`` is low if i causes j."""
    terms = scores if rule == "sum" else np.maximum(scores - scores.T, 0) ** 2
    return int(terms.sum(axis=1).argmin())


def greedy_order(table: Table, measure: Measure, rule: str, precedes: Mask, progress: Progress) -> list[int]:
    remaining, order = np.arange(len(table.names)), []
    # Until a pair is scored, guess that it matters in proportion to its correlation.
    losses = table.correlations**2 * 1e-6
    steps = len(remaining) * (len(remaining) + 1) // 2
    with table.scratch() as residuals, progress.stage("Ordering", steps, "step") as advance:
        while len(remaining):
            candidates = remaining[precedes[remaining].sum(axis=0)[remaining] == 0]
            if len(candidates) == 1:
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
            _core.regress_out(residuals, order[-1], remaining.tolist())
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


def sparsity(search: _core.OrderSearch, order: list[int]) -> float:
    """The share of the penalty to refine with: 1 up to 40% of all possible edges, and 0.2 from 80%.

    In a dense graph some wrong order always saves a few edges, and the full penalty would prefer it.
    """
    edges = sum(len(search.parents(node, order[:place])) for place, node in enumerate(order))
    return min(1.0, max(0.2, 1.8 - 2 * edges / max(math.comb(len(order), 2), 1)))


def refine_order(
    table: Table, search: _core.OrderSearch, order: list[int], precedes: Mask, progress: Progress
) -> list[int]:
    """Every move lowers the score, so this ends."""
    order, settled, sweep = list(order), set[int](), 0
    while waiting := [node for node in order if node not in settled]:
        sweep += 1
        with progress.stage(f"Refining, pass {sweep}", len(waiting), "variable") as advance:
            for node in waiting:
                current = order.index(node)
                del order[current]
                first = int(precedes[order, node].nonzero()[0].max(initial=-1)) + 1
                last = int(precedes[node, order].nonzero()[0].min(initial=len(order)))
                best = search.best_position(table.standardized, node, order, current, (first, last))
                order.insert(best, node)
                if best != current:
                    settled.clear()
                settled.add(node)
                advance(1)
    return order
