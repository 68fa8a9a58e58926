"""What a check of a graph found."""

from dataclasses import dataclass

from lingic._data.doubts import REPEATED_REMEDY, SERIAL_REMEDY
from lingic._data.text import counted, joined, stated
from lingic._data.typing import Name
from lingic._graphs.graph import Edge

MOST_SHOWN = 5


@dataclass(frozen=True, repr=False)
class GraphCheck:
    """What `CausalGraph.check` found.

    Attributes
    ----------
    ok : bool
        Whether the graph was tested, and the data do not contradict it. Doubtful directions show in
        `Edge.settled`.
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


def serial_advice(lags: int) -> str:
    if lags:
        return "Try more lags, or remove any trend and season."
    return (
        "If independent rows were only sorted, shuffle them and check again. If they come in groups, name "
        f"those in given=. If they are a time series, {SERIAL_REMEDY}."
    )
