"""A causal graph as a picture."""

import re
from dataclasses import replace
from io import BytesIO
from itertools import pairwise

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from matplotlib.path import Path

from lingic._data.lags import Lag
from lingic._data.options import check_flag
from lingic._data.text import percent
from lingic._graphs.graph import CausalGraph, Edge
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
from lingic.plot._strokes import HEAD, Stroke, draw_head, draw_line

#: Nodes and edges. Past these, the layout is slow and the picture is no use.
LIMITS, NOTEBOOK_LIMITS = (500, 1500), (100, 200)
MOST_WEIGHTS_PRINTED = 30
LONGEST_SIDE = 40 * 72
SMALL, LABEL_LINE = 8.0, 9.5
#: The key may be this wide under a narrow graph before it takes another row.
KEY_WIDTH = 340.0

CONFLICT, DOUBTFUL = Stroke("#d98200", "--", 1.6), Stroke(dashes=":")
CONFOUNDED, CURVED = Stroke("#7b4fa3", "--", 1.3), Stroke(wavy=True)


def graph(graph: CausalGraph, *, ax: Axes | None = None, weights: bool | None = None) -> Axes:
    """Draw a causal graph in layers, with causes above their effects.

    A positive weight is blue and a negative one red, and the line's width grows with its size,
    standardised if that is known. An undirected edge has no arrowhead, a conflict is dashed orange,
    and a direction that is not settled is dotted. A confounded pair has a dashed purple line with two heads.
    A curved edge is wavy. An arrowhead is paler the less sure its direction is, and that confidence is
    printed as a percentage under the weight.
    Latents are round and dashed, the past is above the present, and nodes without edges are at the bottom.
    The limit is 500 nodes and 1,500 edges.

    Parameters
    ----------
    graph : CausalGraph
    ax : matplotlib.axes.Axes, optional
        The picture shrinks to fit it. By default a new figure is sized to the picture.
    weights : bool, optional
        Whether to print the weights and the confidence on the edges. By default, for up to 30 edges.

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
    labels = [_label(edge) if printed else "" for edge in graph.edges]
    label_sizes = [
        (text_width(label, sketch.style, SMALL), 12 + LABEL_LINE * label.count("\n") if label else 0.0)
        for label in labels
    ]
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


def _label(edge: Edge) -> str:
    lines = [] if edge.weight is None else [_signed(edge.weight)]
    if edge.confidence is not None:
        lines.append(percent(edge.confidence))
    return "\n".join(lines)


def _signed(weight: float) -> str:
    return f"{weight:+.{3 if abs(weight) >= 10 else 2}g}".replace("-", "\N{MINUS SIGN}")


def _strokes(graph: CausalGraph, printed: bool) -> tuple[list[Stroke], dict[str, Stroke]]:
    """Each edge's stroke, and the key to those that do not explain themselves."""
    # A category's edge has neither kind of weight.
    unit_free = all(edge.standardized_weight is not None or edge.weight is None for edge in graph.edges)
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
        if edge.curved:
            # A U-shaped effect may be strong though its average slope is zero.
            stroke = stroke._replace(wavy=True, width=max(stroke.width, CURVED.width))
        strokes.append(stroke._replace(confidence=edge.confidence))
    return strokes, key | _curve_key(graph, printed) | _confidence_key(graph, printed)


def _curve_key(graph: CausalGraph, printed: bool) -> dict[str, Stroke]:
    curves = [edge for edge in graph.edges if edge.curved]
    if printed and any(edge.weight is not None for edge in curves):
        return {"curved, with its average slope": CURVED}
    return {"curved": CURVED} if curves else {}


def _confidence_key(graph: CausalGraph, printed: bool) -> dict[str, Stroke]:
    chances = [edge.confidence for edge in graph.edges if edge.confidence is not None]
    if not chances:
        return {}
    if printed:
        return {"% sure of the direction": Stroke(confidence=1.0)}
    return {
        f"direction {percent(chance)} sure": Stroke(confidence=chance)
        for chance in (min(chances), max(chances))
    }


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
            for row, text in enumerate(label.split("\n")):
                y = b.y + LABEL_LINE * (row - label.count("\n") / 2)
                colour = GREY if text.endswith("%") else stroke.colour
                sketch.write(b.x, y, text, SMALL, color=colour, va="center_baseline")
    codes, points = zip(*steps, (Path.LINETO, (tip[0], stop)), strict=True)
    draw_line(sketch, Path(points, codes), stroke)
    if directed:
        draw_head(sketch, tip, (0, way), stroke)


def _caption(sketch: Sketch, key: dict[str, Stroke]) -> None:
    """The key, in rows centred under the graph."""
    box = sketch.bounds
    widths = {text: text_width(text, sketch.style, SMALL) + 38 for text in key}
    rows: list[list[str]] = []
    for text in key:
        if not rows or sum(widths[other] for other in [*rows[-1], text]) > max(box.width, KEY_WIDTH):
            rows.append([])
        rows[-1].append(text)
    for number, row in enumerate(rows):
        x, y = (box.x0 + box.x1 - sum(widths[text] for text in row)) / 2 + 7, box.y1 + 20 + 14 * number
        for text in row:
            _key_entry(sketch, x, y, text, key[text])
            sketch.cover(x, y - 6, widths[text] - 14, 12)
            x += widths[text]


def _key_entry(sketch: Sketch, x: float, y: float, text: str, stroke: Stroke) -> None:
    has_head = stroke.confidence is not None
    draw_line(sketch, Path([(x, y), (x + (20 - HEAD if has_head else 19), y)]), stroke)
    if has_head:
        draw_head(sketch, np.array([x + 19, y]), (1, 0), stroke)
    sketch.write(x + 24, y, text, SMALL, ha="left", va="center_baseline", color=GREY)
