"""The whole model of a graph, tested on data."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from lingic import _core
from lingic._data.options import check_number
from lingic._data.text import joined
from lingic._data.typing import Data, Name
from lingic._graphs.graph import CausalGraph
from lingic._independence.kernel import Lingic
from lingic._models import normality
from lingic._models.base import observed, read_as
from lingic._models.check_result import GraphCheck, serial_advice
from lingic._models.implications import Finding, Implications, PanelImplications, serial_nodes
from lingic._models.latents import Subsets, indicator_table
from lingic._models.linear import Linear

#: A cluster has too many subsets to test them all.
MOST_SUBSETS = 200


def check(
    graph: CausalGraph, data: Data, alpha: float, robust: bool | None, nan_policy: str | None
) -> GraphCheck:
    alpha = check_number("alpha", alpha, 0, 1)
    sample = read_as(graph, data, robust, nan_policy).select_named(observed(graph))
    if graph.latents:
        sample = sample.complete()
        linear = Linear.of(sample)
        found, own = list(_clusters(graph, linear)), list[Finding]()
        errors = dict(enumerate(linear.values[: sample.size]))
        serial = serial_nodes(sample, errors)
    else:
        is_panel = graph.lags and graph.unit is not None
        implied = (PanelImplications if is_panel else Implications)(graph, Linear.of(sample))
        own, errors, serial = implied.against_parents(), implied.errors, implied.serial()
        found = own + implied.against_others()
    names = sample.names
    failed = sorted((one for one in found if one.pvalue * len(found) <= alpha), key=lambda one: one.pvalue)
    by_node = defaultdict[Name, list[float]](list)
    for node, _, pvalue in own:
        by_node[names[node]].append(pvalue)
    gaussian = {
        names[node]: normality.gaussian_pvalue(error[~np.isnan(error)] - np.nanmean(error))
        for node, error in errors.items()
        if not sample.is_discrete(node)
    }
    dependent = tuple(dict.fromkeys(names[node] for node, _, pvalue in own if pvalue * len(found) <= alpha))
    advice = [serial_advice(graph.lags)] if serial else []
    # Rows that are not independent make any test fail, so they come first.
    if failed and not serial and graph.latents:
        advice.append("A cluster may hold a column with a second cause. Try gin without it.")
    elif failed and not serial:
        advice += _advice(graph, implied, failed[:10])
    return GraphCheck(
        {name: min(1.0, len(pvalues) * min(pvalues)) for name, pvalues in by_node.items()},
        gaussian,
        dependent,
        tuple(name for name, pvalue in gaussian.items() if pvalue > normality.LEVEL),
        graph.edges,
        tuple((names[node], names[other], pvalue * len(found)) for node, other, pvalue in failed),
        tuple(names[node] for node in serial),
        _core.repeated_share(sample.table.columns),
        len(found),
        tuple(advice),
    )


def _advice(graph: CausalGraph, implied: Implications, failed: list[Finding]) -> Iterator[str]:
    names = implied.sample.names
    on_edges = [one for one in failed if implied.equations.arrows[one.other, one.node]]
    curved = [one for one in on_edges if _bends(implied, one.node, one.other)]
    if curved:
        pairs = joined(f"{names[one.other]} -> {names[one.node]}" for one in curved[:3])
        yield f'Curved: {pairs}. Try logarithms of positive, skewed columns, or pc(test="nonlinear").'
    elif on_edges:
        yield (
            "A spread that grows with a parent would look like this. Try logarithms of positive, skewed "
            "columns."
        )
    if len(curved) < len(failed) and graph.confounded:
        yield "Even with these hidden causes, an edge may be missing or reversed."
    elif len(curved) < len(failed):
        yield (
            "A missing edge or a hidden common cause could do it too. Name any groups in given=, "
            "or try direct_lingam(hidden=True)."
        )


def _bends(implied: Implications, node: int, parent: int) -> bool:
    """Whether a parabola in the parent explains over a twentieth of the residual."""
    sample = implied.sample
    if not implied.equations.mechanism(node).is_additive:
        # Its test looks for nothing else.
        return True
    error, values = implied.rows.residuals(implied.equations, node), implied.linear.values[parent].clip(-4, 4)
    rows = ~np.isnan(error)
    square = values[rows] ** 2 - values[rows] * (values[rows] ** 3).mean()
    return not sample.is_discrete(parent) and abs(np.corrcoef(square, error[rows])[0, 1]) > 0.22


def _clusters(graph: CausalGraph, linear: Linear) -> Iterator[Finding]:
    """GIN's condition, for each set of columns that is one larger than their latent parents."""
    sample = linear.sample
    clusters = defaultdict[frozenset[Name], list[int]](list)
    for node, name in enumerate(sample.names):
        if causes := frozenset(edge.cause for edge in graph.edges if edge.effect == name):
            clusters[causes].append(node)
    members = [node for own in clusters.values() for node in own]
    is_rounded = any(map(sample.is_discrete, members))
    subsets = Subsets(
        indicator_table(linear, members), Lingic().with_robust(sample.reading.robust), 0, is_rounded
    )
    for causes, own in clusters.items():
        if len(members) > 2 * len(causes):
            for subset in islice(combinations(own, len(causes) + 1), MOST_SUBSETS):
                yield Finding(
                    subset[0], subset[1], min(1.0, subsets.pvalue(tuple(map(members.index, subset))))
                )
