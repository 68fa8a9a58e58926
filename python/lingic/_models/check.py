"""The whole model of a graph, tested on data."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, islice
from typing import Literal

import numpy as np
from scipy.special import chdtri

from lingic import _core
from lingic._data.options import check_number
from lingic._data.text import joined
from lingic._data.typing import Data, Floats, Name
from lingic._graphs.graph import CausalGraph
from lingic._independence.kernel import Lingic
from lingic._models import normality
from lingic._models.base import observed, read_as
from lingic._models.check_result import GraphCheck, serial_advice
from lingic._models.implications import Finding, Implications, PanelImplications, serial_nodes
from lingic._models.latents import Subsets, indicator_table
from lingic._models.linear import Linear
from lingic._models.misfit import Misfit

#: A cluster has too many subsets to test them all.
MOST_SUBSETS = 200
#: The advice names a curve or a changing spread that shows at this level.
FAULT_LEVEL = 0.01

type Fault = Literal["curve", "spread", "structure"]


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
        serial, misfit = serial_nodes(sample, errors), None
    else:
        is_panel = graph.lags and graph.unit is not None
        implied = (PanelImplications if is_panel else Implications)(graph, Linear.of(sample))
        own, errors, serial = implied.against_parents(), implied.errors, implied.serial()
        found, misfit = own + implied.against_others(), implied.misfit()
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
        None if misfit is None else misfit.overall,
        {} if misfit is None else _by_name(misfit, names),
    )


def _by_name(misfit: Misfit, names: tuple[Name, ...]) -> dict[Name, float]:
    tested = np.flatnonzero(misfit.degrees.any(axis=1))
    return {names[node]: float(misfit.by_node[node]) for node in tested}


def _advice(graph: CausalGraph, implied: Implications, failed: list[Finding]) -> Iterator[str]:
    names, arrows = implied.sample.names, defaultdict[Fault, list[str]](list)
    for node, other, _ in failed:
        arrows[_fault(implied, node, other)].append(f"{names[other]} -> {names[node]}")
    if curved := arrows["curve"]:
        yield f"The effect looks curved in {joined(curved[:3])}."
    if uneven := arrows["spread"]:
        yield f"The spread changes with the cause in {joined(uneven[:3])}."
    if (curved or uneven) and all(edge.confidence is None for edge in graph.edges):
        yield "Try lingic.discover, which allows for that, or logarithms of positive, skewed columns."
    if (curved or uneven) and not arrows["structure"]:
        remedy = "" if graph.confounded else ", which direct_lingam(hidden=True) allows for"
        yield f"A reversed arrow can look the same, and so can a hidden common cause{remedy}."
    if arrows["structure"] and graph.confounded:
        yield "Even with these hidden causes, an edge may be missing or reversed."
    elif arrows["structure"]:
        yield (
            "An edge may be missing or reversed, or a common cause hidden. Name any groups in given=, "
            "or try direct_lingam(hidden=True)."
        )


def _fault(implied: Implications, node: int, other: int) -> Fault:
    """Along an edge, whether a cubic in the parent says more of the residual or of its size, if of either."""
    equations, linear = implied.equations, implied.linear
    if not equations.arrows[other, node] or equations.curved(node):
        return "structure"
    if not equations.mechanism(node).is_additive:
        # Its test looks for nothing else.
        return "curve"
    error = implied.rows.residuals(equations, node)
    rows = ~np.isnan(error)
    error, parent = error[rows].clip(-4, 4), linear.values[linear.columns[other]][:, rows].clip(-4, 4)
    terms = parent if len(parent) > 1 else np.vstack([parent, parent**2, parent**3])
    curve, spread = (_explained(own, terms) for own in (error, np.abs(error)))
    if max(curve, spread) * len(error) < chdtri(len(terms), FAULT_LEVEL):
        return "structure"
    return "curve" if curve > spread else "spread"


def _explained(values: Floats, terms: Floats) -> float:
    """R squared."""
    centred = (terms - terms.mean(axis=1, keepdims=True)).T
    return float((centred @ np.linalg.lstsq(centred, values)[0]).var() / max(values.var(), 1e-300))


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
