"""A causal graph as a picture."""

import re
from dataclasses import replace
from io import BytesIO
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path

from lingic._data.lags import Lag
from lingic._data.options import check_flag
from lingic._graphs.graph import CausalGraph
from lingic.plot._canvas import (
    BLUE,
    FONT,
    GREY,
    INK,
    RED,
    axes,
    check_type,
    fonts_for,
    literal,
    one_line,
    text_width,
)
from lingic.plot._layout import Slot, arrange
from lingic.plot._sketch import Sketch

#: Nodes and edges. Past these, the layout is slow and the picture is no use.
LIMITS, NOTEBOOK_LIMITS = (500, 1500), (100, 200)
MOST_WEIGHTS_PRINTED = 30
LONGEST_SIDE = 40 * 72
SMALL, HEAD = 8.0, 7.0


class Stroke(NamedTuple):
    colour: str = GREY
    dashes: str = "-"
    width: float = 1.2


CONFLICT, DOUBTFUL = Stroke("#d98200", "--", 1.6), Stroke(dashes=":")
CONFOUNDED = Stroke("#7b4fa3", "--", 1.3)


def graph(graph: CausalGraph, *, ax: Axes | None = None, weights: bool | None = None) -> Axes:
    """Draw a causal graph in layers, with causes above their effects.

    A positive weight is blue and a negative one red, and the line's width grows with its size,
    standardised if that is known. An undirected edge has no arrowhead, a conflict is dashed orange,
    and a direction that is not settled is dotted. A confounded pair has a dashed purple line with two heads.
    Latents are round and dashed, the past is above the present, and nodes without edges are at the bottom.
    The limit is 500 nodes and 1,500 edges.

    Parameters
    ----------
    graph : CausalGraph
    ax : matplotlib.axes.Axes, optional
        The picture shrinks to fit it. By default a new figure is sized to the picture.
    weights : bool, optional
        Whether to print the weights on the edges. By default, for up to 30 edges.

    Examples
    --------
    >>> import lingic
    >>> graph = lingic.CausalGraph.from_edges([("rain", "mud", 2.0)])
    >>> [text.get_text() for text in lingic.plot.graph(graph).texts]
    ['rain', 'mud', '+2']
    """
    check_type("graph", graph, CausalGraph, "lingic.direct_lingam")
    if not _within(graph, LIMITS):
        raise ValueError(
            f"a graph of {len(graph.nodes):,} nodes and {len(graph.edges):,} edges is too large to draw; the "
            f"limits are {LIMITS[0]:,} and {LIMITS[1]:,}. Draw a part of it, or export it with to_dot()"
        )
    sketch = _sketch(graph, None if weights is None else check_flag("weights", weights))
    return sketch.show(axes(ax, *_page(sketch)))


def notebook_png(graph: CausalGraph) -> tuple[bytes, dict[str, int]] | None:
    """The picture and its width on screen, or None where the text says more."""
    if not graph.nodes or not _within(graph, NOTEBOOK_LIMITS) or not fonts_for(map(str, graph.nodes))[1]:
        return None
    sketch, file = _sketch(graph, None), BytesIO()
    width, height = _page(sketch)
    # pyplot would keep the figure, and show it a second time.
    figure = Figure(figsize=(width / 72, height / 72))
    sketch.show(figure.add_axes((0, 0, 1, 1)))
    with rc_context({"savefig.bbox": None}):
        figure.savefig(file, format="png", dpi=192, facecolor="white", transparent=False)
    # Half the pixels across, to be sharp on dense screens.
    return file.getvalue(), {"width": round(width / 72 * 96)}


def _within(graph: CausalGraph, limits: tuple[int, int]) -> bool:
    return len(graph.nodes) <= limits[0] and len(graph.edges) <= limits[1]


def _page(sketch: Sketch) -> tuple[float, float]:
    size = np.add(sketch.bounds.size, 22)
    width, height = size * min(1.1, LONGEST_SIDE / size.max())
    return width, height


def _wrapped(name: str) -> str:
    """Breaks a long name after a space or punctuation, where it has one."""
    return "\n".join(line.strip() for line in re.findall(r".{1,16}$|.{3,15}[\s_./:-]|.{16}", name))


def _sketch(graph: CausalGraph, weights: bool | None) -> Sketch:
    # A past value that causes nothing says nothing.
    causes = {edge.cause for edge in graph.edges}
    graph = replace(
        graph, nodes=tuple(node for node in graph.nodes if node in causes or not isinstance(node, Lag))
    )
    names = [_wrapped(one_line(node, 80)) for node in graph.nodes]
    sketch = Sketch(literal(names))
    position = {node: index for index, node in enumerate(graph.nodes)}
    pairs = [(position[edge.cause], position[edge.effect]) for edge in graph.edges]
    marks = graph._marks
    # A node is wide enough for its arrowheads to sit side by side.
    least = np.maximum(7.0 * np.maximum(marks.sum(axis=0), marks.sum(axis=1) / 2) + 10, 26)
    sizes = [
        (max(text_width(name, sketch.style) + 16, width), 22 + 1.2 * FONT * name.count("\n"))
        for name, width in zip(names, least, strict=True)
    ]
    printed = len(pairs) <= MOST_WEIGHTS_PRINTED if weights is None else weights
    labels = [_signed(edge.weight) if printed and edge.weight is not None else "" for edge in graph.edges]
    label_sizes = [(text_width(label, sketch.style, SMALL), 12.0 if label else 0.0) for label in labels]
    hidden = [(position[a], position[b]) for a, b in graph.confounded]
    steps = np.array([node.steps if isinstance(node, Lag) else 0 for node in graph.nodes])
    label_sizes += [(0.0, 0.0)] * len(hidden)
    nodes, routes = arrange(
        sizes,
        pairs + hidden,
        (marks & ~marks.T) | (steps[:, None] > steps),
        label_sizes if any(labels) else None,
    )

    for node, name, slot in zip(graph.nodes, names, nodes, strict=True):
        _node(sketch, slot, name, node in graph.latents)
    strokes, key = _strokes(graph, any(labels))
    for edge, (cause, _), route, stroke, label in zip(
        graph.edges, pairs, routes[: len(pairs)], strokes, labels, strict=True
    ):
        _edge(sketch, route if route[0] is nodes[cause] else route[::-1], stroke, edge.directed, label)
    for route in routes[len(pairs) :]:
        key["hidden common cause"] = CONFOUNDED
        _edge(sketch, route, CONFOUNDED, True, "")
        _edge(sketch, route[::-1], CONFOUNDED._replace(width=0), True, "")
    _caption(sketch, key)
    return sketch


def _signed(weight: float) -> str:
    return f"{weight:+.{3 if abs(weight) >= 10 else 2}g}".replace("-", "\N{MINUS SIGN}")


def _strokes(graph: CausalGraph, printed: bool) -> tuple[list[Stroke], dict[str, Stroke]]:
    """Each edge's stroke, and the key to those that do not explain themselves."""
    unit_free = all(edge.standardized_weight is not None for edge in graph.edges)
    sizes = [edge.standardized_weight if unit_free else edge.weight for edge in graph.edges]
    weights = [size for size in sizes if size is not None]
    largest = max(map(abs, weights), default=0) or 1

    def weighted(weight: float) -> Stroke:
        return Stroke(RED if weight < 0 else BLUE, width=0.6 + 1.9 * abs(weight) / largest)

    extremes = [min(weights), min(weights, key=abs), max(weights)] if weights and not printed else []
    unit = " sd" if unit_free else ""
    key = {f"weight {_signed(weight)}{unit}": weighted(weight) for weight in extremes}
    conflicts = set(map(frozenset, graph.conflicts))
    strokes = []
    for edge, size in zip(graph.edges, sizes, strict=True):
        stroke = Stroke() if size is None else weighted(size)
        if frozenset((edge.cause, edge.effect)) in conflicts:
            stroke = key["conflicting directions"] = CONFLICT
        elif edge.directed and not edge.settled:
            stroke, key["direction not settled"] = stroke._replace(dashes=DOUBTFUL.dashes), DOUBTFUL
        strokes.append(stroke)
    return strokes, key


def _node(sketch: Sketch, slot: Slot, name: str, latent: bool) -> None:
    corner = (slot.x - slot.width / 2, slot.y - slot.height / 2)
    shape = f"round,pad=0,rounding_size={11 if latent else 4}"
    fill, dashes = ("white", "--") if latent else ("#eef2f7", "-")
    sketch.add(FancyBboxPatch(corner, slot.width, slot.height, shape, fc=fill, ec=GREY, ls=dashes, zorder=2))
    sketch.write(slot.x, slot.y, name, FONT, color=INK, va="center" if "\n" in name else "center_baseline")
    sketch.cover(*corner, slot.width, slot.height)


def _port(slot: Slot, other: Slot) -> float:
    """Where the edge to `other` meets `slot`. A node's edges fan out in the order of their far ends."""
    side = slot.below if other.y > slot.y else slot.above
    step = min((slot.width - 10) / len(side), 12) if slot.is_node else 0
    return slot.x + step * (sum(end.x < other.x for end in side) - (len(side) - 1) / 2)


def _edge(sketch: Sketch, route: list[Slot], stroke: Stroke, directed: bool, label: str) -> None:
    """Draws the edge from the first slot to the last."""
    way = 1 if route[-1].y > route[0].y else -1
    tip = np.array([_port(route[-1], route[-2]), route[-1].y - way * route[-1].height / 2])
    stop = tip[1] - way * (HEAD - 1) * directed
    steps = [(Path.MOVETO, (_port(route[0], route[1]), route[0].y + way * route[0].height / 2))]
    for a, b in pairwise(route):
        x0, y0, x1, y1 = _port(a, b), a.y + way * a.band / 2, _port(b, a), b.y - way * b.band / 2
        if b is route[-1] and way * y1 > way * stop:
            y1 = stop
        bend = 0.45 * (y1 - y0)
        steps.append((Path.LINETO, (x0, y0)))
        steps += [(Path.CURVE4, point) for point in [(x0, y0 + bend), (x1, y1 - bend), (x1, y1)]]
        sketch.cover(b.x - b.width / 2, b.y, b.width, 0)
        if b.height and not b.is_node:
            # The line breaks for its label, which then needs no background.
            steps.append((Path.MOVETO, (b.x, b.y + way * b.height / 2)))
            sketch.write(b.x, b.y, label, SMALL, color=stroke.colour, va="center_baseline")
    codes, points = zip(*steps, (Path.LINETO, (tip[0], stop)), strict=True)
    _line(sketch, Path(points, codes), stroke)
    if directed:
        half = 2.2 + 0.45 * stroke.width
        corners = tip + np.array([(0, 0), (-half, -way * HEAD), (half, -way * HEAD)])
        sketch.add(Polygon(corners, color=stroke.colour, linewidth=0))


def _line(sketch: Sketch, path: Path, stroke: Stroke) -> None:
    sketch.add(PathPatch(path, fill=False, color=stroke.colour, ls=stroke.dashes, lw=stroke.width))


def _caption(sketch: Sketch, key: dict[str, Stroke]) -> None:
    """The key, centred under the graph."""
    box = sketch.bounds
    centre, y = (box.x0 + box.x1) / 2, box.y1 + 20
    widths = [text_width(text, sketch.style, SMALL) + 38 for text in key]
    x = centre - sum(widths) / 2 + 7
    for (text, stroke), width in zip(key.items(), widths, strict=True):
        _line(sketch, Path([(x, y), (x + 19, y)]), stroke)
        sketch.write(x + 24, y, text, SMALL, ha="left", va="center_baseline", color=GREY)
        sketch.cover(x, y - 6, width - 14, 12)
        x += width
