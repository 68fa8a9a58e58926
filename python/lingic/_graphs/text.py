"""A graph as text."""

from typing import TYPE_CHECKING

from lingic._data.lags import Lag
from lingic._data.text import counted, joined, percent, stated
from lingic._data.typing import Name

if TYPE_CHECKING:
    from lingic._graphs.graph import CausalGraph, Edge

MOST_EDGES_SHOWN = 60


def describe(graph: "CausalGraph") -> str:
    lines = [f"CausalGraph with {counted(len(graph.nodes), 'node')} and {counted(len(graph.edges), 'edge')}"]
    shown = graph.edges[:MOST_EDGES_SHOWN]
    arrows = [f"{edge.cause} {'->' if edge.directed else '--'} {edge.effect}" for edge in shown]
    has_weights, has_pvalues = (
        any(getattr(edge, key) is not None for edge in shown) for key in ("weight", "pvalue")
    )
    has_curves = any(edge.curved for edge in shown)
    width = max(map(len, arrows), default=0)
    for arrow, edge in zip(arrows, shown, strict=True):
        weight = "" if edge.weight is None else f"{edge.weight:+.3g}"
        pvalue = "" if edge.pvalue is None else f"p {stated(edge.pvalue)}"
        line = f"  {arrow:{width}}   "
        if has_weights:
            line += f"{weight:11}"
        if has_curves:
            line += f"{'curved' if edge.curved else '':9}"
        if has_pvalues:
            line += f"{pvalue:13}"
        lines.append((line + _direction(edge)).rstrip())
    if len(graph.edges) > len(shown):
        lines.append(f"  and {len(graph.edges) - len(shown)} more; see .edges or .to_pandas()")
    among_latents = [edge for edge in graph.edges if edge.effect in graph.latents]
    is_ordered = bool(among_latents) and all(edge.settled for edge in among_latents)
    is_guess = not all(edge.settled for edge in graph.edges)
    order = [node for node in graph.order or () if not isinstance(node, Lag)]
    if len(order) > MOST_EDGES_SHOWN:
        order = [*order[:MOST_EDGES_SHOWN], "..."]
    codes = (
        f"{name} is 1 for {own.values[1]!r}"
        for name, own in graph.labels.items()
        if len(own.values) == 2 and name in graph.nodes
    )
    has_average_slopes = any(edge.curved and edge.weight is not None for edge in shown)
    notes = {
        "Curved edges": "the weight is the average slope" if has_average_slopes else "",
        "Hidden common causes": joined(f"{a} <-> {b}" for a, b in graph.confounded),
        "Causal order, in part a guess" if is_guess else "Causal order": joined(order),
        "Clusters, causes first" if is_ordered else "Clusters": joined(
            f"({joined(c)})" for c in graph.clusters
        ),
        "In no cluster": joined(graph.unclustered),
        "Conflicting directions": joined(f"{a} -- {b}" for a, b in graph.conflicts[:MOST_EDGES_SHOWN]),
        "Coding": joined(codes),
        "Adjusted for": joined(graph._reading.conditions),
        "Rows used": _rows_used(graph),
    }
    return "\n".join(lines + [f"{title}: {note}" for title, note in notes.items() if note])


def _rows_used(graph: "CausalGraph") -> str:
    if graph.n is None:
        return ""
    losses = []
    if graph.missing:
        losses.append(f"{counted(graph.missing, 'cell')} missing")
    if graph.set_aside:
        losses.append(f"{counted(graph.set_aside, 'far-out cell')} set aside")
    return f"{graph.n:,}, with {' and '.join(losses)}" if losses else f"{graph.n:,}"


def _direction(edge: "Edge") -> str:
    if edge.confidence is None:
        return "direction not settled" if edge.directed and not edge.settled else ""
    sure = f"direction {percent(edge.confidence):>4} sure"
    return sure if edge.settled else f"{sure}, not settled"


def _dot_label(edge: "Edge") -> str:
    """The weight and the shape, and under them the confidence."""
    effect = [] if edge.weight is None else [f"{edge.weight:.3g}"]
    if edge.curved:
        effect.append("curved")
    lines = [joined(effect)] if effect else []
    if edge.confidence is not None:
        lines.append(f"direction {percent(edge.confidence)}")
    return "\n".join(lines)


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
        ids[node] = _quoted(name)
        label = "" if name == str(node) else f" [label={_quoted(node)}]"
        style = " [style=dashed]" if node in graph.latents else ""
        lines.append(f"  {ids[node]}{label}{style};")
    for edge in graph.edges:
        label = f" [label={_quoted(text)}]" if (text := _dot_label(edge)) else ""
        if not edge.directed:
            style = " [dir=none]"
        elif not edge.settled:
            style = " [style=dotted]"
        else:
            style = ""
        lines.append(f"  {ids[edge.cause]} -> {ids[edge.effect]}{label}{style};")
    lines += [
        f"  {ids[a]} -> {ids[b]} [dir=both, style=dashed, constraint=false];" for a, b in graph.confounded
    ]
    return "\n".join(["digraph {", *lines, "}", ""])
