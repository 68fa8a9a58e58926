"""Summaries of the graphs from many resamples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from lingic._data.options import check_number
from lingic._data.typing import Floats, Name
from lingic._graphs.algorithms import arrows_of, descendants, drop_cycles, path_sums
from lingic._graphs.graph import CausalGraph, Edge, latent_names
from lingic._graphs.text import MOST_EDGES_SHOWN
from lingic._independence.results import Interval

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, repr=False)
class BootstrapResult:
    """The `graph` from all the rows, and the `graphs` from resamples of the kind `resample`.

    Every array is d x d in the order of `nodes`, and indexed [cause, effect].
    """

    graph: CausalGraph
    graphs: tuple[CausalGraph, ...]
    resample: Literal["bootstrap", "half"] = "bootstrap"
    #: Per resample, its direct and its total effects with no edge left out.
    _unpruned: Floats | None = field(default=None, compare=False)

    @cached_property
    def nodes(self) -> tuple[Name, ...]:
        """The observed nodes. Latents differ from one resample to the next."""
        observed = (
            node for graph in (self.graph, *self.graphs) for node in graph.nodes if node not in graph.latents
        )
        return tuple(dict.fromkeys(observed))

    @cached_property
    def edge_probability(self) -> Floats:
        """The share of resamples with each edge. An undirected edge counts both ways."""
        return np.asarray(self._stack(lambda graph: graph._marks, np.bool_).mean(axis=0))

    @cached_property
    def _arrow_probability(self) -> Floats:
        return np.asarray(self._stack(lambda graph: graph._marks & ~graph._marks.T, np.bool_).mean(axis=0))

    @cached_property
    def cluster_probability(self) -> Floats:
        """For GIN, how often two columns share a cluster. The diagonal is how often a column is in one."""
        counts = np.zeros((len(self.nodes), len(self.nodes)))
        for cluster in (cluster for graph in self.graphs for cluster in graph.clusters):
            members = [self.nodes.index(name) for name in cluster]
            counts[np.ix_(members, members)] += 1
        return counts / len(self.graphs)

    @cached_property
    def confounded_probability(self) -> Floats:
        """With ``hidden=True``, how often two nodes share a hidden cause."""
        return np.asarray(
            self._stack(lambda graph: graph._pair_marks(graph.confounded), np.bool_).mean(axis=0)
        )

    def weight_interval(self, confidence_level: float = 0.95) -> Interval[Floats]:
        """Percentile intervals for the direct effects.

        For `direct_lingam`, each resample regresses a node on all that may come before it, so an interval
        does not hang on whether a weak edge was kept. It is NaN where there is no single weight.
        If `graph` has a curved edge, the resamples' own weights are used, which are average slopes.
        """
        return self._interval(0, CausalGraph._weights, confidence_level)

    def effect_interval(self, confidence_level: float = 0.95) -> Interval[Floats]:
        """Percentile intervals for the total effects, from the same regressions.

        It is NaN along an edge that is curved in `graph`.
        """
        # A few resamples may take a line for a curve. Their average slopes keep its interval from being NaN.
        interval = self._interval(1, lambda graph: path_sums(graph._weights()), confidence_level)
        if not self._has_curves:
            return interval
        (effects,) = self._stack(CausalGraph.total_effects, graphs=[self.graph])
        return Interval(*(np.where(np.isnan(effects), np.nan, end) for end in interval))

    def to_pandas(self, confidence_level: float = 0.95) -> "pandas.DataFrame":
        """The edges from all the rows, each with its weight's interval, its probability and the share
        reversed.
        """
        frame, place = self.graph.to_pandas(), {name: index for index, name in enumerate(self.nodes)}
        pairs = zip(frame.cause, frame.effect, strict=True)
        causes, effects = (
            np.reshape([(place.get(a, -1), place.get(b, -1)) for a, b in pairs], (-1, 2)).astype(np.int64).T
        )
        low, high = (
            self.weight_interval(confidence_level)
            if self._has_weights
            else np.full((2, len(place), len(place)), np.nan)
        )
        matrices = {
            "low": low,
            "high": high,
            "probability": self.edge_probability,
            "reversed": self._arrow_probability.T,
        }
        is_pair = np.arange(len(frame)) >= len(self.graph.edges)
        for key, matrix in matrices.items():
            of_pairs = self.confounded_probability[causes, effects] if key == "probability" else np.nan
            frame[key] = np.where(
                (causes < 0) | (effects < 0), np.nan, np.where(is_pair, of_pairs, matrix[causes, effects])
            )
        return frame.drop(columns=["pvalue", "standardized_weight"])

    def save(self, path: str | PathLike[str]) -> None:
        """Write the result as JSON, for `lingic.load`. A failed write leaves the old file whole."""
        from lingic._storage.files import save

        save(self, path)

    def consensus(self, threshold: float = 0.5) -> CausalGraph:
        """The graph of the pairs that are joined, either way, in at least this share of the resamples.

        An edge is directed only if that many resamples direct it, and a cycle loses its least probable
        edge. An arrow takes `settled`, `curved` and `confidence` from the graph from all the rows. If that
        lacks it, it is not settled, has no confidence, and is curved if most resamples that have it say so.
        A weight is the median over the resamples that have the edge. For GIN, columns that share a cluster
        this often get one latent parent, and the latents are not ordered.
        """
        threshold = check_number("threshold", threshold, 0, 1, closed=True)
        nodes, probability = self.nodes, self.edge_probability
        linked_share = self._stack(lambda graph: graph._marks | graph._marks.T, np.bool_).mean(axis=0)
        passes, directed, together, confounded = (
            (shares >= threshold) & (shares > 0)
            for shares in (
                linked_share,
                self._arrow_probability,
                self.cluster_probability,
                self.confounded_probability,
            )
        )
        directed &= ~directed.T
        arrows = drop_cycles(sorted(arrows_of(directed), key=lambda arrow: -probability[arrow]))
        resampled: dict[tuple[Name, Name], list[Edge]] = {}
        for edge in (edge for graph in self.graphs for edge in graph.edges):
            resampled.setdefault((edge.cause, edge.effect), []).append(edge)
        pairs = [(nodes[a], nodes[b]) for a, b in arrows]
        whole = {(edge.cause, edge.effect): edge for edge in self.graph.edges if edge.directed}
        edges = [_consensus_arrow(resampled[pair], whole.get(pair)) for pair in pairs]
        edges += [
            Edge(nodes[a], nodes[b], directed=False) for a, b in arrows_of(passes & ~directed & ~directed.T)
        ]

        linked = descendants(together)
        clusters = tuple(
            dict.fromkeys(tuple(nodes[i] for i in np.flatnonzero(row)) for row in linked if row.sum() > 1)
        )
        latents = tuple(name for name, _ in zip(latent_names(nodes), clusters, strict=False))
        edges += [
            Edge(latent, column)
            for latent, cluster in zip(latents, clusters, strict=True)
            for column in cluster
        ]
        left = (
            tuple(node for node, row in zip(nodes, linked, strict=True) if row.sum() < 2)
            if self._has_clusters
            else ()
        )
        return replace(
            CausalGraph.from_edges(
                edges, nodes + latents, confounded=[(nodes[a], nodes[b]) for a, b in arrows_of(confounded)]
            ),
            knowledge=self.graph.knowledge,
            _reading=self.graph._reading,
            latents=latents,
            clusters=clusters,
            unclustered=left,
        )

    @property
    def _has_clusters(self) -> bool:
        return bool(self.graph.clusters or self.graph.unclustered)

    @property
    def _has_curves(self) -> bool:
        return any(edge.curved for edge in self.graph.edges)

    def _stack(
        self,
        matrix_of: Callable[[CausalGraph], Any],
        dtype: type = np.float64,
        graphs: Sequence[CausalGraph] | None = None,
    ) -> Floats:
        """The matrix of each resample, or of each of `graphs`, matched to `nodes` by name."""
        graphs = self.graphs if graphs is None else graphs
        position = {name: index for index, name in enumerate(self.nodes)}
        stack: Floats = np.zeros((len(graphs), len(position), len(position)), dtype)
        for layer, graph in zip(stack, graphs, strict=True):
            own = [index for index, name in enumerate(graph.nodes) if name in position]
            places = [position[graph.nodes[index]] for index in own]
            layer[np.ix_(places, places)] = matrix_of(graph)[np.ix_(own, own)]
        return stack

    @property
    def _has_weights(self) -> bool:
        return (
            all(graph.weighted or graph.order is not None for graph in self.graphs) and not self._has_clusters
        )

    def _interval(
        self, kind: int, matrix_of: Callable[[CausalGraph], Floats], confidence_level: float
    ) -> Interval[Floats]:
        level = check_number("confidence_level", confidence_level, 0, 1)
        if not self._has_weights:
            raise ValueError("intervals need a method that gives weights, such as direct_lingam")
        # The unpruned regressions fit lines, and a line's slope is not a curve's average slope.
        if self._unpruned is None or self._has_curves:
            stack = self._stack(matrix_of)
        else:
            stack = self._unpruned[:, kind]
        if not any(graph.confounded for graph in self.graphs):
            return Interval(*np.quantile(stack, [(1 - level) / 2, (1 + level) / 2], axis=0, method="weibull"))
        # What hidden causes leave open in a resample could be anything.
        ends = (
            np.sort(np.nan_to_num(sign * stack, nan=-np.inf), axis=0)[int((1 - level) / 2 * len(stack))]
            * sign
            for sign in (1, -1)
        )
        return Interval(*ends)

    def __repr__(self) -> str:
        undirected = np.triu(self.edge_probability - self._arrow_probability)
        links = {
            "with": np.triu(self.cluster_probability, 1),
            "->": self._arrow_probability,
            "--": undirected,
            "<->": np.triu(self.confounded_probability),
        }
        frequent = [
            (shares[a, b], a, link, b) for link, shares in links.items() for a, b in arrows_of(shares >= 0.2)
        ]
        lines = [
            f"  {share:4.0%}  {self.nodes[a]} {link} {self.nodes[b]}"
            for share, a, link, b in sorted(frequent, key=lambda row: -row[0])[:MOST_EDGES_SHOWN]
        ]
        kind = "half-samples" if self.resample == "half" else "bootstrap samples"
        what = "cluster mates" if self._has_clusters else "edges"
        return "\n".join([f"BootstrapResult of {len(self.graphs)} {kind}. The most frequent {what}:", *lines])


def _consensus_arrow(resampled: list[Edge], whole: Edge | None) -> Edge:
    """One arrow from its copies in the resamples, and from that in the graph from all the rows, if any."""
    cause, effect = resampled[0].cause, resampled[0].effect
    weights = [edge.weight for edge in resampled if edge.weight is not None]
    weight = float(np.median(weights)) if weights else None
    if whole is None:
        curved = 2 * sum(edge.curved for edge in resampled) > len(resampled)
        return Edge(cause, effect, weight=weight, settled=False, curved=curved)
    return replace(whole, weight=weight, pvalue=None, standardized_weight=None)
