"""A graph as text."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from lingic._data.text import counted, joined, stated
from lingic._data.typing import Name

if TYPE_CHECKING:
    from lingic._graphs.graph import CausalGraph, Edge

MOST_EDGES_SHOWN = 60


def describe(graph: "CausalGraph") -> str:
    lines = [f"CausalGraph with {counted(len(graph.nodes), 'node')} and {counted(len(graph.edges), 'edge')}"]
    shown = graph.edges[:MOST_EDGES_SHOWN]
    arrows = [f"{edge.cause} {'->' if edge.directed else '--'} {edge.effect}" for edge in shown]
    width = max(map(len, arrows), default=0)
    for arrow, edge in zip(arrows, shown, strict=True):
        weight = "" if edge.weight is None else f"{edge.weight:+.3g}"
        pvalue = "" if edge.pvalue is None else f"p {stated(edge.pvalue)}"
        lines.append(f"  {arrow:{width}}   {weight:10} {pvalue}".rstrip())
    if len(graph.edges) > len(shown):
        lines.append(f"  and {len(graph.edges) - len(shown)} more; see .edges or .to_pandas()")
    ordered = any(edge.effect in graph.latents for edge in graph.edges)
    notes = {
        "Causal order": joined(graph.order or ()),
        "Clusters, causes first" if ordered else "Clusters": joined(f"({joined(c)})" for c in graph.clusters),
        "In no cluster": joined(graph.unclustered),
        "Conflicting directions": joined(f"{a} -- {b}" for a, b in graph.conflicts),
    }
    lines += [f"{title}: {note}" for title, note in notes.items() if note]
    return "\n".join(lines + gaussian_note(graph.edges, graph.near_gaussian))


def doubtful_edges(edges: Iterable["Edge"], near_gaussian: Collection[Name]) -> list["Edge"]:
    """One non-Gaussian end is enough to tell an edge's direction."""
    return [edge for edge in edges if edge.cause in near_gaussian and edge.effect in near_gaussian]


def gaussian_note(edges: Collection["Edge"], near_gaussian: Collection[Name]) -> list[str]:
    doubtful = doubtful_edges(edges, near_gaussian)
    note = (
        f"The residuals of {joined(near_gaussian)} are too close to Gaussian: directions among them "
        f"({len(doubtful)} of {counted(len(edges), 'edge')}) may mean nothing."
    )
    return [note] if doubtful else []


def _quoted(name: Name) -> str:
    # Graphviz reads backslash codes and HTML entities inside quotes.
    escapes = {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"}
    return '"' + "".join(escapes.get(character, character) for character in str(name)) + '"'


def to_dot(graph: "CausalGraph") -> str:
    ids: dict[Name, str] = {}
    lines, taken = [], set[str]()
    for node in graph.nodes:
        # Graphviz takes a name that starts with % for one of its own.
        name = f" {node}" if str(node).startswith("%") else str(node)
        while name in taken:
            name += " "
        taken.add(name)
        ids[node], label = _quoted(name), f" [label={_quoted(node)}]" * (name != str(node))
        lines.append(f"  {ids[node]}{label}{' [style=dashed]' * (node in graph.latents)};")
    for edge in graph.edges:
        label = "" if edge.weight is None else f' [label="{edge.weight:.3g}"]'
        lines.append(
            f"  {ids[edge.cause]} -> {ids[edge.effect]}{label}{' [dir=none]' * (not edge.directed)};"
        )
    return "\n".join(["digraph {", *lines, "}", ""])
