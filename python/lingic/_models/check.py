"""LiNGAM's assumptions, tested on a graph."""

from dataclasses import dataclass

import numpy as np

from lingic._data.options import check_number
from lingic._data.regression import regress
from lingic._data.table import read_table
from lingic._data.text import joined, stated
from lingic._data.typing import Data, Name
from lingic._graphs.graph import CausalGraph, Edge
from lingic._graphs.text import doubtful_edges, gaussian_note
from lingic._independence.residual import residual_test
from lingic._models import normality

#: Several regressors take quadratic time.
MOST_ROWS = 5000


@dataclass(frozen=True, repr=False)
class GraphCheck:
    """What `CausalGraph.check` found.

    Attributes
    ----------
    residual_pvalues : dict
        For each node with parents, the p-value that its residual is independent of them.
    gaussian_pvalues : dict
        For each node that varies, the p-value that its residual is Gaussian.
    dependent : tuple
        The nodes whose residual depends on their parents, after Bonferroni's correction.
    near_gaussian : tuple
        The nodes whose residual passes for Gaussian at level 0.01.
    edges : tuple of Edge
        The edges checked.
    """

    residual_pvalues: dict[Name, float]
    gaussian_pvalues: dict[Name, float]
    dependent: tuple[Name, ...]
    near_gaussian: tuple[Name, ...]
    edges: tuple[Edge, ...]

    @property
    def ok(self) -> bool:
        """Whether no residual is dependent, and no edge has near-Gaussian residuals at both ends."""
        return not self.dependent and not doubtful_edges(self.edges, self.near_gaussian)

    def __repr__(self) -> str:
        width = max(len(str(name)) for name in ["residual", *self.gaussian_pvalues])
        lines = [f"{'residual':{width}}  independent of parents  Gaussian"]
        for name, gaussian in self.gaussian_pvalues.items():
            pvalue = self.residual_pvalues.get(name)
            independent = "no parents" if pvalue is None else f"p {stated(pvalue)}"
            lines.append(f"{name!s:{width}}  {independent:22}  p {stated(gaussian)}")
        if self.dependent:
            lines.append(
                f"The residuals of {joined(self.dependent)} depend on their parents: look for a hidden "
                "common cause, a nonlinear effect, a reversed edge or repeated rows."
            )
        if self.ok:
            lines.append("The data do not contradict the model.")
        return "\n".join(lines + gaussian_note(self.edges, self.near_gaussian))


def check(graph: CausalGraph, data: Data, alpha: float, nan_policy: str) -> GraphCheck:
    alpha = check_number("alpha", alpha, 0, 1)
    if graph.latents or not all(edge.directed for edge in graph.edges):
        raise ValueError("check needs directed edges among observed nodes, as direct_lingam gives")
    table = read_table(data, nan_policy, graph.nodes)
    residual_pvalues, gaussian_pvalues = {}, {}
    for row, (node, is_parent) in enumerate(zip(graph.nodes, graph._marks.T, strict=True)):
        y, x = table.standardized[row], table.standardized[is_parent].T
        residual = regress(y, x.T, table.roundings.max()).residual
        if table.spreads[row] > 0:
            gaussian_pvalues[node] = normality.gaussian_pvalue(residual)
        if x.shape[1] > 1 and table.rows > MOST_ROWS:
            # Drawn from rows sorted by their values, so that their order in the table does not matter.
            sample = np.lexsort([*x.T, y])[
                np.random.default_rng(0).choice(table.rows, MOST_ROWS, replace=False)
            ]
            x, y = x[sample], y[sample]
        if is_parent.any():
            residual_pvalues[node] = residual_test(x, y).pvalue
    dependent = tuple(
        node for node, pvalue in residual_pvalues.items() if pvalue * len(residual_pvalues) <= alpha
    )
    near_gaussian = tuple(node for node, pvalue in gaussian_pvalues.items() if pvalue > normality.LEVEL)
    return GraphCheck(residual_pvalues, gaussian_pvalues, dependent, near_gaussian, graph.edges)
