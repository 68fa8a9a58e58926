"""The PC algorithm (Spirtes, Glymour and Scheines, 2000)."""

from functools import partial

import numpy as np

from lingic._data.feedback import Progress
from lingic._data.options import check_count, check_number
from lingic._data.table import Table
from lingic._data.typing import Data, Floats, Indices, NanPolicy
from lingic._discovery.pc.separating_sets import SeparatingSets, Separations
from lingic._discovery.pc.skeleton import Judge, Limits, find_skeleton, pair_ids
from lingic._discovery.problem import prepare
from lingic._graphs.algorithms import arrows_of, drop_cycles
from lingic._graphs.graph import CausalGraph, Edge
from lingic._graphs.knowledge import Constraints, Knowledge
from lingic._graphs.orientation import Orientation
from lingic._independence.base import Test
from lingic._independence.registry import TestChoice, find_test


def pc(
    data: Data,
    *,
    test: TestChoice = "combined",
    alpha: float = 0.05,
    max_depth: int | None = None,
    knowledge: Knowledge | None = None,
    nan_policy: NanPolicy = "raise",
    progress: bool | None = None,
) -> CausalGraph:
    """Find a causal graph up to its equivalence class, assuming no hidden common causes.

    An edge goes when some neighbours of either end make its ends independent. A triple a - b - c is a
    collider if b is not in the set that separated a and c. Meek's rules direct what follows.

    Parameters
    ----------
    data : array-like
        A 2-D array, or a pandas, polars or Arrow table.
    test : {"combined", "lingic", "scit", "hsic", "fisher_z"} or callable
        A callable ``f(x, y, given)`` returns a p-value or an object with ``.pvalue``. It gets float64
        columns in the data's units, and ``given=None`` when there are none. "scit" uses ``20 / alpha``
        permutations.
    alpha : float
        A p-value above it counts as independence.
    max_depth : int, optional
        The most columns to condition on, and never more than the rows less 4. By default the search
        stops, with a warning, before a depth of 2 or more that has over 500 tests an edge and over
        2,000,000 in all (200,000 for "lingic"; 20,000 for "hsic", "scit" and callables).
    knowledge, nan_policy, progress
        As for `direct_lingam`.

    Returns
    -------
    CausalGraph
        With `separating_sets`, and the `conflicts` that were left undirected.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> a, b, c, d = np.random.default_rng(0).uniform(-1, 1, (4, 1000))
    >>> lingic.pc({"rain": a, "hose": b, "mud": a + b + c, "mess": a + b + c + d})
    CausalGraph with 4 nodes and 3 edges
      rain -> mud
      hose -> mud
      mud -> mess
    """
    alpha, bars = check_number("alpha", alpha, 0, 1), Progress(progress)
    chosen = find_test(test).resolving(alpha)
    depth = np.inf if max_depth is None else check_count("max_depth", max_depth, 0)
    problem = prepare(data, nan_policy, knowledge, wide=True)
    table, names = problem.table, problem.table.names
    budget = chosen.budget
    limits = Limits(int(min(depth, table.rows - 4)), budget if max_depth is None else None, budget // 20)
    found, separations = search(
        partial(_judge, table, chosen, alpha), alpha, problem.constraints, limits, bars
    )

    edges = [Edge(names[a], names[b]) for a, b in found.arrows]
    edges += [Edge(names[a], names[b], directed=False) for a, b in found.undirected()]
    conflicts = sorted(
        {problem.named(pair) for pair in found.conflicts},
        key=lambda pair: list(map(problem.nodes.index, pair)),
    )
    separating_sets = SeparatingSets(separations, names, problem.nodes)
    return problem.graph(edges, separating_sets=separating_sets, conflicts=tuple(conflicts))


def search(
    judge: Judge, alpha: float, constraints: Constraints, limits: Limits, progress: Progress
) -> tuple[Orientation, Separations]:
    """PC on column indices: the oriented graph and the separating sets."""
    required, forbidden, precedes = constraints
    possible = ~(forbidden & forbidden.T) & ~np.eye(len(required), dtype=np.bool_)
    adjacent, separations = find_skeleton(possible, required | required.T, judge, alpha, limits, progress)

    # An edge forbidden one way must go the other. If that closes a cycle, it can go neither way.
    known = required | (adjacent & forbidden.T)
    forced = arrows_of(known & precedes) + arrows_of(known & ~precedes)
    kept = drop_cycles(forced)
    impossible = {edge for a, b in set(forced) - set(kept) for edge in [(a, b), (b, a)]}
    for edge in impossible:
        adjacent[edge] = False
    found = Orientation(adjacent, kept)
    found.conflicts |= impossible
    # A pair that knowledge removed was never tested, so it says nothing about a collider.
    found.orient(
        (a, middle, b)
        for a, middle, b in found.unshielded_triples()
        if (given := separations.get(a, b)) is not None and middle not in given
    )
    return found, separations


def _judge(table: Table, test: Test, alpha: float, queries: Indices) -> Floats:
    """Tries each pair's sets from the smallest partial correlation up, until one separates it."""
    if test.is_cheap:
        return test.many(table, queries)[1]
    correlations, ranks = table.partial_correlations(queries)
    waiting = test.may_pass(table, queries, correlations, ranks, alpha).nonzero()[0]
    pairs, pvalues = pair_ids(queries, len(table.names)), np.zeros(len(queries))
    waiting = waiting[np.lexsort((np.abs(correlations[waiting]), pairs[waiting]))]
    width = 1
    while len(waiting):
        in_line = pairs[waiting]
        due = np.arange(len(waiting)) - np.searchsorted(in_line, in_line) < width
        asked = waiting[due]
        pvalues[asked] = test.many(table, queries[asked])[1]
        waiting = waiting[~due & ~np.isin(in_line, in_line[due][pvalues[asked] > alpha])]
        width *= 2
    return pvalues
