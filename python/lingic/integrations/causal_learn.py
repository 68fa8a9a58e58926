"""Tests for causal-learn's PC, FCI and CD-NOD, and conversion to and from its graphs."""

import traceback
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from causallearn.graph.Edge import Edge
from causallearn.graph.Endpoint import Endpoint
from causallearn.graph.GeneralGraph import GeneralGraph
from causallearn.graph.GraphNode import GraphNode
from causallearn.graph.NodeType import NodeType
from causallearn.utils.cit import CIT_Base, register_ci_test

from lingic._data.text import listed
from lingic._data.typing import Data, Name, NanPolicy
from lingic._graphs.graph import CausalGraph, latent_names
from lingic._independence.registry import TESTS
from lingic.integrations._cached import CachedTest

__all__ = ["from_graph", "register", "to_graph"]


class _Test(CIT_Base):  # type: ignore[misc]
    method: str
    name: str

    def __init__(
        self, data: Data, cache_path: str | None = None, *, nan_policy: NanPolicy = "raise", **options: Any
    ) -> None:
        if cache_path is not None:
            # It knows a data set by its printed form, which leaves out most of the rows.
            raise ValueError("cache_path is not supported: causal-learn's disk cache can confuse data sets")
        if any(frame.f_code.co_name == "mvpc_alg" for frame, _ in traceback.walk_stack(None)):
            # It needs each test to drop its own rows, and to see which values are missing.
            raise ValueError(
                'mvpc=True does not work with lingic\'s tests. Use lingic.pc(data, nan_policy="omit")'
            )
        super().__init__(data)
        test = partial(TESTS[self.name].function, **options) if options else self.name
        self._cached = CachedTest(data, test, nan_policy)

    def __call__(self, X: int, Y: int, condition_set: Iterable[int] | None = None) -> float:
        return self._cached.run(self._cached.query(X, Y, condition_set))[1]


# causal-learn passes a test no name, and pickle needs each class at the top of a module.
_CLASSES = {
    name: type(
        f"_{name}",
        (_Test,),
        {"name": name, "method": name if name in ("lingic", "scit") else f"lingic_{name}"},
    )
    for name in TESTS
}
globals().update({test.__name__: test for test in _CLASSES.values()})


def register() -> None:
    """Add lingic's tests to causal-learn, in this process.

    They are "lingic", "scit", and "lingic_" before any other name that `lingic.pc` takes, as in
    "lingic_combined". Extra keywords of causal-learn's
    ``pc``, ``fci`` and ``cdnod`` go to the test, such as ``n_resamples=9999``, which "scit" needs for
    an alpha near 0.001. ``nan_policy="omit"`` drops whole rows. Each pair is tested once for each
    conditioning set, with the earlier column as x.

    Examples
    --------
    >>> import lingic
    >>> from causallearn.search.ConstraintBased.PC import pc
    >>> lingic.integrations.causal_learn.register()
    >>> collider = lingic.CausalGraph.from_edges([(0, 2), (1, 2)], nodes=range(3))
    >>> data, _ = lingic.simulate.linear_model(collider, 500, rng=0)
    >>> found = pc(data, 0.01, "lingic_combined", show_progress=False)
    >>> [str(edge) for edge in found.G.get_graph_edges()]
    ['X1 --> X3', 'X2 --> X3']
    """
    for test in _CLASSES.values():
        register_ci_test(vars(test)["method"], test)


def to_graph(graph: CausalGraph) -> GeneralGraph:
    """Convert to causal-learn's ``GeneralGraph``, which keeps latents but has no weights.

    A confounded pair becomes a bidirected edge, or gets a latent parent if it has an edge already.
    Names become text. The column numbers 0, 1, ... become "X1", "X2", ..., as causal-learn names
    the columns of an array.

    Examples
    --------
    >>> import lingic
    >>> graph = lingic.CausalGraph.from_edges([("rain", "mud")])
    >>> print(*lingic.integrations.causal_learn.to_graph(graph).get_graph_edges())
    rain --> mud
    """
    if not isinstance(graph, CausalGraph):
        raise TypeError(f"graph must be a lingic.CausalGraph; got {type(graph).__name__}")
    names = [f"X{node + 1}" if isinstance(node, int) else str(node) for node in graph.nodes]
    if len(set(names)) < len(names):
        raise ValueError(f"the nodes' names must differ as text; got {listed(names)}")
    nodes = dict(zip(graph.nodes, map(GraphNode, names), strict=True))
    for latent in graph.latents:
        nodes[latent].set_node_type(NodeType.LATENT)
    converted = GeneralGraph(list(nodes.values()))
    for edge in graph.edges:
        head = Endpoint.ARROW if edge.directed else Endpoint.TAIL
        converted.add_edge(Edge(nodes[edge.cause], nodes[edge.effect], Endpoint.TAIL, head))
    # Its matrix has one mark per end, so a hidden cause beside an edge gets a latent node of its own.
    for (a, b), name in zip(graph.confounded, latent_names([*names, *graph.latents]), strict=False):
        if converted.is_adjacent_to(nodes[a], nodes[b]):
            (hidden := GraphNode(name)).set_node_type(NodeType.LATENT)
            converted.add_node(hidden)
            converted.add_directed_edge(hidden, nodes[a])
            converted.add_directed_edge(hidden, nodes[b])
        else:
            converted.add_edge(Edge(nodes[a], nodes[b], Endpoint.ARROW, Endpoint.ARROW))
    return converted


def from_graph(graph: GeneralGraph, nodes: Iterable[Name] | None = None) -> CausalGraph:
    """Convert the edges of causal-learn's ``GeneralGraph``, such as the ``.G`` of PC's result.

    Parameters
    ----------
    graph : GeneralGraph
        A bidirected edge becomes a confounded pair. FCI's circles are an error.
    nodes : iterable, optional
        Names in place of the graph's own; ``range(d)`` matches lingic's for an array.

    Examples
    --------
    >>> import lingic
    >>> from lingic.integrations.causal_learn import from_graph, to_graph
    >>> graph = lingic.simulate.random_dag(5, rng=0)
    >>> from_graph(to_graph(graph), nodes=range(5)) == graph
    True
    """
    if not isinstance(graph, GeneralGraph):
        raise TypeError(
            f"graph must be a GeneralGraph, such as the .G of PC's result; got {type(graph).__name__}"
        )
    # Entry [i, j] is the mark at i's end of the edge between i and j.
    marks, names = graph.graph, graph.get_node_names()
    tails, arrows = marks == Endpoint.TAIL.value, marks == Endpoint.ARROW.value
    others = (marks != 0) & ~tails & ~(arrows & (tails | arrows).T)
    if pairs := [(names[i], names[j]) for i, j in np.argwhere(np.triu(others | others.T))]:
        raise ValueError(
            f"a CausalGraph has only directed, undirected and bidirected edges, unlike {listed(pairs)}"
        )
    found = CausalGraph.from_adjacency(tails, names if nodes is None else nodes)
    kinds = zip(found.nodes, graph.get_nodes(), strict=True)
    return replace(
        found,
        confounded=tuple(
            (found.nodes[a], found.nodes[b]) for a, b in np.argwhere(np.triu(arrows & arrows.T))
        ),
        latents=tuple(name for name, node in kinds if node.get_node_type() == NodeType.LATENT),
    )
