"""What a check of a graph found."""

from dataclasses import dataclass, field

from lingic._data.doubts import REPEATED_REMEDY, SERIAL_REMEDY
from lingic._data.text import counted, joined, stated
from lingic._data.typing import Name
from lingic._graphs.graph import Edge

MOST_SHOWN = 5
#: A node's misfit is gross from here on. One correlation of 0.22 gives this much.
GROSS = 0.05


@dataclass(frozen=True, repr=False)
class GraphCheck:
    """What `CausalGraph.check` found.

    Attributes
    ----------
    ok : bool
        Whether the graph was tested, and the data do not contradict it. Doubtful directions show in
        `Edge.settled`.
    misfit : float or None
        How much dependence the graph leaves between the nodes' noises: a sum of squared rank correlations
        beyond chance, per node. It is about 0 for a true model, and does not grow with the rows. It is None
        for a graph with latents.
    misfit_by_node : dict
        The same sum over each node's own pairs. The text calls it gross from 0.05 on.
    violations : tuple
        ``(node, other, pvalue)`` for each independence that fails, worst first. The p-values are
        multiplied by the number of `tests`.
    dependent : tuple
        The nodes whose residual depends on their parents.
    serial : tuple
        The nodes whose residual resembles that of the next row.
    repeated : float
        The share of rows that repeat another, if that is far more than ties explain; else 0.
    residual_pvalues, gaussian_pvalues : dict
        By node: the p-value that its residual is independent of its parents, or for a discrete node that
        they act through lines; and that a continuous node's residual is Gaussian.
    near_gaussian : tuple
        The nodes whose residual passes for Gaussian at level 0.01. That is no fault.
    advice : tuple of str
        What would help.
    edges : tuple of Edge
        The edges checked.
    """

    residual_pvalues: dict[Name, float]
    gaussian_pvalues: dict[Name, float]
    dependent: tuple[Name, ...]
    near_gaussian: tuple[Name, ...]
    edges: tuple[Edge, ...]
    violations: tuple[tuple[Name, Name, float], ...] = ()
    serial: tuple[Name, ...] = ()
    repeated: float = 0.0
    tests: int = 0
    advice: tuple[str, ...] = ()
    misfit: float | None = None
    misfit_by_node: dict[Name, float] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return self.tests > 0 and not self._is_contradicted

    @property
    def _is_contradicted(self) -> bool:
        return bool(self.violations or self.serial or self.repeated)

    def __repr__(self) -> str:
        if not self.tests and not self._is_contradicted:
            return "The model is untested: it implies nothing that these data could contradict."
        if self.ok:
            guesses = sum(not edge.settled for edge in self.edges)
            doubt = f" They leave the direction of {counted(guesses, 'edge')} open." if guesses else ""
            return f"The data do not contradict the model ({counted(self.tests, 'test')}).{doubt}"
        lines, arrows = ["The data contradict the model."], {(edge.cause, edge.effect) for edge in self.edges}
        if self.serial:
            names = joined(self.serial[:MOST_SHOWN])
            if len(self.serial) > MOST_SHOWN:
                names += " and others"
            lines.append(f"The residuals of {names} are serially correlated.")
        if self.repeated:
            lines.append(f"{self.repeated:.0%} of the rows repeat another. {REPEATED_REMEDY}.")
        if self.violations and self.misfit_by_node:
            lines.append(self._describe_misfit())
        if self.violations:
            lines.append(f"{len(self.violations):,} of {counted(self.tests, 'test')} failed. The worst:")
        for node, other, pvalue in self.violations[:MOST_SHOWN]:
            fault = (
                f"the residual of {node} depends on its parent {other}"
                if (other, node) in arrows
                else f"{node} and {other} are more dependent than the graph allows"
            )
            lines.append(f"  p {stated(pvalue):11} {fault}")
        return "\n".join([*lines, *self.advice])

    def _describe_misfit(self) -> str:
        # A lone pair gives both its ends the same misfit. The one that failed a test is the one to mend.
        suspect = self.violations[0][0]
        node = max(self.misfit_by_node, key=lambda own: (round(self.misfit_by_node[own], 9), own == suspect))
        most = self.misfit_by_node[node]
        if not most:
            return "The misfit is too slight to measure on these rows."
        size = "gross" if most >= GROSS else "slight"
        return f"The misfit is {size}: {self.misfit:.2g} overall, and most at {node}, with {most:.2g}."


def serial_advice(lags: int) -> str:
    if lags:
        return "Try more lags, or remove any trend and season."
    return (
        "If independent rows were only sorted, shuffle them and check again. If they come in groups, name "
        f"those in given=. If they are a time series, {SERIAL_REMEDY}."
    )
