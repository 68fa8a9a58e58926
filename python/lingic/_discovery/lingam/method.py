"""DirectLiNGAM (Shimizu et al., 2011), with refinement and pruning."""

import math
from functools import partial
from typing import Literal

import numpy as np
from scipy.special import stdtr

from lingic import _core
from lingic._data.feedback import Progress
from lingic._data.options import check_choice, check_flag
from lingic._data.regression import regress
from lingic._data.table import Table
from lingic._data.typing import Data, Floats, NanPolicy
from lingic._discovery.lingam.order import MEASURES, RULES, Measure, greedy_order, refine_order, sparsity
from lingic._discovery.problem import prepare
from lingic._graphs.graph import CausalGraph, Edge
from lingic._graphs.knowledge import Knowledge
from lingic._independence.pvalues import SMALLEST
from lingic._models import normality


def direct_lingam(
    data: Data,
    *,
    measure: Measure = "lingic",
    rule: Literal["difference", "sum"] = "difference",
    refine: bool = True,
    prune: bool = True,
    knowledge: Knowledge | None = None,
    nan_policy: NanPolicy = "raise",
    progress: bool | None = None,
) -> CausalGraph:
    """Find a causal graph, assuming linear effects, non-Gaussian noise and no hidden common causes.

    Parameters
    ----------
    data : array-like
        A 2-D array, or a pandas, polars or Arrow table, with more rows than columns.
    measure : {"lingic", "hsic", "pwling"} or callable
        Scores the dependence ``T[i, j]`` between column i and column j's residual on it. "pwling" is
        the lingam package's default. A callable ``f(x, residual)`` gets standardised columns.
    rule : {"difference", "sum"}
        The next root has the smallest sum of ``max(0, T[i, j] - T[j, i])**2``, or of ``T[i, j]``.
    refine : bool
        Move each variable to the place with the best penalised likelihood, until no move helps. This
        does not use `measure`.
    prune : bool
        Keep only the parents that pay a penalty of ``log(n * d)``. Otherwise keep every predecessor.
    knowledge : Knowledge, optional
    nan_policy : {"raise", "omit"}
        "omit" drops whole rows.
    progress : bool, optional
        Show a bar after a second. By default, only in a terminal or a notebook.

    Returns
    -------
    CausalGraph
        With `order`, and least-squares weights and p-values on the edges. Test its assumptions with
        `CausalGraph.check`.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> a, b, c = np.random.default_rng(0).uniform(-1, 1, (3, 1000))
    >>> graph = lingic.direct_lingam({"mud": 2 * a + b, "rain": a, "mess": 2 * a + b + c})
    >>> graph.order
    ('rain', 'mud', 'mess')
    >>> [(edge.cause, edge.effect, round(edge.weight, 1)) for edge in graph.edges]
    [('mud', 'mess', 1.0), ('rain', 'mud', 2.0)]
    """
    if not callable(measure):
        check_choice("measure", measure, MEASURES, " or a function f(x, residual)")
    check_choice("rule", rule, RULES)
    refine, prune, bars = check_flag("refine", refine), check_flag("prune", prune), Progress(progress)
    problem = prepare(data, nan_policy, knowledge)
    table, (required, forbidden, precedes) = problem.table, problem.constraints

    order = greedy_order(table, measure, rule, precedes, bars)
    search_with = partial(_core.OrderSearch, table.standardized, table.correlations, required, forbidden)
    penalty = math.log(table.rows * max(len(order), 1))
    search = search_with(penalty)
    if refine:
        order = refine_order(table, search_with(penalty * sparsity(search, order)), order, precedes, bars)

    edges, near_gaussian = [], []
    for position, node in enumerate(order):
        allowed = [cause for cause in order[:position] if not forbidden[cause, node]]
        into, residual = _fit(table, node, search.parents(node, allowed) if prune else allowed)
        edges += into
        if normality.gaussian_pvalue(residual) > normality.LEVEL:
            near_gaussian.append(node)
    names = tuple(table.names[node] for node in order) + problem.constants
    return problem.graph(edges, order=names, near_gaussian=problem.named(near_gaussian))


def _fit(table: Table, node: int, parents: list[int]) -> tuple[list[Edge], Floats]:
    """The edges into `node` by least squares, and its residual."""
    if not parents:
        return [], table.standardized[node]
    slopes, inverse, residual = regress(table.standardized[node], table.standardized[parents])
    degrees = table.rows - len(parents) - 1
    stderrs = np.sqrt(inverse.diagonal() * (residual * residual).sum() / (table.rows - 1) / degrees)
    pvalues = 2 * stdtr(degrees, -np.abs(slopes) / stderrs) + SMALLEST
    weights = slopes * table.spreads[node] / table.spreads[parents]
    fits = zip(parents, weights.tolist(), pvalues.tolist(), slopes.tolist(), strict=True)
    return [Edge(table.names[parent], table.names[node], True, *fit) for parent, *fit in fits], residual
