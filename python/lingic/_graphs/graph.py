"""The result of every discovery method."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from lingic._data.labels import Labels
from lingic._data.lags import Lag
from lingic._data.options import check_flag, check_names, is_missing
from lingic._data.reading import Reading
from lingic._data.text import joined, listed
from lingic._data.typing import Data, Floats, Mask, Name, NanPolicy
from lingic._graphs import text
from lingic._graphs.algorithms import path_sums
from lingic._graphs.knowledge import Knowledge
from lingic._graphs.orientation import extension

if TYPE_CHECKING:
    import networkx
    import pandas
    from matplotlib.axes import Axes

    from lingic._models.check_result import GraphCheck
    from lingic._models.model import LinearModel


@dataclass(frozen=True)
class Edge:
    """An edge.

    `weight` is in the data's units, and `standardized_weight` in standard deviations of both ends.
    Both are None for an unordered category. `pvalue` ignores that the edge was selected; from `pc`, it is
    the largest of the pair's tests. `settled` is true where knowledge, time or the data fix the direction.

    `curved` is true where the effect is not a line in this cause; `weight` is then the average slope over
    the rows. `confidence` is the chance that the arrow points the right way, not that the edge exists. It
    is 1 where knowledge or time fixes the arrow, and at least 0.9 where the arrow is settled. It is None
    for an undirected edge, and where a method gives none.
    """

    cause: Name
    effect: Name
    directed: bool = True
    weight: float | None = None
    pvalue: float | None = None
    standardized_weight: float | None = None
    settled: bool = True
    curved: bool = False
    confidence: float | None = None

    def __post_init__(self) -> None:
        if not self.directed:
            object.__setattr__(self, "settled", False)
            object.__setattr__(self, "confidence", None)


@dataclass(frozen=True, repr=False)
class CausalGraph:
    """A causal graph. Build one with a discovery method, `from_edges` or `from_adjacency`.

    Attributes
    ----------
    nodes : tuple
        The column names, or 0..d-1 for an array; then any `latents`.
    edges : tuple of Edge
    order : tuple or None
        `discover` and LiNGAM: the nodes, causes first.
    near_gaussian : tuple
        LiNGAM: the nodes whose residuals cannot be told from Gaussian.
    separating_sets : mapping
        PC: for each pair found independent, in both orders, the columns that separate it.
    conflicts : tuple
        PC: the pairs whose direction the evidence disagrees on. The stronger evidence directs them.
    confounded : tuple
        With ``hidden=True``: the pairs that share a hidden cause. Such a pair may have an edge too.
    latents, clusters, unclustered : tuple
        GIN: the latent nodes and their clusters of columns, causes first; the columns in no cluster.
    n, missing, set_aside : int
        The rows used, the cells that were missing, and the far-out cells that were treated as missing.
    given, lags, unit, robust, nan_policy, knowledge
        The options that it was found with. `check` and `fit` read a table in the same way.
    kinds, labels : mapping
        By column: "continuous", "discrete" or "category"; and what its codes stand for.

    Examples
    --------
    >>> import lingic
    >>> graph = lingic.CausalGraph.from_edges([("rain", "mud", 2.0), ("mud", "mess", 0.5)])
    >>> graph
    CausalGraph with 3 nodes and 2 edges
      rain -> mud   +2
      mud -> mess   +0.5
    >>> graph.total_effects()[0]
    array([0., 2., 1.])
    """

    nodes: tuple[Name, ...]
    edges: tuple[Edge, ...]
    order: tuple[Name, ...] | None = None
    near_gaussian: tuple[Name, ...] = ()
    separating_sets: Mapping[tuple[Name, Name], tuple[Name, ...]] = field(default_factory=dict, hash=False)
    conflicts: tuple[tuple[Name, Name], ...] = ()
    latents: tuple[Name, ...] = ()
    clusters: tuple[tuple[Name, ...], ...] = ()
    unclustered: tuple[Name, ...] = ()
    confounded: tuple[tuple[Name, Name], ...] = ()
    knowledge: Knowledge | None = field(default=None, compare=False)
    _reading: Reading = field(default_factory=Reading, compare=False)

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[Edge | Sequence[Any]],
        nodes: Iterable[Name] | None = None,
        *,
        confounded: Iterable[Sequence[Name]] = (),
    ) -> CausalGraph:
        """From `Edge` objects, ``(cause, effect)`` pairs or ``(cause, effect, weight)`` triples.

        A table with the columns "cause" and "effect", such as that of `to_pandas`, works too.
        A pair listed in both orders is one undirected edge. `nodes` defaults to those in the edges.
        `confounded` lists the pairs that share a hidden cause.
        """
        rows, more = _rows(edges)
        given = [edge if isinstance(edge, Edge) else _parse_edge(edge) for edge in rows]
        pairs = [_parse_edge(pair) for pair in (*confounded, *more)]
        ends = dict.fromkeys(end for edge in given + pairs for end in (edge.cause, edge.effect))
        names = tuple(ends if nodes is None else nodes)
        position = {name: index for index, name in enumerate(names)}
        check_names(names, "the nodes have {} names")
        if unknown := [end for end in ends if end not in position]:
            raise ValueError(f"the edges name {listed(unknown)}, but the nodes are {listed(names)}")
        merged: dict[frozenset[Name], Edge] = {}
        for edge in given:
            if edge.cause == edge.effect:
                raise ValueError(f"{edge.cause!r} has an edge to itself")
            pair = frozenset((edge.cause, edge.effect))
            if (before := merged.get(pair, edge)) is not edge and before.weight != edge.weight:
                raise ValueError(
                    f"{edge.cause!r} and {edge.effect!r} are joined twice, with the weights "
                    f"{before.weight} and {edge.weight}"
                )
            if not edge.directed or not before.directed or before.cause != edge.cause:
                first, second = sorted(pair, key=position.__getitem__)
                edge = replace(edge, cause=first, effect=second, directed=False)
            merged[pair] = edge
        return cls(
            names,
            tuple(sorted(merged.values(), key=lambda edge: (position[edge.cause], position[edge.effect]))),
            confounded=tuple(
                (names[a], names[b])
                for a, b in sorted(
                    {
                        (min(own), max(own))
                        for own in ((position[pair.cause], position[pair.effect]) for pair in pairs)
                    }
                )
            ),
            _reading=Reading(lags=max((name.steps for name in names if isinstance(name, Lag)), default=0)),
        )

    @classmethod
    def from_adjacency(cls, matrix: Data, nodes: Iterable[Name] | None = None) -> CausalGraph:
        """From a square array indexed [cause, effect]; transpose the lingam package's.

        Entries other than 0 and 1 make it weighted. Both entries of a pair make an undirected edge.
        A pandas frame's rows are matched to its columns by label, unless they are merely numbered.
        """
        if hasattr(matrix, "iloc") and matrix.ndim == 2 and not matrix.index.equals(matrix.columns):
            if sorted(matrix.index, key=repr) == sorted(matrix.columns, key=repr):
                matrix = matrix.loc[matrix.columns]
            elif list(matrix.index) != list(range(len(matrix))):
                raise ValueError(
                    f"the rows are {listed(matrix.index)}, but the columns are {listed(matrix.columns)}"
                )
        values = np.asarray(matrix, dtype=np.float64)
        if values.ndim != 2 or len(values) != values.shape[1] or not np.isfinite(values).all():
            raise ValueError(f"matrix must be square and finite; got shape {values.shape}")
        names = list(getattr(matrix, "columns", range(len(values))) if nodes is None else nodes)
        if len(names) != len(values):
            raise ValueError(f"matrix has {len(values)} rows, but there are {len(names)} nodes")
        weighted = not np.isin(values, (0, 1)).all()
        edges = (
            Edge(names[i], names[j], weight=float(values[i, j]) if weighted else None)
            for i, j in np.argwhere(values)
        )
        return cls.from_edges(edges, names)

    @property
    def given(self) -> tuple[Name, ...]:
        """The columns that were adjusted for."""
        return self._reading.given

    @property
    def lags(self) -> int:
        """How many past values of each column are nodes."""
        return self._reading.lags

    @property
    def unit(self) -> Name | None:
        """The column that says whose series each row belongs to."""
        return self._reading.unit

    @property
    def robust(self) -> bool:
        """Whether far-out cells are treated as missing."""
        return self._reading.robust

    @property
    def nan_policy(self) -> str:
        """What a missing cell does: "raise" or "omit"."""
        return self._reading.nan_policy

    @property
    def kinds(self) -> Mapping[Name, str]:
        """By column: "continuous", "discrete" or "category"."""
        return self._reading.kinds

    @property
    def labels(self) -> Mapping[Name, Labels]:
        """By column, what its codes stand for."""
        return self._reading.labels

    @property
    def n(self) -> int | None:
        """The rows used. None if the graph was not found or fitted."""
        return self._reading.n

    @property
    def missing(self) -> int:
        """How many cells were missing in the columns that were read. Those set aside do not count."""
        return self._reading.missing

    @property
    def set_aside(self) -> int:
        """How many far-out cells were treated as missing."""
        return self._reading.set_aside

    @property
    def adjacency(self) -> Floats:
        """The weights, else 1, indexed [cause, effect].

        An undirected edge sets both entries. A curved edge has its average slope.
        """
        return self._matrix([1.0 if edge.weight is None else edge.weight for edge in self.edges])

    @property
    def weighted(self) -> bool:
        """Whether every edge is directed and has a weight."""
        has_weights = all(edge.directed and edge.weight is not None for edge in self.edges)
        return has_weights and (bool(self.edges) or self.order is not None)

    @property
    def _marks(self) -> Mask:
        """Where `adjacency` has an edge, even one of weight zero."""
        return self._matrix([1.0] * len(self.edges)).astype(np.bool_)

    def _matrix(self, values: list[float]) -> Floats:
        position = self._positions
        matrix = np.zeros((len(position), len(position)))
        for edge, value in zip(self.edges, values, strict=True):
            matrix[position[edge.cause], position[edge.effect]] = value
            if not edge.directed:
                matrix[position[edge.effect], position[edge.cause]] = value
        return matrix

    def _pair_marks(self, pairs: Iterable[Sequence[Name]]) -> Mask:
        position, marks = self._positions, np.zeros((len(self.nodes), len(self.nodes)), np.bool_)
        for a, b in pairs:
            marks[position[a], position[b]] = marks[position[b], position[a]] = True
        return marks

    @property
    def _positions(self) -> dict[Name, int]:
        return {name: index for index, name in enumerate(self.nodes)}

    def total_effects(self) -> Floats:
        """The effect of each node on each other along all paths, indexed [cause, effect].

        It is NaN along an edge with no single weight, as of an unordered category, and along a curved edge.
        There, use ``graph.fit(data).effect``.
        """
        if not all(edge.directed for edge in self.edges) or (
            self.edges and not self.weighted and self.order is None
        ):
            raise ValueError("total effects need a weight on every edge, as direct_lingam and fit give")
        # Average slopes do not multiply along a path.
        curved = self._pair_marks((edge.cause, edge.effect) for edge in self.edges if edge.curved)
        return path_sums(np.where(curved & self._marks, np.nan, self._weights()))

    def _weights(self) -> Floats:
        return self._matrix([np.nan if edge.weight is None else edge.weight for edge in self.edges])

    def to_dag(self) -> CausalGraph:
        """One DAG that keeps the arrows and, where it can, adds no collider. New arrows are not settled."""
        if all(edge.directed for edge in self.edges):
            return self
        position = self._positions
        arrows = extension(self._marks, (self.knowledge or Knowledge())._constraints(self.nodes).precedes)
        edges = [
            replace(edge, directed=True)
            if (position[edge.cause], position[edge.effect]) in arrows
            else Edge(edge.effect, edge.cause, pvalue=edge.pvalue, settled=False, curved=edge.curved)
            for edge in self.edges
        ]
        return replace(self, edges=self.from_edges(edges, self.nodes).edges)

    def check(
        self,
        data: Data,
        *,
        alpha: float = 0.05,
        robust: bool | None = None,
        nan_policy: NanPolicy | None = None,
    ) -> "GraphCheck":
        """Test the whole model on `data`: its independences, serial correlation, and repeated rows.

        Each node's residual is tested against its parents and against the nodes that are not its
        descendants. All those tests share `alpha`. `robust` and `nan_policy` default to the graph's own.
        """
        from lingic._models.check import check

        return check(self, data, alpha, robust, nan_policy)

    def fit(
        self, data: Data, *, robust: bool | None = None, nan_policy: NanPolicy | None = None
    ) -> "LinearModel":
        """Fit the graph's weights to `data`, for effects, residuals and interventions."""
        from lingic._models.model import LinearModel

        return LinearModel(self, data, robust, nan_policy)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the graph as JSON, for `lingic.load`. A failed write leaves the old file whole."""
        from lingic._storage.files import save

        save(self, path)

    def to_networkx(self, *, hidden: bool = True) -> "networkx.DiGraph[Any]":
        """A DiGraph with each edge's attributes. An undirected edge goes both ways.

        Each confounded pair gets a parent such as "hidden(x, y)" with the attribute ``latent=True``, unless
        `hidden` is false. The pairs are in ``.graph["confounded"]`` either way.
        """
        import networkx

        graph: networkx.DiGraph[Any] = networkx.DiGraph(confounded=list(self.confounded))
        graph.add_nodes_from((node, {"latent": node in self.latents}) for node in self.nodes)
        for edge in self.edges:
            attributes = {
                key: value
                for key, value in vars(edge).items()
                if key not in ("cause", "effect") and value is not None
            }
            graph.add_edge(edge.cause, edge.effect, **attributes)
            if not edge.directed:
                graph.add_edge(edge.effect, edge.cause, **attributes)
        if check_flag("hidden", hidden):
            for pair in self.confounded:
                cause = f"hidden({joined(pair)})"
                while cause in graph:
                    cause += "'"
                graph.add_node(cause, latent=True)
                graph.add_edges_from(
                    ((cause, node) for node in pair), directed=True, settled=True, curved=False
                )
        return graph

    def to_pandas(self) -> "pandas.DataFrame":
        """One row per edge; and if there are any, one per confounded pair, marked in a further column."""
        import pandas

        edges = [*self.edges, *(Edge(*pair, directed=False) for pair in self.confounded)]
        frame = pandas.DataFrame(map(vars, edges), columns=list(Edge.__annotations__))
        if self.confounded:
            frame["confounded"] = frame.index >= len(self.edges)
        return frame.astype(
            {
                "directed": bool,
                "settled": bool,
                "curved": bool,
                "confidence": float,
                "weight": float,
                "pvalue": float,
                "standardized_weight": float,
            }
        )

    def to_dot(self) -> str:
        """Graphviz source."""
        return text.to_dot(self)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the graph with `lingic.plot.graph`."""
        from lingic.plot._graph import graph

        return graph(self, ax=ax)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]] | None:
        """The picture in notebooks. On None, IPython shows the text."""
        try:
            from lingic.plot._graph import notebook_png
        except ImportError:
            return None
        return notebook_png(self)

    def __repr__(self) -> str:
        return text.describe(self)


def latent_names(taken: Collection[Name]) -> Iterator[str]:
    """Yields "L1", "L2" and so on, but no column's name."""
    return (name for number in count(1) if (name := f"L{number}") not in taken)


def _rows(edges: Data) -> tuple[list[Any], list[tuple[Name, Name]]]:
    """The edges, and a table's confounded pairs."""
    if not hasattr(edges, "columns"):
        return list(edges), []
    import narwhals

    frame = narwhals.from_native(edges, eager_only=True)
    if not (ends := {"cause", "effect"}) <= set(frame.columns):
        raise ValueError(
            f"a table of edges needs the columns 'cause' and 'effect'; got {listed(frame.columns)}"
        )
    rows = [
        {key: value for key, value in row.items() if key in ends or not is_missing(value)}
        for row in frame.iter_rows(named=True)
    ]
    found = [
        Edge(**{key: row[key] for key in Edge.__annotations__ if key in row})
        for row in rows
        if not row.get("confounded")
    ]
    return found, [(row["cause"], row["effect"]) for row in rows if row.get("confounded")]


def _parse_edge(edge: Sequence[Any]) -> Edge:
    if isinstance(edge, str) or not hasattr(edge, "__len__") or len(edge) not in (2, 3):
        raise ValueError(f"an edge must be (cause, effect) or (cause, effect, weight); got {edge!r}")
    cause, effect, *weight = edge
    return Edge(cause, effect, weight=float(weight[0]) if weight else None)
