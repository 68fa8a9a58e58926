"""The PC algorithm (Spirtes, Glymour and Scheines, 2000)."""

from functools import partial
from typing import Any

import numpy as np

from lingic._data.feedback import Progress, warn
from lingic._data.options import check_count, check_number
from lingic._data.typing import Data, Name, NanPolicy
from lingic._discovery.pc.arrows import by_correlations, by_tests, orient
from lingic._discovery.pc.judge import Judge
from lingic._discovery.pc.repairs import restore_twins, retest_triangles
from lingic._discovery.pc.separating_sets import SeparatingSets
from lingic._discovery.pc.series import search_series
from lingic._discovery.pc.settled import settled_arrows
from lingic._discovery.pc.skeleton import Limits, Skeleton
from lingic._discovery.problem import Lags, prepare
from lingic._graphs.graph import CausalGraph, Edge
from lingic._graphs.knowledge import Knowledge
from lingic._independence.registry import TestChoice, find_test

#: The budget grows with the graph, so that only hubs exhaust it.
BUDGET_PER_EDGE = 500
#: The rows that the deeper tests may pass over, for up to 200 edges. It is a few seconds' work.
MOST_WORK = 3e8


def pc(
    data: Data,
    *,
    test: TestChoice = "combined",
    alpha: float = 0.05,
    max_depth: int | None = None,
    knowledge: Knowledge | None = None,
    given: Any = None,
    lags: Lags = 0,
    unit: Name | None = None,
    robust: bool = True,
    nan_policy: NanPolicy = "raise",
    progress: bool | None = None,
) -> CausalGraph:
    """Find a causal graph up to its equivalence class, assuming no hidden common causes.

    An edge goes when some neighbours of either end make its ends independent. A triple a - b - c is a
    collider if a and c are clearly more dependent given b than not. Colliders are added from the strongest
    down, and Meek's rules direct what follows. A collider is `settled` only if its evidence is strong and
    lines leave its three noises independent; and what follows from it, only if they leave all so.

    Parameters
    ----------
    data : array-like
        A 2-D array, or a pandas, polars or Arrow table.
    test : {"combined", "lingic", "nonlinear", "scit", "hsic", "fisher_z"} or callable
        A callable ``f(x, y, given)`` returns a p-value or an object with ``.pvalue``. It gets float64
        columns in the data's units, and ``given=None`` when there are none. "scit" uses ``20 / alpha``
        permutations.
    alpha : float
        A p-value above it counts as independence.
    max_depth : int, optional
        The most columns to condition on, and never more than the rows less 4. By default the search
        stops, with a warning, before a depth of 2 or more that would take more than a few seconds.
    knowledge, given, lags, unit, robust, nan_policy, progress
        As for `direct_lingam`. `robust` is the test's too. A later tier is never conditioned on.

    Returns
    -------
    CausalGraph
        With `separating_sets`, a p-value on each edge, and the `conflicts` between colliders.

    References
    ----------
    - Spirtes, Glymour and Scheines (2000), "Causation, Prediction, and Search", MIT Press.
    - Colombo and Maathuis (2014), "Order-independent constraint-based causal structure learning", JMLR
    15.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> a, b, c, d = np.random.default_rng(0).uniform(-1, 1, (4, 1000))
    >>> graph = lingic.pc({"rain": a, "hose": b, "mud": a + b + c, "mess": a + b + c + d})
    >>> [(edge.cause, edge.effect) for edge in graph.edges if edge.settled]
    [('rain', 'mud'), ('hose', 'mud'), ('mud', 'mess')]
    """
    alpha, bars = check_number("alpha", alpha, 0, 1), Progress(progress)
    chosen = find_test(test, robust).resolving(alpha)
    depth = np.inf if max_depth is None else check_count("max_depth", max_depth, 0)
    problem = prepare(data, nan_policy, robust, given, knowledge, lags, unit)
    sample, (required, forbidden, precedes, _) = problem.sample, problem.constraints
    judge, testable, names = (
        Judge(problem.linear, chosen, alpha, precedes),
        ~(required | required.T),
        sample.names,
    )
    limits = Limits(
        int(min(depth, sample.table.rows - problem.linear.rank - 4)),
        partial(_allows, judge) if max_depth is None else None,
        max(100, chosen.budget // 20 * 1000 // max(sample.table.rows // 10, 1000)),
    )
    skeleton = Skeleton(~(forbidden & forbidden.T) & ~np.eye(sample.size, dtype=np.bool_), alpha, bars)
    if sample.reading.lags:
        search_series(skeleton, testable, judge, limits)
    else:
        skeleton.search(testable, judge, limits)
    if chosen.robust and chosen.is_linear and not sample.reading.lags:
        judge.limit = judge.work + MOST_WORK if max_depth is None else np.inf
        retest_triangles(skeleton, testable, judge, skeleton.depth)
    if judge.skipped:
        warn(
            f"pc left out {judge.skipped:,} tests to save time, so some edges may be indirect. Set "
            f"max_depth to run all"
        )
    judge.limit = np.inf
    if robust:
        restore_twins(skeleton, judge, limits)

    is_linear = chosen.is_linear and not sample.table.categories[: sample.size].any()
    evidence = (
        partial(by_correlations, problem.linear) if is_linear else partial(by_tests, judge.run, skeleton)
    )
    found, colliders = orient(skeleton, problem.constraints, evidence)
    settled = settled_arrows(problem, found, colliders)
    pvalues = np.maximum(skeleton.pvalues, skeleton.pvalues.T)
    edges = [
        Edge(
            names[a],
            names[b],
            (a, b) in found.arrows,
            pvalue=float(pvalues[a, b]) or None,
            settled=(a, b) in settled,
        )
        for a, b in [*found.arrows, *found.undirected()]
    ]
    separating_sets = SeparatingSets(skeleton.separations, names, problem.nodes)
    return problem.graph(edges, separating_sets=separating_sets, conflicts=problem.pairs(found.conflicts))


def _allows(judge: Judge, depth: int, tests: int, edges: int) -> bool:
    """From depth 2 on, the tests and the rows that they pass over are limited."""
    if depth < 2:
        return True
    judge.limit = min(judge.limit, judge.work + MOST_WORK * max(1, edges / 200))
    return tests <= max(judge.test.budget, BUDGET_PER_EDGE * edges) and not judge.skipped
