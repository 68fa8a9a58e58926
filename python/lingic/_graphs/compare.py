"""How close one graph is to another."""

from dataclasses import dataclass

import numpy as np

from lingic._data.options import check_flag
from lingic._data.text import listed
from lingic._data.typing import Mask, Name
from lingic._graphs.graph import CausalGraph
from lingic._graphs.orientation import equivalence_class


@dataclass(frozen=True, repr=False)
class Scores:
    """`shd` is the structural Hamming distance. A precision or recall over no edges is 1."""

    shd: int
    precision: float
    recall: float
    f1: float

    def __repr__(self) -> str:
        return f"SHD {self.shd}, precision {self.precision:.2f}, recall {self.recall:.2f}, F1 {self.f1:.2f}"


@dataclass(frozen=True, repr=False)
class Comparison(Scores):
    """Scores in which an edge must have the right direction, and those of the `skeleton` alone.

    `confounded` scores the pairs that share a hidden cause, if either graph has any.
    """

    skeleton: Scores
    confounded: Scores | None = None

    def __repr__(self) -> str:
        return f"Edges:    {Scores.__repr__(self)}\nSkeleton: {self.skeleton}" + (
            "" if self.confounded is None else f"\nConfounded pairs: {self.confounded}"
        )


def compare(estimated: CausalGraph, truth: CausalGraph, *, cpdag: bool = False) -> Comparison:
    """Compare two graphs with the same nodes, matched by name.

    A missing, extra or reversed edge adds 1 to `shd`, and so does one that is directed in only one
    of the graphs. With `cpdag`, a fully directed graph stands for its equivalence class, which is all
    that `pc` can find; a partly directed one is scored as it stands.

    Examples
    --------
    >>> from lingic import CausalGraph, compare
    >>> chain = CausalGraph.from_edges([("a", "b"), ("b", "c")])
    >>> fork = CausalGraph.from_edges([("b", "a"), ("b", "c")])
    >>> compare(fork, chain)
    Edges:    SHD 1, precision 0.50, recall 0.50, F1 0.50
    Skeleton: SHD 0, precision 1.00, recall 1.00, F1 1.00
    >>> compare(fork, chain, cpdag=True).shd
    0
    """
    if not isinstance(estimated, CausalGraph) or not isinstance(truth, CausalGraph):
        raise TypeError(
            "compare takes two CausalGraphs, since libraries disagree on which way a matrix points. "
            "Build one with CausalGraph.from_edges, or from_adjacency for a matrix indexed [cause, effect]"
        )
    if unshared := set(estimated.nodes) ^ set(truth.nodes):
        raise ValueError(
            f"the graphs must have the same nodes, but only one has {listed(sorted(unshared, key=str))}. "
            "from_edges takes nodes= for those without edges"
        )
    found, true = (_marks(graph, truth.nodes, check_flag("cpdag", cpdag)) for graph in (estimated, truth))
    hidden = (
        _scores(truth._pair_marks(estimated.confounded), truth._pair_marks(truth.confounded))
        if estimated.confounded or truth.confounded
        else None
    )
    return Comparison(
        **vars(_scores(found, true)), skeleton=_scores(found | found.T, true | true.T), confounded=hidden
    )


def _marks(graph: CausalGraph, nodes: tuple[Name, ...], cpdag: bool) -> Mask:
    position = {name: index for index, name in enumerate(graph.nodes)}
    marks = graph._marks
    if cpdag and all(edge.directed for edge in graph.edges):
        marks = equivalence_class(marks)
    order = np.array([position[name] for name in nodes], dtype=np.int64)
    return marks[np.ix_(order, order)]


def _scores(found: Mask, true: Mask) -> Scores:
    # One code per pair: 0 for no edge, 1 or 2 for an arrow, 3 for an undirected edge.
    found_codes, true_codes = (
        (marks + 2 * marks.T)[np.triu_indices(len(marks), 1)] for marks in (found, true)
    )
    right = int(((found_codes == true_codes) & (true_codes > 0)).sum())
    claimed, actual = int((found_codes > 0).sum()), int((true_codes > 0).sum())
    shares = (right / claimed if claimed else 1.0, right / actual if actual else 1.0)
    return Scores(
        int((found_codes != true_codes).sum()),
        *shares,
        2 * right / (claimed + actual) if claimed + actual else 1.0,
    )
