"""Discovery for any table."""

from dataclasses import replace
from typing import Any

from lingic._data.feedback import Progress
from lingic._data.typing import Data, Name, NanPolicy
from lingic._discovery.discover.constants import FITTED
from lingic._discovery.discover.directions import directions
from lingic._discovery.problem import Lags, prepare
from lingic._graphs.graph import CausalGraph
from lingic._graphs.knowledge import Knowledge
from lingic._models.mechanisms import to_edges


def discover(
    data: Data,
    *,
    knowledge: Knowledge | None = None,
    given: Any = None,
    lags: Lags = 0,
    unit: Name | None = None,
    robust: bool = True,
    nan_policy: NanPolicy = "omit",
    progress: bool | None = None,
) -> CausalGraph:
    """Find a causal graph in any table, and say how sure each arrow is.

    It allows curved effects, a spread that changes, and columns on any monotone scale. It assumes no hidden
    common causes. Where even this model fails, a prior on the order helps to direct the edges.

    Parameters
    ----------
    data : array-like
        A 2-D array, or a pandas, polars or Arrow table. Columns may be continuous, discrete or categories.
    knowledge, given, lags, unit, robust, progress
        As for `direct_lingam`.
    nan_policy : {"omit", "raise"}
        "omit" uses every row that a step can use. The graph says how many cells were missing.

    Returns
    -------
    CausalGraph
        With `order`. Each edge has a `confidence` in its direction, and is `curved` if the effect is no
        line in the cause. Its `weight` is then the average slope.

    Notes
    -----
    The prior was fitted on real tables, where causes tend to have fewer values, lighter tails and weaker
    correlations than their effects. It can be wrong about a table of another sort, so pass what you know
    as `knowledge`.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> heat, noise = np.random.default_rng(0).normal(size=(2, 1000))
    >>> edge, = lingic.discover({"power": heat**2 + noise, "heat": heat}).edges
    >>> edge.cause, edge.effect, edge.curved, edge.confidence > 0.9
    ('heat', 'power', True, True)
    """
    bars = Progress(progress)
    problem = prepare(data, nan_policy, robust, given, knowledge, lags, unit, pool_labels=True)
    if not problem.sample.size:
        return problem.graph([], order=problem.constants)
    found = directions(problem, FITTED, bars)
    edges = zip(to_edges(problem.linear, found.edges, found.settled), found.confidences.tolist(), strict=True)
    return problem.graph(
        [replace(edge, confidence=confidence) for edge, confidence in edges],
        order=tuple(problem.sample.names[node] for node in found.order) + problem.constants,
    )
