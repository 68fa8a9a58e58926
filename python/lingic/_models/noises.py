"""The noises of a given graph's nodes, and their misfit."""

import numpy as np

from lingic import _core
from lingic._data.typing import Floats, Mask
from lingic._graphs.algorithms import descendants
from lingic._models.equations import Equations
from lingic._models.linear import Linear
from lingic._models.misfit import Misfit
from lingic._models.rows import Rows


def misfit_of(
    equations: Equations, is_root: Mask, undirected: Mask | None = None, noises: list[Floats] | None = None
) -> Misfit:
    """Of the given `noises`, or else those of the nodes' mechanisms.

    It leaves out the pairs that may be dependent: those that are confounded, those that have no causes by
    decree, and those whose noises the `undirected` edges leave mixed.
    """
    left_out = equations.confounded
    if undirected is not None and undirected.any():
        if (equations.arrows & undirected).any():
            # Any one way to direct them would make the result depend on the order of the columns.
            equations = Equations(equations.linear, equations.arrows & ~undirected, equations.confounded)
        linked = descendants(undirected)
        # A noise without its undirected parents may still hold what their own ancestors gave them.
        through_others = (equations.reach @ linked.astype(np.float32) > 0) & ~equations.reach
        left_out = left_out | linked | through_others | through_others.T
    is_fitted = list(map(bool, equations.parents))
    misfit = Misfit(*_core.misfit(noises or _noises(equations), is_fitted))
    return misfit.without(left_out).without_pairs_among(is_root)


def _noises(equations: Equations) -> list[Floats]:
    """Per node. It is empty if the node is constant, or the data do not identify its equation.

    A node with few values gets a randomised quantile residual, and a category that of its commonest label.
    """
    linear, noises = equations.linear, [np.zeros(0)] * len(equations.parents)
    table, rows, nodes = linear.sample.table, Rows.fitted(linear), _intrinsic_order(linear)
    seeds = _core.row_seeds(rows.standardized[linear.expand(nodes)])
    for place, node in enumerate(nodes):
        if linear.spreads[linear.columns[node]].any() and equations.is_known(node):
            values = rows.values(equations, node)
            label = _commonest(values) if table.categories[node] else 0
            index = rows.index(equations, node)
            noises[node] = equations.mechanism(node).noises(index, values, seeds + np.uint64(place), label)
    return noises


def _intrinsic_order(linear: Linear) -> list[int]:
    """One that the order of the columns does not change, so that it cannot change the draws."""
    sample, strengths = linear.sample, (linear.correlations**2).sum(axis=1).round(9)
    return sorted(
        range(sample.size),
        key=lambda node: (strengths[node], round(sample.profiles[node].shape, 9), str(sample.names[node])),
    )


def _commonest(codes: Floats) -> int:
    return int(np.unique(codes[~np.isnan(codes)], return_counts=True)[1].argmax())
